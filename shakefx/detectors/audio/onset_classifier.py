"""Select the onsets that are impacts, and give each a strength."""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.audio import Samples
from shakefx.detectors.audio.blocks import iter_blocks
from shakefx.detectors.audio.onsets import CONTEXT_SECONDS, detect_onsets
from shakefx.detectors.candidates import HitCandidate

# A perceptron with one small hidden layer, which a script in benchmarks/ trains.
WEIGHTS_PATH = Path(__file__).with_name("onset_classifier.json")
BACKGROUND_CLASS = 0
LIGHT_CLASS = 1
HEAVY_CLASS = 2

_BLOCK_SECONDS = 60
_MARGIN_SECONDS = CONTEXT_SECONDS + 1
_DEFAULT_MIN_LOG_ODDS = 1.9  # at sensitivity 0.5
_LOG_ODDS_RANGE = 12  # between the thresholds at sensitivity 0 and 1
_HEAVY_CLASS_WEIGHT = 2  # a missed explosion is worse than a missed gunshot
_LOUDNESS_RANGE_DB = 15  # an impact this far below the loudest gets no strength from its loudness
_LOUDNESS_WEIGHT = 0.2  # in a hit's strength. The remainder comes from `heavy_probability`.
_MAX_PRIORITY_LOG_ODDS = 4


class ClassifiedOnset(NamedTuple):
    time: float
    loudness_db: float
    impact_log_odds: float
    heavy_probability: float  # that it is a heavy weapon or a nearby explosion


def detect_impacts(chunks: Iterable[Samples], sensitivity: float) -> list[HitCandidate]:
    """Return the impacts in consecutive `chunks` of audio. `sensitivity` is from 0 to 1."""
    min_log_odds = _DEFAULT_MIN_LOG_ODDS + (0.5 - sensitivity) * _LOG_ODDS_RANGE
    impacts = [onset for onset in _classify_onsets(chunks) if onset.impact_log_odds > min_log_odds]
    max_loudness_db = max((impact.loudness_db for impact in impacts), default=0)
    candidates = []
    for impact in impacts:
        relative_loudness = max(1 + (impact.loudness_db - max_loudness_db) / _LOUDNESS_RANGE_DB, 0)
        strength = _LOUDNESS_WEIGHT * relative_loudness + (1 - _LOUDNESS_WEIGHT) * impact.heavy_probability
        priority = strength + min(impact.impact_log_odds, _MAX_PRIORITY_LOG_ODDS) / 10
        candidates.append(HitCandidate(impact.time, strength, priority))
    return candidates


def _classify_onsets(chunks: Iterable[Samples]) -> Iterator[ClassifiedOnset]:
    hidden_weights, hidden_bias, output_weights, output_bias = _load_weights()
    for block in iter_blocks(chunks, _BLOCK_SECONDS, _MARGIN_SECONDS):
        onsets = detect_onsets(block.samples)
        logits = np.maximum(onsets.features @ hidden_weights + hidden_bias, 0) @ output_weights + output_bias
        background, light, heavy = np.exp(logits - logits.max(axis=1, keepdims=True)).T + 1e-12
        impact_log_odds = np.log((light + _HEAVY_CLASS_WEIGHT * heavy) / background)
        heavy_probability = heavy / (background + light + heavy)
        columns = [onsets.times + block.start_time, onsets.loudness_db, impact_log_odds, heavy_probability]
        for row in np.column_stack(columns).tolist():
            onset = ClassifiedOnset(*row)
            if block.valid_start_time <= onset.time < block.valid_end_time:
                yield onset


@cache
def _load_weights() -> list[Array]:
    return [np.array(weights) for weights in json.loads(WEIGHTS_PATH.read_bytes()).values()]
