"""Our own CSV and JSON event files: dialects, encodings, trauma and kinds, errors and limits."""

import json
import tracemalloc

import pytest
from event_helpers import load_event_file, make_resolve_edl, parse_events, parse_hits
from helpers import read_csv
from hypothesis import given, settings
from hypothesis import strategies as st

from shakefx import EventFileError, ShakefxError, UsageError, load_settings


@pytest.mark.parametrize(
    "text",
    [
        "time,trauma\n1.5,0.25\n4.9,0.7\n",
        "1.5,0.25\r\n4.9,0.7",
        "1.5 0.25\n4.9  0.7",
        "1,5;0,25\n4,9;0,7",
        "1.5\t0.25\n4.9\t0.7",
        "sep=;\nTime;Trauma;Größe\n1,5;25%;é\n;;\n4,9;70 %;ü",
        'Trailer hits\n\n TIME , Strength \n"1,5", light\n# boss\n4.9, Explosion\n\n',
        "Label\tTime (ms)\nlight\t1500\nbig explosion!\t4900",
        "frame,kind\n294,explosion\n90,bullet",
        "time,label\n1.5,0.25\n4.9,70%",
        '[{"time": 1.5, "trauma": 0.25}, {"Time": "0:04.9", "Kind": "explosion"}]',
        '{"events": [{"t": 1.5, "amount": "25%"}, {"time_ms": 4900, "amount": 0.7}]}',
        '{"time": 1.5, "trauma": 0.25, "hp": [1]}\n\n{"time": 4.9, "trauma": 0.7}\n',
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_dialects_and_encodings_give_the_same_hits(text, encoding):
    assert sorted(parse_hits(text.encode(encoding))) == [(1.5, 0.25, 0), (4.9, 0.7, 0)]


@pytest.mark.parametrize(("code_page", "label"), [("cp1251", "Большой взрыв"), ("cp932", "爆発"), ("cp936", "大爆炸")])
def test_csv_is_decoded_with_the_system_code_page(monkeypatch, code_page, label):
    monkeypatch.setattr("locale.getencoding", lambda: code_page)
    for encoding in (code_page, "utf-8", "utf-16"):
        events = parse_events(f"time,trauma,label\r\n1,0.5,{label}\r\n".encode(encoding))
        assert [event.label for event in events] == [label]


def test_csv_accepts_full_width_numbers():
    to_full_width = {code_point: code_point + 0xFEE0 for code_point in b"0123456789.:%"}
    text = "time,trauma\n" + "1.5,0.25\n0:02,70%".translate(to_full_width)
    assert parse_hits(text) == [(1.5, 0.25, 0), (2, 0.7, 0)]


def test_trauma_comes_from_the_cell_then_label_then_color_then_default(tmp_path):
    preset_path = tmp_path / "preset.toml"
    preset_path.write_text("[kinds]\nred = 0.9")
    text = "time,trauma,label,colour,kick\n1,0.1,death,red,\n2,,heavy,red,\n3,,Marker 1,Red,\n4,,Marker 2,blue,\n5,,,,9"
    events = parse_events(text, settings=load_settings(preset_path, default_trauma=0.3))
    assert [event.trauma for event in events] == [0.1, 0.4, 0.9, 0.3, 0]


def test_cell_overrides_the_field_of_its_kind():
    (event,) = parse_events("time,trauma,kick\n1,shotgun,5")
    assert (event.trauma, event.kick) == (0.4, 5)


def test_stop_kind_matches_only_a_whole_label():
    events = parse_events("time,label\n1,hit-stop\n2,bus stop explosion\n3,Stop")
    assert [event.stop for event in events] == [False, False, True]


@pytest.mark.parametrize(
    "text",
    [
        "time,kind,notes\n1,explosoin,big one\n2,explosoin,\n3,Fight,\n4,light,",
        '[{"time": 1, "label": "explosoin"}, {"time": 2, "label": "ligth", "trauma": 0.5}]',
    ],
)
def test_misspelled_kind_in_a_label_gives_one_warning(tmp_path, text):
    (tmp_path / "hits").write_text(text, encoding="utf-8")
    loaded = load_event_file(tmp_path / "hits")
    (warning,) = loaded.warnings
    assert "'explosoin' is not a kind" in warning
    assert warning.endswith("Did you mean 'explosion'?")
    assert loaded.events[0].trauma == 0.4


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("time,trama\n1,0.5", "Did you mean 'trauma'"),
        ("time,trauma\n1,5,0,25", "more cells than columns"),
        ("time,trauma\n#DIV/0!,0.5\n#N/A,1\n######,1\n####\n#TODO,later", "has 3 problems"),
        ("time,rate\n1,2", "needs a duration"),
        ('time,label\n1,"oops\n2,0.5\n3,x', "quotation mark"),
        ("#,Name,Start,End,Length\nM1,,5.1.00,,", "ruler to seconds"),
        ("time\n00:00:01:75", "--timeline-fps"),
        ('[{"time": 1,}]', "line 1: not valid JSON"),
        (b"PK\x03\x04....", "choose CSV"),
        ("", "is empty"),
    ],
)
def test_invalid_file_error_states_the_cause(content, expected_message):
    with pytest.raises(ShakefxError, match=expected_message):
        parse_events(content)


