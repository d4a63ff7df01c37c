"""Shake many videos. A batch finishes every video that it can, and a second run skips those that are up to date."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from shakefx.analysis.shot_analysis import analyze_composition
from shakefx.api.batch_runner import get_default_job_count, run_batch
from shakefx.composition.composition import load_composition
from shakefx.concurrency import CancellationToken, get_cpu_count
from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError, UsageError
from shakefx.fileio.atomic_write import check_output_path
from shakefx.fileio.suffixes import WRITABLE_VIDEO_SUFFIXES
from shakefx.formatting import quote_user_text
from shakefx.model import ProgressCallback
from shakefx.project.batch_manifest import BatchManifest, compute_recipe_digest, compute_source_fingerprint
from shakefx.project.input_discovery import choose_output_paths, find_videos
from shakefx.project.project import STANDARD_INPUT, EventSource, Project, open_project, to_timeline
from shakefx.project.sidecars import OUTPUT_SUFFIX, PathLike, get_default_output_path, is_existing_input
from shakefx.render.output_spec import make_video_output_spec
from shakefx.render.pipeline import plan_output, render_output
from shakefx.render.report import Report
from shakefx.settings.encoding import Encoding
from shakefx.settings.input_options import InputOptions
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.shake_settings import Settings


@dataclass(frozen=True)
class BatchItem:
    """The result for one video of a batch.

    Attributes:
        video: The input.
        output: The file that was written, or would be.
        status: "planned" after a dry run, and otherwise "done", "up to date" or "failed".
        error: The message of a failure.
        report: The report of a video that is planned or done, without its `hits`.
    """

    video: Path
    output: Path
    status: Literal["planned", "done", "up to date", "failed"] = "planned"
    error: str = ""
    report: Report | None = None


def batch(
    inputs: PathLike | Iterable[PathLike],
    out_dir: PathLike,
    events: EventSource = None,
    *,
    settings: Settings | None = None,
    encoding: Encoding | None = None,
    suffix: str = OUTPUT_SUFFIX,
    height: int | None = None,
    fps: str | float | None = None,
    max_size: str | int | None = None,
    profile: str | None = None,
    format: str | None = None,
    jobs: int | None = None,
    input_fps: str | float | None = None,
    duration: str | float | None = None,
    soundtrack: PathLike | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
    on_progress: ProgressCallback | None = None,
    on_item: Callable[[BatchItem], None] | None = None,
) -> list[BatchItem]:
    """Run `apply` for each video in files, directories and globs.

    Args:
        inputs: Videos, image sequences, directories to search recursively, or glob patterns.
        out_dir: The output directory. Subdirectories of the inputs are kept in it.
        events: The events for every video, as for `apply`. By default, each video's sidecar event file.
        settings: From `load_settings`. They override those in the video's settings file.
        encoding: The quality and the encoder. They override those in the video's settings file.
        suffix: Appended to the stem of each output.
        height: The output's height in pixels. By default, that of the input.
        fps: The output's maximum frame rate, such as 30 or "29.97".
        max_size: The output's maximum size, in bytes or such as "10MB".
        profile: "steam" or "web", to write an MP4 that meets the requirements of that destination.
        format: The type of every output, such as "mp4" or "gif". By default, that of its input.
        jobs: How many videos to render at once. By default, half of the CPUs.
        input_fps: The frame rate of an image sequence, or of a still image, for which it defaults to 60.
        duration: The seconds for which a still image is shown.
        soundtrack: An audio file that replaces the input's audio.
        overwrite: Whether to replace files that an earlier batch did not write from the same video.
        dry_run: Whether to return the plan without writing anything.
        on_progress: Called with a `Progress` on this thread. An exception that it raises cancels the job.
        on_item: Called on this thread with each item as it finishes.

    Returns:
        An item for each video. The failure of one video is reported in its item, and not raised.

    Raises:
        UsageError: An option is invalid.
        ShakefxError: There is no video in `inputs`, or the manifest in `out_dir` cannot be read.
    """
    output_directory = Path(out_dir)
    timeline = to_timeline(events)
    if STANDARD_INPUT in timeline.files:
        raise UsageError("A batch cannot read its events from standard input. Save them to a file.")
    if "/" in suffix or "\\" in suffix:
        raise UsageError(t"{OptionName('suffix')} {quote_user_text(suffix)} has a slash, but is part of a file name.")
    if output_directory.exists() and not output_directory.is_dir():
        raise UsageError(t"{OptionName('out-dir')} {output_directory} is a file. Give a directory.")
    manifest = BatchManifest(output_directory)
    input_options = InputOptions(input_fps, duration, soundtrack)
    output_options = OutputOptions(height, fps, max_size, profile)
    output_suffix = _parse_format(format or (profile and "mp4"))
    videos = find_videos(inputs, includes_all_sequences=input_fps is not None)
    items = []
    for video, relative_path in zip(videos, choose_output_paths(videos), strict=True):
        output_path = output_directory / get_default_output_path(relative_path, suffix)
        items.append(BatchItem(video.path, output_path.with_suffix(output_suffix or output_path.suffix)))
    load_project = partial(
        open_project,
        events=timeline,
        settings=settings,
        encoding=encoding,
        output_options=output_options,
        input_options=input_options,
    )
    steps = _BatchSteps(load_project, manifest, items, overwrite=overwrite, dry_run=dry_run)
    job_count = jobs or get_default_job_count()

    def on_validated(item: BatchItem) -> None:
        if on_item and item.status != "planned":
            on_item(item)

    items = run_batch(items, steps.validate, _mark_failed, job_count=job_count, phase="Analyzing", on_item=on_validated)
    planned_items = [item for item in items if item.status == "planned"]
    if dry_run or not planned_items:
        return items
    thread_count = math.ceil(get_cpu_count() / min(job_count, len(planned_items)))
    rendered_items = run_batch(
        planned_items,
        partial(steps.render, thread_count=thread_count),
        _mark_failed,
        job_count=job_count,
        phase="Rendering",
        weights=[item.report.frames if item.report else 0 for item in planned_items],
        on_progress=on_progress,
        on_item=on_item,
    )
    rendered_by_video = {item.video: item for item in rendered_items}
    return [rendered_by_video.get(item.video, item) for item in items]


def _parse_format(name: str | None) -> str | None:
    """Return the suffix of the output type `name`."""
    suffix = name and "." + name.strip().lower().removeprefix(".")
    if suffix and suffix not in WRITABLE_VIDEO_SUFFIXES:
        names = ", ".join(suffix[1:] for suffix in WRITABLE_VIDEO_SUFFIXES)
        raise UsageError(t"{OptionName('format')} {quote_user_text(name)} is not one of: {names}.")
    return suffix


def _mark_failed(item: BatchItem, error: str) -> BatchItem:
    return replace(item, status="failed", error=error)


class _BatchSteps:
    """The two steps of each item. Every item is validated before the first is rendered."""

    def __init__(
        self,
        load_project: Callable[[Path], Project],
        manifest: BatchManifest,
        items: Sequence[BatchItem],
        *,
        overwrite: bool,
        dry_run: bool,
    ) -> None:
        self._load_project = load_project
        self._manifest = manifest
        self._overwrite = overwrite
        self._dry_run = dry_run
        self._videos = [item.video for item in items]
        self._output_counts = Counter(str(item.output).lower() for item in items)

    def validate(self, item: BatchItem, _on_progress: ProgressCallback, cancellation: CancellationToken) -> BatchItem:
        if self._output_counts[str(item.output).lower()] > 1:
            raise ShakefxError(f"Another video would also be written to {item.output}. Rename one of them.")
        project = self._load_project(item.video)
        if is_existing_input(item.video) and self._manifest.is_current(item.output, project):
            self._backfill_fingerprint(item, project)
            return replace(item, status="up to date")
        composition = load_composition(project)
        if item.output.exists():
            check_output_path(item.output, [*project.input_paths, *self._videos], self._can_replace(item))
        output_spec = make_video_output_spec(item.output, project.output_options)
        if self._dry_run:  # Otherwise the frames are analyzed while they are rendered.
            composition = analyze_composition(composition, on_frame=cancellation.raise_if_cancelled)
        report = plan_output(composition, output_spec).report
        return replace(item, report=replace(report, hits=[]))

    def render(
        self, item: BatchItem, on_progress: ProgressCallback, cancellation: CancellationToken, thread_count: int
    ) -> BatchItem:
        try:
            item.output.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ShakefxError(
                t"Cannot create {item.output.parent}: {error.strerror}. Choose another {OptionName('out-dir')}."
            ) from None
        # The item is planned again, because keeping every plan would make memory grow with the batch.
        project = self._load_project(item.video)
        recipe_digest = compute_recipe_digest(project)
        composition = load_composition(project)
        fingerprint = compute_source_fingerprint(project)
        report = render_output(
            composition,
            make_video_output_spec(item.output, project.output_options),
            overwrite=self._can_replace(item),
            on_progress=on_progress,
            cancellation=cancellation,
            thread_count=thread_count,
        )
        self._manifest.add_entry(item.output, item.video, recipe_digest, fingerprint)
        return replace(item, status="done", report=replace(report, hits=[]))

    def _backfill_fingerprint(self, item: BatchItem, project: Project) -> None:
        """Complete an entry from an earlier release, so that a later replacement of the video is detected."""
        if self._dry_run or self._manifest.has_fingerprint(item.output):
            return
        with suppress(ShakefxError):  # an up-to-date output directory may be read-only
            recipe_digest = compute_recipe_digest(project)
            self._manifest.add_entry(item.output, item.video, recipe_digest, compute_source_fingerprint(project))

    def _can_replace(self, item: BatchItem) -> bool:
        return self._overwrite or self._manifest.has_written(item.output, item.video)
