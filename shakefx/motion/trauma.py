"""Compute the trauma of each layer in closed form.

It is a clamped linear function between consecutive event starts, ends and cuts. An event with an envelope adds its own
curve, which does not depend on the decay.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from shakefx.model import Event
from shakefx.motion.curves import LinearPiece, PiecewiseCurves
from shakefx.motion.envelope import build_envelope
from shakefx.motion.interruptions import CUT_TOLERANCE_SECONDS, Interruptions, select_times
from shakefx.motion.layers import Layer


def build_trauma_curves(layers: Sequence[Layer], interruptions: Interruptions) -> PiecewiseCurves:
    """Return one curve from 0 to 1 for each layer."""
    return PiecewiseCurves((_build_layer_pieces(layer, interruptions) for layer in layers), max_value=1)


class _SustainedEvents:
    """The events whose `duration` has not elapsed. Each sets a minimum trauma, and adds its `rate`."""

    def __init__(self) -> None:
        self._trauma_heap: list[tuple[float, float]] = []  # (-trauma, end time)
        self._rate_heap: list[tuple[float, float]] = []  # (end time, rate)
        self._total_rate = 0.0

    @property
    def min_trauma(self) -> float:
        return -self._trauma_heap[0][0] if self._trauma_heap else 0.0

    @property
    def total_rate(self) -> float:
        return self._total_rate if self._rate_heap else 0.0  # the running sum retains rounding errors

    def add(self, event: Event) -> None:
        end_time = event.time + event.duration
        heapq.heappush(self._trauma_heap, (-min(event.trauma, 1.0), end_time))
        heapq.heappush(self._rate_heap, (end_time, event.rate))
        self._total_rate += event.rate

    def remove_ended(self, time: float) -> None:
        while self._trauma_heap and self._trauma_heap[0][1] <= time:
            heapq.heappop(self._trauma_heap)
        while self._rate_heap and self._rate_heap[0][0] <= time:
            self._total_rate -= heapq.heappop(self._rate_heap)[1]


def _build_layer_pieces(layer: Layer, interruptions: Interruptions) -> list[LinearPiece]:
    decay = layer.parameters.decay
    plain_events = []
    envelope_pieces = []
    for event in layer.events:
        if event.has_envelope:
            level = min(event.trauma, 1.0)
            decay_seconds = level / decay if decay else math.inf
            envelope_pieces += build_envelope(event, level, decay_seconds, interruptions.find_end_time(event))
        else:
            plain_events.append(event)

    # Only the stops and cuts near its events matter to a layer, so that many layers and many cuts do not multiply.
    stop_times = set[float]()
    cut_times = set[float]()
    covered_time = -math.inf
    for event in plain_events if any(interruptions) else ():
        start_time = max(event.time, covered_time)
        covered_time = max(layer.find_latest_end_time(event), covered_time)
        stop_times.update(select_times(interruptions.stop_times, start_time, covered_time))
        cut_times.update(select_times(interruptions.cut_times, start_time, covered_time))
    return _build_decay_pieces(plain_events, decay, stop_times, cut_times) + envelope_pieces


def _build_decay_pieces(
    events: Sequence[Event], decay: float, stop_times: set[float], cut_times: set[float]
) -> list[LinearPiece]:
    events_by_time: dict[float, list[Event]] = defaultdict(list)
    for event in events:
        events_by_time[event.time].append(event)
    end_times = {event.time + event.duration for event in events if event.duration}
    breakpoint_times = sorted(end_times | events_by_time.keys() | stop_times | cut_times)

    sustained_events = _SustainedEvents()
    active_events: list[Event] = []  # since the last stop, without those that a cut has ended
    pieces: list[LinearPiece] = []
    for time, next_time in pairwise([*breakpoint_times, math.inf]):
        trauma = _evaluate_trauma(pieces, time)
        if time in cut_times:
            active_events = [event for event in active_events if _is_active_after_cut(event, time)]
            trauma = _evaluate_trauma(_build_decay_pieces(active_events, decay, set(), set()), time)
        if time in stop_times:
            trauma = 0.0
            sustained_events = _SustainedEvents()
            active_events = []
        starting_events = events_by_time.get(time, [])
        active_events += starting_events
        for event in starting_events:
            trauma = min(trauma + event.trauma, 1.0)
            if event.duration:
                sustained_events.add(event)
        sustained_events.remove_ended(time)
        slope = sustained_events.total_rate - decay
        pieces.append(LinearPiece(time, next_time, trauma, slope, sustained_events.min_trauma))
    return pieces


def _evaluate_trauma(pieces: Sequence[LinearPiece], time: float) -> float:
    """Return the value at `time` of the last of `pieces` that has started."""
    for piece in reversed(pieces):
        if piece.start_time <= time:
            return min(piece.evaluate(time), 1.0)
    return 0.0


def _is_active_after_cut(event: Event, cut_time: float) -> bool:
    return event.time >= cut_time - CUT_TOLERANCE_SECONDS or event.time + event.duration > cut_time
