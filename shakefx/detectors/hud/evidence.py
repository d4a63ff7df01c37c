"""Accumulate the edges that are static in many pairs of samples."""

from collections.abc import Sequence

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.hud.samples import MAGNITUDE, STATIC_EDGE
from shakefx.detectors.hud.shapes import Shape

_MIN_STATIC_FRACTION = 0.35  # of the pairs. It is low, because digits change.
_MIN_STATIC_RUN_LENGTH = 3  # of consecutive pairs, which finds a caption that shows for 0.7 s
_MIN_PERMANENT_FRACTION = 0.6  # of the pairs, for a shape that could also be a sprite at rest
_MIN_CONSTANT_FRACTION = 0.8  # of the pairs, for an edge that touches static scenery


class Evidence:
    """The edges that are static in a sequence of edge maps.

    Attributes:
        directions: The STATIC_EDGE bits of the pixels that are static often enough, or for long enough.
        weak_directions: Those of the pixels that are ever static. They can only extend an element.
        constant_directions: Those of the pixels that are static nearly throughout.
        mean_magnitudes: The mean edge magnitude of each pixel, which is high where digits keep changing.
        peak_magnitudes: The highest edge magnitude of each pixel, which shows a digit that appears briefly.
    """

    def __init__(self, edge_maps: Sequence[Array]) -> None:
        shape = edge_maps[0].shape
        self._pair_count = len(edge_maps)
        self._static_counts = np.zeros(shape, np.uint8)
        magnitude_sums = np.zeros(shape, np.uint16)
        self.peak_magnitudes: Array = np.zeros(shape, np.uint8)
        run_lengths = np.zeros(shape, np.uint8)
        directions: Array = np.zeros(shape, np.uint8)
        has_run = np.zeros(shape, bool)
        for edge_map in edge_maps:
            is_static = ((edge_map & STATIC_EDGE) > 0).view(np.uint8)
            self._static_counts += is_static
            magnitudes = edge_map & MAGNITUDE
            magnitude_sums += magnitudes
            self.peak_magnitudes = cv2.max(self.peak_magnitudes, magnitudes)
            run_lengths = (run_lengths + 1) * is_static
            has_run |= run_lengths >= _MIN_STATIC_RUN_LENGTH
            directions = cv2.copyTo(edge_map, is_static, directions)
        min_count = max(round(_MIN_STATIC_FRACTION * len(edge_maps)), min(_MIN_STATIC_RUN_LENGTH, len(edge_maps)))
        self.weak_directions: Array = directions & STATIC_EDGE
        self.directions: Array = self.weak_directions * (has_run | (self._static_counts >= min_count))
        is_constant = self._static_counts >= _MIN_CONSTANT_FRACTION * len(edge_maps)
        self.constant_directions: Array = self.directions * is_constant
        self.mean_magnitudes: Array = cv2.convertScaleAbs(magnitude_sums, alpha=1 / len(edge_maps))

    def is_permanent(self, shape: Shape) -> bool:
        counts = self._static_counts[shape.slices][shape.edges]
        return bool(np.quantile(counts, 0.8) >= _MIN_PERMANENT_FRACTION * self._pair_count)