def test_all_row_errors_are_reported_in_line_order():
    with pytest.raises(EventFileError) as error_info:
        parse_events("time,trauma,duration\n1,40,\n2,explosoin,\n3,NaN,\n4,0.5,-1\nsoon,0.5,\n6,0.5,")
    expected_messages = {2: "40%", 3: "'explosion'", 4: "not a number", 5: "negative", 6: "not a time"}
    for problem, line_number in zip(error_info.value.problems, expected_messages, strict=True):
        assert problem.startswith(f"line {line_number}:")
        assert expected_messages[line_number] in problem


@pytest.mark.parametrize(("value", "suggests_percentage"), [("1.5", False), ("70", True), ("250", False)])
def test_out_of_range_trauma_error_suggests_scaling(value, suggests_percentage):
    with pytest.raises(EventFileError, match=r"--field trauma=COLUMN:LOW\.\.HIGH") as error_info:
        parse_events(f"time,trauma\n1,{value}")
    assert (f"{value}%" in str(error_info.value)) == suggests_percentage


def test_out_of_range_option_error_states_the_maximum():
    with pytest.raises(UsageError, match="The maximum is 2, or 200%"):
        load_settings(intensity=3)


def test_sidecar_event_file_is_used_if_it_is_unique(cli, clip):
    assert "no event file" in cli("track", clip).stderr
    clip.with_suffix(".json").write_text(json.dumps([{"time": 1, "trauma": 0.5}]))
    assert read_csv(cli("track", clip).stdout)[30]["trauma"] == 0.5
    clip.with_suffix(".csv").write_text("time,trauma\n")
    assert "Choose with --events" in cli("track", clip).stderr
    assert "has no events" in cli("track", clip, "--events", "clip.csv").stderr


@pytest.mark.parametrize("file_name", ["clip.csv", "clip.json"])
def test_track_table_is_rejected_as_an_event_file(cli, clip, file_name):
    cli("track", clip, "--hit", 0.5, "-o", file_name).assert_stderr_contains(0)
    cli("apply", clip).assert_stderr_contains(1, "'shakefx track' writes")


def test_xml_entities_are_rejected_without_expansion():
    entities = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(12))
    tracemalloc.start()
    try:
        with pytest.raises(ShakefxError, match="entities"):
            parse_events(f'<!DOCTYPE x [<!ENTITY e0 "ha">{entities}]><fcpxml>&e12;</fcpxml>')
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20e6


@pytest.mark.parametrize(
    "text", ["time\n" + "1\n" * 101, "[" + "1," * 100 + "1]", "{}\n" + "1\n" * 150], ids=["csv", "json", "json lines"]
)
def test_file_above_the_event_limit_is_rejected(monkeypatch, text):
    monkeypatch.setattr("shakefx.events.rows.MAX_EVENTS", 100)
    monkeypatch.setattr("shakefx.events.readers.json_events.MAX_EVENTS", 100)
    with pytest.raises(ShakefxError, match="limit of 100 events"):
        parse_events(text)


def test_file_above_the_line_limit_is_rejected():
    with pytest.raises(ShakefxError, match="200,000 events"):
        parse_events("#\n" * 2_000_000)


def test_file_above_the_size_limit_is_rejected(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(50_000_001)
    with pytest.raises(ShakefxError, match="50 MB"):
        load_event_file(tmp_path / "huge.csv")


KEYWORDS = ["time", "trauma", "duration", "end", "label", "frame", "kick", "freeze", "rate", "stop", "parry", "events"]
TOKENS = [*KEYWORDS, *"0159,;.:\t\n\r \"'#-%{}[]<>fe\0é", "1e999", "nan", "ms", "00:00:01:00", "1.5,0.5\n", '{"time":']
PREFIXES = ["", "time,trauma,duration\n", '[{"time":', make_resolve_edl("01:00:02:00"), "<fcpxml><project><sequence "]


@settings(max_examples=750)
@given(st.sampled_from(PREFIXES), st.lists(st.sampled_from(TOKENS), max_size=25), st.binary(max_size=4) | st.just(b""))
def test_arbitrary_bytes_give_valid_events_or_a_shakefx_error(prefix, tokens, trailing_bytes):
    try:
        events = parse_events((prefix + "".join(tokens)).encode() + trailing_bytes)
    except ShakefxError as error:
        assert str(error).rstrip().endswith((".", "?", "more"))
    else:
        assert all(0 <= event.trauma <= 1 and event.duration >= 0 and 0 <= event.frame < 600 for event in events)
