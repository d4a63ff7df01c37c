"""A rendered frame depends only on its index, and not on the range that is rendered or on the analysis cache."""

from functools import cache

import numpy as np
import pytest
from helpers import compute_checksum, load_analyzed_composition, make_clip, make_scrolling_frame, render_composition
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shakefx import load_settings
from shakefx.analysis.cache import get_cache_path
from shakefx.composition.composition import load_composition
from shakefx.project.project import open_project

FRAME_COUNT = 100
HITS = [
    {"time": "10f", "trauma": 0.9, "duration": 0.8},
    {"time": "30f", "trauma": "parry", "kick": 50, "direction": "up"},
    {"time": "64f", "trauma": 1, "freeze": 0.4},
    {"time": "85f", "trauma": "shotgun"},
]
OPTION_SETS = {
    "default": {},
    "zoom and blur": {"edges": "zoom", "blur": 180},
    "keep region": {"keep": "0,150,60,30@1-3"},
}


def make_letterboxed_frame(index):
    """Return a frame of a letterboxed shot that turns dark for a while, and then cuts to a full-frame shot."""
    if index >= 70:
        return make_scrolling_frame(index)[::-1, ::-1]
    image = np.zeros((180, 320, 3), np.uint8)
    image[24:156] = make_scrolling_frame(index)[24:156]
    if 25 <= index < 50:
        image[np.hypot(*np.ogrid[-100:80, -160:160]) > 40] = 0
    return image


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("letterboxed") / "in.mp4"
    return make_clip(path, make_letterboxed_frame, FRAME_COUNT, options={"g": "35"})


@cache
def compute_full_render_checksums(source, option_set_name):
    composition = load_analyzed_composition(source, HITS, **OPTION_SETS[option_set_name])
    return [compute_checksum(frame) for frame in render_composition(composition, range(FRAME_COUNT))]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, FRAME_COUNT - 1), st.integers(1, 15), st.sampled_from(list(OPTION_SETS)), st.booleans())
@pytest.mark.slow
def test_rendered_range_equals_that_range_of_the_full_render(source, start, length, option_set_name, is_cache_cold):
    expected_checksums = compute_full_render_checksums(source, option_set_name)
    if is_cache_cold:
        get_cache_path(source).unlink(missing_ok=True)
    output_range = range(start, min(start + length, FRAME_COUNT))
    composition = load_composition(open_project(source, HITS, load_settings(**OPTION_SETS[option_set_name])))
    checksums = [compute_checksum(frame) for frame in render_composition(composition, output_range)]
    assert checksums == expected_checksums[start : output_range.stop]


def test_range_of_dark_frames_has_the_active_area_of_its_shot(source):
    dark_range = range(40, 45)
    analysis = load_analyzed_composition(source, HITS, dark_range).camera_track.analysis
    assert {analysis.active_areas[output_index] for output_index in dark_range} == {(0, 24, 320, 132)}
