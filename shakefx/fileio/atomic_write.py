"""Write a file under a temporary name and then rename it, so that a failure never damages an existing file."""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError

_NAME_PREFIX = ".shakefx-"
_PROCESS_NAME_PREFIX = _NAME_PREFIX + os.urandom(4).hex()
_TEMPORARY_SUFFIX = ".part"
_LOCK_SUFFIX = ".lock"
_NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EFBIG, errno.EDQUOT)
_OUTPUT_OPTION = OptionName("output")


def check_output_path(output_path: Path, inputs: Iterable[Path], overwrite: bool) -> None:
    """Raise ShakefxError unless `output_path` is a new file, or a file not in `inputs` and `overwrite` is set."""
    try:
        if not output_path.absolute().parent.is_dir():
            raise ShakefxError(f"The output directory {output_path.parent} does not exist. Create it first.")
        output_path.stat()
    except FileNotFoundError:
        return
    except OSError as error:
        raise _make_write_error(output_path, error) from None
    if any(path.exists() and output_path.samefile(path) for path in inputs):
        raise ShakefxError(t"The output {output_path} is one of the inputs. Choose another name with {_OUTPUT_OPTION}.")
    if not output_path.is_file():
        raise ShakefxError(t"The output {output_path} is not a file. Give {_OUTPUT_OPTION} a file name.")
    if not overwrite:
        raise ShakefxError(
            t"{output_path} already exists. Add {OptionName('overwrite')} to replace it, "
            t"or choose another name with {_OUTPUT_OPTION}."
        )


@contextmanager
def atomic_write(
    output_path: Path, inputs: Iterable[Path], overwrite: bool, keep_on_failure: bool = True
) -> Iterator[Path]:
    """Yield a temporary path, which is renamed to `output_path` if the block succeeds, and removed if not.

    If `output_path` cannot be replaced and `keep_on_failure` is set, the new file is kept under another name.
    An OSError from the block that does not concern the temporary file propagates unchanged.
    """
    check_output_path(output_path, inputs, overwrite)
    resolved_path = output_path.resolve()
    with ExitStack() as stack:
        with translate_write_errors(output_path):
            _remove_abandoned_files(resolved_path.parent)
            existing_mode = stat.S_IMODE(resolved_path.stat().st_mode) if resolved_path.exists() else None
            temporary_path = stack.enter_context(_reserve_temporary_path(resolved_path.parent))
            temporary_path.touch(0o666 if existing_mode is None else 0o600)
        try:
            yield temporary_path
        except OSError as error:
            if _is_write_error(error, temporary_path):
                raise _make_write_error(output_path, error) from None
            raise
        with translate_write_errors(output_path):
            if existing_mode is not None:
                with suppress(OSError):  # not every file system has modes
                    temporary_path.chmod(existing_mode)
            if overwrite or not _try_hard_link(temporary_path, resolved_path):
                check_output_path(output_path, (), overwrite)
                _replace_file(temporary_path, resolved_path, keep_on_failure)


def write_bytes_atomically(output_path: Path, data: bytes, inputs: Iterable[Path], overwrite: bool) -> None:
    with (
        atomic_write(output_path, inputs, overwrite, keep_on_failure=False) as temporary_path,
        translate_write_errors(output_path),
    ):
        temporary_path.write_bytes(data)


@contextmanager
def translate_write_errors(output_path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _make_write_error(output_path, error) from None


def _is_write_error(error: OSError, temporary_path: Path) -> bool:
    if error.filename is None:  # as from `write` on an open file
        return error.errno in _NO_SPACE_ERRNOS
    return str(error.filename).endswith(temporary_path.name)  # PyAV gives the URL


@contextmanager
def _reserve_temporary_path(directory: Path) -> Iterator[Path]:
    """Yield an unused path, which no other process removes as abandoned during the block.

    The lock is on a separate file: on SMB mounts locks are mandatory, and would block the writer's own descriptor.
    """
    while True:
        lock_path = directory / f"{_PROCESS_NAME_PREFIX}{os.urandom(4).hex()}{_LOCK_SUFFIX}"
        temporary_path = lock_path.with_suffix(_TEMPORARY_SUFFIX)
        try:
            with lock_path.open("xb") as lock_file:
                with suppress(OSError):  # not every file system has locks
                    _lock_file(lock_file, is_blocking=True)
                if lock_path.exists():  # or another process removed it before it was locked
                    yield temporary_path
                    return
        finally:
            for path in (temporary_path, lock_path):
                with suppress(OSError):
                    path.unlink()


def _lock_file(file: BinaryIO, is_blocking: bool) -> None:
    """Lock `file` until it is closed. Windows needs no lock, because it cannot delete an open file."""
    if sys.platform != "win32":
        import fcntl  # not filelock, whose import would add about 50 ms to every command that writes a file

        fcntl.flock(file, fcntl.LOCK_EX if is_blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_abandoned_files(directory: Path) -> None:
    """Remove the temporary files and lock files of processes that were killed."""
    for path in directory.glob(f"{_NAME_PREFIX}*"):
        if path.suffix in (_TEMPORARY_SUFFIX, _LOCK_SUFFIX) and not path.name.startswith(_PROCESS_NAME_PREFIX):
            lock_path = path.with_suffix(_LOCK_SUFFIX)
            with suppress(OSError):
                # Version 2.0 has no lock file, and locks the temporary file itself.
                _remove_unlocked_file(lock_path if lock_path.exists() else path)
                path.with_suffix(_TEMPORARY_SUFFIX).unlink()


def _remove_unlocked_file(path: Path) -> None:
    """Remove `path`, or raise OSError if a running process has locked it."""
    with path.open("r+b") as file:
        _lock_file(file, is_blocking=False)
        if sys.platform == "win32":
            file.close()
        path.unlink()


def _try_hard_link(temporary_path: Path, output_path: Path) -> bool:
    """Link `output_path` to the temporary file, and return whether that succeeded.

    Unlike a rename, a link fails if another process has created `output_path`. Not every file system has links.
    """
    try:
        os.link(temporary_path, output_path)
    except OSError:
        return False
    return True


def _replace_file(temporary_path: Path, output_path: Path, keep_on_failure: bool) -> None:
    try:
        temporary_path.replace(output_path)
    except PermissionError:  # on Windows, a media player has it open
        if not keep_on_failure:
            raise
        stem, dot, suffixes = output_path.name.partition(".")
        candidates = (output_path.with_name(f"{stem}-{number}{dot}{suffixes}") for number in count(2))
        fallback_path = next(path for path in candidates if not path.exists())
        temporary_path.rename(fallback_path)
        raise ShakefxError(
            f"Cannot replace {output_path.name}, which another program may have open. "
            f"The new file is kept as {fallback_path}."
        ) from None


def _make_write_error(output_path: Path, error: OSError) -> ShakefxError:
    is_disk_full = error.errno in _NO_SPACE_ERRNOS
    remedy = "Free some space, or choose another disk" if is_disk_full else "Choose another path"
    return ShakefxError(t"Cannot write {output_path}: {error.strerror}. {remedy} with {_OUTPUT_OPTION}.")
