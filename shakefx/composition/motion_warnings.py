"""Warn about motion that may harm viewers, or that differs from what the settings and events suggest."""

from itertools import islice

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.formatting import format_time
from shakefx.motion.camera_track import CameraTrack
from shakefx.motion.event_scaling import find_excessive_flash_time
from shakefx.settings.frequency import get_max_hertz, to_hertz
from shakefx.settings.shake_settings import MAX_COMFORTABLE_ROLL


def list_motion_warnings(camera_track: CameraTrack) -> list[str]:
    all_settings = camera_track.timeline.settings_by_section
    layers = camera_track.layers
    warnings: list[str] = []
    max_roll = max(
        [*(settings.max_roll for settings in all_settings), *(layer.parameters.max_roll for layer in layers)]
    )
    if max_roll > MAX_COMFORTABLE_ROLL:
        message = (
            t"{OptionName('max-roll')} is {max_roll:g} radians. "
            t"More than {MAX_COMFORTABLE_ROLL} can cause motion sickness."
        )
        warnings.append(Diagnostic(message, field="max_roll"))

    fps = float(camera_track.video_info.fps)
    if fast_layer := next(
        (layer for layer in layers if to_hertz(layer.parameters.frequency) > get_max_hertz(fps)), None
    ):
        message = (
            t"The hit at {format_time(fast_layer.events[0].time)} has a frequency of "
            t"{to_hertz(fast_layer.parameters.frequency):.4g} Hz, but {fps:.5g} fps can show at most "
            t"{get_max_hertz(fps):.4g} Hz. It will look like jitter."
        )
        warnings.append(Diagnostic(message, field="frequency"))

    weak_events = (
        (event, layer.parameters.decay)
        for layer in layers
        for event in layer.events
        if 0 < event.rate <= layer.parameters.decay
    )
    for event, decay in islice(weak_events, 1):
        warnings.append(
            f"The rate of {event.rate:g} at {format_time(event.time)} does not exceed the decay of {decay:g}, "
            "so no trauma builds up. For a steady rumble, give a trauma and a duration. For a rise, add an attack."
        )

    flash_time = find_excessive_flash_time([event.time for event in camera_track.events if event.flash])
    if flash_time is not None:
        warnings.append(
            f"There are more than three flashes a second at {format_time(flash_time)}, which can cause seizures."
        )

    odd_step_px = next((settings.pixel_art for settings in all_settings if settings.pixel_art % 2), 0)
    if odd_step_px and camera_track.video_info.pixel_layout.subsampling != (1, 1):
        warnings.append(
            f"Moving in steps of {2 * odd_step_px} px instead of {odd_step_px}, "
            "because the video's chroma is subsampled."
        )
    return warnings
