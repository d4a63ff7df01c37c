"""Rewrite slice segment headers (section 7.3.6), so that x265's pictures are valid under other parameter sets."""

import math
from typing import NamedTuple

from shakefx.media.nal import BitstreamError, HevcNalType, NalUnit
from shakefx.media.smartrender.bitstream import (
    BitReader,
    add_emulation_prevention,
    pack_bits,
    remove_emulation_prevention,
    se,
    u,
    ue,
)
from shakefx.media.smartrender.hevc import nal_units
from shakefx.media.smartrender.hevc.parameter_sets import Sps, read_explicit_st_ref_pic_set
from shakefx.media.smartrender.hevc.pps import Pps

_MAX_HEADER_BYTES = 1024  # enough for an entry point on each CTB row of the largest picture
_B_SLICE = 0
_I_SLICE = 2
_LUMA_LOG2_WEIGHT_DENOM = 6  # any value gives the same prediction while every weight flag is 0
_LAYER_ID_HIGH_BIT_MASK = 0x01  # in the first byte of a NAL unit header
_NO_OUTPUT_OF_PRIOR_PICS_MASK = 0x40  # in the first byte of an IRAP slice header


class SliceHeaderRewriter(NamedTuple):
    """Reads slice headers under x265's parameter sets, and writes them under the output's. Their tools must agree."""

    encoder_sps: Sps
    encoder_pps: Pps
    output_sps: Sps
    output_pps: Pps

    def rewrite_slice(self, unit: bytes, pic_order_cnt: int) -> bytes:
        """Rewrite a slice that is a whole picture, with one reference per list and no sample adaptive offset."""
        rbsp = remove_emulation_prevention(unit)
        reader = BitReader(rbsp[:_MAX_HEADER_BYTES])
        reader.u("nal_unit_header", 16)
        if not reader.flag("first_slice_segment_in_pic_flag"):
            raise BitstreamError("x265 split a picture into several slices")
        if nal_units.is_irap(unit):
            reader.flag("no_output_of_prior_pics_flag")
        reader.ue("slice_pic_parameter_set_id")
        bits = reader.serialize_elements(
            no_output_of_prior_pics_flag="0", slice_pic_parameter_set_id=ue(self.output_pps.pps_pic_parameter_set_id)
        )
        bits += u(0, self.output_pps.num_extra_slice_header_bits)  # slice_reserved_flag
        slice_type = reader.ue("slice_type")
        bits += ue(slice_type)
        if self.output_pps.output_flag_present_flag:
            bits += "1"  # pic_output_flag

        poc_deltas = []
        slice_temporal_mvp_enabled_flag = False
        if not nal_units.is_idr(unit):
            reader.u("slice_pic_order_cnt_lsb", self.encoder_sps.log2_max_pic_order_cnt_lsb)
            bits += u(pic_order_cnt, self.output_sps.log2_max_pic_order_cnt_lsb)
            poc_deltas = _read_nearest_poc_deltas(reader)
            bits += self._build_ref_pic_set(poc_deltas)
            if self.encoder_sps.tools.sps_temporal_mvp_enabled_flag:
                slice_temporal_mvp_enabled_flag = reader.flag("slice_temporal_mvp_enabled_flag")
                bits += u(slice_temporal_mvp_enabled_flag, 1)
        if self.output_sps.sample_adaptive_offset_enabled_flag:
            bits += "00"  # slice_sao_luma_flag and slice_sao_chroma_flag
        if slice_type != _I_SLICE:
            bits += self._rewrite_prediction(reader, slice_type, len(poc_deltas), slice_temporal_mvp_enabled_flag)
        bits += self._rewrite_quantization_and_filters(reader)
        bits += self._rewrite_entry_points_and_alignment(reader)
        slice_data = rbsp[math.ceil(reader.bit_offset / 8) :]
        return add_emulation_prevention(pack_bits(bits) + slice_data)

    def _build_ref_pic_set(self, poc_deltas: list[int]) -> str:
        """Return the bits of an explicit short-term set with at most one delta of each sign, and no long-term set."""
        sps = self.output_sps
        elements = {
            "short_term_ref_pic_set_sps_flag": "0",
            "inter_ref_pic_set_prediction_flag": "0" if sps.num_short_term_ref_pic_sets else "",
            "num_negative_pics": ue(sum(delta < 0 for delta in poc_deltas)),
            "num_positive_pics": ue(sum(delta > 0 for delta in poc_deltas)),
            "delta_poc_minus1 and used_by_curr_pic_flag": "".join(ue(abs(delta) - 1) + "1" for delta in poc_deltas),
            "num_long_term_sps": ue(0) if sps.num_long_term_ref_pics_sps else "",
            "num_long_term_pics": "" if sps.num_long_term_ref_pics_sps is None else ue(0),
        }
        return "".join(elements.values())

    def _rewrite_prediction(
        self, reader: BitReader, slice_type: int, num_pic_total_curr: int, slice_temporal_mvp_enabled_flag: bool
    ) -> str:
        pps = self.output_pps
        is_b_slice = slice_type == _B_SLICE
        list_count = 2 if is_b_slice else 1
        if reader.flag("num_ref_idx_active_override_flag"):
            raise BitstreamError("x265 used more than one reference in a list")
        num_ref_idx_active_override_flag = max(pps.num_ref_idx_default_active[:list_count]) > 1
        bits = u(num_ref_idx_active_override_flag, 1)
        if num_ref_idx_active_override_flag:
            bits += ue(0) * list_count  # num_ref_idx_lX_active_minus1
        if pps.lists_modification_present_flag and num_pic_total_curr > 1:
            bits += "0" * list_count  # ref_pic_list_modification_flag_lX
        if is_b_slice:
            bits += u(reader.flag("mvd_l1_zero_flag"), 1)
        if pps.cabac_init_present_flag:
            bits += "0"  # cabac_init_flag
        if is_b_slice and slice_temporal_mvp_enabled_flag:
            bits += u(reader.flag("collocated_from_l0_flag"), 1)
        has_pred_weight_table = pps.weighted_bipred_flag if is_b_slice else pps.weighted_pred_flag
        if has_pred_weight_table:
            bits += ue(_LUMA_LOG2_WEIGHT_DENOM)
            bits += se(0)  # delta_chroma_log2_weight_denom
            bits += "00" * list_count  # luma_weight_lX_flag and chroma_weight_lX_flag
        return bits + ue(reader.ue("five_minus_max_num_merge_cand"))

    def _rewrite_quantization_and_filters(self, reader: BitReader) -> str:
        pps = self.output_pps
        bits = se(reader.se("slice_qp_delta") + self.encoder_pps.init_qp_minus26 - pps.init_qp_minus26)
        if pps.pps_slice_chroma_qp_offsets_present_flag:
            bits += se(0) + se(0)  # slice_cb_qp_offset and slice_cr_qp_offset
        if pps.deblocking_filter_override_enabled_flag:
            bits += "0"  # deblocking_filter_override_flag
        if self.encoder_pps.has_slice_loop_filter_flag:
            reader.flag("slice_loop_filter_across_slices_enabled_flag")
        if pps.has_slice_loop_filter_flag:
            bits += "1"  # the same flag, which has no effect in a picture of one slice
        return bits

    def _rewrite_entry_points_and_alignment(self, reader: BitReader) -> str:
        start = reader.bit_offset
        if self.encoder_pps.tools.entropy_coding_sync_enabled_flag:
            num_entry_point_offsets = reader.ue("num_entry_point_offsets")
            if num_entry_point_offsets > 0:
                offset_len = reader.ue("offset_len_minus1") + 1
                reader.u("entry_point_offset_minus1", num_entry_point_offsets * offset_len)
        bits = reader.get_bits_since(start)
        if self.output_pps.slice_segment_header_extension_present_flag:
            bits += ue(0)  # slice_segment_header_extension_length
        if not reader.flag("alignment_bit_equal_to_one"):
            raise BitstreamError("x265 wrote a slice header with unsupported elements")
        return bits + "1"


