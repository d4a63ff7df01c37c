"""Render one range of a video quickly, as a clip, a GIF or an image."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from shakefx.composition import frame_range
from shakefx.composition.composition import Composition, load_composition
from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.media.containers import get_container_format
from shakefx.model import ProgressCallback
from shakefx.motion.camera_track import CameraTrack
from shakefx.project.project import EventSource, open_project, override_settings
from shakefx.project.sidecars import PREVIEW_SUFFIX, PathLike, get_sidecar_path
from shakefx.render.output_spec import GIF_SUFFIX, IMAGE_SUFFIXES, OutputSpec, Panel
from shakefx.render.pipeline import render_output
from shakefx.render.report import Report
from shakefx.settings.encoding import Encoding
from shakefx.settings.input_options import InputOptions
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.presets import load_preset
from shakefx.settings.sections import SettingsTimeline
from shakefx.settings.shake_settings import Settings

_VERSUS_WIDTH_PX = 1920  # of all panels together


def preview(
    video: PathLike,
    events: EventSource = None,
    output: PathLike | None = None,
    *,
    frames: range | str | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
    around: int | None = None,
    compare: bool = False,
    show_keep: bool = False,
    height: int | None = None,
    fps: str | float | None = None,
    max_size: str | int | None = None,
    versus: Sequence[PathLike] = (),
    settings: Settings | None = None,
    encoding: Encoding | None = None,
    input_fps: str | float | None = None,
    duration: str | float | None = None,
    soundtrack: PathLike | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    on_progress: ProgressCallback | None = None,
) -> Report:
    """Render one range, with the motion that `apply` gives it. At most one argument or pair chooses the range.

    Args:
        video: The input: a video, a directory or pattern of images, or a still image.
        events: An event file, a list of hits such as "1.5=0.7" or {"time": 1.5, "trauma": 0.7}, or a `Timeline`.
            By default, the sidecar event file of `video`.
        output: A video, .gif, .png or .jpg file. By default, clip.preview.mp4 beside clip.mp4.
        frames: Source frames, as a range or as "FIRST:END". The end is excluded.
        start: The start, in seconds or as a time such as "1:02.5". By default, 2 s before `end`.
        end: The end. By default, 2 s after `start`.
        around: The number of the event to show, from 1. With no range, the first event is shown.
        compare: Whether to show the original beside the result.
        show_keep: Whether to tint the keep regions magenta, and the bars and panels cyan.
        height: The output's height in pixels. By default, that of the input.
        fps: The output's maximum frame rate, such as 30 or "29.97".
        max_size: The output's maximum size, in bytes or such as "10MB".
        versus: Presets to show beside the result, by name or path.
        settings: From `load_settings`. They override those in the video's settings file.
        encoding: The quality, which is "draft" by default, and the encoder.
        input_fps: The frame rate of an image sequence, or of a still image, for which it defaults to 60.
        duration: The seconds for which a still image is shown.
        soundtrack: An audio file that replaces the input's audio.
        overwrite: Whether to replace an existing output. An input is never replaced.
        dry_run: Whether to return the plan without writing anything.
        on_progress: Called with a `Progress` on this thread. An exception that it raises cancels the job.

    Returns:
        What was written, or would be.

    Raises:
        UsageError: An option is invalid.
        EventFileError: The event file has invalid rows.
        ShakefxError: An input cannot be read, or the output cannot be written.
    """
    has_times = start is not None or end is not None
    if [frames is not None, has_times, around is not None].count(True) > 1:
        raise UsageError(
            t"Choose the range in one way: {OptionName('frames')}, or {OptionName('from')} and {OptionName('to')}, "
            t"or {OptionName('around')}."
        )
    output_options = OutputOptions(height, fps, max_size)
    output_path = get_sidecar_path(Path(video), f"{PREVIEW_SUFFIX}.mp4") if output is None else Path(output)
    suffix = output_path.suffix.lower()
    if suffix not in (GIF_SUFFIX, *IMAGE_SUFFIXES):
        get_container_format(output_path, GIF_SUFFIX, *IMAGE_SUFFIXES)  # raises for an unknown suffix

    # The encoding in the settings file is for the final render.
    explicit_encoding = encoding.get_explicit_values() if encoding else {}
    preview_encoding = Encoding(**{"quality": "draft", **explicit_encoding})
    input_options = InputOptions(input_fps, duration, soundtrack)
    project = open_project(video, events, settings, encoding, input_options=input_options)
    project = replace(project, encoding=preview_encoding)
    composition = load_composition(project)
    if frames is not None:
        source_range = frame_range.parse_frame_range(frames, composition.source.video_info)
        output_range = composition.frame_map.to_output_range(source_range)
        if len(source_range) == 1 and suffix in IMAGE_SUFFIXES:
            output_range = output_range[:1]  # one image, not a contact sheet of the frame's duplicates
    elif has_times:
        output_range = frame_range.parse_time_range(start, end, composition)
    else:
        output_range = frame_range.select_range_around_event(composition, 1 if around is None else around)

    panels = _build_panels(composition, compare, [versus] if isinstance(versus, str) else versus)
    height = output_options.height
    if versus and not height and suffix != GIF_SUFFIX:
        crop_rect = composition.settings.get_crop_rect(composition.video_info.display_size)
        scale = min(_VERSUS_WIDTH_PX / len(panels) / crop_rect.width, 1)
        height = round(scale * crop_rect.height)
    output_spec = OutputSpec(
        output_path,
        output_range,
        height,
        output_options.max_fps,
        panels,
        is_for_playback=True,
        tints_static_regions=show_keep,
        max_bytes=output_options.max_bytes,
    )
    return render_output(composition, output_spec, overwrite=overwrite, dry_run=dry_run, on_progress=on_progress)


def _build_panels(composition: Composition, shows_original: bool, other_presets: Sequence[PathLike]) -> list[Panel]:
    empty_track = CameraTrack([], composition.video_info, SettingsTimeline([replace(composition.settings, handheld=0)]))
    original = replace(composition, events=[], overlays=[], camera_track=empty_track)
    if not other_presets:
        return [Panel(original), Panel(composition)] if shows_original else []
    project = composition.project
    preset = project.settings.overrides.preset or project.sidecar_preset
    panels = [Panel(original, "original")] if shows_original else []
    panels.append(Panel(composition, "this look" if preset.values else preset.base_name))
    for name in map(str, other_presets):
        variant = override_settings(project, load_preset(name), {"crop": project.settings.crop})
        panels.append(Panel(load_composition(variant, composition.source, composition.frame_map), Path(name).stem))
    return panels
