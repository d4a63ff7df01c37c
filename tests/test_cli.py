"""The command line: its help, its output and its usage errors."""

import json
import re
import subprocess
import tomllib

import pytest
from helpers import list_files, read_csv, spawn_cli

from shakefx import Progress, load_settings
from shakefx.cli import progress
from shakefx.cli.main import shakefx as command_group
from shakefx.settings.presets import load_builtin_presets

HIT_FLAGS_FOR_EVERY_KIND = [f"--hit={index / 5}={kind}" for index, kind in enumerate(load_settings().kinds)]


def test_dry_run_prints_the_plan_and_writes_nothing(cli, clip, tmp_path):
    (tmp_path / "clip.csv").write_text("time,label,player\n1.1,explosion \x1b[2J,me")
    result = cli("apply", clip, "--dry-run")
    for expected_text in ("0:01.100  33     0.70", "Route: splice", "libx264", "Would write"):
        assert expected_text in result.stdout
    result.assert_stderr_contains(0, "'player'")
    assert "\x1b" not in result.stdout
    assert list_files(tmp_path) == ["clip.csv", "clip.mp4"]


def test_apply_prints_json_or_nothing_when_requested(cli, clip):
    report = json.loads(cli("apply", clip, "--hit", "1=light", "--json").stdout)
    assert (report["frames"], report["frames_copied"], report["hits"][0]["frame"]) == (90, 60, 30)
    assert "already exists" in json.loads(cli("apply", clip, "--hit", 1, "--json").stdout)["error"]
    assert cli("apply", clip, "--hit", 1, "-qy") == (0, "", "")


def test_track_writes_csv_json_and_plots(cli, clip, tmp_path):
    event_flags = ["--events", "hits.csv"]
    (tmp_path / "hits.csv").write_text("time,trauma,label\n1,0.5,<script>$x^$ 爆", encoding="utf-8")
    printed_csv = cli("track", clip, *event_flags).stdout
    assert printed_csv.startswith("frame,time,trauma,x_px,y_px,roll_deg,zoom,")
    for name in ("a.csv", "a.json", "a.png", "a.svg"):
        assert cli("track", clip, *event_flags, "-qo", name) == (0, "", "")
    assert (
        json.loads((tmp_path / "a.json").read_text())
        == read_csv((tmp_path / "a.csv").read_text())
        == read_csv(printed_csv)
    )
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert b"<script>" not in (tmp_path / "a.svg").read_bytes()


def test_track_reads_events_from_standard_input(clip):
    printed_csv, _ = spawn_cli("track", clip, "--events", "-", stdin=subprocess.PIPE).communicate(
        "time,trauma\n1,0.5\n"
    )
    assert read_csv(printed_csv)[30]["trauma"] == 0.5


@pytest.mark.parametrize("name", load_builtin_presets())
def test_printed_preset_gives_the_same_track_as_the_builtin(cli, clip, tmp_path, name):
    (tmp_path / "mine.toml").write_text(cli("presets", name).stdout, encoding="utf-16")  # as PowerShell saves it
    tracks = [
        cli("track", clip, *HIT_FLAGS_FOR_EVERY_KIND, "--preset", preset).stdout for preset in (name, "mine.toml")
    ]
    assert tracks[0] == tracks[1]
    assert any(row["x_px"] or row["yaw_deg"] for row in read_csv(tracks[0]))


def test_option_overrides_the_preset(cli):
    assert load_settings("punchy", decay=0.3).decay == 0.3 != tomllib.loads(cli("presets", "punchy").stdout)["decay"]


def test_reduced_motion_has_no_roll_zoom_flash_or_split(cli, clip):
    rows = read_csv(cli("track", clip, *HIT_FLAGS_FOR_EVERY_KIND, "--preset", "reduced-motion").stdout)
    assert {(row["roll_deg"], row["zoom"], row["flash"], row["split_px"]) for row in rows} == {(0, 1, 0, 0)}


@pytest.mark.parametrize(
    ("flags", "expected_remedy"),
    [
        ("--max-roll 4.5", "deg"),
        ("--intensity 50", "50%"),
        ("--hit 1=40", "40%"),
        ("--preset punchi", "'punchy'"),
        ("--preset bad.toml", "'decay'"),
        ("--pixel-art 4 --blur 180", "--blur 0"),
        ("--preset cinematic --pixel-art 2", "--edges elastic"),
        ("--preset pixel --max-roll 0.1", "cannot roll"),
        ("--keep 900,0,10,10", "outside"),
        ("-o out.xyz", ".mp4"),
    ],
)
def test_usage_error_names_the_remedy(cli, clip, tmp_path, flags, expected_remedy):
    (tmp_path / "bad.toml").write_text("decai = 1")
    result = cli("apply", clip, "--hit", 1, *flags.split())
    result.assert_stderr_contains(2, expected_remedy)


