"""Handheld drift."""

import numpy as np
import pytest
from helpers import compute_checksums, decode_arrays, make_clip, make_video_info
from motion_helpers import build_track, stack_offsets

import shakefx


def test_drift_has_the_size_and_spectrum_of_a_handheld_camera():
    x, y, roll = stack_offsets(build_track([], make_video_info(fps=24, seconds=1200), handheld=1))[:3]
    assert [x.std(), y.std(), np.degrees(roll.std())] == pytest.approx([11, 8.5, 0.25], rel=0.2)
    power = np.abs(np.fft.rfft(x)) ** 2
    band_powers, _ = np.histogram(np.fft.rfftfreq(len(x), 1 / 24), [0, 0.35, 1.4, 12], weights=power / power.sum())
    assert band_powers == pytest.approx([0.7, 0.27, 0.03], abs=0.08)
    assert band_powers[2] > 0.005  # the tremor


def test_drift_adds_to_the_hits_and_scales_with_its_amount():
    hits = ["1=0.8", "3=stomp"]
    expected = stack_offsets(build_track(hits)) + 2 * stack_offsets(build_track([], handheld="50%"))
    assert stack_offsets(build_track(hits, handheld=1)) == pytest.approx(expected, abs=0.03)


def test_constant_zoom_hides_the_border(tmp_path):
    video = make_clip(tmp_path / "in.mkv", frames=150, codec="ffv1")
    settings = shakefx.load_settings(handheld="300%", edges="black")
    assert len(set(shakefx.track(video, settings=settings).columns["zoom"])) == 1
    report = shakefx.apply(video, settings=settings)
    assert report.frames_shaken == 150
    assert min(image.min() for image in decode_arrays(report.output, "gray")) > 30


def test_drift_needs_no_event_file_but_uses_one(cli, clip):
    cli("preview", clip, "--handheld", "100%", "--compare").assert_stderr_contains(0)
    clip.with_suffix(".csv").write_text("time,trauma\n1,0.5\n")
    assert len(shakefx.track(clip, settings=shakefx.load_settings(handheld=1)).events) == 1


def test_reduced_motion_turns_drift_off(clip):
    report = shakefx.apply(clip, ["1=handheld"], settings=shakefx.load_settings("reduced-motion", handheld=1))
    assert compute_checksums(report.output) == compute_checksums(clip)


def test_handheld_kind_drifts_only_during_its_envelope():
    is_modified = build_track(["1=handheld"]).summary.is_modified
    assert np.flatnonzero(is_modified)[[0, -1]].tolist() == [61, 359]


def test_reported_peak_of_a_hit_excludes_the_drift(clip):
    reports = [
        shakefx.apply(clip, ["1=0.5"], settings=shakefx.load_settings(handheld=amount), dry_run=True)
        for amount in (0, 1)
    ]
    assert reports[0].hits == reports[1].hits
