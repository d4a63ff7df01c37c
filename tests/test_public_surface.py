"""Pin the names and values that users' scripts and stored files depend on.

Flags, TOML keys and JSON keys derive from dataclass fields, so a rename in the code would change them silently.
After an intended change, run this file with SHAKEFX_UPDATE_SNAPSHOT=1, and review the diff of the snapshot.
"""

import dataclasses
import inspect
import json
import os
import tomllib
from pathlib import Path

import numpy as np
import pytest

import shakefx
from shakefx.cli.main import shakefx as command_group
from shakefx.project.batch_manifest import compute_recipe_digest
from shakefx.project.project import open_project
from shakefx.settings.presets import OPTION_GROUPS

SNAPSHOT_PATH = Path(__file__).with_name("public_surface.json")
PRESETS = ("default", "subtle", "punchy", "cinematic", "fps", "pixel", "reduced-motion")
HITS = ["0.2=light", "0.6=explosion", "1.5=parry", {"time": 2, "trauma": 0.5, "duration": 0.4, "bounce": 6}]


def get_expected(name, actual):
    snapshot = json.loads(SNAPSHOT_PATH.read_bytes())
    if os.environ.get("SHAKEFX_UPDATE_SNAPSHOT"):
        snapshot[name] = actual
        SNAPSHOT_PATH.write_text(json.dumps(snapshot, indent=1, sort_keys=True) + "\n", encoding="utf-8")
    return snapshot[name]


def list_key_paths(value, prefix=""):
    if isinstance(value, list):
        return sorted({path for item in value for path in list_key_paths(item, prefix)})
    if isinstance(value, dict):
        return sorted(path for key in value for path in (prefix + key, *list_key_paths(value[key], f"{prefix}{key}.")))
    return []


def test_flags_are_unchanged():
    def describe_option(option):
        arity = "" if option.is_flag else " VALUE..." if option.multiple else " VALUE"
        return "/".join(option.opts) + arity

    flags = {
        name: " ".join(
            sorted(describe_option(option) for option in command.params if option.param_type_name == "option")
        )
        for name, command in command_group.commands.items()
    }
    assert flags == get_expected("flags", flags)


def test_toml_keys_are_unchanged():
    keys = " ".join(sorted(group.get_key(name) for group in OPTION_GROUPS for name in group.get_option_specs()))
    assert keys == get_expected("toml_keys", keys)


def test_printed_preset_is_unchanged(cli):
    values = json.dumps(tomllib.loads(cli("presets", "punchy")[1]), sort_keys=True)
    assert values == get_expected("punchy_preset", values)


def test_python_names_are_unchanged(clip):
    def list_names(member):
        if dataclasses.is_dataclass(member):
            return [field.name for field in dataclasses.fields(member) if field.repr]
        if inspect.isfunction(member):
            return list(inspect.signature(member).parameters)
        return list(getattr(member, "_fields", ()))

    names = {name: " ".join(list_names(getattr(shakefx, name))) for name in shakefx.__all__}
    table = shakefx.track(clip, HITS)
    names["Event"] = " ".join(list_names(table.events[0])[:14])
    names["columns"] = " ".join(table.columns)
    assert names == get_expected("python_names", names)


def test_json_keys_and_batch_manifest_keys_are_unchanged(cli, clip):
    commands = {
        "apply": ["apply", clip, "--hit", "0.2=1", "--add-cut", "0.5", "--area", "10,10,200,100", "--dry-run"],
        "batch": ["batch", clip, "--hit", "0.2=0.2", "--out-dir", "out"],
        "detect": ["detect", clip, "--from", "cuts", "--dry-run"],
        "export": ["export", clip, "--hit", "0.2", "--for", "premiere", "--dry-run"],
        "track": ["track", clip, "--hit", "0.2", "-o", "track.csv"],
        "error": ["apply", "missing.mp4"],
    }
    keys = {
        name: " ".join(list_key_paths(json.loads(cli(*command, "--json")[1]))) for name, command in commands.items()
    }
    keys["presets"] = " ".join(json.loads(cli("presets", "--json")[1]))
    keys["manifest"] = " ".join(list_key_paths(json.loads(Path("out/.shakefx-batch.json").read_bytes())))
    assert keys == get_expected("json_keys", keys)


def test_batch_recipe_digest_is_unchanged(tmp_path):
    video = tmp_path / "clip.mp4"
    video.write_bytes(b"only its size and mtime count")
    os.utime(video, ns=(10**18, 10**18))
    settings = shakefx.load_settings("punchy", crop="9:16", keep=["1,2,30,40@1-2"], area="0,0,50%,50%", feather=4)
    timeline = shakefx.Timeline(hits=HITS, offset="1", only=["boss"])
    digest = compute_recipe_digest(
        open_project(video, timeline, settings, shakefx.Encoding("high", options={"crf": "20"}))
    )
    assert digest == get_expected("recipe_digest", digest)


@pytest.mark.parametrize("preset", PRESETS)
def test_preset_track_is_unchanged(clip, preset):
    columns = shakefx.track(clip, HITS, settings=shakefx.load_settings(preset)).columns
    weights = np.random.default_rng(0).uniform(1, 2, len(columns["frame"]))
    weighted_sums = {name: round(float(weights @ values), 3) for name, values in columns.items()}
    assert weighted_sums == pytest.approx(get_expected(f"track_{preset}", weighted_sums), abs=0.002)
