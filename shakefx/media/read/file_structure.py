"""Read from a container's bytes what FFmpeg does not report: whether it is complete, and whether it was joined."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_EBML_MAGIC = bytes.fromhex("1a45dfa3")
_MATROSKA_HEADER = re.compile(re.escape(_EBML_MAGIC) + b".{,40}(matroska|webm)", re.DOTALL)
_SEGMENT_ID = bytes.fromhex("18538067")
_FLV_MAGIC = b"FLV\x01"
_FLV_TAG_HEADER_SIZE = 11
_TS_SYNC_BYTE = 0x47
_TS_PACKET_SIZE = 188
_TS_LAYOUTS = ((0, 188), (4, 192), (0, 192), (0, 204))  # the sync byte's offset, and the stride
_TS_SNIFF_SIZE = 4 * 204  # at least four packets of any layout
_TS_PID_MASK = 0x1FFF
_TS_PAYLOAD_START_FLAG = 0x40  # in byte 1
_TS_PAYLOAD_FLAG = 0x10  # in byte 3
_TS_ADAPTATION_FIELD_FLAG = 0x20  # in byte 3
_TS_MAX_ADAPTATION_FIELD_LENGTH = 183
_TS_STUFFING_BYTE = 0xFF
_SNIFF_SIZE = 256
_MAX_HEADER_SIZE = 1_000_000


def is_finalized(path: Path, demuxer: str) -> bool:
    """Return whether the sizes that a Matroska, AVI or FLV file declares lie within the file."""
    file_size = path.stat().st_size
    with path.open("rb") as file:
        if demuxer == "matroska":
            return _get_matroska_end(file.read(_SNIFF_SIZE)) <= file_size
        if demuxer == "avi":
            return _is_avi_finalized(file, file_size)
        return demuxer == "flv" and _ends_with_flv_tag(file, file_size)


def has_unread_part(path: Path, demuxer: str, read_end: int) -> bool:
    """Return whether another file is appended after byte `read_end`, at which the demuxer stopped."""
    with path.open("rb") as file:
        if demuxer == "mov":
            return any(box_type == b"ftyp" and position >= read_end for position, box_type in _iter_mp4_boxes(file))
        file.seek(read_end)
        if demuxer == "matroska":  # FFmpeg reads on into a second part, but not always into a third
            return _MATROSKA_HEADER.search(file.read(_MAX_HEADER_SIZE)) is not None
        return demuxer == "flv" and _FLV_MAGIC in file.read(_SNIFF_SIZE)


def has_other_matroska_header(path: Path, position: int, extradata: bytes) -> bool:
    """Return whether the part whose first frame is at byte `position` declares other codec data than `extradata`.

    FFmpeg reads on through an appended Matroska file, but ignores its header.
    """
    start = max(position - _MAX_HEADER_SIZE, 1)
    with path.open("rb") as file:
        file.seek(start)
        _, magic, header = file.read(position - start).rpartition(_EBML_MAGIC)
    return bool(magic) and extradata not in header


def ends_with_stuffing(path: Path, position: int) -> bool:
    """Return whether the PES packet at byte `position` of a transport stream ends with stuffing.

    A muxer pads only the last TS packet of a PES packet, so stuffing proves that it is complete.
    """
    with path.open("rb") as file:
        packets = _iter_ts_packets(file, position)
        last_packet = next(packets, None)
        if last_packet is None:
            return False
        pid = _get_pid(last_packet)
        for packet in packets:
            has_payload = packet[3] & _TS_PAYLOAD_FLAG
            if _get_pid(packet) != pid or not has_payload:
                continue
            is_pes_start = packet[1] & _TS_PAYLOAD_START_FLAG
            if is_pes_start:
                break
            last_packet = packet
    has_adaptation_field = last_packet[3] & _TS_ADAPTATION_FIELD_FLAG
    field_length = last_packet[4]
    has_no_flags = field_length == 0 or last_packet[5] == 0
    last_field_byte = last_packet[4 + min(field_length, _TS_MAX_ADAPTATION_FIELD_LENGTH)]
    return bool(has_adaptation_field and (has_no_flags or last_field_byte == _TS_STUFFING_BYTE))


def _get_matroska_end(head: bytes) -> float:
    """Return the byte offset at which the Segment element ends, or infinity if `head` does not declare it."""
    start = head.find(_SEGMENT_ID) + len(_SEGMENT_ID)
    if not len(_SEGMENT_ID) <= start < len(head):
        return float("inf")
    length = 9 - head[start].bit_length()  # of the size, which is an EBML variable-length integer
    mask = (1 << 7 * length) - 1  # also the value that means an unknown size
    size = int.from_bytes(head[start : start + length]) & mask
    return float("inf") if size in (0, mask) else start + length + size


def _is_avi_finalized(file: BinaryIO, file_size: int) -> bool:
    """Return whether the declared sizes of the RIFF chunks add up to `file_size`."""
    position = 0
    while (header := file.read(8)).startswith(b"RIFF"):
        size = int.from_bytes(header[4:], "little")
        if not size or position + 8 + size > file_size:
            return False
        position = file.seek(position + 8 + size + size % 2)
    return position >= file_size


def _ends_with_flv_tag(file: BinaryIO, file_size: int) -> bool:
    """Return whether the last four bytes are a PreviousTagSize that matches the DataSize of the tag before them."""
    file.seek(file_size - 4)
    tag_size = int.from_bytes(file.read(4))
    if not _FLV_TAG_HEADER_SIZE <= tag_size < file_size - 4:
        return False
    file.seek(file_size - 4 - tag_size + 1)
    return int.from_bytes(file.read(3)) == tag_size - _FLV_TAG_HEADER_SIZE


def _iter_mp4_boxes(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    """Yield the position and the type of each top-level box, up to the first with an invalid size."""
    position = 0
    while len(header := file.read(16)) == 16:
        yield position, header[4:8]
        size = int.from_bytes(header[:4])
        if size == 1:  # a 64-bit size follows the type
            size = int.from_bytes(header[8:])
        if not 8 <= size < 2**48:
            return
        position = file.seek(position + size)


def _iter_ts_packets(file: BinaryIO, position: int) -> Iterator[bytes]:
    file.seek(position)
    head = file.read(_TS_SNIFF_SIZE)
    for offset, stride in _TS_LAYOUTS:
        if set(head[offset::stride]) != {_TS_SYNC_BYTE}:
            continue
        file.seek(position + offset)
        while len(packet := file.read(stride)) >= _TS_PACKET_SIZE and packet[0] == _TS_SYNC_BYTE:
            yield packet
        return


def _get_pid(packet: bytes) -> int:
    return int.from_bytes(packet[1:3]) & _TS_PID_MASK
