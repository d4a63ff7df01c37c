"""Smart rendering copies the unmodified frames exactly, and its output decodes, seeks and remuxes correctly."""

from itertools import pairwise

import av
import numpy as np
import pytest
from helpers import (
    MEDIA,
    compute_checksum,
    compute_checksums,
    decode_arrays,
    decode_frames,
    make_clip,
    make_scrolling_frame,
    needs_media,
    read_packets,
)
from splice_helpers import (
    SOURCE_FRAME_COUNT,
    SOURCE_PARAMS,
    assert_valid_h264,
    assert_valid_hevc,
    collect_sei_payload_types,
    make_source,
    make_source_frame,
    read_extradata,
    read_units_by_packet,
    remux_video,
    split_units,
)

import shakefx
from shakefx import Encoding
from shakefx.media import nal
from shakefx.media.read.packet_table import create_packet
from shakefx.media.smartrender import sei
from shakefx.media.smartrender.h264 import nal_units as h264
from shakefx.media.smartrender.h264 import parameter_sets, slices
from shakefx.media.smartrender.hevc import nal_units as hevc

SOURCES_WITH_ONE_IDR = ("intra refresh", "one keyframe")


def count_equal_frames(checksums, other_checksums):
    return sum(checksum == other for checksum, other in zip(checksums, other_checksums, strict=True))


def compute_mean_errors(path, reference_path):
    """Return the mean absolute luma difference of each frame."""
    difference = np.array(decode_arrays(path, "gray"), int) - decode_arrays(reference_path, "gray")
    return np.abs(difference).mean(axis=(1, 2))


def find_seek_failures(path, frames, frame_indices):
    """Return those of `frame_indices` at which seeking does not give the frame in `frames`, a linear decode."""
    failed_indices = []
    with av.open(path) as container:
        stream = container.streams.video[0]
        for index in frame_indices:
            expected = frames[index]
            container.seek(expected.pts, stream=stream)
            actual = next((frame for frame in container.decode(stream) if frame.pts == expected.pts), None)
            if actual is None or compute_checksum(actual) != compute_checksum(expected):
                failed_indices.append(index)
    return failed_indices


def compute_libvpx_checksums(path, start_index=0):
    """Decode with VP9's reference decoder."""
    decoder = av.CodecContext.create("libvpx-vp9", "r")
    packets = [create_packet(data, is_keyframe=False) for _, data in read_packets(path, "video")[start_index:]]
    return [compute_checksum(frame) for packet in [*packets, None] for frame in decoder.decode(packet)]


def strip_h264_parameter_sets(packet):
    return nal.join_length_prefixed(
        unit for unit in split_units(packet) if nal.get_h264_nal_type(unit) not in h264.SYNTAX.parameter_set_types
    )


def splice_and_verify(directory, name, hits):
    """Splice the source called `name`, check the output in every way that a player reads it, and return the report."""
    source = make_source(directory, name)
    report = shakefx.apply(source, hits)
    assert report.route == "splice", report.reason
    output = report.output
    source_frames = decode_frames(source)
    output_frames = decode_frames(output)
    checksums = [compute_checksum(frame) for frame in output_frames]
    assert count_equal_frames(checksums, map(compute_checksum, source_frames)) == report.frames_copied
    assert [frame.time for frame in output_frames] == pytest.approx([frame.time for frame in source_frames])

    lossless_output = shakefx.apply(source, hits, directory / "lossless.mp4", encoding=Encoding("lossless")).output
    assert compute_mean_errors(output, lossless_output).max() < 3

    # Seeking may fail only where it fails in the source too.
    failed_indices = find_seek_failures(output, output_frames, range(SOURCE_FRAME_COUNT))
    assert find_seek_failures(source, source_frames, failed_indices) == failed_indices

    matroska_path = remux_video(output, directory / "remux.mkv")
    assert compute_checksums(matroska_path) == checksums
    if name == "vp9":
        assert compute_libvpx_checksums(output) == compute_libvpx_checksums(matroska_path) == checksums
        assert compute_libvpx_checksums(output, start_index=60) == checksums[60:]
        return report
    assert compute_checksums(remux_video(output, directory / "remux.ts")) == checksums
    if name.startswith("hevc"):
        assert_valid_hevc(output, source)
    else:
        stripped_path = remux_video(output, directory / "stripped.mp4", rewrite_data=strip_h264_parameter_sets)
        assert compute_checksums(stripped_path) == checksums
        assert_valid_h264(output, source)
    return report


@pytest.mark.parametrize("name", SOURCE_PARAMS)
@pytest.mark.slow(sample_step=3)
def test_splice_in_mid_stream_decodes_seeks_and_remuxes_identically(tmp_path, name):
    report = splice_and_verify(tmp_path, name, ["43f=0.4"])
    assert report.frames_copied >= (30 if name in SOURCES_WITH_ONE_IDR else 75)


@pytest.mark.parametrize("name", ["b-pyramid", "open gop", "one keyframe", "hevc open gop", "vp9"])
def test_splice_at_both_ends_decodes_seeks_and_remuxes_identically(tmp_path, name):
    report = splice_and_verify(tmp_path, name, ["0f=0.3", "119f=0.5"])
    if name in SOURCES_WITH_ONE_IDR:
        assert report.frames_copied == 0
    else:
        assert report.frames_copied >= 75


