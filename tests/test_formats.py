"""In every container and pixel format, an output differs from its source only by the shake."""

import functools
import re
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import (
    MEDIA,
    compute_checksums,
    decode_arrays,
    decode_frames,
    make_clip,
    make_scrolling_frame,
    make_texture,
    needs_media,
    read_packets,
)

import shakefx
from shakefx import Encoding
from shakefx.media.read.probe import probe_media

SOURCES = [path for path in sorted(MEDIA.glob("formats/*")) if path.suffix != ".tsv"] or [MEDIA / "missing"]
# A source whose packets can be copied is also re-encoded in full, because the two routes share little code.
COPYABLE_SOURCES = [
    path for path in SOURCES if path.exists() and probe_media(path).codec_parameters.codec in ("h264", "prores")
]
SOURCE_CASES = [*((path, False) for path in SOURCES), *((path, True) for path in COPYABLE_SOURCES)]


@functools.cache
def describe_media(path):
    """Return everything about the file at `path` that a shake must not change."""
    with av.open(path) as container:
        video_stream = container.streams.video[0]
        frame_times = []
        frame_descriptions = []
        for frame in container.decode(video_stream):
            frame_times.append(frame.time)
            frame_descriptions.append(describe_frame(frame))
        start_seconds = frame_times[0]
        chapters = [
            (round(float(chapter["start"] * Fraction(chapter["time_base"])) - start_seconds, 3), chapter["metadata"])
            for chapter in container.chapters()
        ]
        return {
            "times": sorted(time - start_seconds for time in frame_times),
            "frames": frame_descriptions,
            "aspect": Fraction(video_stream.sample_aspect_ratio or 1),
            "field order": video_stream.codec_context.field_order if frame_descriptions[0]["interlaced"] else None,
            "streams": [describe_stream(stream) for stream in container.streams if stream.type != "data"],
            "chapters": chapters,
            "timecode": video_stream.metadata.get("timecode"),
            "tags": read_normalized_tags(container),
        }


def read_normalized_tags(container):
    """Return the tags that no muxer generates. Muxers format dates and locations differently, so parse those."""
    tags = {name.lower(): value for name, value in container.metadata.items()}
    for name in tags.keys() & {"creation_time", "location", "location-eng"}:
        tags[name] = [float(number) for number in re.findall(r"[\d.]+", tags[name].partition(";")[0])]
    return {name: value for name, value in tags.items() if not re.search("brand|encoder|minor_version|^software", name)}


def describe_stream(stream):
    return {
        "type": stream.type,
        "codec": stream.codec_context and stream.codec_context.name,
        "disposition": stream.disposition,
        "language": stream.language or "und",
        "title": stream.metadata.get("title") or stream.metadata.get("name") or stream.metadata.get("filename"),
    }


def describe_frame(frame):
    side_data = {key.name: bytes(frame.side_data[key]) for key in frame.side_data.keys()}  # noqa: SIM118
    rationals = struct.iter_unpack("2i", side_data.get("MASTERING_DISPLAY_METADATA", bytes(88)))
    return {
        "shape": (frame.width, frame.height, frame.format.name),
        "color": (frame.colorspace, frame.color_range or 1, frame.color_primaries, frame.color_trc),
        "interlaced": frame.interlaced_frame,
        "mastering": [round(numerator / (denominator or 1), 3) for numerator, denominator in rationals],
        **{name: side_data.get(name) for name in ("DISPLAYMATRIX", "CONTENT_LIGHT_LEVEL", "A53_CC")},
    }


def assert_same_packets(expected, actual):
    assert [data for _, data in actual] == [data for _, data in expected]
    assert [time for time, _ in actual] == pytest.approx([time for time, _ in expected], abs=1e-4)


def list_audio_and_cover_types(media):
    return [stream.media_type for stream in media.other_streams if stream.media_type in ("audio", "cover")]


