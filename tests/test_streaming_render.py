"""Frames are analyzed while they are rendered. The output must equal that of an analysis done beforehand."""

import gc
import shutil
from collections import Counter

import av
import cv2
import pytest
from helpers import compute_checksums, make_clip, make_scrolling_frame

import shakefx
from shakefx.analysis import frame_analyzer, frame_reader
from shakefx.media.read.decode import decode_frames

FIXED_GOP_OPTIONS = {"g": "30", "sc_threshold": "0", "bf": "0"}
LONG_SHAKE_HITS = ["0.8=1", "1.6=1", "2.4=0.8"]


def draw_letterboxed(index):
    return cv2.copyMakeBorder(make_scrolling_frame(index)[24:-24], 24, 24, 0, 0, cv2.BORDER_CONSTANT)


def make_cut_drawer(cut_index):
    return lambda index: make_scrolling_frame(index) if index < cut_index else make_scrolling_frame(index)[::-1, ::-1]


@pytest.fixture
def decode_counts(monkeypatch):
    """Count how often each source frame is decoded for analysis or drawing."""
    counts = Counter()

    def count_and_decode(source, source_indices, *arguments):
        counts.update(source_indices)
        return decode_frames(source, source_indices, *arguments)

    for module in (frame_analyzer, frame_reader):
        monkeypatch.setattr(module, "decode_frames", count_and_decode)
    return counts


