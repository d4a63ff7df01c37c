"""The marker exports and project files of video and audio editors."""

import json
import sys

import pytest
from event_helpers import NTSC_FPS, build_result, load_event_file, parse_events, parse_hits
from helpers import MEDIA, make_video_info, needs_media

from shakefx import EventFileError, ShakefxError

# Each inline project has a point marker "explosion" at 2 s, and a marker of 1 s with no kind at 5 s.
EXPECTED_PROJECT_HITS = [(2, 0.7, 0), (5, 0.4, 1)]


@needs_media
@pytest.mark.parametrize(
    ("file_name", "fps", "video_seconds", "expected_events"),
    [
        ("premiere_en.csv", 60, 24, [(90, 0.7, 0), (294, 0.4, 0), (558, 0.5, 2)]),
        ("premiere_de_dropframe.csv", NTSC_FPS, 660, [(index, 0.4, 0) for index in (1799, 1800, 17982)]),
        ("resolve.edl", 60, 24, [(90, 0.4, 0), (294, 0.7, 0), (558, 0.25, 2)]),
        ("excel_de.csv", 60, 24, [(90, 0.25, 0), (294, 0.7, 0)]),
        ("game_log.jsonl", 60, 24, [(90, 0.25, 0), (294, 0.7, 0)]),
        ("fcp_two_clips.fcpxml", NTSC_FPS, 30, [(index, 0.4, 0) for index in (135, 450, 810)]),
        ("fcp_basic_markers.fcpxml", 60, 24, []),
        ("resolve_edit_index.csv", 30, 120, [(index, 0.4, 0) for index in (0, 425, 875, 2116, 3046)]),
        (
            "audacity_points_handedited.txt",
            100,
            70,
            [(609, 0.4, 4.99), (2900, 0.4, 5), (5186, 0.4, 0), (5508, 0.4, 0), (5826, 0.4, 4.57)],
        ),
    ],
)
def test_sample_export_gives_the_expected_frames(file_name, fps, video_seconds, expected_events):
    events = load_event_file(MEDIA / "markers" / file_name, make_video_info(fps, video_seconds)).events
    assert [(event.frame, event.trauma, round(event.duration, 2)) for event in events] == expected_events


@needs_media
def test_reaper_export_gives_markers_and_regions():
    events = parse_events((MEDIA / "markers" / "reaper_seconds.csv").read_bytes(), make_video_info(100, 1000))
    assert [event.frame for event in events if not event.duration][:4] == [0, 700, 1080, 1381]
    assert any(event.duration for event in events)


@needs_media
@pytest.mark.parametrize(
    ("file_name", "fps", "expected_times"),
    [
        ("conform.fcpxml", 24, [100]),
        ("transition.fcpxml", 60, [2, 10]),
        ("audition.fcpxml", 60, [4]),
        ("retimed.fcpxml", 60, [2, 14]),
        ("resolve_30fps.edl", 60, [2.967]),
        ("obs_french.mp4", 60, [2]),
    ],
)
def test_edge_case_sample_gives_the_expected_times(file_name, fps, expected_times):
    events = load_event_file(MEDIA / "faults" / file_name, make_video_info(fps, 200)).events
    assert [round(event.time, 3) for event in events] == expected_times


@needs_media
@pytest.mark.parametrize(
    ("file_name", "expected_count"),
    [("premiere_hash_name.csv", 2), ("premiere_open_quote.csv", 3), ("audacity_open_quote.txt", 2)],
)
def test_marker_name_may_start_with_a_hash_or_quotation_mark(file_name, expected_count):
    assert len(load_event_file(MEDIA / "faults" / file_name, make_video_info(60, 200)).events) == expected_count


XMEML_CLIP = """<clipitem><start>30</start><end>120</end><in>300</in><out>390</out>
  <marker><name>explosion</name><in>330</in><out>-1</out></marker></clipitem>"""
