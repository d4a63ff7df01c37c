"""Detect a video's hits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from shakefx.analysis.hit_detection import detect_hits
from shakefx.api.batch_runner import get_default_job_count, run_batch
from shakefx.composition.source_loader import load_source
from shakefx.concurrency import NEVER_CANCELLED, CancellationToken
from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError, UsageError
from shakefx.fileio.atomic_write import check_output_path, write_bytes_atomically
from shakefx.model import ProgressCallback
from shakefx.project import sidecars
from shakefx.project.project import open_project
from shakefx.project.sidecars import PathLike
from shakefx.settings.detection_options import Listening
from shakefx.settings.input_options import InputOptions


@dataclass(frozen=True)
class Detection:
    """The hits that were detected in one video.

    Attributes:
        video: The input.
        hits: Each hit's `time` in seconds and its `trauma`, as `apply` takes them.
        output: The event file that was written, if any.
        warnings: Sentences for the user.
        kept: When the command runs on several videos, the event file for which this one was skipped.
        error: When the command runs on several videos, the message of this one's failure.
    """

    video: Path
    hits: list[dict[str, float]] = field(default_factory=list)
    output: Path | None = None
    warnings: list[str] = field(default_factory=list)
    kept: Path | None = None
    error: str = ""

    def to_csv(self) -> str:
        """Return the hits as the text of an event file."""
        return "time,trauma\n" + "".join(f"{hit['time']:.3f},{hit['trauma']:g}\n" for hit in self.hits)


def detect(
    video: PathLike,
    output: PathLike | None = None,
    *,
    listening: Listening | None = None,
    input_fps: str | float | None = None,
    duration: str | float | None = None,
    soundtrack: PathLike | None = None,
    overwrite: bool = False,
    on_progress: ProgressCallback | None = None,
) -> Detection:
    """Detect hits in a video's audio, flashes, cuts or beats.

    Args:
        video: The input: a video, a directory or pattern of images, or a still image.
        output: A .csv file to write, unless no hit is found. By default, nothing is written.
        listening: What to detect, and how sensitively. It overrides the video's settings file.
        input_fps: The frame rate of an image sequence, or of a still image, for which it defaults to 60.
        duration: The seconds for which a still image is shown.
        soundtrack: An audio file that replaces the input's audio.
        overwrite: Whether to replace an existing output. An input is never replaced.
        on_progress: Called with a `Progress` on this thread. An exception that it raises cancels the job.

    Returns:
        The hits, and the file that was written.

    Raises:
        UsageError: An option is invalid.
        ShakefxError: The video cannot be read, or the output cannot be written.
    """
    output_path = None if output is None else Path(output)
    input_options = InputOptions(input_fps, duration, soundtrack)
    return _detect_video(video, output_path, listening, input_options, overwrite, on_progress, NEVER_CANCELLED)


def detect_batch(
    videos: Sequence[Path],
    listening: Listening,
    input_options: InputOptions,
    overwrite: bool,
    writes_files: bool,
    on_progress: ProgressCallback | None = None,
) -> list[Detection]:
    """Run `detect` for each video that has no event file. A failure is reported in its item."""

    def detect_item(item: Detection, on_item_progress: ProgressCallback, cancellation: CancellationToken) -> Detection:
        if not overwrite and (event_files := sidecars.list_event_files(item.video)):
            return replace(item, kept=event_files[0])
        output_path = get_default_event_path(item.video, videos) if writes_files else None
        return _detect_video(
            item.video, output_path, listening, input_options, overwrite, on_item_progress, cancellation
        )

    def mark_failed(item: Detection, error: str) -> Detection:
        return replace(item, error=error)

    items = [Detection(video) for video in videos]
    return run_batch(
        items, detect_item, mark_failed, job_count=get_default_job_count(), phase="Detecting", on_progress=on_progress
    )


def get_default_event_path(video: Path, other_videos: Iterable[Path] = ()) -> Path:
    """Return the sidecar file in which `apply` and `batch` will find the hits of `video`."""
    for other in other_videos:
        if other != video and sidecars.get_settings_path(other) == sidecars.get_settings_path(video):
            raise ShakefxError(f"{video} and {other.name} would share one event file. Rename one of them.")
    event_files = sidecars.list_event_files(video)
    for path in event_files:
        if path.name.removeprefix(sidecars.get_stem(video)).lower() != ".csv":
            raise ShakefxError(
                t"{video} already has the event file {path.name}. Move it, or give {OptionName('output')}."
            )
    return event_files[0] if event_files else sidecars.get_sidecar_path(video, ".csv")


def _detect_video(
    video: PathLike,
    output_path: Path | None,
    listening: Listening | None,
    input_options: InputOptions,
    overwrite: bool,
    on_progress: ProgressCallback | None,
    cancellation: CancellationToken,
) -> Detection:
    project = open_project(video, [], listening=listening, input_options=input_options)
    if output_path:
        if output_path.suffix.lower() not in (".csv", ".txt"):
            raise UsageError(f"Hits are written as CSV, so {output_path.name} must end in .csv.")
        check_output_path(output_path, project.input_paths, overwrite)
    source = load_source(project)
    hits, warnings = detect_hits(source, project.listening, project.settings.decay, on_progress, cancellation)
    if output_path and not hits:  # an empty event file would block the next run
        outcome = "was left unchanged" if output_path.exists() else "was not written"
        warnings.append(f"{output_path} {outcome}.")
        output_path = None
    detection = Detection(project.video, hits, output_path, warnings)
    if output_path:
        write_bytes_atomically(output_path, detection.to_csv().encode(), project.input_paths, overwrite)
    return detection
