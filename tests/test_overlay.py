"""Overlays: their color, alpha, size and timing."""

import cv2
import numpy as np
import pytest
from assertions import run_failing_command
from helpers import compute_checksums, decode_arrays, decode_frames, make_clip, make_scrolling_frame

import shakefx
from shakefx import Encoding, load_settings
from shakefx.media.pixel_formats import get_plane_views

ORANGE = (230, 120, 20)
LOSSLESS = Encoding(quality="lossless")
BT601 = {"colorspace": 6, "color_primaries": 6, "color_trc": 6}
BT709 = {"colorspace": 1, "color_primaries": 1, "color_trc": 1}


def write_overlay(path, size=(320, 180), alpha=255, color=ORANGE):
    """Write an image whose top left quarter has `color`. The rest is transparent green."""
    width, height = size
    image = np.full((height, width, 4), (0, 255, 0, 0), np.uint8)
    image[: height // 2, : width // 2] = (*color[::-1], alpha)
    cv2.imwrite(str(path), image)
    return path


def make_gray_clip(path, frame_count=3, **keywords):
    return make_clip(path, lambda _: np.full((180, 320, 3), 100, np.uint8), frame_count, **keywords)


def apply_overlay(video, overlay, hits=(), **options):
    settings = load_settings(overlay=str(overlay), **options)
    return shakefx.apply(video, list(hits), settings=settings, encoding=LOSSLESS).output


@pytest.mark.parametrize(
    "keywords",
    [
        {"colour": BT601},
        {"colour": BT709},
        {"colour": BT709 | {"color_range": 2}},
        {"codec": "ffv1", "form": "yuv422p10le", "colour": BT709},
        {"codec": "ffv1", "form": "bgr0"},
    ],
)
@pytest.mark.parametrize("alpha", [255, 128])
def test_overlay_keeps_its_color_and_alpha(tmp_path, keywords, alpha):
    video = make_gray_clip(tmp_path / "in.mkv", **keywords)
    background = decode_arrays(video)[0][0, 0].astype(float)
    image = decode_arrays(apply_overlay(video, write_overlay(tmp_path / "logo.png", alpha=alpha)))[0]
    assert image[40, 80] == pytest.approx(background + alpha / 255 * (ORANGE - background), abs=3)
    assert np.abs(image[:, 162:] - background).max() <= 1  # no fringe of the transparent green


def test_overlay_white_is_reference_white_in_hdr(tmp_path):
    pq = {"colorspace": 9, "color_primaries": 9, "color_trc": 16}
    video = make_gray_clip(tmp_path / "in.mkv", codec="ffv1", form="yuv444p10le", colour=pq)
    output = apply_overlay(video, write_overlay(tmp_path / "logo.png", color=(255, 255, 255)))
    levels = [plane[40, 80] for plane in get_plane_views(decode_frames(output)[0])]
    assert levels == pytest.approx((573, 512, 512), abs=1)


@pytest.mark.parametrize(
    ("size", "crop", "expected_rect"),
    [((1280, 720), None, (0, 0, 160, 90)), ((90, 90), None, (70, 0, 90, 90)), ((400, 400), "1:1", (0, 0, 90, 90))],
)
def test_overlay_is_fitted_to_the_output_and_does_not_shake(tmp_path, size, crop, expected_rect):
    video = make_gray_clip(tmp_path / "in.mkv")
    for image in decode_arrays(apply_overlay(video, write_overlay(tmp_path / "logo.png", size), ["0=1"], crop=crop)):
        assert cv2.boundingRect((image[..., 0] > 170).astype(np.uint8)) == expected_rect


def test_overlay_with_a_time_range_leaves_other_frames_copied(cli, clip, tmp_path):
    write_overlay(tmp_path / "logo@2x.png")
    assert cli("apply", clip, "--overlay", "logo@2x.png@1.2-1.5", "-o", "out.mp4").exit_code == 0
    is_shown = [abs(int(image[40, 80, 0]) - ORANGE[0]) < 9 for image in decode_arrays(tmp_path / "out.mp4")]
    assert np.flatnonzero(is_shown).tolist() == list(range(36, 45))
    original = compute_checksums(clip)
    output = compute_checksums(tmp_path / "out.mp4")
    assert output[:30] + output[60:] == original[:30] + original[60:]


@pytest.mark.parametrize(
    ("name", "codec", "form"), [("o.mov", "prores_ks", "yuva444p10le"), ("o.webm", "libvpx-vp9", "yuva420p")]
)
def test_overlay_video_is_matched_by_time_and_ends_with_its_last_frame(tmp_path, name, codec, form):
    def draw_marker(index):
        image = np.zeros((180, 320, 4), np.uint8)
        image[:, 40 * index : 40 * index + 40] = 255
        return image

    overlay = make_clip(tmp_path / name, draw_marker, 4, fps=10, codec=codec, form=form)
    images = decode_arrays(apply_overlay(make_gray_clip(tmp_path / "in.mkv", 21), f"{overlay}@0.2-"))
    markers = [np.flatnonzero(image[90, 20::40, 0] > 200).tolist() for image in images]
    assert markers == [[]] * 6 + [[index // 3] for index in range(12)] + [[]] * 3


def test_overlay_in_a_settings_file_is_relative_to_it_and_later_ones_are_on_top(cli, tmp_path):
    directory = tmp_path / "clips"
    directory.mkdir()
    make_gray_clip(directory / "in.mkv")
    write_overlay(directory / "a.png")
    write_overlay(directory / "b.png", (90, 90), color=(0, 0, 255))
    (directory / "in.toml").write_text('overlay = ["a.png", "b.png@0-1"]')
    assert cli("apply", "clips/in.mkv", "-o", "out.mkv").exit_code == 0
    image = decode_arrays(tmp_path / "out.mkv")[0]
    assert image[40, 30] == pytest.approx(ORANGE, abs=5)
    assert image[40, 120] == pytest.approx((0, 0, 255), abs=5)


@pytest.mark.parametrize(
    ("overlay", "expected_text"),
    [("missing.png", "missing.png"), ("text.png", "not an image"), ("opaque.mp4", "no alpha"), ("a.png@9-", "a.png")],
)
def test_invalid_overlay_is_an_error(cli, clip, tmp_path, overlay, expected_text):
    (tmp_path / "text.png").write_text("text")
    write_overlay(tmp_path / "a.png")
    make_clip(tmp_path / "opaque.mp4", make_scrolling_frame, 2)
    result = cli("apply", clip, "--hit", 1, "--overlay", overlay, "-o", "out.mp4")
    assert result.exit_code in (1, 2)
    assert expected_text in result.stderr
    assert not (tmp_path / "out.mp4").exists()


def test_overlay_is_never_replaced_by_the_output(cli, clip, tmp_path):
    write_overlay(tmp_path / "a.png")
    arguments = ("preview", clip, "--hit", 1, "--overlay", "a.png", "--frames", 30, "-o", "a.png", "-y")
    assert "input" in run_failing_command(cli, tmp_path, *arguments)
