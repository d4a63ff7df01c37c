"""Inputs whose timestamps start below zero, wrap, step back, repeat, or have an unusual rate."""

from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import (
    MEDIA,
    compute_checksums,
    decode_arrays,
    decode_frames,
    make_barcode_frame,
    make_clip,
    make_scrolling_frame,
    needs_media,
    read_packets,
)

import shakefx
from shakefx import Encoding, ShakefxError
from shakefx.media.read import file_structure, packet_index
from shakefx.media.read.probe import probe_media

FAULTS = MEDIA / "faults"
HITS = ["0.1=0.6"]
TS_PACKET_SIZE = 188
H264 = {"codec": "libx264", "options": {"g": "15"}}
HEVC = {"codec": "libx265", "options": {"g": "15", "preset": "ultrafast", "x265-params": "log-level=none"}}
MPEG2 = {"codec": "mpeg2video", "options": {"g": "15", "bf": "2", "b": "4M"}, "sound_codec": "mp2"}


def read_barcodes(path):
    """Read the index that `make_barcode_frame` drew into each frame."""
    barcodes = [image[90, 20::40] > 130 for image in decode_arrays(path, "gray")]  # the center of each stripe
    return [int((bits << np.arange(8)).sum()) for bits in barcodes]


def get_frame_times(path):
    times = np.array([frame.time for frame in decode_frames(path)])
    return times - times[0]


def get_duration(path):
    with av.open(path) as container:
        return container.duration / av.time_base


def find_audio_onsets(path):
    """Return each burst's start in seconds from the first frame, if the audio is played without gaps."""
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
    samples = np.concatenate([np.abs(frame.to_ndarray()[0].astype(float)) for frame in frames])
    loud_times = np.flatnonzero(samples > samples.max() / 3) / frames[0].sample_rate
    return loud_times[np.diff(loud_times, prepend=-1) > 0.2] + frames[0].time - decode_frames(path)[0].time


def make_joined_clip(directory, suffix, start_times, audio_seconds=1, **encoding):
    """Concatenate one-second parts byte for byte. Each has a burst at 0.5 s, and a clock from `start_times`."""
    audio = np.zeros(audio_seconds * 48000)
    audio[24000:26000] = 0.8 * np.sin(np.arange(2000) / 8)
    data = b""
    for part_index, start in enumerate(start_times):
        path = make_clip(
            directory / f"part{suffix}",
            lambda index, part_index=part_index: make_barcode_frame(30 * part_index + index),
            sound=audio,
            muxer={"output_ts_offset": str(start)},
            **encoding,
        )
        data += path.read_bytes()
    joined = directory / f"joined{suffix}"
    joined.write_bytes(data)
    return joined


@pytest.mark.parametrize(
    ("suffix", "start_times", "encoding"),
    [
        (".ts", (5, 5, 5), H264),
        (".ts", (100, 1, 1.8), HEVC),
        (".ts", (1, 500, 90), H264),
        (".mkv", (0, 0), H264),
        (".mpg", (3, 1, 1), MPEG2),
    ],
)
def test_joined_parts_play_in_order_and_in_sync(tmp_path, suffix, start_times, encoding):
    source = make_joined_clip(tmp_path, suffix, start_times, **encoding)
    frame_count = 30 * len(start_times)
    report = shakefx.apply(source, ["1.6=0.3"], tmp_path / "out.mp4")
    assert read_barcodes(report.output) == list(range(frame_count))
    assert get_frame_times(report.output) == pytest.approx(np.arange(frame_count) / 30, abs=0.002)
    assert find_audio_onsets(report.output) == pytest.approx(np.arange(len(start_times)) + 0.5, abs=0.025)
    assert any("first at 0:01.0" in note for note in report.notes)

    preview = shakefx.preview(source, [], tmp_path / "preview.mp4", frames=f"{frame_count - 21}:")
    assert read_barcodes(preview.output) == list(range(frame_count - 21, frame_count))
    assert find_audio_onsets(preview.output) == pytest.approx([0.2], abs=0.025)


def test_audio_that_outlasts_its_part_is_kept(tmp_path):
    source = make_joined_clip(tmp_path, ".ts", (1, 1), audio_seconds=2, **H264)
    output = shakefx.apply(source, HITS, tmp_path / "out.mkv").output
    assert find_audio_onsets(output)[1] == pytest.approx(get_frame_times(output)[30] + 0.5, abs=0.025)
    assert len(read_packets(output)) == len(read_packets(source))


def test_gap_with_continuous_audio_is_not_a_join(tmp_path):
    pts_ms = [*range(0, 500, 33), *range(12_000, 12_500, 33)]
    source = make_clip(
        tmp_path / "in.ts", make_scrolling_frame, stamps=pts_ms, options={"g": "16"}, sound=np.zeros(13 * 48000)
    )
    assert probe_media(source).video_info.frame_times[16] == pytest.approx(12)


