"""Parse and serialize the `moov` box of an MP4 or MOV file."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

BOX_HEADER = struct.Struct(">I4s")  # a box's size and type
_LARGE_SIZE_MARKER = 1  # a 64-bit size follows the type
_PARENT_TYPES = {b"moov", b"trak", b"edts", b"tref", b"mdia", b"minf", b"stbl"}


@dataclass(eq=False)
class Box:
    """A box with either a payload or children. Only the types in _PARENT_TYPES are parsed into children."""

    type: bytes
    payload: bytes = b""
    children: list[Box] = field(default_factory=list)

    def find_all(self, path: str) -> list[Box]:
        """Return the descendants at `path`, such as `mdia/hdlr`."""
        boxes = [self]
        for name in path.encode().split(b"/"):
            boxes = [child for box in boxes for child in box.children if child.type == name]
        return boxes

    def find(self, path: str) -> Box:
        """Return the first descendant at `path`. Raise IndexError if there is none."""
        return self.find_all(path)[0]

    def serialize(self) -> bytes:
        content = self.payload + b"".join(child.serialize() for child in self.children)
        return BOX_HEADER.pack(BOX_HEADER.size + len(content), self.type) + content


def read_moov(file: BinaryIO) -> tuple[Box, range]:
    """Return the `moov` box and the byte offsets of its content. Raise ValueError if there is none."""
    for box_type, content in _iter_boxes(file, range(file.seek(0, io.SEEK_END))):
        if box_type == b"moov":
            return _read_box(file, box_type, content), content
    raise ValueError("the file has no moov box")


def _read_box(file: BinaryIO, box_type: bytes, content: range) -> Box:
    if box_type in _PARENT_TYPES:
        return Box(box_type, children=[_read_box(file, *child) for child in _iter_boxes(file, content)])
    file.seek(content.start)
    return Box(box_type, file.read(len(content)))


def _iter_boxes(file: BinaryIO, span: range) -> Iterator[tuple[bytes, range]]:
    """Yield the type and the content's offsets of each box in `span`."""
    offset = span.start
    while offset + BOX_HEADER.size <= span.stop:
        file.seek(offset)
        size, box_type = BOX_HEADER.unpack(file.read(BOX_HEADER.size))
        if size == _LARGE_SIZE_MARKER:
            size = int.from_bytes(file.read(8))
        end = min(offset + size, span.stop) if size else span.stop  # a box of size 0 extends to the end
        if end < file.tell():
            raise ValueError(f"the box at byte {offset} is shorter than its header")
        yield box_type, range(file.tell(), end)
        offset = end
