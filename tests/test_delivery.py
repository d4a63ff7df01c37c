"""Delivery profiles, trimming, and the crop of a section."""

from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import MEDIA, decode_arrays, decode_frames, make_barcode_frame, make_clip, make_texture, needs_media

import shakefx
from shakefx import Encoding, load_settings
from shakefx.media.read.probe import probe_media, read_chapters

HITS = ["0.1=0.3"]
TONE = np.sin(np.arange(96000) / 9) / 4
PQ = {"colorspace": 9, "color_primaries": 9, "color_trc": 16}


def read_barcodes(path):
    return [sum(1 << bit for bit in range(8) if image[90, 40 * bit + 20, 1] > 128) for image in decode_arrays(path)]


@pytest.mark.parametrize(
    ("keywords", "expected_conversion"),
    [
        ({}, "the bit rate"),
        ({"codec": "ffv1", "form": "yuv444p10le", "colour": PQ}, "HDR to SDR"),
        ({"form": "yuv444p"}, "yuv444p to 8-bit 4:2:0"),
        ({"form": "yuvj420p"}, "full range"),
        ({"fps": 24}, "24 fps to a constant 60 fps"),
        ({"fps": 144}, "144 fps to a constant 60 fps"),
        ({"stamps": [0, 33, 67, 200, 233, 267, 300, 333]}, "to a constant 30 fps"),
        ({"sar": Fraction(4, 3)}, "non-square"),
        ({"picture": lambda _: np.zeros((1200, 2800, 3), np.uint8), "frames": 6}, "2800x1200 to 1918x822"),
        ({"sound": np.tile(TONE, (6, 1)), "rate": 96000, "sound_codec": "flac"}, "flac at 96000 Hz to AAC"),
    ],
)
def test_steam_profile_meets_every_requirement(tmp_path, keywords, expected_conversion):
    report = shakefx.apply(make_clip(tmp_path / "in.mkv", **keywords), HITS, profile="steam")
    assert report.output.name == "in.shaken.mp4"
    assert expected_conversion in ", ".join(report.conversions)
    with av.open(report.output) as container:
        video = container.streams.video[0]
        assert (video.codec_context.name, video.codec_context.pix_fmt) == ("h264", "yuv420p")
        assert video.codec_context.color_trc not in (16, 18)
        assert video.average_rate in (30, Fraction(30000, 1001), 60)
        assert video.codec_context.bit_rate >= 5_000_000
        for audio in (stream.codec_context for stream in container.streams.audio):
            assert (audio.name, audio.sample_rate, audio.layout.nb_channels) == ("aac", 48000, 2)


def test_steam_profile_repeats_frames_evenly_and_tone_maps(tmp_path):
    video = make_clip(tmp_path / "in.mkv", make_barcode_frame, 4, fps=24)
    assert read_barcodes(shakefx.apply(video, [], profile="steam").output) == [0, 0, 0, 1, 1, 2, 2, 2, 3, 3]
    white = np.full((36, 64, 3), 148, np.uint8)  # 203 nits in PQ
    video = make_clip(tmp_path / "hdr.mkv", lambda _: white, 3, codec="ffv1", form="yuv420p10le", colour=PQ)
    assert decode_arrays(shakefx.apply(video, [], profile="web").output)[0].min() > 205


@pytest.mark.parametrize("profile", ["steam", "web"])
def test_profile_copies_the_frames_of_a_conforming_source(tmp_path, profile):
    noise = np.random.default_rng(0).integers(0, 255, (60, 180, 320, 3), np.uint8)
    video = make_clip(tmp_path / "in.mkv", noise.__getitem__, 60, options={"g": "15"}, sound=TONE)
    report = shakefx.apply(video, HITS, profile=profile)
    assert (report.conversions, report.route) == ([], "splice")
    assert report.frames_copied >= 45
    content = report.output.read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")


@pytest.mark.parametrize("flags", [("-o", "out.webm"), ("--encoder", "libx265"), ("--max-size", "1MB"), ("--fps", 24)])
def test_steam_profile_rejects_a_conflicting_flag(cli, clip, flags):
    cli("apply", clip, "--hit", 1, "--profile", "steam", *flags).assert_stderr_contains(2, "profile")


