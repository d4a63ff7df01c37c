"""Show a job's progress on stderr: as a bar on a terminal, and as occasional lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from shakefx.cli.output import print_stderr
from shakefx.model import Progress, ProgressCallback

_MIN_LOG_INTERVAL_SECONDS = 5.0


@contextmanager
def show_progress(quiet: bool, unit: str = "frames") -> Iterator[ProgressCallback | None]:
    """Yield the `on_progress` callback for a job, or None if `quiet`. `unit` is what `Progress.done` counts."""
    if quiet:
        yield None
    elif sys.stderr.isatty():
        with _show_progress_bar(unit) as on_progress:
            yield on_progress
    else:
        yield _ProgressLogger(unit).log_progress


@contextmanager
def _show_progress_bar(unit: str) -> Iterator[ProgressCallback]:
    import rich.console  # slow to import
    import rich.progress

    columns = (
        rich.progress.TextColumn("{task.description}"),
        rich.progress.BarColumn(),
        rich.progress.TaskProgressColumn(),
        rich.progress.TextColumn("{task.fields[speed]}"),
        rich.progress.TimeRemainingColumn(),
    )
    start_time = time.perf_counter()
    with rich.progress.Progress(*columns, console=rich.console.Console(stderr=True), transient=True) as bar:
        task_id = bar.add_task("Starting", total=None, speed="")

        def update_bar(progress: Progress) -> None:
            speed = progress.done / (time.perf_counter() - start_time)
            bar.update(
                task_id,
                description=progress.phase,
                completed=progress.done,
                total=progress.total,
                speed=f"{speed:,.0f} {unit}/s",
            )

        yield update_bar


class _ProgressLogger:
    """Prints at most one line for each 10% of a job, and no more often than `_MIN_LOG_INTERVAL_SECONDS`."""

    def __init__(self, unit: str) -> None:
        self._unit = unit
        self._start_time = time.perf_counter()
        self._last_log_time = self._start_time
        self._last_decile = 0

    def log_progress(self, progress: Progress) -> None:
        done, total = progress
        now = time.perf_counter()
        if now - self._last_log_time < _MIN_LOG_INTERVAL_SECONDS or done >= total:
            return
        decile = 10 * done // total
        if decile <= self._last_decile:
            return
        self._last_log_time = now
        self._last_decile = decile
        speed = done / (now - self._start_time)
        remaining_seconds = (total - done) / speed
        print_stderr(
            f"{progress.phase}: {done / total:.0%}, {speed:,.0f} {self._unit}/s, {remaining_seconds:.0f} s left"
        )
