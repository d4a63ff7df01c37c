"""A render never destroys an existing file, and leaves no partial file when it fails or is interrupted."""

import errno
import signal
import time
from pathlib import Path

import pytest
from assertions import needs_posix, run_failing_command
from helpers import SAMPLE, compute_checksums, list_files, spawn_cli

import shakefx
from shakefx.media.write import mux


def start_long_render(output, *flags):
    """Start a render of the sample, and wait until it is writing its temporary file."""
    arguments = ["apply", SAMPLE, "--hit", "0=1", "--decay", 0, "-qyo", output, *flags]
    # Under nohup, the child would otherwise inherit SIG_IGN.
    process = spawn_cli(*arguments, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    while process.poll() is None and not list(output.parent.glob("*.part")):
        time.sleep(0.01)
    time.sleep(0.1)
    return process


def test_existing_output_is_replaced_only_with_overwrite(cli, clip, tmp_path):
    output = tmp_path / "clip.shaken.mp4"
    output.write_text("existing")
    assert "--overwrite" in run_failing_command(cli, tmp_path, "apply", clip, "--hit", 1)
    assert cli("apply", clip, "--hit", 1, "-y").exit_code == 0
    assert len(compute_checksums(output)) == 90


@needs_posix
@pytest.mark.parametrize(
    ("command", "output_name"),
    [("apply", "./clip.mp4"), ("apply", "symlink.mp4"), ("preview", "hardlink.mp4"), ("track", "clip.csv")],
)
def test_output_that_is_an_input_is_rejected(cli, clip, tmp_path, command, output_name):
    (tmp_path / "symlink.mp4").symlink_to(clip)
    (tmp_path / "hardlink.mp4").hardlink_to(clip)
    (tmp_path / "clip.csv").write_text("1,0.5")
    assert "one of the inputs" in run_failing_command(cli, tmp_path, command, clip, "-yo", output_name)


def test_output_created_during_the_render_is_not_replaced(clip, tmp_path):
    output = tmp_path / "out.mp4"
    with pytest.raises(shakefx.ShakefxError, match="already exists"):
        shakefx.apply(clip, ["1"], output, on_progress=lambda _: output.write_text("existing"))
    assert list_files(tmp_path) == ["clip.mp4", "out.mp4"]
    assert output.read_text() == "existing"


@needs_posix
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("flags", [[], ["--reencode"]])
@pytest.mark.slow(sample_step=3)
def test_interrupt_preserves_the_existing_output(tmp_path, signal_name, flags):
    output = tmp_path / "out.mp4"
    output.write_text("existing")
    process = start_long_render(output, *flags)
    process.send_signal(getattr(signal, signal_name))
    _, stderr = process.communicate()
    assert stderr.strip() == "Interrupted. No unfinished file was left."
    assert process.returncode == 130
    assert list_files(tmp_path) == ["out.mp4"]
    assert output.read_text() == "existing"


@needs_posix
@pytest.mark.parametrize("arguments", ["apply -o o.mp4", "apply -o o.mkv", "preview -o o.gif", "track -o o.png"])
def test_full_disk_is_reported_and_leaves_no_file(clip, tmp_path, arguments):
    import resource

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    process = spawn_cli(*arguments.split(), clip, "--hit", 1, cwd=tmp_path, preexec_fn=limit_file_size)
    _, stderr = process.communicate()
    assert "Free some space" in stderr
    assert process.returncode == 1
    assert list_files(tmp_path) == ["clip.mp4"]


def test_missing_output_directory_is_reported(cli, clip, tmp_path):
    stderr = run_failing_command(cli, tmp_path, "apply", clip, "--hit", 1, "-o", "missing/out.mp4")
    assert "directory missing does not exist" in stderr


def test_failure_to_open_the_output_is_reported(cli, clip, tmp_path, monkeypatch):
    open_output = mux.open_output

    def open_in_missing_directory(path, *arguments):
        return open_output(path.parent / "missing" / path.name, *arguments)

    monkeypatch.setattr(mux, "open_output", open_in_missing_directory)
    assert "Cannot write" in run_failing_command(cli, tmp_path, "apply", clip, "--hit", 1)


@needs_posix
def test_next_render_removes_the_temporary_file_of_a_killed_one(clip, tmp_path):
    process = start_long_render(tmp_path / "out.mp4")
    process.kill()
    process.communicate()
    assert len(list(tmp_path.glob("*.part"))) == 1
    shakefx.apply(clip, ["1"])
    assert list_files(tmp_path) == ["clip.mp4", "clip.shaken.mp4"]


def test_render_is_saved_under_another_name_if_the_output_is_locked(cli, clip, tmp_path, monkeypatch):
    replace = Path.replace

    def replace_unless_locked(path, target):
        if target.name == "out.mp4":
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(path, target)

    (tmp_path / "out.mp4").write_text("existing")
    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    cli("apply", clip, "--hit", 1, "-yo", "out.mp4").assert_stderr_contains(1, "out-2.mp4")
    assert len(compute_checksums(tmp_path / "out-2.mp4")) == 90


@needs_posix
def test_overwritten_output_keeps_its_permissions(cli, clip, tmp_path):
    (tmp_path / "out.mp4").touch(0o600)
    cli("apply", clip, "--hit", 1, "-yo", "out.mp4").assert_stderr_contains(0)
    assert (tmp_path / "out.mp4").stat().st_mode & 0o777 == 0o600


@needs_posix
def test_output_that_is_a_symlink_loop_is_reported(cli, clip, tmp_path):
    (tmp_path / "loop.mp4").symlink_to("loop.mp4")
    cli("apply", clip, "--hit", 1, "-yo", "loop.mp4").assert_stderr_contains(1, "Cannot write loop.mp4")