@needs_media
@pytest.mark.parametrize(("source", "reencode"), SOURCE_CASES, ids=lambda value: getattr(value, "name", None))
@pytest.mark.slow(sample_step=5)
def test_apply_preserves_streams_timestamps_and_metadata(source, reencode, tmp_path):
    output = tmp_path / source.name
    encoding = Encoding("draft", reencode=reencode)
    hits = ["3f=0.6"]
    if source.name == "vfr_3026x1386.mp4":
        hits.append({"time": "9f", "trauma": "stop"})  # before its timestamp gap, which a shake would fill
    dry_run_report = shakefx.apply(source, hits, output, encoding=encoding, dry_run=True)
    report = shakefx.apply(source, hits, output, encoding=encoding)
    assert report.route == dry_run_report.route
    assert report.frames_shaken

    expected = describe_media(source)
    assert describe_media(output) == expected | {"times": pytest.approx(expected["times"], abs=1e-6)}
    output_media = probe_media(output)
    assert output_media.video_info.pixel_layout == probe_media(source).video_info.pixel_layout
    if output_media.codec_parameters.codec == "hevc":
        assert output_media.codec_tag == "hvc1"
    with av.open(source) as container:
        copied_indices = {
            "audio": range(len(container.streams.audio)),
            "subtitles": range(len(container.streams.subtitles)),
            "video": range(1, len(container.streams.video)),
        }
    for media_type, indices in copied_indices.items():
        for index in indices:
            assert_same_packets(read_packets(source, media_type, index), read_packets(output, media_type, index))


@needs_media
@pytest.mark.parametrize(
    ("source_name", "suffix"),
    [
        ("subs_ass.mkv", ".mp4"),
        ("h264_aac.ts", ".mp4"),
        ("cover_art.mp4", ".mkv"),
        ("chapters.mp4", ".mkv"),
        ("mpeg4_mp3.avi", ".mp4"),
        ("vp9_alpha.webm", ".mov"),
        ("vp9_odd_161x121.webm", ".mp4"),
        ("alpha_qtrle.mov", ".webm"),
        ("prores_422hq.mov", ".mkv"),
        ("h264_10bit.mp4", ".webm"),
    ],
)
def test_container_change_preserves_frame_times_bit_depth_and_alpha(source_name, suffix, tmp_path):
    source = MEDIA / "formats" / source_name
    output = shakefx.apply(source, ["3f=0.6"], tmp_path / f"out{suffix}", encoding=Encoding("draft")).output
    expected = probe_media(source)
    actual = probe_media(output)
    assert actual.video_info.frame_times == pytest.approx(expected.video_info.frame_times, abs=0.0011)
    assert actual.video_info.pixel_layout.has_alpha == expected.video_info.pixel_layout.has_alpha
    assert actual.video_info.pixel_layout.bit_depth >= expected.video_info.pixel_layout.bit_depth
    assert list_audio_and_cover_types(actual) == list_audio_and_cover_types(expected)


def make_small_frame(index):
    return make_scrolling_frame(index, 128, 72)


@pytest.fixture(scope="module")
def click_clip(tmp_path_factory):
    """Two seconds with PCM audio, which is silent except for a click on frame 30."""
    samples = np.zeros(96000)
    samples[48000:48200] = 0.8
    path = tmp_path_factory.mktemp("click") / "in.mov"
    return make_clip(path, make_small_frame, 60, sound=samples, sound_codec="pcm_s16le")


def find_click_seconds(path):
    """Return the time of the first audio sample above half of the peak."""
    with av.open(path) as container:
        frames = list(container.decode(audio=0))
    times = np.concatenate([frame.time + np.arange(frame.samples) / frame.sample_rate for frame in frames])
    magnitudes = np.concatenate([np.abs(frame.to_ndarray()[0]) for frame in frames])
    return times[np.argmax(magnitudes > magnitudes.max() / 2)]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm", ".avi", ".ts", ".flv"])
def test_audio_stays_in_sync_in_every_container(click_clip, tmp_path, suffix):
    output = shakefx.apply(click_clip, ["0.5=0.5"], tmp_path / f"out{suffix}").output
    timestamps = probe_media(output).timestamps
    assert len(timestamps) == 60
    assert find_click_seconds(output) == pytest.approx(float(timestamps.get_seconds(30)), abs=0.002)


def test_audio_codec_that_the_muxer_rejects_is_transcoded(tmp_path):
    source = make_clip(tmp_path / "in.avi", make_small_frame, sound=np.zeros(48000), sound_codec="adpcm_ms")
    report = shakefx.apply(source, ["0.5=0.5"], tmp_path / "out.mkv")
    assert [stream.codec for stream in probe_media(report.output).other_streams] == ["aac"]


