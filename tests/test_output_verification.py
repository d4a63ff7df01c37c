"""An output is read back after muxing, so that a fault in splicing or muxing is never delivered."""

import pytest
from helpers import make_clip, make_scrolling_frame

import shakefx
from shakefx import Encoding, ShakefxError
from shakefx.media.read.probe import probe_media
from shakefx.media.smartrender.h264.splice import H264Splicer
from shakefx.media.write import mux

HITS = ["0.1=0.6"]


def test_verification_detects_a_wrong_copied_frame_far_from_any_splice_point(tmp_path, monkeypatch):
    source = make_clip(tmp_path / "in.mp4", make_scrolling_frame, 150, options={"g": "30", "sc_threshold": "0"})
    select_copied_units = H264Splicer._select_copied_units
    last_keyframe_pts = probe_media(source).seek_points[-1].pts
    keyframe_units = []

    def replace_last_keyframe_with_first(self, packet):
        units = select_copied_units(self, packet)
        if not packet.is_keyframe:
            return units
        keyframe_units.append([bytes(unit) for unit in units])
        is_last_keyframe = packet.pts == last_keyframe_pts
        return keyframe_units[0] if is_last_keyframe else units

    monkeypatch.setattr(H264Splicer, "_select_copied_units", replace_last_keyframe_with_first)
    assert "failed verification" in shakefx.apply(source, HITS).reason


@pytest.mark.parametrize(
    ("media_type", "fault", "start_seconds", "expected_message"),
    [
        ("video", "drop", 2.95, "expected 90 frames, got 89"),
        ("video", "shift", 2.95, "timestamps"),
        ("audio", "drop", 1, "audio duration"),
    ],
)
def test_verification_detects_packets_that_the_muxer_drops_or_shifts(
    clip, tmp_path, monkeypatch, media_type, fault, start_seconds, expected_message
):
    add_packet = mux.PacketMuxer.mux_packet

    def add_packet_with_fault(self, packet):
        is_affected = packet.stream.type == media_type and packet.pts * packet.time_base > start_seconds
        if is_affected and fault == "drop":
            return
        if is_affected:
            packet.pts += packet.duration
        add_packet(self, packet)

    monkeypatch.setattr(mux.PacketMuxer, "mux_packet", add_packet_with_fault)
    with pytest.raises(ShakefxError, match=expected_message):
        shakefx.apply(clip, HITS, encoding=Encoding(reencode=True))
    assert not (tmp_path / "clip.shaken.mp4").exists()
