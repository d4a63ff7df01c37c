"""Parse and build SEI NAL units, whose syntax is the same in H.264 (section 7.3.2.3) and HEVC (7.3.5)."""

import io
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from shakefx.media.nal import read_exactly
from shakefx.media.smartrender.bitstream import add_emulation_prevention, remove_emulation_prevention

_FF_BYTE = 0xFF
_RBSP_TRAILING_BITS = b"\x80"


class PayloadType(IntEnum):
    BUFFERING_PERIOD = 0
    PIC_TIMING = 1
    USER_DATA_REGISTERED_ITU_T_T35 = 4  # closed captions and HDR10+
    RECOVERY_POINT = 6
    DEC_REF_PIC_MARKING_REPETITION = 7  # H.264 only
    FRAME_PACKING_ARRANGEMENT = 45
    DISPLAY_ORIENTATION = 47
    MASTERING_DISPLAY_COLOUR_VOLUME = 137
    CONTENT_LIGHT_LEVEL_INFO = 144
    ALTERNATIVE_TRANSFER_CHARACTERISTICS = 147
    AMBIENT_VIEWING_ENVIRONMENT = 148


TIMING_TYPES = {PayloadType.BUFFERING_PERIOD, PayloadType.PIC_TIMING, PayloadType.DEC_REF_PIC_MARKING_REPETITION}
# These apply to the following frames too, so each re-encoded keyframe repeats them.
PERSISTENT_TYPES = {
    PayloadType.FRAME_PACKING_ARRANGEMENT,
    PayloadType.DISPLAY_ORIENTATION,
    PayloadType.MASTERING_DISPLAY_COLOUR_VOLUME,
    PayloadType.CONTENT_LIGHT_LEVEL_INFO,
    PayloadType.ALTERNATIVE_TRANSFER_CHARACTERISTICS,
    PayloadType.AMBIENT_VIEWING_ENVIRONMENT,
}
# A re-encoded frame keeps these from its source frame.
PRESERVED_TYPES = {PayloadType.USER_DATA_REGISTERED_ITU_T_T35, *PERSISTENT_TYPES}


class SeiMessage(NamedTuple):
    payload_type: int
    payload: bytes


def parse_messages(unit: bytes, nal_header: bytes) -> Iterator[SeiMessage]:
    """Yield the messages of an SEI `unit`. `nal_header` is the codec's NAL unit header for SEI."""
    rbsp = remove_emulation_prevention(unit).rstrip(b"\x00")
    data = rbsp[len(nal_header) : -len(_RBSP_TRAILING_BITS)]
    stream = io.BytesIO(data)
    while stream.tell() < len(data):
        payload_type = _read_ff_coded(stream)
        payload_size = _read_ff_coded(stream)
        yield SeiMessage(payload_type, read_exactly(stream, payload_size))


def build_units(sei_messages: Sequence[SeiMessage], nal_header: bytes) -> list[bytes]:
    """Return a list of one SEI unit that holds `sei_messages`, or an empty list if there are none."""
    if not sei_messages:
        return []
    data = b"".join(
        _serialize_ff_coded(payload_type) + _serialize_ff_coded(len(payload)) + payload
        for payload_type, payload in sei_messages
    )
    return [add_emulation_prevention(nal_header + data + _RBSP_TRAILING_BITS)]


def _read_ff_coded(stream: io.BytesIO) -> int:
    """Read payloadType or payloadSize, which is the sum of any ff_bytes and one last byte."""
    total = 0
    while (byte := int.from_bytes(read_exactly(stream, 1))) == _FF_BYTE:
        total += byte
    return total + byte


def _serialize_ff_coded(value: int) -> bytes:
    ff_byte_count, last_byte = divmod(value, _FF_BYTE)
    return bytes([_FF_BYTE]) * ff_byte_count + bytes([last_byte])
