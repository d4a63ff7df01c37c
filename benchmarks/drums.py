"""Synthesize drum tracks whose beat times are known."""

import numpy as np

from shakefx.detectors.audio import SAMPLE_RATE

# For each drum, the sixteenth notes of a bar on which it plays.
PATTERNS = {
    "kicks": {"kick": (0, 4, 8, 12)},
    "rock": {"kick": (0, 8), "snare": (4, 12), "hat": range(0, 16, 2)},
    "dance": {"kick": (0, 4, 8, 12), "snare": (4, 12), "hat": (2, 6, 10, 14)},
    "syncopated": {"kick": (0, 6, 8, 11), "snare": (4, 12), "hat": range(16)},
}


def synthesize_drum_track(
    pattern: str, bpm: float, seconds: float = 30, sample_rate: int = SAMPLE_RATE
) -> tuple[np.ndarray, np.ndarray]:
    """Return the samples of drums with slight timing errors over a sustained chord, and the times of the beats."""
    rng = np.random.default_rng(round(bpm))
    age = np.arange(sample_rate // 4) / sample_rate
    noise = rng.normal(0, 1, len(age))
    drum_samples = {
        "kick": 0.7 * np.sin(2 * np.pi * (50 * age + 2.5 * (1 - np.exp(-age / 0.03)))) * np.exp(-age / 0.07),
        "snare": (0.18 * noise + 0.25 * np.sin(2 * np.pi * 190 * age)) * np.exp(-age / 0.05),
        "hat": 0.05 * np.diff(noise, 2, prepend=[0, 0]) * np.exp(-age / 0.015),
    }
    time = np.arange(round(seconds * sample_rate)) / sample_rate
    samples = sum(0.02 * np.sin(2 * np.pi * frequency * time) for frequency in (220, 277, 330))
    sixteenth_times = np.arange(0.7, seconds - 0.4, 15 / bpm)
    for sixteenth, start_time in enumerate(sixteenth_times):
        for drum, steps in PATTERNS[pattern].items():
            if sixteenth % 16 in steps:
                offset = round((start_time + rng.normal(0, 0.003)) * sample_rate)
                samples[offset : offset + len(age)] += rng.uniform(0.8, 1) * drum_samples[drum]
    return samples.astype(np.float32), sixteenth_times[::4]
