"""Convert a composition's camera track to keyframes, for an editor that can only transform the whole frame."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from shakefx.composition.composition import Composition
from shakefx.exports.keyframes import AudioStreamInfo, Keyframe, TransformAnimation, add_rest_keys
from shakefx.model import Orientation, ShotAnalysis, VideoInfo
from shakefx.motion.camera_track import CameraTrack
from shakefx.motion.motion_samples import MotionSamples
from shakefx.settings.shake_settings import Settings
from shakefx.settings.timecode import parse_time

# Each orientation as a clockwise rotation in degrees, and whether a horizontal flip precedes it.
_ROTATIONS = {
    Orientation(): (0, False),
    Orientation(transpose=True, flip_x=True): (90, False),
    Orientation(flip_x=True, flip_y=True): (180, False),
    Orientation(transpose=True, flip_y=True): (-90, False),
    Orientation(flip_x=True): (0, True),
    Orientation(transpose=True, flip_x=True, flip_y=True): (90, True),
    Orientation(flip_y=True): (180, True),
    Orientation(transpose=True): (-90, True),
}


def build_animation(composition: Composition, can_fill_edges: bool, rest_key_count: int) -> TransformAnimation:
    """Build the animation of `composition`.

    Args:
        composition: The analyzed composition.
        can_fill_edges: Whether the editor can fill exposed edges. If not, the keyframes zoom in to hide them.
        rest_key_count: The number of identity keyframes on each side of a shake.
    """
    video_info = composition.video_info
    frame_count = max(round(video_info.duration * float(video_info.fps)), 1)
    moving_keys = _build_moving_keys(composition, can_fill_edges)
    display_width, display_height = video_info.display_size
    rotation_degrees, is_mirrored = _ROTATIONS[video_info.orientation]
    audio_streams = [
        AudioStreamInfo(stream.channel_count, stream.sample_rate)
        for stream in composition.source.other_streams
        if stream.channel_count and stream.sample_rate
    ]
    return TransformAnimation(
        video_path=composition.source.path.absolute(),
        width=round(display_width),
        height=round(display_height),
        fps=video_info.fps,
        frame_count=frame_count,
        start_timecode_frames=_parse_start_timecode(video_info),
        audio_streams=audio_streams,
        rotation_degrees=rotation_degrees,
        is_mirrored=is_mirrored,
        edge_mode=composition.settings.edges,
        keyframes=add_rest_keys(moving_keys, frame_count, rest_key_count),
    )


def list_unsupported_effects(composition: Composition, can_fill_edges: bool) -> list[str]:
    """Return the name of each effect that `apply` would render and keyframes cannot express."""
    settings = composition.settings
    samples = composition.camera_track.all_samples
    used_sections = set(samples.section_number[samples.is_modified].tolist())
    used_settings = [composition.settings_by_section[number] for number in used_sections]
    has_pixel_art_edges = any(used.pixel_art and used.edges != "black" for used in used_settings)
    is_used_by_effect = {
        "hit-stop": (samples.displayed_index != samples.output_index).any(),
        "flash": samples.flash.any(),
        "split": samples.split_px.any(),
        "3D perspective (exported as a translation)": samples.offset.yaw.any() or samples.offset.pitch.any(),
        "blur": any(used.blur for used in used_settings),
        "area": settings.area not in ("auto", "full"),
        "static letterbox bars": composition.camera_track.analysis.active_areas,
        "filled edges in pixel art": has_pixel_art_edges and not can_fill_edges,
    }
    return [effect for effect, is_used in is_used_by_effect.items() if is_used]


def _build_moving_keys(composition: Composition, can_fill_edges: bool) -> list[Keyframe]:
    """Return a keyframe for each frame that is displaced."""
    video_info = composition.video_info
    cuts_only = ShotAnalysis(cuts=composition.camera_track.analysis.cuts)

    def choose_edges(settings: Settings) -> str:
        can_expose_edges = can_fill_edges or settings.edges == "black" or settings.pixel_art
        return "zoom" if settings.edges == "zoom" or not can_expose_edges else "black"

    def evaluate_motion(get_edges: Callable[[Settings], str]) -> MotionSamples:
        timeline = composition.camera_track.timeline.map_settings(
            lambda settings: replace(settings, area="full", edges=get_edges(settings))
        )
        return CameraTrack(composition.events, video_info, timeline, cuts_only).all_samples

    samples = evaluate_motion(choose_edges)
    unzoomed_samples = evaluate_motion(lambda _: "black")

    # Projecting the center through each matrix turns yaw and pitch into a translation.
    center = np.array(video_info.display_size) / 2
    projected_centers = samples.matrices @ [*center, 1]
    x_px, y_px = (projected_centers[:, :2] / projected_centers[:, 2:] - center).T
    edge_zoom = samples.zoom / unzoomed_samples.zoom
    key_values = np.column_stack([x_px, y_px, np.degrees(samples.offset.roll), samples.zoom, edge_zoom])
    fps = float(video_info.fps)
    is_moving = samples.max_displacement_px > 0
    return [
        Keyframe(round(seconds * fps), *values)
        for seconds, values in zip(samples.time[is_moving].tolist(), key_values[is_moving].tolist(), strict=True)
    ]


def _parse_start_timecode(video_info: VideoInfo) -> int:
    """Return the timecode of the first frame in frames, or 0 if it is missing or invalid."""
    with suppress(ValueError):
        return round(parse_time(video_info.timecode or "0", video_info.fps).value * video_info.fps)
    return 0
