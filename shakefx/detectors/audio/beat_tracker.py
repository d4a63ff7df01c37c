"""Track the beat of music, which is the regular pulse of its kick and snare drums.

Times and periods are in hops of the spectrogram, unless a name says otherwise.
"""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from shakefx.detectors import Array
from shakefx.detectors.audio import Samples
from shakefx.detectors.audio.blocks import iter_blocks
from shakefx.detectors.audio.onsets import HOPS_PER_SECOND, compute_spectrogram
from shakefx.detectors.candidates import HitCandidate

_MIN_BPM = 62
_MAX_BPM = 190
_BLOCK_SECONDS = 20  # each block has its own tempo
_MARGIN_SECONDS = 8
_MIN_BLOCK_SECONDS = 2
# A beat at a block boundary may have a slightly different time in each block. It must be reported exactly once.
_BOUNDARY_TOLERANCE_SECONDS = 0.03
_MIN_BEAT_GAP_SECONDS = 50 / _MAX_BPM

_BAND_START_BINS = (1, 4, 8, 16, 32, 64, 128)  # a bin is 42 Hz wide
_BAND_WEIGHTS = np.array([1.3, 1, 0.8, 0.8, 0.6, 0.25, 0.08])  # low for the hi-hat, which plays between the beats
_LOUDNESS_EXPONENT = 0.35
_BEAT_TOLERANCE_HOPS = 4

_MIN_AUTOCORRELATION = 0.3  # relative to lag 0. Noise has less.
_MAX_PERIOD_COUNT = 6
_MIN_PERIOD_SCORE_RATIO = 0.6  # to the best period's score
_TIMING_PENALTY = 1500  # scales the cost of an early or late beat
_MIN_BEAT_CONTRAST = 1.6  # the ratio of the beats' strength to the median. With less, there are no drums.
_MIN_DOUBLE_TEMPO_RATIO = 0.4  # twice the best tempo is preferred if its score is this fraction of the best
_MIN_AUDIBLE_RATIO = 0.25  # of the strongest onsets
_MIN_PLAYED_BEAT_RATIO = 0.2  # of the median beat
_MIN_ACCENT_RATIO = 0.9  # the first phase with this fraction of the most bass is the accented one

_BEAT_STRENGTH = 0.35
_BEAT_PRIORITY = 0.2


def track_beats(chunks: Iterable[Samples], every: int) -> list[HitCandidate]:
    """Return one beat in each `every`, at the phase that has the most bass."""
    beat_times = list[float]()
    bass_strengths = list[float]()
    for block in iter_blocks(chunks, _BLOCK_SECONDS, _MARGIN_SECONDS):
        band_strengths = _compute_onset_strengths(block.samples)
        for hop_index in _find_beats(band_strengths @ _BAND_WEIGHTS):
            time = block.start_time + hop_index / HOPS_PER_SECOND
            is_in_block = block.valid_start_time - _BOUNDARY_TOLERANCE_SECONDS <= time < block.valid_end_time
            if is_in_block and (not beat_times or time - beat_times[-1] > _MIN_BEAT_GAP_SECONDS):
                beat_times.append(time)
                bass_strengths.append(float(band_strengths[hop_index, 0]))
    phase = _choose_accented_phase(bass_strengths, every)
    return [HitCandidate(time, _BEAT_STRENGTH, _BEAT_PRIORITY) for time in beat_times[phase::every]]


def _choose_accented_phase(bass_strengths: list[float], every: int) -> int:
    phase_strengths = [float(np.mean(bass_strengths[phase::every])) for phase in range(min(every, len(bass_strengths)))]
    for phase, strength in enumerate(phase_strengths):
        if strength >= _MIN_ACCENT_RATIO * max(phase_strengths):
            return phase
    return 0


def _compute_onset_strengths(samples: Samples) -> Array:
    """Return, by (hop, band), how much the loudness 2 hops later exceeds the maximum of 2 to 6 hops earlier."""
    loudness = np.add.reduceat(compute_spectrogram(samples), _BAND_START_BINS, axis=1) ** _LOUDNESS_EXPONENT
    padded = np.pad(loudness, [(6, 2), (0, 0)])
    earlier_maximum = np.maximum.reduce([padded[offset : offset + len(loudness)] for offset in range(5)])
    strengths: Array = np.maximum(padded[8:] - earlier_maximum, 0)
    return strengths


