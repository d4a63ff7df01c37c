"""Data tracks are copied where the output can store them, and otherwise named in a warning."""

import av
import pytest
from helpers import MEDIA, make_clip, make_scrolling_frame, needs_media, read_packets

import shakefx
from shakefx import Encoding
from shakefx.media.mp4_boxes import read_moov
from shakefx.media.read.packet_table import create_packet

pytestmark = needs_media

HITS = ["2f=0.3"]
KLV_KEY_PREFIX = b"\x06\x0e\x2b\x34"


def read_data_tracks(path):
    """Return the handler name, sample description and samples of each data track but the timecode."""
    with path.open("rb") as file:
        traks = read_moov(file)[0].find_all("trak")
    data = path.read_bytes()
    with av.open(path) as container:
        return [
            (
                stream.metadata["handler_name"].strip(),
                traks[stream.index].find("mdia/minf/stbl/stsd").payload,
                [
                    (entry.timestamp * stream.time_base, data[entry.pos : entry.pos + entry.size])
                    for entry in stream.index_entries
                ],
            )
            for stream in container.streams.data
            if "timecode" not in stream.metadata
        ]


@pytest.mark.parametrize(
    ("source_name", "suffix"),
    [("timecode_gopro.mp4", ".mp4"), ("timecode_gopro.mp4", ".mov"), ("phone_ios_rot90.mov", ".mov")],
)
def test_apply_copies_mp4_data_tracks(tmp_path, source_name, suffix):
    source = MEDIA / "formats" / source_name
    report = shakefx.apply(source, HITS, tmp_path / f"out{suffix}", encoding=Encoding("draft"))
    assert report.warnings == []
    assert len(read_data_tracks(source)) == 2
    assert read_data_tracks(report.output) == read_data_tracks(source)
    with av.open(report.output) as container:
        assert max(len(stream.metadata["handler_name"]) for stream in container.streams) < 30


def test_klv_metadata_is_copied_between_transport_streams(tmp_path):
    source = tmp_path / "in.ts"
    video_only_clip = make_clip(tmp_path / "video_only.ts", make_scrolling_frame)
    with av.open(video_only_clip) as input_container, av.open(source, "w") as output:
        video_stream = output.add_stream_from_template(input_container.streams.video[0])
        klv_stream = output.add_mux_stream("klv")
        for index, packet in enumerate(packet for packet in input_container.demux(video=0) if packet.size):
            klv_packet = create_packet(KLV_KEY_PREFIX + bytes([index] * 20), True, packet.dts)
            klv_packet.stream = klv_stream
            klv_packet.dts = packet.dts
            klv_packet.time_base = packet.time_base
            packet.stream = video_stream
            output.mux([packet, klv_packet])
    report = shakefx.apply(source, HITS)
    assert report.warnings == []
    expected = [data for _, data in read_packets(source, "data")]
    assert expected
    assert [data for _, data in read_packets(report.output, "data")] == expected


def test_dropped_data_track_is_named_in_a_warning(tmp_path):
    report = shakefx.apply(MEDIA / "formats" / "timecode_gopro.mp4", HITS, tmp_path / "out.mkv", dry_run=True)
    assert [warning for warning in report.warnings if "GoPro MET" in warning]
