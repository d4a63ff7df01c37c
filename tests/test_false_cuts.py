"""Flashes, stalls, occlusions and fast pans do not end a shake."""

import cv2
import numpy as np
import pytest
from engine_helpers import detect_cuts
from helpers import MEDIA, make_clip, make_scrolling_frame, make_texture, needs_media

import shakefx

FLASHES = {
    "red": lambda image: np.full_like(image, (255, 0, 0)),
    "black": np.zeros_like,
    "inverted": np.invert,
    "other image": lambda image: image[::-1, ::-1],
}


def draw_view(offset_px):
    return make_texture(2400, 180)[:, offset_px : offset_px + 320].copy()


def draw_hud(image, text="HP 100  AMMO 25"):
    return cv2.putText(image, text, (10, 168), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)


@pytest.mark.parametrize("name", FLASHES)
@pytest.mark.parametrize(("fps", "flash_frame_count"), [(30, 15), (60, 9)])
def test_flash_is_not_a_cut(tmp_path, name, fps, flash_frame_count):
    def draw_frame(index):
        image = make_scrolling_frame(index)
        return FLASHES[name](image) if 10 <= index < 10 + flash_frame_count else image

    assert detect_cuts(make_clip(tmp_path / "in.mp4", draw_frame, 35, fps)) == []


@pytest.mark.parametrize("fade_frame_count", [1, 3, 10])
def test_fading_white_flash_is_not_a_cut(tmp_path, fade_frame_count):
    def draw_frame(index):
        opacity = np.clip(1.2 * (1 - (index - 15) / fade_frame_count), 0, 1) if index >= 15 else 0
        return (make_scrolling_frame(index) * (1 - opacity) + 255 * opacity).astype(np.uint8)

    assert detect_cuts(make_clip(tmp_path / "in.mp4", draw_frame, 40)) == []


def test_whip_pan_is_not_a_cut(tmp_path):
    def draw_frame(index):
        left = 2 * index + (70 if index > 15 else 0)
        return make_texture(1280, 180)[:, left : left + 320]

    assert detect_cuts(make_clip(tmp_path / "in.mp4", draw_frame)) == []


def test_flash_is_not_a_cut_when_the_camera_pans_during_it(tmp_path):
    def draw_frame(index):
        view = draw_view(2 * index + (600 if index > 15 else 0))
        return FLASHES["red"](view) if 10 <= index < 22 else view

    assert detect_cuts(make_clip(tmp_path / "in.mp4", draw_frame, 35)) == []


def test_black_shot_longer_than_a_flash_has_two_cuts(tmp_path):
    video = make_clip(tmp_path / "in.mp4", lambda index: make_scrolling_frame(index) * (not 10 <= index < 34), 45)
    assert detect_cuts(video) == [10, 34]


@pytest.mark.parametrize("repeat_count", [8, 12])
def test_repeated_frames_are_not_cuts(tmp_path, repeat_count):
    video = make_clip(tmp_path / "in.mp4", lambda index: draw_view(index // repeat_count * 300), 48, fps=60)
    assert detect_cuts(video) == []


@pytest.mark.parametrize("stall_frame_count", [10, 40])
def test_stall_is_not_a_cut(tmp_path, stall_frame_count):
    def draw_frame(index):
        return draw_view(2 * min(index, 10) if index < 10 + stall_frame_count else 600 + 2 * index)

    assert detect_cuts(make_clip(tmp_path / "in.mp4", draw_frame, 25 + stall_frame_count)) == []


def test_timestamp_gap_is_not_a_cut(tmp_path):
    timestamps_ms = [40 * index + (800 if index >= 15 else 0) for index in range(30)]
    video = make_clip(
        tmp_path / "in.mp4", lambda index: draw_view(2 * index + 600 * (index >= 15)), fps=25, stamps=timestamps_ms
    )
    assert detect_cuts(video) == []


@pytest.mark.parametrize("pan_frame_count", [1, 2, 4])
def test_fast_pan_under_an_unchanged_hud_is_not_a_cut(tmp_path, pan_frame_count):
    def draw_frame(index):
        return draw_hud(draw_view(2 * index + 280 * min(max(index - 17, 0), pan_frame_count)))

    assert detect_cuts(make_clip(tmp_path / "in.mp4", draw_frame, 40)) == []


def test_jump_that_changes_the_hud_is_a_cut(tmp_path):
    def draw_frame(index):
        if index < 18:
            return draw_hud(draw_view(2 * index))
        return draw_hud(draw_view(600 + 2 * index), "HP 47  AMMO 83")

    assert detect_cuts(make_clip(tmp_path / "in.mp4", draw_frame, 40)) == [18]


@pytest.mark.parametrize("wall_width_px", [400, 4500])
def test_passing_dark_wall_is_not_a_cut(tmp_path, wall_width_px):
    def draw_frame(index):
        image = draw_view(2 * index)
        leading_edge_px = 170 * (index - 15)
        image[:, max(leading_edge_px - wall_width_px, 0) : max(leading_edge_px, 0)] = 12
        return draw_hud(image)

    assert detect_cuts(make_clip(tmp_path / "in.mp4", draw_frame, 60)) == []


def test_blackout_of_all_but_the_center_is_not_a_cut(tmp_path):
    is_center = np.hypot(*np.ogrid[-90:90, -160:160])[..., None] < 40
    video = make_clip(tmp_path / "in.mp4", lambda index: make_scrolling_frame(index) * (is_center | (index < 10)), 35)
    assert detect_cuts(video) == []


@needs_media
@pytest.mark.parametrize(("name", "hit"), [("impact_frames_on_hit.mp4", "10f=1"), ("lag_spike.mp4", "5f=1")])
def test_shake_continues_through_a_recorded_flash_or_stall(tmp_path, name, hit):
    def plan_render(cuts):
        settings = shakefx.load_settings(cuts=cuts)
        return shakefx.apply(MEDIA / "faults" / name, [hit], tmp_path / "out.mp4", settings=settings, dry_run=True)

    assert plan_render("stop").frames_shaken == plan_render("carry").frames_shaken


@needs_media
def test_most_cuts_of_a_montage_of_one_game_are_detected():
    cuts = detect_cuts(MEDIA / "gameplay" / "rooftop_montage.mp4")
    assert set(cuts) <= set(range(42, 378, 42))
    assert len(cuts) >= 6
