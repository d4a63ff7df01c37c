"""Seeded combinations of source formats and containers agree with an untrimmed FFV1 render."""

import random

import cv2
import numpy as np
import pytest
from helpers import decode_arrays, make_clip, make_scrolling_frame

import shakefx

FRAME_COUNT = 75
FPS = 30
# Each is a codec, a pixel format, encoder options, and the containers that can store them.
SOURCE_FORMATS = [
    ("libx264", "yuv420p", {"g": "15"}, [".mp4", ".mkv", ".mov", ".ts", ".flv"]),
    ("libx264", "yuv444p10le", {"g": "20", "x264-params": "open-gop=1"}, [".mp4", ".mkv"]),
    ("libx265", "yuv420p", {"g": "15", "crf": "14", "x265-params": "log-level=none"}, [".mp4", ".mkv"]),
    ("libvpx-vp9", "yuv420p", {"g": "15", "deadline": "realtime", "b": "3M"}, [".webm", ".mkv"]),
    ("prores_aw", "yuv422p10le", {}, [".mov"]),
    ("mjpeg", "yuvj420p", {"qmax": "2"}, [".avi", ".mov"]),
]
HITS = [
    {"time": 0.3, "trauma": 0.5},
    {"time": 0.6, "trauma": 0.6, "frequency": "4Hz", "attack": 0.2, "release": 0.2},
    {"time": 1.2, "trauma": "stomp"},
    {"time": 1.8, "trauma": 0.4, "freeze": "100ms"},
]
SETTINGS_LINES = [
    'keep = ["10,10,60,20"]',
    'overlay = ["logo.png@0.5-1"]',
    'crop = "1:1"',
    "blur = 180",
    '[[sections]]\nstart = 1\nend = 1.5\npreset = "punchy"\nhandheld = "100%"',
]
# Adjacent frames of the source differ by more than this.
MAX_MEAN_ERROR = 3


@pytest.mark.slow(sample_step=40)
@pytest.mark.parametrize("seed", range(80))
def test_render_matches_a_lossless_render(tmp_path, seed):
    generator = random.Random(seed)
    codec, pixel_format, options, suffixes = generator.choice(SOURCE_FORMATS)
    source_path = tmp_path / f"clip{generator.choice(suffixes)}"
    make_clip(source_path, make_scrolling_frame, FRAME_COUNT, FPS, codec, pixel_format, options)
    logo = np.zeros((180, 320, 4), np.uint8)
    logo[60:100, 120:200] = (40, 200, 240, 180)
    cv2.imwrite(tmp_path / "logo.png", logo)
    settings_lines = [line for line in SETTINGS_LINES if generator.random() < 0.4]
    source_path.with_suffix(".toml").write_text("\n".join(settings_lines))
    hits = generator.sample(HITS, 2)
    profile = generator.choice([None, None, "web"])
    output_path = tmp_path / f"output{'.mp4' if profile else generator.choice(suffixes)}"
    start_index = generator.choice([0, 0, 22])

    trim_options = {"start": f"{start_index}f"} if start_index else {}
    shakefx.apply(source_path, hits, output_path, profile=profile, **trim_options)
    reference_path = tmp_path / "reference.mkv"
    shakefx.apply(source_path, hits, reference_path, encoding=shakefx.Encoding(encoder="ffv1", quality="lossless"))

    frames = np.array(decode_arrays(output_path, "gray"), float)
    expected_frames = np.array(decode_arrays(reference_path, "gray"), float)[start_index:]
    assert len(frames) == FRAME_COUNT - start_index
    assert np.abs(frames - expected_frames).mean(axis=(1, 2)).max() < MAX_MEAN_ERROR
    assert np.abs(np.diff(expected_frames[-3:], axis=0)).mean() > MAX_MEAN_ERROR
