"""Black bars stay static, and titles, logos and dark backgrounds are not mistaken for them."""

import json
import shutil
from pathlib import Path

import cv2
import matplotlib
import numpy as np
import pytest
from helpers import (
    MEDIA,
    decode_arrays,
    load_analyzed_composition,
    make_clip,
    make_scrolling_frame,
    make_texture,
    needs_media,
)
from PIL import Image, ImageDraw, ImageFont

import shakefx
from shakefx import Encoding, load_settings

FONT_DIRECTORY = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
LETTERBOX_AREA = (0, 24, 320, 132)


def add_bars(image, top=0, bottom=0, left=0, right=0):
    height, width = image.shape[:2]
    active_image = image[top : height - bottom, left : width - right]
    return cv2.copyMakeBorder(active_image, top, bottom, left, right, cv2.BORDER_CONSTANT)


def draw_letterboxed(index):
    return add_bars(make_scrolling_frame(index), 24, 24)


def draw_title(text, font_name="DejaVuSans-Bold.ttf", font_size=48):
    image = Image.new("RGB", (320, 180))
    font = ImageFont.truetype(FONT_DIRECTORY / font_name, font_size)
    ImageDraw.Draw(image).text((160, 90), text, "white", font, anchor="mm", align="center")
    return np.asarray(image)


def list_reported_areas(video, hits=("0.1=1",), **options):
    report = shakefx.apply(video, list(hits), "unwritten.mp4", settings=load_settings(**options), dry_run=True)
    return [(entry.area, entry.start_frame, entry.end_frame) for entry in report.active_areas]


def detect_distinct_areas(video, hits=("0.1=1",)):
    """Return the active area of every shaken frame, with None for the full frame."""
    camera_track = load_analyzed_composition(video, list(hits)).camera_track
    return {camera_track.analysis.active_areas.get(index) for index in np.flatnonzero(camera_track.summary.is_modified)}


@pytest.mark.parametrize("font_name", ["DejaVuSans-Bold.ttf", "DejaVuSerif-Bold.ttf", "STIXGeneralBol.ttf"])
@pytest.mark.parametrize(("text", "font_size"), [("THE END", 60), ("HELL", 120), ("FINAL\nBATTLE", 64)])
def test_title_on_black_has_no_bars(tmp_path, font_name, text, font_size):
    title = draw_title(text, font_name, font_size)
    assert detect_distinct_areas(make_clip(tmp_path / "in.mp4", lambda _: title, 8)) == {None}


def test_glowing_title_as_wide_as_the_frame_has_no_bars(tmp_path):
    title = draw_title("HELL", "DejaVuSerif-Bold.ttf", 108)
    glowing_title = np.maximum(title, cv2.GaussianBlur(title, (0, 0), 6))
    assert detect_distinct_areas(make_clip(tmp_path / "in.mp4", lambda _: glowing_title, 8)) == {None}


@pytest.mark.parametrize(
    "draw_shape",
    [
        lambda image: cv2.rectangle(image, (100, 40), (220, 140), (250, 180, 0), cv2.FILLED),
        lambda image: cv2.rectangle(image, (30, 60), (290, 120), (250, 250, 250), cv2.FILLED),
        lambda image: cv2.circle(image, (160, 90), 80, (250, 250, 250), cv2.FILLED),
        lambda image: cv2.rectangle(image, (20, 14), (300, 166), (250, 250, 250), 3),
        lambda image: cv2.circle(add_bars(make_texture(), top=70), (90, 30), 8, (250, 250, 250), cv2.FILLED),
    ],
    ids=["square logo", "banner", "round logo", "outline", "sprite in a black sky"],
)
def test_shapes_on_black_have_no_bars(tmp_path, draw_shape):
    image = draw_shape(np.zeros((180, 320, 3), np.uint8))
    assert detect_distinct_areas(make_clip(tmp_path / "in.mp4", lambda _: image, 8)) == {None}


def test_moving_black_wall_is_not_a_bar(tmp_path):
    video = make_clip(
        tmp_path / "in.mp4", lambda index: add_bars(make_scrolling_frame(index), left=max(60 - 4 * index, 0))
    )
    assert detect_distinct_areas(video) == {None}


