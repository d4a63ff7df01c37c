"""A render's memory use, threads and progress reports."""

import subprocess
import sys

import numpy as np
import pytest
from assertions import measure_luma_errors
from helpers import compute_checksums, make_clip, make_scrolling_frame

import shakefx
from shakefx import Encoding

RENDER_AND_PRINT_PEAK_KILOBYTES = """
import sys
import shakefx

shakefx.apply(sys.argv[1], ["0"], sys.argv[2], overwrite=True)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory use from /proc")
@pytest.mark.slow
def test_gif_memory_use_is_independent_of_its_length(tmp_path):
    def measure_peak_megabytes(frame_count):
        source = make_clip(tmp_path / "in.mp4", lambda _: np.zeros((360, 640, 3), np.uint8), frame_count)
        command = [sys.executable, "-c", RENDER_AND_PRINT_PEAK_KILOBYTES, source, tmp_path / "out.gif"]
        return int(subprocess.check_output(command)) / 1000

    assert measure_peak_megabytes(500) < measure_peak_megabytes(250) + 50


def test_output_frames_are_independent_of_the_thread_count(clip):
    hits = [{"time": 0.2, "trauma": "parry"}, {"time": 2, "trauma": 0.9}]

    def render(thread_count, **encoding):
        output = clip.with_stem(f"threads-{thread_count}")
        return shakefx.apply(clip, hits, output, encoding=Encoding(**encoding), threads=thread_count, overwrite=True)

    checksums = [compute_checksums(render(thread_count, quality="lossless").output) for thread_count in (1, 2, 7)]
    assert checksums[0] == checksums[1] == checksums[2] != compute_checksums(clip)
    assert measure_luma_errors(render(1).output, render(7).output).max() < 1.5


def test_progress_increases_and_counts_copied_frames_as_little_work(tmp_path):
    source = make_clip(
        tmp_path / "in.mp4",
        lambda index: make_scrolling_frame(index, 160, 90),
        300,
        options={"g": "30", "sc_threshold": "0"},
    )
    updates = []
    shakefx.apply(source, ["9.1=0.6"], on_progress=updates.append, threads=1)
    fractions = [progress.done / progress.total for progress in updates]
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    updates.clear()
    report = shakefx.apply(source, ["0=0.6"], tmp_path / "early_hit.mp4", on_progress=updates.append, threads=1)
    assert report.frames_copied == 270
    progress_at_first_copied_frame = updates[-report.frames_copied]
    assert progress_at_first_copied_frame.done > 0.9 * progress_at_first_copied_frame.total
