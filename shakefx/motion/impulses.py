"""Evaluate the effects other than noise. Each starts at full amplitude on its event's frame and ends at exactly 0."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from shakefx.model import Event
from shakefx.motion import BoolArray, FloatArray, IntArray
from shakefx.motion.interruptions import Interruptions

DEFAULT_KICK_DEGREES = 90.0  # down
CATCH_UP_SECONDS = 0.25  # in which the lag of a hit-stop returns to 0

_KICK_SECONDS = 0.3
_KICK_CYCLE_COUNT = 1.25  # more looks underdamped, and fewer looks overdamped
_PUNCH_SECONDS = 0.35
_FLASH_SECONDS = 0.1  # a longer flash looks like a fade, and not like an explosion
_SPLIT_SECONDS = 0.25
_DEFAULT_BOUNCE_SECONDS = 0.4
_BOUNCE_PATTERN = np.array([1.0, 0.0, -1.0, 0.0])
_MAX_BOUNCE_STEPS_PER_SECOND = 60
_FREEZE_PLAYBACK_SPEED = 0.05
_EPSILON = 1e-9


class _Freeze(NamedTuple):
    """One hit-stop, or several that overlap. Times are in seconds."""

    start_time: float
    end_time: float
    initial_lag_seconds: float  # which remains from the previous hit-stop
    stop_time: float  # of the next stop event or cut

    def evaluate_lag(self, times: FloatArray) -> FloatArray:
        frozen_seconds = np.minimum(times, self.end_time) - self.start_time
        accumulated_lag = self.initial_lag_seconds + frozen_seconds * (1 - _FREEZE_PLAYBACK_SPEED)
        lag_seconds: FloatArray = accumulated_lag * np.clip(1 - (times - self.end_time) / CATCH_UP_SECONDS, 0, 1)
        return lag_seconds


class EffectEnvelopes:
    """The kick, punch, flash, split, bounce and freeze of all events. `times` must always be in ascending order."""

    def __init__(self, events: Sequence[Event], interruptions: Interruptions) -> None:
        self._events = [event for event in events if _has_effect(event)]
        self._stop_times = [interruptions.find_end_time(event) for event in self._events]
        # Any cut ends a freeze, so that it never shows a frame of the previous shot.
        self._freeze_stop_times = [interruptions.find_next_time(event.time) for event in self._events]
        self._freezes = self._merge_freezes()
        # The running maxima ascend, so a search finds the first event or freeze that can be in effect at a given time.
        end_times = (event.time + _get_longest_effect_seconds(event) for event in self._events)
        lag_end_times = (freeze.end_time + CATCH_UP_SECONDS for freeze in self._freezes)
        self._latest_end_times = list(accumulate(end_times, max))
        self._latest_lag_end_times = list(accumulate(lag_end_times, max))

    def get_active_mask(self, times: FloatArray) -> BoolArray:
        """Return whether any effect is in progress at each time, even if its value there is 0."""
        is_active = np.zeros(len(times), bool)
        for _, span in self._iter_spans(times, _get_longest_effect_seconds):
            is_active[span] = True
        return is_active

    def evaluate_kick(self, times: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the x and y offsets in pixels."""
        return (
            self._sum_envelopes(times, _KICK_SECONDS, _evaluate_spring, _get_kick_x),
            self._sum_envelopes(times, _KICK_SECONDS, _evaluate_spring, _get_kick_y),
        )

    def evaluate_kick_amplitude(self, times: FloatArray) -> FloatArray:
        """Return an upper bound on the kick offset in pixels, which decays without oscillating."""
        return self._sum_envelopes(times, _KICK_SECONDS, _evaluate_decay, lambda event: event.kick)

    def evaluate_punch(self, times: FloatArray) -> FloatArray:
        return self._sum_envelopes(times, _PUNCH_SECONDS, _evaluate_decay, lambda event: event.punch)

    def evaluate_flash(self, times: FloatArray) -> FloatArray:
        return np.minimum(self._sum_envelopes(times, _FLASH_SECONDS, _evaluate_decay, lambda event: event.flash), 1.0)

    def evaluate_split(self, times: FloatArray) -> FloatArray:
        return self._sum_envelopes(times, _SPLIT_SECONDS, _evaluate_decay, lambda event: event.split)

    def evaluate_bounce(self, times: FloatArray, output_indices: IntArray, fps: float) -> tuple[FloatArray, FloatArray]:
        """Return the offset and amplitude in pixels. Only the latest bounce applies, since two could cancel out."""
        offset_px = np.zeros_like(times)
        amplitude_px = np.zeros_like(times)
        frames_per_step = math.ceil(fps / _MAX_BOUNCE_STEPS_PER_SECOND - 0.01)
        for event, span in self._iter_spans(times, _get_bounce_seconds):
            amplitude_px[span] = max(round(event.bounce), 1)
            step_indices = (output_indices[span] - event.frame) // frames_per_step
            offset_px[span] = amplitude_px[span] * _BOUNCE_PATTERN[step_indices % len(_BOUNCE_PATTERN)]
        return offset_px, amplitude_px

    def evaluate_lag(self, times: FloatArray) -> FloatArray:
        """Return the seconds by which hit-stop delays the video."""
        lag_seconds = np.zeros_like(times)
        first_index = bisect_left(self._latest_lag_end_times, times[0])
        stop_index = bisect_right(self._freezes, times[-1], key=lambda freeze: freeze.start_time)
        for freeze in self._freezes[first_index:stop_index]:
            lag_end_time = min(freeze.end_time + CATCH_UP_SECONDS, freeze.stop_time) - _EPSILON
            span = slice(*np.searchsorted(times, [freeze.start_time, lag_end_time]))
            lag_seconds[span] = freeze.evaluate_lag(times[span])
        return lag_seconds

    def _merge_freezes(self) -> list[_Freeze]:
        freezes: list[_Freeze] = []
        for event, stop_time in zip(self._events, self._freeze_stop_times, strict=True):
            if not event.freeze:
                continue
            end_time = event.time + event.freeze
            initial_lag_seconds = 0.0
            if freezes and event.time < freezes[-1].stop_time:
                previous = freezes[-1]
                if event.time <= previous.end_time:
                    freezes[-1] = previous._replace(end_time=max(previous.end_time, end_time), stop_time=stop_time)
                    continue
                initial_lag_seconds = float(previous.evaluate_lag(np.array(event.time)))
            freezes.append(_Freeze(event.time, end_time, initial_lag_seconds, stop_time))
        return freezes

    def _sum_envelopes(
        self,
        times: FloatArray,
        duration_seconds: float,
        evaluate_curve: Callable[[FloatArray], FloatArray],
        get_amplitude: Callable[[Event], float],
    ) -> FloatArray:
        def get_duration(event: Event) -> float:
            return duration_seconds if abs(get_amplitude(event)) > _EPSILON else 0

        total = np.zeros_like(times)
        for event, span in self._iter_spans(times, get_duration):
            total[span] += get_amplitude(event) * evaluate_curve((times[span] - event.time) / duration_seconds)
        return total

    def _iter_spans(self, times: FloatArray, get_duration: Callable[[Event], float]) -> Iterator[tuple[Event, slice]]:
        """Yield each event that overlaps `times`, with the slice of `times` in which it is in effect."""
        first_time = float(times[0])
        last_time = float(times[-1])
        for index in range(bisect_left(self._latest_end_times, first_time), len(self._events)):
            event = self._events[index]
            if event.time > last_time:
                return
            if duration_seconds := get_duration(event):
                end_time = min(event.time + duration_seconds, self._stop_times[index]) - _EPSILON
                if end_time > first_time:
                    yield event, slice(*times.searchsorted((event.time, end_time)))


