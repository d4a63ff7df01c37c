"""Restart the noise near a peak on each hit, so that every hit has its full effect on its first frame.

A phase is an x coordinate of the noise.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from shakefx.model import Event
from shakefx.motion import BoolArray, FloatArray, IntArray
from shakefx.motion.camera import CameraOffset
from shakefx.motion.event_hash import PHASE_STREAM, choose_directions, hash_times, to_uint64
from shakefx.motion.interruptions import Interruptions
from shakefx.motion.layers import Layer
from shakefx.motion.noise import SimplexNoise
from shakefx.settings.frequency import NOISE_UNITS_PER_SECOND

# Noise values on a hit's first frame. With these, a hit has about the same peak as one with a random phase.
_INITIAL_OFFSET_NOISE = 0.62
_INITIAL_ROLL_NOISE = 0.45
_MAX_INITIAL_NOISE = 0.78  # higher peaks are too rare to choose from
_MIN_PEAK_NOISE = 0.3  # lower peaks are rare too, so a phase with a lower value need not be a peak

_MIN_RESTART_GAP = 2.9  # in noise units. A hit that follows sooner continues the phase, or rapid fire would jitter.
_RESTART_TRAUMA_RATIO = 1.5  # a hit this much stronger than the previous one restarts the noise after any gap

_MAX_PHASE = 600
_PHASE_STEP = 0.1
_PHASE_CHOICE_COUNT = 7


class LayerNoise:
    """The noise of each layer as a function of time. Its phase restarts on the layer's hits."""

    def __init__(self, layers: Sequence[Layer], interruptions: Interruptions) -> None:
        self._seeds = np.array([layer.parameters.seed for layer in layers])
        self._speeds = np.array([NOISE_UNITS_PER_SECOND * layer.parameters.frequency for layer in layers])
        events_by_layer = [_select_restart_events(layer, interruptions) for layer in layers]
        restart_events = list(chain.from_iterable(events_by_layer))
        restart_times = np.array([event.time for event in restart_events])
        layer_indices = np.repeat(np.arange(len(layers)), [len(events) for events in events_by_layer])
        # numpy orders complex numbers by their real and then their imaginary part, so this is a sorted pair of keys.
        self._restart_keys = layer_indices + 1j * restart_times
        seeds = to_uint64([layer.parameters.seed for layer in layers])[layer_indices]
        salts = to_uint64([layer.salt for layer in layers])[layer_indices]
        angles = np.radians(choose_directions(restart_events, seeds))
        random_values = hash_times(restart_times, seeds + salts, PHASE_STREAM)
        amplitudes = CameraOffset(*get_amplitudes(layers)[:, layer_indices])
        x, y = _compute_initial_noise(angles, amplitudes.x, amplitudes.y)
        yaw, pitch = _compute_initial_noise(angles, amplitudes.yaw, amplitudes.pitch)
        roll = np.where(random_values < 0.5, -_INITIAL_ROLL_NOISE, _INITIAL_ROLL_NOISE)
        self._initial_phases = np.zeros((len(amplitudes), len(restart_events)))
        for channel_index, initial_noise in enumerate(CameraOffset(x, y, roll, yaw, pitch)):
            if amplitudes[channel_index].any():
                for seed, has_seed in self._group_by_seed(layer_indices):
                    self._initial_phases[channel_index, has_seed] = _choose_phases(
                        initial_noise[has_seed], seed, channel_index, random_values[has_seed]
                    )

    def evaluate(
        self, channel_index: int, layer_indices: IntArray, frame_times: FloatArray, times: FloatArray
    ) -> FloatArray:
        """Return the noise of each of `layer_indices` at its entry in `times`.

        It continues from the layer's last restart at or before the entry in `frame_times`.
        """
        restart_indices = np.searchsorted(self._restart_keys, layer_indices + 1j * frame_times, side="right") - 1
        elapsed_seconds = times - self._restart_keys[restart_indices].imag
        phases = self._initial_phases[channel_index, restart_indices] + elapsed_seconds * self._speeds[layer_indices]
        values = np.zeros_like(times)
        for seed, has_seed in self._group_by_seed(layer_indices):
            values[has_seed] = SimplexNoise(seed).evaluate(channel_index, phases[has_seed])
        return values

    def _group_by_seed(self, layer_indices: IntArray) -> list[tuple[int, BoolArray]]:
        seeds = self._seeds[layer_indices]
        return [(seed, seeds == seed) for seed in set(seeds.tolist())]


