"""A hit in a timestamp gap of a variable-frame-rate video shakes duplicates of the frame before the gap."""

import numpy as np
import pytest
from helpers import compute_checksums, decode_frames, make_clip, make_scrolling_frame

import shakefx

PTS_MS = [*range(0, 2000, 40), *range(8000, 10000, 40)]
LAST_INDEX_BEFORE_GAP = 49
GOP_LENGTH = 25


@pytest.fixture(scope="module", params=[".mp4", ".mkv"])
def source(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("gap") / f"in{request.param}"
    options = {"g": str(GOP_LENGTH), "sc_threshold": "0"}
    return make_clip(path, make_scrolling_frame, fps=25, stamps=PTS_MS, options=options)


@pytest.mark.parametrize("reencode", [False, True])
def test_hit_in_a_timestamp_gap_shakes_at_its_own_time(source, tmp_path, reencode):
    output_path = tmp_path / f"out{source.suffix}"
    report = shakefx.apply(source, ["4.5=explosion"], output_path, encoding=shakefx.Encoding(reencode=reencode))
    frames = decode_frames(output_path)
    times = np.array([frame.time for frame in frames])
    duplicate_indices = np.flatnonzero((times > 2) & (times < 7.9))
    assert report.route == ("reencode" if reencode else "splice")
    assert np.delete(times, duplicate_indices) == pytest.approx(np.array(PTS_MS) / 1000)
    assert times[duplicate_indices] == pytest.approx(4.52 + 0.04 * np.arange(len(duplicate_indices)), abs=0.041)
    unshaken_image = frames[LAST_INDEX_BEFORE_GAP].to_ndarray(format="gray").astype(int)
    differences = [
        np.abs(frames[index].to_ndarray(format="gray") - unshaken_image).mean() for index in duplicate_indices
    ]
    assert 15 < len(duplicate_indices) < 25
    assert differences[0] > 10
    assert differences[-1] < 3
    if not reencode:
        assert compute_checksums(output_path)[-GOP_LENGTH:] == compute_checksums(source)[-GOP_LENGTH:]
