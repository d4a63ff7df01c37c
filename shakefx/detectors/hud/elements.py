"""Decide which static shapes are elements of a HUD.

Scenery can be static too: a horizon, a distant sun, or a player whom the camera follows. So an element must have
corners, and be near an edge, or be a centered caption or a crosshair.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.hud import scale_length
from shakefx.detectors.hud.evidence import Evidence
from shakefx.detectors.hud.outlines import outline_shapes, outline_text_panel, outline_words
from shakefx.detectors.hud.shapes import EdgeImage, Shape, get_slices
from shakefx.model import Rect

# Lengths are pixels at 540p. The gaps are horizontal and vertical.
_WORD_GAP_PX = (13, 5)
_LINE_GAP_PX = (45, 5)
_GROUP_GAP_PX = (45, 27)
_MIN_SIDE_PX = 5
_MIN_TEXT_HEIGHT_PX = 7
_MIN_ATTACHED_TEXT_HEIGHT_PX = 12
_MIN_CAPTION_WIDTH_PX = 45  # A narrower line may be a detail of the player.
_MIN_CORNER_FRACTION = 0.12
_BOX_MARGIN_PX = 40  # by which an element may extend past the box that the user gave
_MIN_HORIZON_ASPECT_RATIO = 3

# Fractions of the active area's width or height.
_MAX_EDGE_DISTANCE = 0.1
_MAX_SHAPE_WIDTH = 0.95
_MAX_SHAPE_HEIGHT = 0.33
_MAX_CAPTION_OFFSET = 0.1
_MAX_CROSSHAIR_OFFSET = 0.012
_MAX_CROSSHAIR_SIZE = 0.09
_MAX_PLAYER_OFFSET = 0.2
_MIN_CROSSHAIR_SYMMETRY = 0.8

# Fractions of the active area.
_MAX_SHAPE_AREA = 0.15
_MAX_HUD_FRACTION = 0.3
_MAX_SPARSE_SCENERY_FRACTION = 0.02
_MAX_STATIC_SCENERY_FRACTION = 0.06


class Element(NamedTuple):
    """Part of a HUD that appears and disappears as a whole."""

    shapes: Sequence[Shape]
    outlines: Sequence[Array]  # the vertices of polygons that cover it
    is_anchored: bool  # Unlike a caption, it stays while its digits change.


def find_elements(evidence: Evidence, area: Rect) -> list[Element] | None:
    """Return the HUD's elements within the active `area`, or None if so much is static that the background must be."""
    directions, scenery_fraction = _remove_scenery(evidence, area)
    if scenery_fraction > _MAX_STATIC_SCENERY_FRACTION:
        return None
    image = EdgeImage(directions)
    words = image.find_shapes(*_WORD_GAP_PX)
    lines = image.find_shapes(*_LINE_GAP_PX)
    groups = image.find_shapes(*_GROUP_GAP_PX)

    elements = []
    for group in groups:
        group_words = _select_within(words, group)
        group_lines = _select_within(lines, group)
        text_lines = [line for line in group_lines if _is_text_line(line, directions.shape)]
        if _is_crosshair(group, area) and evidence.is_permanent(group):
            elements.append(Element(group_words, outline_shapes(group_words, directions.shape), is_anchored=True))
            continue
        if _is_at_edge(group, area, evidence, bool(text_lines), groups):
            anchored_words = [
                word for word in group_words if _touches_edge_band(word.rect, area) or evidence.is_permanent(word)
            ]
            elements.append(_build_element(anchored_words, evidence, is_anchored=True))
            caption_words = [word for word in group_words if word not in anchored_words]
        elif any(_is_caption(line, area, directions.shape) for line in text_lines):
            caption_words = group_words
        else:
            continue
        if panel_outline := outline_text_panel(group.rect, evidence):
            elements.append(Element(group_words, [np.array(panel_outline, np.int32)], is_anchored=False))
        elements += [
            _build_element(_select_within(caption_words, line), evidence, is_anchored=False) for line in group_lines
        ]
    anchored_area = sum(
        int(shape.mask.sum()) for element in elements if element.is_anchored for shape in element.shapes
    )
    if anchored_area > _MAX_HUD_FRACTION * area.area:
        return None
    return [element for element in elements if element.shapes]


