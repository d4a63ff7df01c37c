"""Read and build the vui_parameters() of an H.264 SPS (section E.1)."""

from typing import NamedTuple

from shakefx.media.smartrender.bitstream import BitReader, ue

_EXTENDED_SAR = 255
_LOG2_MAX_MV_LENGTH = 15


class Vui(NamedTuple):
    requires_timing_sei: bool = False  # on every picture
    max_num_reorder_frames: int | None = None
    max_dec_frame_buffering: int | None = None


def read_vui_parameters(reader: BitReader) -> Vui:
    if reader.flag("aspect_ratio_info_present_flag") and reader.u("aspect_ratio_idc", 8) == _EXTENDED_SAR:
        reader.u("sar_width", 16)
        reader.u("sar_height", 16)
    if reader.flag("overscan_info_present_flag"):
        reader.flag("overscan_appropriate_flag")
    if reader.flag("video_signal_type_present_flag"):
        reader.u("video_format", 3)
        reader.flag("video_full_range_flag")
        if reader.flag("colour_description_present_flag"):
            reader.u("colour_primaries", 8)
            reader.u("transfer_characteristics", 8)
            reader.u("matrix_coefficients", 8)
    if reader.flag("chroma_loc_info_present_flag"):
        reader.ue("chroma_sample_loc_type_top_field")
        reader.ue("chroma_sample_loc_type_bottom_field")
    if reader.flag("timing_info_present_flag"):
        reader.u("num_units_in_tick", 32)
        reader.u("time_scale", 32)
        reader.flag("fixed_frame_rate_flag")
    if has_nal_hrd := reader.flag("nal_hrd_parameters_present_flag"):
        _read_hrd_parameters(reader)
    if has_vcl_hrd := reader.flag("vcl_hrd_parameters_present_flag"):
        _read_hrd_parameters(reader)
    if has_nal_hrd or has_vcl_hrd:
        reader.flag("low_delay_hrd_flag")
    requires_timing_sei = reader.flag("pic_struct_present_flag") or has_nal_hrd or has_vcl_hrd
    if not reader.flag("bitstream_restriction_flag"):
        return Vui(requires_timing_sei)
    reader.flag("motion_vectors_over_pic_boundaries_flag")
    reader.ue("max_bytes_per_pic_denom")
    reader.ue("max_bits_per_mb_denom")
    reader.ue("log2_max_mv_length_horizontal")
    reader.ue("log2_max_mv_length_vertical")
    max_num_reorder_frames = reader.ue("max_num_reorder_frames")
    max_dec_frame_buffering = reader.ue("max_dec_frame_buffering")
    return Vui(requires_timing_sei, max_num_reorder_frames, max_dec_frame_buffering)


def build_vui_ending(max_num_reorder_frames: int, max_dec_frame_buffering: int) -> str:
    """Return the bits from nal_hrd_parameters_present_flag on: no HRD, no pic_struct, and these two limits."""
    elements = {
        "nal_hrd_parameters_present_flag": "0",
        "vcl_hrd_parameters_present_flag": "0",
        "pic_struct_present_flag": "0",
        "bitstream_restriction_flag": "1",
        "motion_vectors_over_pic_boundaries_flag": "1",
        "max_bytes_per_pic_denom": ue(0),
        "max_bits_per_mb_denom": ue(0),
        "log2_max_mv_length_horizontal": ue(_LOG2_MAX_MV_LENGTH),
        "log2_max_mv_length_vertical": ue(_LOG2_MAX_MV_LENGTH),
        "max_num_reorder_frames": ue(max_num_reorder_frames),
        "max_dec_frame_buffering": ue(max_dec_frame_buffering),
    }
    return "".join(elements.values())


def _read_hrd_parameters(reader: BitReader) -> None:
    cpb_cnt = reader.ue("cpb_cnt_minus1") + 1
    reader.u("bit_rate_scale", 4)
    reader.u("cpb_size_scale", 4)
    for _ in range(cpb_cnt):
        reader.ue("bit_rate_value_minus1")
        reader.ue("cpb_size_value_minus1")
        reader.flag("cbr_flag")
    reader.u("initial_cpb_removal_delay_length_minus1", 5)
    reader.u("cpb_removal_delay_length_minus1", 5)
    reader.u("dpb_output_delay_length_minus1", 5)
    reader.u("time_offset_length", 5)
