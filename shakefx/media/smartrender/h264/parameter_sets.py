"""Parse and rewrite H.264 sequence and picture parameter sets (sections 7.3.2.1 and 7.3.2.2)."""

from collections.abc import Iterable
from dataclasses import dataclass

from shakefx.media.nal import BitstreamError
from shakefx.media.smartrender.bitstream import (
    BitReader,
    add_emulation_prevention,
    pack_bits,
    remove_emulation_prevention,
    u,
    ue,
)
from shakefx.media.smartrender.h264.vui import Vui, build_vui_ending, read_vui_parameters

BASELINE_PROFILE = 66
MAIN_PROFILE = 77
HIGH_PROFILE = 100
X264_PROFILE_NAMES = {
    BASELINE_PROFILE: "baseline",
    MAIN_PROFILE: "main",
    HIGH_PROFILE: "high",
    110: "high10",
    122: "high422",
    244: "high444",
}
_CONSTRAINT_SET_COUNT = 6
_CHROMA_420 = 1
_CHROMA_444 = 3
_MAX_COUNTER_BITS = 16  # of frame_num and pic_order_cnt_lsb
_EMPTY_VUI_START = "00000"  # the present flags of aspect ratio, overscan, signal type, chroma location and timing
_RBSP_STOP_ONE_BIT = "1"


@dataclass(frozen=True)
class Sps:
    seq_parameter_set_id: int
    profile_idc: int
    constraint_sets: frozenset[int]  # each N for which constraint_setN_flag is 1
    level_idc: int
    chroma_format_idc: int
    bit_depth: int
    log2_max_frame_num: int
    log2_max_pic_order_cnt_lsb: int  # 0 for pic_order_cnt_type 2, which derives the POC from frame_num
    max_num_ref_frames: int
    pic_width_in_mbs: int
    pic_height_in_mbs: int
    direct_8x8_inference_flag: bool
    frame_crop_offsets: tuple[int, ...]  # left, right, top, bottom
    vui: Vui

    @property
    def pic_size_in_mbs(self) -> int:
        return self.pic_width_in_mbs * self.pic_height_in_mbs

    @property
    def picture_format(self) -> tuple[object, ...]:
        """The values that the encoder's SPS must share with the source's."""
        return (
            self.chroma_format_idc,
            self.bit_depth,
            self.pic_width_in_mbs,
            self.pic_height_in_mbs,
            self.frame_crop_offsets,
        )


@dataclass(frozen=True)
class Pps:
    """The elements that determine the syntax of a slice header."""

    pic_parameter_set_id: int
    entropy_coding_mode_flag: bool  # CABAC if set, else CAVLC
    bottom_field_pic_order_in_frame_present_flag: bool
    num_ref_idx_default_active: tuple[int, int]  # for lists 0 and 1
    weighted_pred_flag: bool
    weighted_bipred_idc: int
    deblocking_filter_control_present_flag: bool
    redundant_pic_cnt_present_flag: bool


def parse_sps(unit: bytes) -> Sps:
    """Parse an SPS. Raise BitstreamError if it enables a feature that splicing does not support."""
    return _read_sps(BitReader(remove_emulation_prevention(unit)))


def rewrite_sps(unit: bytes, level_idc: int, max_num_reorder_frames: int, max_dec_frame_buffering: int) -> bytes:
    """Return the SPS `unit` with this level and these limits.

    The HRD parameters and pic_struct_present_flag are cleared, because re-encoded frames have no timing SEI.
    """
    reader = BitReader(remove_emulation_prevention(unit))
    sps = _read_sps(reader)
    replacements = {"level_idc": u(level_idc, 8), "vui_parameters_present_flag": "1"}
    if sps.profile_idc < HIGH_PROFILE:
        replacements["constraint_set3_flag"] = "0"  # it would turn level 1.1 into level 1b
    element_names = [name for name, _ in reader.elements]
    if "nal_hrd_parameters_present_flag" in element_names:
        del reader.elements[element_names.index("nal_hrd_parameters_present_flag") :]
        bits = reader.serialize_elements(**replacements)
    else:
        bits = reader.serialize_elements(**replacements) + _EMPTY_VUI_START
    bits += build_vui_ending(max_num_reorder_frames, max_dec_frame_buffering) + _RBSP_STOP_ONE_BIT
    return add_emulation_prevention(pack_bits(bits))


