"""Group static edges into shapes, and measure what distinguishes a HUD's from the scenery's."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.hud import scale_length
from shakefx.detectors.hud.samples import HORIZONTAL_EDGE, STATIC_EDGE, VERTICAL_EDGE
from shakefx.model import Rect

# Lengths are pixels at 540p.
_CORNER_WINDOW_PX = 7
_MIN_WINDOW_SIZE = 3

_MIN_TEXT_ASPECT_RATIO = 2.5
_MIN_TEXT_CORNER_FRACTION = 0.3
_MIN_TEXT_DENSITY = 0.2  # of edges in the bounding box
_MIN_BOX_FILL = 0.85  # of the bounding box
_MIN_TEXT_STROKE_FRACTION = 0.15  # of its edges, that are vertical
_MAX_HORIZONTAL_FRACTION = 0.5  # of its edges, for round digits and icons
_MIN_BOX_SIDE_COVERAGE = 1.4  # edge pixels for each pixel of length, in two opposite sides together
_MAX_RULE_FRACTION = 0.95  # of the image's side. A longer straight line is a horizon or the edge of a bar.


@dataclass(frozen=True, eq=False)
class Shape:
    """One connected group of edges, with everything that it encloses."""

    rect: Rect
    mask: Array  # uint8, of the size of `rect`
    directions: Array  # of the same size: the STATIC_EDGE bits of its edges
    corners: Array  # a boolean mask of the edges that have a perpendicular edge nearby

    @cached_property
    def edges(self) -> Array:
        return self.directions > 0

    @property
    def slices(self) -> tuple[slice, slice]:
        return get_slices(self.rect)

    @cached_property
    def corner_fraction(self) -> float:
        return int(np.count_nonzero(self.corners)) / max(self._count_edges(STATIC_EDGE), 1)

    @property
    def is_box(self) -> bool:
        """Whether its edges enclose a rectangle, as those of a health bar or a text box do."""
        has_vertical_sides = self._count_edges(VERTICAL_EDGE) >= _MIN_BOX_SIDE_COVERAGE * self.rect.height
        has_horizontal_sides = self._count_edges(HORIZONTAL_EDGE) >= _MIN_BOX_SIDE_COVERAGE * self.rect.width
        return bool(self.mask.mean() >= _MIN_BOX_FILL and has_vertical_sides and has_horizontal_sides)

    @property
    def is_speckle(self) -> bool:
        """Whether its edges are too few to form a contour, as where a scrolling pattern matches itself by chance."""
        return self._count_edges(STATIC_EDGE) < self.rect.width + self.rect.height

    @property
    def has_strokes(self) -> bool:
        """Whether enough of its edges are vertical or curved. Those of a textured horizon are nearly all horizontal."""
        edge_count = self._count_edges(STATIC_EDGE)
        has_vertical_strokes = self._count_edges(VERTICAL_EDGE) >= _MIN_TEXT_STROKE_FRACTION * edge_count
        return has_vertical_strokes or self._count_edges(HORIZONTAL_EDGE) <= _MAX_HORIZONTAL_FRACTION * edge_count

    @property
    def is_text(self) -> bool:
        is_wide = self.rect.width >= _MIN_TEXT_ASPECT_RATIO * self.rect.height
        is_dense = self.edges.mean() >= _MIN_TEXT_DENSITY
        return is_wide and is_dense and self.has_strokes and self.corner_fraction >= _MIN_TEXT_CORNER_FRACTION

    def _count_edges(self, direction_bits: int) -> int:
        return int(np.count_nonzero(self.directions & direction_bits))


class EdgeImage:
    """Static edges. `directions` has the STATIC_EDGE bits of each pixel. Long straight lines are left out."""

    def __init__(self, directions: Array) -> None:
        self.directions = directions * ~_find_rules(directions > 0)
        window = make_kernel(_CORNER_WINDOW_PX, _CORNER_WINDOW_PX, directions.shape)
        nearby = [cv2.dilate(self.directions & (1 << direction), window) > 0 for direction in range(4)]
        self._is_corner = (nearby[0] & nearby[2]) | (nearby[1] & nearby[3])

    def find_shapes(self, gap_x_px: float, gap_y_px: float) -> list[Shape]:
        """Return the shapes that result from closing gaps of these sizes at 540p."""
        is_edge = self.directions > 0
        kernel = make_kernel(gap_x_px, gap_y_px, is_edge.shape)
        margin = max(kernel.shape)  # so that the image's border closes no gap
        padded = np.pad(is_edge.view(np.uint8), margin)
        closed = cv2.morphologyEx(padded, cv2.MORPH_CLOSE, kernel)
        contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(-margin, -margin))
        shapes = []
        for contour in contours:
            x, y, width, height = cv2.boundingRect(contour)
            rect = Rect(x, y, width, height)
            mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [contour], 1, offset=(-x, -y))
            directions = self.directions[get_slices(rect)] * mask
            shapes.append(Shape(rect, mask, directions, (directions > 0) & self._is_corner[get_slices(rect)]))
        return shapes


def get_slices(rect: Rect) -> tuple[slice, slice]:
    return slice(max(round(rect.y), 0), round(rect.bottom)), slice(max(round(rect.x), 0), round(rect.right))


def make_kernel(width_px: float, height_px: float, shape: tuple[int, ...]) -> Array:
    """Return a rectangle with odd sides, from its size at 540p."""
    width, height = (max(scale_length(length, shape) | 1, _MIN_WINDOW_SIZE) for length in (width_px, height_px))
    return np.ones((height, width), np.uint8)


def _find_rules(is_edge: Array) -> Array:
    """Return a mask of the rows and columns that are an edge from end to end, and of their neighbors."""
    is_row = np.convolve(is_edge.mean(axis=1) > _MAX_RULE_FRACTION, np.ones(3), "same") > 0
    is_column = np.convolve(is_edge.mean(axis=0) > _MAX_RULE_FRACTION, np.ones(3), "same") > 0
    return np.asarray(is_row[:, None] | is_column)