@pytest.mark.parametrize(
    "bar_widths", [{"left": 44, "right": 30}, {"right": 80}, {"bottom": 4}, {"top": 12, "bottom": 12, "left": 20}]
)
def test_unequal_bars_and_padding_stay_static(tmp_path, bar_widths):
    video = make_clip(tmp_path / "in.mp4", lambda index: add_bars(make_scrolling_frame(index), **bar_widths), 8)
    output_path = shakefx.apply(video, ["0=1"], encoding=Encoding("lossless")).output
    is_bar = add_bars(make_texture(), **bar_widths)[..., 0] == 0
    source_images = decode_arrays(video, "gray")
    for source_image, output_image in zip(source_images, decode_arrays(output_path, "gray"), strict=True):
        assert (output_image == source_image)[is_bar].all()
        assert (output_image != source_image)[~is_bar].mean() > 0.5


@pytest.mark.parametrize("apply_flash", [np.invert, np.zeros_like, lambda image: np.full_like(image, (255, 0, 0))])
def test_flash_over_the_bars_keeps_the_active_area(tmp_path, apply_flash):
    def draw_frame(index):
        return apply_flash(draw_letterboxed(index)) if 3 <= index < 12 else draw_letterboxed(index)

    assert detect_distinct_areas(make_clip(tmp_path / "in.mp4", draw_frame)) == {LETTERBOX_AREA}


@pytest.mark.parametrize(
    ("hit", "cuts", "expected"),
    [
        ("10f=1", "carry", [("0,24,320,132", 10, 20)]),
        ("18f=1", "stop", [("0,24,320,132", 18, 20)]),  # The cut is within tolerance, so the shake continues.
        ({"time": "24f", "trauma": 1, "flash": 1}, "stop", []),
    ],
)
def test_bars_end_at_a_cut_to_a_black_title_card(tmp_path, hit, cuts, expected):
    title = draw_title("SOON", font_size=24)
    video = make_clip(tmp_path / "in.mp4", lambda index: draw_letterboxed(index) if index < 20 else title, 45)
    assert list_reported_areas(video, [hit], cuts=cuts) == expected


def test_every_preview_range_has_the_area_of_the_full_render(tmp_path, cache_directory):
    def draw_frame(index):
        if index >= 80:
            return add_bars(make_scrolling_frame(index)[::-1, ::-1], left=40, right=30)
        is_dark = index < 12 or 65 <= index < 75
        return draw_letterboxed(index) // 64 if is_dark else draw_letterboxed(index)

    video = make_clip(tmp_path / "in.mp4", draw_frame, 100)
    hits = [{"time": 0, "trauma": 0.6, "duration": 4}]
    expected = load_analyzed_composition(video, hits).camera_track.analysis.active_areas
    assert expected == {index: LETTERBOX_AREA if index < 80 else (40, 0, 250, 180) for index in range(100)}
    for index in (0, 70, 80):
        shutil.rmtree(cache_directory)
        analysis = load_analyzed_composition(video, hits, range(index, index + 1)).camera_track.analysis
        assert analysis.active_areas == {index: expected[index]}


def test_dry_run_json_and_summary_report_the_active_area(cli, tmp_path):
    make_clip(tmp_path / "in.mp4", draw_letterboxed, 15)
    command = ["apply", "in.mp4", "--hit", "0.1=1"]
    assert "Active area from 0:00.100 to 0:00.500: --area 0,24,320,132" in cli(*command, "--dry-run").stdout
    assert json.loads(cli(*command, "--dry-run", "--json").stdout)["active_areas"] == [
        {"area": "0,24,320,132", "start_frame": 3, "end_frame": 15, "start_time": 0.1, "end_time": 0.5}
    ]
    assert "active area 0,24,320,132" in cli(*command).stdout


@needs_media
@pytest.mark.parametrize(
    ("relative_path", "hit", "expected"),
    [
        ("faults/title_on_black.mp4", "0.1=1", None),
        ("faults/outline_arena.mp4", "0.1=1", None),
        ("faults/hud_strip.mp4", "0.1=1", (0, 26, 800, 327)),
        ("faults/offset_pillarbox.mp4", "0.1=1", (80, 0, 490, 360)),
        ("faults/padding_rows.mp4", "0.1=1", (0, 0, 1920, 1080)),
        ("gameplay/rooftop_montage.mp4", "5.04=0.7", (0, 0, pytest.approx(800, abs=2), 353)),
        ("gameplay/snake_obs_videotoolbox.mov", "0.1=0.3", (239, 0, 1470, 1080)),
        ("gameplay/atari_firefly.mkv", "3=1", None),
    ],
)
def test_recorded_files_have_one_area_for_the_whole_shake(relative_path, hit, expected):
    assert list(detect_distinct_areas(MEDIA / relative_path, [hit])) == [expected]
