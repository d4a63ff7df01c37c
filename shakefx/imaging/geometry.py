"""Map between display pixels and the samples of a frame's planes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from shakefx.imaging import Array, Matrix, Plane
from shakefx.model import PixelLayout, Rect, VideoInfo


@dataclass(frozen=True)
class PlaneView:
    """A rectangle of one plane, or of one field of an interlaced plane. Its first sample is at (0, 0)."""

    plane_index: int
    rows: slice
    columns: slice
    display_to_sample: Matrix
    sample_to_display: Matrix
    is_chroma: bool
    is_alpha: bool
    black_level: int

    @property
    def size(self) -> tuple[int, int]:
        return self.columns.stop - self.columns.start, len(range(self.rows.start, self.rows.stop, self.rows.step))

    @property
    def grid_key(self) -> tuple[bool, int]:
        """It is equal for the views of one rectangle whose samples are at the same positions."""
        return self.is_chroma, self.rows.start

    def get_samples(self, planes: Sequence[Plane]) -> Plane:
        """Return a writable view of this rectangle of `planes`."""
        return planes[self.plane_index][self.rows, self.columns]

    def get_slices(self, display_rect: Rect) -> tuple[slice, slice]:
        """Return the rows and the columns whose samples are within `display_rect`."""
        sample_rect = _transform_rect(display_rect, self.display_to_sample)
        width, height = self.size
        left, right = (min(max(math.ceil(edge), 0), width) for edge in (sample_rect.x, sample_rect.right))
        top, bottom = (min(max(math.ceil(edge), 0), height) for edge in (sample_rect.y, sample_rect.bottom))
        return slice(top, bottom), slice(left, right)


@dataclass(frozen=True, eq=False)
class FrameGeometry:
    """A frame's size and pixel layout, and the part of the display that it covers."""

    size: tuple[int, int]
    pixel_layout: PixelLayout
    display_to_stored: Matrix  # both kinds of pixel are measured from the top left corner

    @classmethod
    def from_coded_frame(cls, video_info: VideoInfo, size: tuple[int, int], pixel_layout: PixelLayout) -> FrameGeometry:
        """Describe a whole frame of the video in its coded orientation, scaled to `size`."""
        width, height = video_info.display_size
        orientation = video_info.orientation
        x_row = [-1 / width, 0, 1] if orientation.flip_x else [1 / width, 0, 0]
        y_row = [0, -1 / height, 1] if orientation.flip_y else [0, 1 / height, 0]
        to_unit_square = np.array([y_row, x_row, [0, 0, 1]] if orientation.transpose else [x_row, y_row, [0, 0, 1]])
        return cls(size, pixel_layout, np.diag([*size, 1]) @ to_unit_square)

    @classmethod
    def from_display_rect(cls, display_rect: Rect, size: tuple[int, int], pixel_layout: PixelLayout) -> FrameGeometry:
        """Describe a frame that shows `display_rect` in display orientation, scaled to `size`."""
        scale = np.diag([size[0] / display_rect.width, size[1] / display_rect.height, 1])
        return cls(size, pixel_layout, scale @ [[1, 0, -display_rect.x], [0, 1, -display_rect.y], [0, 0, 1]])

    @property
    def display_rect(self) -> Rect:
        return self.to_display_rect(Rect(0, 0, *self.size))

    def to_display_rect(self, stored_rect: Rect) -> Rect:
        return _transform_rect(stored_rect, np.linalg.inv(self.display_to_stored))

    def is_equivalent(self, other: FrameGeometry) -> bool:
        return (
            self.size == other.size
            and self.pixel_layout == other.pixel_layout
            and np.allclose(self.display_to_stored, other.display_to_stored)
        )

    def build_plane_views(self, display_rect: Rect) -> list[PlaneView]:
        """Return a view of `display_rect` for each field of each plane, ordered by plane.

        The rectangle shrinks to whole chroma samples. If that leaves nothing, the list is empty.
        """
        layout = self.pixel_layout
        stored_rect = _transform_rect(display_rect, self.display_to_stored)
        field_count = 2 if layout.is_interlaced else 1
        alignment_x = layout.subsampling[0]
        alignment_y = layout.subsampling[1] * field_count
        left, right = _align_inward(stored_rect.x, stored_rect.right, alignment_x, self.size[0])
        top, bottom = _align_inward(stored_rect.y, stored_rect.bottom, alignment_y, self.size[1])
        if left >= right or top + alignment_y > bottom + 1:
            return []
        siting_x, siting_y = layout.chroma_siting
        color_plane_count = 1 if layout.family == "gray" else 3
        views = []
        for plane_index in range(color_plane_count + layout.has_alpha):
            is_chroma = layout.family == "yuv" and plane_index in (1, 2)
            is_alpha = plane_index == color_plane_count
            step_x, step_y = layout.subsampling if is_chroma else (1, 1)
            for field_index in range(field_count):
                first_row = top // step_y + field_index
                first_column = left // step_x
                sample_to_stored = [
                    [step_x, 0, first_column * step_x + 0.5 + siting_x * (step_x - 1)],
                    [0, step_y * field_count, first_row * step_y + 0.5 + siting_y * (step_y - 1)],
                    [0, 0, 1],
                ]
                sample_to_display = np.linalg.inv(self.display_to_stored) @ np.array(sample_to_stored)
                view = PlaneView(
                    plane_index=plane_index,
                    rows=slice(first_row, math.ceil(bottom / step_y), field_count),
                    columns=slice(first_column, math.ceil(right / step_x)),
                    display_to_sample=np.linalg.inv(sample_to_display),
                    sample_to_display=sample_to_display,
                    is_chroma=is_chroma,
                    is_alpha=is_alpha,
                    black_level=_get_black_level(layout, is_chroma, is_alpha),
                )
                views.append(view)
        return views


def get_corners(rect: Rect) -> Array:
    """Return the corners of `rect` as four columns of homogeneous coordinates."""
    return np.array(
        [[rect.x, rect.right, rect.right, rect.x], [rect.y, rect.y, rect.bottom, rect.bottom], [1, 1, 1, 1]]
    )


def _transform_rect(rect: Rect, matrix: Matrix) -> Rect:
    """Transform `rect` by a matrix that keeps it axis-aligned."""
    (a, b, c), (d, e, f), _ = matrix.tolist()  # For two points, Python is faster than numpy.
    opposite_corners = (rect.x, rect.y), (rect.right, rect.bottom)
    left, right = sorted(round(a * x + b * y + c, 6) for x, y in opposite_corners)
    top, bottom = sorted(round(d * x + e * y + f, 6) for x, y in opposite_corners)
    return Rect(left, top, right - left, bottom - top)


def _align_inward(start: float, stop: float, alignment: int, frame_length: int) -> tuple[int, int]:
    """Shrink an interval to multiples of `alignment`. It may also end at `frame_length`, which need not be one."""
    aligned_start = math.ceil(max(round(start), 0) / alignment) * alignment
    if round(stop) >= frame_length:
        return aligned_start, frame_length
    return aligned_start, round(stop) // alignment * alignment


def _get_black_level(layout: PixelLayout, is_chroma: bool, is_alpha: bool) -> int:
    if is_chroma:
        return layout.neutral_chroma
    return 0 if is_alpha else layout.black_level
