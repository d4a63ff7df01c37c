"""The strength and the effects of the built-in presets."""

from itertools import pairwise

import numpy as np
import pytest
from engine_helpers import CoordinateRamps, make_static_clip, render_luma
from helpers import make_clip, make_texture

import shakefx
from shakefx import load_settings

IMMEDIATE_KINDS = [kind for kind, fields in load_settings().kinds.items() if "attack" not in fields]


@pytest.fixture(scope="module")
def gray_1080p_video(tmp_path_factory):
    image = np.full((1080, 1920, 3), 99, np.uint8)
    return make_clip(tmp_path_factory.mktemp("gray") / "in.mp4", lambda _: image, 2)


@pytest.mark.parametrize("trauma_or_kind", [0.05, 0.1, 0.25, 0.5, 0.7, 1, *IMMEDIATE_KINDS])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow(sample_step=3)
def test_peak_displacement_increases_from_subtle_to_punchy(gray_1080p_video, trauma_or_kind, seed):
    peaks_px = []
    for preset in ("subtle", "default", "punchy"):
        settings = load_settings(preset, seed=seed)
        report = shakefx.apply(gray_1080p_video, [f"0={trauma_or_kind}"], settings=settings, dry_run=True)
        peaks_px.append(report.hits[0].peak_px)
    assert all(weaker < stronger for weaker, stronger in pairwise(peaks_px)), peaks_px


def test_punchy_preset_zooms_on_a_hit_without_a_kind(tmp_path):
    x = CoordinateRamps(tmp_path, frame_count=2).render_source_x(["0=0.5"], range(1), preset="punchy")
    zoom = 1 / np.diff(x[0, 180, 200:440]).mean()
    assert zoom == pytest.approx(1.03, abs=0.005)


def test_preset_flashes_are_limited_to_three_per_second(tmp_path):
    video = make_static_clip(tmp_path, make_texture() // 2, 60)
    hits = [f"{4 * hit_index}f=explosion" for hit_index in range(15)]
    (original,) = render_luma(video, [], range(1))
    mean_levels = [frame.mean() for frame in render_luma(video, hits, range(60), preset="punchy")]
    flash_indices = np.flatnonzero(np.diff(mean_levels, prepend=original.mean()) > 15)
    assert len(flash_indices) == 6
    assert (flash_indices[3:] - flash_indices[:-3]).min() >= 30