def test_joined_matroska_with_other_codec_parameters_is_rejected(tmp_path):
    parts = [make_clip(tmp_path / f"{coder}.mkv", options={"coder": coder}) for coder in ("cabac", "cavlc")]
    (tmp_path / "in.mkv").write_bytes(b"".join(part.read_bytes() for part in parts))
    with pytest.raises(ShakefxError, match=r"other codec parameters appended at 0:0(0\.99|1\.00)"):
        shakefx.apply(tmp_path / "in.mkv", HITS, dry_run=True)


@pytest.mark.parametrize("suffix", [".flv", ".mp4", ".mkv"])
def test_appended_file_that_the_demuxer_ignores_is_rejected(tmp_path, suffix):
    source = make_joined_clip(tmp_path, suffix, (0, 0, 0), **H264)
    with pytest.raises(ShakefxError, match="another file appended"):
        shakefx.apply(source, HITS, dry_run=True)


def test_index_that_loses_frames_is_rejected(tmp_path, monkeypatch):
    source = make_joined_clip(tmp_path, ".ts", (9, 1), **H264)
    monkeypatch.setattr(packet_index, "find_discontinuities", lambda *_: [])
    with pytest.raises(ShakefxError, match="30 of 60 frames"):
        shakefx.apply(source, HITS, dry_run=True)


def test_verification_compares_audio_with_the_demuxed_packets(tmp_path, monkeypatch):
    source = make_joined_clip(tmp_path, ".ts", (1, 1), **H264)
    compute_offsets = packet_index.compute_offsets

    def shift_only_video(streams, video_index, *arguments):
        offsets = compute_offsets(streams, video_index, *arguments)
        return {index: ticks * (index == video_index) for index, ticks in offsets.items()}

    monkeypatch.setattr(packet_index, "compute_offsets", shift_only_video)
    with pytest.raises(ShakefxError, match="audio"):
        shakefx.apply(source, HITS, tmp_path / "out.mp4")


@needs_media
@pytest.mark.parametrize(
    ("name", "suffix", "frame_count", "seconds", "is_truncated"),
    [
        ("steps_back.ts", ".ts", 120, 4, False),
        ("joined.ts", ".mp4", 120, 4, False),
        ("still_tail.ogv", ".mp4", 90, 3, False),
        ("two_edits.mov", ".mov", 116, 1.95, False),
        ("wrap.ts", ".mp4", 60, 2, False),
        ("vfr_60_then_30.mp4", ".avi", 225, 6, False),
        ("crashed_aac.ts", ".mkv", 49, 1.67, True),
        ("crashed_packet_boundary.ts", ".ts", 30, 1, True),
        ("trimmed_open_gop.mkv", ".mkv", 72, 2.58, False),
        ("overstated_duration.mkv", ".mkv", 45, 1.5, False),
    ],
)
def test_apply_keeps_every_complete_frame(tmp_path, name, suffix, frame_count, seconds, is_truncated):
    report = shakefx.apply(FAULTS / name, ["0.8=0.7"], tmp_path / f"out{suffix}")
    assert len(decode_frames(report.output)) == frame_count
    assert get_duration(report.output) == pytest.approx(seconds, abs=0.05)
    assert any("cut off" in warning for warning in report.warnings) == is_truncated


@needs_media
def test_empty_theora_packets_repeat_the_last_frame_and_can_shake(tmp_path):
    hits = [{"time": 2, "trauma": 0.5, "flash": 0.5}]  # the last frame is one flat color
    report = shakefx.apply(FAULTS / "still_tail.ogv", hits, tmp_path / "out.mkv", encoding=Encoding("lossless"))
    checksums = compute_checksums(report.output)
    assert set(checksums[27:60]) == {checksums[89]}
    assert checksums[60] != checksums[59]


@pytest.mark.parametrize("rate", [Fraction(719503, 11972), Fraction(262144, 4389), Fraction(1000000, 16667)])
def test_avi_keeps_an_unusual_frame_rate(tmp_path, rate):
    source = make_clip(tmp_path / "in.avi", lambda _: np.zeros((16, 16, 3), np.uint8), 400, rate, "ffv1")
    with av.open(shakefx.apply(source, HITS).output) as container:
        assert Fraction(container.streams.video[0].average_rate) == rate
    assert float(probe_media(source).video_info.fps) == pytest.approx(float(rate), rel=1e-4)


def test_avi_with_empty_chunks_at_its_end_is_complete(tmp_path):
    source = tmp_path / "in.avi"
    with (
        av.open(make_clip(tmp_path / "original.avi", codec="mjpeg", form="yuvj420p")) as original,
        av.open(source, "w") as output,
    ):
        stream = output.add_stream_from_template(original.streams.video[0])
        stream.time_base = Fraction(1, 30)
        for packet in (packet for packet in original.demux() if packet.size):
            packet.duration = 31 if packet.pts == 29 else 1
            packet.stream = stream
            output.mux(packet)
    assert probe_media(source).video_info.duration == 2


