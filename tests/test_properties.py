"""Each property of a source is either stored in the output or named in a warning."""

import struct
from fractions import Fraction

import av
import pytest
from helpers import MEDIA, decode_frames, make_clip, make_scrolling_frame, needs_media

import shakefx
from shakefx import Encoding
from shakefx.media import nal
from shakefx.media.read.packet_table import create_packet
from shakefx.media.read.probe import probe_media

SUFFIXES = [".mp4", ".mov", ".mkv", ".webm", ".avi", ".ts", ".flv"]
APPLY_OPTIONS = {
    "default": {},
    "reencode": {"encoding": Encoding(reencode=True)},
    "height": {"height": 48},
    "fps": {"fps": 15},
}
HITS = ["2f=0.3"]
HDR10_TAGS = {"colorspace": 9, "color_primaries": 9, "color_trc": 16, "color_range": 1}
HDR10_PARAMS = "mastering-display=G(13250,34500)B(7500,3000)R(34000,16000)WP(15635,16450)L(10000000,1):cll=1000,400"
SEI_TYPE_T35 = 4
MAX_LUMINANCE_OFFSET = 72  # in AVMasteringDisplayMetadata
CHAPTERS = [{"id": 1, "start": 0, "end": 200, "time_base": Fraction(1, 1000), "metadata": {"title": "Intro"}}]


def make_small_frame(index):
    return make_scrolling_frame(index, 128, 72)


def build_captions(index):
    """Return one frame's cc_data: a pair of characters that gives its index, then padding."""
    return bytes([0xFC, 0x20 + index, 0x40]) + b"\xfa\x00\x00" * 19


def remux_video(source, path, edit_packet=bytes, title=None, **context_attributes):
    """Copy the video stream to `path`. `edit_packet` returns the new data of each packet."""
    with av.open(source) as input_container, av.open(path, "w") as output:
        template = input_container.streams.video[0]
        stream = output.add_stream_from_template(template, opaque=True)
        stream.metadata.update(template.metadata)
        for name, value in context_attributes.items():
            setattr(stream.codec_context, name, value)
        output.set_chapters(input_container.chapters())
        if title:
            output.metadata["title"] = title
        for packet in (packet for packet in input_container.demux(template) if packet.size):
            output_packet = create_packet(edit_packet(packet), packet.is_keyframe, packet.pts)
            output_packet.stream = stream
            output_packet.dts = packet.dts
            output_packet.duration = packet.duration
            output_packet.time_base = packet.time_base
            output.mux(output_packet)
    return path


