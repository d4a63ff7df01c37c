"""Run one job for each of many videos in parallel. A failure of one does not stop the others."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from shakefx.concurrency import POLL_SECONDS, CancellationToken, get_cpu_count
from shakefx.errors import ShakefxError
from shakefx.model import Progress, ProgressCallback

_DEFAULT_WEIGHT = 100


def get_default_job_count() -> int:
    """Return one job for every two CPUs, but two jobs where there are only two or three."""
    return max(get_cpu_count() // 2, min(get_cpu_count(), 2))


def run_batch[T](
    items: Sequence[T],
    process_item: Callable[[T, ProgressCallback, CancellationToken], T],
    mark_failed: Callable[[T, str], T],
    *,
    job_count: int,
    phase: str,
    weights: Sequence[int] | None = None,
    on_progress: ProgressCallback | None = None,
    on_item: Callable[[T], None] | None = None,
) -> list[T]:
    """Return the result of `process_item` for each item, or that of `mark_failed` with its error message.

    `weights` give each item's part of the total progress. `on_progress` and `on_item` run on the calling thread.
    """
    totals = weights or [_DEFAULT_WEIGHT] * len(items)
    done = [0] * len(items)
    cancellation = CancellationToken()

    def run_job(index: int) -> T:
        def record_progress(progress: Progress) -> None:
            done[index] = totals[index] * progress.done // progress.total

        try:
            return process_item(items[index], record_progress, cancellation)
        except ShakefxError as error:
            return mark_failed(items[index], str(error))
        except Exception as error:
            return mark_failed(items[index], f"{type(error).__name__}: {error}")
        finally:
            done[index] = totals[index]

    with ThreadPoolExecutor(job_count) as pool:
        futures = [pool.submit(run_job, index) for index in range(len(items))]
        pending = set(futures)
        try:
            while pending:
                finished, pending = wait(pending, POLL_SECONDS)
                if on_item:
                    for future in finished:
                        on_item(future.result())
                if on_progress:
                    on_progress(Progress(sum(done), sum(totals), phase))
        except BaseException:
            cancellation.cancel()
            pool.shutdown(cancel_futures=True)
            raise
    return [future.result() for future in futures]
