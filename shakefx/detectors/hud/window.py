"""Detect the HUD of one shake, from the frames in a window around it."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.hud.elements import Element, find_elements, find_elements_in_box
from shakefx.detectors.hud.evidence import Evidence
from shakefx.detectors.hud.panels import find_panels
from shakefx.detectors.hud.presence import PresenceTracker
from shakefx.detectors.hud.samples import PAIR_DISTANCE, Pair
from shakefx.model import Rect
from shakefx.ranges import intersect_ranges

_MIN_MOVING_PAIR_COUNT = 4  # with fewer, scenery can be static by chance

# A title card is mostly one level, and still. Levels are 8-bit.
_MIN_CARD_BACKGROUND_FRACTION = 0.75
_MAX_CARD_BACKGROUND_DIFFERENCE = 10
_MIN_MOTION_DIFFERENCE = 24


class Snapshot(NamedTuple):
    """A full thumbnail of one frame of the shake, and its active area."""

    image: Array
    area: Rect


class Window(NamedTuple):
    """All indices are source indices."""

    shake_range: range
    pairs: Sequence[Pair]
    small_images: Mapping[int, Array]  # of each sample, and of about 30 frames a second in the shake
    snapshots: Mapping[int, Snapshot]


class HudPart(NamedTuple):
    """An element or a panel, in the pixels of the thumbnails."""

    rect: Rect
    outlines: Sequence[Array]  # none for a panel
    source_range: range


class HudDetection(NamedTuple):
    parts: list[HudPart]
    is_conclusive: bool  # If not, the camera moves too little to tell whether there is a HUD.


def detect_hud(window: Window, searches_whole_frame: bool, boxes: Sequence[Rect]) -> HudDetection:
    """Detect the HUD anywhere if `searches_whole_frame`, and in any case every element within `boxes`."""
    snapshots = list(window.snapshots.values())
    image, area = snapshots[len(snapshots) // 2]
    tracker = PresenceTracker(window.small_images, image.shape)
    moving_pairs = _select_moving_pairs(window.pairs)
    has_motion = len(moving_pairs) >= _MIN_MOVING_PAIR_COUNT
    evidence_pairs = moving_pairs if has_motion else window.pairs

    elements: list[Element] = []
    if evidence_pairs and (has_motion or boxes):
        evidence = Evidence([pair.edge_map for pair in evidence_pairs if pair.edge_map is not None])
        if has_motion and searches_whole_frame:
            found_elements = find_elements(evidence, area)
            has_motion = found_elements is not None
            elements = found_elements or []
        elements += [element for box in boxes for element in find_elements_in_box(evidence, box)]
    parts = [
        HudPart(Rect(*cv2.boundingRect(np.vstack(element.outlines))), element.outlines, source_range)
        for element in elements
        for source_range in tracker.find_element_ranges(element, window.pairs, evidence_pairs)
    ]
    if not searches_whole_frame:
        return HudDetection(parts, is_conclusive=True)
    parts += _detect_panels(window, tracker)
    # Motion at another time may be that of another shot, and then shows nothing about this one.
    moving_ranges = [range(pair.first_index, pair.last_index + 1) for pair in moving_pairs if has_motion]
    evidence_ranges = moving_ranges + [part.source_range for part in parts]
    has_evidence = any(intersect_ranges(source_range, window.shake_range) for source_range in evidence_ranges)
    return HudDetection(parts, is_conclusive=has_evidence or _is_title_card(window))


def _select_moving_pairs(pairs: Sequence[Pair]) -> list[Pair]:
    """Return the pairs in which the camera moves. A cut or a new menu changes only the pairs that span it."""
    runs = (list(run) for has_moved, run in groupby(pairs, lambda pair: pair.has_scenery_moved) if has_moved)
    return [pair for run in runs if len(run) > PAIR_DISTANCE for pair in run]


def _detect_panels(window: Window, tracker: PresenceTracker) -> list[HudPart]:
    panels: list[HudPart] = []
    for source_index, (image, area) in window.snapshots.items():
        if not any(source_index in panel.source_range for panel in panels):
            rects = find_panels(image, area)
            panels += [HudPart(rect, (), tracker.extend_range(rect, source_index, source_index)) for rect in rects]
    return panels


def _is_title_card(window: Window) -> bool:
    """Return whether the middle of the shake shows still graphics on a plain background."""
    indices = sorted(index for index in window.small_images if index in window.shake_range)
    first, last = (window.small_images[indices[len(indices) * fifths // 5]] for fifths in (2, 3))
    is_background = np.abs(first - np.median(first)) <= _MAX_CARD_BACKGROUND_DIFFERENCE
    has_motion = (cv2.absdiff(first, last)[is_background] > _MIN_MOTION_DIFFERENCE).any()
    return bool(is_background.mean() >= _MIN_CARD_BACKGROUND_FRACTION and not has_motion)
