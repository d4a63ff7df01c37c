"""The result of each effect, measured in decoded pixels."""

import cv2
import numpy as np
import pytest
from helpers import (
    MEDIA,
    compute_checksums,
    decode_arrays,
    decode_frames,
    estimate_motion,
    load_analyzed_composition,
    make_clip,
    make_scrolling_frame,
    make_texture,
    needs_media,
    read_packets,
    render_composition,
)

import shakefx
from shakefx import Encoding, load_settings
from shakefx.analysis.active_areas import detect_active_areas
from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.frame_analyzer import FrameAnalyzer
from shakefx.imaging.warp import BORDER_TYPE_BY_EDGE_MODE
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.probe import probe_media

ALL_EFFECTS = {"time": 0.1, "trauma": 1, "kick": 9, "bounce": 2, "punch": 0.1, "freeze": 0.1, "flash": 0.4, "split": 3}
RIGID_CENTER = np.s_[36:-36, 64:-64]  # which elastic edges do not distort
parametrize_bit_depth = pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])


def apply_hits(source, hits, quality="lossless", **options):
    output = source.with_stem("out")
    shakefx.apply(source, hits, output, settings=load_settings(**options), encoding=Encoding(quality), overwrite=True)
    return output


def decode_luma(path):
    """Return the luma plane of each frame on an 8-bit scale."""
    return [get_plane_views(frame)[0] / 2 ** (frame.format.components[0].bits - 8) for frame in decode_frames(path)]


def make_static_h264_clip(directory, image=None, pixel_format="yuv420p", frame_count=20, **extras):
    image = make_texture() if image is None else image
    return make_clip(
        directory / "in.mp4", lambda _: image, frame_count, form=pixel_format, options={"qp": "0"}, **extras
    )


@pytest.mark.parametrize(
    ("extras", "to_display"),
    [
        ({}, lambda image: image),
        ({"form": "yuv420p10le"}, lambda image: image),
        ({"display": (0, 1, -1, 0)}, lambda image: np.rot90(image, -1)),
        ({"display": (0, -1, 1, 0)}, np.rot90),
        ({"display": (-1, 0, 0, -1)}, lambda image: np.rot90(image, 2)),
        ({"display": (-1, 0, 0, 1)}, np.fliplr),
        ({"display": (0, 1, 1, 0)}, np.transpose),
        ({"sar": "3/2"}, lambda image: cv2.resize(image, (960, 360), interpolation=cv2.INTER_CUBIC)),
        ({"sar": "3/2", "display": (0, 1, -1, 0)}, lambda image: np.rot90(cv2.resize(image, (960, 360)), -1)),
    ],
)
@pytest.mark.slow(sample_step=4)
def test_measured_motion_equals_the_track(tmp_path, extras, to_display):
    source = make_clip(tmp_path / "in.mp4", lambda _: make_texture(640, 360), 8, **extras)
    track = shakefx.track(source, ["0.1=0.9"]).columns
    assert max(map(abs, track["roll_deg"])) > 0.5
    output = apply_hits(source, ["0.1=0.9"], "standard")
    for index, (before, after) in enumerate(zip(decode_luma(source), decode_luma(output), strict=True)):
        expected = track["x_px"][index], track["y_px"][index]
        x, y, roll = estimate_motion(to_display(before), to_display(after), expected)
        assert (x, y) == pytest.approx(expected, abs=0.15)
        assert roll == pytest.approx(track["roll_deg"][index], abs=0.03)


@pytest.mark.parametrize(("location", "siting"), [("left", (0, 0.5)), ("center", (0.5, 0.5)), ("topleft", (0, 0))])
def test_chroma_retains_its_siting_and_moves_with_luma(tmp_path, location, siting):
    source = make_clip(tmp_path / "in.mp4", frames=4, options={"chroma_sample_location": location})
    output = apply_hits(source, [{"time": 0, "kick": 10, "direction": "right"}])
    for path in (source, output):
        assert probe_media(path).video_info.pixel_layout.chroma_siting == siting
    before, after = (get_plane_views(decode_frames(path)[0])[1] for path in (source, output))
    assert (after[:, 30:] == before[:, 25:-5]).all()