@needs_media
def test_frame_rate_limit_applies_to_the_fast_part_of_a_variable_rate(tmp_path):
    video = shakefx.apply(FAULTS / "vfr_60_then_30.mp4", HITS, tmp_path / "out.mp4", fps=30)
    assert get_frame_times(video.output) == pytest.approx(np.arange(180) / 30)
    gif = shakefx.apply(FAULTS / "vfr_30_then_120.mp4", HITS, tmp_path / "out.gif")
    assert get_duration(gif.output) == pytest.approx(6)


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".avi"])
def test_frames_that_share_a_timestamp_are_spread(tmp_path, suffix):
    source = tmp_path / "in.mkv"
    original_path = make_clip(tmp_path / "original.mkv", make_barcode_frame, 20, 50, options={"bf": "0"})
    with av.open(original_path) as original, av.open(source, "w") as output:
        stream = output.add_stream_from_template(original.streams.video[0])
        for packet in (packet for packet in original.demux() if packet.size):
            packet.pts = packet.pts // 40 * 40  # each pair of frames gets one timestamp
            packet.dts = packet.pts
            packet.stream = stream
            output.mux(packet)
    report = shakefx.apply(source, ["0.2=0.2"], tmp_path / f"out{suffix}")
    assert read_barcodes(report.output) == list(range(20))
    assert probe_media(report.output).video_info.frame_times == pytest.approx(np.arange(20) / 50)


@pytest.mark.parametrize("encoding", [H264, HEVC, MPEG2], ids=["h264", "hevc", "mpeg2"])
def test_transport_stream_drops_only_a_truncated_last_frame(tmp_path, monkeypatch, encoding):
    noise = np.random.default_rng(0).integers(0, 255, (6, 180, 320, 3), np.uint8)
    source = make_clip(tmp_path / "in.ts", noise.__getitem__, 6, **encoding)
    monkeypatch.setattr(
        file_structure, "ends_with_stuffing", lambda *_: False
    )  # as in 1 of 184 files, whose last payload is full
    complete = probe_media(source)
    assert len(complete.timestamps) == 6
    assert complete.warnings == []
    source.write_bytes(source.read_bytes()[: -5 * TS_PACKET_SIZE])
    truncated = probe_media(source)
    assert len(truncated.timestamps) == 5
    assert truncated.is_truncated


@pytest.mark.parametrize(
    ("suffix", "audio_codec", "audio_start", "has_gap"),
    [
        (".avi", "pcm_s16le", 1, False),
        (".avi", "aac", -1, False),
        (".avi", "aac", 0, True),
        (".mov", "pcm_s16le", 0, True),
    ],
)
def test_audio_stays_in_sync_where_the_output_has_no_audio_timestamps(
    tmp_path, suffix, audio_codec, audio_start, has_gap
):
    audio = np.zeros(3 * 48000)
    audio[120000:122000] = 0.8 * np.sin(np.arange(2000) / 8)  # at 2.5 s
    original_path = make_clip(
        tmp_path / "original.mkv", lambda _: np.zeros((64, 96, 3), np.uint8), 120, sound=audio, sound_codec=audio_codec
    )
    source = tmp_path / "in.mkv"
    with av.open(original_path) as original, av.open(source, "w") as output:
        streams = [output.add_stream_from_template(stream) for stream in original.streams]
        for packet in (packet for packet in original.demux() if packet.size):
            is_audio = packet.stream.type == "audio"
            delay_ms = 1000
            if is_audio:
                delay_ms += 1000 * audio_start
            if is_audio and has_gap and packet.pts > 1000:
                delay_ms += 500
            packet.pts += delay_ms
            packet.dts = None if packet.dts is None else packet.dts + delay_ms
            packet.stream = streams[packet.stream_index]
            output.mux(packet)
    report = shakefx.apply(source, HITS, tmp_path / f"out{suffix}")
    # AVI stores no PTS, so FFmpeg guesses a delay for the first H.264 frame.
    first_frame_delay = decode_frames(report.output)[0].time if suffix == ".avi" else 0
    expected_seconds = 2.5 + audio_start + 0.5 * has_gap
    assert find_audio_onsets(report.output) + first_frame_delay == pytest.approx([expected_seconds], abs=0.05)


@needs_media
@pytest.mark.parametrize(
    ("name", "suffix", "frame_count"),
    [("faults/default_is_second.mkv", ".ts", 60), ("formats/attachment.mkv", ".avi", 60)],
)
def test_render_succeeds_where_the_dry_run_does(tmp_path, name, suffix, frame_count):
    output = tmp_path / f"out{suffix}"
    assert shakefx.apply(MEDIA / name, ["0=0.3"], output, dry_run=True).frames == frame_count
    assert len(decode_frames(shakefx.apply(MEDIA / name, ["0=0.3"], output).output)) == frame_count
