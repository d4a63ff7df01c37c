"""Set the creation time in the `mvhd`, `tkhd` and `mdhd` boxes of a finished MP4 or MOV file.

With `use_metadata_tags`, FFmpeg writes `creation_time` both as a tag and in these boxes, and reads the two back as one
invalid date. So the muxer is not given the date.
"""

import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from shakefx.media.mp4_boxes import BOX_HEADER

_MP4_EPOCH = datetime(1904, 1, 1, tzinfo=UTC)
_PARENT_BOX_TYPES = (b"moov", b"trak", b"mdia")
_DATED_BOX_TYPES = (b"mvhd", b"tkhd", b"mdhd")
_VERSION_AND_FLAGS_SIZE = 4


def parse_creation_time(text: str) -> int | None:
    """Convert an ISO 8601 date to seconds since 1904. Return None if it is invalid or does not fit in 32 bits."""
    with suppress(ValueError):
        date = datetime.fromisoformat(text)
        mp4_seconds = int((date.replace(tzinfo=date.tzinfo or UTC) - _MP4_EPOCH).total_seconds())
        if 0 <= mp4_seconds < 2**32:
            return mp4_seconds
    return None


def write_creation_time(path: Path, mp4_seconds: int) -> None:
    """Set each box's creation_time and modification_time to `mp4_seconds`, which count from 1904."""
    with path.open("r+b") as file:
        for payload_offset in list(_iter_dated_payload_offsets(file, 0, path.stat().st_size)):
            file.seek(payload_offset)
            version = file.read(_VERSION_AND_FLAGS_SIZE)[0]
            file.seek(payload_offset + _VERSION_AND_FLAGS_SIZE)
            file.write(struct.pack(">QQ" if version else ">II", mp4_seconds, mp4_seconds))


def _iter_dated_payload_offsets(file: BinaryIO, offset: int, end_offset: int) -> Iterator[int]:
    while offset < end_offset:
        file.seek(offset)
        box_size, box_type = BOX_HEADER.unpack(file.read(BOX_HEADER.size))
        if box_type == b"mdat":  # with faststart, `moov` precedes it
            return
        if box_type in _DATED_BOX_TYPES:
            yield offset + BOX_HEADER.size
        elif box_type in _PARENT_BOX_TYPES:
            yield from _iter_dated_payload_offsets(file, offset + BOX_HEADER.size, offset + box_size)
        offset += box_size
