"""Select hits from the candidates of any detector, and give each a trauma."""

from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_MIN_GAP_SECONDS = 1e-3
# The trauma of an isolated hit with strength 0, and with strength 1.
_WEAKEST_HIT_TRAUMA = 0.15
_STRONGEST_HIT_TRAUMA = 0.7
# Limits on the trauma that rapid fire accumulates.
_MAX_ACCUMULATION_RATIO = 1.6  # to the trauma of one of its hits
_MAX_ACCUMULATED_TRAUMA = 0.88
_MIN_ADDED_TRAUMA = 0.01


class HitCandidate(NamedTuple):
    time: float
    strength: float  # from 0 to 1
    priority: float  # of two candidates that are too close, the one with the higher priority is selected


def select_strongest(candidates: Iterable[HitCandidate], min_gap: float, top: int | None) -> list[HitCandidate]:
    """Apply non-maximum suppression within `min_gap` seconds, and return the `top` strongest in time order."""
    min_gap_seconds = max(min_gap, _MIN_GAP_SECONDS)
    selected: list[HitCandidate] = []
    for candidate in sorted(candidates, key=lambda candidate: -candidate.priority):
        index = bisect_left(selected, candidate)
        neighbors = selected[max(index - 1, 0) : index + 1]
        if all(abs(neighbor.time - candidate.time) >= min_gap_seconds for neighbor in neighbors):
            insort(selected, candidate)
    strongest_first = sorted(selected, key=lambda candidate: -candidate.strength)
    return sorted(strongest_first[:top])


def compute_traumas(hits: Iterable[HitCandidate], decay: float) -> Iterator[float]:
    """Yield the trauma of each hit. A hit during a shake gets less, so that a strong hit still exceeds weak ones."""
    accumulated_trauma = 0.0
    previous_time = 0.0
    for hit in hits:
        accumulated_trauma = max(accumulated_trauma - decay * (hit.time - previous_time), 0)
        isolated_trauma = _WEAKEST_HIT_TRAUMA + (_STRONGEST_HIT_TRAUMA - _WEAKEST_HIT_TRAUMA) * hit.strength
        headroom = min(_MAX_ACCUMULATION_RATIO * isolated_trauma, _MAX_ACCUMULATED_TRAUMA) - accumulated_trauma
        trauma = max(round(min(isolated_trauma, headroom), 2), _MIN_ADDED_TRAUMA)
        accumulated_trauma += trauma
        previous_time = hit.time
        yield trauma
