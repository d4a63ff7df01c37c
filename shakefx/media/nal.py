"""Identify, split and join the NAL units of H.264 and HEVC packets."""

import io
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

LENGTH_FIELD_SIZE = 4  # bytes before each NAL unit of a packet
_RECORD_LENGTH_FIELD_SIZE = 2  # bytes before each NAL unit of an avcC or hvcC record
_START_CODE = b"\x00\x00\x01"

type NalUnit = bytes | memoryview


class BitstreamError(ValueError):
    """A stream is damaged, or uses a feature that splicing does not support. The message is a lower-case clause."""


class H264NalType(IntEnum):
    """Values of nal_unit_type, from table 7-1 of H.264."""

    NON_IDR_SLICE = 1
    IDR_SLICE = 5
    SEI = 6
    SPS = 7
    PPS = 8
    AUD = 9
    DOLBY_VISION_RPU = 28
    DOLBY_VISION_ENHANCEMENT_LAYER = 30


class HevcNalType(IntEnum):
    """Values of nal_unit_type, from table 7-1 of H.265."""

    BLA_W_LP = 16
    BLA_N_LP = 18
    IDR_W_RADL = 19
    IDR_N_LP = 20
    CRA = 21
    RSV_IRAP_VCL23 = 23
    VPS = 32
    SPS = 33
    PPS = 34
    AUD = 35
    PREFIX_SEI = 39
    DOLBY_VISION_RPU = 62
    DOLBY_VISION_ENHANCEMENT_LAYER = 63


def get_h264_nal_type(unit: NalUnit) -> int:
    return unit[0] & 0x1F


def get_hevc_nal_type(unit: NalUnit) -> int:
    return unit[0] >> 1 & 0x3F


def is_length_prefixed(extradata: bytes) -> bool:
    """Return whether `extradata` is an avcC or hvcC record, which starts with version 1, and not Annex B."""
    return extradata.startswith(b"\x01")


def split_packet(packet: memoryview, extradata: bytes) -> Sequence[NalUnit]:
    """Split `packet` into NAL units, with the framing that its stream's `extradata` implies."""
    if is_length_prefixed(extradata):
        return list(split_length_prefixed(packet))
    return split_annex_b(bytes(packet))


def split_length_prefixed(packet: memoryview) -> Iterator[memoryview]:
    """Yield the NAL units of a packet in which each follows its length, as in MP4 and Matroska."""
    offset = 0
    while offset < len(packet):
        start = offset + LENGTH_FIELD_SIZE
        offset = start + int.from_bytes(packet[offset:start])
        if offset > len(packet):
            raise BitstreamError("a NAL unit is longer than its packet")
        if offset > start:
            yield packet[start:offset]


def join_length_prefixed(units: Iterable[NalUnit]) -> bytes:
    return b"".join(part for unit in units for part in (len(unit).to_bytes(LENGTH_FIELD_SIZE), unit))


def split_annex_b(data: bytes) -> list[bytes]:
    """Return the NAL units of `data` in which each follows a start code, as in MPEG-TS and from encoders."""
    return [unit for part in data.split(_START_CODE) if (unit := part.rstrip(b"\x00"))]


def join_record_units(units: Iterable[bytes]) -> bytes:
    """Serialize an array of NAL units for an avcC or hvcC record."""
    return b"".join(len(unit).to_bytes(_RECORD_LENGTH_FIELD_SIZE) + unit for unit in units)


def read_record_units(record: io.BytesIO, unit_count: int) -> list[bytes]:
    """Read an array of NAL units from an avcC or hvcC record, and skip the empty ones."""
    units = []
    for _ in range(unit_count):
        unit_size = int.from_bytes(read_exactly(record, _RECORD_LENGTH_FIELD_SIZE))
        if unit_size:
            units.append(read_exactly(record, unit_size))
    return units


def read_exactly(stream: io.BytesIO, byte_count: int) -> bytes:
    data = stream.read(byte_count)
    if len(data) < byte_count:
        raise BitstreamError(f"a header is truncated (expected {byte_count} more bytes, found {len(data)})")
    return data


def check_length_size(record_byte: int) -> None:
    """Check lengthSizeMinusOne, which is the two low bits of `record_byte`."""
    length_size = (record_byte & 0b11) + 1
    if length_size != LENGTH_FIELD_SIZE:
        raise BitstreamError(f"its NAL units have {length_size}-byte lengths (expected {LENGTH_FIELD_SIZE})")
