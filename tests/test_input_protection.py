"""No command replaces a file that it reads."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import ROOT


@pytest.mark.parametrize(
    ("arguments", "input_name"),
    [
        ("export clip.mp4 --for blender --hit 1 --preset mine.toml", "mine.toml"),
        ("export clip.mp4 --for blender --hit 1 --preset mine.toml", "base.toml"),
        ("export clip.mp4 --for blender --hit 1", "shared.json"),
        ("track clip.mp4 --hit 1 --preset punchy", "shared.json"),
        ("export clip.mp4 --for blender --events cut.fcpxmld", "cut.fcpxmld/Info.fcpxml"),
    ],
)
def test_output_cannot_replace_an_input(cli, clip, tmp_path, arguments, input_name):
    contents = {
        "mine.toml": 'preset = "base.toml"',
        "base.toml": "seed = 2",
        "clip.toml": 'preset = "shared.json"',
        "shared.json": "seed = 3",
        "cut.fcpxmld/Info.fcpxml": "<fcpxml/>",
    }
    (tmp_path / "cut.fcpxmld").mkdir()
    for name, text in contents.items():
        (tmp_path / name).write_text(text)
    cli(*arguments.split(), "-o", input_name, "-y").assert_stderr_contains(1, "is one of the inputs")
    assert (tmp_path / input_name).read_text() == contents[input_name]


def test_output_cannot_replace_an_input_of_a_versus_preset(cli, clip, tmp_path):
    mask = np.zeros((180, 320), np.uint8)
    mask[:20] = 255
    cv2.imwrite(str(tmp_path / "mask.png"), mask)
    (tmp_path / "base.gif").write_text('keep = "mask.png"')
    (tmp_path / "other.toml").write_text('preset = "base.gif"')
    for input_name in ("mask.png", "base.gif"):
        result = cli("preview", clip, "--hit", "1", "--versus", "other.toml", "-o", input_name, "-y")
        result.assert_stderr_contains(1, "is one of the inputs")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/stdin to resolve to the redirected file")
def test_output_cannot_replace_redirected_standard_input(clip, tmp_path):
    event_file = tmp_path / "hits.csv"
    event_file.write_text("1,0.5")
    command = [sys.executable, "-m", "shakefx", "track", clip, "--events", "-", "-o", event_file, "-y"]
    with event_file.open() as standard_input:
        result = subprocess.run(command, stdin=standard_input, capture_output=True, text=True, cwd=ROOT, check=False)
    assert "is one of the inputs" in result.stderr
    assert event_file.read_text() == "1,0.5"