def parse_pps_units(units: Iterable[bytes]) -> dict[int, Pps]:
    """Parse PPS `units`, and return them by pic_parameter_set_id."""
    parsed_sets = (_read_pps(BitReader(remove_emulation_prevention(unit))) for unit in units)
    return {pps.pic_parameter_set_id: pps for pps in parsed_sets}


def replace_sps_id(pps_unit: bytes, seq_parameter_set_id: int) -> bytes:
    """Return `pps_unit` changed to refer to another SPS."""
    reader = BitReader(remove_emulation_prevention(pps_unit))
    reader.u("nal_unit_header", 8)
    reader.ue("pic_parameter_set_id")
    reader.ue("seq_parameter_set_id")
    bits = reader.serialize_elements(seq_parameter_set_id=ue(seq_parameter_set_id)) + reader.get_remaining_bits()
    return add_emulation_prevention(pack_bits(bits))


def _read_sps(reader: BitReader) -> Sps:
    reader.u("nal_unit_header", 8)
    profile_idc = reader.u("profile_idc", 8)
    constraint_sets = frozenset(
        index for index in range(_CONSTRAINT_SET_COUNT) if reader.flag(f"constraint_set{index}_flag")
    )
    reader.u("reserved_zero_2bits", 2)
    level_idc = reader.u("level_idc", 8)
    seq_parameter_set_id = reader.ue("seq_parameter_set_id")
    if profile_idc not in X264_PROFILE_NAMES:
        raise BitstreamError(f"its H.264 profile is not supported (profile_idc {profile_idc})")
    chroma_format_idc = _CHROMA_420
    bit_depth = 8
    if profile_idc >= HIGH_PROFILE:
        chroma_format_idc, bit_depth = _read_high_profile_elements(reader)
    log2_max_frame_num = reader.ue("log2_max_frame_num_minus4") + 4
    pic_order_cnt_type = reader.ue("pic_order_cnt_type")
    if pic_order_cnt_type == 0:
        log2_max_pic_order_cnt_lsb = reader.ue("log2_max_pic_order_cnt_lsb_minus4") + 4
    elif pic_order_cnt_type == 2:
        log2_max_pic_order_cnt_lsb = 0
    else:
        raise BitstreamError(f"its pic_order_cnt_type is {pic_order_cnt_type} (expected 0 or 2)")
    if max(log2_max_frame_num, log2_max_pic_order_cnt_lsb) > _MAX_COUNTER_BITS:
        raise BitstreamError(f"its frame_num or pic_order_cnt_lsb has more than {_MAX_COUNTER_BITS} bits")
    max_num_ref_frames = reader.ue("max_num_ref_frames")
    reader.flag("gaps_in_frame_num_value_allowed_flag")
    pic_width_in_mbs = reader.ue("pic_width_in_mbs_minus1") + 1
    pic_height_in_map_units = reader.ue("pic_height_in_map_units_minus1") + 1
    if not reader.flag("frame_mbs_only_flag"):
        raise BitstreamError("it is interlaced")
    direct_8x8_inference_flag = reader.flag("direct_8x8_inference_flag")
    frame_crop_offsets = (0, 0, 0, 0)
    if reader.flag("frame_cropping_flag"):
        frame_crop_offsets = (
            reader.ue("frame_crop_left_offset"),
            reader.ue("frame_crop_right_offset"),
            reader.ue("frame_crop_top_offset"),
            reader.ue("frame_crop_bottom_offset"),
        )
    vui = read_vui_parameters(reader) if reader.flag("vui_parameters_present_flag") else Vui()
    return Sps(
        seq_parameter_set_id=seq_parameter_set_id,
        profile_idc=profile_idc,
        constraint_sets=constraint_sets,
        level_idc=level_idc,
        chroma_format_idc=chroma_format_idc,
        bit_depth=bit_depth,
        log2_max_frame_num=log2_max_frame_num,
        log2_max_pic_order_cnt_lsb=log2_max_pic_order_cnt_lsb,
        max_num_ref_frames=max_num_ref_frames,
        pic_width_in_mbs=pic_width_in_mbs,
        pic_height_in_mbs=pic_height_in_map_units,  # equal, with frame_mbs_only_flag
        direct_8x8_inference_flag=direct_8x8_inference_flag,
        frame_crop_offsets=frame_crop_offsets,
        vui=vui,
    )


