"""All frames are re-encoded, with the reason, if a source cannot be spliced or a splice fails verification."""

import av
import numpy as np
import pytest
from helpers import decode_frames, make_clip
from splice_helpers import SOURCE_SIZE, make_source

import shakefx
from shakefx.media.smartrender.bitstream import add_emulation_prevention
from shakefx.media.smartrender.h264 import parameter_sets, slices
from shakefx.media.smartrender.spliced_stream import SplicedStream
from shakefx.media.write.encode import Encoder

VERIFICATION_FAILURE = "failed verification"
CLIP_FRAME_COUNT = 90


@pytest.mark.parametrize("fault", ["slice", "pps"])
def test_invalid_bitstream_falls_back_to_reencoding(clip, monkeypatch, fault):
    if fault == "slice":
        monkeypatch.setattr(
            slices, "serialize_slice", lambda coded_slice, _: add_emulation_prevention(coded_slice.rbsp)
        )
    else:
        monkeypatch.setattr(parameter_sets, "replace_sps_id", lambda pps_unit, _: pps_unit)
    report = shakefx.apply(clip, ["1.2=0.5"])
    assert report.route == "reencode"
    assert VERIFICATION_FAILURE in report.reason
    assert len(decode_frames(report.output)) == CLIP_FRAME_COUNT


@pytest.mark.parametrize("fault", ["rejected", "dropped"])
def test_packet_that_is_not_muxed_falls_back_to_reencoding(clip, monkeypatch, fault):
    iter_packets = SplicedStream.iter_packets

    def iter_faulty_packets(stream):
        for index, packet in enumerate(iter_packets(stream)):
            if index != 80:
                yield packet
            elif fault == "rejected":
                packet.dts = 0
                yield packet

    monkeypatch.setattr(SplicedStream, "iter_packets", iter_faulty_packets)
    report = shakefx.apply(clip, ["1.2=0.5"])
    assert report.route == "reencode"
    assert "container" in report.reason
    assert len(decode_frames(report.output)) == CLIP_FRAME_COUNT


def test_verification_detects_a_segment_that_decodes_to_the_wrong_image(tmp_path, monkeypatch):
    source = make_source(tmp_path, "vp9")
    width, height = SOURCE_SIZE
    black_frame = av.VideoFrame.from_ndarray(np.zeros((height, width, 3), np.uint8), "rgb24")
    conform_frame = Encoder._conform_frame
    monkeypatch.setattr(Encoder, "_conform_frame", lambda encoder, _: conform_frame(encoder, black_frame))
    assert VERIFICATION_FAILURE in shakefx.apply(source, ["43f=0.4"]).reason


@pytest.mark.parametrize(
    ("clip_arguments", "expected_reason"),
    [
        ({"options": {"qp": "0"}}, "lossless"),
        ({"codec": "libx265", "form": "yuv444p", "options": {"x265-params": "log-level=none"}}, "profile"),
        ({"options": {"flags": "+ildct"}}, "interlaced"),
    ],
)
def test_reason_names_the_unsupported_bitstream_feature(tmp_path, clip_arguments, expected_reason):
    source = make_clip(tmp_path / "in.mp4", frames=5, **clip_arguments)
    report = shakefx.apply(source, ["0=0.5"], dry_run=True)
    assert report.route == "reencode"
    assert expected_reason in report.reason


@pytest.mark.parametrize(
    ("input_name", "output_name", "expected_reason"),
    [
        ("in.avi", "out.mp4", "stream copy is not supported for AVI input"),
        ("in.mp4", "out.avi", "stream copy is not supported for AVI output"),
    ],
)
def test_reason_names_the_unsupported_container(tmp_path, input_name, output_name, expected_reason):
    source = make_clip(tmp_path / input_name, frames=5, options={"bf": "0"})
    report = shakefx.apply(source, ["0=0.5"], tmp_path / output_name, dry_run=True)
    assert report.route == "reencode"
    assert report.reason == expected_reason
