"""Shake a video, an image sequence or a still image."""

import math
from dataclasses import replace
from pathlib import Path

from shakefx.composition.composition import load_composition
from shakefx.composition.frame_range import parse_time_range
from shakefx.composition.source_loader import choose_default_output_path, load_source
from shakefx.model import ProgressCallback
from shakefx.project.project import EventSource, open_project
from shakefx.project.sidecars import PathLike
from shakefx.render.output_spec import make_video_output_spec
from shakefx.render.pipeline import render_output
from shakefx.render.report import Report
from shakefx.settings.encoding import Encoding
from shakefx.settings.input_options import InputOptions
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.shake_settings import Settings


def apply(
    video: PathLike,
    events: EventSource = None,
    output: PathLike | None = None,
    *,
    height: int | None = None,
    fps: str | float | None = None,
    max_size: str | int | None = None,
    profile: str | None = None,
    start: str | float | None = None,
    end: str | float | None = None,
    settings: Settings | None = None,
    encoding: Encoding | None = None,
    input_fps: str | float | None = None,
    duration: str | float | None = None,
    soundtrack: PathLike | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    on_progress: ProgressCallback | None = None,
    threads: int | None = None,
) -> Report:
    """Write the shaken video.

    Args:
        video: The input: a video, a directory or pattern of images, or a still image.
        events: An event file, a list of hits such as "1.5=0.7" or {"time": 1.5, "trauma": 0.7}, or a `Timeline`.
            By default, the sidecar event file of `video`.
        output: The file to write, whose suffix chooses the format, or a pattern such as frame%05d.png.
            By default, clip.shaken.mp4 beside clip.mp4.
        height: The output's height in pixels. By default, that of the input.
        fps: The output's maximum frame rate, such as 30 or "29.97".
        max_size: The output's maximum size, in bytes or such as "10MB".
        profile: "steam" or "web", to write an MP4 that meets the requirements of that destination.
        start: The time at which the output starts, in seconds or such as "1:02.5". Hits keep the input's times.
        end: The time at which it ends.
        settings: From `load_settings`. They override those in the video's settings file.
        encoding: The quality and the encoder. They override those in the video's settings file.
        input_fps: The frame rate of an image sequence, or of a still image, for which it defaults to 60.
        duration: The seconds for which a still image is shown.
        soundtrack: An audio file that replaces the input's audio.
        overwrite: Whether to replace an existing output. An input is never replaced.
        dry_run: Whether to return the plan without writing anything.
        on_progress: Called with a `Progress` on this thread. An exception that it raises cancels the job.
        threads: The number of threads to use. By default, one for each CPU.

    Returns:
        What was written, or would be.

    Raises:
        UsageError: An option is invalid.
        EventFileError: The event file has invalid rows.
        ShakefxError: An input cannot be read, or the output cannot be written.
    """
    input_options = InputOptions(input_fps, duration, soundtrack)
    output_options = OutputOptions(height, fps, max_size, profile)
    project = open_project(video, events, settings, encoding, None, output_options, input_options)
    source = load_source(project, keeps_highlights=Path(output or "").suffix.lower() == ".exr")
    composition = load_composition(project, source)
    output_path = choose_default_output_path(project, source) if output is None else Path(output)
    output_spec = make_video_output_spec(output_path, project.output_options)
    if start is not None or end is not None:
        output_range = parse_time_range(start, end, composition, default_seconds=math.inf)
        if output_range != composition.output_range:
            output_spec = replace(output_spec, excerpt_range=output_range, is_trim=True)
    return render_output(
        composition, output_spec, overwrite=overwrite, dry_run=dry_run, on_progress=on_progress, thread_count=threads
    )
