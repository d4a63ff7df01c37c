"""Copy each frame's closed captions and Dolby Vision RPU into its re-encoded packet.

An encoder reads them from a frame's side data, which a scaled or dropped frame loses and PyAV cannot add.
"""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import batched

import av

from shakefx.media.nal import H264NalType, HevcNalType
from shakefx.media.read.source import Packet

_START_CODE = b"\x00\x00\x01"
# The start of the first slice in a packet, for the codecs that use start codes.
_FIRST_SLICE_PATTERNS = {
    "h264": re.compile(rb"\x00?\x00\x00\x01[\x01\x21\x41\x61\x25\x45\x65]"),
    "hevc": re.compile(rb"\x00?\x00\x00\x01[\x00-\x3f]"),
    "mpeg2video": re.compile(rb"\x00\x00\x01[\x01-\xaf]"),
}
CAPTION_CODECS = (*_FIRST_SLICE_PATTERNS, "av1")

# An HEVC NAL unit header has the type, then nuh_layer_id = 0 and nuh_temporal_id_plus1 = 1.
_SEI_HEADERS = {"h264": bytes([H264NalType.SEI]), "hevc": bytes([HevcNalType.PREFIX_SEI << 1, 1])}
_RPU_HEADER = bytes([HevcNalType.DOLBY_VISION_RPU << 1, 1])
_EMULATED_START_CODE = re.compile(rb"\x00\x00(?=[\x00-\x03])")
_TRAILING_BITS = b"\x80"
_SEI_TYPE_T35 = 4
_MPEG2_USER_DATA_START_CODE = _START_CODE + b"\xb2"

_OBU_METADATA_HEADER = 0x2A  # OBU_METADATA, with obu_has_size_field
_OBU_EXTENSION_FLAG = 0x04
_OBU_FRAME_TYPES = (3, 6)  # OBU_FRAME_HEADER and OBU_FRAME
_METADATA_TYPE_T35 = 4
_MAX_LEB128_SIZE = 8

_T35_ATSC_PREFIX = b"\xb5\x00\x31"  # the country code of the USA, and the provider code of ATSC
_PROCESS_CC_DATA_FLAG = 0x40
_MAX_CC_COUNT = 31  # triplets in one frame
_CC_VALID = 0x04
_CC_PADDING = (b"\xfc\x80\x80", b"\xfd\x80\x80")


class FrameMetadata:
    """Collects the metadata of decoded frames, and inserts it into the packets that are encoded from them."""

    def __init__(self, source_indices: Sequence[int], codec: str, keeps_rpu: bool) -> None:
        """Prepare for an output in `codec`. `source_indices` has the source index of each output frame."""
        self._codec = codec
        self._keeps_rpu = keeps_rpu
        self._output_indices: dict[int, list[int]] = defaultdict(list)
        for output_index, source_index in enumerate(source_indices):
            self._output_indices[source_index].append(output_index)
        self._pending_triplets: deque[bytes] = deque()
        self._captions: dict[int, list[bytes]] = {}
        self._rpus: dict[int, bytes] = {}

    def collect_from(self, source_index: int, frame: av.VideoFrame) -> None:
        """Read the next source frame. If the output drops it, its captions go to the following frames."""
        if self._codec in CAPTION_CODECS and (captions := frame.side_data.get("A53_CC")):
            self._pending_triplets.extend(bytes(triplet) for triplet in batched(bytes(captions), 3, strict=False))
        rpu = frame.side_data.get("DOVI_RPU_BUFFER") if self._keeps_rpu else None
        for output_index in self._output_indices.get(source_index, ()):
            if triplets := self._pop_triplets():
                self._captions[output_index] = triplets
            if rpu:
                self._rpus[output_index] = bytes(rpu)

    def insert_into(self, packet: Packet, output_index: int) -> Packet:
        """Return `packet` with the metadata of its frame. It must have the encoder's framing, such as Annex B."""
        triplets = self._captions.pop(output_index, None)
        rpu = self._rpus.pop(output_index, None)
        if not triplets and not rpu:
            return packet
        data = bytes(packet)
        if triplets:
            data = _insert_captions(data, triplets, self._codec)
        if rpu:
            data += b"\x00" + _START_CODE + _RPU_HEADER + rpu
        extended_packet = av.Packet(len(data))
        extended_packet.update(data)
        extended_packet.is_keyframe = packet.is_keyframe
        return extended_packet

    def _pop_triplets(self) -> list[bytes]:
        """Remove and return one frame's cc_data triplets. If more are pending than fit, drop the padding first."""
        if len(self._pending_triplets) > _MAX_CC_COUNT:
            self._pending_triplets = deque(
                triplet for triplet in self._pending_triplets if triplet[0] & _CC_VALID and triplet not in _CC_PADDING
            )
        triplet_count = min(len(self._pending_triplets), _MAX_CC_COUNT)
        return [self._pending_triplets.popleft() for _ in range(triplet_count)]


def _insert_captions(data: bytes, triplets: Sequence[bytes], codec: str) -> bytes:
    """Insert the user data of ATSC A/53 part 4 before the coded frame."""
    user_data = b"GA94\x03" + bytes([_PROCESS_CC_DATA_FLAG | len(triplets), 0xFF]) + b"".join(triplets) + b"\xff"
    t35_message = _T35_ATSC_PREFIX + user_data  # under 127 bytes, so its size takes one byte in every codec
    if codec == "av1":
        offset = _find_last_frame_obu(data)
        unit = bytes([_OBU_METADATA_HEADER, len(t35_message) + 2, _METADATA_TYPE_T35]) + t35_message + _TRAILING_BITS
        return data[:offset] + unit + data[offset:]
    if codec == "mpeg2video":
        unit = _MPEG2_USER_DATA_START_CODE + user_data
    else:
        payload = bytes([_SEI_TYPE_T35, len(t35_message)]) + t35_message + _TRAILING_BITS
        unit = b"\x00" + _START_CODE + _SEI_HEADERS[codec] + _EMULATED_START_CODE.sub(b"\x00\x00\x03", payload)
    first_slice = _FIRST_SLICE_PATTERNS[codec].search(data)
    offset = first_slice.start() if first_slice else 0
    return data[:offset] + unit + data[offset:]


def _find_last_frame_obu(data: bytes) -> int:
    """Return the offset of the frame that an AV1 temporal unit shows, which is its last."""
    frame_offset = 0
    offset = 0
    while offset < len(data):
        header = data[offset]
        obu_type = header >> 3 & 0xF
        if obu_type in _OBU_FRAME_TYPES:
            frame_offset = offset
        offset += 2 if header & _OBU_EXTENSION_FLAG else 1
        obu_size, offset = _read_leb128(data, offset)
        offset += obu_size
    return frame_offset


def _read_leb128(data: bytes, offset: int) -> tuple[int, int]:
    """Return the number at `offset`, and the offset after it."""
    value = 0
    for index, byte in enumerate(data[offset : offset + _MAX_LEB128_SIZE]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            break
    return value, offset + index + 1
