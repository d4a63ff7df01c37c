"""The analysis cache never returns corrupt or stale results."""

import os

import numpy as np
from helpers import make_clip, make_scrolling_frame

import shakefx
from shakefx.analysis import cache


def test_cache_entry_with_any_flipped_bit_is_ignored(tmp_path):
    entry_path = tmp_path / "entry.npz"
    cache.store_cache(entry_path, {"cuts": np.arange(5)})
    assert cache.load_cache(entry_path)["cuts"].tolist() == [0, 1, 2, 3, 4]
    content = entry_path.read_bytes()
    for bit_index in range(8 * len(content)):
        corrupt_content = bytearray(content)
        corrupt_content[bit_index // 8] ^= 1 << bit_index % 8
        entry_path.write_bytes(corrupt_content)
        assert cache.load_cache(entry_path) == {}


def test_results_of_another_detector_version_are_not_reused(clip, monkeypatch):
    current_path = cache.get_cache_path(clip)
    monkeypatch.setattr(cache, "DETECTOR_VERSION", cache.DETECTOR_VERSION - 1)
    assert cache.get_cache_path(clip) != current_path


def test_video_replaced_with_the_same_size_and_mtime_is_analyzed_again(tmp_path):
    def write_video(cut_index):
        def draw_frame(index):
            return make_scrolling_frame(index) if index < cut_index else make_scrolling_frame(index)[::-1, ::-1]

        video = make_clip(tmp_path / "in.avi", draw_frame, 40, codec="rawvideo")
        os.utime(video, (1e9, 1e9))
        return video

    file_sizes = set()
    for cut_index in (15, 20):
        video = write_video(cut_index)
        file_sizes.add(video.stat().st_size)
        report = shakefx.apply(video, ["0=1"], tmp_path / "out.mp4", dry_run=True)
        assert [cut.frame for cut in report.cuts] == [cut_index]
    assert len(file_sizes) == 1