def convert_cra_to_bla(unit: NalUnit) -> bytes:
    """Return a CRA slice as a BLA slice, which tells a decoder that the earlier pictures are unrelated.

    no_output_of_prior_pics_flag is cleared, so that those pictures are still displayed.
    """
    if len(unit) < 3:
        raise BitstreamError("a CRA slice has no header")
    type_byte, temporal_id_byte, slice_header_byte = unit[:3]
    type_byte = HevcNalType.BLA_N_LP << 1 | type_byte & _LAYER_ID_HIGH_BIT_MASK
    slice_header_byte &= ~_NO_OUTPUT_OF_PRIOR_PICS_MASK
    return bytes([type_byte, temporal_id_byte, slice_header_byte]) + unit[3:]


def _read_nearest_poc_deltas(reader: BitReader) -> list[int]:
    """Return at most one POC delta of each sign: x265 lists more than it uses, and the source's DPB may be smaller."""
    if reader.flag("short_term_ref_pic_set_sps_flag"):
        raise BitstreamError("x265 used a reference picture set from its SPS")
    poc_deltas = read_explicit_st_ref_pic_set(reader)
    negative_deltas = [delta for delta in poc_deltas if delta < 0]
    positive_deltas = [delta for delta in poc_deltas if delta > 0]
    return negative_deltas[:1] + positive_deltas[:1]
