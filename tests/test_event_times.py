"""The times of events: their notations, timecode, offsets, and events outside the video."""

from fractions import Fraction

import numpy as np
import pytest
from event_helpers import NTSC_FPS, make_resolve_edl, parse_events, parse_hits
from helpers import make_clip, make_video_info

from shakefx import ShakefxError
from shakefx.settings.timecode import Timecode


@pytest.mark.parametrize("text", ["1.5", "1,5", "1.5s", "1500ms", "90f", "0:01.5", "0:00:01,500", "00:00:01:30"])
def test_time_notations_are_equivalent(text):
    assert parse_hits(f"time;trauma\n{text};1") == [(1.5, 1, 0)]


@pytest.mark.parametrize(
    ("fps", "timecode", "expected_index"),
    [
        (Fraction(24000, 1001), "01:00:01:23", 3601 * 24 + 23),
        (NTSC_FPS, "01:01:00:02", 3660 * 30 + 2),
        (NTSC_FPS, "00:01:00;02", 1800),
        (NTSC_FPS, "01;00;00;00", 107892),
        (NTSC_FPS, "01:01:00;02", 107892 + 1800),
        (2 * NTSC_FPS, "01:01:00:59", 3660 * 60 + 59),
        (2 * NTSC_FPS, "01:01:00;04", 215784 + 3600),
    ],
)
def test_timecode_is_frame_accurate_after_an_hour(fps, timecode, expected_index):
    assert parse_events(f"time\n{timecode}", make_video_info(fps, 3700))[0].frame == expected_index
    parsed_timecode = Timecode.try_parse(timecode)
    assert Timecode.from_frame_number(expected_index, round(fps), parsed_timecode.is_drop_frame) == parsed_timecode


def test_start_timecode_is_inferred_or_taken_from_the_video_or_option():
    assert parse_hits(make_resolve_edl("01:00:02:00"), make_video_info(NTSC_FPS)) == [(2.002, 0.4, 0)]
    assert parse_hits(make_resolve_edl("10:00:02:00"), make_video_info(timecode="10:00:01:00")) == [(1, 0.4, 0)]
    hits = parse_hits(make_resolve_edl("10:00:02:12"), start_timecode="10:00:00:00", timeline_fps=24)
    assert hits == [(2.5, 0.4, 0)]


def test_timecodes_that_suggest_a_lower_rate_require_timeline_fps():
    text = "time\n" + "\n".join(f"00:00:0{second}:{3 * second + 2:02}" for second in range(10))
    with pytest.raises(ShakefxError, match="--timeline-fps 30"):
        parse_events(text)
    assert len(parse_events(text, timeline_fps=60)) == 10


@pytest.mark.parametrize(
    "text",
    [
        "frame,end\n30,60",
        "start_ms,end\n500,1000",
        '[{"time_ms": 500.001, "duration": 0.5}]',
        "Marker Name,Description,In,Out,Duration,Marker Type\n,,30,60,30,Comment",
        pytest.param("# note\n" * 80 + "time,duration\n0.5,0.5", id="after 80 comments"),
    ],
)
def test_end_and_duration_columns_use_the_expected_unit(text):
    assert [(event.frame, event.duration) for event in parse_events(text)] == [(30, 0.5)]


def test_offset_shifts_the_events_that_only_selects():
    text = "time,label\n1,Boss light\n2,minion\n0.1,boss"
    assert parse_hits(text, offset="-500ms", only="BOSS") == [(0.5, 0.25, 0)]


def test_event_that_starts_before_the_video_is_trimmed():
    events = parse_events("time,duration\n0.5,4\n0.2,0.5", offset=-1)
    assert [(event.frame, event.duration) for event in events] == [(0, 3.5)]


def test_events_outside_the_video_are_skipped_and_fail_if_none_remains(cli, clip):
    assert "Skipped 1 event" in cli("track", clip, "--hit", 1, "--hit", 9).stderr
    cli("track", clip, "--hit", 1500, "--hit", 2500).assert_stderr_contains(1, "milliseconds", "0:03.000")


def test_out_of_range_error_reports_a_video_that_starts_after_its_audio(cli, tmp_path):
    silence = np.zeros(7 * 48000)
    make_clip(tmp_path / "late.mkv", stamps=range(5000, 7000, 40), fps=25, sound=silence, sound_codec="flac")
    cli("track", "late.mkv", "--hit", 6).assert_stderr_contains(1, "starts 5 s after the audio")
