"""Decide on which frames an element or a panel shows."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.hud.elements import Element
from shakefx.detectors.hud.samples import (
    MIN_EDGE_MAGNITUDE,
    STATIC_EDGE,
    Pair,
    compute_gradients,
    find_static_edges,
)
from shakefx.detectors.hud.shapes import get_slices
from shakefx.model import Rect

_MIN_STATIC_RATIO = 0.3  # of an element's static edges in one pair, to their most in any
_MIN_MATCH_FRACTION = 0.3  # of the reference's edges
_MAX_ANCHORED_GAP = 12  # in pairs. An anchored element is held through a flash, or digits that keep changing.
_MAX_CAPTION_GAP = 3


class PresenceTracker:
    """Takes the small images of a window, by source index."""

    def __init__(self, small_images: Mapping[int, Array], image_shape: tuple[int, ...]) -> None:
        self._small_images = small_images
        self._indices = sorted(small_images)
        self._scale = small_images[self._indices[0]].shape[1] / image_shape[1]

    def find_element_ranges(self, element: Element, pairs: Sequence[Pair], evidence: Sequence[Pair]) -> list[range]:
        """Return the source frames that show `element`, which was found in the `evidence` among `pairs`."""
        counts = {pair.first_index: _count_static_edges(element, pair) for pair in evidence}
        min_count = max(_MIN_STATIC_RATIO * max(counts.values()), 1)
        max_gap = _MAX_ANCHORED_GAP if element.is_anchored else _MAX_CAPTION_GAP
        runs: list[range] = []  # of indices into `pairs`
        for pair_index, pair in enumerate(pairs):
            if counts.get(pair.first_index, 0) >= min_count:
                continues_run = runs and pair_index - runs[-1].stop <= max_gap
                runs.append(range(runs.pop().start if continues_run else pair_index, pair_index + 1))

        rect = Rect(*cv2.boundingRect(np.vstack(element.outlines)))
        is_resting = [not pair.has_scenery_moved and pair.first_index not in counts for pair in pairs]
        source_ranges = []
        for run in runs:
            first = run[0]
            last = run[-1]
            # While the camera rests, there is no cut, and so the HUD stays.
            while element.is_anchored and first > 0 and is_resting[first - 1]:
                first -= 1
            while element.is_anchored and last + 1 < len(pairs) and is_resting[last + 1]:
                last += 1
            source_ranges.append(self.extend_range(rect, pairs[first].first_index, pairs[last].last_index))
        return source_ranges

    def extend_range(self, rect: Rect, first_index: int, last_index: int) -> range:
        """Extend the frames from `first_index` to `last_index` while `rect` looks as it does in those two."""
        earlier_indices = self._indices[: bisect_left(self._indices, first_index) + 1]
        later_indices = self._indices[bisect_left(self._indices, last_index) :]
        return range(self._find_last_match(rect, earlier_indices[::-1]), self._find_last_match(rect, later_indices) + 1)

    def _find_last_match(self, rect: Rect, source_indices: Sequence[int]) -> int:
        """Return the last frame up to which `rect` may match the first of `source_indices`.

        That includes the frames before the first mismatch that have no image: a held patch of scenery is less
        visible than a caption that jumps.
        """
        x, y, width, height = (length * self._scale for length in rect)
        slices = get_slices(Rect(x - 1, y - 1, width + 2, height + 2))
        reference = compute_gradients(self._small_images[source_indices[0]][slices])
        # The strongest edges are the element's own, and not those of the scenery behind it.
        is_edge = reference.magnitudes > max(MIN_EDGE_MAGNITUDE, int(reference.magnitudes.max()) // 2)
        last_match = source_indices[0]
        for source_index in source_indices[1:] if is_edge.any() else ():
            is_static = find_static_edges(reference, compute_gradients(self._small_images[source_index][slices]))
            if is_static[is_edge].mean() < _MIN_MATCH_FRACTION:
                return source_index - 1 if source_index > last_match else source_index + 1
            last_match = source_index
        return last_match


def _count_static_edges(element: Element, pair: Pair) -> int:
    edge_map = pair.edge_map
    assert edge_map is not None
    return sum(int(np.count_nonzero(edge_map[shape.slices][shape.edges] & STATIC_EDGE)) for shape in element.shapes)
