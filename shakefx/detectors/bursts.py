"""Detect local explosions in front of a static camera: round, bright shapes that expand in every direction.

They are too small to count as flashes. A sprite differs from them in that it moves, and keeps its size.
"""

from collections import deque
from collections.abc import Sequence
from itertools import chain

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.candidates import HitCandidate
from shakefx.model import Rect

THUMBNAIL_SIZE = 256  # of the longer side, in pixels
_HISTORY_SECONDS = 0.3
# Over the oldest frame of the history, in 8-bit levels. The second separates a fireball from the crater around it.
_LEVEL_INCREASES = (10, 50)
_MAX_BRIGHTENED_FRACTION = 0.08  # of the image. More than that results from camera motion.
_KERNEL = np.ones((3, 3), np.uint8)
# The diameter of a burst with strength 0, and with strength 1, in pixels.
_WEAKEST_DIAMETER_PX = 13
_STRONGEST_DIAMETER_PX = 60
_MAX_ASPECT_RATIO = 1.3
_MIN_FILL = 0.5  # of the bounding box
_MIN_GROWTH_STEP_COUNT = 2
_MIN_GROWTH_RATIO = 1.35
_MAX_CENTER_OFFSET = 0.15  # of the diameter
_MIN_ONSET_DIAMETER_PX = 4  # A smaller shape is the projectile.


class BurstDetector:
    """Takes the luma thumbnail of every frame, in order."""

    def __init__(self, fps: float) -> None:
        history_length = max(round(_HISTORY_SECONDS * fps), _MIN_GROWTH_STEP_COUNT + 1)
        self._thumbnails: deque[Array] = deque(maxlen=history_length)
        self._recent_blobs: deque[list[Rect]] = deque(maxlen=history_length)
        self._frame_count = 0
        self._diameters: dict[int, float] = {}  # by the source index of each burst's first frame

    def add_thumbnail(self, thumbnail: Array) -> None:
        increases = cv2.subtract(thumbnail, self._thumbnails[0] if self._thumbnails else thumbnail)
        blobs = _find_round_blobs(increases)
        for blob in blobs:
            if blob.width >= _WEAKEST_DIAMETER_PX and (age := self._measure_growth_length(blob)):
                onset_index = self._frame_count - age
                self._diameters[onset_index] = max(self._diameters.get(onset_index, 0), blob.width)
        self._thumbnails.append(thumbnail)
        self._recent_blobs.append(blobs)
        self._frame_count += 1

    def list_bursts(self, frame_times: Sequence[float]) -> dict[int, HitCandidate]:
        """Return each burst by the source index of its first frame."""
        bursts = {}
        for source_index, diameter in self._diameters.items():
            if source_index - 1 not in self._diameters:  # A burst that outlasts the history seems to start later.
                strength = float(np.interp(diameter, (_WEAKEST_DIAMETER_PX, _STRONGEST_DIAMETER_PX), (0, 1)))
                bursts[source_index] = HitCandidate(frame_times[source_index], strength, priority=strength)
        return bursts

    def _measure_growth_length(self, blob: Rect) -> int:
        """Return the number of earlier frames over which `blob` has expanded in place, or 0."""
        widths = [blob.width]
        for earlier_blobs in reversed(self._recent_blobs):
            concentric_widths = [
                other.width for other in earlier_blobs if other.width <= widths[-1] and _is_concentric(other, blob)
            ]
            if not concentric_widths:
                break
            widths.append(min(concentric_widths))
        has_expanded = len(set(widths)) > _MIN_GROWTH_STEP_COUNT and blob.width >= _MIN_GROWTH_RATIO * widths[-1]
        return len(widths) - 1 if has_expanded else 0


def _find_round_blobs(increases: Array) -> list[Rect]:
    """Return the bounding boxes of the round shapes in an image of the brightness `increases`."""
    masks = [(increases > level).view(np.uint8) for level in _LEVEL_INCREASES]
    if cv2.countNonZero(masks[0]) > _MAX_BRIGHTENED_FRACTION * increases.size:
        return []
    closed_masks = [cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _KERNEL) for mask in masks]
    contour_lists = [cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0] for mask in closed_masks]
    blobs = []
    for contour in chain.from_iterable(contour_lists):
        rect = Rect(*cv2.boundingRect(contour))
        shorter_side, longer_side = sorted((rect.width, rect.height))
        is_round = _MIN_ONSET_DIAMETER_PX <= longer_side <= _MAX_ASPECT_RATIO * shorter_side + 1
        if is_round and cv2.contourArea(contour) >= _MIN_FILL * (rect.width - 1) * (rect.height - 1):
            blobs.append(rect)
    return blobs


def _is_concentric(inner: Rect, outer: Rect) -> bool:
    offset_x = (inner.x + inner.right - outer.x - outer.right) / 2
    offset_y = (inner.y + inner.bottom - outer.y - outer.bottom) / 2
    return max(abs(offset_x), abs(offset_y)) <= _MAX_CENTER_OFFSET * outer.width
