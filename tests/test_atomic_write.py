"""The lock file of an atomic write, and which errors are attributed to its output."""

import errno
import json
import os

import pytest
from helpers import list_files

from shakefx import ShakefxError
from shakefx.fileio.atomic_write import atomic_write, write_bytes_atomically
from shakefx.media.write import mux


@pytest.mark.skipif(os.name != "posix", reason="needs flock")
def test_temporary_file_is_not_locked(tmp_path):
    """On an SMB mount, a lock blocks writes through every other descriptor."""
    import fcntl

    with atomic_write(tmp_path / "out", [], overwrite=False) as temporary_path, temporary_path.open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    assert list_files(tmp_path) == ["out"]


def test_another_process_removes_only_abandoned_files(tmp_path, monkeypatch):
    with atomic_write(tmp_path / "first", [], overwrite=False) as temporary_path:
        temporary_path.write_text("in progress")
        for name in ("killed.part", "killed.lock", "only-lock.lock", "version-2.part", "unrelated.txt"):
            (tmp_path / f".shakefx-{name}").touch()
        monkeypatch.setattr("shakefx.fileio.atomic_write._PROCESS_NAME_PREFIX", ".shakefx-another")
        write_bytes_atomically(tmp_path / "second", b"", [], overwrite=False)
    assert list_files(tmp_path) == [".shakefx-unrelated.txt", "first", "second"]
    assert (tmp_path / "first").read_text() == "in progress"


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.EIO, "Input/output error", "file:/mnt/clip.mp4"),
        OSError(errno.EIO, "Input/output error"),
        OSError(errno.ENOSPC, "No space left on device", "/var/log/progress.txt"),
        BrokenPipeError(errno.EPIPE, "Broken pipe"),
    ],
)
def test_unrelated_error_propagates_unchanged(tmp_path, error):
    with pytest.raises(OSError) as raised, atomic_write(tmp_path / "out", [], overwrite=False):
        raise error
    assert raised.value is error
    assert list_files(tmp_path) == []


def test_error_on_the_temporary_file_names_the_output(tmp_path):
    expected_error = pytest.raises(ShakefxError, match=r"Cannot write .*out: Input/output error")
    with expected_error, atomic_write(tmp_path / "out", [], overwrite=False) as temporary_path:
        raise OSError(errno.EIO, "Input/output error", f"file:{temporary_path}")


def test_command_line_reports_an_unrelated_error_as_json(cli, clip, monkeypatch):
    def raise_io_error(*_):
        raise OSError(errno.EIO, "Input/output error", "other.mp4")

    monkeypatch.setattr(mux, "write_video", raise_io_error)
    result = cli("apply", clip, "--hit", 1, "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout) == {"error": "[Errno 5] Input/output error: 'other.mp4'"}
