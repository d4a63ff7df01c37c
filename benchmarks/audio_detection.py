"""Score `detect`. DIRECTORY holds real matches, each NAME.mp4 with NAME.truth.csv.

Usage: python -m benchmarks.audio_detection [DIRECTORY]
"""

import csv
import sys
import tempfile
from pathlib import Path
from unittest import mock

import librosa
import numpy as np

import shakefx
from benchmarks.drums import PATTERNS, synthesize_drum_track
from benchmarks.ffmpeg_baseline import FFMPEG
from benchmarks.game_sounds import GAMES, load_sound_library
from benchmarks.synthetic_audio import synthesize_mix
from benchmarks.timing import SHAKEFX, print_header, print_row, run_command
from benchmarks.train_onset_classifier import MIX_COUNT, train_classifier
from shakefx.detectors.audio import SAMPLE_RATE, onset_classifier
from shakefx.detectors.audio.beat_tracker import track_beats
from shakefx.detectors.candidates import compute_traumas, select_strongest

TOLERANCE_SECONDS = 0.085
BEAT_TOLERANCE_SECONDS = 0.03
HELD_OUT_GAMES = ("OpenArena", "Freedoom", "Teeworlds")
COLUMNS = ("recall of heavy hits", "precision at k", "false discovery rate")


def find_matches(times: object, others: object, tolerance: float = TOLERANCE_SECONDS) -> np.ndarray:
    return np.abs(np.subtract.outer(np.array(times), [*others, np.inf])).min(axis=1) <= tolerance


def compute_scores(cases: list[tuple[list[dict], list[float], list[float]]]) -> list[str]:
    """Return a value for each of COLUMNS. A case has the hits, the times of heavy impacts, and those of the others."""
    is_recalled = []
    is_precise_at_k = []
    is_false_positive = []
    for hits, heavy, others in cases:
        times = [hit["time"] for hit in sorted(hits, key=lambda hit: -hit["trauma"])]
        is_recalled += find_matches(heavy, times).tolist()
        is_precise_at_k += find_matches(times[: len(heavy)], heavy).tolist() + [False] * max(len(heavy) - len(times), 0)
        is_false_positive += (~find_matches(times, [*heavy, *others])).tolist()
    return [f"{np.mean(values):.0%}" for values in (is_recalled, is_precise_at_k, is_false_positive)]


def score_real_matches(videos: list[Path], source: str) -> list[str]:
    cases = []
    for video in videos:
        truth = list(csv.DictReader(video.with_suffix(".truth.csv").read_text().splitlines()))
        heavy = [float(row["time"]) for row in truth if row["find"] == "must"]
        others = [float(row["time"]) for row in truth if row["find"] == "may"]
        cases.append((shakefx.detect(video, listening=shakefx.Listening(sources=[source])).hits, heavy, others))
    return compute_scores(cases)


def score_synthetic_mixes(game: str) -> list[str]:
    cases = []
    for seed in range(60):
        mix = synthesize_mix(
            [game, "SuperTux"], 2 * (MIX_COUNT + seed), is_augmented=False
        )  # the second game supplies music
        candidates = select_strongest(onset_classifier.detect_impacts([mix.samples], 0.5), 0.15, None)
        hits = [
            {"time": hit.time, "trauma": trauma}
            for hit, trauma in zip(candidates, compute_traumas(candidates, 0.8), strict=True)
        ]
        cases.append((hits, mix.heavy_times, [*mix.light_times, *mix.faint_times]))
    return compute_scores(cases)


def print_impact_scores(videos: list[Path]) -> None:
    print_header("case", *COLUMNS)
    if videos:
        print_row("real matches", *score_real_matches(videos, "sound"))
        print_row("real matches, --from picture", *score_real_matches(videos, "picture"))
    weights = train_classifier([game for game in GAMES if game not in HELD_OUT_GAMES])
    with mock.patch.object(onset_classifier, "_load_weights", lambda: list(weights.values())):
        if videos:
            print_row("real matches, trained without OpenArena", *score_real_matches(videos, "sound"))
        for game in HELD_OUT_GAMES:
            print_row(f"synthetic mixes of {game}, trained without it", *score_synthetic_mixes(game))


def print_beat_scores() -> None:
    def track_with_shakefx(samples: np.ndarray) -> list[float]:
        return [beat.time for beat in track_beats([samples], 1)]

    def track_with_librosa(samples: np.ndarray) -> np.ndarray:
        return librosa.beat.beat_track(y=samples, sr=SAMPLE_RATE, hop_length=128, units="time")[1]

    print_header("drum tracks, 70 to 180 bpm", "beats within 30 ms", "hits on a beat")
    tracks = [synthesize_drum_track(pattern, bpm) for pattern in PATTERNS for bpm in range(70, 181, 10)]
    for name, track in (("shakefx", track_with_shakefx), ("librosa", track_with_librosa)):
        pairs = [(truth, track(samples)) for samples, truth in tracks]
        is_recalled = np.concatenate([find_matches(truth, times, BEAT_TOLERANCE_SECONDS) for truth, times in pairs])
        is_on_beat = np.concatenate([find_matches(times, truth, BEAT_TOLERANCE_SECONDS) for truth, times in pairs])
        print_row(name, f"{is_recalled.mean():.0%}", f"{is_on_beat.mean():.0%}")
    music_tracks = [
        music[15 * SAMPLE_RATE : 45 * SAMPLE_RATE]
        for game in ("SuperTux", "Nexuiz")
        for music in load_sound_library(game)["music"]
    ]
    pairs = [(times, track_with_librosa(music)) for music in music_tracks if (times := track_with_shakefx(music))]
    # One tracker may choose twice the other's tempo, so the slower one's beats must be among the faster one's.
    agreement = [find_matches(*sorted(pair, key=len), 0.07).mean() for pair in pairs]
    agreement_count = sum(fraction > 0.8 for fraction in agreement)
    print(f"\nOf {len(music_tracks)} music tracks, {len(pairs)} have a beat. On {agreement_count}, librosa agrees.")


def print_speed(video: Path) -> None:
    print_header("an hour of audio", "times real time", "peak MB")
    with tempfile.TemporaryDirectory() as directory:
        short_video = Path(directory) / "short.mp4"
        long_video = Path(directory) / "long.mp4"
        run_command(*FFMPEG, "-i", video, "-vf", "scale=64:36,fps=60", "-ac", 2, short_video)
        run_command(*FFMPEG, "-stream_loop", -1, "-i", short_video, "-t", 3600, "-c", "copy", long_video)
        for source in ("sound", "beats"):
            measurement = run_command(*SHAKEFX, "detect", long_video, "--from", source, "-qy")
            print_row(source, f"{3600 / measurement.seconds:.0f}", f"{measurement.peak_megabytes:.0f}")


if __name__ == "__main__":
    videos = [video for directory in sys.argv[1:] for video in sorted(Path(directory).glob("*.mp4"))]
    if videos:
        print_speed(videos[0])
    print_beat_scores()
    print_impact_scores(videos)
