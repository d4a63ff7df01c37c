"""A video preview is the same as that range of the full render."""

import av
import numpy as np
import pytest
from helpers import (
    compute_checksum,
    compute_checksums,
    decode_arrays,
    decode_frames,
    estimate_motion,
    make_clip,
    make_scrolling_frame,
    make_texture,
)

import shakefx
from shakefx import Encoding

HITS = [{"time": 0.9, "trauma": 0.9}, {"time": 1.25, "trauma": "parry"}]
LOSSLESS = Encoding("lossless")
SAMPLE_RATE = 48_000
SOURCE_OPTIONS = {
    "closed gop": {"options": {"g": "30"}},
    "open gop": {"options": {"x264-params": "keyint=20:open-gop=1:bframes=3:b-adapt=0:scenecut=0"}},
    "hevc": {"codec": "libx265", "options": {"x265-params": "keyint=20:log-level=none"}},
    "variable rate": {"stamps": np.cumsum([0, *np.random.default_rng(0).choice([20, 33, 50], 69)]).tolist()},
    "late start": {"stamps": list(range(5000, 7800, 40))},
}


def draw_small_frame(index):
    return make_scrolling_frame(index, 160, 90)


@pytest.mark.parametrize("source_kind", SOURCE_OPTIONS)
def test_preview_range_equals_that_range_of_apply(tmp_path, source_kind):
    video = make_clip(tmp_path / "in.mp4", draw_small_frame, 70, **SOURCE_OPTIONS[source_kind])
    expected_checksums = compute_checksums(shakefx.apply(video, HITS, encoding=LOSSLESS).output)
    source_times = [frame.time for frame in decode_frames(video)]
    for start, stop in [(0, 3), (33, 50), (38, 39), (39, 45), (60, 70)]:
        report = shakefx.preview(video, HITS, frames=f"{start}:{stop}", encoding=LOSSLESS, overwrite=True)
        frames = decode_frames(report.output)
        expected_times = [time - source_times[start] for time in source_times[start:stop]]
        assert [compute_checksum(frame) for frame in frames] == expected_checksums[start:stop]
        assert [frame.time for frame in frames] == pytest.approx(expected_times, abs=1e-4)


def find_click_time(path):
    with av.open(path) as container:
        for frame in container.decode(audio=0):
            is_loud = np.abs(frame.to_ndarray()[0]) > 0.4
            if is_loud.any():
                return frame.time + is_loud.argmax() / SAMPLE_RATE
    return None


@pytest.mark.parametrize("audio_codec", ["aac", "pcm_s16le"])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_preview_audio_is_in_sync(tmp_path, audio_codec, suffix):
    samples = np.zeros(3 * SAMPLE_RATE)
    samples[2 * SAMPLE_RATE : 2 * SAMPLE_RATE + 200] = 0.8
    video = make_clip(tmp_path / "in.mov", draw_small_frame, 90, sound=samples, sound_codec=audio_codec)
    output_path = shakefx.preview(video, HITS, tmp_path / f"out{suffix}", start=1.7, end="0:02.5").output
    frames = decode_frames(output_path)
    assert len(frames) == 24
    assert find_click_time(output_path) == pytest.approx(frames[9].time, abs=0.002)


def test_downscaled_comparison_moves_in_proportion(tmp_path):
    video = make_clip(tmp_path / "in.mp4", lambda _: make_texture(640, 360), 12)
    report = shakefx.preview(video, ["0=1"], frames=range(12), compare=True, height=180, encoding=LOSSLESS)
    columns = shakefx.track(video, ["0=1"]).columns
    for index, image in enumerate(decode_arrays(report.output, "gray")):
        original, shaken = np.split(image, 2, axis=1)
        expected_offset = (columns["x_px"][index] / 2, columns["y_px"][index] / 2)
        assert estimate_motion(original, shaken, expected_offset)[:2] == pytest.approx(expected_offset, abs=0.15)


@pytest.mark.parametrize(("event_number", "expected_frame"), [(None, 6), (2, 60)])
def test_around_selects_the_numbered_event(clip, event_number, expected_frame):
    report = shakefx.preview(clip, ["0.2", "2"], around=event_number, dry_run=True)
    assert [hit.frame for hit in report.hits] == [expected_frame]


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        ("--frames 20:20", "empty"),
        ("--frames 80:91", "0:90"),
        ("--frames x", "not a range"),
        ("--from 2 --to 1", "empty"),
        ("--from 9", "outside"),
        ("--around 2", "has 1 event"),
        ("--around 1 --from 1", "one way"),
    ],
)
def test_preview_rejects_an_invalid_range(cli, clip, flags, expected_message):
    cli("preview", clip, "--hit", 1, *flags.split()).assert_stderr_contains(2, expected_message)


@pytest.mark.parametrize("suffix", [".mp4", ".gif", ".png"])
def test_preview_reason_is_marked_as_implied(clip, tmp_path, suffix):
    report = shakefx.preview(clip, ["1"], tmp_path / f"out{suffix}", frames="30", dry_run=True)
    assert report.reason.code == "implied"
