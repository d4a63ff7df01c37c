"""Re-encoded segments use only the tools that the source's profile and parameter sets allow."""

import av
import numpy as np
import pytest
from helpers import compute_checksum, compute_checksums, decode_frames, make_clip, make_scrolling_frame, read_packets
from splice_helpers import read_extradata, read_units_by_packet, split_units

import shakefx
from shakefx.media import nal
from shakefx.media.nal import HevcNalType
from shakefx.media.read.packet_table import create_packet
from shakefx.media.smartrender.bitstream import (
    BitReader,
    add_emulation_prevention,
    pack_bits,
    remove_emulation_prevention,
    se,
    u,
    ue,
)
from shakefx.media.smartrender.h264 import nal_units as h264
from shakefx.media.smartrender.hevc import nal_units as hevc
from shakefx.media.smartrender.hevc.parameter_sets import parse_sps
from shakefx.media.smartrender.hevc.pps import parse_pps
from shakefx.media.smartrender.hevc.slices import SliceHeaderRewriter

GOP_PARAMS = "keyint=15:scenecut=0:b-adapt=0"
FPS = 30
FRAME_COUNT = 45
BASELINE_PARAMS = "cabac=0:8x8dct=0:bframes=0:weightp=0"


def splice_clip(source, quality="standard"):
    """Shake the second GOP, and assert that the other two are copied."""
    report = shakefx.apply(source, ["15f=0.2"], encoding=shakefx.Encoding(quality))
    assert report.route == "splice", report.reason
    assert report.frames_copied == 30
    return report.output


