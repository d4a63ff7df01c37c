"""Format detection, and the marker lists of recorders and streaming sites."""

import json
from fractions import Fraction

import pytest
from event_helpers import build_result, load_event_file, parse_events, parse_hits
from helpers import MEDIA, make_clip, needs_media

import shakefx
from shakefx import EventFileError

RECORDING_START = "EVENT:START RECORDING @ 2027-01-04 16:30:10\n0:00:00 Record Time Marker\n\n"


@needs_media
@pytest.mark.parametrize(
    ("file_name", "format_name", "expected_hits"),
    [
        ("premiere_text.txt", "Premiere", [(2.75, 0.7, 0)]),
        ("notes.txt", "notes", [(0, 0.4, 0), (2, 0.7, 0), (5, 0.4, 0)]),
        ("twitch.csv", "Twitch", [(2, 0.4, 0), (5, 0.7, 0)]),
        ("obs_infowriter.txt", "InfoWriter", [(2, 0.7, 0), (5, 0.4, 0)]),
        ("steam_timeline.json", "Steam", [(2, 0.7, 0), (5, 0.4, 0)]),
        ("song.beats", "beat", [(beat_number / 2, 0.4, 0) for beat_number in range(1, 6)]),
        ("losslesscut.csv", "LosslessCut", [(2, 0.4, 1.5), (5, 0.7, 1)]),
        ("shotcut.mlt", "Shotcut", [(1, 0.7, 0)]),
    ],
)
def test_format_is_detected_and_named_in_a_note(file_name, format_name, expected_hits):
    loaded = load_event_file(MEDIA / "markers" / file_name)
    assert [(event.time, event.trauma, event.duration) for event in loaded.events] == expected_hits
    assert format_name in loaded.notes[0]


@needs_media
@pytest.mark.parametrize(
    ("file_name", "expected_hits"),
    [
        ("infowriter_milliseconds.txt", [(2.25, 0.7, 0)]),
        ("segment_tags.llc", [(0.5, 0.4, 0), (2, 0.7, 0.5)]),
        ("numeric_chapter_names.txt", [(0, 0.4, 0), (1, 0.4, 0), (3, 0.4, 0)]),
    ],
)
def test_format_variant_gives_the_expected_hits(file_name, expected_hits):
    assert parse_hits((MEDIA / "faults" / file_name).read_bytes()) == expected_hits


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("1,40", "write 40%"),
        ("1,40,boss\n2,70,minion", "write 40%"),
        ("0:01 40\n0:02 Round 2", "write 40%"),
        ("1.5,explosoin", "'explosion'"),
        ("1.5,rocket", "not a kind"),
        ("0:00 Intro\n0:02 explosoin", "'explosion'"),
        ("0:02 ligth", "'light'"),
        ("1 2\n2 5\n3 9", "2 is outside 0 to 1"),
    ],
)
def test_headerless_file_rejects_an_invalid_trauma_or_kind(text, expected_message):
    with pytest.raises(EventFileError, match=expected_message):
        parse_events(text)


def test_headerless_table_is_not_detected_as_a_timestamp_list():
    assert parse_hits("0:02,light,big explosion\n0.5,0.7,a b") == [(2, 0.25, 0), (0.5, 0.7, 0)]
    assert parse_hits("2 0.5 first\n3 1 second") == [(2, 0.5, 0), (3, 1, 0)]


def test_table_with_an_empty_column_is_not_detected_as_a_beat_list(cli, clip):
    clip.with_suffix(".csv").write_text("0.5,,1\n1,,2\n1.5,,3\n")
    result = cli("track", clip)
    assert result.exit_code in (0, 1)
    assert "beat" not in result.stderr


def test_timestamp_list_accepts_a_title_parentheses_and_ranges():
    text = "Timestamps:\n(0:02) - The explosion, at last\n0:05 - 0:06 Fight\n"
    assert parse_hits(text) == [(2, 0.7, 0), (5, 0.4, 1)]


