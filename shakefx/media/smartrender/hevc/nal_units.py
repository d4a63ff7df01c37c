"""Classify HEVC NAL units, and parse and build the hvcC record that holds the parameter sets (ISO/IEC 14496-15)."""

import io
from collections.abc import Sequence

from shakefx.media import nal
from shakefx.media.nal import BitstreamError, HevcNalType, NalUnit, get_hevc_nal_type, read_exactly
from shakefx.media.smartrender.bitstream import pack_bits, u
from shakefx.media.smartrender.hevc.parameter_sets import Sps
from shakefx.media.smartrender.nal_scan import NalSyntax

SYNTAX = NalSyntax(
    get_nal_type=get_hevc_nal_type,
    parameter_set_types=(HevcNalType.VPS, HevcNalType.SPS, HevcNalType.PPS),
    sei_header=bytes([HevcNalType.PREFIX_SEI << 1, 1]),  # with nuh_layer_id 0 and nuh_temporal_id_plus1 1
    dolby_vision_rpu_type=HevcNalType.DOLBY_VISION_RPU,
    dolby_vision_enhancement_layer_type=HevcNalType.DOLBY_VISION_ENHANCEMENT_LAYER,
)
_EXTRADATA_TYPES = (*SYNTAX.parameter_set_types, HevcNalType.PREFIX_SEI)
_BYTES_BEFORE_LENGTH_SIZE = 21
_NUH_LAYER_ID_MASK = 0x01F8


def is_slice(unit: NalUnit) -> bool:
    return get_hevc_nal_type(unit) < HevcNalType.VPS


def is_irap(unit: NalUnit) -> bool:
    return HevcNalType.BLA_W_LP <= get_hevc_nal_type(unit) <= HevcNalType.RSV_IRAP_VCL23


def is_idr(unit: NalUnit) -> bool:
    return get_hevc_nal_type(unit) in (HevcNalType.IDR_W_RADL, HevcNalType.IDR_N_LP)


def has_nonzero_layer_id(unit: NalUnit) -> bool:
    return len(unit) > 1 and bool(int.from_bytes(unit[:2]) & _NUH_LAYER_ID_MASK)


def filter_by_type(units: Sequence[bytes], nal_type: int) -> list[bytes]:
    return [unit for unit in units if get_hevc_nal_type(unit) == nal_type]


def parse_extradata(extradata: bytes) -> list[bytes]:
    """Return the distinct parameter sets and prefix SEI units of an hvcC record or of Annex B. Only one is an SPS."""
    all_units = _parse_hvcc(extradata) if nal.is_length_prefixed(extradata) else nal.split_annex_b(extradata)
    units = [unit for unit in dict.fromkeys(all_units) if get_hevc_nal_type(unit) in _EXTRADATA_TYPES]
    if not all(filter_by_type(units, nal_type) for nal_type in SYNTAX.parameter_set_types):
        raise BitstreamError("its extradata lacks a VPS, an SPS or a PPS")
    sps_count = len(filter_by_type(units, HevcNalType.SPS))
    if sps_count > 1:
        raise BitstreamError(f"its extradata has {sps_count} SPS units (expected 1)")
    return units


def build_hvcc(units: Sequence[bytes], sps: Sps) -> bytes:
    """Build an hvcC record. Reserved bits are ones. Every PPS after the first is assumed to be in-band too."""
    nal_types = sorted({get_hevc_nal_type(unit) for unit in units})
    elements = {
        "configurationVersion": u(1, 8),
        "general_profile_space to general_level_idc": sps.general_profile_tier_level_bits,
        "min_spatial_segmentation_idc": "1111" + u(0, 12),
        "parallelismType": "111111" + u(0, 2),
        "chromaFormat": "111111" + u(sps.tools.chroma_format_idc, 2),
        "bitDepthLumaMinus8": "11111" + u(sps.tools.bit_depth_luma - 8, 3),
        "bitDepthChromaMinus8": "11111" + u(sps.tools.bit_depth_chroma - 8, 3),
        "avgFrameRate": u(0, 16),
        "constantFrameRate": u(0, 2),
        "numTemporalLayers": u(sps.sps_max_sub_layers, 3),
        "temporalIdNested": u(sps.sps_temporal_id_nesting_flag, 1),
        "lengthSizeMinusOne": u(nal.LENGTH_FIELD_SIZE - 1, 2),
        "numOfArrays": u(len(nal_types), 8),
    }
    hvcc = pack_bits("".join(elements.values()))
    for nal_type in nal_types:
        array_units = filter_by_type(units, nal_type)
        has_several_pps = nal_type == HevcNalType.PPS and len(array_units) > 1
        is_also_in_band = has_several_pps or nal_type not in SYNTAX.parameter_set_types
        elements = {
            "array_completeness": "0" if is_also_in_band else "1",
            "NAL_unit_type": "0" + u(nal_type, 6),  # this reserved bit is zero
            "numNalus": u(len(array_units), 16),
        }
        hvcc += pack_bits("".join(elements.values())) + nal.join_record_units(array_units)
    return hvcc


def _parse_hvcc(hvcc: bytes) -> list[bytes]:
    stream = io.BytesIO(hvcc)
    read_exactly(stream, _BYTES_BEFORE_LENGTH_SIZE)
    length_size_byte, array_count = read_exactly(stream, 2)
    nal.check_length_size(length_size_byte)
    units = []
    for _ in range(array_count):
        read_exactly(stream, 1)  # NAL_unit_type, which each unit's header repeats
        unit_count = int.from_bytes(read_exactly(stream, 2))
        units += nal.read_record_units(stream, unit_count)
    return units