@parametrize_bit_depth
def test_bounce_moves_by_whole_pixels(tmp_path, pixel_format):
    source = make_static_h264_clip(tmp_path, pixel_format=pixel_format)
    original = decode_luma(source)[0]
    frames = decode_luma(apply_hits(source, [{"time": 0.1, "bounce": 3}]))
    for frame, shift in zip(frames[2:8], (0, 3, 0, -3, 0, 3), strict=True):
        assert (frame == np.roll(original, (shift, shift), (0, 1)))[RIGID_CENTER].all()


@pytest.mark.parametrize(("direction", "shift"), [("left", (0, -8)), ("up", (-8, 0)), ("90", (8, 0))])
def test_kick_has_full_amplitude_on_its_first_frame(tmp_path, direction, shift):
    source = make_static_h264_clip(tmp_path)
    frames = decode_luma(apply_hits(source, [{"time": "3f", "kick": 8, "direction": direction}]))
    assert (frames[3] == np.roll(frames[2], shift, (0, 1)))[RIGID_CENTER].all()
    assert (frames[12] == frames[2]).all()


def test_hit_stop_freezes_the_video_but_not_the_shake(clip):
    output = apply_hits(clip, [{"time": 1, "freeze": 0.2, "bounce": 2, "duration": 0.2}])
    frozen_frame = decode_luma(clip)[30]
    for frame, shift in zip(decode_luma(output)[30:36], (2, 0, -2, 0, 2, 0), strict=True):
        assert (frame == np.roll(frozen_frame, (shift, shift), (0, 1)))[RIGID_CENTER].all()
    assert compute_checksums(output)[45:] == compute_checksums(clip)[45:]
    assert read_packets(output) == read_packets(clip)


@pytest.mark.parametrize("options", [{}, {"blur": 360}, {"max_yaw": "6deg", "max_pitch": "6deg", "blur": 180}])
@pytest.mark.parametrize("bar_px", [0, 24])
@pytest.mark.slow(sample_step=3)
def test_edge_zoom_exposes_no_border(tmp_path, monkeypatch, options, bar_px):
    monkeypatch.setitem(BORDER_TYPE_BY_EDGE_MODE, "zoom", cv2.BORDER_CONSTANT)
    image = np.zeros((180, 320, 3), np.uint8)
    image[bar_px : 180 - bar_px] = 200
    source = make_static_h264_clip(tmp_path, image, frame_count=40)
    hits = [{"time": 0, "trauma": 1, "duration": 0.8, "kick": 12}]
    interior = np.s_[:, bar_px + 1 : 179 - bar_px, 1:-1]
    assert np.array(decode_luma(apply_hits(source, hits, edges="zoom", **options)))[interior].min() > 180
    assert np.array(decode_luma(apply_hits(source, hits, edges="black", **options)))[interior].min() < 60


@pytest.mark.parametrize(("edges", "source_column"), [("mirror", 7), ("stretch", 0), ("black", None)])
def test_edge_mode_fills_the_exposed_columns(tmp_path, edges, source_column):
    source = make_static_h264_clip(tmp_path, frame_count=2)
    before, after = decode_luma(apply_hits(source, [{"time": "1f", "kick": 8, "direction": "right"}], edges=edges))
    assert (after[:, 0] == (16 if source_column is None else before[:, source_column])).all()


@pytest.fixture(scope="module")
def video_960_fps(tmp_path_factory):
    return make_clip(
        tmp_path_factory.mktemp("960_fps") / "in.mp4", lambda _: np.zeros((180, 320, 3), np.uint8), 640, 960
    )


@parametrize_bit_depth
@pytest.mark.slow(sample_step=2)
def test_motion_blur_has_the_mean_and_spread_of_the_camera_path(tmp_path, video_960_fps, pixel_format):
    image = np.zeros((180, 320, 3), np.uint8)
    image[88:92, 158:162] = 255
    options = {"max_offset": 60, "max_roll": 0, "decay": 0, "frequency": 0.25}
    source = make_static_h264_clip(tmp_path, image, pixel_format)
    frames = decode_luma(apply_hits(source, ["0=1"], blur=360, **options))
    track = shakefx.track(video_960_fps, ["0=1"], settings=load_settings(**options)).columns
    centered_coordinates = (np.indices((180, 320))[::-1].reshape(2, -1).T - (159.5, 89.5)).T
    for index in range(1, 19):
        path = np.array([track["x_px"], track["y_px"]])[:, 32 * index - 16 : 32 * index + 17]
        weights = np.maximum(frames[index] - 16, 0).ravel()
        assert np.average(centered_coordinates, 1, weights) == pytest.approx(path.mean(1), abs=0.7)
        spread = np.sqrt(np.diag(np.cov(centered_coordinates, aweights=weights)))
        assert spread == pytest.approx(np.sqrt(path.var(1) + 1.5), abs=0.8)


