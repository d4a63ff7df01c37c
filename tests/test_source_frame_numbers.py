"""A frame number refers to the source, even where the output duplicates frames to fill a timestamp gap."""

import cv2
import pytest
from helpers import decode_frames, load_analyzed_composition, make_clip, make_scrolling_frame

import shakefx
from shakefx import load_settings

HITS = ["0.9=1", "50f=1"]
FRAME_50_SECONDS = 3.0
TIMESTAMPS_MS = [40 * index + (1000 if index >= 25 else 0) for index in range(75)]  # a gap of 1 s after frame 24


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return make_clip(tmp_path_factory.mktemp("gap") / "in.mp4", make_scrolling_frame, fps=25, stamps=TIMESTAMPS_MS)


def test_add_cut_and_the_report_use_source_indices(video):
    report = shakefx.apply(video, ["0.9=1", "45f=1"], settings=load_settings(add_cut="50f"), dry_run=True)
    assert report.frames > 75
    assert [(cut.frame, cut.time) for cut in report.cuts] == [(50, pytest.approx(FRAME_50_SECONDS))]
    assert report.hits[1].frame == 45


def test_remove_cut_uses_source_indices(tmp_path):
    def draw_frame(index):
        return make_scrolling_frame(index) if index < 50 else make_scrolling_frame(index)[::-1, ::-1]

    video = make_clip(tmp_path / "in.mp4", draw_frame, fps=25, stamps=TIMESTAMPS_MS)
    hits = ["0.9=1", "45f=1"]
    assert len(shakefx.apply(video, hits, dry_run=True).cuts) == 1
    assert shakefx.apply(video, hits, settings=load_settings(remove_cut="50f"), dry_run=True).cuts == []


def test_keep_uses_source_indices(video):
    composition = load_analyzed_composition(video, HITS, keep="0,0,40,40@50f-60f")
    output_range = composition.keep_regions[0].output_range
    assert composition.frame_map.source_indices[output_range].tolist() == list(range(50, 60))


@pytest.mark.parametrize("selection", [{"frames": "50:60"}, {"start": "50f", "end": "60f"}])
def test_preview_range_uses_source_indices(video, tmp_path, selection):
    report = shakefx.preview(video, HITS, tmp_path / "out.mp4", **selection)
    assert [hit.time for hit in report.hits] == [pytest.approx(FRAME_50_SECONDS)]
    assert len(decode_frames(report.output)) == 10


def test_preview_range_includes_duplicates_and_an_image_does_not(video, tmp_path):
    assert shakefx.preview(video, HITS, tmp_path / "out.mp4", frames="24:26", dry_run=True).frames == 27
    image_path = shakefx.preview(video, HITS, tmp_path / "out.png", frames="24").output
    assert cv2.imread(str(image_path)).shape == (180, 320, 3)
