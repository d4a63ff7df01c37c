"""Noise, trauma and effect envelopes, as numbers."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from helpers import make_video_info
from hypothesis import given
from hypothesis import strategies as st
from motion_helpers import build_event_track
from opensimplex import OpenSimplex

from shakefx.model import Event, ShotAnalysis
from shakefx.motion.noise import PEAK_AMPLITUDE, SimplexNoise


def evaluate_motion(hits, video_info=None, **options):
    """Return the samples of every frame. Each hit is a time and a dict of Event fields."""
    video_info = video_info or make_video_info()
    events = []
    for time, fields in hits:
        index = video_info.find_nearest_frame(time)
        events.append(Event(index, video_info.frame_times[index], **fields))
    return build_event_track(events, video_info, **options).all_samples


@pytest.mark.parametrize("seed", [0, 1, -5, 2**40])
def test_noise_equals_opensimplex(seed):
    phases = np.random.default_rng(0).uniform(-1, 1e5, 1500)
    noise = SimplexNoise(seed)
    reference = OpenSimplex(seed)
    for channel_index in range(5):
        values = noise.evaluate(channel_index, phases)
        expected = [reference.noise2(phase, noise.get_row_y(channel_index)) for phase in phases]
        assert values == pytest.approx(expected, abs=1e-9)
        assert np.abs(values).max() <= PEAK_AMPLITUDE


@pytest.mark.parametrize(
    ("hits", "expected"),
    [
        ([(1, {"trauma": 0.6})], {0.9: 0, 1: 0.6, 1.5: 0.2, 1.75: 0, 5: 0}),
        ([(1, {"trauma": 0.5}), (1.25, {"trauma": 0.4})], {1.25: 0.7, 2: 0.1}),
        ([(1, {"trauma": 0.8}), (1, {"trauma": 0.8})], {1: 1, 2: 0.2}),
        ([(1, {"trauma": 0.4, "duration": 2})], {2: 0.4, 3: 0.4, 3.25: 0.2}),
        ([(1, {"trauma": 0.4, "duration": 2}), (1.5, {"trauma": 0.4})], {1.75: 0.6, 2.5: 0.4}),
        ([(1, {"rate": 1.3, "duration": 3})], {1: 0, 2: 0.5, 3.5: 1, 4: 1, 4.5: 0.6}),
        ([(1, {"trauma": 1, "duration": 5}), (2, {"stop": True})], {1.9: 1, 2: 0, 3: 0}),
        ([(1, {"trauma": 1}), (1.5, {"trauma": 0.2}), (1.5, {"stop": True})], {1.5: 0.2}),
    ],
)
def test_trauma_has_expected_values(hits, expected):
    trauma = evaluate_motion(hits).trauma
    assert {time: trauma[round(time * 60)] for time in expected} == pytest.approx(expected)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 8), st.integers(0, 15), st.integers(0, 3)), max_size=6))
def test_trauma_equals_numerical_integration(rows):
    events = [
        Event(frame=0, time=time / 8, trauma=trauma / 8, duration=duration / 8, rate=rate if duration else 0)
        for time, trauma, duration, rate in rows
    ]
    decay = 0.8
    steps_per_second = 64
    times = np.arange(6 * steps_per_second) / steps_per_second
    trauma = 0.0
    expected = []
    for time in times.tolist():
        trauma = min(trauma + sum(event.trauma for event in events if event.time == time), 1)
        expected.append(trauma)
        active_events = [event for event in events if event.time <= time < event.time + event.duration]
        min_trauma = max((event.trauma for event in active_events), default=0)
        slope = sum(event.rate for event in active_events) - decay
        trauma = min(max(trauma + slope / steps_per_second, min_trauma), 1)
    track = build_event_track(events, make_video_info(fps=steps_per_second, seconds=6), decay=decay)
    assert np.abs(track.evaluate_trauma() - expected).max() <= 1e-9


def test_trauma_is_independent_of_frame_rate():
    hits = [(1, {"trauma": 0.7}), (1.5, {"trauma": 0.3, "duration": 1})]
    common_times = [index / 6 for index in range(60)]
    variable_times = sorted({*np.random.default_rng(0).uniform(0, 10, 200), *common_times})
    video_infos = [*map(make_video_info, (24, 30, 60)), replace(make_video_info(30), frame_times=variable_times)]
    curves = [
        evaluate_motion(hits, video_info).trauma[[video_info.find_nearest_frame(time) for time in common_times]]
        for video_info in video_infos
    ]
    assert curves[0].max() > 0.5
    for curve in curves[1:]:
        assert curve == pytest.approx(curves[0], abs=1e-9)


@pytest.mark.parametrize("fps", [24, 30, 60])
def test_channels_are_smooth_and_mutually_independent(fps):
    channels = evaluate_motion([(0, {"trauma": 1})], make_video_info(fps, 60), decay=0).offset[:3]
    for channel in channels:
        assert np.corrcoef(channel[1:], channel[:-1])[0, 1] > 0.35
    assert np.abs(np.corrcoef(channels) - np.eye(3)).max() < 0.1


def test_offset_is_amplitude_times_trauma_power_times_noise():
    samples = evaluate_motion([(1, {"trauma": 0.9})], seed=4, power=3)
    noise = SimplexNoise(4)
    elapsed_seconds = samples.time[60:90] - 1
    shake = samples.trauma[60:90] ** 3
    phases_by_start = np.arange(0, 600, 0.1)[:, None] + elapsed_seconds * 25
    for channel_index, amplitude in enumerate((80, 60, 0.08)):
        expected_by_start = shake * noise.evaluate(channel_index, phases_by_start)
        errors = np.abs(expected_by_start - samples.offset[channel_index][60:90] / amplitude)
        assert errors.max(axis=1).min() < 1e-4


def test_intensity_scales_trauma_and_effects():
    hits = [(1, {"trauma": 0.8}), (5, {"kick": 20, "flash": 0.5})]
    full = evaluate_motion(hits)
    half = evaluate_motion(hits, intensity="50%")
    assert half.offset.x[60] == pytest.approx(full.offset.x[60] / 4)
    assert (half.offset.y[300], half.flash[300]) == pytest.approx((10, 0.25))


def test_transforms_are_independent_of_the_requested_range():
    fields = {"trauma": 0.5, "kick": 9, "bounce": 3, "punch": 0.1, "freeze": 0.1, "split": 5}
    events = [Event(index, index / 60, **fields) for index in (60, 70, 200)]
    track = build_event_track(events, make_video_info(), edges="zoom", blur=180)
    assert list(track.iter_transforms(range(73, 230))) == list(track.iter_transforms(range(600)))[73:230]


def test_with_analysis_discards_the_cached_summary():
    track = build_event_track([Event(60, 1.0, trauma=1)], make_video_info())
    assert track.summary.is_modified[80]
    assert not track.with_analysis(ShotAnalysis(cuts=[80])).summary.is_modified[80:].any()


@pytest.mark.parametrize("field_name", ["trauma", "kick", "bounce", "punch", "freeze", "flash", "split"])
def test_effect_starts_on_its_frame_and_ends_by_itself_or_at_a_stop(field_name):
    hit = (1, {field_name: 8 if field_name in ("kick", "bounce", "split") else 0.5})
    modified_indices = np.flatnonzero(evaluate_motion([hit]).is_modified)
    assert modified_indices[0] == (61 if field_name == "freeze" else 60)
    assert modified_indices[-1] < 120
    assert np.flatnonzero(evaluate_motion([hit, (1.1, {"stop": True})]).is_modified)[-1] <= 65


def test_bounce_takes_at_most_sixty_steps_per_second():
    samples_120_fps = evaluate_motion([(1, {"bounce": 3})], make_video_info(120))
    assert samples_120_fps.offset.x[120:128].tolist() == [3, 3, 0, 0, -3, -3, 0, 0]
    ntsc_samples = evaluate_motion([(0, {"bounce": 3})], make_video_info(Fraction(60000, 1001)))
    assert ntsc_samples.offset.x[:4].tolist() == [3, 0, -3, 0]


def test_freezes_merge_and_displayed_index_never_decreases():
    displayed_indices = evaluate_motion([(time, {"freeze": 0.1}) for time in (1, 1.05, 1.25)]).displayed_index
    assert set(displayed_indices[60:70]) == {60}
    assert (np.diff(displayed_indices) >= 0).all()
    assert (displayed_indices[99:] == np.arange(99, 600)).all()


def test_edge_zoom_peaks_on_the_hit_and_decreases_monotonically():
    zoom = evaluate_motion([(1, {"trauma": 0.8, "kick": 20})], edges="zoom").zoom
    assert (zoom[:60] == 1).all()
    assert zoom[60] > 1.1
    assert (np.diff(zoom[60:]) <= 0).all()
    assert zoom[125] == 1


def test_pixel_art_moves_every_hit_by_whole_steps():
    hits = [(time, {"trauma": 0.25}) for time in range(100)]
    samples = evaluate_motion(hits, make_video_info(60, 100), pixel_art=4)
    assert samples.is_modified[::60].all()
    assert not (samples.offset.x % 4).any()
    assert not samples.offset.roll.any()
