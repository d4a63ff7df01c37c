"""Classify H.264 NAL units, and parse and build the avcC record that holds the parameter sets (ISO/IEC 14496-15)."""

import io
from collections.abc import Sequence

from shakefx.media import nal
from shakefx.media.nal import BitstreamError, H264NalType, NalUnit, get_h264_nal_type, read_exactly
from shakefx.media.smartrender.bitstream import pack_bits, u
from shakefx.media.smartrender.h264.parameter_sets import HIGH_PROFILE, parse_sps
from shakefx.media.smartrender.nal_scan import NalSyntax

SYNTAX = NalSyntax(
    get_nal_type=get_h264_nal_type,
    parameter_set_types=(H264NalType.SPS, H264NalType.PPS),
    sei_header=bytes([H264NalType.SEI]),
    dolby_vision_rpu_type=H264NalType.DOLBY_VISION_RPU,
    dolby_vision_enhancement_layer_type=H264NalType.DOLBY_VISION_ENHANCEMENT_LAYER,
)
_SLICE_TYPES = (H264NalType.NON_IDR_SLICE, H264NalType.IDR_SLICE)
_BYTES_BEFORE_LENGTH_SIZE = 4
_SPS_COUNT_MASK = 0x1F


def is_slice(unit: NalUnit) -> bool:
    return get_h264_nal_type(unit) in _SLICE_TYPES


def parse_extradata(extradata: bytes) -> tuple[bytes, list[bytes]]:
    """Return the only SPS and the distinct PPS units of `extradata`, which is an avcC record or Annex B."""
    units = _parse_avcc(extradata) if nal.is_length_prefixed(extradata) else nal.split_annex_b(extradata)
    distinct_units = dict.fromkeys(units)
    sps_units = [unit for unit in distinct_units if get_h264_nal_type(unit) == H264NalType.SPS]
    pps_units = [unit for unit in distinct_units if get_h264_nal_type(unit) == H264NalType.PPS]
    if not (sps_units and pps_units):
        raise BitstreamError("its extradata lacks an SPS or a PPS")
    if len(sps_units) > 1:
        raise BitstreamError(f"its extradata has {len(sps_units)} SPS units (expected 1)")
    return sps_units[0], pps_units


def build_avcc(sps_unit: bytes, pps_units: Sequence[bytes]) -> bytes:
    """Build an avcC record. Reserved bits are ones."""
    _nal_unit_header, profile_idc, constraint_flags, level_idc, *_ = sps_unit
    elements = {
        "configurationVersion": u(1, 8),
        "AVCProfileIndication": u(profile_idc, 8),
        "profile_compatibility": u(constraint_flags, 8),
        "AVCLevelIndication": u(level_idc, 8),
        "lengthSizeMinusOne": "111111" + u(nal.LENGTH_FIELD_SIZE - 1, 2),
        "numOfSequenceParameterSets": "111" + u(1, 5),
    }
    avcc = pack_bits("".join(elements.values())) + nal.join_record_units([sps_unit])
    avcc += bytes([len(pps_units)]) + nal.join_record_units(pps_units)
    if profile_idc >= HIGH_PROFILE:
        sps = parse_sps(sps_unit)
        elements = {
            "chroma_format": "111111" + u(sps.chroma_format_idc, 2),
            "bit_depth_luma_minus8": "11111" + u(sps.bit_depth - 8, 3),
            "bit_depth_chroma_minus8": "11111" + u(sps.bit_depth - 8, 3),
            "numOfSequenceParameterSetExt": u(0, 8),
        }
        avcc += pack_bits("".join(elements.values()))
    return avcc


def _parse_avcc(avcc: bytes) -> list[bytes]:
    stream = io.BytesIO(avcc)
    read_exactly(stream, _BYTES_BEFORE_LENGTH_SIZE)
    length_size_byte, sps_count_byte = read_exactly(stream, 2)
    nal.check_length_size(length_size_byte)
    sps_units = nal.read_record_units(stream, sps_count_byte & _SPS_COUNT_MASK)
    (pps_count,) = read_exactly(stream, 1)
    return sps_units + nal.read_record_units(stream, pps_count)
