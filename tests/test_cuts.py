"""Cuts are detected, and they end a shake."""

import json
import shutil

import numpy as np
import pytest
from engine_helpers import detect_cuts
from helpers import MEDIA, compute_checksums, decode_frames, make_clip, make_scrolling_frame, needs_media

import shakefx
from shakefx import Encoding, load_settings

CUT_INDEX = 30


@pytest.fixture(scope="module")
def shared_video_with_cut(tmp_path_factory):
    def draw_frame(index):
        image = make_scrolling_frame(index)
        return image if index < CUT_INDEX else image[::-1, ::-1]

    return make_clip(tmp_path_factory.mktemp("cut") / "edit.mp4", draw_frame, 60)


@pytest.fixture
def video_with_cut(shared_video_with_cut, tmp_path):
    return tmp_path / shutil.copy(shared_video_with_cut, tmp_path)


@pytest.fixture(scope="module")
def match_frames():
    return decode_frames(MEDIA / "fights/fight_a.mp4")


def find_modified_indices(video, hits, **options):
    settings = load_settings(**options)
    report = shakefx.apply(video, hits, settings=settings, encoding=Encoding("lossless"), overwrite=True)
    checksum_pairs = zip(compute_checksums(video), compute_checksums(report.output), strict=True)
    return [index for index, (before, after) in enumerate(checksum_pairs) if before != after]


@pytest.mark.parametrize(
    ("hit", "options", "expected_last_indices"),
    [
        ({"time": "24f", "trauma": "shotgun"}, {}, range(29, 30)),
        ({"time": "20f", "trauma": 1}, {}, range(29, 30)),
        ({"time": "20f", "trauma": 1}, {"cuts": "carry"}, range(54, 58)),
        ({"time": "27f", "trauma": 0.6}, {}, range(45, 50)),
        ({"time": "20f", "trauma": 0.3, "duration": 0.6}, {}, range(45, 50)),
        ({"time": "25f", "bounce": 4}, {}, range(29, 30)),  # its offset is 0 on the cut's frame
        ({"time": "28f", "freeze": 0.3}, {}, range(29, 30)),
        ({"time": "20f", "trauma": 1}, {"remove_cut": "1.05"}, range(54, 58)),
        ({"time": "35f", "trauma": 1}, {"add_cut": "40f"}, range(39, 40)),
    ],
)
def test_shake_ends_on_the_expected_frame(video_with_cut, hit, options, expected_last_indices):
    assert find_modified_indices(video_with_cut, [hit], **options)[-1] in expected_last_indices


def test_only_a_hit_within_the_cut_tolerance_continues_after_the_cut(video_with_cut):
    combined_trauma = shakefx.track(video_with_cut, ["20f=1", "28f=0.3"]).columns["trauma"]
    late_hit_trauma = shakefx.track(video_with_cut, ["28f=0.3"]).columns["trauma"]
    assert combined_trauma[29] > 0.9
    assert combined_trauma[CUT_INDEX:] == late_hit_trauma[CUT_INDEX:]


def test_dry_run_lists_only_the_cuts_that_end_a_shake(cli, video_with_cut, tmp_path):
    stdout = cli("apply", video_with_cut, "--hit", "0.7=1", "--dry-run").stdout
    assert "Cuts that end a shake: 0:01.000 (frame 30)" in stdout
    for hit in ("0=0.2", "29f=1"):
        assert json.loads(cli("apply", video_with_cut, "--hit", hit, "--dry-run", "--json").stdout)["cuts"] == []
    (tmp_path / "edit.toml").write_text('remove-cut = ["30f"]\nadd-cut = [1.5]')
    assert [cut.frame for cut in shakefx.apply(video_with_cut, ["0.7=1"], dry_run=True).cuts] == [45]


@needs_media
def test_cuts_in_real_footage():
    expected = set(np.loadtxt(MEDIA / "footage/cuts.truth.csv", int, skiprows=1))
    detected = set(detect_cuts(MEDIA / "footage/cuts.mp4"))
    assert len(detected & expected) >= 16
    assert detected <= expected


@needs_media
@pytest.mark.slow
def test_uncut_footage_has_no_false_cuts():
    assert detect_cuts(MEDIA / "footage/arena.mp4") == []
    assert detect_cuts(MEDIA / "fights/fight_a.mp4") == []
    assert detect_cuts(MEDIA / "footage/platformer.mp4") == [573]


@needs_media
@pytest.mark.parametrize("fps", [24, 60])
@pytest.mark.slow
def test_most_jump_cuts_within_one_match_are_detected(tmp_path, match_frames, fps):
    shot_starts = np.random.default_rng(fps).permutation(24)[:12] * 50
    source_indices = [start + index * 25 // fps for start in shot_starts for index in range(fps)]

    def draw_frame(index):
        return match_frames[source_indices[index]].to_ndarray(format="rgb24")

    video = make_clip(tmp_path / "edit.mp4", draw_frame, len(source_indices), fps, options={"crf": "24"})
    detected = set(detect_cuts(video))
    assert detected <= set(range(fps, len(source_indices), fps))
    assert len(detected) >= 9
