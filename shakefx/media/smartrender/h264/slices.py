"""Parse and serialize the slice headers of progressive frames (section 7.3.3), so that slices can be renumbered."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from shakefx.media.nal import BitstreamError, H264NalType
from shakefx.media.smartrender.bitstream import (
    BitReader,
    add_emulation_prevention,
    pack_bits,
    remove_emulation_prevention,
    replace_leading_bits,
    u,
    ue,
)
from shakefx.media.smartrender.h264.parameter_sets import Pps, Sps

MAX_HEADER_BYTES = 400  # enough for a pred_weight_table() of 16 references

# slice_type, modulo _SLICE_TYPE_COUNT
P_SLICE = 0
B_SLICE = 1
I_SLICE = 2
_SLICE_TYPE_COUNT = 5
_REF_PIC_LIST_COUNTS = {I_SLICE: 0, P_SLICE: 1, B_SLICE: 2}

# modification_of_pic_nums_idc
_SUBTRACT_PIC_NUM = 0
_ADD_PIC_NUM = 1
_END_OF_MODIFICATIONS = 3

# memory_management_control_operation
_MMCO_END = 0
_MMCO_UNMARK_SHORT_TERM = 1

_MAX_NUM_REF_IDX_ACTIVE = 32
_EXPLICIT_WEIGHTED_BIPRED = 1
_DEBLOCKING_DISABLED = 1


@dataclass(frozen=True)
class Slice:
    """A slice header and its data. The `_bits` fields hold runs of elements that are copied unchanged.

    A distance is this picture's frame_num minus that of a reference picture.
    """

    nal_ref_idc: int
    slice_type: int
    address_bits: str  # first_mb_in_slice to pic_parameter_set_id
    frame_num: int
    idr_pic_id: int | None  # None unless this is an IDR slice
    pic_order_cnt_lsb: int
    prediction_bits: str  # delta_pic_order_cnt_bottom to num_ref_idx_l1_active_minus1
    ref_pic_list_modifications: Sequence[Sequence[int]]  # for each list, the distances that are moved to its front
    pred_weight_table_bits: str
    mmco_unmark_distances: Sequence[int] | None  # None for sliding window marking
    coding_bits: str  # cabac_init_idc to slice_beta_offset_div2
    is_cabac: bool
    rbsp: bytes  # the whole original NAL unit, without emulation prevention bytes
    data_bit_offset: int  # of slice_data() in `rbsp`


def parse_slice(unit: bytes, sps: Sps, pps_by_id: Mapping[int, Pps]) -> Slice:
    rbsp = remove_emulation_prevention(unit)
    reader = BitReader(rbsp[:MAX_HEADER_BYTES])
    reader.flag("forbidden_zero_bit")
    nal_ref_idc = reader.u("nal_ref_idc", 2)
    is_idr = reader.u("nal_unit_type", 5) == H264NalType.IDR_SLICE

    start = reader.bit_offset
    reader.ue("first_mb_in_slice")
    slice_type = reader.ue("slice_type") % _SLICE_TYPE_COUNT
    pic_parameter_set_id = reader.ue("pic_parameter_set_id")
    address_bits = reader.get_bits_since(start)
    if slice_type not in _REF_PIC_LIST_COUNTS:
        raise BitstreamError("it has SP or SI slices")
    if pic_parameter_set_id not in pps_by_id:
        raise BitstreamError(f"a slice refers to PPS {pic_parameter_set_id}, which is not in the extradata")
    pps = pps_by_id[pic_parameter_set_id]

    frame_num = reader.u("frame_num", sps.log2_max_frame_num)
    idr_pic_id = reader.ue("idr_pic_id") if is_idr else None
    pic_order_cnt_lsb = reader.u("pic_order_cnt_lsb", sps.log2_max_pic_order_cnt_lsb)

    start = reader.bit_offset
    num_ref_idx_active = _read_prediction_elements(reader, slice_type, sps, pps)
    prediction_bits = reader.get_bits_since(start)
    ref_pic_list_modifications = [_read_ref_pic_list_modification(reader, sps) for _ in num_ref_idx_active]

    start = reader.bit_offset
    if (pps.weighted_pred_flag and slice_type == P_SLICE) or (
        pps.weighted_bipred_idc == _EXPLICIT_WEIGHTED_BIPRED and slice_type == B_SLICE
    ):
        _read_pred_weight_table(reader, num_ref_idx_active, sps)
    pred_weight_table_bits = reader.get_bits_since(start)
    mmco_unmark_distances = _read_dec_ref_pic_marking(reader, is_idr) if nal_ref_idc else None

    start = reader.bit_offset
    _read_coding_elements(reader, slice_type, pps)
    return Slice(
        nal_ref_idc=nal_ref_idc,
        slice_type=slice_type,
        address_bits=address_bits,
        frame_num=frame_num,
        idr_pic_id=idr_pic_id,
        pic_order_cnt_lsb=pic_order_cnt_lsb,
        prediction_bits=prediction_bits,
        ref_pic_list_modifications=ref_pic_list_modifications,
        pred_weight_table_bits=pred_weight_table_bits,
        mmco_unmark_distances=mmco_unmark_distances,
        coding_bits=reader.get_bits_since(start),
        is_cabac=pps.entropy_coding_mode_flag,
        rbsp=rbsp,
        data_bit_offset=reader.bit_offset,
    )


def serialize_slice(coded_slice: Slice, sps: Sps) -> bytes:
    """Return the NAL unit of `coded_slice` under `sps`, which may differ from the SPS that it was parsed with."""
    idr_pic_id = coded_slice.idr_pic_id
    nal_unit_type = H264NalType.NON_IDR_SLICE if idr_pic_id is None else H264NalType.IDR_SLICE
    header_bits = "".join(
        [
            "0",  # forbidden_zero_bit
            u(coded_slice.nal_ref_idc, 2),
            u(nal_unit_type, 5),
            coded_slice.address_bits,
            u(coded_slice.frame_num, sps.log2_max_frame_num),
            "" if idr_pic_id is None else ue(idr_pic_id),
            u(coded_slice.pic_order_cnt_lsb, sps.log2_max_pic_order_cnt_lsb),
            coded_slice.prediction_bits,
            *(_build_ref_pic_list_modification(distances, sps) for distances in coded_slice.ref_pic_list_modifications),
            coded_slice.pred_weight_table_bits,
            _build_dec_ref_pic_marking(coded_slice) if coded_slice.nal_ref_idc else "",
            coded_slice.coding_bits,
        ]
    )
    if coded_slice.is_cabac:  # cabac_alignment_one_bit aligns the slice data to a byte
        slice_data = coded_slice.rbsp[math.ceil(coded_slice.data_bit_offset / 8) :]
        return add_emulation_prevention(pack_bits(header_bits, alignment_bit="1") + slice_data)
    return add_emulation_prevention(replace_leading_bits(coded_slice.rbsp, coded_slice.data_bit_offset, header_bits))


def _read_prediction_elements(reader: BitReader, slice_type: int, sps: Sps, pps: Pps) -> list[int]:
    """Return the length of each reference picture list."""
    if sps.log2_max_pic_order_cnt_lsb and pps.bottom_field_pic_order_in_frame_present_flag:
        reader.se("delta_pic_order_cnt_bottom")
    if pps.redundant_pic_cnt_present_flag:
        reader.ue("redundant_pic_cnt")
    if slice_type == B_SLICE:
        reader.flag("direct_spatial_mv_pred_flag")
    list_count = _REF_PIC_LIST_COUNTS[slice_type]
    if list_count and reader.flag("num_ref_idx_active_override_flag"):
        num_ref_idx_active = [reader.ue(f"num_ref_idx_l{index}_active_minus1") + 1 for index in range(list_count)]
    else:
        num_ref_idx_active = list(pps.num_ref_idx_default_active[:list_count])
    if any(length > _MAX_NUM_REF_IDX_ACTIVE for length in num_ref_idx_active):
        raise BitstreamError(f"a slice has more than {_MAX_NUM_REF_IDX_ACTIVE} references in one list")
    return num_ref_idx_active


def _read_ref_pic_list_modification(reader: BitReader, sps: Sps) -> list[int]:
    """Return the distances of the pictures that are moved to the front of one list."""
    if not reader.flag("ref_pic_list_modification_flag"):
        return []
    distances = []
    distance = 0
    while (operation := reader.ue("modification_of_pic_nums_idc")) != _END_OF_MODIFICATIONS:
        if operation not in (_SUBTRACT_PIC_NUM, _ADD_PIC_NUM):
            raise BitstreamError("it uses long-term reference pictures")
        abs_diff_pic_num = reader.ue("abs_diff_pic_num_minus1") + 1
        distance += abs_diff_pic_num if operation == _SUBTRACT_PIC_NUM else -abs_diff_pic_num
        distance %= 2**sps.log2_max_frame_num
        distances.append(distance)
    return distances


def _build_ref_pic_list_modification(distances: Sequence[int], sps: Sps) -> str:
    if not distances:
        return "0"  # ref_pic_list_modification_flag
    bits = "1"
    for previous_distance, distance in pairwise([0, *distances]):
        if distance < previous_distance:
            bits += ue(_ADD_PIC_NUM) + ue(previous_distance - distance - 1)
        else:  # the same picture twice is coded as a difference of MaxPicNum
            bits += ue(_SUBTRACT_PIC_NUM) + ue((distance - previous_distance - 1) % 2**sps.log2_max_frame_num)
    return bits + ue(_END_OF_MODIFICATIONS)


def _read_pred_weight_table(reader: BitReader, num_ref_idx_active: Sequence[int], sps: Sps) -> None:
    reader.ue("luma_log2_weight_denom")
    if sps.chroma_format_idc:
        reader.ue("chroma_log2_weight_denom")
    for _ in range(sum(num_ref_idx_active)):
        if reader.flag("luma_weight_flag"):
            reader.se("luma_weight")
            reader.se("luma_offset")
        if sps.chroma_format_idc and reader.flag("chroma_weight_flag"):
            for _plane in ("cb", "cr"):
                reader.se("chroma_weight")
                reader.se("chroma_offset")


def _read_dec_ref_pic_marking(reader: BitReader, is_idr: bool) -> list[int] | None:
    """Return the distances of the pictures that are marked as unused, or None without adaptive marking."""
    if is_idr:
        reader.flag("no_output_of_prior_pics_flag")
        reader.flag("long_term_reference_flag")
        return None
    if not reader.flag("adaptive_ref_pic_marking_mode_flag"):
        return None
    distances = []
    while (operation := reader.ue("memory_management_control_operation")) != _MMCO_END:
        if operation != _MMCO_UNMARK_SHORT_TERM:
            raise BitstreamError(f"it uses long-term reference pictures or a reset (MMCO {operation})")
        distances.append(reader.ue("difference_of_pic_nums_minus1") + 1)
    return distances


def _build_dec_ref_pic_marking(coded_slice: Slice) -> str:
    if coded_slice.idr_pic_id is not None:
        return "00"  # no_output_of_prior_pics_flag and long_term_reference_flag
    if coded_slice.mmco_unmark_distances is None:
        return "0"  # adaptive_ref_pic_marking_mode_flag
    bits = "1"
    for distance in coded_slice.mmco_unmark_distances:
        bits += ue(_MMCO_UNMARK_SHORT_TERM) + ue(distance - 1)
    return bits + ue(_MMCO_END)


def _read_coding_elements(reader: BitReader, slice_type: int, pps: Pps) -> None:
    if pps.entropy_coding_mode_flag and slice_type != I_SLICE:
        reader.ue("cabac_init_idc")
    reader.se("slice_qp_delta")
    if pps.deblocking_filter_control_present_flag:
        disable_deblocking_filter_idc = reader.ue("disable_deblocking_filter_idc")
        if disable_deblocking_filter_idc != _DEBLOCKING_DISABLED:
            reader.se("slice_alpha_c0_offset_div2")
            reader.se("slice_beta_offset_div2")
