"""The crop, height, frame rate and pixel format of an output."""

import cv2
import numpy as np
import pytest
from helpers import (
    decode_arrays,
    decode_frames,
    estimate_motion,
    make_clip,
    make_scrolling_frame,
    make_texture,
    read_packets,
)

import shakefx
from shakefx import Encoding, load_settings
from shakefx.media.read.probe import probe_media

LOSSLESS = Encoding("lossless")


@pytest.mark.parametrize(("crop", "crop_rect"), [("9:16", (218, 0, 202, 360)), ("100,60,400,200", (100, 60, 400, 200))])
def test_shaken_crop_reveals_source_pixels_from_outside_it(tmp_path, crop, crop_rect):
    video = make_clip(tmp_path / "in.mp4", lambda _: make_texture(640, 360), 3, options={"qp": "0"})
    source_image = decode_arrays(video, "gray")[0]
    hit = {"time": "1f", "kick": "10%", "direction": "right"}
    report = shakefx.apply(video, [hit], settings=load_settings(crop=crop), encoding=LOSSLESS)
    rest_image, kicked_image, _ = decode_arrays(report.output, "gray")
    x, y, width, height = crop_rect
    kick_px = 20
    expected_kicked_image = source_image[y : y + height, x - kick_px : x - kick_px + width]
    assert (rest_image == source_image[y : y + height, x : x + width]).all()
    assert np.abs(kicked_image.astype(int) - expected_kicked_image).mean() < 1


def test_apply_changes_height_and_fps_and_copies_the_audio(clip):
    report = shakefx.apply(clip, ["1=0.9"], height=120, fps=15)
    frames = decode_frames(report.output)
    assert (frames[0].width, frames[0].height) == (214, 120)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(45) / 15)
    assert read_packets(report.output) == read_packets(clip)


@pytest.mark.parametrize("height", [250, 200, 130, 100])
def test_downscaled_shake_does_not_alias(tmp_path, height):
    stripes = np.tile(np.uint8([60, 200]), (360, 320))
    video = make_clip(tmp_path / "in.mp4", lambda _: np.dstack([stripes] * 3), 6, options={"qp": "0"})
    output_path = shakefx.apply(video, ["2f=0.8"], height=height, encoding=LOSSLESS).output
    assert max(image[20:-20, 30:-30].std() for image in decode_arrays(output_path, "gray")) < 12


def test_scaled_crop_of_a_rotated_source_follows_the_camera_track(tmp_path):
    video = make_clip(tmp_path / "in.mp4", lambda _: make_texture(640, 360), 4, display=(0, 1, -1, 0))
    settings = load_settings(crop="1:1")
    output_path = shakefx.apply(video, ["1f=0.8"], settings=settings, height=270).output
    rest_image, shaken_image, *_ = decode_arrays(output_path, "gray")

    columns = shakefx.track(video, ["1f=0.8"], settings=settings).columns
    scale = 270 / 360
    expected_offset = (scale * columns["x_px"][1], scale * columns["y_px"][1])
    expected_motion = (*expected_offset, columns["roll_deg"][1])
    assert estimate_motion(rest_image, shaken_image, expected_offset) == pytest.approx(expected_motion, abs=0.15)

    upright_image = np.rot90(decode_arrays(video, "gray")[0], -1)
    expected_rest_image = cv2.resize(upright_image[140:500], (270, 270))
    assert np.abs(rest_image - expected_rest_image.astype(int)).mean() < 3


@pytest.mark.parametrize(
    ("color_tags", "encoding_options", "expected_pixel_format"),
    [
        ({}, {}, "yuv420p"),
        ({}, {"pixel_format": "yuv422p10le"}, "yuv422p10le"),
        ({}, {"quality": "lossless"}, "yuv422p10le"),
        ({"color_trc": 16, "color_primaries": 9, "colorspace": 9}, {}, "yuv422p10le"),
    ],
)
def test_prores_to_h264_is_reduced_to_yuv420p_only_for_default_sdr(
    tmp_path, color_tags, encoding_options, expected_pixel_format
):
    video = make_clip(
        tmp_path / "in.mov", make_scrolling_frame, 4, codec="prores_ks", form="yuv422p10le", colour=color_tags
    )
    report = shakefx.apply(video, ["2f"], tmp_path / "out.mp4", encoding=Encoding(**encoding_options))
    assert probe_media(report.output).codec_parameters.pixel_format == expected_pixel_format
    assert report.warnings == []
    assert any("plays everywhere" in note for note in report.notes) == (expected_pixel_format == "yuv420p")
    assert np.abs(decode_arrays(report.output)[0].astype(int) - decode_arrays(video)[0]).mean() < 7
