"""A splice keeps the Dolby Vision RPU of every frame."""

from bisect import bisect_right

import pytest
from helpers import MEDIA, make_clip, needs_media, read_packets
from splice_helpers import make_source_frame, remux_video, split_units

import shakefx
from shakefx.media import nal

HEVC_RPU_HEADER = b"\x7c\x01"
HEVC_ENHANCEMENT_LAYER_HEADER = b"\x7e\x01"
H264_RPU_HEADER = b"\x1c\x01"
OPTIONS_BY_ENCODER = {
    "libx264": {"x264-params": "keyint=15:scenecut=0"},
    "libx265": {"preset": "ultrafast", "x265-params": "keyint=15:scenecut=0:log-level=none"},
}


def make_clip_with_suffix_units(directory, codec, unit_header):
    """Write a clip with a gap after frame 19, in which each packet ends with a unit that holds its PTS."""
    timestamps_ms = [*range(0, 800, 40), *range(1000, 2600, 40)]
    options = OPTIONS_BY_ENCODER[codec]
    plain_path = make_clip(
        directory / "plain.mp4", make_source_frame, fps=25, codec=codec, options=options, stamps=timestamps_ms
    )

    def append_unit(packet):
        return bytes(packet) + nal.join_length_prefixed([unit_header + str(packet.pts).encode()])

    return remux_video(plain_path, directory / "in.mp4", rewrite_data=append_unit)


def read_last_units(path):
    """Return each frame's time in milliseconds and its last NAL unit, in presentation order."""
    return [(round(1000 * seconds), split_units(data)[-1]) for seconds, data in sorted(read_packets(path, "video"))]


@pytest.mark.parametrize(
    ("codec", "rpu_header"), [("libx265", HEVC_RPU_HEADER), ("libx264", H264_RPU_HEADER)], ids=["hevc", "h264"]
)
def test_copied_reencoded_and_duplicated_frames_keep_their_source_rpu(tmp_path, codec, rpu_header):
    source = make_clip_with_suffix_units(tmp_path, codec, rpu_header)
    report = shakefx.apply(source, ["0.7=0.5"])
    assert report.route == "splice", report.reason
    assert report.frames > 60 > report.frames_copied > 0
    source_times_ms, source_units = zip(*read_last_units(source), strict=True)
    output_times_ms, output_units = zip(*read_last_units(report.output), strict=True)
    expected_units = [source_units[bisect_right(source_times_ms, time_ms) - 1] for time_ms in output_times_ms]
    assert list(output_units) == expected_units


def test_enhancement_layer_prevents_splicing(tmp_path):
    source = make_clip_with_suffix_units(tmp_path, "libx265", HEVC_ENHANCEMENT_LAYER_HEADER)
    report = shakefx.apply(source, ["0.7=0.5"], dry_run=True)
    assert report.route == "reencode"
    assert "enhancement layer" in report.reason


@needs_media
@pytest.mark.slow
def test_splice_of_phone_recording_keeps_the_rpu_of_each_visible_frame(tmp_path):
    source = MEDIA / "formats" / "phone_dovi_hlg_editlist_opengop.mp4"
    report = shakefx.apply(source, ["0.1=0.1"], tmp_path / "out.mp4", encoding=shakefx.Encoding("draft"))
    assert report.route == "splice", report.reason
    assert 0 < report.frames_copied < report.frames
    expected_units = [unit for time_ms, unit in read_last_units(source) if time_ms >= 0][: report.frames]
    assert all(unit.startswith(HEVC_RPU_HEADER) for unit in expected_units)
    assert [unit for _, unit in read_last_units(report.output)] == expected_units