@pytest.mark.parametrize(("suffix", "sound_codec"), [(".mp4", "aac"), (".mkv", "flac"), (".mov", "pcm_s16le")])
def test_trim_keeps_the_audio_in_sync_and_shifts_chapters_and_hits(tmp_path, suffix, sound_codec):
    sound = np.zeros(4 * 48000)
    sound[96000:96200] = 0.8
    chapters = [
        {"id": index, "start": start, "end": end, "time_base": Fraction(1, 1000), "metadata": {"title": title}}
        for index, (start, end, title) in enumerate(
            [(0, 1000, "a"), (1000, 2500, "b"), (2500, 3500, "c"), (3500, 4000, "d")]
        )
    ]
    video = make_clip(
        tmp_path / f"in{suffix}", make_barcode_frame, 120, sound=sound, sound_codec=sound_codec, chapters=chapters
    )
    report = shakefx.apply(video, ["2=0.2"], start=1.5, end="3")
    assert read_barcodes(report.output) == list(range(45, 90))
    assert [hit.time for hit in report.hits] == [2]
    assert read_chapters(report.output) == [(0, "b"), (pytest.approx(1, abs=0.3), "c")]
    with av.open(report.output) as container:
        click_time = next(
            frame.time
            + np.argmax(frame.to_ndarray()[0] != 0 if sound_codec != "aac" else frame.to_ndarray()[0] > 0.3) / 48000
            for frame in container.decode(audio=0)
            if frame.to_ndarray().max() > 0.3
        )
    assert click_time - decode_frames(report.output)[0].time == pytest.approx(0.5, abs=0.003)


def test_trim_shifts_the_timecode(tmp_path):
    video = make_clip(tmp_path / "in.mov", frames=60, tags={"timecode": "01:00:00:00"})
    assert probe_media(shakefx.apply(video, [], start=1.5).output).timecode == "01:00:01:15"


@needs_media
def test_trim_shifts_and_clips_subtitles(tmp_path):
    def read_subtitles(path):
        with av.open(path) as container:
            packets = [packet for packet in container.demux(subtitles=0) if packet.size > 2]
        start_time = decode_frames(path)[0].time
        return [(packet.pts * packet.time_base - start_time, packet.duration * packet.time_base) for packet in packets]

    video = MEDIA / "formats/multi_2video_2audio_2subs.mp4"
    start, duration = read_subtitles(video)[0]
    report = shakefx.apply(video, [], tmp_path / f"out{video.suffix}", start=float(start + duration / 2))
    assert read_subtitles(report.output)[0] == pytest.approx((0, duration / 2), abs=0.03)


def test_section_moves_the_crop_or_fits_the_whole_picture(tmp_path):
    video = make_clip(tmp_path / "in.mkv", frames=3, codec="ffv1", form="bgr0")
    sections = '[[sections]]\nstart = "1f"\nend = "2f"\ncrop = "0,0,180,180"\n[[sections]]\nstart = "2f"\ncrop = "fit"'
    video.with_suffix(".toml").write_text(sections)
    report = shakefx.apply(video, [], settings=load_settings(crop="1:1"), encoding=Encoding(quality="lossless"))
    centered, moved, fitted = decode_arrays(report.output)
    assert np.array_equal(centered, make_texture()[:, 70:250])
    assert np.array_equal(moved, make_texture()[:, :180])
    assert np.flatnonzero(fitted.max(axis=(1, 2)))[[0, -1]] == pytest.approx((39, 140), abs=1)
    assert fitted[41:139].min() > 30


@pytest.mark.parametrize("size", [(1280, 720), (1068, 600), (884, 502)])
def test_vertical_crop_at_1920_is_1080_wide(tmp_path, size):
    video = make_clip(tmp_path / "in.mp4", lambda _: make_texture(*size), 1)
    report = shakefx.apply(video, [], height=1920, settings=load_settings(crop="9:16"))
    assert probe_media(report.output).codec_parameters.size == (1080, 1920)
