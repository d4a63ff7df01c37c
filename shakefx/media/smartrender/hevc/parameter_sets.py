"""Parse an HEVC sequence parameter set (section 7.3.2.2)."""

from dataclasses import dataclass
from typing import NamedTuple

from shakefx.media.nal import BitstreamError
from shakefx.media.smartrender.bitstream import BitReader, remove_emulation_prevention

_MAIN_PROFILE = 1
_MAIN_10_PROFILE = 2
_CHROMA_420 = 1
_SUB_LAYER_PROFILE_BITS = 88
_MAX_SUB_LAYERS = 8
_MAX_DPB_SIZE = 16
_MAX_SHORT_TERM_REF_PIC_SETS = 64
_MAX_POC_LSB_BITS = 16
_MAX_LOG2_BLOCK_SIZE = 6


class SpsTools(NamedTuple):
    """The elements that determine how slice data is decoded. A segment must be encoded with the source's values."""

    chroma_format_idc: int
    coded_size: tuple[int, int]
    bit_depth_luma: int
    bit_depth_chroma: int
    min_cb_log2_size: int
    ctb_log2_size: int
    min_tb_log2_size: int
    max_tb_log2_size: int
    max_transform_hierarchy_depth_inter: int
    max_transform_hierarchy_depth_intra: int
    scaling_list_enabled_flag: bool
    amp_enabled_flag: bool
    sps_temporal_mvp_enabled_flag: bool
    strong_intra_smoothing_enabled_flag: bool


@dataclass(frozen=True)
class Sps:
    sps_seq_parameter_set_id: int
    sps_max_sub_layers: int
    sps_temporal_id_nesting_flag: bool
    general_profile_tier_level_bits: str
    general_tier_flag: bool  # High tier if set, else Main
    general_level_idc: int
    log2_max_pic_order_cnt_lsb: int
    sps_max_dec_pic_buffering_minus1: int  # which is the maximum number of reference pictures
    sps_max_num_reorder_pics: int
    sps_max_latency_pictures: int | None  # None if there is no limit
    sample_adaptive_offset_enabled_flag: bool
    num_short_term_ref_pic_sets: int
    num_long_term_ref_pics_sps: int | None  # None unless long_term_ref_pics_present_flag is set
    tools: SpsTools