def get_amplitudes(layers: Sequence[Layer]) -> FloatArray:
    """Return the amplitudes at trauma 1, indexed by (channel, layer)."""
    return np.array([layer.parameters.amplitudes for layer in layers]).reshape(-1, len(CameraOffset._fields)).T


def _select_restart_events(layer: Layer, interruptions: Interruptions) -> list[Event]:
    min_gap_seconds = _MIN_RESTART_GAP / (NOISE_UNITS_PER_SECOND * layer.parameters.frequency)
    restart_events: list[Event] = []
    previous = None
    rest_time = -math.inf  # by which every earlier event has ended
    for event in layer.events:
        is_at_rest = event.time >= rest_time
        rest_time = max(rest_time, layer.find_latest_end_time(event))
        if event.attack:  # It starts with no jolt that could hide a restart.
            restart_events += [event] if is_at_rest else []
            continue
        if (
            previous is None
            or event.time - previous.time >= min_gap_seconds
            or event.trauma > _RESTART_TRAUMA_RATIO * previous.trauma
            or interruptions.has_stop_between(previous.time, event.time)
        ):
            restart_events.append(event)
        elif event.time == restart_events[-1].time and event.direction is not None:
            restart_events[-1] = event
        previous = event
    return restart_events


def _compute_initial_noise(
    angles: FloatArray, amplitude_x: FloatArray, amplitude_y: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return x and y noise values that move the image equally far at each angle, as nearly as the amplitudes allow."""
    distance = _INITIAL_OFFSET_NOISE * np.hypot(amplitude_x, amplitude_y) / math.sqrt(2)
    x = distance * np.cos(angles)
    y = distance * np.sin(angles)
    # The axis with the smaller amplitude is clipped, and the other compensates for that.
    is_x_larger = amplitude_x >= amplitude_y
    minor_limit = _MAX_INITIAL_NOISE * np.minimum(amplitude_x, amplitude_y)
    minor = np.clip(np.where(is_x_larger, y, x), -minor_limit, minor_limit)
    major = np.copysign(np.sqrt(np.maximum(distance**2 - minor**2, 0)), np.where(is_x_larger, x, y))
    noise_x = np.where(is_x_larger, major, minor) / np.where(amplitude_x, amplitude_x, 1)
    noise_y = np.where(is_x_larger, minor, major) / np.where(amplitude_y, amplitude_y, 1)
    return noise_x, noise_y


def _choose_phases(target_values: FloatArray, seed: int, channel_index: int, random_values: FloatArray) -> FloatArray:
    """Return, for each of `target_values`, a random one of the few phases at which the noise is nearest to it."""
    values, phases = _find_candidate_phases(seed, channel_index)
    nearest_indices = np.searchsorted(values, target_values)
    first_indices = np.clip(nearest_indices - _PHASE_CHOICE_COUNT // 2, 0, len(values) - _PHASE_CHOICE_COUNT)
    # The factor 2 discards the top bit, which has chosen the sign of the roll.
    choice_indices = (random_values * 2 * _PHASE_CHOICE_COUNT).astype(int) % _PHASE_CHOICE_COUNT
    return np.asarray(phases[first_indices + choice_indices])


@lru_cache(20)
def _find_candidate_phases(seed: int, channel_index: int) -> tuple[FloatArray, FloatArray]:
    """Return the noise values at which a hit may start, in ascending order, and their phases."""
    phases = np.arange(0, _MAX_PHASE, _PHASE_STEP)
    values = SimplexNoise(seed).evaluate(channel_index, phases)
    magnitudes = np.abs(values)
    is_peak = (magnitudes >= np.roll(magnitudes, 1)) & (magnitudes >= np.roll(magnitudes, -1))
    candidate_indices = np.flatnonzero(is_peak | (magnitudes < _MIN_PEAK_NOISE))
    sorted_indices = candidate_indices[np.argsort(values[candidate_indices])]
    return values[sorted_indices], phases[sorted_indices]
