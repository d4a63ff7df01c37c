"""An output meets its size limit, and uses most of it."""

import numpy as np
import pytest
from helpers import SAMPLE, make_clip

import shakefx
from shakefx.media.read.probe import probe_media
from shakefx.render import gif_size_limit

EXCERPT_SECONDS = 2


@pytest.fixture(scope="module")
def sample_excerpt(tmp_path_factory):
    """Return the path of the start of the sample footage, with its audio."""
    path = tmp_path_factory.mktemp("excerpt") / "excerpt.mp4"
    return shakefx.preview(SAMPLE, [], path, start=0, end=EXCERPT_SECONDS).output


@pytest.mark.parametrize(
    ("output_name", "limit_kb"), [("out.gif", 500), ("out.gif", 70), ("out.mp4", 170), ("out.mp4", 40)]
)
@pytest.mark.slow(sample_step=3)
def test_output_fills_most_of_max_size(cli, tmp_path, sample_excerpt, output_name, limit_kb):
    result = cli("apply", sample_excerpt, "--hit", "0.7=1", "--max-size", f"{limit_kb}kB", "-o", output_name)
    result.assert_stderr_contains(0)
    size_kb = (tmp_path / output_name).stat().st_size / 1000
    assert 0.7 * limit_kb < size_kb <= limit_kb
    assert f"({size_kb:.0f} kB)" in result.stdout
    assert probe_media(tmp_path / output_name).video_info.duration == pytest.approx(EXCERPT_SECONDS, abs=0.1)


def test_max_size_that_is_already_met_keeps_the_splice_route(clip):
    assert shakefx.apply(clip, ["1"], max_size="50MB").route == "splice"


def test_unreachable_max_size_is_an_error_and_leaves_no_output(cli, clip, tmp_path):
    cli("apply", clip, "--hit", 1, "--max-size", "6kB", "-o", "out.mp4").assert_stderr_contains(1, "does not fit")
    assert not (tmp_path / "out.mp4").exists()


def test_max_size_without_a_unit_is_a_usage_error(cli, clip):
    cli("apply", clip, "--hit", 1, "--max-size", "5").assert_stderr_contains(2, "5MB")


def test_gif_meets_the_default_limit(tmp_path, monkeypatch):
    assert gif_size_limit.DEFAULT_LIMIT_BYTES == 8_000_000
    monkeypatch.setattr(gif_size_limit, "DEFAULT_LIMIT_BYTES", 800_000)  # so that a tenth of the frames exceed it
    noise_images = np.random.default_rng(0).integers(0, 255, (12, 360, 640, 3), np.uint8)
    video = make_clip(tmp_path / "in.mp4", lambda index: noise_images[index], 12, 60, options={"preset": "ultrafast"})
    assert 400_000 < shakefx.preview(video, ["0=1"], tmp_path / "out.gif", frames="0:12").size <= 800_000