@parametrize_bit_depth
@pytest.mark.parametrize("uses_mask_file", [False, True])
def test_keep_region_is_static_and_has_no_moving_copy(tmp_path, pixel_format, uses_mask_file):
    hud = np.s_[120:150, 20:100]
    image = make_texture() // 2
    image[hud] = 255
    mask = np.zeros((180, 320), np.uint8)
    mask[hud] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), cv2.resize(mask, (640, 360), interpolation=cv2.INTER_NEAREST))
    source = make_static_h264_clip(tmp_path, image, pixel_format)
    original = decode_luma(source)[0]
    keep = tmp_path / "mask.png" if uses_mask_file else "20,120,25%,30"
    frames = np.array(decode_luma(apply_hits(source, [ALL_EFFECTS | {"flash": 0}], keep=keep, blur=180)))
    assert (frames[:, *hud] == original[hud]).all()
    assert frames[:, mask == 0].max() < 140
    assert (frames[3] != original).mean() > 0.5


@parametrize_bit_depth
@pytest.mark.parametrize("active_area", [np.s_[24:156, :], np.s_[:, 40:280]])
def test_bars_are_static_only_in_the_shot_that_has_them(tmp_path, pixel_format, active_area):
    barred_image = np.zeros((180, 320, 3), np.uint8)
    barred_image[active_area] = make_texture()[active_area]
    source = make_clip(
        tmp_path / "in.mp4", lambda index: barred_image if index < 10 else make_texture(), 20, form=pixel_format
    )
    before = decode_luma(source)
    after = decode_luma(apply_hits(source, [ALL_EFFECTS | {"freeze": 0, "duration": 1}]))
    is_bar = barred_image[:, :, 0] == 0
    for index in range(3, 10):
        assert (after[index] == before[index])[is_bar].all()
        assert after[index][active_area].min() > 40
        assert (after[index + 10] != before[index + 10])[is_bar].mean() > 0.5


def test_bars_with_a_subtitle_and_a_logo_are_static(tmp_path):
    image = np.zeros((360, 640, 3), np.uint8)
    image[46:314] = make_texture(640, 268)
    cv2.putText(image, "Coming this winter to every platform", (90, 344), 0, 0.7, (255, 255, 255), 2)
    image[4:40, 560:630] = (255, 160, 0)
    source = make_static_h264_clip(tmp_path, image, frame_count=3)
    assert (decode_luma(apply_hits(source, ["0=1"]))[0] == decode_luma(source)[0])[np.r_[:46, 314:360]].all()


@needs_media
@pytest.mark.slow
def test_dark_gameplay_is_not_a_letterbox():
    source = probe_media(MEDIA / "formats" / "game_asteroids_fullrange_sar_sound.mp4")
    source_range = range(len(source.timestamps))
    assert detect_active_areas(FrameAnalyzer(DetectorResults(source)), source_range, source_range) == {}


def test_area_limits_the_modified_pixels(tmp_path):
    frames = decode_luma(apply_hits(make_static_h264_clip(tmp_path), [ALL_EFFECTS], area="40,20,50%,100"))
    modified_positions = np.argwhere(frames[3] != frames[0])
    assert modified_positions.min(0).tolist() == [20, 40]
    assert modified_positions.max(0).tolist() == [119, 199]


