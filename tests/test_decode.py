"""Decoding a range skips every packet that it can, and must still yield the frames of a full decode."""

import pytest
from helpers import compute_checksum, compute_checksums, make_clip, make_scrolling_frame

from shakefx.media.read.decode import decode_frames
from shakefx.media.read.probe import probe_media

FRAME_COUNT = 40
FRAME_SIZE = (176, 64)  # 11 columns of macroblocks, so that an intra refresh takes its whole period of 10 frames
ENCODINGS = {
    "b-pyramid": ("x264", "keyint=16:bframes=5:b-pyramid=normal:ref=4"),
    "open gop": ("x264", "keyint=14:open-gop=1:bframes=3:aud=1:repeat-headers=1"),
    "intra refresh": ("x264", "keyint=10:intra-refresh=1:bframes=2"),
    "interlaced": ("x264", "keyint=16:bframes=2:interlaced=1:slices=2"),
    "hevc": ("x265", "keyint=14:bframes=3:log-level=none"),
}


def decode_checksums(source, source_indices):
    return [compute_checksum(frame) for frame in decode_frames(source, source_indices)]


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
@pytest.mark.parametrize("encoding_name", ENCODINGS)
@pytest.mark.slow(sample_step=4)
def test_decode_frames_matches_a_full_decode_for_any_range(tmp_path, encoding_name, suffix):
    encoder, params = ENCODINGS[encoding_name]
    path = make_clip(
        tmp_path / f"in{suffix}",
        lambda index: make_scrolling_frame(index, *FRAME_SIZE),
        FRAME_COUNT,
        codec=f"lib{encoder}",
        options={f"{encoder}-params": f"{params}:b-adapt=0:scenecut=0"},
    )
    source = probe_media(path)
    expected_checksums = compute_checksums(path)
    for start in range(FRAME_COUNT):
        stop = min(start + 1 + start % 3, FRAME_COUNT)
        assert decode_checksums(source, range(start, stop)) == expected_checksums[start:stop]
        assert decode_checksums(source, range(start, FRAME_COUNT, 7)) == expected_checksums[start::7]
