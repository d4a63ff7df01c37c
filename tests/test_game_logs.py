"""Games' logs: the field and where options, and wall-clock times."""

import json

import pytest
from event_helpers import parse_events, parse_hits
from helpers import MEDIA, make_clip, make_texture, needs_media, read_csv

from shakefx import EventFileError, ShakefxError

START_TIME = "2027-01-04T16:30:10.25Z"
DAMAGE_LOG_OPTIONS = {"field": ["time=ts", "trauma=dmg:0..100"], "where": ["evt=damage"]}
EXPECTED_HITS = [(1.5, 0.25, 0), (4.9, 0.8, 0), (8, 1, 0)]


@needs_media
def test_sample_log_is_mapped_filtered_and_aligned():
    data = (MEDIA / "markers" / "own_log.jsonl").read_bytes()
    assert parse_hits(data, started=START_TIME, **DAMAGE_LOG_OPTIONS) == EXPECTED_HITS


@pytest.mark.parametrize(
    ("timestamps", "alignment"),
    [
        (
            ["2027-01-04T16:30:11.75Z", "2027-01-04T16:30:15.150Z", "2027-01-04T17:30:18.25+01:00"],
            {"started": START_TIME},
        ),
        (["2027-01-04 16:30:11.750", "2027-01-04 16:30:15.150", "2027-01-04 16:30:18.250"], {"started": "16:30:10.25"}),
        (["2027.01.04-16.30.11:750", "2027.01.04-16.30.15:150", "2027.01.04-16.30.18:250"], {"first_at": 1.5}),
        (["1799080211.75", "1799080215.15", "1799080218.25"], {"started": "2027-01-04T17:30:10.25+01:00"}),
        (["1799080211750", "1799080215150", "1799080218250"], {"started": "1799080210.25"}),
        (["23:59:58.5", "00:00:01.9", "00:00:05"], {"started": "2027-01-04 23:59:57"}),
        (["101.5", "104.9", "108"], {"first_at": "90f"}),
    ],
)
@pytest.mark.parametrize("file_format", ["csv", "json"])
def test_timestamp_formats_give_the_same_hits(timestamps, alignment, file_format):
    rows = [{"ts": "loading", "evt": "start", "dmg": "n/a"}]
    for timestamp, damage in zip(timestamps, (25, 80, 140), strict=True):
        rows.append({"ts": timestamp, "evt": "Damage", "dmg": damage})
    if file_format == "csv":
        text = "\n".join(["evt;ts;dmg", *(f"{row['evt']};{row['ts']};{row['dmg']}" for row in rows)])
    else:
        text = json.dumps({"game": "x", "log": rows})
    assert parse_hits(text, **DAMAGE_LOG_OPTIONS, **alignment) == EXPECTED_HITS


def test_field_and_where_accept_dotted_paths_units_and_several_conditions():
    rows = [
        {"at_ms": 500 * index, "hit": {"angle": 90 * index, "on": [target]}, "crit": index > 0}
        for index, target in enumerate("aabc")
    ]
    events = parse_events(
        json.dumps(rows), field=["time=at_ms", "direction=hit.angle"], where=["hit.on.0=a", "hit.on.0=c", "crit=true"]
    )
    assert [(event.time, event.direction) for event in events] == [(0.5, 90), (1.5, 270)]


@pytest.mark.parametrize("text", ["ts,evt,dmg\n1,a,2\n2,b,3", '{"ts": 1, "evt": "a"}\n{"ts": 2, "dmg": 3}'])
def test_missing_time_column_gives_one_error_that_lists_the_columns(text):
    with pytest.raises(EventFileError) as error_info:
        parse_events(text)
    (problem,) = error_info.value.problems
    assert "'ts', 'evt', 'dmg'" in problem
    assert "--field time=" in problem


@pytest.mark.parametrize(
    ("read_options", "expected_message"),
    [
        ({"field": ["time=ts"]}, "--started DATETIME"),
        ({"field": ["time=stamp"]}, "no column 'stamp'"),
        ({"field": ["time=ts", "trauma=damage"], "first_at": 1}, "no column 'damage'"),
        ({"field": ["time=ts"], "where": ["evt=hurt"]}, "'evt=damage'"),
        ({"field": ["trama=dmg"]}, "'trauma'"),
    ],
)
def test_invalid_read_options_error_states_the_cause(read_options, expected_message):
    with pytest.raises(ShakefxError, match=expected_message):
        parse_events(f"ts,evt,dmg\n{START_TIME},damage,5", **read_options)


def test_read_options_in_a_preset_apply_to_batch_and_track(cli, tmp_path):
    preset = 'where = ["evt=damage"]\nfirst-at = 0.2\n[field]\ntime = "ts"\ntrauma = "dmg:0..100"'
    (tmp_path / "game.toml").write_text(preset)
    for stem in "ab":
        make_clip(tmp_path / f"{stem}.mp4", lambda _: make_texture(64, 64), 15)
        (tmp_path / f"{stem}.csv").write_text(f"ts,evt,dmg\n{START_TIME},damage,50")
    cli("batch", ".", "--out-dir", "out", "--preset", "game.toml").assert_stderr_contains(0)
    result = cli("track", "a.mp4", "--preset", "game.toml", "--started", "16:30:10.15")
    assert read_csv(result.stdout)[3]["trauma"] == 0.5


@pytest.fixture
def clip_with_log(clip):
    clip.with_suffix(".csv").write_text("When,Damage,Weapon\n2027-01-04 16:30:11,35,axe\n")
    clip.with_suffix(".toml").write_text('field = ["time=When"]\nstarted = "2027-01-04 16:30:10"')
    return clip


def test_field_option_extends_the_sidecar_and_batch_reports_ignored_columns(cli, clip_with_log):
    result = cli("batch", clip_with_log, "--out-dir", "out", "--field", "label=Weapon", "--dry-run")
    result.assert_stderr_contains(0, "Damage", "no strength")
    assert "clip.toml" in result.stdout


def test_out_of_range_error_points_to_the_started_option(cli, clip_with_log):
    cli("track", clip_with_log, "--started", "2027-01-04 16:20:10").assert_stderr_contains(1, "--started")


def test_malformed_or_missing_range_error_shows_the_range_syntax(cli, clip_with_log):
    cli("track", clip_with_log, "--field", "trauma=Damage:0-100").assert_stderr_contains(2, "Damage:0..100")
    cli("track", clip_with_log, "--field", "trauma=Damage").assert_stderr_contains(1, "Damage:0..100")
