"""Compare `--keep auto` with an engine's result: the clean footage shaken, and the HUD drawn afterwards."""

import av
import cv2
import numpy as np
import pytest
from engine_helpers import HEIGHT, WIDTH, render_luma
from helpers import MEDIA, make_clip, make_texture, needs_media

import shakefx
from shakefx import load_settings
from shakefx.model import Rect

FRAME_COUNT = 84
HITS = [{"time": 1.2, "trauma": 0.9, "duration": 1}]
SHAKE_RANGE = range(36, 60, 3)
CAPTION_RANGE = range(20, 56)
WHITE = (255, 255, 255, 255)
MAX_INFLUENCE_PX = 40


def draw_text(layer, text, origin, scale=0.8):
    cv2.putText(layer, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0, 255), 5)
    cv2.putText(layer, text, origin, cv2.FONT_HERSHEY_SIMPLEX, scale, WHITE, 2)


def draw_shooter_hud(layer, index):
    draw_text(layer, f"AMMO {58 - index // 9}", (16, 344))
    draw_text(layer, "HP 100", (530, 344))
    cv2.drawMarker(layer, (WIDTH // 2, HEIGHT // 2), WHITE, cv2.MARKER_CROSS, 17, 2)


def draw_arcade_hud(layer, index):
    cv2.rectangle(layer, (14, 14), (174, 32), (20, 20, 20, 255), -1)
    cv2.rectangle(layer, (14, 14), (174 - index // 2, 32), (220, 40, 40, 255), -1)
    cv2.rectangle(layer, (14, 14), (174, 32), WHITE, 2)
    draw_text(layer, f"SCORE {41200 + 7 * (index // 4)}", (450, 34))


def draw_subtitle(layer, index):
    if index in CAPTION_RANGE:
        draw_text(layer, "Get to the bridge, now!", (185, 300))


def make_layer(draw_hud, index):
    layer = np.zeros((HEIGHT, WIDTH, 4), np.uint8)
    draw_hud(layer, index)
    return layer


def composite(image, layer):
    return np.where(layer[..., 3:] > 127, layer[..., :3], image)


def write_clip(path, images):
    return make_clip(path, images.__getitem__, len(images), options={"qp": "0", "preset": "ultrafast"}, form="yuv444p")


def scroll_texture():
    return [np.roll(make_texture(WIDTH, HEIGHT), (3 * index, 5 * index), (0, 1)) for index in range(FRAME_COUNT)]


def pan_over_footage():
    """Pan over a frame of real footage, below its HUD."""
    with av.open(MEDIA / "footage/arena.mp4") as container:
        image = next(container.decode(video=0)).to_ndarray(format="rgb24")
    return [image[220 + 2 * index :, 100 + 8 * index :][:HEIGHT, :WIDTH] for index in range(FRAME_COUNT)]


def assert_equals_engine(directory, backgrounds, draw_hud, **options):
    layers = [make_layer(draw_hud, index) for index in range(FRAME_COUNT)]
    clean_video = write_clip(directory / "clean.mkv", backgrounds)
    video = write_clip(directory / "hud.mkv", list(map(composite, backgrounds, layers, strict=True)))
    results = render_luma(video, HITS, SHAKE_RANGE, **options)
    scenes = render_luma(clean_video, HITS, SHAKE_RANGE, **(options | {"keep": None}))
    originals = render_luma(video, [], SHAKE_RANGE)
    for index, result, scene, original in zip(SHAKE_RANGE, results, scenes, originals, strict=True):
        is_hud = layers[index][..., 3] > 127
        is_distant = cv2.distanceTransform((~is_hud).astype(np.uint8), cv2.DIST_L2, 5) > MAX_INFLUENCE_PX
        assert np.abs(result - original)[is_hud].max(initial=0) <= 1, index
        assert np.abs(result - scene)[is_distant].max() <= 1, index
        assert np.abs(scene - original)[is_distant].mean() > 1


@pytest.mark.parametrize("make_backgrounds", [scroll_texture, pytest.param(pan_over_footage, marks=needs_media)])
@pytest.mark.parametrize("draw_hud", [draw_shooter_hud, draw_arcade_hud, draw_subtitle])
@pytest.mark.slow(sample_step=2)
def test_keep_auto_equals_a_hud_that_is_drawn_after_the_shake(tmp_path, make_backgrounds, draw_hud):
    assert_equals_engine(tmp_path, make_backgrounds(), draw_hud, keep="auto")


def test_keep_auto_leaves_no_sharp_scenery_under_motion_blur(tmp_path):
    assert_equals_engine(tmp_path, scroll_texture(), draw_shooter_hud, keep="auto", blur=180, max_offset=12)


def test_keep_auto_box_finds_elements_with_a_static_camera(tmp_path):
    background = make_texture(WIDTH, HEIGHT).copy()
    background[:90] = (40, 70, 120)
    assert_equals_engine(tmp_path, [background] * FRAME_COUNT, draw_arcade_hud, keep="auto:0,0,600,50")


def test_keep_auto_does_not_hold_a_player_whom_the_camera_follows(tmp_path):
    def draw_player(layer, _):
        cv2.rectangle(layer, (300, 215), (330, 275), (240, 200, 30, 255), -1)
        cv2.circle(layer, (315, 203), 12, WHITE, -1)

    video = write_clip(
        tmp_path / "in.mkv", [composite(image, make_layer(draw_player, 0)) for image in scroll_texture()]
    )
    report = shakefx.apply(video, HITS, settings=load_settings(keep="auto"), dry_run=True)
    assert not report.hud
    assert not report.warnings


def test_keep_auto_gives_the_same_frame_in_any_range(tmp_path):
    images = [composite(image, make_layer(draw_shooter_hud, index)) for index, image in enumerate(scroll_texture())]
    video = write_clip(tmp_path / "in.mkv", images)
    (single,) = render_luma(video, HITS, range(54, 55), keep="auto")
    assert np.array_equal(single, render_luma(video, HITS, SHAKE_RANGE, keep="auto")[6])


@pytest.mark.parametrize(("is_title_card", "warning_count"), [(True, 0), (False, 1)])
def test_keep_auto_warns_about_a_static_shot_unless_it_is_a_title_card(tmp_path, is_title_card, warning_count):
    background = make_texture(WIDTH, HEIGHT) * (not is_title_card)
    image = composite(background, make_layer(lambda layer, _: draw_text(layer, "ONE ARENA", (170, 190), 2), 0))
    video = write_clip(tmp_path / "in.mkv", [image] * FRAME_COUNT)
    report = shakefx.apply(video, HITS, settings=load_settings(keep="auto"), dry_run=True)
    assert not report.hud
    assert sum("does not move enough" in warning for warning in report.warnings) == warning_count


@needs_media
def test_keep_auto_holds_opaque_panels_with_a_static_camera():
    video = MEDIA / "gameplay/iron_duel.mp4"
    frame_range = range(81, 82)
    (original,) = render_luma(video, [], frame_range)
    (result,) = render_luma(video, ["4=1"], frame_range, keep="auto")
    assert np.array_equal(result[:115], original[:115])
    assert np.array_equal(result[-22:], original[-22:])
    assert np.abs(result - original)[130:560].mean() > 1
    assert result[122:126].min() > original[:115].mean()  # The panel has not moved into the sky.


def test_show_keep_tints_only_what_is_held(cli, clip, tmp_path):
    for name, flags in (("plain.png", ()), ("tinted.png", ("--show-keep",))):
        cli("preview", clip, "--hit", 1, "--keep", "20,20,80,30", "--frames", 30, "-o", name, *flags)
    differences = cv2.absdiff(*(cv2.imread(str(tmp_path / name)) for name in ("plain.png", "tinted.png"))).max(axis=2)
    assert differences[22:48, 22:98].min() > 10
    assert differences[60:].max() == 0


def test_keep_auto_holds_a_caption_in_the_frames_that_hit_stop_repeats(tmp_path):
    images = [composite(image, make_layer(draw_subtitle, index)) for index, image in enumerate(scroll_texture())]
    video = write_clip(tmp_path / "in.mkv", images)
    hits = [{"frame": CAPTION_RANGE[-2], "trauma": 1, "freeze": 0.2}]
    frame_range = range(CAPTION_RANGE.stop + 1, CAPTION_RANGE.stop + 2)
    (original,) = render_luma(video, [], frame_range)
    (result,) = render_luma(video, hits, frame_range, keep="auto")
    is_caption = make_layer(draw_subtitle, CAPTION_RANGE[-2])[..., 3] > 127
    assert np.array_equal(result[is_caption], original[is_caption])


@needs_media
@pytest.mark.parametrize(
    ("name", "time", "held_point", "moving_point"),
    [
        pytest.param("trailer_trawler.mp4", 2, (360, 200), (360, 560), id="caption that touches the player"),
        pytest.param("rooftop_montage.mp4", 11, (20, 60), (420, 190), id="head of the player"),
        pytest.param("golpe_vp9.webm", 17, (400, 30), (340, 580), id="repeating floor"),
    ],
)
@pytest.mark.slow(sample_step=3)
def test_keep_auto_holds_the_hud_but_not_static_scenery(name, time, held_point, moving_point):
    hits = [{"time": time, "trauma": 1}]
    report = shakefx.apply(MEDIA / "gameplay" / name, hits, settings=load_settings(keep="auto"), dry_run=True)
    rects = [Rect(*map(int, region.split("@")[0].split(","))) for region in report.hud]
    assert any(rect.intersect(Rect(*held_point, 1, 1)) for rect in rects)
    assert not any(rect.intersect(Rect(*moving_point, 1, 1)) for rect in rects)


def test_keep_auto_warns_if_the_camera_moves_only_in_another_shot(tmp_path):
    still_image = composite(make_texture(WIDTH, HEIGHT)[::-1], make_layer(draw_shooter_hud, 0))
    video = write_clip(tmp_path / "in.mkv", scroll_texture()[:36] + [still_image] * 48)
    report = shakefx.apply(video, ["1.7=0.6"], settings=load_settings(keep="auto"), dry_run=True)
    assert not report.hud
    assert ["does not move enough" in warning for warning in report.warnings] == [True]


def test_keep_auto_holds_the_first_and_last_frame_of_a_caption_at_60_fps(tmp_path):
    caption_range = range(21, 110)  # Only even frames are analyzed at this rate.
    layer = make_layer(draw_subtitle, CAPTION_RANGE.start)
    texture = make_texture(WIDTH, HEIGHT)
    images = [composite(np.roll(texture, 3 * index, 1), layer * (index in caption_range)) for index in range(120)]
    video = make_clip(tmp_path / "in.mkv", images.__getitem__, 120, 60, options={"qp": "0", "preset": "ultrafast"})
    frame_range = range(caption_range.start, caption_range.stop, len(caption_range) - 1)
    originals = render_luma(video, [], frame_range)
    results = render_luma(video, [{"time": 0, "trauma": 1, "duration": 2}], frame_range, keep="auto")
    is_caption = layer[..., 3] > 127
    assert np.array_equal(np.array(results)[:, is_caption], np.array(originals)[:, is_caption])


@needs_media
@pytest.mark.slow
def test_keep_auto_holds_every_line_of_a_scrolling_feed():
    video = MEDIA / "footage/arena.mp4"
    frame_range = range(909, 910)
    (original,) = render_luma(video, [], frame_range)
    (result,) = render_luma(video, ["15.1=1"], frame_range, keep="auto")
    assert np.array_equal(result[:48, 10:285], original[:48, 10:285])
