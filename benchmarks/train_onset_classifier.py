"""Train the onset classifier on every game, and write its weights into the package.

Usage: python -m benchmarks.train_onset_classifier DIRECTORY

DIRECTORY holds the training matches from benchmarks.openarena_matches.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.game_sounds import GAMES, decode_audio
from benchmarks.synthetic_audio import LabelledAudio, synthesize_mix
from shakefx.detectors.audio import SAMPLE_RATE
from shakefx.detectors.audio.onset_classifier import BACKGROUND_CLASS, HEAVY_CLASS, LIGHT_CLASS, WEIGHTS_PATH
from shakefx.detectors.audio.onsets import detect_onsets

MIX_COUNT = 5400
_HIDDEN_UNIT_COUNT = 96
_EPOCH_COUNT = 30
_OVERSAMPLED_GAMES = ("OpenArena", "SuperTux", "Nexuiz", "Red Eclipse")  # they have the most varied sounds
_MATCH_TOLERANCE_SECONDS = 0.055
_IGNORED_CLASS = -1
_MIN_AUDIBLE_VOLUME = 0.45
# Features depend on the block's levels and on the phase of the hops, so each match is cut in several ways.
_BLOCK_LENGTHS = (496_031, 800_050, 1_200_075)  # in samples
_MIN_BLOCK_LENGTH = 80_000
_MATCH_WEIGHT = 2  # A higher one makes the classifier worse on other games.


type Examples = tuple[np.ndarray, np.ndarray]  # the features and the class of each onset


def label_onsets(mix: LabelledAudio) -> Examples:
    onsets = detect_onsets(mix.samples)
    labels = np.full(len(onsets.times), BACKGROUND_CLASS)
    classes = ((_IGNORED_CLASS, mix.faint_times), (LIGHT_CLASS, mix.light_times), (HEAVY_CLASS, mix.heavy_times))
    for label, times in classes:
        for time in times if len(labels) else ():
            nearest_index = np.abs(onsets.times - time).argmin()
            if abs(onsets.times[nearest_index] - time) < _MATCH_TOLERANCE_SECONDS:
                labels[nearest_index] = label
    is_used = labels != _IGNORED_CLASS
    return onsets.features[is_used].astype(np.float32), labels[is_used]


def build_synthetic_examples(games: Sequence[str]) -> list[Examples]:
    games = [game for game in games for _ in range(3 if game in _OVERSAMPLED_GAMES else 1)]
    return [label_onsets(synthesize_mix(games, seed, is_augmented=True)) for seed in range(MIX_COUNT)]


def build_match_examples(video: Path) -> list[Examples]:
    samples = decode_audio(video)
    truth = np.genfromtxt(video.with_suffix(".truth.csv"), None, delimiter=",", names=True, encoding="utf-8")
    is_heavy = truth["find"] == "must"
    is_faint = truth["volume"] < _MIN_AUDIBLE_VOLUME
    examples = []
    for block_length in _BLOCK_LENGTHS:
        for start in range(0, len(samples) - _MIN_BLOCK_LENGTH, block_length):
            times = truth["time"] - start / SAMPLE_RATE
            block = LabelledAudio(
                samples=samples[start : start + block_length],
                heavy_times=times[is_heavy],
                light_times=times[~is_heavy & ~is_faint],
                faint_times=times[is_faint],
            )
            examples.append(label_onsets(block))
    return examples


def train_classifier(games: Sequence[str], matches: Sequence[Path] = ()) -> dict[str, np.ndarray]:
    """Return the network's weights, by their names in the weights file."""
    match_examples = [examples for video in matches for examples in build_match_examples(video)]
    examples = build_synthetic_examples(games) + _MATCH_WEIGHT * match_examples
    features, labels = map(np.concatenate, zip(*examples, strict=True))
    network = MLPClassifier(
        (_HIDDEN_UNIT_COUNT,), alpha=0.003, batch_size=512, learning_rate_init=0.004, random_state=0
    )
    for epoch in range(_EPOCH_COUNT):
        network.partial_fit(features, labels, classes=[BACKGROUND_CLASS, LIGHT_CLASS, HEAVY_CLASS])
        if epoch == _EPOCH_COUNT * 2 // 3:
            network._optimizer.learning_rate_init /= 8
    hidden_weights, output_weights = network.coefs_
    hidden_bias, output_bias = network.intercepts_
    return {"hidden": hidden_weights, "hidden bias": hidden_bias, "out": output_weights, "out bias": output_bias}


if __name__ == "__main__":
    weights = train_classifier(list(GAMES), sorted(Path(sys.argv[1]).glob("*.mp4")))
    text = json.dumps({name: values.astype(float).round(3).tolist() for name, values in weights.items()})
    WEIGHTS_PATH.write_text(text.replace("], ", "],\n").replace(", ", ",") + "\n")
