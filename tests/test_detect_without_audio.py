"""What `detect` does with a video whose audio is missing or silent."""

import json

import numpy as np
from helpers import make_clip, make_scrolling_frame

import shakefx


def test_detect_writes_no_file_without_hits(cli, tmp_path):
    make_clip(tmp_path / "static.mp4", lambda _: make_scrolling_frame(0), 10)
    for video in ("static.mp4", "."):
        result = cli("detect", video)
        result.assert_stderr_contains(0, "Found no flashes", "static.csv was not written")
        assert result.stdout == ""
    assert json.loads(cli("detect", "static.mp4", "--json").stdout)[0]["output"] is None
    assert not (tmp_path / "static.csv").exists()
    (tmp_path / "static.csv").write_text("0.1,0.5")
    cli("detect", "static.mp4", "-y").assert_stderr_contains(0, "static.csv was left unchanged")
    assert (tmp_path / "static.csv").read_text() == "0.1,0.5"


def test_detect_searches_the_video_when_the_audio_is_silent(tmp_path):
    def draw_frame(index):
        image = make_scrolling_frame(index) // 3
        if index in (20, 21):
            image[80:130, 140:200] = 255
        return image

    video = make_clip(tmp_path / "in.mp4", draw_frame, 45, sound=np.zeros(72000))
    updates = []
    detection = shakefx.detect(video, on_progress=updates.append)
    assert [hit["time"] for hit in detection.hits] == [0.667]
    assert "is silent" in detection.warnings[0]
    assert all(update.done <= update.total for update in updates)