def find_elements_in_box(evidence: Evidence, box: Rect) -> list[Element]:
    """Return every static shape in `box` as an element. One that crosses the box's edge by a little is kept whole."""
    margin = scale_length(_BOX_MARGIN_PX, evidence.directions.shape)
    limit = Rect(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
    is_selected = np.zeros(evidence.directions.shape, bool)
    is_selected[get_slices(box)] = True
    for shape in EdgeImage(evidence.directions).find_shapes(*_WORD_GAP_PX):
        if shape.rect.intersect(box) and shape.rect.intersect(limit) == shape.rect:
            is_selected[shape.slices] |= shape.edges
    image = EdgeImage(evidence.directions * is_selected)
    words = [word for word in image.find_shapes(*_WORD_GAP_PX) if word.corners.any()]
    groups = (_select_within(words, group) for group in image.find_shapes(*_GROUP_GAP_PX))
    return [_build_element(group_words, evidence, is_anchored=True) for group_words in groups if group_words]


def has_text(directions: Array) -> bool:
    return any(_is_text_line(line, directions.shape) for line in EdgeImage(directions).find_shapes(*_LINE_GAP_PX))


def _remove_scenery(evidence: Evidence, area: Rect) -> tuple[Array, float]:
    """Return the edges within `area` that may belong to a HUD, and the fraction of it that the others cover."""
    directions = np.zeros_like(evidence.directions)
    directions[get_slices(area)] = evidence.directions[get_slices(area)]
    graphics = np.zeros_like(directions)
    scenery = np.zeros_like(directions)
    corners = np.zeros_like(directions)
    for shape in EdgeImage(directions).find_shapes(*_WORD_GAP_PX):
        if _is_graphic(shape, area, directions.shape) or _is_near_center(shape.rect, area):
            graphics[shape.slices] |= shape.directions
        else:
            scenery[shape.slices] |= shape.directions
            corners[shape.slices] |= shape.directions * shape.corners
    scenery_fraction = int(np.count_nonzero(scenery)) / area.area

    # An element that touches static scenery forms one shape with it. Its constant edges or its corners may not.
    attached_shapes = _find_constant_lines(directions & evidence.constant_directions, area)
    if scenery_fraction <= _MAX_SPARSE_SCENERY_FRACTION:
        attached_shapes += _find_corner_text(corners, area)
    for shape in attached_shapes:
        graphics[shape.slices] |= directions[shape.slices]
    return graphics, scenery_fraction


def _find_constant_lines(constant_directions: Array, area: Rect) -> list[Shape]:
    """Return the words of each line that includes text, such as a label and its gauge."""
    image = EdgeImage(constant_directions)
    image_shape = constant_directions.shape
    words = [word for word in image.find_shapes(*_WORD_GAP_PX) if _has_element_size(word, area, image_shape)]
    lines = (_select_within(words, line) for line in image.find_shapes(*_LINE_GAP_PX))
    return [word for line in lines if any(_is_text_line(word, image_shape) for word in line) for word in line]


def _find_corner_text(corners: Array, area: Rect) -> list[Shape]:
    min_height = scale_length(_MIN_ATTACHED_TEXT_HEIGHT_PX, corners.shape)
    words = [word for word in EdgeImage(corners).find_shapes(*_WORD_GAP_PX) if word.rect.height >= min_height]
    return [word for word in words if word.is_text and _is_graphic(word, area, corners.shape)]


def _select_within(shapes: Sequence[Shape], container: Shape) -> list[Shape]:
    """Return those of `shapes` that are part of `container`, which results from closing larger gaps."""

    def is_within(shape: Shape) -> bool:
        if shape.rect.intersect(container.rect) != shape.rect:
            return False
        offset_rect = shape.rect._replace(x=shape.rect.x - container.rect.x, y=shape.rect.y - container.rect.y)
        return bool(container.edges[get_slices(offset_rect)][shape.edges].any())

    return list(filter(is_within, shapes))


def _has_element_size(shape: Shape, area: Rect, image_shape: tuple[int, ...]) -> bool:
    _, _, width, height = shape.rect
    if max(width, height) < scale_length(_MIN_SIDE_PX, image_shape) or width > _MAX_SHAPE_WIDTH * area.width:
        return False
    return height <= _MAX_SHAPE_HEIGHT * area.height and shape.rect.area <= _MAX_SHAPE_AREA * area.area


def _is_graphic(shape: Shape, area: Rect, image_shape: tuple[int, ...]) -> bool:
    """Return whether `shape` has the size and the corners of a glyph, an icon or a gauge."""
    if shape.is_speckle or not _has_element_size(shape, area, image_shape):
        return False
    is_horizon = shape.rect.width > _MIN_HORIZON_ASPECT_RATIO * shape.rect.height and not shape.has_strokes
    return shape.is_box or (shape.corner_fraction >= _MIN_CORNER_FRACTION and not is_horizon)


def _is_text_line(line: Shape, image_shape: tuple[int, ...]) -> bool:
    """Return whether `line` is text, or a box around text."""
    _, _, width, height = line.rect
    is_text_box = line.is_box and line.corner_fraction >= _MIN_CORNER_FRACTION and width >= 2 * height
    return height >= scale_length(_MIN_TEXT_HEIGHT_PX, image_shape) and (line.is_text or is_text_box)


def _is_caption(line: Shape, area: Rect, image_shape: tuple[int, ...]) -> bool:
    is_centered = _measure_offset(line.rect, area)[0] <= _MAX_CAPTION_OFFSET
    return is_centered and line.rect.width >= scale_length(_MIN_CAPTION_WIDTH_PX, image_shape)


def _measure_offset(rect: Rect, area: Rect) -> tuple[float, float]:
    """Return the distance between the centers of `rect` and `area`, as fractions of the latter's sides."""
    offset_x = (rect.x + rect.right - area.x - area.right) / 2
    offset_y = (rect.y + rect.bottom - area.y - area.bottom) / 2
    return abs(offset_x) / area.width, abs(offset_y) / area.height


def _is_near_center(rect: Rect, area: Rect) -> bool:
    size = _MAX_CROSSHAIR_SIZE * min(area.width, area.height)
    center = Rect(area.x + (area.width - size) / 2, area.y + (area.height - size) / 2, size, size)
    return rect.intersect(center) == rect


def _is_crosshair(group: Shape, area: Rect) -> bool:
    if not _is_near_center(group.rect, area) or max(_measure_offset(group.rect, area)) > _MAX_CROSSHAIR_OFFSET:
        return False
    tolerant_edges = cv2.dilate(group.edges.view(np.uint8), np.ones((3, 3), np.uint8))
    mirrors = (tolerant_edges[::-1], tolerant_edges[:, ::-1])
    return all(mirror[group.edges].mean() >= _MIN_CROSSHAIR_SYMMETRY for mirror in mirrors)


def _touches_edge_band(rect: Rect, area: Rect) -> bool:
    distance_x = min(rect.x - area.x, area.right - rect.right) / area.width
    distance_y = min(rect.y - area.y, area.bottom - rect.bottom) / area.height
    return min(distance_x, distance_y) <= _MAX_EDGE_DISTANCE


def _is_at_edge(group: Shape, area: Rect, evidence: Evidence, has_text_line: bool, groups: Sequence[Shape]) -> bool:
    rect = group.rect
    if has_text_line:
        return _touches_edge_band(rect, area)
    top_distance = (rect.y - area.y) / area.height
    bottom_distance = (area.bottom - rect.bottom) / area.height
    # Without text, it could be the player: at the side in a runner, or alone at the bottom center in a shooter.
    if min(top_distance, bottom_distance) > _MAX_EDGE_DISTANCE:
        return False
    row = Rect(area.x, rect.y, area.width, rect.height)
    is_alone = not any(other is not group and other.rect.intersect(row) for other in groups)
    if bottom_distance <= _MAX_EDGE_DISTANCE and _measure_offset(rect, area)[0] < _MAX_PLAYER_OFFSET and is_alone:
        return rect.width >= 3 * rect.height
    return evidence.is_permanent(group) or not is_alone


def _build_element(words: Sequence[Shape], evidence: Evidence, is_anchored: bool) -> Element:
    return Element(words, outline_words(words, evidence, is_anchored), is_anchored)