def parse_sps(unit: bytes) -> Sps:
    """Parse an SPS up to its VUI. Raise BitstreamError if it enables a feature that splicing does not support."""
    reader = BitReader(remove_emulation_prevention(unit))
    reader.u("nal_unit_header", 16)
    reader.u("sps_video_parameter_set_id", 4)
    sps_max_sub_layers = reader.u("sps_max_sub_layers_minus1", 3) + 1
    sps_temporal_id_nesting_flag = reader.flag("sps_temporal_id_nesting_flag")
    start = reader.bit_offset
    general_tier_flag, general_level_idc = _read_general_profile_tier_level(reader)
    general_profile_tier_level_bits = reader.get_bits_since(start)
    _read_sub_layer_profile_tier_levels(reader, sps_max_sub_layers)
    sps_seq_parameter_set_id = reader.ue("sps_seq_parameter_set_id")
    chroma_format_idc = reader.ue("chroma_format_idc")
    if chroma_format_idc != _CHROMA_420:
        raise BitstreamError("its chroma subsampling is not 4:2:0")
    pic_width_in_luma_samples = reader.ue("pic_width_in_luma_samples")
    pic_height_in_luma_samples = reader.ue("pic_height_in_luma_samples")
    if reader.flag("conformance_window_flag"):
        _read_conformance_window(reader)
    bit_depth_luma = reader.ue("bit_depth_luma_minus8") + 8
    bit_depth_chroma = reader.ue("bit_depth_chroma_minus8") + 8
    log2_max_pic_order_cnt_lsb = reader.ue("log2_max_pic_order_cnt_lsb_minus4") + 4
    if log2_max_pic_order_cnt_lsb > _MAX_POC_LSB_BITS:
        raise BitstreamError(f"its slice_pic_order_cnt_lsb has more than {_MAX_POC_LSB_BITS} bits")

    ordering_info_count = sps_max_sub_layers if reader.flag("sps_sub_layer_ordering_info_present_flag") else 1
    for _ in range(ordering_info_count):  # the values of the highest sub-layer are kept
        sps_max_dec_pic_buffering_minus1 = reader.ue("sps_max_dec_pic_buffering_minus1")
        sps_max_num_reorder_pics = reader.ue("sps_max_num_reorder_pics")
        sps_max_latency_increase_plus1 = reader.ue("sps_max_latency_increase_plus1")
    sps_max_latency_pictures = None
    if sps_max_latency_increase_plus1:
        sps_max_latency_pictures = sps_max_num_reorder_pics + sps_max_latency_increase_plus1 - 1

    min_cb_log2_size = reader.ue("log2_min_luma_coding_block_size_minus3") + 3
    ctb_log2_size = reader.ue("log2_diff_max_min_luma_coding_block_size") + min_cb_log2_size
    min_tb_log2_size = reader.ue("log2_min_luma_transform_block_size_minus2") + 2
    max_tb_log2_size = reader.ue("log2_diff_max_min_luma_transform_block_size") + min_tb_log2_size
    if max(ctb_log2_size, max_tb_log2_size) > _MAX_LOG2_BLOCK_SIZE:
        raise BitstreamError(f"its coding or transform blocks are wider than {2**_MAX_LOG2_BLOCK_SIZE} pixels")
    max_transform_hierarchy_depth_inter = reader.ue("max_transform_hierarchy_depth_inter")
    max_transform_hierarchy_depth_intra = reader.ue("max_transform_hierarchy_depth_intra")
    scaling_list_enabled_flag = reader.flag("scaling_list_enabled_flag")
    if scaling_list_enabled_flag and reader.flag("sps_scaling_list_data_present_flag"):
        raise BitstreamError("its SPS has custom scaling lists")
    amp_enabled_flag = reader.flag("amp_enabled_flag")
    sample_adaptive_offset_enabled_flag = reader.flag("sample_adaptive_offset_enabled_flag")
    if reader.flag("pcm_enabled_flag"):
        raise BitstreamError("its SPS enables PCM blocks")

    num_short_term_ref_pic_sets = reader.ue("num_short_term_ref_pic_sets")
    _read_st_ref_pic_sets(reader, num_short_term_ref_pic_sets)
    num_long_term_ref_pics_sps = None
    if reader.flag("long_term_ref_pics_present_flag"):
        num_long_term_ref_pics_sps = reader.ue("num_long_term_ref_pics_sps")
        for _ in range(num_long_term_ref_pics_sps):
            reader.u("lt_ref_pic_poc_lsb_sps", log2_max_pic_order_cnt_lsb)
            reader.flag("used_by_curr_pic_lt_sps_flag")
    sps_temporal_mvp_enabled_flag = reader.flag("sps_temporal_mvp_enabled_flag")
    strong_intra_smoothing_enabled_flag = reader.flag("strong_intra_smoothing_enabled_flag")
    return Sps(
        sps_seq_parameter_set_id=sps_seq_parameter_set_id,
        sps_max_sub_layers=sps_max_sub_layers,
        sps_temporal_id_nesting_flag=sps_temporal_id_nesting_flag,
        general_profile_tier_level_bits=general_profile_tier_level_bits,
        general_tier_flag=general_tier_flag,
        general_level_idc=general_level_idc,
        log2_max_pic_order_cnt_lsb=log2_max_pic_order_cnt_lsb,
        sps_max_dec_pic_buffering_minus1=sps_max_dec_pic_buffering_minus1,
        sps_max_num_reorder_pics=sps_max_num_reorder_pics,
        sps_max_latency_pictures=sps_max_latency_pictures,
        sample_adaptive_offset_enabled_flag=sample_adaptive_offset_enabled_flag,
        num_short_term_ref_pic_sets=num_short_term_ref_pic_sets,
        num_long_term_ref_pics_sps=num_long_term_ref_pics_sps,
        tools=SpsTools(
            chroma_format_idc=chroma_format_idc,
            coded_size=(pic_width_in_luma_samples, pic_height_in_luma_samples),
            bit_depth_luma=bit_depth_luma,
            bit_depth_chroma=bit_depth_chroma,
            min_cb_log2_size=min_cb_log2_size,
            ctb_log2_size=ctb_log2_size,
            min_tb_log2_size=min_tb_log2_size,
            max_tb_log2_size=max_tb_log2_size,
            max_transform_hierarchy_depth_inter=max_transform_hierarchy_depth_inter,
            max_transform_hierarchy_depth_intra=max_transform_hierarchy_depth_intra,
            scaling_list_enabled_flag=scaling_list_enabled_flag,
            amp_enabled_flag=amp_enabled_flag,
            sps_temporal_mvp_enabled_flag=sps_temporal_mvp_enabled_flag,
            strong_intra_smoothing_enabled_flag=strong_intra_smoothing_enabled_flag,
        ),
    )