MLT_PROFILE = '<profile frame_rate_num="30" frame_rate_den="1"/>'
KDENLIVE_GUIDES = '[{"comment": "explosion", "pos": 60}, {"comment": "x", "pos": 150, "duration": 30}]'
PROJECTS = {
    "xmeml": f"""<xmeml><sequence><rate><timebase>30</timebase><ntsc>FALSE</ntsc></rate>
      <media><video><track>{XMEML_CLIP}</track></video><audio><track>{XMEML_CLIP}</track></audio></media>
      <marker><name/><comment>x</comment><in>150</in><out>180</out></marker></sequence></xmeml>""",
    "kdenlive": f"""<mlt>{MLT_PROFILE}<playlist>
      <property name="kdenlive:docproperties.guides">{KDENLIVE_GUIDES}</property></playlist></mlt>""",
    "kdenlive 23": f"""<mlt>{MLT_PROFILE}<tractor>
      <property name="kdenlive:sequenceproperties.guides">{KDENLIVE_GUIDES}</property></tractor></mlt>""",
    "avid": "me\t01:00:02:00\tV1\tred\texplosion\t1\nme\t01:00:05:00\tTC1\tblue\t\t60\n",
    "losslesscut": "{\n  version: 2,\n  cutSegments: [\n    {\n      start: 2,\n      name: 'explosion',\n    },\n"
    "    {\n      start: 5,\n      end: 6,\n      name: '',\n    },\n  ],\n}",
    "losslesscut csv": "00:00:02.000,,explosion\n00:00:05.000,00:00:06.000,\n",
}


@pytest.mark.parametrize("format_name", PROJECTS)
def test_project_formats_give_the_same_hits(format_name):
    assert parse_hits(PROJECTS[format_name]) == EXPECTED_PROJECT_HITS


def make_otio_object(schema, **members):
    return {"OTIO_SCHEMA": schema, "name": "", "metadata": {}, **members}


def make_otio_time(frame_count):
    return {"OTIO_SCHEMA": "RationalTime.1", "rate": 30.0, "value": float(frame_count)}


def make_otio_range(start_frame, frame_count):
    return {
        "OTIO_SCHEMA": "TimeRange.1",
        "start_time": make_otio_time(start_frame),
        "duration": make_otio_time(frame_count),
    }


def make_otio_item(schema, marker_ranges, source_range=None, **members):
    markers = [
        make_otio_object("Marker.2", name=name, color="RED", marked_range=marked_range)
        for name, marked_range in marker_ranges.items()
    ]
    return make_otio_object(schema, markers=markers, effects=[], source_range=source_range, **members)


def make_otio_timeline():
    clip_markers = {"explosion": make_otio_range(330, 1), "trimmed out": make_otio_range(0, 1)}
    items = [
        make_otio_item("Gap.1", {}, make_otio_range(0, 30)),
        make_otio_item("Gap.1", clip_markers, make_otio_range(300, 90)),
    ]
    track = make_otio_item("Track.1", {}, kind="Video", children=items)
    stack = make_otio_item("Stack.1", {"x": make_otio_range(150, 30)}, children=[track, track])
    return json.dumps(make_otio_object("Timeline.1", tracks=stack))


def test_otio_gives_each_visible_marker_once_and_reads_newer_markers():
    pytest.importorskip("opentimelineio")
    text = make_otio_timeline()
    assert sorted(parse_hits(text)) == EXPECTED_PROJECT_HITS
    newer_text = text.replace("Marker.2", "Marker.3").replace('"RED"', '{"OTIO_SCHEMA": "Color.1", "name": "Red"}')
    assert sorted(parse_hits(newer_text)) == EXPECTED_PROJECT_HITS
    with pytest.raises(ShakefxError, match="newer OpenTimelineIO"):
        parse_hits(text.replace("Marker.2", "Marker.9"))


def test_otio_without_its_library_names_the_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentimelineio", None)
    with pytest.raises(ShakefxError, match="pip install opentimelineio"):
        parse_hits(make_otio_timeline())