@pytest.mark.parametrize(
    ("draw_frame", "hits"),
    [
        (make_scrolling_frame, LONG_SHAKE_HITS),
        (make_cut_drawer(45), LONG_SHAKE_HITS),
        (make_cut_drawer(58), LONG_SHAKE_HITS),
        (make_cut_drawer(60), [{"time": "55f", "trauma": 0.5, "freeze": 0.3}]),
        (lambda index: draw_letterboxed(index) if index > 40 else make_scrolling_frame(index), LONG_SHAKE_HITS),
        (lambda index: draw_letterboxed(index) // 16 if 40 < index < 50 else draw_letterboxed(index), LONG_SHAKE_HITS),
    ],
    ids=["no cut", "cut within a segment", "cut before a segment", "cut in hit-stop", "bars start", "dark with bars"],
)
@pytest.mark.slow(sample_step=3)
def test_apply_output_is_identical_with_cold_and_warm_analysis_cache(tmp_path, draw_frame, hits):
    video = make_clip(tmp_path / "in.mp4", draw_frame, 120, options=FIXED_GOP_OPTIONS)
    progress_updates = []
    cold_report = shakefx.apply(video, hits, tmp_path / "cold.mp4", on_progress=progress_updates.append, threads=8)
    warm_report = shakefx.apply(video, hits, tmp_path / "warm.mp4", threads=8)
    assert cold_report.route == "splice"
    planned_report = shakefx.apply(video, hits, dry_run=True)
    assert cold_report.cuts == warm_report.cuts == planned_report.cuts
    assert cold_report.active_areas == warm_report.active_areas == planned_report.active_areas
    assert cold_report.frames_copied == warm_report.frames_copied == planned_report.frames_copied
    assert cold_report.output.read_bytes() == warm_report.output.read_bytes()
    assert progress_updates == sorted(progress_updates)
    assert progress_updates[-1] == (120, 120)


def test_hit_on_a_keyframe_decodes_no_earlier_frame(tmp_path, decode_counts):
    video = make_clip(tmp_path / "in.mp4", make_scrolling_frame, 90, fps=60, options=FIXED_GOP_OPTIONS)
    shakefx.apply(video, ["30f=0.5"])
    assert min(decode_counts) == 30


RENDER_BY_ROUTE = {
    "splice": lambda video: shakefx.apply(video, LONG_SHAKE_HITS),
    "reencode": lambda video: shakefx.apply(video, LONG_SHAKE_HITS, encoding=shakefx.Encoding(reencode=True)),
    "crop": lambda video: shakefx.apply(video, LONG_SHAKE_HITS, settings=shakefx.load_settings(crop="1:1")),
    "batch": lambda video: shakefx.batch([video], video.parent / "out", LONG_SHAKE_HITS),
    "gif": lambda video: shakefx.apply(video, LONG_SHAKE_HITS, video.with_suffix(".gif"), height=90),
    "preview": lambda video: shakefx.preview(video, LONG_SHAKE_HITS, start=0.5, end=3.5, height=90),
    "comparison": lambda video: shakefx.preview(video, LONG_SHAKE_HITS, start=0.5, end=3.5, compare=True),
}


@pytest.mark.parametrize("draw_frame", [make_scrolling_frame, draw_letterboxed])
@pytest.mark.parametrize("route", RENDER_BY_ROUTE)
@pytest.mark.slow(sample_step=2)
def test_every_route_decodes_each_frame_once(tmp_path, decode_counts, draw_frame, route):
    RENDER_BY_ROUTE[route](make_clip(tmp_path / "in.mp4", draw_frame, 120, options=FIXED_GOP_OPTIONS))
    assert decode_counts.keys() >= set(range(24, 100))
    verified_frame_count = route in ("splice", "batch")  # Verification draws one frame again.
    assert decode_counts.total() == len(decode_counts) + verified_frame_count


def test_segment_ends_at_the_first_keyframe_after_a_cut_ends_the_shake(tmp_path):
    video = make_clip(tmp_path / "in.mp4", make_cut_drawer(20), 90, options=FIXED_GOP_OPTIONS)
    report = shakefx.apply(video, ["0=1", "65f=0.3"], settings=shakefx.load_settings(decay=0.4))
    assert report.frames_copied == 35
    assert compute_checksums(report.output)[30:65] == compute_checksums(video)[30:65]


def test_full_look_ahead_buffer_changes_no_frame(tmp_path, decode_counts, monkeypatch, cache_directory):
    video = make_clip(tmp_path / "in.mp4", draw_letterboxed, 120, options=FIXED_GOP_OPTIONS)
    expected_bytes = shakefx.apply(video, LONG_SHAKE_HITS, tmp_path / "expected.mp4").output.read_bytes()
    shutil.rmtree(cache_directory)
    decode_counts.clear()
    monkeypatch.setattr(frame_reader, "_MAX_BUFFER_BYTES", 0)
    assert shakefx.apply(video, LONG_SHAKE_HITS).output.read_bytes() == expected_bytes
    assert decode_counts[70] > 1


def test_cut_that_changes_a_later_hit_stop_gives_the_frames_of_an_analysis_done_beforehand(tmp_path):
    video = make_clip(tmp_path / "in.mkv", make_cut_drawer(30), 90, codec="ffv1")
    hits = [{"time": "20f", "trauma": 0, "freeze": 1}, {"time": "35f", "trauma": 0, "freeze": 0.3}]
    report = shakefx.apply(video, hits)
    source_checksums = compute_checksums(video)
    shown_indices = [source_checksums.index(checksum) for checksum in compute_checksums(report.output)]
    assert shown_indices[20:44] == [20] * 10 + [30, 31, 32, 33, 34] + [35] * 9


@pytest.mark.parametrize("suffix", [".mp4", ".gif"])
@pytest.mark.parametrize("keep", [None, "auto"])
def test_render_frees_its_frames_without_the_garbage_collector(tmp_path, suffix, keep):
    """One retained frame keeps its decoder's whole buffer pool, so memory would grow with each segment."""
    video = make_clip(tmp_path / "clip.mp4", make_scrolling_frame, 90, options=FIXED_GOP_OPTIONS)

    def count_frames():
        return sum(isinstance(value, av.VideoFrame) for value in gc.get_objects())

    gc.collect()
    initial_count = count_frames()
    gc.disable()
    try:
        settings = shakefx.load_settings(keep=keep)
        shakefx.apply(video, ["0.2=0.3", "2.2=0.3"], tmp_path / f"out{suffix}", settings=settings)
        assert count_frames() == initial_count
    finally:
        gc.enable()
