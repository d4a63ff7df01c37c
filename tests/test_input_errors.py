"""An unreadable or damaged input gives a one-line error, and no file is created or changed."""

import numpy as np
import pytest
from assertions import needs_posix, run_failing_command
from helpers import join_clips, make_clip, make_scrolling_frame, make_texture


@pytest.fixture
def get_apply_error(cli, tmp_path):
    """Return a function that runs `apply` on a video, asserts that it fails cleanly, and returns its stderr."""
    return lambda video, *flags: run_failing_command(cli, tmp_path, "apply", video, "--hit", 0, *flags)


def write_zeros(path, start_fraction, byte_count):
    data = bytearray(path.read_bytes())
    start = int(len(data) * start_fraction)
    data[start : start + byte_count] = bytes(byte_count)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [(b"", "is empty"), (b"hello" * 99, "not a video"), (b"ffconcat version 1.0\nfile clip.mp4\n", "not a video")],
    ids=["empty", "text", "playlist"],
)
def test_apply_rejects_a_file_that_is_not_a_video(get_apply_error, clip, tmp_path, content, expected_message):
    (tmp_path / "bad.mp4").write_bytes(content)
    assert expected_message in get_apply_error("bad.mp4")


@needs_posix
def test_apply_treats_a_protocol_url_as_a_file_name(get_apply_error, clip):
    assert "There is no file" in get_apply_error("concat:clip.mp4|clip.mp4")


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".avi"])
def test_apply_reports_the_time_of_a_truncation(get_apply_error, tmp_path, suffix):
    muxer_options = {"movflags": "+faststart"} if suffix in (".mp4", ".mov") else None
    video = make_clip(tmp_path / f"cut{suffix}", make_scrolling_frame, 90, options={"g": "1"}, muxer=muxer_options)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    assert "cut off at 0:01." in get_apply_error(video)


def test_apply_reports_the_time_of_a_damaged_frame(get_apply_error, tmp_path):
    video = make_clip(tmp_path / "in.mp4", make_scrolling_frame, 60, options={"g": "1"})
    write_zeros(video, start_fraction=0.75, byte_count=9000)
    assert "damaged at 0:01." in get_apply_error(video)


@pytest.mark.parametrize("suffix", [".mkv", ".flv"])
def test_apply_reports_frames_that_the_demuxer_skips(get_apply_error, tmp_path, suffix):
    video = make_clip(tmp_path / f"in{suffix}", make_scrolling_frame, 90, options={"g": "5"})
    write_zeros(video, start_fraction=0.5, byte_count=30_000)
    assert "damaged at 0:01." in get_apply_error(video)


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_apply_rejects_a_change_of_frame_size(get_apply_error, tmp_path, flags):
    small_part = make_clip(tmp_path / "small.mp4", lambda _: make_texture(64, 64))
    large_part = make_clip(tmp_path / "large.mp4", lambda _: make_texture(96, 96))
    video = join_clips(tmp_path / "joined.mkv", [small_part, large_part])
    assert "from 64x64 yuv420p to 96x96 yuv420p at 0:01.000" in get_apply_error(video, *flags)


def test_apply_rejects_a_frame_size_over_the_limit(get_apply_error, tmp_path):
    video = make_clip(tmp_path / "wide.mp4", lambda _: np.zeros((2, 8200, 3), np.uint8), 1)
    assert "8192x8192" in get_apply_error(video)
