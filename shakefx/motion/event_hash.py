"""Give each event pseudorandom numbers that depend only on its time and a seed, and so on no other event."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shakefx.model import Event
from shakefx.motion import FloatArray
from shakefx.motion.impulses import DEFAULT_KICK_DEGREES

# The two independent random numbers of an event.
_DIRECTION_STREAM = 0
PHASE_STREAM = 1


def to_uint64(values: Sequence[int]) -> NDArray[np.uint64]:
    """Convert integers of any size and sign, modulo 2**64."""
    return np.array([value % 2**64 for value in values], np.uint64)


def hash_times(times: FloatArray, seeds: NDArray[np.uint64], stream_index: int) -> FloatArray:
    """Return a number from 0 to 1 for each time and its seed. The algorithm is SplitMix64."""
    milliseconds = np.rint(times * 1000).astype(np.int64).view(np.uint64)
    state = ((seeds * 1_000_003 + milliseconds) * 2 + stream_index + 1) * 0x9E3779B97F4A7C15
    state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9
    state = (state ^ state >> 27) * 0x94D049BB133111EB
    return np.asarray((state ^ state >> 31) / 2.0**64)


def choose_directions(events: Sequence[Event], seeds: NDArray[np.uint64]) -> list[float]:
    """Return the direction in which each hit first moves the image, in degrees clockwise from right."""
    random_values = hash_times(np.array([event.time for event in events]), seeds, _DIRECTION_STREAM)
    return list(map(_choose_direction, events, random_values.tolist(), strict=True))


def _choose_direction(event: Event, random_value: float) -> float:
    if event.direction is not None:
        return event.direction
    return DEFAULT_KICK_DEGREES if event.kick else 360 * random_value
