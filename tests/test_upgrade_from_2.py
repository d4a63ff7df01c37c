"""Compatibility with version 2.0.0: the files that it wrote, and the examples in its manual.

test_editor_page.py restores its unsaved work, and test_docs.py runs the examples that the current manual repeats.
"""

import json
import os
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
from helpers import SAMPLE_HITS, make_clip, read_csv

import shakefx
from shakefx.media.read.probe import probe_media

STORED_DIRECTORY = Path(__file__).with_name("stored_by_2.0.0")


@pytest.fixture
def video(tmp_path):
    shutil.copy(STORED_DIRECTORY / "clip.toml", tmp_path)
    (tmp_path / "clip.csv").write_text("time,trauma\n0.5,rocket\n1,light\n")
    return make_clip(tmp_path / "clip.mp4", frames=60)


def test_settings_file_gives_the_same_track_and_output_format(video):
    rows = read_csv(shakefx.track(video).to_csv())
    assert rows == [pytest.approx(row) for row in read_csv((STORED_DIRECTORY / "track.csv").read_text())]
    parameters = probe_media(shakefx.apply(video).output).codec_parameters
    assert (parameters.size, parameters.fps) == ((90, 90), 15)


@pytest.mark.parametrize("name", ["cinematic.toml", "reduced-motion.toml"])
def test_printed_preset_keeps_every_value(cli, name):
    stored = tomllib.loads((STORED_DIRECTORY / name).read_text())
    printed = tomllib.loads(cli("presets", STORED_DIRECTORY / name).stdout)
    stored_kinds = stored.pop("kinds")
    assert {key: printed[key] for key in stored} == stored
    assert {kind: printed["kinds"][kind] for kind in stored_kinds} == stored_kinds


def test_batch_recognizes_an_output_in_the_manifest(video, tmp_path):
    output = tmp_path / "out" / "clip.shaken.mp4"
    output.parent.mkdir()
    manifest_path = shutil.copy(STORED_DIRECTORY / "batch.json", output.with_name(".shakefx-batch.json"))
    size_bytes, mtime_ns = json.loads(manifest_path.read_text())["outputs"][output.name]["stamp"]
    output.write_bytes(bytes(size_bytes))
    os.utime(output, ns=(mtime_ns, mtime_ns))
    if output.stat().st_mtime_ns != mtime_ns:
        pytest.skip("this file system has a coarser mtime resolution")
    assert [item.status for item in shakefx.batch([video], output.parent)] == ["done"]


def test_commands_from_the_manual_succeed(cli, tmp_path):
    make_clip(tmp_path / "clip.mp4", frames=60, fps=10)
    for name in ("hits.csv", "clip.csv"):
        shutil.copy(SAMPLE_HITS, tmp_path / name)
    for command in (STORED_DIRECTORY / "commands.txt").read_text().splitlines():
        cli(*shlex.split(command)[1:], "--overwrite").assert_stderr_contains(0)
