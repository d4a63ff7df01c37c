"""Decide when a stop event or a cut ends an event."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from shakefx.model import Event

# A cut this soon after a hit does not end it, because a hit that marks a cut is often placed a frame or two early.
CUT_TOLERANCE_SECONDS = 0.1 + 1e-6
_EPSILON = 1e-9


class Interruptions(NamedTuple):
    """The ascending times of all stop events and cuts."""

    stop_times: Sequence[float]
    cut_times: Sequence[float] = ()

    def find_end_time(self, event: Event) -> float:
        """Return the time of the next stop, or of the next cut after the event's `duration`, or infinity."""
        protected_seconds = max(CUT_TOLERANCE_SECONDS, event.duration - _EPSILON)
        cut_time = _find_next_time(self.cut_times, event.time + protected_seconds)
        return min(_find_next_time(self.stop_times, event.time), cut_time)

    def find_next_time(self, time: float) -> float:
        """Return the time of the first stop or cut after `time`, or infinity."""
        return min(_find_next_time(self.stop_times, time), _find_next_time(self.cut_times, time))

    def has_stop_between(self, earlier_time: float, later_time: float) -> bool:
        return _find_next_time(self.stop_times, earlier_time) <= later_time


def select_times(sorted_times: Sequence[float], start_time: float, end_time: float) -> Sequence[float]:
    """Return the times from `start_time` to `end_time`, inclusive."""
    return sorted_times[bisect_left(sorted_times, start_time) : bisect_right(sorted_times, end_time)]


def _find_next_time(sorted_times: Sequence[float], time: float) -> float:
    index = bisect_right(sorted_times, time)
    return sorted_times[index] if index < len(sorted_times) else math.inf