@pytest.mark.parametrize("title", ["01.04 16.30", "1 vs 1", "100% run", "2.5 patch notes", "2027", "12.04"])
def test_chapter_title_may_start_with_a_number(title):
    assert parse_hits(f"00:00 Intro\n00:01 {title}\n00:03 0.8") == [(0, 0.4, 0), (1, 0.4, 0), (3, 0.8, 0)]


def test_trauma_after_a_clock_time_is_not_read_as_a_title():
    assert parse_hits("0:00 explosion boss\n0:01 50% shot") == [(0, 0.7, 0), (1, 0.5, 0)]
    assert parse_hits("0:00 Intro\n0:01 0.8 big shot") == [(0, 0.4, 0), (1, 0.8, 0)]


def test_video_chapters_are_hits_except_the_one_that_obs_adds(tmp_path):
    time_base = Fraction(1, 1000)
    chapters = [
        {"id": 0, "start": 0, "end": 500, "time_base": time_base, "metadata": {"title": "Start"}},
        {"id": 1, "start": 500, "end": 1000, "time_base": time_base, "metadata": {"title": "explosion"}},
    ]
    video_path = make_clip(tmp_path / "obs.mp4", chapters=chapters)
    events = shakefx.track(video_path, video_path).events
    assert [(event.frame, event.trauma, event.duration) for event in events] == [(15, 0.7, 0)]


@pytest.mark.parametrize(
    ("hotkey_lines", "expected_time", "expected_label"),
    [
        ("HOTKEY:heavy @ 2027-01-04 16:30:12\n0:00:02.250 Record Time Marker", 2.25, "heavy"),
        ("HOTKEY:heavy\n0:00:02 Record Time Marker\n0:10:02 Stream Time Marker", 2, "heavy"),
        ("HOTKEY:heavy @ gate\n\t00:00:02,500 Record Time Marker", 2.5, "heavy @ gate"),
        ("0:00:02 Record Time Marker\n0:00:00 Stream Time Marker (not streaming)", 2, ""),
    ],
)
def test_infowriter_reads_hotkeys_with_any_plugin_settings(hotkey_lines, expected_time, expected_label):
    stream_start = "2027-01-04 16:30:13\n0:00:03 Record Time Marker\n\n"
    recording_stop = "EVENT:STOP RECORDING @ 2027-01-04 16:30:14\n0:00:04 Record Time Marker\n"
    events = parse_events(f"{RECORDING_START}{hotkey_lines}\n\n{stream_start}{recording_stop}")
    assert [(event.time, event.label) for event in events] == [(expected_time, expected_label)]


def test_infowriter_reports_a_log_that_spans_a_split_recording():
    hotkey = "HOTKEY:0.5 @ 2027-01-04 16:30:12\n0:00:02 Record Time Marker\n\n"
    old_file_end = "EVENT:RECORDING SPLIT @ 2027-01-04 16:30:14\n0:00:04 Record Time Marker\n\n"
    new_file_start = "EVENT:RECORDING SPLIT - NEW FILE @ 2027-01-04 16:30:14\n0:00:00 Record Time Marker\n\n"
    with pytest.raises(EventFileError, match="line 10: OBS split the recording"):
        parse_events(RECORDING_START + hotkey + old_file_end + new_file_start + hotkey)
    assert "starts on line 7" in build_result(RECORDING_START + old_file_end + new_file_start + hotkey).warnings[0]
    for single_file_log in (RECORDING_START + hotkey + old_file_end, new_file_start + hotkey):
        assert parse_hits(single_file_log) == [(2, 0.5, 0)]
        assert build_result(single_file_log).warnings == []


def test_steam_entry_duration_is_ignored():
    entry = {"time": "2000", "type": "event", "title": "Used a first-aid kit", "duration": "5000"}
    assert parse_hits(json.dumps({"daterecorded": "1", "entries": [entry]})) == [(2, 0.4, 0)]


def test_steam_timeline_may_start_with_a_comment(clip):
    text = '// take 2\n{"daterecorded": "1", "entries": [{"type": "event", "time": "1500", "title": "0.5"}]}'
    clip.with_suffix(".txt").write_text(text, encoding="utf-8")
    (event,) = shakefx.track(clip, clip.with_suffix(".txt")).events
    assert (event.frame, event.duration, event.trauma) == (45, 0, 0.5)