def test_track_warns_about_excessive_roll_ineffective_rate_and_frequent_flashes(cli, clip, tmp_path):
    (tmp_path / "clip.csv").write_text("time,flash,rate,duration\n0,1,0.5,1\n0.2,1\n0.4,1\n0.6,1")
    result = cli("track", clip, "--max-roll", "10deg")
    result.assert_stderr_contains(0, "motion sickness", "no trauma builds up", "three flashes")


def test_repeated_option_accumulates_or_is_rejected(cli, clip, tmp_path):
    (tmp_path / "a.csv").write_text("time,label\n0.5,boss\n1,minion")
    (tmp_path / "b.csv").write_text("time,label\n1.5,door\n2,minion")
    plan = cli("apply", clip, "-e", "a.csv", "-e", "b.csv", "--only", "boss", "--only", "door", "--dry-run", "--json")
    assert [hit["label"] for hit in json.loads(plan.stdout)["hits"]] == ["boss", "door"]
    cli("apply", clip, "--decay", 1, "--decay=2").assert_stderr_contains(2, "--decay is given 2 times")
    cli("apply", clip, "-o", "a.mp4", "--output", "b.mp4").assert_stderr_contains(2, "--output is given 2 times")


@pytest.mark.parametrize("flags", ["--quality nope", "--nope", "--decay"])
def test_usage_error_is_json_when_requested(cli, clip, flags):
    assert json.loads(cli("apply", clip, "--json", *flags.split()).stdout)["error"]


@pytest.mark.parametrize("command", ["apply", "preview"])
@pytest.mark.parametrize(
    ("flags", "message"), [("--encoder nope", "no encoder"), ("--encoder-option nope=1", "no option")]
)
def test_dry_run_rejects_an_unknown_encoder_or_encoder_option(cli, clip, command, flags, message):
    cli(command, clip, "--hit", 1, "--dry-run", *flags.split()).assert_stderr_contains(2, message)


def test_kind_in_a_preset_accepts_a_duration_in_frames(cli, clip, tmp_path):
    (tmp_path / "mine.toml").write_text('[kinds.hold]\nfreeze = "5f"')
    rows = read_csv(cli("track", clip, "--hit", "1=hold", "--preset", "mine.toml").stdout)
    assert {row["source_frame"] for row in rows[30:36]} == {30}


def test_summary_gives_the_reason_for_reencoding_all_frames(cli, clip):
    result = cli("apply", clip, "--hit", 1, "--quality", "draft", "-o", "a.webm")
    assert "Re-encoded all frames: the codec changes from h264 to vp9." in result.stdout


def test_summary_accounts_for_all_frames(cli, clip):
    arguments = ["apply", clip, "--hit", "1=light", "--dry-run"]
    shaken_count = json.loads(cli(*arguments, "--json").stdout)["frames_shaken"]
    expected_splice = f"90 frames: {shaken_count} shaken, {30 - shaken_count} re-encoded unchanged, 60 copied;"
    expected_reencode = f"90 frames: {shaken_count} shaken, {90 - shaken_count} re-encoded unchanged;"
    assert expected_splice in cli(*arguments).stdout
    assert expected_reencode in cli(*arguments, "--reencode").stdout


def test_summary_omits_a_reason_that_the_output_format_implies(cli, clip):
    stdout = cli("preview", clip, "--hit", 1, "--frames", "30:31", "-o", "a.png").stdout
    assert "1 frame: 1 shaken" in stdout
    assert "Re-encoded all frames" not in stdout


def test_logged_progress_names_its_phase(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_MIN_LOG_INTERVAL_SECONDS", 0)
    with progress.show_progress(quiet=False) as on_progress:
        on_progress(Progress(20, 100, "Analyzing"))
        on_progress(Progress(21, 100, "Analyzing"))
        on_progress(Progress(50, 100, "Rendering"))
    assert [line.partition(",")[0] for line in capsys.readouterr().err.splitlines()] == [
        "Analyzing: 20%",
        "Rendering: 50%",
    ]


def test_help_truncates_no_command_summary_in_a_narrow_terminal(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    help_text = " ".join(cli("--help").stdout.split())
    for command in command_group.commands.values():
        assert command.help.splitlines()[0] in help_text


def test_help_defines_trauma_and_each_edge_mode(cli):
    help_text = " ".join(cli("apply", "--help").stdout.split())
    assert "Trauma is the strength of the shake" in help_text
    for mode in ("elastic", "mirror", "zoom", "stretch", "black"):
        assert re.search(rf"[:;] {mode} \w+", help_text)


def test_presets_lists_the_effects_that_a_preset_adds_to_a_kind(cli):
    lines = [" ".join(line.split()) for line in cli("presets").stdout.splitlines()]
    assert "punchy adds kick, punch, flash, split explosion" in lines
    assert "punchy adds punch pistol" in lines  # from hit-punch, not from the preset's kinds
    assert "pixel disables punch, flash, split all" in lines
