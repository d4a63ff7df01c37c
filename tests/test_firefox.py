"""Spliced files play and seek in Firefox, which configures its decoder from the extradata with its own parser."""

import base64

import cv2
import numpy as np
from firefox import play_in_firefox
from helpers import decode_arrays, make_barcode_frame, make_clip
from programs import require_program

import shakefx

FPS = 30
FRAME_COUNT = 60
MIN_CORRELATION = 0.98
# Both sides of each segment boundary, forward and then backward.
FRAME_INDICES = [5, 14, 15, 17, 22, 29, 30, 31, 59, 25, 16, 3]
X264_PARAMS = "keyint=15:scenecut=0:b-adapt=0"
X265_PARAMS = f"{X264_PARAMS}:log-level=none"
SOURCES = {
    "h264_high.mp4": ("libx264", {"x264-params": X264_PARAMS}),
    "h264_baseline.mp4": ("libx264", {"profile": "baseline", "x264-params": X264_PARAMS}),
    "hevc_one_pps.mp4": ("libx265", {"preset": "veryfast", "x265-params": X265_PARAMS}),
    "hevc_two_pps.mp4": ("libx265", {"preset": "ultrafast", "x265-params": f"{X265_PARAMS}:qp=20:open-gop=0"}),
    "vp9.webm": ("libvpx-vp9", {"g": "15", "keyint_min": "15", "cpu-used": "8", "deadline": "realtime", "b": "1M"}),
}


def find_matching_frame_index(screenshot, frames):
    """Return the index of the frame that correlates with the base64 PNG `screenshot`, or None if none does."""
    image = cv2.imdecode(np.frombuffer(base64.b64decode(screenshot), np.uint8), cv2.IMREAD_GRAYSCALE)
    correlations = [cv2.matchTemplate(image, frame, cv2.TM_CCOEFF_NORMED).item() for frame in frames]
    return int(np.argmax(correlations)) if max(correlations) > MIN_CORRELATION else None


# One test, so that parallel workers do not each start Firefox.
def test_splices_play_and_seek_across_segment_boundaries(tmp_path):
    executable = require_program("firefox", "firefox-esr")
    for name, (codec, options) in SOURCES.items():
        source = make_clip(tmp_path / f"source_{name}", make_barcode_frame, FRAME_COUNT, FPS, codec, options=options)
        report = shakefx.apply(source, ["16f=0.2"], tmp_path / name)
        assert report.route == "splice"
        assert 30 <= report.frames_copied <= 46

    results = play_in_firefox(executable, tmp_path, list(SOURCES), FPS, FRAME_INDICES)

    actual_indices = {}
    for name, result in results.items():
        frames = decode_arrays(tmp_path / name, "gray")
        displayed_indices = [find_matching_frame_index(screenshot, frames) for screenshot in result["screenshots"]]
        actual_indices[name] = result["error"] or displayed_indices
    assert actual_indices == dict.fromkeys(SOURCES, FRAME_INDICES)