def relabel_h264(path, profile_idc, constraint_flags):
    """Return a copy of `path` whose SPS declares `profile_idc` and the byte `constraint_flags`."""
    sps_unit, pps_units = h264.parse_extradata(read_extradata(path))
    output_path = path.with_stem("relabeled")
    with av.open(path) as source, av.open(output_path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        new_sps_unit = bytes([sps_unit[0], profile_idc, constraint_flags]) + sps_unit[3:]
        stream.codec_context.extradata = h264.build_avcc(new_sps_unit, pps_units)
        for packet in (packet for packet in source.demux(video=0) if packet.size):
            packet.stream = stream
            output.mux(packet)
    return output_path


def read_h264_tools(path):
    """Return the profile-dependent tools that the added PPS enables or the second GOP uses."""
    _, pps_units = h264.parse_extradata(read_extradata(path))
    reader = BitReader(remove_emulation_prevention(pps_units[-1]))
    tools = {}
    reader.u("nal_unit_header", 8)
    reader.ue("pic_parameter_set_id")
    reader.ue("seq_parameter_set_id")
    tools["cabac"] = reader.flag("entropy_coding_mode_flag")
    reader.flag("bottom_field_pic_order_in_frame_present_flag")
    reader.ue("num_slice_groups_minus1")
    reader.ue("num_ref_idx_l0_default_active_minus1")
    reader.ue("num_ref_idx_l1_default_active_minus1")
    tools["weights"] = reader.u("weighted_pred_flag and weighted_bipred_idc", 3)
    reader.se("pic_init_qp_minus26")
    reader.se("pic_init_qs_minus26")
    reader.se("chroma_qp_index_offset")
    reader.flag("deblocking_filter_control_present_flag")
    reader.flag("constrained_intra_pred_flag")
    reader.flag("redundant_pic_cnt_present_flag")
    # Only in the High profiles does transform_8x8_mode_flag precede the stop bit.
    tools["8x8"] = reader.get_remaining_bits() != "1"
    picture_types = {frame.pict_type for frame in decode_frames(path)[15:30]}
    tools["p"] = av.video.frame.PictureType.P in picture_types
    tools["b"] = av.video.frame.PictureType.B in picture_types
    return {name for name, is_used in tools.items() if is_used}


@pytest.mark.parametrize(
    ("params", "profile_idc", "constraint_flags", "expected_tools"),
    [
        pytest.param(BASELINE_PARAMS, 66, 0b0000_0000, {"p"}, id="baseline"),
        pytest.param(BASELINE_PARAMS, 66, 0b1100_0000, {"p"}, id="constrained baseline"),
        pytest.param(BASELINE_PARAMS, 77, 0b1000_0000, {"p"}, id="main that conforms to baseline"),
        pytest.param("cabac=0:8x8dct=0", 77, 0b0010_0000, {"p", "b", "weights"}, id="main that conforms to extended"),
        pytest.param("8x8dct=0", 77, 0b0100_0000, {"p", "b", "weights", "cabac"}, id="main"),
        pytest.param("8x8dct=1", 100, 0b0100_0000, {"p", "b", "weights", "cabac"}, id="high that conforms to main"),
        pytest.param("8x8dct=1", 100, 0b0000_0000, {"p", "b", "weights", "cabac", "8x8"}, id="high"),
        pytest.param("8x8dct=1", 100, 0b0000_1100, {"p", "cabac", "8x8"}, id="constrained high"),
        pytest.param("8x8dct=1", 110, 0b0001_0000, {"cabac", "8x8"}, id="high 10 intra"),
    ],
)
def test_h264_segments_conform_to_the_profile_and_constraint_flags(
    tmp_path, params, profile_idc, constraint_flags, expected_tools
):
    # At this low bit rate, the segments use every tool that is allowed.
    options = {"crf": "40", "x264-params": f"{GOP_PARAMS}:ref=4:{params}"}
    original = make_clip(tmp_path / "in.mp4", None, FRAME_COUNT, options=options)
    source = relabel_h264(original, profile_idc, constraint_flags)
    output = splice_clip(source)
    assert read_extradata(output)[1:3] == bytes([profile_idc, constraint_flags])
    assert read_h264_tools(output) == expected_tools


@pytest.mark.parametrize("quality", ["draft", "standard", "high"])
def test_cavlc_segments_of_noise_decode_correctly(tmp_path, quality):
    """Noise is where an encoder would choose I_PCM, which a rewritten CAVLC slice header misaligns."""
    noise = np.random.default_rng(0).integers(0, 256, (FRAME_COUNT, 96, 160, 3), np.uint8)
    options = {"profile": "baseline", "x264-params": f"{GOP_PARAMS}:ref=4"}
    output = splice_clip(make_clip(tmp_path / "in.mp4", noise.__getitem__, FRAME_COUNT, options=options), quality)
    assert read_h264_tools(output) == {"p"}
    with av.open(output) as container:
        container.streams.video[0].codec_context.options = {"err_detect": "explode"}
        assert [frame.is_corrupt for frame in container.decode(video=0)] == [False] * FRAME_COUNT


def make_hevc_clip(directory, params):
    options = {"preset": "ultrafast", "x265-params": f"{GOP_PARAMS}:open-gop=0:log-level=none:{params}"}
    return make_clip(directory / "in.mp4", make_scrolling_frame, FRAME_COUNT, codec="libx265", options=options)


def read_in_band_pps_units(path):
    """Return the PPS units of each packet that has any, by its index in decoding order."""
    units_by_index = {}
    for index, units in enumerate(read_units_by_packet(path)):
        if pps_units := hevc.filter_by_type(units, HevcNalType.PPS):
            units_by_index[index] = pps_units
    return units_by_index


@pytest.mark.parametrize(
    "params",
    [
        "signhide=1:weightp=1:weightb=1:sao=1",
        "rd=3:tskip=1:wpp=0:constrained-intra=1",
        "aq-mode=1:aq-strength=1:qg-size=16:cbqpoffs=2:crqpoffs=-12:deblock=-2,3",
        "deblock=false",
    ],
)
def test_hevc_segments_share_the_pps_of_the_source(tmp_path, params):
    source = make_hevc_clip(tmp_path, params)
    output = splice_clip(source)
    assert hevc.parse_extradata(read_extradata(output)) == hevc.parse_extradata(read_extradata(source))
    assert read_in_band_pps_units(output) == {}


def test_second_hevc_pps_is_in_band_at_each_keyframe_and_survives_another_splice(tmp_path):
    first_output = splice_clip(make_hevc_clip(tmp_path, "qp=20"))  # no cu_qp_delta, which x265's rate limit needs
    _, added_pps = hevc.filter_by_type(hevc.parse_extradata(read_extradata(first_output)), HevcNalType.PPS)
    assert read_in_band_pps_units(first_output) == {0: [added_pps], 15: [added_pps], 30: [added_pps]}
    second_output = shakefx.apply(first_output, ["30f=0.2"], tmp_path / "second.mp4").output
    assert added_pps in read_in_band_pps_units(second_output)[15]


def build_pps_with_every_header_option(tools):
    """Return a PPS with `tools` that enables each optional slice header field. x265 writes no such PPS."""
    elements = {
        "nal_unit_header": u(HevcNalType.PPS << 9 | 1, 16),
        "pps_pic_parameter_set_id": ue(5),
        "pps_seq_parameter_set_id": ue(0),
        "dependent_slice_segments_enabled_flag": "1",
        "output_flag_present_flag": "1",
        "num_extra_slice_header_bits": u(2, 3),
        "sign_data_hiding_enabled_flag": u(tools.sign_data_hiding_enabled_flag, 1),
        "cabac_init_present_flag": "1",
        "num_ref_idx_l0_default_active_minus1": ue(2),
        "num_ref_idx_l1_default_active_minus1": ue(1),
        "init_qp_minus26": se(-7),
        "constrained_intra_pred_flag": "0",
        "transform_skip_enabled_flag": "0",
        "cu_qp_delta_enabled_flag": "1",
        "diff_cu_qp_delta_depth": ue(tools.diff_cu_qp_delta_depth),
        "pps_cb_qp_offset": se(0),
        "pps_cr_qp_offset": se(0),
        "pps_slice_chroma_qp_offsets_present_flag": "1",
        "weighted_pred_flag": "1",
        "weighted_bipred_flag": "1",
        "transquant_bypass_enabled_flag": "0",
        "tiles_enabled_flag": "0",
        "entropy_coding_sync_enabled_flag": u(tools.entropy_coding_sync_enabled_flag, 1),
        "pps_loop_filter_across_slices_enabled_flag": "0",
        "deblocking_filter_control_present_flag": "1",
        "deblocking_filter_override_enabled_flag": "1",
        "pps_deblocking_filter_disabled_flag": "0",
        "pps_beta_offset_div2": se(0),
        "pps_tc_offset_div2": se(0),
        "pps_scaling_list_data_present_flag": "0",
        "lists_modification_present_flag": "1",
        "log2_parallel_merge_level_minus2": ue(0),
        "slice_segment_header_extension_present_flag": "1",
        "pps_extension_present_flag": "0",
        "rbsp_stop_one_bit": "1",
    }
    return add_emulation_prevention(pack_bits("".join(elements.values())))


def test_hevc_slices_decode_identically_under_a_pps_with_every_header_option(tmp_path):
    source = make_hevc_clip(tmp_path, "keyint=-1:ref=1:bframes=3:b-pyramid=0:weightp=0:sao=0:aq-mode=1:aq-strength=1")
    extradata_units = hevc.parse_extradata(read_extradata(source))
    (vps_unit,) = hevc.filter_by_type(extradata_units, HevcNalType.VPS)
    (sps_unit,) = hevc.filter_by_type(extradata_units, HevcNalType.SPS)
    (pps_unit,) = hevc.filter_by_type(extradata_units, HevcNalType.PPS)
    sps = parse_sps(sps_unit)
    new_pps_unit = build_pps_with_every_header_option(parse_pps(pps_unit).tools)
    rewriter = SliceHeaderRewriter(
        encoder_sps=sps, encoder_pps=parse_pps(pps_unit), output_sps=sps, output_pps=parse_pps(new_pps_unit)
    )
    decoder = av.CodecContext.create("hevc", "r")
    decoder.extradata = hevc.build_hvcc([vps_unit, sps_unit, new_pps_unit], sps)
    frames = []
    for seconds, data in read_packets(source, "video"):
        slice_unit = split_units(data)[-1]
        rewritten_unit = rewriter.rewrite_slice(slice_unit, pic_order_cnt=round(FPS * seconds))
        frames += decoder.decode(create_packet(nal.join_length_prefixed([rewritten_unit]), is_keyframe=False))
    frames += decoder.decode(None)
    assert [compute_checksum(frame) for frame in frames] == compute_checksums(source)


@pytest.mark.parametrize(("pixel_format", "profile_bits"), [("yuv420p", 0b00), ("yuv444p", 0b10), ("yuv422p", 0b10)])
def test_vp9_segments_have_the_profile_of_the_source(tmp_path, pixel_format, profile_bits):
    options = {"g": "15", "keyint_min": "15", "cpu-used": "8", "deadline": "realtime", "b": "1M"}
    source = make_clip(
        tmp_path / "in.webm", make_scrolling_frame, FRAME_COUNT, FPS, "libvpx-vp9", pixel_format, options
    )
    output = splice_clip(source)
    # profile_low_bit and profile_high_bit follow the two bits of frame_marker.
    assert {data[0] >> 4 & 0b11 for _, data in read_packets(output, "video")} == {profile_bits}
    assert {frame.format.name for frame in decode_frames(output)} == {pixel_format}
