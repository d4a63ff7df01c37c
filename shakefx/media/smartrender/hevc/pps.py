"""Parse and rewrite an HEVC picture parameter set (section 7.3.2.3)."""

from dataclasses import dataclass
from typing import NamedTuple

from shakefx.media.nal import BitstreamError
from shakefx.media.smartrender.bitstream import (
    BitReader,
    add_emulation_prevention,
    pack_bits,
    remove_emulation_prevention,
    ue,
)


class DeblockingOffsets(NamedTuple):
    pps_beta_offset_div2: int = 0
    pps_tc_offset_div2: int = 0


class PpsTools(NamedTuple):
    """The elements that determine how slice data is decoded. Slices can share a PPS only if they agree on these."""

    sign_data_hiding_enabled_flag: bool
    constrained_intra_pred_flag: bool
    transform_skip_enabled_flag: bool
    diff_cu_qp_delta_depth: int | None  # None unless cu_qp_delta_enabled_flag is set
    pps_cb_qp_offset: int
    pps_cr_qp_offset: int
    transquant_bypass_enabled_flag: bool
    entropy_coding_sync_enabled_flag: bool
    deblocking_offsets: DeblockingOffsets | None  # None if the filter is disabled
    log2_parallel_merge_level: int


@dataclass(frozen=True)
class Pps:
    """Every field but `tools` affects only the slice header, which can be rewritten."""

    pps_pic_parameter_set_id: int
    output_flag_present_flag: bool
    num_extra_slice_header_bits: int
    cabac_init_present_flag: bool
    num_ref_idx_default_active: tuple[int, int]  # for lists 0 and 1
    init_qp_minus26: int
    pps_slice_chroma_qp_offsets_present_flag: bool
    weighted_pred_flag: bool
    weighted_bipred_flag: bool
    pps_loop_filter_across_slices_enabled_flag: bool
    deblocking_filter_override_enabled_flag: bool
    lists_modification_present_flag: bool
    slice_segment_header_extension_present_flag: bool
    tools: PpsTools

    @property
    def has_slice_loop_filter_flag(self) -> bool:
        """Whether a slice without sample adaptive offset has slice_loop_filter_across_slices_enabled_flag."""
        return self.pps_loop_filter_across_slices_enabled_flag and self.tools.deblocking_offsets is not None


