"""Thread helpers, and the error when a thread cannot be started."""

import gc
import threading
import weakref
from contextlib import closing, suppress

import numpy as np
import pytest

from shakefx.concurrency import Prefetcher, chain_in_parallel
from shakefx.editor.task_runner import TaskRunner
from shakefx.errors import ShakefxError


def test_prefetcher_releases_frames_after_an_error_without_garbage_collection():
    """Otherwise a batch would retain the frames of every damaged video."""
    frame_references = []

    def generate_items():
        frame = np.zeros(1)
        frame_references.append(weakref.ref(frame))
        yield 1
        raise ShakefxError("damaged")

    gc.disable()
    try:
        with suppress(ShakefxError), closing(Prefetcher(generate_items(), 1)) as prefetcher:
            list(prefetcher)
        assert frame_references[0]() is None
    finally:
        gc.enable()


def test_chain_in_parallel_starts_later_jobs_while_the_first_is_blocked():
    third_job_started = threading.Event()

    def run_job(job_index):
        if job_index == 0:
            assert third_job_started.wait(timeout=10)
        elif job_index == 2:
            third_job_started.set()
        yield job_index

    assert list(chain_in_parallel(map(run_job, range(9)), worker_count=2, depth=5)) == list(range(9))


@pytest.fixture
def limit_threads(monkeypatch):
    """Return a function that makes Thread.start fail as CPython's does, after `thread_count` more threads."""
    start_thread = threading.Thread.start

    def set_limit(thread_count):
        permits = threading.Semaphore(thread_count)

        def start_if_permitted(thread):
            if not permits.acquire(blocking=False):
                raise RuntimeError("can't start new thread")
            start_thread(thread)

        monkeypatch.setattr(threading.Thread, "start", start_if_permitted)

    return set_limit


def test_chain_in_parallel_raises_without_deadlock_at_the_thread_limit(limit_threads):
    limit_threads(1)
    jobs = ((number for number in range(99)) for _ in range(2))
    with pytest.raises(ShakefxError, match="Cannot start a thread"):
        list(chain_in_parallel(jobs, worker_count=2, depth=1))


@pytest.mark.parametrize("arguments", ["apply clip.mp4", "apply clip.mp4 --reencode", "batch . --out-dir out"])
def test_command_reports_the_thread_limit_and_leaves_no_partial_file(cli, clip, tmp_path, limit_threads, arguments):
    (tmp_path / "clip.csv").write_text("1,0.5")
    limit_threads(0)
    cli(*arguments.split()).assert_stderr_contains(1, "Error: Cannot start a thread")
    assert not list(tmp_path.rglob("*.part"))


def test_task_runner_reports_the_thread_limit_and_closes(limit_threads):
    task_runner = TaskRunner()
    limit_threads(0)
    task_runner.start_task("render", lambda _on_progress, _cancellation: None)
    assert "Cannot start a thread" in task_runner.statuses["render"]["error"]
    task_runner.close()
