"""Estimate a video's nominal frame rate from its timestamps, because the rate in its header is often wrong."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

_MAX_RATE_NUMERATOR = 65535  # MPEG-4 stores the time base in 16 bits
_NTSC_DENOMINATOR = 1001
_JITTER_RATE_ERROR = 0.002
_MIN_RATE_ERROR = 0.0001
_FINE_INTERVAL_TICKS = 500  # a longer frame interval may be a rounded one


def estimate_frame_rate(pts: Sequence[int], time_base: Fraction) -> Fraction:
    """Return the rate that the typical interval of `pts` implies, or an integer or NTSC rate within its error."""
    intervals = np.diff(pts)
    median_interval = np.sort(intervals)[(len(intervals) - 1) // 2]
    rounding_ticks = 1 if median_interval > 3 else 0  # a time base of 1 ms stores 60 fps as 16 and 17 ms
    typical_intervals = intervals[np.abs(intervals - median_interval) <= max(rounding_ticks, median_interval / 10)]
    outlier_count = len(intervals) - len(typical_intervals)
    measured_rate = len(typical_intervals) / (int(typical_intervals.sum()) * time_base)

    standard_rate = _find_nearest_standard_rate(measured_rate)
    relative_error = _estimate_rate_error(typical_intervals, outlier_count, time_base)
    if abs(standard_rate - measured_rate) <= measured_rate * relative_error:
        return standard_rate
    max_denominator = min(max(int(_MAX_RATE_NUMERATOR / measured_rate), 1), _NTSC_DENOMINATOR)
    return measured_rate.limit_denominator(max_denominator) or measured_rate


def _find_nearest_standard_rate(rate: Fraction) -> Fraction:
    integer_rate = Fraction(round(rate))
    ntsc_rate = Fraction(round(rate * _NTSC_DENOMINATOR / 1000) * 1000, _NTSC_DENOMINATOR)
    return min(integer_rate, ntsc_rate, key=lambda candidate: abs(candidate - rate))


def _estimate_rate_error(intervals: NDArray[np.int64], outlier_count: int, time_base: Fraction) -> float:
    """Return the relative error of the rate that `intervals` give. It must tell an emulator's 60.0988 fps from 60."""
    spread_ticks = int(np.ptp(intervals))
    total_ticks = int(intervals.sum())
    if spread_ticks > 1:  # the jitter of a capture
        return _JITTER_RATE_ERROR + 1 / total_ticks
    # Each run of intervals between outliers is rounded at its ends.
    is_rounded = spread_ticks or time_base == Fraction(1, 1000)
    rounding_error = (outlier_count + 1) / total_ticks if is_rounded else 0
    # A muxer may round the interval once, and accumulate that error.
    interval_error = 1.5 / int(intervals[0]) if intervals[0] > _FINE_INTERVAL_TICKS else _MIN_RATE_ERROR
    return rounding_error + interval_error
