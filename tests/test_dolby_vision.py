"""Dolby Vision metadata is kept where the output can store it."""

import struct

import av
import pytest
from helpers import MEDIA, decode_frames, make_clip, make_scrolling_frame, needs_media, read_packets

import shakefx
from shakefx import Encoding, ShakefxError
from shakefx.media import nal
from shakefx.media.mp4_boxes import read_moov
from shakefx.media.read.packet_table import create_packet

pytestmark = needs_media

PHONE_CLIP = MEDIA / "formats" / "phone_dovi_hlg_editlist_opengop.mp4"
HITS = ["2f=0.3"]
FRAME_COUNT = 12


def make_dolby_vision_clip(directory, profile, compatibility_id):
    """Write a small HEVC clip with the phone clip's first RPUs, and a configuration box for `profile`."""
    options = {"preset": "ultrafast", "x265-params": "keyint=4:scenecut=0:log-level=none"}
    base_clip = make_clip(
        directory / "plain.mp4", make_scrolling_frame, FRAME_COUNT, codec="libx265", form="yuv420p10le", options=options
    )
    rpus = [
        bytes(list(nal.split_length_prefixed(memoryview(data)))[-1])
        for _, data in read_packets(PHONE_CLIP, "video")[::6]
    ]
    path = directory / "in.mp4"
    with av.open(base_clip) as source, av.open(path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        packets = (packet for packet in source.demux(video=0) if packet.size)
        for packet, rpu in zip(packets, rpus, strict=False):
            output_packet = create_packet(
                bytes(packet) + nal.join_length_prefixed([rpu]), packet.is_keyframe, packet.pts
            )
            output_packet.stream = stream
            output_packet.dts = packet.dts
            output_packet.duration = packet.duration
            output_packet.time_base = packet.time_base
            output.mux(output_packet)
    with path.open("r+b") as file:
        moov, moov_range = read_moov(file)
        stsd = moov.find("trak/mdia/minf/stbl/stsd")
        record = struct.pack(">BBHB19x", 1, 0, profile << 9 | 1 << 3 | 0b101, compatibility_id << 4)
        entry = stsd.payload[12:] + struct.pack(">I4s", 32, b"dvvC" if profile > 7 else b"dvcC") + record
        stsd.payload = stsd.payload[:8] + (len(entry) + 4).to_bytes(4) + entry
        file.seek(moov_range.start - 8)
        file.write(moov.serialize())
    return path


@pytest.fixture(scope="module")
def profile_8_clip(tmp_path_factory):
    return make_dolby_vision_clip(tmp_path_factory.mktemp("profile_8"), profile=8, compatibility_id=4)


@pytest.fixture(scope="module")
def profile_5_clip(tmp_path_factory):
    return make_dolby_vision_clip(tmp_path_factory.mktemp("profile_5"), profile=5, compatibility_id=0)


def read_configuration(path):
    with av.open(path) as container:
        return container.streams.video[0].codec_context.coded_side_data.get("dovi_conf")


def read_rpus(path):
    return [bytes(frame.side_data.get("DOVI_RPU_BUFFER") or b"") for frame in decode_frames(path)]


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv"])
@pytest.mark.parametrize(
    ("options", "route", "frame_step"),
    [({}, "splice", 1), ({"height": 90}, "reencode", 1), ({"fps": 15}, "reencode", 2)],
)
def test_apply_keeps_each_rpu_and_the_configuration_record(
    profile_8_clip, tmp_path, suffix, options, route, frame_step
):
    report = shakefx.apply(profile_8_clip, HITS, tmp_path / f"out{suffix}", encoding=Encoding("draft"), **options)
    assert report.route == route
    assert report.warnings == []
    assert read_configuration(report.output) == read_configuration(profile_8_clip) is not None
    source_rpus = read_rpus(profile_8_clip)
    assert len(set(source_rpus)) > 1
    assert read_rpus(report.output) == source_rpus[::frame_step]


@pytest.mark.parametrize(
    ("suffix", "encoding"), [(".mp4", {"encoder": "libx264"}), (".mkv", {"pixel_format": "yuv420p"}), (".ts", {})]
)
def test_dropping_dolby_vision_warns_for_profile_8_and_fails_for_profile_5(
    profile_8_clip, profile_5_clip, tmp_path, suffix, encoding
):
    output = tmp_path / f"out{suffix}"
    report = shakefx.apply(profile_8_clip, HITS, output, encoding=Encoding("draft", **encoding))
    assert any("Dolby Vision" in warning for warning in report.warnings)
    assert read_configuration(output) is None
    with pytest.raises(ShakefxError, match="profile 5"):
        shakefx.apply(profile_5_clip, HITS, output, encoding=Encoding(**encoding), dry_run=True)


def test_profile_5_is_tagged_dvh1_and_rejected_for_a_gif(profile_5_clip, tmp_path):
    with av.open(shakefx.apply(profile_5_clip, HITS, tmp_path / "out.mp4").output) as container:
        assert container.streams.video[0].codec_context.codec_tag == "dvh1"
    with pytest.raises(ShakefxError, match="profile 5"):
        shakefx.apply(profile_5_clip, HITS, tmp_path / "out.gif")
