"""Classify each frame boundary once the frames around it have arrived, in any order."""

from collections.abc import Iterable

from shakefx.detectors.cut_classifier import WINDOW_RADIUS_FRAMES, is_cut_candidate
from shakefx.detectors.frame_similarity import FrameFeatures


class CutDetector:
    """Buffers each frame's features only while a pending boundary needs them.

    A boundary is identified by the source index of the frame that follows it.
    """

    def __init__(self, frame_count: int) -> None:
        self._frame_count = frame_count
        self._pending_boundaries = set[int]()
        self._features_by_index = dict[int, FrameFeatures]()

    def add_boundaries(self, boundaries: Iterable[int]) -> set[int]:
        """Make `boundaries` pending, and return the source indices of the frames that they still need.

        There is at least one for each boundary, because only the arrival of a frame starts a classification.
        """
        required_indices = set[int]()
        for boundary in boundaries:
            self._pending_boundaries.add(boundary)
            missing_indices = [index for index in self._get_window(boundary) if index not in self._features_by_index]
            required_indices.update(missing_indices or [boundary])
        return required_indices

    def is_frame_needed(self, source_index: int) -> bool:
        return not self._pending_boundaries.isdisjoint(_get_nearby_boundaries(source_index))

    def add_frame(self, source_index: int, features: FrameFeatures) -> dict[int, bool]:
        """Return whether each boundary whose window this frame completes is a cut candidate."""
        self._features_by_index[source_index] = features
        ready_boundaries = [boundary for boundary in _get_nearby_boundaries(source_index) if self._is_ready(boundary)]
        is_candidate_by_boundary = {boundary: self._classify_boundary(boundary) for boundary in ready_boundaries}
        self._pending_boundaries.difference_update(ready_boundaries)
        for used_index in {source_index}.union(*map(self._get_window, ready_boundaries)):
            if not self.is_frame_needed(used_index):
                del self._features_by_index[used_index]
        return is_candidate_by_boundary

    def _is_ready(self, boundary: int) -> bool:
        if boundary not in self._pending_boundaries:
            return False
        return all(index in self._features_by_index for index in self._get_window(boundary))

    def _classify_boundary(self, boundary: int) -> bool:
        window = self._get_window(boundary)
        before = [self._features_by_index[index] for index in range(window.start, boundary)]
        after = [self._features_by_index[index] for index in range(boundary, window.stop)]
        return is_cut_candidate(before, after)

    def _get_window(self, boundary: int) -> range:
        return range(max(boundary - WINDOW_RADIUS_FRAMES, 0), min(boundary + WINDOW_RADIUS_FRAMES, self._frame_count))


def _get_nearby_boundaries(source_index: int) -> range:
    """Return the boundaries whose windows contain `source_index`."""
    return range(source_index - WINDOW_RADIUS_FRAMES + 1, source_index + WINDOW_RADIUS_FRAMES + 1)