def test_fcpxml_marker_time_is_transformed_through_a_compound_clip():
    text = """<fcpxml><resources><media id="r"><sequence><spine>
      <asset-clip offset="0s" start="50s" duration="9s"><marker start="52s" value="light"/><marker start="58s"/>
      </asset-clip></spine></sequence></media></resources><project><sequence tcStart="3600s" duration="10s"><spine>
      <ref-clip ref="r" offset="3603s" start="1s" duration="4s"/></spine></sequence></project></fcpxml>"""
    assert parse_hits(text) == [(4, 0.25, 0)]


def test_fcpxml_warning_names_a_hidden_marker():
    text = """<fcpxml><project><sequence duration="10s"><spine><asset-clip offset="0s" duration="4s">
      <marker start="1s"/><marker start="7s" value="trimmed out"/>
      </asset-clip></spine></sequence></project></fcpxml>"""
    (warning,) = build_result(text).warnings
    assert "trimmed out" in warning


@pytest.mark.parametrize(("record_in", "expected_time"), [("10:00:01:00", 2), ("09:59:58:00", 4)])
def test_edl_locators_count_from_the_timeline_start(record_in, expected_time):
    text = (
        "TITLE: T\nFCM: NON-DROP FRAME\n"
        f"001  A  V  C  05:00:00:00 05:00:09:00 {record_in} 10:00:09:00\n"
        "* LOC: 10:00:02:00 RED     big explosion\n"
    )
    assert parse_hits(text) == [(expected_time, 0.7, 0)]


@pytest.mark.parametrize(
    "text",
    [
        "Notes,Record Out,Record In,#\n0.5,01:00:02:01,01:00:02:00,1\n0.5,01:00:05:00,01:00:04:00,2",
        "#,REEL,RECORD IN,RECORD OUT,NOTES\n1,,01:00:02:00,01:00:02:01,0.5\n2,,01:00:04:00,01:00:05:00,0.5",
        "record_in,record_out,notes\n01:00:02:00,01:00:02:01,0.5\n01:00:04:00,01:00:05:00,0.5",
    ],
)
def test_resolve_edit_index_accepts_any_column_order_and_case(text):
    assert parse_hits(text) == [(2, 0.5, 0), (4, 0.5, 1)]


def test_premiere_csv_rejects_reordered_columns(cli, clip):
    text = "Description\tMarker Name\tOut\tIn\tDuration\n0.5\ta\t00:00:02:00\t00:00:01:00\t00:00:01:00\n"
    clip.with_suffix(".csv").write_text(text)
    cli("track", clip).assert_stderr_contains(1, "columns have been reordered")


@pytest.mark.parametrize("text", ["me\t30\tV1\tred\t5E-01\t30.0\n", "me\t30\tV1\tred\t\uff10\uff0e\uff15\t30\n"])
def test_avid_accepts_scientific_and_full_width_numbers(text):
    (event,) = parse_events(text, make_video_info(30))
    assert (event.frame, event.duration, event.trauma) == (30, 1, 0.5)


@pytest.mark.parametrize(
    "text",
    [
        "{version:2,cutSegments:[{start:2,end:2.5,name:'it\\'s an explosion',tags:{name:'alpha',start:'7'}},]}",
        json.dumps({"cutSegments": [{"start": 2, "end": 2.5, "name": "it's an explosion", "tags": {"end": "9"}}]}),
        "// saved\n{'cutSegments': [{name: \"it's an explosion\", /* s */ end: 2.5, start: 2}]}",
    ],
)
def test_losslesscut_project_is_parsed_as_json5(text):
    (event,) = parse_events(text)
    assert (event.time, event.trauma, event.duration, event.label) == (2, 0.7, 0.5, "it's an explosion")


@pytest.mark.parametrize(
    "text",
    ["{cutSegments: [{start: 2", "{cutSegments: 3}", "{cutSegments: " + "[" * 5000],
    ids=["truncated", "not a list", "deeply nested"],
)
def test_losslesscut_rejects_a_corrupt_project(text):
    with pytest.raises(EventFileError, match="Save the project again"):
        parse_events(text)
