"""Track a video's sequence headers, the bytes of a keyframe that specify its size and coding parameters."""

import av

from shakefx.media import nal
from shakefx.media.nal import H264NalType, HevcNalType
from shakefx.media.read.packet_table import Packet

_MAX_SEARCH_BYTES = 8192  # parameter sets come first in a packet
_COMPARED_PREFIX_BYTES = 16  # to recognize an in-band header that only repeats the extradata
_HEADER_BYTE_RANGES = {
    "vp8": slice(6, 10),
    "vp9": slice(4, 8),
    "av1": slice(0, 12),
    "mpeg1video": slice(4, 7),
    "mpeg2video": slice(4, 7),
}


class SequenceHeaderTracker:
    """Finds the keyframes at which decoding can start, and those at which the sequence header changes."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.extradata_by_row: dict[int, bytes] = {}  # for each such keyframe, the extradata that applies
        self.new_header_rows: list[int] = []
        self._stream_index = stream.index
        self._codec = stream.codec_context.codec.canonical_name
        self._extradata = stream.codec_context.extradata or b""
        self._in_band_header = b""
        self._needs_in_band_header = False
        self._seen_headers = set[bytes]()

    def add_packet(self, packet: Packet, row: int) -> None:
        """Record `packet`, whose index in its stream's packet table is `row`."""
        if packet.stream_index != self._stream_index or not packet.size:
            return
        if packet.has_sidedata("new_extradata"):
            self._extradata = bytes(packet.get_sidedata("new_extradata"))
            self._needs_in_band_header = False
        if packet.is_keyframe and packet.pts is not None:
            self._add_keyframe(_extract_sequence_header(memoryview(packet), self._codec, self._extradata), row)

    def _add_keyframe(self, in_band_header: bytes, row: int) -> None:
        if not in_band_header and self._needs_in_band_header:
            return  # it relies on the header of an earlier packet, so decoding cannot start here
        is_first = not self.extradata_by_row
        is_in_extradata = in_band_header[:_COMPARED_PREFIX_BYTES] in self._extradata
        if not is_first and in_band_header != self._in_band_header and not is_in_extradata:
            self._needs_in_band_header = True
        self._in_band_header = in_band_header
        header = self._extradata + in_band_header
        if header not in self._seen_headers and not is_first:
            self.new_header_rows.append(row)
        self._seen_headers.add(header)
        self.extradata_by_row[row] = self._extradata


def _extract_sequence_header(packet: memoryview, codec: str, extradata: bytes) -> bytes:
    """Return the in-band header of `packet`. It is empty if there is none, or if `codec` is not supported here."""
    if codec in _HEADER_BYTE_RANGES:
        return bytes(packet[_HEADER_BYTE_RANGES[codec]])
    if codec not in ("h264", "hevc"):
        return b""
    if not nal.is_length_prefixed(extradata):
        packet = packet[:_MAX_SEARCH_BYTES]
    try:
        units = nal.split_packet(packet, extradata)
    except nal.BitstreamError:  # the decoder decides whether the packet is usable
        return b""
    return b"".join(unit for unit in units if _is_parameter_set(unit, codec))


def _is_parameter_set(unit: nal.NalUnit, codec: str) -> bool:
    if codec == "h264":
        return nal.get_h264_nal_type(unit) in (H264NalType.SPS, H264NalType.PPS)
    return nal.get_hevc_nal_type(unit) in (HevcNalType.SPS, HevcNalType.PPS)
