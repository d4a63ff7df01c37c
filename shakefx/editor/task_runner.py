"""Run named tasks on background threads. The page polls their status."""

import threading
from collections.abc import Callable
from typing import NamedTuple

from shakefx.concurrency import CancellationToken, CancelledError, ThreadStartError, translate_thread_errors
from shakefx.editor import JsonObject
from shakefx.editor.messages import format_message
from shakefx.errors import ShakefxError
from shakefx.model import Progress, ProgressCallback

type Task = Callable[[ProgressCallback, CancellationToken], object]


class _TaskHandle(NamedTuple):
    thread: threading.Thread
    cancellation: CancellationToken


class TaskRunner:
    """Runs at most one task of each name at a time.

    Attributes:
        statuses: For each task name, an object with one key. That is "progress", from 0 to 1, while the task runs,
            and then "result" or "error". The result of a cancelled task is None.
    """

    def __init__(self) -> None:
        self.statuses: dict[str, JsonObject] = {}
        self._handles: dict[str, _TaskHandle] = {}
        self._lock = threading.Lock()

    def start_task(self, name: str, task: Task) -> None:
        with self._lock:
            if "progress" in self.statuses.get(name, {}):
                raise ShakefxError(f"The {name} task is already running. Wait for it, or cancel it.")
            self.statuses[name] = {"progress": 0}
            cancellation = CancellationToken()
            thread = threading.Thread(target=self._run_task, args=(name, task, cancellation))
            try:
                with translate_thread_errors():
                    thread.start()
            except ThreadStartError as error:
                self.statuses[name] = {"error": format_message(error)}
            else:
                self._handles[name] = _TaskHandle(thread, cancellation)

    def cancel_task(self, name: str) -> None:
        if name in self._handles:
            self._handles[name].cancellation.cancel()

    def close(self) -> None:
        """Cancel all tasks, and wait until they have cleaned up."""
        for name in list(self._handles):
            self.cancel_task(name)
        for handle in list(self._handles.values()):
            handle.thread.join()

    def _run_task(self, name: str, task: Task, cancellation: CancellationToken) -> None:
        def store_progress(progress: Progress) -> None:
            self.statuses[name] = {"progress": progress.done / progress.total}

        try:
            with translate_thread_errors():
                self.statuses[name] = {"result": task(store_progress, cancellation)}
        except CancelledError:
            self.statuses[name] = {"result": None}
        except ShakefxError as error:
            self.statuses[name] = {"error": format_message(error)}
        except Exception as error:  # without a final status, the page would poll forever
            self.statuses[name] = {"error": repr(error)}
