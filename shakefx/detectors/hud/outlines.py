"""Outline the shapes of an element with polygons that cover it whole."""

import math
from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.hud import scale_length
from shakefx.detectors.hud.evidence import Evidence
from shakefx.detectors.hud.samples import HORIZONTAL_EDGE, MIN_EDGE_MAGNITUDE, VERTICAL_EDGE
from shakefx.detectors.hud.shapes import Shape, make_kernel
from shakefx.model import Rect

_OUTLINE_MARGIN_PX = 2  # at 540p
_MIN_HULL_FILL = 0.5
_MIN_LINE_FILL = 0.6  # of the bounding box
_MAX_HULL_FRACTION = 0.05  # of the image. A smaller shape always gets its hull.
_MIN_BAR_LENGTH_PX = 45  # at 540p
_MIN_THICKNESS_PX = 15  # at 540p
_MAX_PANEL_PADDING_PX = 45  # at 540p, above and below the text
_PANEL_SIDE_REACH_RATIO = 5
_MIN_PANEL_SIDE_COVERAGE = 0.5
# Growth along a line of text, in multiples of its height.
_MAX_GROWTH_GAP = 0.6
_MAX_GROWTH = 3
_MAX_BRIEF_GROWTH = 1
_MAX_FEED_GAP_PX = 3  # at 540p, between its lines
_MIN_FEED_DENSITY_RATIO = 0.5  # of a row's static edges, to those of the text
_MAX_DIGIT_ROW_FRACTION = 0.6  # of the image's other columns, that have as much contrast as the word
_MAX_DIGIT_HEIGHT_PX = 70  # at 540p
# A column's contrast is its edge magnitude within the line, less that of the scenery above or below.
_MIN_DIGIT_CONTRAST_RATIO = 0.55  # to the mean contrast of the word


def outline_words(words: Sequence[Shape], evidence: Evidence, is_anchored: bool) -> list[Array]:
    """Outline `words`, and any digits beside them that change too often to be static."""
    outlines = outline_shapes(words, evidence.directions.shape)
    margin = scale_length(_OUTLINE_MARGIN_PX, evidence.directions.shape)
    max_height = scale_length(_MAX_DIGIT_HEIGHT_PX, evidence.directions.shape)
    for word in (word for word in words if word.rect.height <= max_height and word.has_strokes):
        whole = _include_changing_digits(word.rect, evidence.mean_magnitudes)
        if is_anchored:
            whole = _include_brief_digit(whole, evidence)
        if is_anchored and word.is_text and (lines := _include_changing_lines(word.rect, evidence)) != word.rect:
            corners = _list_corners(lines.x - margin, lines.y - margin, lines.right + margin, lines.bottom + margin)
            outlines.append(np.array(corners, np.int32))
        top = whole.y - margin
        bottom = whole.bottom + margin
        # A hull cuts the corners of a digit that changes, so the ends of a word get rectangles.
        is_single_line = word.is_text and word.mask.mean() >= _MIN_LINE_FILL
        overlap = word.rect.height if is_single_line and is_anchored else 0
        for start, stop in ((whole.x, word.rect.x + overlap), (word.rect.right - overlap, whole.right)):
            if stop - start > 2 * margin:
                outlines.append(np.array(_list_corners(start - 2 * margin, top, stop + 2 * margin, bottom), np.int32))
    return outlines


def outline_text_panel(text_rect: Rect, evidence: Evidence) -> list[tuple[int, int]]:
    """Return the corners of the box that encloses some text, if it has one.

    A translucent box's sides are static only where the scenery behind them is plain, so they form no shape.
    """
    directions = evidence.weak_directions
    x, y, width, height = map(round, text_rect)
    reach = scale_length(_MAX_PANEL_PADDING_PX, directions.shape)
    is_horizontal = (directions[:, x : x + width] & HORIZONTAL_EDGE) > 0
    is_vertical = (directions[y : y + height] & VERTICAL_EDGE) > 0
    rows = _find_sides(is_horizontal.mean(axis=1), y, y + height, reach)
    columns = _find_sides(is_vertical.mean(axis=0), x, x + width, _PANEL_SIDE_REACH_RATIO * reach)
    if not (rows and columns):
        return []
    margin = 2 * scale_length(_OUTLINE_MARGIN_PX, directions.shape)
    return _list_corners(columns[0] - margin, rows[0] - margin, columns[1] + margin, rows[1] + margin)


def _find_sides(coverage: Array, start: int, stop: int, reach: int) -> tuple[int, int] | None:
    """Return the nearest lines before `start` and from `stop` on, if both are within `reach`."""
    lines = np.flatnonzero(coverage >= _MIN_PANEL_SIDE_COVERAGE)
    before = lines[(lines < start) & (lines >= start - reach)]
    after = lines[(lines >= stop) & (lines < stop + reach)]
    return (int(before[-1]), int(after[0])) if before.size and after.size else None


def _list_corners(left: float, top: float, right: float, bottom: float) -> list[tuple[int, int]]:
    return [(round(x), round(y)) for x, y in ((left, top), (right, top), (right, bottom), (left, bottom))]


