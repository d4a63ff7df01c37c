"""Fit the constants of shakefx/motion/handheld.py to tracked camera motion.

Usage: python -m benchmarks.fit_handheld shake_data.py

That file is part of Camera Shakify (github.com/EatTheFuture/camera_shakify), whose data is CC0.
"""

import ast
import math
import sys
from pathlib import Path

import numpy as np

from shakefx.motion.handheld import OCTAVE_HERTZ
from shakefx.motion.noise import SimplexNoise
from shakefx.settings.frequency import CYCLES_PER_NOISE_UNIT

_STANDING_TAKES = ("INVESTIGATION", "THE_CLOSEUP", "THE_WEDDING")  # In the others, the operator walks or rides.
_ROTATION_AXES = (1, 0, 2)  # Blender's yaw, pitch and roll, which become x, y and roll
_VERTICAL_FOV_DEGREES = 30  # about a 40 mm lens
_FPS = 24
_FIT_ITERATION_COUNT = 20  # More would fit the randomness of these short takes.


def measure_band_powers(values: np.ndarray) -> np.ndarray:
    """Return the fraction of the power of `values` in each octave."""
    power = np.abs(np.fft.rfft((values - values.mean()) * np.hanning(len(values)))) ** 2
    band_edges = np.append(OCTAVE_HERTZ / math.sqrt(2), _FPS / 2)
    band_powers, _ = np.histogram(np.fft.rfftfreq(len(values), 1 / _FPS), band_edges, weights=power)
    return band_powers / band_powers.sum()


def fit_weights(band_powers: np.ndarray) -> np.ndarray:
    """Return the octaves' weights. Noise is broadband, so this deconvolves its leakage into adjacent octaves."""
    times = np.arange(100_000) / _FPS
    octaves = [SimplexNoise(0).evaluate(0, times * hertz / CYCLES_PER_NOISE_UNIT) for hertz in OCTAVE_HERTZ]
    leakage = np.column_stack([measure_band_powers(octave) for octave in octaves])
    powers = band_powers.copy()
    for _ in range(_FIT_ITERATION_COUNT):  # Richardson-Lucy
        powers *= leakage.T @ (band_powers / (leakage @ powers))
    return np.sqrt(powers / powers.sum())


def main() -> None:
    takes = ast.literal_eval(Path(sys.argv[1]).read_text(encoding="utf-8").partition("=")[2].strip())
    for name, axis in zip(("x", "y", "roll"), _ROTATION_AXES, strict=True):
        rotations = [np.array(takes[take][2]["rotation_euler", axis])[:, 1] for take in _STANDING_TAKES]
        band_powers = np.mean([measure_band_powers(rotation) for rotation in rotations], axis=0)
        deviation = float(np.median([rotation.std() for rotation in rotations]))
        if name != "roll":
            deviation /= 2 * math.tan(math.radians(_VERTICAL_FOV_DEGREES) / 2)
        print(f"{name}: weights {fit_weights(band_powers).round(3).tolist()}, deviation {deviation:.4f}")


if __name__ == "__main__":
    main()
