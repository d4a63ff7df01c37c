import shutil

import cv2
import numpy as np
import pytest
from helpers import MEDIA, SAMPLE, list_files, make_clip, make_scrolling_frame, make_texture, needs_media, read_csv

import shakefx
from benchmarks.drums import PATTERNS, synthesize_drum_track
from shakefx import Listening
from shakefx.detectors.audio import SAMPLE_RATE
from shakefx.detectors.audio.beat_tracker import track_beats
from shakefx.detectors.audio.onset_classifier import detect_impacts
from shakefx.detectors.candidates import HitCandidate, compute_traumas

IMPACTS = {1.0: 0.3, 2.7: 0.9, 4.25: 0.5}


def synthesize_audio(rate=48000, seconds=6, impacts=IMPACTS):
    """Return noise bursts over plucked notes, which sound the same at any sample rate."""
    time = np.arange(round(seconds * rate)) / rate
    rng = np.random.default_rng(0)
    sound = 0.03 * np.sin(2 * np.pi * 220 * 2 ** (time * 4 // 1 % 5 / 6) * time) * np.exp(-6 * (time % 0.25))
    sound *= np.sin(4 * np.pi * time % np.pi) ** 0.5
    age = time[: rate // 2]
    noise = sum(np.sin(2 * np.pi * pitch * age + pitch) for pitch in 2 ** rng.uniform(5, 12, 150)) / 30
    for start_time, amplitude in impacts.items():
        sound[round(start_time * rate) :][: len(age)] += amplitude * noise * np.exp(-age / 0.1)
    return sound


def make_audio_clip(directory, sound, seconds=6, name="in.mov", **extras):
    return make_clip(directory / name, lambda _: make_texture(16, 16), seconds * 10, 10, sound=sound, **extras)


def detect_times(video, **listening):
    return [hit["time"] for hit in shakefx.detect(video, listening=Listening(**listening)).hits]


@pytest.mark.parametrize(
    ("rate", "channels", "volume"), [(48000, 1, 1), (48000, 1, 0.01), (22050, 1, 1), (44100, 2, 1), (96000, 6, 0.5)]
)
def test_detect_is_independent_of_volume_sample_rate_and_layout(tmp_path, rate, channels, volume):
    sound = np.tile(volume * synthesize_audio(rate), (channels, 1))
    hits = shakefx.detect(make_audio_clip(tmp_path, sound, rate=rate, sound_codec="pcm_f32le")).hits
    assert [hit["time"] for hit in hits] == pytest.approx(list(IMPACTS), abs=0.01)
    quiet, loud, medium = (hit["trauma"] for hit in hits)
    assert (quiet, medium, loud) == pytest.approx((0.2, 0.27, 0.56), abs=0.03)


@pytest.mark.parametrize(("video_start_ms", "sound_start"), [(0, 0.4), (500, 0)])
def test_detect_counts_times_from_the_first_frame(tmp_path, video_start_ms, sound_start):
    stamps = range(video_start_ms, 6000, 100)
    video = make_audio_clip(
        tmp_path, synthesize_audio(), name="in.mkv", stamps=stamps, sound_start=sound_start, sound_codec="flac"
    )
    assert detect_times(video) == pytest.approx([t + sound_start - video_start_ms / 1000 for t in IMPACTS], abs=0.01)


def test_detect_impacts_finds_each_hit_once_across_block_boundaries():
    impacts = dict.fromkeys([3, 59.99, 62, 65, 70.01, 124.99, 130], 0.5)
    blocks = np.array_split(synthesize_audio(SAMPLE_RATE, 135, impacts).astype(np.float32), 31)
    assert [impact.time for impact in detect_impacts(blocks, 0.5)] == pytest.approx(list(impacts), abs=0.01)


def test_detect_limits_hits_by_top_and_min_gap(tmp_path):
    video = make_audio_clip(tmp_path, synthesize_audio())
    assert detect_times(video, top=2) == pytest.approx([2.7, 4.25], abs=0.01)
    assert len(detect_times(video, min_gap=4)) == 1


def test_detect_finds_nothing_in_music_or_silence_and_rejects_missing_audio(cli, tmp_path):
    for sound in (synthesize_audio(impacts={}), np.zeros(48000), np.zeros(10)):
        assert cli("detect", make_audio_clip(tmp_path, sound), "-o", "-")[:2] == (0, "time,trauma\n")
    assert "has 1 audio track" in cli("detect", "in.mov", "--audio-track", 2).stderr
    result = cli("detect", make_clip(tmp_path / "mute.mp4"), "--from", "sound")
    result.assert_stderr_contains(1, "no audio")


def test_compute_traumas_does_not_saturate_in_rapid_fire(clip):
    shots = [HitCandidate(n / 6, 1, 1) for n in range(17)]
    hits = [
        {"time": shot.time, "trauma": trauma} for shot, trauma in zip(shots, compute_traumas(shots, 0.8), strict=True)
    ]
    assert 0.7 < max(shakefx.track(clip, hits).columns["trauma"]) < 0.9


@pytest.mark.slow
def test_batch_uses_the_event_files_that_detect_wrote(cli, tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("a", "b"):
        shutil.copy(SAMPLE, tmp_path / "clips" / f"{name}.mp4")
    (tmp_path / "clips" / "b.csv").write_text("1,0.3")
    assert cli("detect", "clips").exit_code == cli("batch", "clips", "--out-dir", "out").exit_code == 0
    assert list_files(tmp_path / "out")[1:] == ["a.shaken.mp4", "b.shaken.mp4"]
    assert {144, 264} < {event.frame for event in shakefx.track("clips/a.mp4").events}
    assert "--overwrite" in cli("detect", "clips/b.mp4").stderr
    assert (tmp_path / "clips" / "b.csv").read_text() == "1,0.3"


def test_detect_rejects_two_videos_with_one_event_file(cli, tmp_path):
    for name in ("a.mov", "a.mp4"):
        make_audio_clip(tmp_path, synthesize_audio(), name=name)
    cli("detect", ".").assert_stderr_contains(1, "share one event file")
    assert list_files(tmp_path) == ["a.mov", "a.mp4"]


@needs_media
def test_detect_finds_real_impacts_over_real_music():
    scores = []
    errors = []
    for video in MEDIA.glob("sound/*.mp4"):
        truth = np.loadtxt(video.with_suffix(".truth.csv"), delimiter=",", skiprows=1)[:, 0]
        found = detect_times(video)
        time_errors = np.abs(np.subtract.outer(truth, found)).min(axis=1)
        scores.append(2 * (time_errors < 0.05).sum() / (len(truth) + len(found)))
        errors.extend(time_errors[time_errors < 0.05])
    assert np.mean(scores) >= 0.9
    assert np.median(errors) < 0.01


def test_detect_reports_a_silent_audio_stream(cli, tmp_path):
    result = cli("detect", make_audio_clip(tmp_path, np.zeros(48000)), "--from", "sound", "-o", "-")
    result.assert_stderr_contains(0, "is silent")
    assert "sensitivity" not in result.stderr


def find_matches(times, others, tolerance=0.085):
    return np.abs(np.subtract.outer(times, others)).min(axis=1) <= tolerance


@needs_media
@pytest.mark.parametrize(
    ("source", "min_recall", "min_precision_at_k", "max_false_discovery_rate"),
    [("sound", 0.92, 0.8, 0.1), ("picture", 0.5, 0.4, 0.45)],
)
@pytest.mark.slow(sample_step=2)
def test_detect_reaches_its_scores_on_real_matches(source, min_recall, min_precision_at_k, max_false_discovery_rate):
    results = []
    for video in MEDIA.glob("fights/*.mp4"):
        truth = np.genfromtxt(video.with_suffix(".truth.csv"), None, delimiter=",", names=True, encoding="utf-8")
        must = truth["time"][truth["find"] == "must"]
        hits = sorted(shakefx.detect(video, listening=Listening(sources=[source])).hits, key=lambda hit: -hit["trauma"])
        times = np.array([hit["time"] for hit in hits])
        results.append(
            (find_matches(must, times), find_matches(times[: len(must)], must), ~find_matches(times, truth["time"]))
        )
    rates = [np.concatenate(values).mean() for values in zip(*results, strict=True)]
    assert rates[0] >= min_recall
    assert rates[1] >= min_precision_at_k
    assert rates[2] < max_false_discovery_rate


def test_detect_finds_flashes_and_cuts_in_a_video_without_audio(tmp_path):
    def make_frame(index):
        image = make_scrolling_frame(index) // 3 if index < 40 else make_scrolling_frame(index)[::-1, ::-1]
        if index in (20, 21):
            image[80:130, 140:200] = 255
        return image

    video = make_clip(tmp_path / "in.mp4", make_frame, 60)
    assert detect_times(video) == [0.667]
    assert detect_times(video, sources=["cuts"]) == [1.333]
    assert detect_times(video, sources=["cuts", "picture"]) == [0.667, 1.333]


@pytest.mark.parametrize("bpm", [70, 97, 128, 180])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_track_beats_follows_the_drums(pattern, bpm):
    samples, truth = synthesize_drum_track(pattern, bpm, 50)
    found = [beat.time for beat in track_beats([samples], 1)]
    assert find_matches(truth, found, 0.03).mean() >= 0.95
    assert find_matches(found, truth, 0.03).mean() >= 0.95


def test_detect_keeps_every_nth_beat_of_a_separate_audio_file(cli, tmp_path):
    samples, truth = synthesize_drum_track("rock", 120, 12, 48000)
    make_audio_clip(tmp_path, samples, 12, "music.mov")
    make_clip(tmp_path / "mute.mp4", lambda _: make_texture(16, 16), 100, 10)
    printed = cli("detect", "mute.mp4", "--from", "beats", "--audio", "music.mov", "--every", 2, "-o", "-").stdout
    assert [row["time"] for row in read_csv(printed)] == pytest.approx(truth[truth < 10][::2], abs=0.03)
    cli(
        "detect", make_audio_clip(tmp_path, np.random.default_rng(0).normal(0, 0.1, 6 * 48000)), "--from", "beats"
    ).assert_stderr_contains(0, "no steady beat")


@pytest.mark.parametrize(
    ("sources", "expected_times"),
    [([], [1.067, 2.7, 4.25]), (["sound", "picture"], [1.067, 2.7, 3.0, 4.25]), (["sound"], [1, 2.7, 4.25])],
)
def test_detect_moves_an_audio_hit_to_a_flash_within_a_tenth_of_a_second(tmp_path, sources, expected_times):
    def make_frame(index):
        image = make_texture() // 3
        if index in (32, 33, 90, 91):
            image[80:130, 140:200] = 255
        return image

    video = make_clip(tmp_path / "in.mov", make_frame, 150, sound=synthesize_audio(seconds=5))
    assert detect_times(video, sources=sources) == pytest.approx(expected_times, abs=0.01)


def test_detect_finds_a_small_explosion_but_not_a_moving_sprite(tmp_path):
    def make_frame(index):
        image = np.full((180, 320, 3), 70, np.uint8)
        cv2.circle(image, (20 + 4 * index, 40), 10, (150, 150, 150), -1)
        if 30 <= index < 36:
            cv2.circle(image, (100, 120), 3 + 2 * (index - 30), (230, 120, 40), -1)
        return image

    assert detect_times(make_clip(tmp_path / "in.mp4", make_frame, 60)) == [1.0]


@needs_media
@pytest.mark.slow
def test_detect_finds_the_explosions_of_a_2d_game():
    assert find_matches([3.8, 4.05], detect_times(MEDIA / "gameplay/iron_duel.mp4"), 0.03).all()