def read_explicit_st_ref_pic_set(reader: BitReader) -> list[int]:
    """Read an st_ref_pic_set() that is not predicted from another, and return the POC delta of each picture."""
    num_negative_pics = reader.ue("num_negative_pics")
    num_positive_pics = reader.ue("num_positive_pics")
    if num_negative_pics + num_positive_pics > _MAX_DPB_SIZE:
        raise BitstreamError(f"a reference picture set has more than {_MAX_DPB_SIZE} pictures")
    poc_deltas = []
    poc_delta = 0
    for _ in range(num_negative_pics):
        poc_delta -= reader.ue("delta_poc_s0_minus1") + 1
        reader.flag("used_by_curr_pic_s0_flag")
        poc_deltas.append(poc_delta)
    poc_delta = 0
    for _ in range(num_positive_pics):
        poc_delta += reader.ue("delta_poc_s1_minus1") + 1
        reader.flag("used_by_curr_pic_s1_flag")
        poc_deltas.append(poc_delta)
    return poc_deltas


def _read_general_profile_tier_level(reader: BitReader) -> tuple[bool, int]:
    """Return general_tier_flag and general_level_idc."""
    reader.u("general_profile_space", 2)
    general_tier_flag = reader.flag("general_tier_flag")
    general_profile_idc = reader.u("general_profile_idc", 5)
    if general_profile_idc not in (_MAIN_PROFILE, _MAIN_10_PROFILE):
        raise BitstreamError(f"its HEVC profile is not Main or Main 10 (general_profile_idc {general_profile_idc})")
    reader.u("general_profile_compatibility_flags", 32)
    reader.flag("general_progressive_source_flag")
    if reader.flag("general_interlaced_source_flag"):
        raise BitstreamError("it is interlaced")
    reader.u("general_constraint_flags", 46)
    general_level_idc = reader.u("general_level_idc", 8)
    return general_tier_flag, general_level_idc


def _read_sub_layer_profile_tier_levels(reader: BitReader, sps_max_sub_layers: int) -> None:
    present_flags = [
        (reader.flag("sub_layer_profile_present_flag"), reader.flag("sub_layer_level_present_flag"))
        for _ in range(sps_max_sub_layers - 1)
    ]
    if present_flags:
        reader.u("reserved_zero_2bits", 2 * (_MAX_SUB_LAYERS - len(present_flags)))
    for has_profile, has_level in present_flags:
        if has_profile:
            reader.u("sub_layer_profile", _SUB_LAYER_PROFILE_BITS)
        if has_level:
            reader.u("sub_layer_level_idc", 8)


def _read_conformance_window(reader: BitReader) -> None:
    conf_win_left_offset = reader.ue("conf_win_left_offset")
    reader.ue("conf_win_right_offset")
    conf_win_top_offset = reader.ue("conf_win_top_offset")
    reader.ue("conf_win_bottom_offset")
    if conf_win_left_offset or conf_win_top_offset:
        raise BitstreamError("its conformance window crops the left or top edge")


def _read_st_ref_pic_sets(reader: BitReader, set_count: int) -> None:
    """Read past the sets. Each may be predicted from the previous one, whose POC deltas then determine its length."""
    if set_count > _MAX_SHORT_TERM_REF_PIC_SETS:
        raise BitstreamError(f"its SPS has more than {_MAX_SHORT_TERM_REF_PIC_SETS} short-term reference picture sets")
    previous_deltas: list[int] = []
    for set_index in range(set_count):
        if set_index > 0 and reader.flag("inter_ref_pic_set_prediction_flag"):
            sign = -1 if reader.flag("delta_rps_sign") else 1
            delta_rps = sign * (reader.ue("abs_delta_rps_minus1") + 1)
            poc_deltas = []
            for previous_delta in (*previous_deltas, 0):
                if reader.flag("used_by_curr_pic_flag") or reader.flag("use_delta_flag"):
                    poc_deltas.append(previous_delta + delta_rps)
        else:
            poc_deltas = read_explicit_st_ref_pic_set(reader)
        negative_deltas = [delta for delta in poc_deltas if delta < 0]
        positive_deltas = [delta for delta in poc_deltas if delta > 0]
        previous_deltas = sorted(negative_deltas, reverse=True) + sorted(positive_deltas)
