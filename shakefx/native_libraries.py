"""Import PyAV and OpenCV without the Objective-C runtime's warnings about duplicate classes.

On macOS both wheels bundle libavdevice, whose classes serve only capture devices, which shakefx never opens.
The runtime writes the warnings to file descriptor 2 while the second library loads.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from tempfile import TemporaryFile

HAS_OBJC_RUNTIME = sys.platform == "darwin"
_DUPLICATE_CLASS_WARNING = re.compile(rb"objc\[\d+\]: Class AVF(Frame|Audio)Receiver is implemented in both .*\n")
_STDERR_FILENO = 2


@cache
def preload_native_libraries() -> None:
    """Load both libraries, before any other module does."""
    if HAS_OBJC_RUNTIME and sys.stderr is not None:
        with _filter_stderr(_DUPLICATE_CLASS_WARNING):
            import av  # noqa: F401
            import cv2  # noqa: F401


@contextmanager
def _filter_stderr(pattern: re.Pattern[bytes]) -> Iterator[None]:
    """Buffer file descriptor 2 during the block, then write out everything that does not match `pattern`."""
    with TemporaryFile() as buffer, os.fdopen(os.dup(_STDERR_FILENO), "wb") as original_stderr:
        try:
            os.dup2(buffer.fileno(), _STDERR_FILENO)
            yield
        finally:
            os.dup2(original_stderr.fileno(), _STDERR_FILENO)
            buffer.seek(0)
            original_stderr.write(pattern.sub(b"", buffer.read()))
