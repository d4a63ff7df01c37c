"""Compatibility with version 1.0.0: the files that it wrote, and the examples in its manual."""

import os
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from helpers import SAMPLE, SAMPLE_HITS, make_clip

import shakefx

STORED_DIRECTORY = Path(__file__).with_name("stored_by_1.0.0")
# The size and mtime of the output that batch.json lists.
RECORDED_SIZE_BYTES = 1492298
RECORDED_MTIME_NS = 1799178322819857914
# The commands in its manual that the current manual does not repeat.
COMMANDS = """
apply clip.mp4 --events hits.csv --keep 20,20,220,30 --edges zoom -o hud.shaken.mp4
apply clip.mp4 --events hits.csv --quality high -o trailer.mov --dry-run
preview clip.mp4 --events hits.csv --around 3 --height 270 -y
preview clip.mp4 --events hits.csv --from 2.2 --to 3 --compare --fps 25 -o compare.gif
batch "clip*.mp4" --events hits.csv --out-dir out --preset subtle --dry-run
"""


@pytest.mark.parametrize(
    ("name", "expected_events"),
    [
        ("detected.csv", [(78, 0.44, 0, ""), (144, 0.6, 0, ""), (210, 0.4, 0, ""), (264, 0.7, 0, "")]),
        ("manual.json", [(90, 0.25, 0, ""), (144, 0.7, 0, "explosion")]),
        (
            "manual.csv",
            [
                (90, 0.25, 0, "first shot"),
                (144, 0.7, 0, "explosion"),
                (210, 0.4, 1, "earthquake"),
                (330, 0, 0, "title card"),
            ],
        ),
    ],
)
def test_event_file_gives_the_same_events_as_in_1_0_0(name, expected_events):
    settings = shakefx.load_settings(cuts="carry", area="full")  # so that no frame is decoded
    events = shakefx.track(SAMPLE, STORED_DIRECTORY / name, settings=settings).events
    assert [(event.frame, event.trauma, event.duration, event.label) for event in events] == expected_events


@pytest.mark.parametrize("name", ["fps.toml", "pixel.toml", "punchy.toml", "manual.toml"])
def test_preset_from_1_0_0_keeps_every_value(cli, name):
    path = STORED_DIRECTORY / name
    stored = tomllib.loads(path.read_text())
    printed = tomllib.loads(cli("presets", path).stdout)
    kinds = stored.pop("kinds")
    assert {key: printed[key] for key in stored} == stored
    for kind, fields in kinds.items():
        assert printed["kinds"][kind] == {field_name: str(value) for field_name, value in fields.items()}


def test_batch_replaces_an_output_from_1_0_0_only_if_it_is_unmodified(clip, tmp_path):
    output = tmp_path / "out" / "clip.shaken.mp4"
    output.parent.mkdir()
    shutil.copy(STORED_DIRECTORY / "batch.json", output.with_name(".shakefx-batch.json"))
    output.write_bytes(bytes(RECORDED_SIZE_BYTES))
    assert [item.status for item in shakefx.batch([clip], output.parent, ["1=0.1"])] == ["failed"]
    os.utime(output, ns=(RECORDED_MTIME_NS, RECORDED_MTIME_NS))
    if output.stat().st_mtime_ns != RECORDED_MTIME_NS:
        pytest.skip("this file system has a coarser mtime resolution")
    assert [item.status for item in shakefx.batch([clip], output.parent, ["1=0.1"])] == ["done"]


@pytest.fixture(scope="module")
def small_clip(tmp_path_factory):
    """A clip that is as long as the sample, and much faster to render."""
    return make_clip(tmp_path_factory.mktemp("small") / "clip.mp4", frames=180, fps=30)


@pytest.mark.parametrize("command", COMMANDS.strip().splitlines())
def test_command_from_the_1_0_0_manual_succeeds(cli, small_clip, tmp_path, command):
    for path in (small_clip, SAMPLE_HITS):
        shutil.copy(path, tmp_path)
    cli(*shlex.split(command)).assert_stderr_contains(0)


def test_detect_command_from_the_1_0_0_manual_succeeds(cli):
    cli("detect", SAMPLE, "--top", 3, "-o", "-").assert_stderr_contains(0)


def test_python_api_accepts_the_keywords_of_1_0_0(clip, tmp_path):
    timeline = shakefx.Timeline(
        file=None, hits=["1=light"], offset=0.5, only=(), start_timecode=None, timeline_fps=None
    )
    encoding = shakefx.Encoding(quality="draft", encoder="libx264", options={}, reencode=True)
    report = shakefx.apply(clip, timeline, tmp_path / "o.mp4", encoding=encoding, threads=1, on_progress=print)
    assert report.route == "reencode"
    assert report.frames_shaken > 0
    assert report.warnings == []
    assert shakefx.preview(clip, timeline, tmp_path / "o.png", frames="45:47", compare=True, height=90).written
    table = shakefx.track(clip, timeline)
    assert table.events[0].frame == 45
    assert "x_px" in table.to_csv()
    assert "x_px" in table.to_json()