def _read_high_profile_elements(reader: BitReader) -> tuple[int, int]:
    """Return chroma_format_idc and the bit depth."""
    chroma_format_idc = reader.ue("chroma_format_idc")
    if chroma_format_idc > _CHROMA_444:
        raise BitstreamError(f"its chroma_format_idc is {chroma_format_idc} (expected 0 to {_CHROMA_444})")
    if chroma_format_idc == _CHROMA_444 and reader.flag("separate_colour_plane_flag"):
        raise BitstreamError("its color planes are coded separately")
    bit_depth_luma = reader.ue("bit_depth_luma_minus8") + 8
    bit_depth_chroma = reader.ue("bit_depth_chroma_minus8") + 8
    if bit_depth_luma != bit_depth_chroma or bit_depth_luma not in (8, 10):
        raise BitstreamError(
            f"it has {bit_depth_luma}-bit luma and {bit_depth_chroma}-bit chroma (expected both 8 or both 10)"
        )
    if reader.flag("qpprime_y_zero_transform_bypass_flag"):
        raise BitstreamError("it is lossless")
    if reader.flag("seq_scaling_matrix_present_flag"):
        raise BitstreamError("its SPS has scaling matrices")
    return chroma_format_idc, bit_depth_luma


def _read_pps(reader: BitReader) -> Pps:
    reader.u("nal_unit_header", 8)
    pic_parameter_set_id = reader.ue("pic_parameter_set_id")
    reader.ue("seq_parameter_set_id")
    entropy_coding_mode_flag = reader.flag("entropy_coding_mode_flag")
    bottom_field_pic_order_in_frame_present_flag = reader.flag("bottom_field_pic_order_in_frame_present_flag")
    if reader.ue("num_slice_groups_minus1"):
        raise BitstreamError("it has slice groups")
    num_ref_idx_l0_default_active = reader.ue("num_ref_idx_l0_default_active_minus1") + 1
    num_ref_idx_l1_default_active = reader.ue("num_ref_idx_l1_default_active_minus1") + 1
    weighted_pred_flag = reader.flag("weighted_pred_flag")
    weighted_bipred_idc = reader.u("weighted_bipred_idc", 2)
    reader.se("pic_init_qp_minus26")
    reader.se("pic_init_qs_minus26")
    reader.se("chroma_qp_index_offset")
    deblocking_filter_control_present_flag = reader.flag("deblocking_filter_control_present_flag")
    reader.flag("constrained_intra_pred_flag")
    redundant_pic_cnt_present_flag = reader.flag("redundant_pic_cnt_present_flag")
    return Pps(
        pic_parameter_set_id=pic_parameter_set_id,
        entropy_coding_mode_flag=entropy_coding_mode_flag,
        bottom_field_pic_order_in_frame_present_flag=bottom_field_pic_order_in_frame_present_flag,
        num_ref_idx_default_active=(num_ref_idx_l0_default_active, num_ref_idx_l1_default_active),
        weighted_pred_flag=weighted_pred_flag,
        weighted_bipred_idc=weighted_bipred_idc,
        deblocking_filter_control_present_flag=deblocking_filter_control_present_flag,
        redundant_pic_cnt_present_flag=redundant_pic_cnt_present_flag,
    )
