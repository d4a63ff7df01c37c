"""Evaluate many piecewise-linear curves at once, at a cost that depends only on where they are above zero."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shakefx.motion import FloatArray, IntArray

_DECIMAL_COUNT = 12  # Rounding to these removes the error of a sum, so that a curve ends at exactly 0.


class LinearPiece(NamedTuple):
    """A part of a curve, from `start_time` until just before `end_time`. Pieces of one curve that overlap add up."""

    start_time: float
    end_time: float
    start_value: float
    slope: float  # per second
    min_value: float = 0.0

    def evaluate(self, time: float) -> float:
        return max(self.start_value + self.slope * (time - self.start_time), self.min_value)

    def find_zero_time(self) -> float:
        """Return the time from which the piece is 0, or `end_time` if that is earlier."""
        if self.min_value > 0 or self.slope > 0:
            return self.end_time
        if self.start_value <= 0:
            return self.start_time
        return min(self.start_time - self.start_value / self.slope if self.slope else math.inf, self.end_time)


class CurveSamples(NamedTuple):
    """One entry for each curve at each time at which it is above 0."""

    curve_indices: IntArray
    time_indices: IntArray
    values: FloatArray

    def sum_by_time(self, time_count: int, values: FloatArray | None = None) -> FloatArray:
        """Return the sum at each time of `values`, which are by entry and default to those of the curves."""
        weights = self.values if values is None else values
        return np.bincount(self.time_indices, weights, time_count).astype(float)


class PiecewiseCurves:
    """Curves that are 0 outside their pieces, and never exceed `max_value`."""

    def __init__(self, pieces_by_curve: Iterable[Iterable[LinearPiece]], max_value: float) -> None:
        rows = [
            (curve_index, piece.start_time, zero_time, piece.start_value, piece.slope, piece.min_value)
            for curve_index, pieces in enumerate(pieces_by_curve)
            for piece in pieces
            if (zero_time := piece.find_zero_time()) > piece.start_time
        ]
        columns = np.array(rows, float).reshape(-1, 1 + len(LinearPiece._fields)).T.copy()
        self._curve_indices = columns[0].astype(np.int64)
        self._start_times, self._end_times, self._start_values, self._slopes, self._min_values = columns[1:]
        self._max_value = max_value

    def evaluate(self, times: FloatArray) -> CurveSamples:
        """Sample the curves at the ascending `times`."""
        pieces = np.flatnonzero((self._start_times <= times[-1]) & (self._end_times > times[0]))
        first_indices = times.searchsorted(self._start_times[pieces])
        sample_counts = times.searchsorted(self._end_times[pieces]) - first_indices
        entry_starts = np.cumsum(sample_counts) - sample_counts
        time_indices = np.arange(sample_counts.sum()) + np.repeat(first_indices - entry_starts, sample_counts)
        pieces = np.repeat(pieces, sample_counts)

        elapsed_seconds = times[time_indices] - self._start_times[pieces]
        values = self._start_values[pieces] + self._slopes[pieces] * elapsed_seconds
        values = np.maximum(values, self._min_values[pieces])
        curve_indices = self._curve_indices[pieces]
        keys = curve_indices * len(times) + time_indices
        if (np.diff(keys) <= 0).any():  # Only pieces that overlap or are out of order need the slow sort.
            keys, key_indices = np.unique(keys, return_inverse=True)
            values = np.bincount(key_indices, values)
            curve_indices, time_indices = np.divmod(keys, len(times))
        values = np.minimum(values, self._max_value).round(_DECIMAL_COUNT)
        is_positive = values > 0
        return CurveSamples(curve_indices[is_positive], time_indices[is_positive], values[is_positive])

    def evaluate_sum(self, times: FloatArray) -> FloatArray:
        return self.evaluate(times).sum_by_time(len(times))
