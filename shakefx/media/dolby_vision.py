"""Dolby Vision's configuration record, and the part of a frame's RPU that depends on the frame's geometry."""

import struct
from typing import NamedTuple, Self

_METADATA_HEADER = struct.Struct("3NNNi")  # AVDOVIMetadata: three offsets, then the extension blocks
_ACTIVE_AREA_LEVEL = 5
_ACTIVE_AREA_OFFSETS = slice(4, 12)  # in an AVDOVIDmData
_RECORD_SIZE = 24


class DolbyVisionConfig(NamedTuple):
    """The fields of FFmpeg's AVDOVIDecoderConfigurationRecord, one byte each."""

    version_major: int
    version_minor: int
    profile: int
    level: int
    has_rpu: int
    has_enhancement_layer: int
    has_base_layer: int
    compatibility_id: int  # 0 if the base layer has wrong colors without the RPU
    metadata_compression: int  # not 0 if an RPU may refer to an earlier one

    @classmethod
    def parse(cls, side_data: bytes) -> Self:
        return cls(*side_data[: len(cls._fields)])

    @property
    def box_type(self) -> bytes:
        """The type of the configuration box in an MP4 or MOV sample entry."""
        if self.profile > 10:
            return b"dvwC"
        return b"dvvC" if self.profile > 7 else b"dvcC"

    def build_record(self) -> bytes:
        """Return the payload of the configuration box in an MP4 or MOV sample entry."""
        layer_flags = self.has_rpu << 2 | self.has_enhancement_layer << 1 | self.has_base_layer
        record = struct.pack(
            ">BBHB",
            self.version_major,
            self.version_minor,
            self.profile << 9 | self.level << 3 | layer_flags,
            self.compatibility_id << 4 | self.metadata_compression << 2,
        )
        return record.ljust(_RECORD_SIZE, b"\0")


def has_active_area(metadata: bytes) -> bool:
    """Return whether a frame's DOVI_METADATA side data gives letterbox offsets, which are in pixels."""
    *_, first_offset, block_size, block_count = _METADATA_HEADER.unpack_from(metadata)
    blocks = (metadata[first_offset + index * block_size :] for index in range(block_count))
    return any(block[0] == _ACTIVE_AREA_LEVEL and any(block[_ACTIVE_AREA_OFFSETS]) for block in blocks)
