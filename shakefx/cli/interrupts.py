"""Turn each termination signal into one KeyboardInterrupt in the main thread."""

import signal
import sys
import traceback
from types import FrameType

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def install_interrupt_handlers() -> None:
    for signal_number in _SIGNALS:
        is_ignored = signal.getsignal(signal_number) == signal.SIG_IGN  # as SIGHUP is under nohup
        if signal_number == signal.SIGINT or not is_ignored:
            signal.signal(signal_number, _handle_signal)


def ignore_interrupts() -> None:
    for signal_number in _SIGNALS:
        signal.signal(signal_number, signal.SIG_IGN)


def _handle_signal(signal_number: int, frame: FrameType | None) -> None:
    ignore_interrupts()  # a second signal must not abort the cleanup
    import_frames = [caller for caller, _ in traceback.walk_stack(frame) if _is_import_frame(caller)]
    if not import_frames:
        raise KeyboardInterrupt
    # Inside an import, extension modules convert the exception to ImportError, and weakref callbacks discard it.
    _interrupt_on_return(import_frames[-1])


def _is_import_frame(frame: FrameType) -> bool:
    return frame.f_code.co_filename.startswith("<frozen importlib")


def _interrupt_on_return(target_frame: FrameType) -> None:
    """Raise KeyboardInterrupt when the function of `target_frame` returns."""

    def check_profile_event(frame: FrameType, event: str, argument: object) -> None:
        if event == "return" and frame is target_frame:
            raise KeyboardInterrupt  # which also uninstalls this function

    sys.setprofile(check_profile_event)
