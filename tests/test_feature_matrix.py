"""Seeded combinations of codecs, containers and features agree with a lossless render of the same job."""

import random

import cv2
import numpy as np
import pytest
from helpers import decode_arrays, make_clip, make_texture

import shakefx
from shakefx import Encoding

SOURCES = {
    "h264.mp4": {"options": {"g": "10"}},
    "h264.ts": {"options": {"g": "10", "bf": "0"}},
    "hevc.mkv": {"codec": "libx265", "options": {"g": "10", "x265-params": "log-level=none"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options": {"g": "10", "deadline": "realtime"}, "sound_codec": "libopus"},
    "prores.mov": {"codec": "prores_aw", "form": "yuv422p10le", "sound_codec": "pcm_s16le"},
    "frames": None,
}
SETTINGS = [
    'handheld = "50%"',
    'keep = ["10,10,80,30"]',
    'overlay = ["logo.png@0.5-0.8"]',
    'crop = "1:1"',
    "blur = 180",
    "height = 120",
]
SECTIONS = ['preset = "punchy"', 'crop = "fit"', 'crop = "0,0,50%,50%"', "intensity = 0"]
HITS = [{"time": 0.2, "trauma": 0.6, "decay": 3, "flash": 0.2}, {"time": 0.7, "trauma": "rumble", "duration": 0.2}]
MAX_MEAN_ERROR = 4  # in 8-bit levels. A wrong frame of this clip differs by over 10.


def draw_frame(index):
    return np.roll(cv2.resize(make_texture(80, 45)[..., [0, 0, 0]], (320, 180)), 8 * index, axis=1)


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.slow(sample_step=5)
def test_output_matches_the_lossless_render(tmp_path, seed):
    rng = random.Random(seed)
    name = list(SOURCES)[seed % len(SOURCES)]
    video = tmp_path / name
    if SOURCES[name]:
        make_clip(video, draw_frame, 40, sound=np.zeros(64000), **SOURCES[name])
    else:
        video.mkdir()
        for index in range(40):
            cv2.imwrite(str(video / f"{index}.png"), draw_frame(index))
    cv2.imwrite(str(tmp_path / "logo.png"), np.full((9, 9, 4), 128, np.uint8))
    section = ["[[sections]]", "start = 0.6", rng.choice(SECTIONS)] if rng.random() < 0.5 else []
    video.with_suffix(".toml").write_text("\n".join(["input-fps = 30", *rng.sample(SETTINGS, 2), *section]))
    trim = rng.choice([{}, {}, {"start": 0.3, "end": 1.1}])
    profile = rng.choice([None, None, "web", "steam"])
    suffix = ".mp4" if profile else rng.choice([video.suffix or ".mp4", ".mkv", ".mov"])

    reference = shakefx.apply(video, HITS, tmp_path / "reference.mkv", encoding=Encoding("lossless"), **trim)
    report = shakefx.apply(video, HITS, tmp_path / f"out{suffix}", profile=profile, **trim)
    images, expected_images = (np.array(decode_arrays(path), int) for path in (report.output, reference.output))
    assert images.shape == expected_images.shape
    assert np.abs(images - expected_images).mean(axis=(1, 2, 3)).max() < MAX_MEAN_ERROR