def _find_beats(onset_strength: Array) -> list[int]:
    """Return the hop index of each beat in one block, or nothing if it has no drums."""
    if len(onset_strength) < _MIN_BLOCK_SECONDS * HOPS_PER_SECOND or not onset_strength.any():
        return []
    envelope = cv2.GaussianBlur(onset_strength / onset_strength.std(), (1, 0), sigmaX=0, sigmaY=1.5).ravel()
    local_maxima = _apply_maximum_filter(envelope, radius=_BEAT_TOLERANCE_HOPS)
    # Silence before the first drum and after the last does not lower a period's score.
    audible_indices = np.flatnonzero(envelope > _MIN_AUDIBLE_RATIO * np.percentile(envelope, 99.5))
    beats_by_period = {
        period: [
            hop_index
            for hop_index in _find_best_beat_sequence(envelope, period)
            if audible_indices[0] - _BEAT_TOLERANCE_HOPS <= hop_index <= audible_indices[-1] + _BEAT_TOLERANCE_HOPS
        ]
        for period in _find_candidate_periods(envelope)
    }
    scores = {period: _score_beats(local_maxima[beats]) for period, beats in beats_by_period.items() if len(beats) > 2}
    period = _choose_period(scores, min_score=_MIN_BEAT_CONTRAST * float(np.median(local_maxima)))
    if period is None:
        return []
    beats = beats_by_period[period]
    beat_strengths = local_maxima[beats]
    # During a break, the pulse continues without drums.
    is_played = _apply_maximum_filter(beat_strengths, radius=1) > _MIN_PLAYED_BEAT_RATIO * np.median(beat_strengths)
    return [beats[index] for index in np.flatnonzero(is_played)]


def _apply_maximum_filter(values: Array, radius: int) -> Array:
    return cv2.dilate(values, np.ones((2 * radius + 1, 1), np.uint8)).ravel()


def _score_beats(beat_strengths: Array) -> float:
    """Return the mean strength of the weaker beats, because a tempo that is too fast also includes the strong ones."""
    beat_count = len(beat_strengths)
    return float(np.sort(beat_strengths)[beat_count // 10 : beat_count // 2 + 1].mean())


def _choose_period(scores: dict[int, float], min_score: float) -> int | None:
    """Return the period with the best score, or half of it if that also scores well."""
    if not scores:
        return None
    best_period = max(scores, key=lambda period: scores[period])
    if scores[best_period] < min_score:
        return None
    min_half_period_score = max(_MIN_DOUBLE_TEMPO_RATIO * scores[best_period], min_score)
    for period, score in scores.items():
        if abs(best_period / period - 2) < 0.1 and score > min_half_period_score:
            return period
    return best_period


def _find_candidate_periods(envelope: Array) -> list[int]:
    """Return the periods at which `envelope` has the highest autocorrelation, and their halves."""
    min_period = round(60 * HOPS_PER_SECOND / _MAX_BPM)
    max_period = round(60 * HOPS_PER_SECOND / _MIN_BPM)
    fft_length = 2 * len(envelope) + 16 * max_period
    autocorrelation = np.fft.irfft(np.abs(np.fft.rfft(envelope - envelope.mean(), fft_length)) ** 2)
    periods = np.arange(min_period, max_period + 1)
    # A true beat also repeats after half a bar and a bar.
    scores = autocorrelation[periods] + sum(
        np.max([autocorrelation[multiple * periods + offset] for offset in (-1, 0, 1)], axis=0) for multiple in (2, 4)
    )
    if scores.max() < _MIN_AUTOCORRELATION * autocorrelation[0]:
        return []
    is_peak = (scores >= np.roll(scores, 1)) & (scores >= np.roll(scores, -1))
    peak_scores = scores[is_peak]
    best_indices = np.argsort(-peak_scores)[:_MAX_PERIOD_COUNT]
    best_indices = best_indices[peak_scores[best_indices] > _MIN_PERIOD_SCORE_RATIO * scores.max()]
    best_periods = periods[is_peak][best_indices].tolist()
    half_periods = [period // 2 for period in best_periods if period // 2 >= min_period]
    return sorted({*best_periods, *half_periods})


def _find_best_beat_sequence(envelope: Array, period: int) -> list[int]:
    """Return the hops, about `period` apart, with the largest sum of `envelope`, by Ellis's dynamic programming."""
    max_gap = round(period * 1.06)
    min_gap = round(period * 0.94)
    gaps = np.arange(max_gap, min_gap - 1, -1)
    gap_costs = _TIMING_PENALTY * np.log(gaps / period) ** 2
    cumulative_scores = np.zeros(max_gap + len(envelope))
    best_gaps = np.zeros(len(envelope), int)
    for start in range(0, len(envelope), min_gap):
        stop = min(start + min_gap, len(envelope))
        scores_by_gap = sliding_window_view(cumulative_scores[start : stop + len(gaps) - 1], len(gaps)) - gap_costs
        best_gaps[start:stop] = gaps[scores_by_gap.argmax(axis=1)]
        cumulative_scores[max_gap + start : max_gap + stop] = envelope[start:stop] + scores_by_gap.max(axis=1)
    beats = [len(envelope) - period + int(cumulative_scores[-period:].argmax())]
    while beats[-1] >= best_gaps[beats[-1]]:
        beats.append(beats[-1] - int(best_gaps[beats[-1]]))
    return beats[::-1]
