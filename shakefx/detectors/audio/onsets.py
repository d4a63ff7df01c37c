"""Detect audio onsets, and compute the features that distinguish an explosion from a gunshot, a chime or a drum.

Arrays of power are indexed by (hop, frequency). Intervals are in milliseconds relative to a hop.
"""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shakefx.detectors import Array
from shakefx.detectors.audio import SAMPLE_RATE, Samples

_HOP_LENGTH = 80  # 5 ms
_WINDOW_LENGTH = 384  # 24 ms, so a bin is 42 Hz wide
HOPS_PER_SECOND = SAMPLE_RATE // _HOP_LENGTH
CONTEXT_SECONDS = 4  # on each side of an onset, in which the background level is measured

_BIN_COUNT = 180
_BAND_START_BINS = (0, 2, 3, 5, 8, 12, 18, 26, 37, 52, 73, 102, 140)  # half an octave apart
_ROUGHNESS_BIN_RANGES = (slice(3, 24), slice(24, 72), slice(72, _BIN_COUNT))
_TIMBRE_BOUNDARIES_MS = (-250, -80, -10, 20, 50, 100, 180, 300, 500)  # each interval's band levels are features
_TYPICAL_BAND_LEVEL_DB = -22  # relative to the loudest 1% of a block
_NOISE_FLOOR_RATIO = 1e-4  # of the mean power, so that what counts as silence does not depend on the volume
_MIN_POWER = 1e-30
_MIN_ONSET_STRENGTH_DB = 1.2
_MIN_DECAY_MS = 150  # an onset that is nearer to the end has no measurable decay
_MAX_FEATURE_DB = 20  # a larger ratio adds no information


class OnsetFeatures(NamedTuple):
    times: Array  # in seconds
    loudness_db: Array  # of the power that the onset adds
    features: Array  # by (onset, feature), from -1 to 1. Each is a ratio of powers, so the volume has no effect.


