"""The command line works under nohup, with closed standard streams, and on a console with a legacy encoding."""

import os
import subprocess
import sys

import pytest
from assertions import needs_posix
from helpers import compute_checksums, list_files, make_clip, make_scrolling_frame, spawn_cli

import shakefx

pytestmark = needs_posix

RAISE_IGNORED_SIGHUP = """
import signal
from shakefx.cli.interrupts import install_interrupt_handlers

signal.signal(signal.SIGHUP, signal.SIG_IGN)
install_interrupt_handlers()
signal.raise_signal(signal.SIGHUP)
"""


def test_sighup_stays_ignored_under_nohup():
    subprocess.run([sys.executable, "-c", RAISE_IGNORED_SIGHUP], check=True)


@pytest.mark.parametrize("stem", ["my clip", "file:a:b", "100%d", "-y", "予告 трейлер", "[v2]"])
@pytest.mark.slow(sample_step=2)
def test_special_characters_in_file_names_work_on_a_cp437_console(tmp_path, stem):
    video = make_clip(
        tmp_path / f"{stem}.mp4", lambda index: make_scrolling_frame(index, 96, 64), 10, sound=[0] * 16000
    )
    environment = os.environ | {"PYTHONIOENCODING": "cp437"}
    process = spawn_cli("apply", "--hit", "0.1=1", "--", video.name, cwd=tmp_path, env=environment)
    _, stderr = process.communicate()
    assert stderr == ""
    assert process.returncode == 0
    shakefx.preview(video, ["0.1"], tmp_path / f"{stem}.png")
    assert list_files(tmp_path) == [f"{stem}{suffix}" for suffix in (".mp4", ".png", ".shaken.mp4")]


@pytest.mark.parametrize("closed_descriptors", [[1], [2], [0, 1, 2]])
def test_apply_succeeds_with_closed_standard_streams(clip, tmp_path, closed_descriptors):
    def close_descriptors():
        for descriptor in closed_descriptors:
            os.close(descriptor)

    process = spawn_cli("apply", clip, "--hit", 1, preexec_fn=close_descriptors)
    _, stderr = process.communicate()
    assert "Traceback" not in stderr
    assert process.returncode == 0
    assert len(compute_checksums(tmp_path / "clip.shaken.mp4")) == 90
