"""The properties of a video stream that an encoder needs, as in FFmpeg's AVCodecParameters."""

import math
import struct
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from shakefx.media.dolby_vision import DolbyVisionConfig
from shakefx.model import Orientation, PixelLayout


class Crop(NamedTuple):
    """The rows and columns at each edge of a decoded frame that its container hides."""

    top: int
    bottom: int
    left: int
    right: int


@dataclass(frozen=True)
class CodecParameters:
    codec: str
    profile: str | None
    size: tuple[int, int]  # in stored pixels, after `crop`
    fps: Fraction
    pixel_aspect: Fraction
    pixel_format: str
    pixel_layout: PixelLayout
    color_properties: Mapping[str, int]  # the color tags, by their attribute names on a frame or a codec context
    color_matrix: int  # the AVColorSpace that a player would use, even if the stream is untagged
    field_order: int  # an AVFieldOrder, or 0 for progressive video
    side_data: Mapping[str, bytes]  # of the first frame, and of the stream
    bits_per_pixel: float  # the source's average, as coded
    crop: Crop | None = None  # margins that are coded but not displayed
    stream_side_data: frozenset[str] = frozenset()  # the keys of `side_data` that the container states
    dolby_vision: DolbyVisionConfig | None = None
    chapter_count: int = 0
    tag_names: frozenset[str] = frozenset()  # of the container's metadata, in lower case

    @property
    def requires_dolby_vision(self) -> bool:
        """Whether the frames have wrong colors without their RPUs, as in profile 5."""
        return self.dolby_vision is not None and not self.dolby_vision.compatibility_id

    @property
    def coded_size(self) -> tuple[int, int]:
        width, height = self.size
        top, bottom, left, right = self.crop or (0, 0, 0, 0)
        return left + width + right, top + height + bottom

    @property
    def frame_bytes(self) -> int:
        """The approximate size of a decoded frame."""
        layout = self.pixel_layout
        samples_per_pixel = 1 + 2 / math.prod(layout.subsampling) + layout.has_alpha
        return round(math.prod(self.coded_size) * samples_per_pixel * math.ceil(layout.bit_depth / 8))

    @property
    def orientation(self) -> Orientation:
        """The rotation and mirroring that the display matrix specifies."""
        if "DISPLAYMATRIX" not in self.side_data:
            return Orientation()
        a, b, _, c, d, *_ = struct.unpack("9i", self.side_data["DISPLAYMATRIX"])  # x' = ax + cy, y' = bx + dy
        if abs(b) > abs(a):
            return Orientation(transpose=True, flip_x=c < 0, flip_y=b < 0)
        return Orientation(transpose=False, flip_x=a < 0, flip_y=d < 0)

    def remove_margins(self) -> CodecParameters:
        """Return the parameters of the visible rectangle alone."""
        if not self.crop:
            return self
        return replace(self, crop=None, color_properties=self._get_explicit_color_tags())

    def to_display_orientation(self, size: tuple[int, int]) -> CodecParameters:
        """Return the parameters of progressive frames of `size`, with square pixels and the display matrix applied."""
        return replace(
            self,
            size=size,
            pixel_aspect=Fraction(1),
            pixel_layout=replace(self.pixel_layout, is_interlaced=False),
            color_properties=self._get_explicit_color_tags(),
            crop=None,
            field_order=0,
            side_data={name: data for name, data in self.side_data.items() if name != "DISPLAYMATRIX"},
        )

    def to_compatible_h264(self) -> CodecParameters:
        """Return the parameters of 8-bit 4:2:0 H.264 without side data, which every player decodes."""
        return replace(self, codec="h264", profile=None, pixel_format="yuv420p", side_data={})

    def _get_explicit_color_tags(self) -> Mapping[str, int]:
        """Return the color tags with the matrix set. Players guess an untagged one from the size, which may change."""
        if self.pixel_layout.family == "gbr":
            return self.color_properties
        return {**self.color_properties, "colorspace": self.color_matrix}
