"""The slow drift of a handheld camera, as a sum of noise octaves.

`benchmarks/fit_handheld.py` fits the octaves to real camera motion, from Camera Shakify's CC0 data.
"""

import numpy as np

from shakefx.motion import FloatArray
from shakefx.motion.camera import CameraOffset
from shakefx.motion.noise import SimplexNoise
from shakefx.settings.frequency import CYCLES_PER_NOISE_UNIT

OCTAVE_HERTZ = np.array([0.125, 0.25, 0.5, 1, 2, 4, 8])
# The weight of each octave, for x, y and roll.
_OCTAVE_WEIGHTS = np.array(
    [
        [0.757, 0.101, 0.591, 0.233, 0.112, 0.025, 0.004],
        [0.837, 0.302, 0.421, 0.173, 0.009, 0.014, 0.004],
        [0.724, 0.24, 0.627, 0.096, 0.122, 0.01, 0.017],
    ]
)
# The standard deviation at 100%: x and y as fractions of the shorter side, and roll in radians.
_DEVIATIONS = np.array([0.0115, 0.0089, 0.0050])
_MAX_DEVIATION_COUNT = 2.5  # A soft limit here bounds the zoom that hides the border.
_NOISE_DEVIATION = 0.37
_FIRST_NOISE_CHANNEL = len(CameraOffset._fields)  # after those of the hits
_OCTAVE_SPACING = 1009.5  # in noise units, so that the octaves read unrelated parts of one channel


class HandheldDrift:
    """A camera offset that is a pure function of time. Every method takes an amount for each time, where 1 is 100%."""

    def __init__(self, seed: int, reference_length_px: float) -> None:
        self._noise = SimplexNoise(seed)
        self._limits = _MAX_DEVIATION_COUNT * _DEVIATIONS * (reference_length_px, reference_length_px, 1)

    def evaluate(self, times: FloatArray, amounts: FloatArray) -> CameraOffset:
        phases = np.outer(OCTAVE_HERTZ / CYCLES_PER_NOISE_UNIT, times)
        phases += _OCTAVE_SPACING * np.arange(len(OCTAVE_HERTZ))[:, None]
        channels = []
        for channel_index, (weights, limit) in enumerate(zip(_OCTAVE_WEIGHTS, self._limits, strict=True)):
            octaves = self._noise.evaluate(_FIRST_NOISE_CHANNEL + channel_index, phases) * weights[:, None]
            deviation_counts = sum(octaves) / (_NOISE_DEVIATION * np.linalg.norm(weights))
            channels.append(amounts * limit * np.tanh(deviation_counts / _MAX_DEVIATION_COUNT))
        return _to_offset(channels)

    def get_amplitude(self, amounts: FloatArray) -> CameraOffset:
        """Return an upper bound on the offset."""
        return _to_offset([amounts * limit for limit in self._limits])


def _to_offset(channels: list[FloatArray]) -> CameraOffset:
    x, y, roll = channels
    return CameraOffset(x, y, roll, yaw=np.zeros_like(x), pitch=np.zeros_like(x))