def add_captions(packet):
    triplets = build_captions(round(packet.pts * packet.time_base * 30))
    message = b"\xb5\x00\x31GA94\x03" + bytes([0x40 | len(triplets) // 3, 0xFF]) + triplets + b"\xff"
    sei_unit = bytes([nal.H264NalType.SEI, SEI_TYPE_T35, len(message)]) + message + b"\x80"
    return nal.join_length_prefixed([sei_unit]) + bytes(packet)


def remove_sei(packet):
    units = nal.split_length_prefixed(memoryview(packet))
    return nal.join_length_prefixed(unit for unit in units if nal.get_h264_nal_type(unit) != nal.H264NalType.SEI)


@pytest.fixture(scope="module")
def annotated_clip(tmp_path_factory):
    """Build a clip with every common property. Its pixel aspect ratio is in the container alone."""
    directory = tmp_path_factory.mktemp("annotated")
    base_clip = make_clip(
        directory / "plain.mp4",
        make_small_frame,
        frames=8,
        form="yuv420p10le",
        options={"g": "4", "x264-params": HDR10_PARAMS},
        colour=HDR10_TAGS,
        chapters=CHAPTERS,
        tags={"timecode": "01:00:00:00"},
    )
    return remux_video(base_clip, directory / "in.mp4", add_captions, title="Boss", sample_aspect_ratio=Fraction(4, 3))


def read_caption_indices(path):
    """Return the frame indices that `build_captions` encoded."""
    data = b"".join(bytes(frame.side_data.get("A53_CC") or b"") for frame in decode_frames(path))
    return [data[offset + 1] - 0x20 for offset in range(0, len(data), 3) if data[offset] == 0xFC]


def read_max_luminance(frame):
    data = frame.side_data.get("MASTERING_DISPLAY_METADATA")
    return data and round(Fraction(*struct.unpack_from("2i", data, MAX_LUMINANCE_OFFSET)))


@pytest.mark.parametrize("variant", APPLY_OPTIONS)
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_each_property_is_stored_or_named_in_a_warning(annotated_clip, tmp_path, suffix, variant):
    report = shakefx.apply(annotated_clip, HITS, tmp_path / f"out{suffix}", **APPLY_OPTIONS[variant])
    frame = decode_frames(report.output)[0]
    with av.open(report.output) as container:
        tags = {key.lower() for owner in (container, *container.streams) for key in owner.metadata}
        is_stored = {
            "chapters": bool(container.chapters()),
            "timecode": "timecode" in tags,
            "title": "title" in tags,
        }
    assert is_stored == {name: not any(name in warning for warning in report.warnings) for name in is_stored}
    assert len(report.warnings) == list(is_stored.values()).count(False)

    width, height = probe_media(report.output).video_info.display_size
    assert width / height == pytest.approx(128 / 72 * 4 / 3, rel=0.01)
    assert {name: getattr(frame, name) for name in HDR10_TAGS} == HDR10_TAGS
    assert read_max_luminance(frame) == 1000
    assert bytes(frame.side_data["CONTENT_LIGHT_LEVEL"]) == struct.pack("2I", 1000, 400)
    assert read_caption_indices(report.output) == list(range(7 if variant == "fps" else 8))


@pytest.mark.parametrize(
    ("encoder", "is_stored"), [("libx265", True), ("libsvtav1", True), ("mpeg2video", True), ("libvpx-vp9", False)]
)
def test_codec_change_keeps_captions_or_warns(annotated_clip, tmp_path, encoder, is_stored):
    report = shakefx.apply(annotated_clip, HITS, tmp_path / "out.mkv", encoding=Encoding("draft", encoder=encoder))
    assert read_caption_indices(report.output) == (list(range(8)) if is_stored else [])
    assert any("captions" in warning for warning in report.warnings) != is_stored


def test_color_matrix_moves_from_matroska_into_the_bitstream_of_an_mp4(tmp_path):
    untagged = make_clip(tmp_path / "untagged.mp4", make_small_frame, frames=8, options={"g": "4"})
    source = remux_video(untagged, tmp_path / "in.mkv", colorspace=1)
    output = shakefx.apply(source, HITS, tmp_path / "out.mp4").output
    assert {frame.colorspace for frame in decode_frames(output)} == {1}


@pytest.mark.parametrize(
    ("clip_options", "suffix", "property_name"),
    [
        ({"codec": "mpeg2video", "sar": Fraction(9, 8)}, ".ts", "pixel aspect ratio"),
        ({"codec": "mpeg4", "colour": {"colorspace": 1}}, ".avi", "color tags"),
        ({"codec": "ffv1", "colour": {"colorspace": 1}}, ".avi", "color tags"),
        ({"options": {"flags": "+ildct+ilme"}}, ".webm", "field order"),
    ],
)
def test_property_that_the_codec_cannot_store_is_named_in_a_warning(tmp_path, clip_options, suffix, property_name):
    source = make_clip(tmp_path / "in.mkv", make_small_frame, frames=4, **clip_options)
    (warning,) = shakefx.apply(source, HITS, tmp_path / f"out{suffix}").warnings
    assert property_name in warning


@needs_media
def test_hdr10_metadata_moves_from_the_container_into_the_bitstream(tmp_path):
    mov_path = shakefx.apply(MEDIA / "faults" / "hdr10_h264.mp4", HITS, tmp_path / "with_sei.mov").output
    source = remux_video(mov_path, tmp_path / "in.mov", remove_sei)
    output = shakefx.apply(source, HITS, tmp_path / "out.ts").output
    assert read_max_luminance(decode_frames(output)[0]) == 1000
