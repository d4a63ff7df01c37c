"""The settings file beside a video, and how the caller's options override it."""

import json
from dataclasses import replace

import shakefx
from shakefx import Encoding, load_settings
from shakefx.project.project import open_project

SETTINGS_TOML = """
preset = "punchy"
decay = 3
keep = ["0,0,40,20"]
offset = "0.5"
quality = "high"

[kinds]
rocket = 0.9
"""


def test_every_command_uses_the_settings_file(cli, clip):
    expected_track = cli("track", clip, "--hit", "1.5=0.5", "--preset", "punchy", "--decay", 3).stdout
    clip.with_suffix(".toml").write_text(SETTINGS_TOML)
    result = cli("track", clip, "--hit", "1=0.5")
    result.assert_stderr_contains(0, "clip.toml")
    assert result.stdout == expected_track
    for command in ("apply", "preview"):
        assert "settings in clip.toml" in cli(command, clip, "--hit", "1=rocket").stdout


def test_explicit_default_value_overrides_the_settings_file(clip):
    clip.with_suffix(".toml").write_text(SETTINGS_TOML)
    project = open_project(clip, shakefx.Timeline(hits=[], offset="0"), load_settings(decay=0.8), Encoding("standard"))
    assert project.settings.decay == 0.8
    assert project.timeline.offset == "0"
    assert project.encoding.quality == "standard"


def test_explicit_encoding_excludes_the_settings_file(clip):
    clip.with_suffix(".toml").write_text(SETTINGS_TOML)
    project = open_project(clip, [], encoding=Encoding(encoder="libx264"))
    assert project.encoding == Encoding("high", encoder="libx264")
    assert project.explicit_encoding == {"encoder": "libx264"}


def test_preset_replaces_only_the_motion_in_the_settings_file(clip):
    clip.with_suffix(".toml").write_text(SETTINGS_TOML)
    subtle_settings = load_settings("subtle")
    project = open_project(clip, [], subtle_settings)
    assert project.settings.decay == subtle_settings.decay
    assert project.settings.kinds["explosion"] == subtle_settings.kinds["explosion"]
    assert [str(keep_spec) for keep_spec in project.settings.keep] == ["0,0,40,20"]
    assert project.timeline.offset == "0.5"
    assert "rocket" in project.settings.kinds


def test_settings_from_dataclasses_replace_override_the_settings_file(clip):
    clip.with_suffix(".toml").write_text(SETTINGS_TOML)
    settings = replace(load_settings(), decay=2, kinds={"rocket": {"trauma": "0.1"}})
    project = open_project(clip, [], settings)
    assert project.settings.decay == 2
    assert project.settings.kinds["rocket"] == {"trauma": "0.1"}


def test_batch_renders_again_when_the_settings_file_changes(clip, tmp_path):
    def run_batch():
        return shakefx.batch([clip], tmp_path / "out", ["1"])[0].status

    assert run_batch() == "done"
    assert run_batch() == "up to date"
    clip.with_suffix(".toml").write_text("seed = 2")
    assert run_batch() == "done"
    assert run_batch() == "up to date"


def test_invalid_value_error_names_the_settings_file(cli, clip):
    clip.with_suffix(".toml").write_text("decay = -1")
    assert "clip.toml: decay" in json.loads(cli("apply", clip, "--hit", 1, "--json").stdout)["error"]