@pytest.mark.parametrize("step_px", [1, 3, 4])
def test_pixel_art_adds_no_colors(tmp_path, step_px):
    def collect_colors(frame):
        y, u, v = (plane.astype(int) for plane in get_plane_views(frame))
        return set(np.unique(y << 16 | (u << 8 | v).repeat(2, 0).repeat(2, 1)))

    source = make_static_h264_clip(tmp_path, (make_texture(80, 45) // 64 * 64).repeat(4, 0).repeat(4, 1))
    output = apply_hits(source, [{"time": 0, "trauma": 1, "kick": 5, "punch": 0.1}], pixel_art=step_px)
    assert set.union(*map(collect_colors, decode_frames(output))) <= collect_colors(decode_frames(source)[0])
    assert compute_checksums(output)[0] != compute_checksums(source)[0]


@pytest.mark.parametrize(
    ("pixel_format", "transfer", "white_level"), [("yuv420p", 1, 235), ("yuvj420p", 1, 255), ("yuv420p10le", 16, 143)]
)
def test_full_flash_reaches_reference_white(tmp_path, pixel_format, transfer, white_level):
    source = make_static_h264_clip(tmp_path, pixel_format=pixel_format, frame_count=2, colour={"color_trc": transfer})
    expected = np.maximum(decode_luma(source)[0], white_level)  # HDR highlights are brighter than reference white
    actual = decode_luma(apply_hits(source, [{"time": 0, "flash": 1}]))[0]
    assert np.abs(actual - expected).max() <= 0.3


@pytest.mark.parametrize(("pixel_format", "tolerance"), [("yuv444p", 1.5), ("yuv420p", 5), ("yuv420p10le", 5)])
def test_split_moves_red_right_and_blue_left(tmp_path, pixel_format, tolerance):
    source = make_static_h264_clip(tmp_path, pixel_format=pixel_format, frame_count=2)
    before, after = np.array(decode_arrays(apply_hits(source, [{"time": "1f", "split": 6}])), float)
    for channel_index, shift in enumerate((6, 0, -6)):
        assert np.abs(after - np.roll(before, shift, 1))[:, 8:-8, channel_index].mean() < tolerance


def test_interlaced_fields_are_warped_separately(tmp_path):
    combed_image = np.zeros((180, 320, 3), np.uint8)
    combed_image[::2] = 255
    source = make_clip(tmp_path / "in.mp4", lambda _: combed_image, 6, options={"flags": "+ildct+ilme"})
    output = apply_hits(source, ["0=1"], "high", area="full")
    assert all(frame.interlaced_frame for frame in decode_frames(output))
    assert all(frame[::2].min() > 200 and frame[1::2].max() < 50 for frame in decode_luma(output))


def test_alpha_moves_with_color(tmp_path):
    image = np.dstack([make_texture(), make_texture()[::-1, :, 0]])
    source = make_clip(tmp_path / "in.mov", lambda _: image, 3, codec="qtrle", form="argb")
    first_frame = decode_arrays(apply_hits(source, [{"time": 0, "kick": 5}], "standard"), "rgba")[0]
    assert (first_frame[36:] == image[31:-5]).all()


def test_intensity_zero_modifies_no_frame(tmp_path):
    source = make_clip(tmp_path / "in.mp4", make_scrolling_frame)
    for quality in ("standard", "lossless"):
        output = apply_hits(source, [ALL_EFFECTS], quality, intensity=0, edges="zoom")
        assert compute_checksums(output) == compute_checksums(source)


def test_higher_quality_retains_more_detail_during_a_shake(tmp_path):
    composition = load_analyzed_composition(make_static_h264_clip(tmp_path, frame_count=30), ["0=1"])

    def measure_detail(quality):
        frames = render_composition(composition, range(30), cubic_policy=Encoding(quality).cubic_policy)
        return np.mean([cv2.Laplacian(get_plane_views(frame)[0], cv2.CV_32F).std() for frame in frames])

    assert measure_detail("draft") < measure_detail("standard") < measure_detail("high")


@pytest.mark.parametrize(
    ("options", "static_region"),
    [
        ({"keep": "0,140,100,40"}, np.s_[140:, :100]),
        ({"keep": "140,70,40,40"}, np.s_[70:110, 140:180]),
        ({"area": "0,0,160,180"}, np.s_[:, 160:]),
    ],
)
def test_hit_stop_does_not_freeze_static_regions(clip, options, static_region):
    before = decode_luma(clip)
    after = decode_luma(apply_hits(clip, [{"time": 1, "trauma": 0.5, "freeze": 0.2}], **options))
    for index in range(30, 45):
        assert (after[index] == before[index])[static_region].all()
    assert (after[35] != before[35]).mean() > 0.3
