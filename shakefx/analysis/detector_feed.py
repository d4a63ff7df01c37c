"""Run the per-frame detectors on decoded frames, whichever stage decodes them."""

import threading
from collections.abc import Sequence

import av

from shakefx.analysis.detector_results import BoundaryState, DetectorResults
from shakefx.detectors import cut_classifier
from shakefx.detectors.cut_detector import CutDetector
from shakefx.detectors.frame_similarity import FrameFeatures
from shakefx.detectors.letterbox import measure_bars
from shakefx.detectors.thumbnails import make_thumbnail
from shakefx.media.pixel_formats import get_plane_views


class DetectorFeed:
    """Measures the bars of `bar_indices` and classifies `boundary_indices`, unless `results` already has them.

    Frames may arrive in any order, and on several threads.

    Attributes:
        source_indices: The sorted frames that it needs.
    """

    def __init__(self, results: DetectorResults, bar_indices: Sequence[int], boundary_indices: Sequence[int]) -> None:
        self._results = results
        self._pixel_layout = results.source.video_info.pixel_layout
        self._lock = threading.Lock()
        self._cut_detector = CutDetector(len(results.source.timestamps))
        self._unmeasured_indices = set(results.select_unmeasured(bar_indices))
        unknown_boundaries = results.select_boundaries(boundary_indices, BoundaryState.UNKNOWN)
        self.source_indices = sorted(self._cut_detector.add_boundaries(unknown_boundaries) | self._unmeasured_indices)

    def add_frame(self, source_index: int, frame: av.VideoFrame) -> None:
        """Analyze `frame` if it is needed."""
        if source_index in self._unmeasured_indices:
            self._results.set_measurement(source_index, measure_bars(get_plane_views(frame), self._pixel_layout))
        if self._cut_detector.is_frame_needed(source_index):
            thumbnail = make_thumbnail(get_plane_views(frame), self._pixel_layout, cut_classifier.THUMBNAIL_SIZE)
            features = FrameFeatures(thumbnail)
            with self._lock:
                is_candidate_by_boundary = self._cut_detector.add_frame(source_index, features)
            for boundary_index, is_candidate in is_candidate_by_boundary.items():
                state = BoundaryState.CANDIDATE if is_candidate else BoundaryState.NO_CUT
                self._results.update_boundary(boundary_index, BoundaryState.UNKNOWN, state)