@pytest.mark.parametrize(
    ("name", "input_suffix", "trimmed_frame_count", "output_suffix"),
    [
        ("b-pyramid", ".mp4", 11, ".mp4"),
        ("open gop", ".mp4", 40, ".mkv"),
        ("hevc open gop", ".mov", 11, ".mov"),
        ("b-pyramid", ".flv", 0, ".flv"),
        ("b-pyramid", ".ts", 0, ".ts"),
        ("open gop", ".ts", 0, ".mp4"),
        ("hevc open gop", ".ts", 0, ".mp4"),
        ("hevc", ".mkv", 0, ".ts"),
        ("vp9", ".webm", 0, ".webm"),
    ],
)
def test_splice_copies_from_trimmed_and_remuxed_sources(
    tmp_path, name, input_suffix, trimmed_frame_count, output_suffix
):
    untrimmed = make_source(tmp_path, name)
    source = remux_video(untrimmed, tmp_path / f"trimmed{input_suffix}", trimmed_frame_count=trimmed_frame_count)
    report = shakefx.apply(source, ["33f=0.3"], tmp_path / f"out{output_suffix}")
    checksums = compute_checksums(report.output)
    assert report.route == "splice", report.reason
    assert len(checksums) == SOURCE_FRAME_COUNT - trimmed_frame_count
    assert count_equal_frames(checksums, compute_checksums(source)) == report.frames_copied >= 30


@needs_media
def test_splice_of_phone_hevc_is_valid(tmp_path):
    report = shakefx.apply(MEDIA / "formats" / "hlg_hevc_1080p.mp4", ["4f=0.1"], tmp_path / "out.mp4")
    assert report.route == "splice", report.reason
    assert report.frames_copied > 0
    assert_valid_hevc(report.output, report.video)


@pytest.mark.parametrize(
    ("input_suffix", "output_suffix"), [(".mkv", ".mkv"), (".mkv", ".mp4"), (".mp4", ".mov"), (".mov", ".mkv")]
)
def test_splice_into_another_container_can_be_spliced_again(tmp_path, input_suffix, output_suffix):
    source = make_source(tmp_path, "b-pyramid", input_suffix)
    first_report = shakefx.apply(source, ["43f=0.4"], tmp_path / f"first{output_suffix}")
    second_report = shakefx.apply(first_report.output, ["100f=0.4"])
    assert first_report.route == second_report.route == "splice"
    checksums = compute_checksums(second_report.output)
    assert checksums[60:90] == compute_checksums(source)[60:90]
    assert checksums[:90] == compute_checksums(first_report.output)[:90]


def test_segments_of_low_bit_rate_source_use_b_frames(tmp_path):
    options = {"crf": "40", "x264-params": "keyint=30:scenecut=0:b-adapt=0:ref=5"}
    source = make_clip(tmp_path / "in.mp4", frames=90, options=options)
    output = shakefx.apply(source, ["30f=0.4"]).output
    assert compute_checksums(output)[60:] == compute_checksums(source)[60:]
    assert av.video.frame.PictureType.B in {frame.pict_type for frame in decode_frames(output)[30:60]}


def test_segment_quality_ramps_up_before_the_in_point(tmp_path):
    grain = np.random.default_rng(0).integers(100, 130, (60, 180, 320, 3), np.uint8)
    options = {"x264-params": "keyint=40:scenecut=0:level=40"}
    source = make_clip(tmp_path / "in.mp4", grain.__getitem__, len(grain), options=options)
    mean_errors = compute_mean_errors(shakefx.apply(source, ["0=0.2"]).output, source)
    assert mean_errors[40] == 0
    assert 0 < mean_errors[39] < 0.7 * mean_errors[25]


def test_splice_keeps_source_keyframes_and_adjacent_idr_pic_ids_differ(tmp_path):
    options = {"x264-params": "keyint=3:bframes=0:scenecut=0"}
    source = make_clip(tmp_path / "in.mp4", make_scrolling_frame, 40, options=options)
    output = shakefx.apply(source, ["4f=0.3", "20f=0.3"]).output
    for source_frame, output_frame in zip(decode_frames(source), decode_frames(output), strict=True):
        assert output_frame.key_frame or not source_frame.key_frame
    sps_unit, pps_units = h264.parse_extradata(read_extradata(output))
    sps = parameter_sets.parse_sps(sps_unit)
    pps_by_id = parameter_sets.parse_pps_units(pps_units)
    idr_pic_ids = [slices.parse_slice(units[-1], sps, pps_by_id).idr_pic_id for units in read_units_by_packet(output)]
    adjacent_ids = [pair for pair in pairwise(idr_pic_ids) if None not in pair]
    assert adjacent_ids
    assert all(first_id != second_id for first_id, second_id in adjacent_ids)


def test_splice_of_trimmed_source_keeps_hdr_sei_on_the_first_keyframe(tmp_path):
    params = "keyint=30:scenecut=0:log-level=none:repeat-headers=1:max-cll=1000,400"
    options = {"preset": "ultrafast", "x265-params": params}
    untrimmed = make_clip(tmp_path / "in.mp4", make_source_frame, 70, codec="libx265", options=options)
    source = remux_video(untrimmed, tmp_path / "trimmed.mp4", trimmed_frame_count=11)
    first_packet_units = read_units_by_packet(shakefx.apply(source, ["25f=0.3"]).output)[0]
    assert sei.PayloadType.CONTENT_LIGHT_LEVEL_INFO in collect_sei_payload_types(first_packet_units, hevc.SYNTAX)


def test_hevc_remux_without_segments_is_valid(tmp_path):
    source = make_source(tmp_path, "hevc no b-frames", ".mkv")
    assert_valid_hevc(shakefx.apply(source, ["1=0"], tmp_path / "out.mp4").output, source)


def test_splice_duplicates_frames_in_a_gap_before_the_last_frame(tmp_path):
    source = make_clip(tmp_path / "in.mp4", make_scrolling_frame, fps=25, stamps=[*range(0, 1000, 40), 1160])
    report = shakefx.apply(source, ["0.9=0.9"])
    assert len(decode_frames(report.output)) == report.frames > 26
