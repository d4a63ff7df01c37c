"""Each hit starts near a peak of the noise, in its own direction, independently of other hits."""

import numpy as np
import pytest
from engine_helpers import HEIGHT, WIDTH, make_static_clip, render_luma
from helpers import estimate_motion, make_texture, make_video_info
from motion_helpers import build_event_track

import shakefx
from shakefx.model import Event


def evaluate_equal_hits(video_info, hit_indices, trauma):
    events = [Event(index, video_info.frame_times[index], trauma) for index in hit_indices]
    return build_event_track(events, video_info).all_samples


@pytest.mark.parametrize("fps", [24, 60])
@pytest.mark.parametrize("trauma", [0.25, 1])
def test_equal_hits_start_with_similar_displacements_near_their_peaks(trauma, fps):
    hit_indices = list(range(fps, 598 * fps, 2 * fps + 1))
    samples = evaluate_equal_hits(make_video_info(fps, 600), hit_indices, trauma)
    for displacements_px in (samples.max_displacement_px, np.hypot(samples.offset.x, samples.offset.y)):
        low, high = np.percentile(displacements_px[hit_indices], [5, 95])
        assert high < 1.3 * low
    peaks_px = np.maximum.reduceat(samples.max_displacement_px, hit_indices)
    assert np.median(samples.max_displacement_px[hit_indices] / peaks_px) > 0.9


@pytest.mark.parametrize(("direction", "unit_vector"), [("left", (-1, 0)), ("down", (0, 1)), ("-45", (0.71, -0.71))])
def test_hit_moves_pixels_in_its_direction(tmp_path, direction, unit_vector):
    video = make_static_clip(tmp_path, make_texture(WIDTH, HEIGHT), 2)
    before, after = render_luma(video, [{"time": "1f", "trauma": 0.7, "direction": direction}], range(2))
    x, y, _ = estimate_motion(before, after, np.multiply(unit_vector, 7))
    assert np.divide((x, y), np.hypot(x, y)) == pytest.approx(unit_vector, abs=0.1)
    assert 6 < np.hypot(x, y) < 9


def test_phase_of_a_hit_is_independent_of_other_hits(clip):
    original_x = shakefx.track(clip, ["0.1=0.3", "2=0.6"]).columns["x_px"]
    edited_x = shakefx.track(clip, ["0=0.2", "0.7=0.5", "2=0.6"]).columns["x_px"]
    assert original_x[60:] == edited_x[60:]


@pytest.mark.parametrize("fps", [24, 30, 60])
@pytest.mark.parametrize("gap_frame_count", [1, 3, 5, 7, 10])
def test_rapid_hits_give_correlated_motion(fps, gap_frame_count):
    samples = evaluate_equal_hits(make_video_info(fps, 60), range(0, 60 * fps, gap_frame_count), trauma=0.3)
    for channel in samples.offset[:3]:
        assert np.corrcoef(channel[1:], channel[:-1])[0, 1] > 0.15  # jitter has no autocorrelation