def test_mp4_from_matroska_has_even_timestamps_and_faststart(tmp_path):
    source = make_clip(tmp_path / "in.mkv", make_small_frame, 60, fps=60)
    output = shakefx.apply(source, ["0.5=0.5"], tmp_path / "out.mp4").output
    assert np.diff([frame.time for frame in decode_frames(output)]) == pytest.approx(1 / 60, abs=1e-9)
    data = output.read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize(
    ("codec", "pixel_format", "options"),
    [
        ("prores_ks", "yuv422p10le", {"profile": "lt"}),
        ("prores_ks", "yuva444p10le", {"profile": "4444"}),
        ("dnxhd", "yuv422p", {"profile": "dnxhr_sq"}),
        ("dnxhd", "yuv422p10le", {"profile": "dnxhr_hqx"}),
        ("mjpeg", "yuvj422p", {}),
    ],
)
def test_intra_only_codec_reencodes_only_the_shaken_frames(tmp_path, codec, pixel_format, options):
    def make_frame(index):
        image = make_scrolling_frame(index)
        return np.dstack([image, make_texture()[:, :, 0]]) if "yuva" in pixel_format else image

    source = make_clip(tmp_path / "in.mov", make_frame, 20, codec=codec, form=pixel_format, options=options)
    report = shakefx.apply(source, ["5f=0.3"])
    is_shaken = [x_px != 0 for x_px in shakefx.track(source, ["5f=0.3"]).columns["x_px"]]
    assert report.route == "replace"
    assert report.frames_copied == is_shaken.count(False)
    packet_pairs = zip(read_packets(source, "video"), read_packets(report.output, "video"), strict=True)
    assert [source_packet != output_packet for source_packet, output_packet in packet_pairs] == is_shaken
    expected = probe_media(source)
    actual = probe_media(report.output)
    assert actual.codec_tag == expected.codec_tag
    assert actual.codec_parameters.profile == expected.codec_parameters.profile
    assert actual.codec_parameters.pixel_format == expected.codec_parameters.pixel_format


@pytest.mark.parametrize(
    ("source_name", "codec", "pixel_format"),
    [
        ("in.mov", "qtrle", "rgb24"),
        ("in.mkv", "ffv1", "gray"),
        ("in.avi", "rawvideo", "yuyv422"),
        ("in.avi", "libx264", "yuv420p"),
    ],
)
def test_lossless_quality_preserves_unshaken_frames_of_unusual_formats(tmp_path, source_name, codec, pixel_format):
    source = make_clip(tmp_path / source_name, make_small_frame, 12, codec=codec, form=pixel_format)
    output = shakefx.apply(source, ["6f=1"], encoding=Encoding("lossless")).output
    image_pairs = zip(decode_arrays(source), decode_arrays(output), strict=True)
    assert [np.array_equal(*pair) for pair in image_pairs] == [True] * 6 + [False] * 6


def test_rgb_to_yuv_conversion_preserves_color(tmp_path):
    color = (200, 40, 90)
    image = np.full((64, 64, 3), color, np.uint8)
    source = make_clip(tmp_path / "in.mov", lambda _: image, 3, codec="qtrle", form="rgb24")
    output = shakefx.apply(source, ["0=0.5"], tmp_path / "out.mp4").output
    assert decode_arrays(output)[0][32, 32] == pytest.approx(color, abs=3)


@pytest.mark.parametrize(("frame_count", "size_px"), [(1, 64), (2, 64), (5, 2)])
@pytest.mark.parametrize("codec", ["libx264", "libvpx-vp9"])
def test_apply_shakes_a_video_of_minimal_length_or_size(tmp_path, frame_count, size_px, codec):
    image = make_texture(64, 64)[:size_px, :size_px]
    source = make_clip(tmp_path / "in.mp4", lambda _: image, frame_count, codec=codec)
    hit = {"time": 0, "trauma": 1, "split": 1, "flash": 0.5}
    output = shakefx.apply(source, [hit], settings=shakefx.load_settings("cinematic")).output
    checksums = compute_checksums(output)
    assert len(checksums) == frame_count
    assert checksums[0] != compute_checksums(source)[0]


@needs_media
def test_apply_shakes_the_default_video_stream(tmp_path):
    source = MEDIA / "faults" / "default_is_second.mkv"
    output = shakefx.apply(source, ["0.1=1"], tmp_path / "out.mkv").output

    def decode_stream(path, video_index):
        with av.open(path) as container:
            return [frame.to_ndarray().tobytes() for frame in container.decode(video=video_index)]

    assert [decode_stream(output, index) == decode_stream(source, index) for index in (0, 1)] == [True, False]