def parse_pps(unit: bytes) -> Pps:
    """Parse a PPS. Raise BitstreamError for tiles, scaling lists and extensions, which x265 cannot match."""
    reader = BitReader(remove_emulation_prevention(unit))
    pps_pic_parameter_set_id = _read_ids(reader)
    reader.flag("dependent_slice_segments_enabled_flag")
    output_flag_present_flag = reader.flag("output_flag_present_flag")
    num_extra_slice_header_bits = reader.u("num_extra_slice_header_bits", 3)
    sign_data_hiding_enabled_flag = reader.flag("sign_data_hiding_enabled_flag")
    cabac_init_present_flag = reader.flag("cabac_init_present_flag")
    num_ref_idx_l0_default_active = reader.ue("num_ref_idx_l0_default_active_minus1") + 1
    num_ref_idx_l1_default_active = reader.ue("num_ref_idx_l1_default_active_minus1") + 1
    init_qp_minus26 = reader.se("init_qp_minus26")
    constrained_intra_pred_flag = reader.flag("constrained_intra_pred_flag")
    transform_skip_enabled_flag = reader.flag("transform_skip_enabled_flag")
    diff_cu_qp_delta_depth = reader.ue("diff_cu_qp_delta_depth") if reader.flag("cu_qp_delta_enabled_flag") else None
    pps_cb_qp_offset = reader.se("pps_cb_qp_offset")
    pps_cr_qp_offset = reader.se("pps_cr_qp_offset")
    pps_slice_chroma_qp_offsets_present_flag = reader.flag("pps_slice_chroma_qp_offsets_present_flag")
    weighted_pred_flag = reader.flag("weighted_pred_flag")
    weighted_bipred_flag = reader.flag("weighted_bipred_flag")
    transquant_bypass_enabled_flag = reader.flag("transquant_bypass_enabled_flag")
    _require_unset_flag(reader, "tiles_enabled_flag")
    entropy_coding_sync_enabled_flag = reader.flag("entropy_coding_sync_enabled_flag")
    pps_loop_filter_across_slices_enabled_flag = reader.flag("pps_loop_filter_across_slices_enabled_flag")
    deblocking_filter_override_enabled_flag, deblocking_offsets = _read_deblocking_control(reader)
    _require_unset_flag(reader, "pps_scaling_list_data_present_flag")
    lists_modification_present_flag = reader.flag("lists_modification_present_flag")
    log2_parallel_merge_level = reader.ue("log2_parallel_merge_level_minus2") + 2
    slice_segment_header_extension_present_flag = reader.flag("slice_segment_header_extension_present_flag")
    _require_unset_flag(reader, "pps_extension_present_flag")
    return Pps(
        pps_pic_parameter_set_id=pps_pic_parameter_set_id,
        output_flag_present_flag=output_flag_present_flag,
        num_extra_slice_header_bits=num_extra_slice_header_bits,
        cabac_init_present_flag=cabac_init_present_flag,
        num_ref_idx_default_active=(num_ref_idx_l0_default_active, num_ref_idx_l1_default_active),
        init_qp_minus26=init_qp_minus26,
        pps_slice_chroma_qp_offsets_present_flag=pps_slice_chroma_qp_offsets_present_flag,
        weighted_pred_flag=weighted_pred_flag,
        weighted_bipred_flag=weighted_bipred_flag,
        pps_loop_filter_across_slices_enabled_flag=pps_loop_filter_across_slices_enabled_flag,
        deblocking_filter_override_enabled_flag=deblocking_filter_override_enabled_flag,
        lists_modification_present_flag=lists_modification_present_flag,
        slice_segment_header_extension_present_flag=slice_segment_header_extension_present_flag,
        tools=PpsTools(
            sign_data_hiding_enabled_flag=sign_data_hiding_enabled_flag,
            constrained_intra_pred_flag=constrained_intra_pred_flag,
            transform_skip_enabled_flag=transform_skip_enabled_flag,
            diff_cu_qp_delta_depth=diff_cu_qp_delta_depth,
            pps_cb_qp_offset=pps_cb_qp_offset,
            pps_cr_qp_offset=pps_cr_qp_offset,
            transquant_bypass_enabled_flag=transquant_bypass_enabled_flag,
            entropy_coding_sync_enabled_flag=entropy_coding_sync_enabled_flag,
            deblocking_offsets=deblocking_offsets,
            log2_parallel_merge_level=log2_parallel_merge_level,
        ),
    )


def read_pps_id(unit: bytes) -> int:
    return _read_ids(BitReader(remove_emulation_prevention(unit)))


def replace_pps_ids(unit: bytes, pps_id: int, sps_id: int) -> bytes:
    reader = BitReader(remove_emulation_prevention(unit))
    _read_ids(reader)
    id_bits = reader.serialize_elements(pps_pic_parameter_set_id=ue(pps_id), pps_seq_parameter_set_id=ue(sps_id))
    return add_emulation_prevention(pack_bits(id_bits + reader.get_remaining_bits()))


def _read_ids(reader: BitReader) -> int:
    """Read the start of a PPS, and return pps_pic_parameter_set_id."""
    reader.u("nal_unit_header", 16)
    pps_id = reader.ue("pps_pic_parameter_set_id")
    reader.ue("pps_seq_parameter_set_id")
    return pps_id


def _read_deblocking_control(reader: BitReader) -> tuple[bool, DeblockingOffsets | None]:
    """Return deblocking_filter_override_enabled_flag and the filter's offsets."""
    if not reader.flag("deblocking_filter_control_present_flag"):
        return False, DeblockingOffsets()
    deblocking_filter_override_enabled_flag = reader.flag("deblocking_filter_override_enabled_flag")
    if reader.flag("pps_deblocking_filter_disabled_flag"):
        return deblocking_filter_override_enabled_flag, None
    pps_beta_offset_div2 = reader.se("pps_beta_offset_div2")
    pps_tc_offset_div2 = reader.se("pps_tc_offset_div2")
    return deblocking_filter_override_enabled_flag, DeblockingOffsets(pps_beta_offset_div2, pps_tc_offset_div2)


def _require_unset_flag(reader: BitReader, name: str) -> None:
    if reader.flag(name):
        raise BitstreamError(f"a PPS sets {name}")
