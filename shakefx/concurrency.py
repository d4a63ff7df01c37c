"""Run the stages of a job on threads, and cancel them. PyAV and OpenCV release the GIL, so threads are enough."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from shakefx.errors import ShakefxError

POLL_SECONDS = 0.1  # Windows delivers Ctrl-C only between waits
_DRAIN_POLL_SECONDS = 0.002
_WORKER_BYTES_PER_PIXEL = 80  # for a decoder, an encoder and the frames between them
_QUEUED_JOBS_PER_WORKER = 3


class CancelledError(Exception):
    """A job stopped because its CancellationToken was cancelled."""


class CancellationToken:
    """Lets one thread stop a job that runs on another. The job polls it at least once for each frame."""

    def __init__(self) -> None:
        self._is_cancelled = threading.Event()

    def cancel(self) -> None:
        self._is_cancelled.set()

    def raise_if_cancelled(self) -> None:
        if self._is_cancelled.is_set():
            raise CancelledError


NEVER_CANCELLED = CancellationToken()


class ThreadStartError(ShakefxError):
    """The operating system refused to create a thread."""

    def __init__(
        self,
        message: str = "Cannot start a thread: there is not enough memory, or the thread limit is reached. "
        "Close other programs, or raise the limit.",
    ) -> None:
        super().__init__(message)


@contextmanager
def translate_thread_errors() -> Iterator[None]:
    """Raise ThreadStartError for CPython's plain RuntimeError, which only its message identifies."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "can't start new thread":
            raise ThreadStartError from None
        raise


def get_cpu_count() -> int:
    return os.process_cpu_count() or 1


def choose_worker_count(job_count: int, thread_count: int, frame_size: tuple[int, int]) -> int:
    """Return one worker for each thread and job, but no more than half of the available memory holds."""
    import psutil  # slow to import

    width, height = frame_size
    worker_bytes = _WORKER_BYTES_PER_PIXEL * width * height
    max_worker_count = psutil.virtual_memory().available // 2 // worker_bytes
    return max(min(job_count, thread_count, max_worker_count), 1)


class Prefetcher[T]:
    """Runs a generator on its own thread or in `pool`, at most `depth` items ahead of the consumer."""

    def __init__(self, items: Generator[T], depth: int, pool: ThreadPoolExecutor | None = None) -> None:
        # A tuple holds an item, and None marks the end.
        self._queue: queue.Queue[tuple[T] | BaseException | None] = queue.Queue(depth)
        self._is_stopping = threading.Event()
        self._has_ended = threading.Event()
        try:
            with translate_thread_errors():
                self._future = pool.submit(self._run, items) if pool else None
                if not pool:
                    threading.Thread(target=self._run, args=(items,), daemon=True).start()
        except BaseException:
            # The pool may have queued the job already. With no consumer, it would block a worker forever.
            self._is_stopping.set()
            raise

    def __iter__(self) -> Generator[T]:
        while True:
            try:
                message = self._queue.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if message is None:
                return
            if isinstance(message, BaseException):
                try:
                    raise message
                finally:
                    del message  # its traceback refers to this call, and the cycle would keep every stage's frames
            yield message[0]

    def close(self) -> None:
        """Stop the generator, and wait until it has ended."""
        self._is_stopping.set()
        if self._future and self._future.cancel():
            return
        while not self._has_ended.is_set():
            with suppress(queue.Empty):
                self._queue.get_nowait()
            self._has_ended.wait(_DRAIN_POLL_SECONDS)

    def _run(self, items: Generator[T]) -> None:
        try:
            with closing(items):
                for item in items:
                    self._queue.put((item,))
                    if self._is_stopping.is_set():
                        return
            self._queue.put(None)
        except BaseException as error:
            self._queue.put(error)
        finally:
            self._has_ended.set()


def chain_in_parallel[T](jobs: Iterable[Generator[T]], worker_count: int, depth: int) -> Generator[T]:
    """Yield the items of each job in turn, while later jobs run ahead by up to `depth` items each."""
    prefetchers = deque[Prefetcher[T]]()
    with ThreadPoolExecutor(worker_count) as pool:
        try:
            for job in jobs:
                prefetchers.append(Prefetcher(job, depth, pool))
                if len(prefetchers) == _QUEUED_JOBS_PER_WORKER * worker_count:
                    yield from prefetchers[0]
                    prefetchers.popleft().close()
            while prefetchers:
                yield from prefetchers[0]
                prefetchers.popleft().close()
        finally:
            for prefetcher in reversed(prefetchers):  # so that the end of one does not start the next
                prefetcher.close()


def run_in_order[T](jobs: Iterable[Callable[[], T]], worker_count: int) -> Generator[T]:
    """Yield the result of each job in turn, while the next few run in parallel. One worker needs no thread."""
    if worker_count == 1:
        yield from (job() for job in jobs)
        return
    futures = deque[Future[T]]()
    with ThreadPoolExecutor(worker_count) as pool:
        for job in jobs:
            with translate_thread_errors():
                futures.append(pool.submit(job))
            if len(futures) > worker_count:
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
