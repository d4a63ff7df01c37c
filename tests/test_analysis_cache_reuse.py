"""The analysis cache saves decoding, survives corruption, and is limited in size."""

import os

from helpers import make_clip, make_texture

import shakefx
from shakefx.analysis import cache as analysis_cache
from shakefx.analysis import frame_analyzer


def test_analysis_decodes_only_when_the_cache_is_missing_corrupt_or_stale(clip, cache_directory, monkeypatch):
    original_decode_frames = frame_analyzer.decode_frames
    decoded_indices = []

    def record_decoded_frames(source, source_indices, *args, **kwargs):
        decoded_indices.extend(source_indices)
        return original_decode_frames(source, source_indices, *args, **kwargs)

    def count_decoded_frames():
        decoded_indices.clear()
        assert shakefx.track(clip, ["1=0.4"]).columns["x_px"][30]
        return len(decoded_indices)

    monkeypatch.setattr(frame_analyzer, "decode_frames", record_decoded_frames)
    cold_count = count_decoded_frames()
    assert 10 < cold_count < 30
    assert count_decoded_frames() == 0

    (cache_path,) = cache_directory.iterdir()
    for corrupt_content in (b"", cache_path.read_bytes()[:-30], b"PK" + bytes(99)):
        cache_path.write_bytes(corrupt_content)
        assert count_decoded_frames() == cold_count

    os.utime(clip, (1e9, 1e9))
    assert count_decoded_frames() == cold_count

    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: clip / "not a directory")
    assert count_decoded_frames() == cold_count
    assert count_decoded_frames() == cold_count


def test_cache_evicts_files_above_its_limit(tmp_path, cache_directory, monkeypatch):
    monkeypatch.setattr(analysis_cache, "MAX_FILE_COUNT", 2)
    for number in range(4):
        shakefx.track(make_clip(tmp_path / f"{number}.mp4", lambda _: make_texture(64, 64), 5), ["0=1"])
    assert len(list(cache_directory.iterdir())) == 2
