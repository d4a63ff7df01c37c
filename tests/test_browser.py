"""Spliced files play and seek in Chromium."""

import cv2
import numpy as np
import pytest
from helpers import decode_arrays, make_barcode_frame, make_clip

import shakefx

FPS = 30
FRAME_COUNT = 120
RANDOM_SEEK_COUNT = 25
SEGMENT_BOUNDARY_INDICES = [12, 13, 14, 29, 30, 72, 73, 74, 89, 90]
WAIT_UNTIL_LOADED_SCRIPT = """async () => {
    while (video.readyState < video.HAVE_ENOUGH_DATA) await new Promise(requestAnimationFrame);
}"""
# A callback may still be pending for the frame from before the seek, so this waits for the requested one.
SEEK_SCRIPT = """([frameIndex, fps]) => new Promise((resolve, reject) => {
    const checkFrame = (_, { mediaTime }) => {
        if (Math.round(mediaTime * fps) === frameIndex) resolve();
        else video.requestVideoFrameCallback(checkFrame);
    };
    video.requestVideoFrameCallback(checkFrame);
    setTimeout(reject, 30_000, `frame ${frameIndex} was never presented`);
    video.currentTime = (frameIndex + 0.5) / fps;
})"""
PLAY_SCRIPT = """() => new Promise((resolve) => {
    const countDecodedFrames = () => video.getVideoPlaybackQuality().totalVideoFrames;
    const initialCount = countDecodedFrames();
    video.onended = video.onerror = () => resolve([video.error, countDecodedFrames() - initialCount]);
    video.currentTime = 0;
    video.play();
})"""


@pytest.mark.slow
def test_splice_plays_and_seeks_across_segment_boundaries(page, tmp_path):
    options = {"x264-params": "keyint=30:scenecut=0:b-adapt=0"}
    source = make_clip(tmp_path / "in.mp4", make_barcode_frame, FRAME_COUNT, FPS, options=options)
    report = shakefx.apply(source, ["13f=0.3", "73f=0.3"])
    assert report.route == "splice"
    assert 60 < report.frames_copied < FRAME_COUNT
    expected_images = decode_arrays(report.output, "gray")
    page_path = tmp_path / "page.html"
    page_path.write_text('<video id="video" muted src="in.shaken.mp4"></video>')
    page.goto(page_path.as_uri())
    page.evaluate(WAIT_UNTIL_LOADED_SCRIPT)

    random_indices = np.random.default_rng(0).permutation(FRAME_COUNT)[:RANDOM_SEEK_COUNT].tolist()
    for frame_index in [*random_indices, *SEGMENT_BOUNDARY_INDICES]:
        page.evaluate(SEEK_SCRIPT, [frame_index, FPS])
        screenshot = cv2.imdecode(np.frombuffer(page.locator("#video").screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)
        assert np.corrcoef(screenshot.ravel(), expected_images[frame_index].ravel())[0, 1] > 0.995

    playback_error, decoded_frame_count = page.evaluate(PLAY_SCRIPT)
    assert playback_error is None
    assert decoded_frame_count >= FRAME_COUNT
