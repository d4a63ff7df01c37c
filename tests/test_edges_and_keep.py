"""Elastic edges and keep regions, measured in rendered pixels."""

import cv2
import numpy as np
import pytest
from engine_helpers import HEIGHT, WIDTH, CoordinateRamps, make_static_clip, render_luma
from helpers import MEDIA, make_clip, make_texture, needs_media

import shakefx
from shakefx import load_settings
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.decode import decode_frames
from shakefx.media.read.probe import probe_media

SUSTAINED_HITS = [{"time": 0, "trauma": 1, "duration": 1}]
BAR_PX = 40


@pytest.fixture(scope="module")
def ramps(tmp_path_factory):
    return CoordinateRamps(tmp_path_factory.mktemp("ramps"))


@pytest.fixture(scope="module")
def letterboxed_ramps(tmp_path_factory):
    return CoordinateRamps(tmp_path_factory.mktemp("letterboxed_ramps"), bar_px=BAR_PX)


@pytest.mark.parametrize("options", [{}, {"max_yaw": "3deg", "max_pitch": "3deg", "max_offset": 8}, {"blur": 180}])
@pytest.mark.parametrize(("fixture_name", "bar_px"), [("ramps", 0), ("letterboxed_ramps", BAR_PX)])
@pytest.mark.slow(sample_step=4)
def test_elastic_edges_repeat_no_pixel_and_leave_the_center_rigid(request, fixture_name, bar_px, options):
    ramps = request.getfixturevalue(fixture_name)
    options = {"max_roll": 0.04, **options}
    x = ramps.render_source_x(SUSTAINED_HITS, **options)
    y = ramps.render_source_y(SUSTAINED_HITS, **options)
    mirrored_x = ramps.render_source_x(SUSTAINED_HITS, edges="mirror", **options)
    mirrored_y = ramps.render_source_y(SUSTAINED_HITS, edges="mirror", **options)
    interior = np.s_[:, bar_px + 4 : HEIGHT - bar_px - 4, 4:-4]
    assert np.diff(x[interior], axis=2).min() > 0.1
    assert np.diff(y[interior], axis=1).min() > 0.1
    assert np.diff(mirrored_x[interior], axis=2).min() < -0.5
    inset_px = bar_px + (HEIGHT - 2 * bar_px) // 5 + 1
    center = np.s_[:, inset_px : HEIGHT - inset_px, WIDTH // 5 : -WIDTH // 5]
    assert np.abs(x - mirrored_x)[center].max() < 0.1
    assert np.abs(y - mirrored_y)[center].max() < 0.1


def test_elastic_edges_mirror_the_remainder_of_a_large_gap(ramps):
    row = ramps.render_source_x([{"time": 0, "kick": 100, "direction": "right"}], range(1))[0, HEIGHT // 2]
    assert row[WIDTH // 5 :] == pytest.approx(np.arange(WIDTH // 5, WIDTH) - 100, abs=0.1)
    assert row[0] == pytest.approx(100 - WIDTH / 10, abs=1.5)


def test_keep_region_is_static_and_the_scene_around_it_stays_rigid(ramps):
    x = ramps.render_source_x(SUSTAINED_HITS, keep="20,300,160,50")
    y = ramps.render_source_y(SUSTAINED_HITS, keep="20,300,160,50")
    output_y, output_x = np.indices((HEIGHT, WIDTH))
    assert np.hypot(x - output_x, y - output_y)[:, 300:350, 20:180].max() < 0.05
    differences = np.abs(x - ramps.render_source_x(SUSTAINED_HITS))
    assert differences[:, :275].max() < 0.1
    assert differences[:, :, 205:].max() < 0.1


@pytest.mark.parametrize("feather_px", [0, 12])
def test_feather_is_the_width_of_the_soft_edge(ramps, feather_px):
    hits = [{"time": 0, "kick": 10, "direction": "left"}]
    x = ramps.render_source_x(hits, range(1), keep="300,160,40,40", feather=feather_px)
    displacements = x[0, 180] - np.arange(WIDTH)
    assert displacements[300:340] == pytest.approx(0, abs=0.05)
    assert displacements[340:360] == pytest.approx(np.minimum(10 * np.arange(1, 21) / (feather_px + 1), 10), abs=0.5)


def test_keep_region_applies_only_in_its_time_range(ramps):
    x = ramps.render_source_x(SUSTAINED_HITS, keep="20,300,160,50@0.2-0:00.4")
    is_static = np.abs(x - np.arange(WIDTH))[:, 300:350, 20:180].max(axis=(1, 2)) < 0.05
    assert np.flatnonzero(is_static).tolist() == list(range(6, 12))


def test_flash_raises_the_exposure_including_in_a_keep_region(tmp_path):
    image = make_texture() // 4
    image[80:100, 150:170] = 0
    video = make_static_clip(tmp_path, image, 2)
    flashed, _ = render_luma(video, [{"time": 0, "flash": 0.4}], range(2), keep="0,150,100,30")
    (original,) = render_luma(video, [], range(1))
    assert flashed[85:95, 155:165].max() < 20
    assert flashed[:60].std() > 1.8 * original[:60].std()
    gains = (flashed - 16) / np.maximum(original - 16, 1)
    assert gains[150:, :100].min() > 1.8


@needs_media
@pytest.mark.parametrize(
    ("file_name", "time", "digits_top_fraction"),
    [
        ("footage/arena.mp4", 5, 0.91),
        ("fights/fight_a.mp4", 20, 0.9),
        ("fights/fight_b.mp4", 14, 0.9),
    ],
)
@pytest.mark.slow
def test_keep_auto_leaves_hud_digits_static_while_the_scenery_shakes(file_name, time, digits_top_fraction):
    video = MEDIA / file_name
    hits = [f"{time}=0.8"]
    source = probe_media(video)
    hit_index = source.video_info.find_nearest_frame(time)
    frame_range = range(hit_index, hit_index + 1)
    (original,) = (get_plane_views(frame)[0] for frame in decode_frames(source, frame_range))
    (with_keep,) = render_luma(video, hits, frame_range, keep="auto")
    (without_keep,) = render_luma(video, hits, frame_range)
    height, width = original.shape
    digits = np.s_[
        round(digits_top_fraction * height) : round(0.99 * height), round(0.35 * width) : round(0.38 * width)
    ]
    scenery = np.s_[height * 5 // 10 : height * 7 // 10, width * 2 // 10 : width * 4 // 10]
    assert np.abs(with_keep - original)[digits].mean() < 0.5
    assert np.abs(without_keep - original)[digits].mean() > 3
    assert np.abs(with_keep - without_keep)[scenery].mean() < 0.5


@needs_media
@pytest.mark.slow
def test_keep_auto_selects_no_scenery():
    settings = load_settings(keep="auto")
    report = shakefx.apply(MEDIA / "footage/platformer.mp4", ["2", "6"], settings=settings, dry_run=True)
    for region in report.hud:  # only the coin counter, in the top right corner
        x, y, _, height = map(int, region.partition("@")[0].split(","))
        assert x > 1500
        assert y + height < 150


def test_keep_auto_detects_a_synthetic_hud_and_dry_run_prints_it(cli, tmp_path):
    def draw_frame(index):
        image = np.roll(make_texture(WIDTH, HEIGHT), (3 * index, 5 * index), (0, 1))
        return cv2.putText(image, f"HP 10{index // 20}", (30, 340), 0, 1, (255, 255, 255), 3)

    make_clip(tmp_path / "in.mp4", draw_frame, 60)
    stdout = cli("apply", "in.mp4", "--hit", 1, "--keep", "auto", "--dry-run").stdout
    x, y, width, height = map(int, stdout.partition("Detected HUD: --keep ")[2].splitlines()[0].split(","))
    assert x <= 30 < 130 < x + width < 190
    assert 290 < y < 320 < 340 < y + height
