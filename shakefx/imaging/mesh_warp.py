"""Compute the non-rigid part of a warp, which is its elastic edges.

A gap is the depth by which a rigid warp would read beyond an edge of the active area. An elastic edge closes it by
stretching a strip of the image along that edge.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from shakefx.imaging import Array, Matrix
from shakefx.imaging.geometry import PlaneView, get_corners
from shakefx.model import Rect

_MIN_GAP_PX = 0.25
_STRIP_TO_GAP_RATIO = 4  # stretches the outermost pixels to twice their size, which looks like a wide-angle lens
# A strip's depth as a fraction of the frame's width or height. The center stays rigid.
_MIN_STRIP_FRACTION = 0.025
_MAX_STRIP_FRACTION = 0.2
_MAX_GAP_TO_STRIP_RATIO = 0.5  # the remainder of a larger gap is mirrored
_MAX_STRETCH = 0.75  # 1 would spread one line over the strip, and more would fold the image

_NODE_SPACING = 8  # in luma samples. The warp is smooth, so it is computed on a coarse mesh and interpolated.


class _EdgeInsets(NamedTuple):
    left: float
    right: float
    top: float
    bottom: float


class MeshWarp:
    """The warp of one frame, in display pixels. It draws `output_rect`, and reads from `active_area`."""

    def __init__(self, matrix: Matrix, output_rect: Rect, active_area: Rect, is_elastic: bool) -> None:
        self._output_to_source = np.linalg.inv(matrix).tolist()
        self._output_rect = output_rect
        self._active_area = active_area
        self._strip_depths = self._measure_strip_depths() if is_elastic else _EdgeInsets(0, 0, 0, 0)

    def get_nonrigid_bands(self) -> list[Rect]:
        """Return rectangles along the edges of `output_rect` that contain every pixel that does not move rigidly."""
        rect = self._output_rect
        left, right, top, bottom = self._strip_depths
        inner_height = rect.height - top - bottom
        bands = [
            Rect(rect.x, rect.y, rect.width, top),
            Rect(rect.x, rect.bottom - bottom, rect.width, bottom),
            Rect(rect.x, rect.y + top, left, inner_height),
            Rect(rect.right - right, rect.y + top, right, inner_height),
        ]
        return [band for band in bands if band.width and band.height]

    def build_sample_map(self, target_view: PlaneView, rows: slice, columns: slice, display_to_source: Matrix) -> Array:
        """Return the source (x, y) of each sample in `rows` and `columns` of `target_view`, as `cv2.remap` takes it."""
        spacing = _NODE_SPACING // 2 if target_view.is_chroma else _NODE_SPACING
        node_columns = _compute_node_positions(columns, spacing)[None, :]
        node_rows = _compute_node_positions(rows, spacing)[:, None]
        (a, b, c), (d, e, f), _ = target_view.sample_to_display.tolist()
        # Each display axis follows one sample axis, so x and y stay a row vector and a column vector.
        if abs(a) > abs(b):
            x = a * node_columns + c
            y = e * node_rows + f
        else:
            x = b * node_rows + c
            y = d * node_columns + f
        mesh = cv2.transform(cv2.merge(self.map_to_source(x, y)), display_to_source[:2])
        sample_map = cv2.resize(mesh, None, fx=spacing, fy=spacing)
        return sample_map[spacing : spacing + rows.stop - rows.start, spacing : spacing + columns.stop - columns.start]

    def map_to_source(self, x: Array, y: Array) -> tuple[Array, Array]:
        """Return the source coordinates of a grid of output points, given as a row vector and a column vector."""
        rect = self._output_rect
        depths = self._strip_depths
        source_x, source_y = self._map_rigidly(x, y)
        min_x, max_x = sorted((x.flat[0], x.flat[-1]))
        min_y, max_y = sorted((y.flat[0], y.flat[-1]))
        if depths.left and min_x < rect.x + depths.left:
            gap = self._active_area.x - self._map_rigidly(rect.x, y)[0]
            source_x += _compute_inward_shift(gap, x - rect.x, rect.width)
        if depths.right and max_x > rect.right - depths.right:
            gap = self._map_rigidly(rect.right, y)[0] - self._active_area.right
            source_x -= _compute_inward_shift(gap, rect.right - x, rect.width)
        if depths.top and min_y < rect.y + depths.top:
            gap = self._active_area.y - self._map_rigidly(x, rect.y)[1]
            source_y += _compute_inward_shift(gap, y - rect.y, rect.height)
        if depths.bottom and max_y > rect.bottom - depths.bottom:
            gap = self._map_rigidly(x, rect.bottom)[1] - self._active_area.bottom
            source_y -= _compute_inward_shift(gap, rect.bottom - y, rect.height)
        return source_x, source_y

    def _map_rigidly(self, x: Array | float, y: Array | float) -> tuple[Array, Array]:
        (a, b, c), (d, e, f), (g, h, i) = self._output_to_source
        source_x = a * x + (b * y + c)
        source_y = d * x + (e * y + f)
        if (g, h, i) == (0, 0, 1):
            return np.asarray(source_x), np.asarray(source_y)
        w = np.maximum(g * x + (h * y + i), 1e-3)
        return source_x / w, source_y / w

    def _measure_strip_depths(self) -> _EdgeInsets:
        """Return the largest depth of the strip along each edge, or 0 if the edge has no gap."""
        x, y = self._map_rigidly(*get_corners(self._output_rect)[:2])
        area = self._active_area
        gaps = np.array([area.x - x.min(), x.max() - area.right, area.y - y.min(), y.max() - area.bottom])
        _, _, width, height = self._output_rect
        depths = _compute_strip_depth(gaps, np.array([width, width, height, height]))
        return _EdgeInsets(*np.where(gaps > _MIN_GAP_PX, depths, 0).tolist())


def _compute_strip_depth(gap: Array, axis_length: Array | float) -> Array:
    min_depth = _MIN_STRIP_FRACTION * axis_length
    max_depth = _MAX_STRIP_FRACTION * axis_length
    depth: Array = np.minimum(np.maximum(_STRIP_TO_GAP_RATIO * gap, min_depth), max_depth)  # np.clip is slower
    return depth


def _compute_inward_shift(gap: Array, edge_distance: Array, axis_length: float) -> Array:
    """Return how much farther inward to read. It is `gap` at the edge, and eases to 0 at the strip's inner boundary."""
    strip_depth = _compute_strip_depth(gap, axis_length)
    gap = np.minimum(np.maximum(gap, 1e-6), _MAX_GAP_TO_STRIP_RATIO * strip_depth)
    proximity = np.maximum(1 - edge_distance / strip_depth, 0)
    exponent = _MAX_STRETCH * strip_depth / gap
    falloff = np.square(proximity) if exponent.min() >= 2 else proximity ** np.minimum(exponent, 2)
    shift: Array = gap * falloff
    return shift


@lru_cache(256)
def _compute_node_positions(sample_range: slice, spacing: int) -> Array:
    """Return node positions at the pixel centers that `cv2.resize` assumes, with one extra node at each end."""
    node_count = math.ceil((sample_range.stop - sample_range.start) / spacing) + 2
    return np.asarray(sample_range.start - 0.5 + spacing * (np.arange(node_count) - 0.5), np.float32)
