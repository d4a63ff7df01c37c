"""Synthesize dense mixes of game sounds, often over music, in which every impact's time and class are known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.game_sounds import load_sound_library
from shakefx.detectors.audio import SAMPLE_RATE

MIX_SECONDS = 24
NEAR_DB = -4.5  # a quieter heavy sound counts as light
AUDIBLE_DB = -13


class LabelledAudio(NamedTuple):
    samples: np.ndarray
    heavy_times: np.ndarray
    light_times: np.ndarray
    faint_times: np.ndarray  # of impacts that may be inaudible


def synthesize_mix(games: Sequence[str], seed: int, is_augmented: bool) -> LabelledAudio:
    """Return one mix. With `is_augmented`, for training, its sounds get a random pitch and equalization."""
    rng = np.random.default_rng(seed)
    game = games[seed % len(games)]
    samples = np.zeros(MIX_SECONDS * SAMPLE_RATE, np.float32)
    times = {"heavy": [], "light": [], "faint": []}

    def choose_sounds(sound_class: str, sound_count: int, min_db: float, max_db: float) -> list[np.ndarray]:
        sounds = load_sound_library(game)[sound_class]
        if len(sounds) < 3 or (is_augmented and rng.random() < 0.25):
            sounds = [sound for game_name in games for sound in load_sound_library(game_name)[sound_class]]
        chosen = (sounds[index] for index in rng.integers(len(sounds), size=sound_count))
        if is_augmented and sound_class != "other" and rng.random() < 0.12:
            chosen = (_synthesize_impact(rng, 0.25 if sound_class == "heavy" else 0.07) for _ in range(sound_count))
        return [10 ** (rng.uniform(min_db, max_db) / 20) * _augment(sound, rng, is_augmented) for sound in chosen]

    def mix_sound(sound: np.ndarray, time: float, gain_db: float, sound_class: str | None) -> None:
        window = samples[round(time * SAMPLE_RATE) :][: len(sound)]
        window += 10 ** (gain_db / 20) * sound[: len(window)]
        if sound_class and time < MIX_SECONDS - 0.2:
            times["faint" if gain_db < AUDIBLE_DB else "light" if gain_db < NEAR_DB else sound_class].append(time)

    def sample_times(rate: float) -> np.ndarray:
        return rng.uniform(0.2, MIX_SECONDS, rng.poisson(rate * MIX_SECONDS))

    def sample_attenuation_db() -> float:
        return 0 if rng.random() < 0.55 else -rng.uniform(0, 20)

    style = rng.choice(["battle", "skirmish", "over music", "peace"], p=[0.3, 0.27, 0.3, 0.13])
    event_rate = {"battle": rng.uniform(0.7, 1.6), "skirmish": 0.35, "over music": 0.4, "peace": 0}[style]
    heavy = choose_sounds("heavy", 4, -3, 2)
    light = choose_sounds("light", 6, -4 if style == "over music" else -9, 0)
    other = choose_sounds("other", 14, -13, 1)
    for time in sample_times(0.8 * event_rate):
        mix_sound(
            heavy[rng.integers(len(heavy))], time, 0 if style == "over music" else sample_attenuation_db(), "heavy"
        )
    for time in sample_times(1.2 * event_rate):
        sound = light[rng.integers(len(light))]
        attenuation_db = 0 if style == "over music" else sample_attenuation_db()
        is_burst = style != "over music" and rng.random() < 0.3
        for shot in range(rng.integers(3, 12) if is_burst else 1):
            mix_sound(sound, time + shot * (0.08 + 0.02 * (len(sound) % 6)), attenuation_db, "light")
    for time in sample_times(
        rng.choice([0, 0, 0.5]) if style == "over music" else rng.uniform(0.5, 3 + 2 * event_rate)
    ):
        mix_sound(other[rng.integers(len(other))], time, sample_attenuation_db(), None)
    if style in ("over music", "peace") or rng.random() < 0.45:
        music_tracks = [music for game_name in games for music in load_sound_library(game_name)["music"]]
        music = music_tracks[rng.integers(len(music_tracks))]
        start = rng.integers(len(music) - 32 * SAMPLE_RATE)
        background = _augment(music[start : start + 32 * SAMPLE_RATE], rng, is_augmented and rng.random() < 0.3)[
            : len(samples)
        ]
        samples[: len(background)] += (
            10 ** (-rng.uniform(11, 19 if style == "over music" and seed % 4 else 34) / 20) * background
        )
    if rng.random() < 0.4:  # a game's mixer compresses a loud fight
        samples = np.tanh(samples / rng.uniform(1.5, 4))
    return LabelledAudio(samples, *(np.sort(times[sound_class]) for sound_class in ("heavy", "light", "faint")))


def _synthesize_impact(rng: np.random.Generator, max_decay_seconds: float) -> np.ndarray:
    """Imitate a sound generator: decaying noise or many tones, sometimes with a low sine."""
    age = np.arange(SAMPLE_RATE) / SAMPLE_RATE
    if rng.random() < 0.4:
        frequencies = 2 ** rng.uniform(5, rng.uniform(10, 12.9), rng.integers(80, 200))
        body = np.sin(np.outer(age[: SAMPLE_RATE * 2 // 3], 2 * np.pi * frequencies) + frequencies).sum(axis=1)
    else:
        body = np.convolve(rng.normal(0, 1, SAMPLE_RATE), np.hanning(rng.choice([3, 3, 6, 12, 30])), "same")
    age = age[: len(body)]
    body = body / body.std() + rng.choice([0, 0, 1.5]) * np.sin(2 * np.pi * rng.uniform(45, 110) * age)
    sound = body * np.exp(-age / rng.uniform(max_decay_seconds / 4, max_decay_seconds))
    return (sound / sound[: SAMPLE_RATE // 10].std()).astype(np.float32)


def _augment(sound: np.ndarray, rng: np.random.Generator, is_augmented: bool) -> np.ndarray:
    if not is_augmented or rng.random() < 0.3:
        return sound
    resampled = np.interp(np.arange(0, len(sound), 2 ** rng.uniform(-0.35, 0.35)), np.arange(len(sound)), sound)
    spectrum = np.fft.rfft(resampled, 2 ** (len(resampled) + 2000).bit_length())
    log_frequency = np.log(np.linspace(1, 200, len(spectrum)))
    gains = 10 ** (np.interp(log_frequency, np.linspace(0, log_frequency[-1], 5), rng.uniform(-7, 7, 5)) / 20)
    filtered = np.fft.irfft(spectrum * gains)[: len(resampled)]
    return (filtered * sound.std() / filtered.std()).astype(np.float32)
