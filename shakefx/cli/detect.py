from pathlib import Path
from typing import Any

import cloup

import shakefx
from shakefx.cli import options
from shakefx.cli.command import Command
from shakefx.cli.output import print_diagnostics, print_json, print_stderr, print_stdout
from shakefx.cli.progress import show_progress
from shakefx.errors import UsageError
from shakefx.formatting import format_count


@cloup.command("detect", cls=Command)
@cloup.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=options.PATH_TYPE)
@cloup.option_group(
    "Output", options.make_output_option("Event file, or - for standard output. [default: clip.csv beside clip.mp4]")
)
@options.image_input
@options.detection
@options.common
def run_detect(
    inputs: list[Path], output: Path | None, quiet: bool, as_json: bool, dry_run: bool, **arguments: Any
) -> int:
    """Detect hits in each video, and write its event file.

    Each INPUT is a file, a directory or a glob. A video that already has an event file is skipped. With --overwrite,
    a CSV file is replaced.

    \b
    Examples:
      shakefx detect clip.mp4 --top 10 -o -
      shakefx detect trailer.mp4 --from beats --every 4 --audio music.wav
      shakefx detect clips/ && shakefx batch clips/ --out-dir out/
    """
    from shakefx.api.detect import detect_batch, get_default_event_path
    from shakefx.project.input_discovery import find_videos

    videos = [video.path for video in find_videos(inputs, includes_all_sequences=bool(arguments["input_fps"]))]
    should_save = not dry_run and output != options.STANDARD_OUTPUT
    if output and len(videos) > 1:
        raise UsageError(f"--output takes the hits of one video, but there are {len(videos)}. Omit it.")
    is_single_file = len(inputs) == 1 and videos == list(inputs)
    if output or is_single_file:
        (video,) = videos
        output_path = (output or get_default_event_path(video)) if should_save else None
        with show_progress(quiet, "s of video") as on_progress:
            detections = [shakefx.detect(video, output_path, on_progress=on_progress, **arguments)]
    else:
        with show_progress(quiet, "% of a video") as on_progress:
            input_options = options.pop_input_options(arguments)
            detections = detect_batch(
                videos, input_options=input_options, writes_files=should_save, on_progress=on_progress, **arguments
            )

    for detection in detections:
        _print_detection_diagnostics(detection, quiet)
        if as_json or detection.error or detection.kept:
            continue
        if not should_save:
            if len(videos) > 1:
                print_stdout(f"# {detection.video}")
            print_stdout(detection.to_csv().rstrip())
        elif detection.output and not quiet:
            print_stdout(f"Wrote {detection.output}: {format_count(len(detection.hits), 'hit')}.")
    if as_json:
        print_json(detections)
    return 1 if any(detection.error for detection in detections) else 0


def _print_detection_diagnostics(detection: shakefx.Detection, quiet: bool) -> None:
    notes = [f"Skipped {detection.video}, which already has {detection.kept.name}."] if detection.kept else []
    print_diagnostics(notes, detection.warnings, quiet)
    if detection.error:
        print_stderr(f"Failed: {detection.error}")