def _evaluate_decay(progress: FloatArray) -> FloatArray:
    """Ease out from 1 to 0 as `progress` goes from 0 to 1."""
    return (1 - progress) ** 2


def _evaluate_spring(progress: FloatArray) -> FloatArray:
    """Go from 1 to 0 with one small overshoot as `progress` goes from 0 to 1."""
    return (1 - progress) ** 3 * np.cos(2 * np.pi * _KICK_CYCLE_COUNT * progress)


def _has_effect(event: Event) -> bool:
    return bool(event.bounce or event.kick or event.punch or event.freeze or event.flash or event.split)


def _get_kick_radians(event: Event) -> float:
    return math.radians(DEFAULT_KICK_DEGREES if event.direction is None else event.direction)


def _get_kick_x(event: Event) -> float:
    return event.kick * math.cos(_get_kick_radians(event))


def _get_kick_y(event: Event) -> float:
    return event.kick * math.sin(_get_kick_radians(event))


def _get_bounce_seconds(event: Event) -> float:
    return (event.duration or _DEFAULT_BOUNCE_SECONDS) if event.bounce else 0


def _get_longest_effect_seconds(event: Event) -> float:
    effects = (
        (event.kick, _KICK_SECONDS),
        (event.punch, _PUNCH_SECONDS),
        (event.flash, _FLASH_SECONDS),
        (event.split, _SPLIT_SECONDS),
        (event.bounce, _get_bounce_seconds(event)),
        (event.freeze, event.freeze + CATCH_UP_SECONDS),
    )
    return max(seconds for amplitude, seconds in effects if amplitude)