def _include_changing_lines(rect: Rect, evidence: Evidence) -> Rect:
    """Extend `rect` over the adjacent lines of a scrolling feed, which are static only briefly."""
    x, y, width, height = map(round, rect)
    densities = (evidence.weak_directions[:, x : x + width] > 0).mean(axis=1)
    rows = np.flatnonzero(densities > _MIN_FEED_DENSITY_RATIO * densities[y : y + height].mean()).tolist()
    max_gap = scale_length(_MAX_FEED_GAP_PX, evidence.directions.shape)
    top = y
    bottom = y + height
    for row in rows:
        if bottom <= row <= bottom + max_gap:
            bottom = row + 1
    for row in reversed(rows):
        if top - 1 - max_gap <= row < top:
            top = row
    return Rect(x, top, width, bottom - top) if bottom - top <= _MAX_GROWTH * height else rect


def _include_brief_digit(rect: Rect, evidence: Evidence) -> Rect:
    """Extend each side over one more digit that a number has for a moment. Anything wider than that is scenery."""
    extended = _include_changing_digits(rect, evidence.peak_magnitudes)
    max_growth = _MAX_BRIEF_GROWTH * rect.height
    left = extended.x if rect.x - extended.x <= max_growth else rect.x
    right = extended.right if extended.right - rect.right <= max_growth else rect.right
    return Rect(left, rect.y, right - left, rect.height)


def _include_changing_digits(rect: Rect, magnitudes: Array) -> Rect:
    """Extend `rect` sideways over the columns whose edges stand out from the scenery about as much as its own."""
    x, y, width, height = map(round, rect)
    band_height = max(height // 2, 1)
    bands = (magnitudes[max(y - band_height, 0) : y], magnitudes[y + height : y + height + band_height])
    outside = np.mean([band.mean(axis=0) for band in bands if band.size] or [np.zeros(magnitudes.shape[1])], axis=0)
    background = np.convolve(outside, np.full(band_height, 1 / band_height), "same")
    contrasts = magnitudes[y : y + height].mean(axis=0) - background
    min_contrast = max(_MIN_DIGIT_CONTRAST_RATIO * contrasts[x : x + width].mean(), MIN_EDGE_MAGNITUDE / 2)
    has_contrast = contrasts > min_contrast
    other_columns = np.delete(has_contrast, slice(x, x + width))
    if np.count_nonzero(other_columns) > _MAX_DIGIT_ROW_FRACTION * len(other_columns):
        return rect  # These rows are a band of scenery, such as a floor.
    columns = np.flatnonzero(has_contrast).tolist()
    left = x
    right = x + width
    for column in columns:
        if right <= column < min(right + _MAX_GROWTH_GAP * height, x + width + _MAX_GROWTH * height):
            right = column + 1
    for column in reversed(columns):
        if max(left - _MAX_GROWTH_GAP * height, x - _MAX_GROWTH * height) <= column < left:
            left = column
    return Rect(left, y, right - left, height)


def outline_shapes(shapes: Sequence[Shape], image_shape: tuple[int, ...]) -> list[Array]:
    """Return each shape's convex hull, which covers its animated parts, or its contour if that is far tighter."""
    margin = scale_length(_OUTLINE_MARGIN_PX, image_shape)
    outlines = []
    for shape in shapes:
        padded = np.pad(shape.mask, margin)
        dilated = cv2.dilate(padded, np.ones((2 * margin + 1, 2 * margin + 1), np.uint8))
        offset = round(shape.rect.x) - margin, round(shape.rect.y) - margin
        (contour, *_), _ = cv2.findContours(dilated, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=offset)
        hull = cv2.convexHull(contour)
        is_nearly_convex = cv2.contourArea(contour) >= _MIN_HULL_FILL * cv2.contourArea(hull)
        is_small = shape.rect.area <= _MAX_HULL_FRACTION * math.prod(image_shape)
        contours = [hull] if is_nearly_convex or is_small else _outline_thick_parts(dilated, offset, image_shape)
        outlines += [vertices.reshape(-1, 2) for vertices in contours]
        if _is_in_corner(shape.rect, image_shape, 2 * margin):  # The frame's own edges close it.
            x, y, width, height = shape.rect
            outlines.append(
                np.array(_list_corners(x - margin, y - margin, x + width + margin, y + height + margin), np.int32)
            )
    return outlines


def _outline_thick_parts(mask: Array, offset: tuple[int, int], image_shape: tuple[int, ...]) -> Sequence[Array]:
    """Leave out thin slanted lines, such as the sides of a road. Those of a HUD are horizontal or vertical."""
    sizes = ((_MIN_BAR_LENGTH_PX, 1), (1, _MIN_BAR_LENGTH_PX), (_MIN_THICKNESS_PX, _MIN_THICKNESS_PX))
    parts = (cv2.morphologyEx(mask, cv2.MORPH_OPEN, make_kernel(*size, image_shape)) for size in sizes)
    thick_mask = reduce(cv2.bitwise_or, parts)
    kept_mask = thick_mask if thick_mask.any() else mask
    contours, _ = cv2.findContours(kept_mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=offset)
    return contours


def _is_in_corner(rect: Rect, image_shape: tuple[int, ...], tolerance: int) -> bool:
    height, width = image_shape
    return min(rect.x, width - rect.right) <= tolerance and min(rect.y, height - rect.bottom) <= tolerance