def compute_spectrogram(samples: Samples) -> Array:
    """Return the power by (hop, bin)."""
    windows = sliding_window_view(np.pad(samples, _WINDOW_LENGTH // 2), _WINDOW_LENGTH)[::_HOP_LENGTH]
    spectra = np.fft.rfft(windows * np.hanning(_WINDOW_LENGTH).astype(np.float32))
    power: Array = np.square(np.abs(spectra))[:, :_BIN_COUNT]
    return power


def detect_onsets(samples: Samples) -> OnsetFeatures:
    """Return the onsets in one block. The classifier's weights depend on the order of the features."""
    bin_power = compute_spectrogram(samples)
    band_power = np.add.reduceat(bin_power, _BAND_START_BINS, axis=1)
    band_power += _NOISE_FLOOR_RATIO * band_power.mean() + _MIN_POWER
    total_power = band_power.sum(axis=1, keepdims=True)

    strength_db = _compute_onset_strength(band_power) + _compute_onset_strength(total_power) / 2
    is_local_maximum = strength_db == _compute_moving_max(strength_db, -40, 45)
    hops = np.flatnonzero(is_local_maximum & (strength_db > _MIN_ONSET_STRENGTH_DB))
    hops = hops[hops < len(total_power) - _to_hop_count(_MIN_DECAY_MS)]

    # The attack is the first 40 ms of a sound, and the body is the first 100 ms. These have a row for every hop.
    attack_power = _compute_moving_mean(total_power, 0, 40)
    body_power = _compute_moving_mean(total_power, 0, 100)
    band_body_power = _compute_moving_mean(band_power, 0, 100)
    loud_power = np.percentile(body_power, 99)

    # These have a row for each onset.
    attack = attack_power[hops]
    body = body_power[hops]
    band_body = band_body_power[hops]
    preceding = _compute_moving_mean(total_power, -110, -10)[hops]
    background = _compute_background_peak(body_power, hops)
    added = np.maximum(body - preceding, body / 100)
    band_rise_db = _to_db(band_body / _compute_moving_mean(band_power, -110, -10)[hops])
    band_novelty_db = _to_db(band_body / _compute_background_peak(band_body_power, hops))
    bin_rise = _compute_moving_mean(bin_power, 0, 60)[hops] - _compute_moving_mean(bin_power, -70, -10)[hops]
    bin_added = np.maximum(bin_rise, 0) + _MIN_POWER
    bin_sustain = _compute_moving_mean(bin_power, 30, 230)[hops] + _MIN_POWER
    band_levels_db = [
        _to_db(_compute_moving_mean(band_power, start_ms, end_ms)[hops] / loud_power)
        for start_ms, end_ms in pairwise(_TIMBRE_BOUNDARIES_MS)
    ]
    features_db = [
        # Suddenness.
        strength_db[hops],
        strength_db[hops] - _compute_moving_max(strength_db, -150, 150)[hops],
        _to_db(body / preceding),
        _to_db(attack / _compute_moving_max(attack_power, -250, -50)[hops]),
        # Level above the background music.
        _to_db(body / background),
        _to_db(added / background),
        _to_db(attack / _compute_background_peak(attack_power, hops)),
        _to_db(body / np.median(body_power)),
        _to_db(body / loud_power),
        # Bandwidth.
        *_summarize_band_gains(band_rise_db),
        *_summarize_band_gains(band_novelty_db),
        *_summarize_band_gains(np.minimum(band_rise_db, band_novelty_db)),
        _to_db(bin_added.sum(axis=1) / bin_added.max(axis=1)),
        # Level relative to a preceding sound, whose tail it may be.
        _to_db(body / _compute_moving_max(body_power, -1000, -110)[hops]),
        *_summarize_band_gains(_to_db(band_body / _compute_moving_max(band_body_power, -600, -110)[hops])),
        # Decay.
        _to_db(attack / body),
        _to_db(body / _compute_moving_max(body_power, 30, 200)[hops]),
        _to_db(body / _compute_moving_mean(total_power, 100, 300)[hops]),
        # Tonality: noise has a smooth spectrum, and a chime or a voice has partials.
        *(
            _compute_spectral_roughness(spectra[:, bins])
            for spectra in (bin_sustain, bin_added + bin_sustain / 10)
            for bins in _ROUGHNESS_BIN_RANGES
        ),
        # Timbre.
        *((levels_db - _TYPICAL_BAND_LEVEL_DB) * 0.8 for levels_db in band_levels_db),
    ]
    return OnsetFeatures(
        times=hops / HOPS_PER_SECOND,
        loudness_db=_to_db(added).ravel(),
        features=np.clip(np.column_stack(features_db) / _MAX_FEATURE_DB, -1, 1),
    )


def _to_db(power_ratio: Array) -> Array:
    decibels: Array = 10 * np.log10(power_ratio)
    return decibels


def _to_hop_count(milliseconds: int) -> int:
    return milliseconds * HOPS_PER_SECOND // 1000


def _compute_spectral_roughness(spectra: Array) -> Array:
    """Return the mean level difference of bins that are two apart, scaled to the range of the other features."""
    levels_db = _to_db(spectra)
    roughness: Array = 4 * np.abs(levels_db[:, 2:] - levels_db[:, :-2]).mean(axis=1) - 10
    return roughness


def _compute_onset_strength(band_power: Array) -> Array:
    """Return the mean gain of the bands at each hop, in dB, as a column."""
    gains_db = _to_db(_compute_moving_mean(band_power, 0, 25) / _compute_moving_mean(band_power, -55, -10))
    mean_gain_db, _ = _summarize_band_gains(gains_db)
    return mean_gain_db[:, None]


def _summarize_band_gains(gains_db: Array) -> tuple[Array, Array]:
    """Return the mean of the rectified gains of all bands, and the mean of the three largest gains."""
    return np.maximum(gains_db, 0).mean(axis=1), np.sort(gains_db)[:, -3:].mean(axis=1)


def _compute_moving_mean(values: Array, start_ms: int, end_ms: int) -> Array:
    hop_count = _to_hop_count(end_ms - start_ms)
    kernel = np.ones(hop_count) / hop_count
    return cv2.sepFilter2D(_shift_hops(values, start_ms), -1, np.ones(1), kernel, anchor=(0, 0))


def _compute_moving_max(values: Array, start_ms: int, end_ms: int) -> Array:
    kernel = np.ones((_to_hop_count(end_ms - start_ms), 1), np.uint8)
    return cv2.dilate(_shift_hops(values, start_ms), kernel, anchor=(0, 0))


def _shift_hops(values: Array, offset_ms: int) -> Array:
    """Return the value `offset_ms` after each hop, repeating the first and the last."""
    return values.take(np.arange(len(values)) + _to_hop_count(offset_ms), axis=0, mode="clip")


def _compute_background_peak(power: Array, hops: Array) -> Array:
    """Return the lower quartile of the half-second peaks around each of `hops`.

    An impact exceeds this level, and a drum beat does not.
    """
    half_second_offsets = np.arange(-2 * CONTEXT_SECONDS, 2 * CONTEXT_SECONDS + 1) * HOPS_PER_SECOND // 2
    last_hop = len(power) - 1
    context_hops = hops[:, None] + half_second_offsets
    reflected_hops = np.abs((context_hops + last_hop) % max(2 * last_hop, 1) - last_hop)
    sorted_peaks: Array = np.sort(_compute_moving_max(power, -250, 250)[reflected_hops], axis=1)
    return sorted_peaks[:, len(half_second_offsets) // 4]
