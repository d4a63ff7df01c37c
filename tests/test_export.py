"""Exported keyframes equal the camera track. MLT and Blender render them, and the other formats are parsed."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from helpers import decode_arrays, make_clip, make_texture
from programs import require_program

import shakefx
from shakefx import Encoding, load_settings
from shakefx.exports.writers import EXPORT_FORMATS

NTSC_FPS = Fraction(30000, 1001)
WIDTH = 640
HEIGHT = 360
FRAME_COUNT = 70
HITS = ["3f=0.9", {"time": "50f", "trauma": "shotgun"}]
SPECIAL_NAME = "a&b <c> 'd' 爆.mp4"
if os.name == "nt":
    SPECIAL_NAME = re.sub(r'[<>:"|?*\\]', "", SPECIAL_NAME)


@pytest.fixture(scope="module")
def static_clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "in.mp4"
    return make_clip(path, lambda _: make_texture(WIDTH, HEIGHT), FRAME_COUNT, NTSC_FPS, sound=np.zeros(96000))


@pytest.fixture
def video(static_clip, tmp_path):
    """A copy of `static_clip`, with a name that needs escaping."""
    return shutil.copyfile(static_clip, tmp_path / SPECIAL_NAME)


def render_reference_images(video):
    """Return the gray frames that `apply` renders with the zoom that an export uses to hide the edges."""
    report = shakefx.apply(video, HITS, settings=load_settings(edges="zoom"), encoding=Encoding("lossless"))
    return decode_arrays(report.output, "gray")


def measure_max_corner_error(expected_images, actual_images):
    """Align each pair of images, and return the largest displacement of a corner in pixels."""
    corners = np.array([[0, WIDTH, WIDTH, 0], [0, 0, HEIGHT, HEIGHT], [1, 1, 1, 1]])
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)
    errors_px = []
    for expected, actual in zip(expected_images, actual_images, strict=True):
        identity = np.eye(2, 3, dtype=np.float32)
        _, matrix = cv2.findTransformECC(
            np.float32(expected), np.float32(actual), identity, cv2.MOTION_AFFINE, criteria
        )
        errors_px.append(np.linalg.norm(matrix @ corners - corners[:2], axis=0).max())
    return max(errors_px)


def export_text(video, program):
    return shakefx.export(video, HITS, program=program).output.read_text(encoding="utf-8")


@pytest.mark.slow
def test_melt_renders_the_same_motion_as_apply(video, tmp_path):
    project_path = shakefx.export(video, HITS, program="shotcut").output
    assert export_text(video, "kdenlive") == project_path.read_text(encoding="utf-8")
    output = tmp_path / "melt.mkv"
    command = [
        require_program("melt"),
        "-quiet",
        project_path,
        "-consumer",
        f"avformat:{output}",
        "vcodec=ffv1",
        "an=1",
    ]
    subprocess.run(command, check=True, capture_output=True, env=os.environ | {"QT_QPA_PLATFORM": "offscreen"})
    assert measure_max_corner_error(render_reference_images(video), decode_arrays(output, "gray")) < 1


BLENDER_DRIVER = """
import runpy, sys, warnings
import bpy

video, script, output_prefix, fps, start_frame, uses_sequencer_scene = sys.argv[1:]
active_scene = scene = bpy.context.scene
camera = active_scene.camera
if uses_sequencer_scene == "True" and bpy.app.version >= (5,):
    scene = bpy.context.workspace.sequencer_scene = bpy.data.scenes.new("Edit")
render = scene.render
render.resolution_x = 640
render.resolution_y = 360
render.resolution_percentage = 100
render.fps = int(fps)
render.fps_base = 1.001
render.filepath = output_prefix
editor = scene.sequence_editor_create()
editor.active_strip = editor.strips.new_movie("clip", video, 1, int(start_frame))
with warnings.catch_warnings(action="error"):
    runpy.run_path(script)
assert active_scene.camera == camera
scene.view_settings.view_transform = "Standard"
scene.frame_start = int(start_frame)
scene.frame_step = int(fps) // 30
scene.frame_end = scene.frame_start + 11 * scene.frame_step
bpy.ops.render.render(animation=True, scene=scene.name)
"""


@pytest.mark.skipif("SHAKEFX_TEST_BPY" not in os.environ, reason="set SHAKEFX_TEST_BPY to a Python that has bpy")
@pytest.mark.parametrize(("fps", "start_frame", "uses_sequencer_scene"), [(30, 1, False), (30, 9, True), (60, 9, True)])
def test_blender_renders_the_same_motion_as_apply(static_clip, tmp_path, fps, start_frame, uses_sequencer_scene):
    video = static_clip.copy_into(tmp_path)
    script = shakefx.export(video, HITS, program="blender").output
    arguments = map(str, [video, script, tmp_path / "f", fps, start_frame, uses_sequencer_scene])
    subprocess.run([os.environ["SHAKEFX_TEST_BPY"], "-c", BLENDER_DRIVER, *arguments], check=True)
    actual = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(tmp_path.glob("f*.png"))]
    assert measure_max_corner_error(render_reference_images(video)[:12], actual) < 1


class ParsedKeyframes(NamedTuple):
    """The keyframes of an exported file, in the units of the track table."""

    frame_indices: Sequence
    x_px: Sequence
    y_px: Sequence
    roll_deg: Sequence
    zoom: Sequence


def parse_after_effects(text):
    assert "Units Per Second\t29.97" in text
    blocks = re.findall(r"Transform\t(\w+)\r?\n.*\n((?:\t\d.*\n)+)", text)
    rows = {name: np.array([line.split() for line in block.splitlines()], float) for name, block in blocks}
    frame_indices, x, y, _ = rows["Position"].T
    return ParsedKeyframes(
        frame_indices=frame_indices,
        x_px=x - WIDTH / 2,
        y_px=y - HEIGHT / 2,
        roll_deg=rows["Rotation"][:, 1],
        zoom=rows["Scale"][:, 1] / 100,
    )


def parse_xmeml(text):
    root = ElementTree.fromstring(text)
    assert root.findtext("sequence/rate/timebase") == "30"
    assert root.findtext("sequence/rate/ntsc") == "TRUE"
    assert unquote(root.findtext(".//pathurl")).endswith(SPECIAL_NAME)

    def read_values(parameter_id, value_path):
        keyframes = root.iterfind(f".//parameter[parameterid='{parameter_id}']/keyframe")
        return np.array([keyframe.findtext(value_path) for keyframe in keyframes], float)

    return ParsedKeyframes(
        frame_indices=read_values("center", "when"),
        x_px=WIDTH * read_values("center", "value/horiz"),
        y_px=HEIGHT * read_values("center", "value/vert"),
        roll_deg=read_values("rotation", "value"),
        zoom=read_values("scale", "value") / 100,
    )


def parse_fcpxml(text):
    root = ElementTree.fromstring(text)
    assert root.find(".//asset").get("name") + ".mp4" == SPECIAL_NAME
    keyframes = {parameter.get("name"): list(parameter.iter("keyframe")) for parameter in root.iter("param")}
    assert list(keyframes) == ["position", "scale", "rotation"]

    def read_components(name):
        return np.array([keyframe.get("value").split() for keyframe in keyframes[name]], float).T

    x_percent, y_percent = read_components("position")
    zoom, _ = read_components("scale")
    (rotation,) = read_components("rotation")
    seconds = [Fraction(keyframe.get("time").removesuffix("s")) for keyframe in keyframes["position"]]
    return ParsedKeyframes(
        frame_indices=[time * NTSC_FPS for time in seconds],
        x_px=HEIGHT / 100 * x_percent,
        y_px=-HEIGHT / 100 * y_percent,
        roll_deg=-rotation,
        zoom=zoom,
    )


FUSION_EVALUATOR = """
local function identity(value) return value or identity end
setmetatable(_G, {__index = function() return identity end})
local tools = (SETTING).Tools
local inputs = tools.Shake.Inputs
comp = {GlobalStart = -TRIM}
Point = function(x, y) return {x, y} end
self = {}
function self:GetValue(name, frame)
  assert(tools.Shake.UserControls[name])
  local key = tools[inputs[name].SourceOp].KeyFrames[frame]
  return key and key[1]
end
local function evaluate(name) return load("return " .. inputs[name].Expression)() end
for frame = 0, 69 - TRIM do
  time = frame
  if evaluate("Size") then
    local center = evaluate("Center")
    print(frame, 640 * (center[1] - 0.5), 360 * (0.5 - center[2]), -evaluate("Angle"), evaluate("Size"))
  end
end
"""


def evaluate_fusion_setting(text, trimmed_frame_count=0):
    """Evaluate the Transform's expressions on each composition frame that has a keyframe."""
    code = FUSION_EVALUATOR.replace("TRIM", str(trimmed_frame_count)).replace("SETTING", text)
    process = subprocess.run([require_program("lua5.4"), "-"], input=code, text=True, capture_output=True, check=True)
    return ParsedKeyframes(*np.array([line.split() for line in process.stdout.splitlines()], float).T)


def test_resolve_keyframes_follow_a_trimmed_clip(video):
    trimmed_frame_count = 37
    keyframes = evaluate_fusion_setting(export_text(video, "resolve"), trimmed_frame_count)
    assert keyframes.frame_indices[np.flatnonzero(keyframes.x_px)[0]] == 50 - trimmed_frame_count
    actual = np.interp(range(FRAME_COUNT - trimmed_frame_count), keyframes.frame_indices, keyframes.x_px)
    assert actual == pytest.approx(shakefx.track(video, HITS).columns["x_px"][trimmed_frame_count:], abs=1e-3)


@pytest.mark.parametrize(
    ("program", "parse_keyframes", "edges"),
    [
        ("after-effects", parse_after_effects, "zoom"),
        ("premiere", parse_xmeml, "zoom"),
        ("final-cut", parse_fcpxml, "zoom"),
        ("resolve", evaluate_fusion_setting, "mirror"),
    ],
)
def test_interpolated_keyframes_equal_the_track_and_skip_frames_at_rest(video, program, parse_keyframes, edges):
    keyframes = parse_keyframes(export_text(video, program))
    columns = shakefx.track(video, HITS, settings=load_settings(edges=edges)).columns
    for name in ("x_px", "y_px", "roll_deg", "zoom"):
        actual = np.interp(range(FRAME_COUNT), np.array(keyframes.frame_indices, float), getattr(keyframes, name))
        assert actual == pytest.approx(columns[name], abs=1e-3)
    assert set(keyframes.frame_indices).isdisjoint(range(40, 45))


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that accepts any byte in a name")
@pytest.mark.parametrize("program", ["premiere", "final-cut", "shotcut", "kdenlive"])
@pytest.mark.parametrize(
    ("relative_path", "is_storable"),
    [("a\x01b.mp4", False), ("\x1b/a.mp4", False), ("a.mp4\x0c", False), ("a\uffff.mp4", False), ("a\r\tb.mp4", True)],
)
def test_xml_is_valid_for_a_path_with_control_characters(tmp_path, program, relative_path, is_storable):
    video = tmp_path / relative_path
    video.parent.mkdir(exist_ok=True)
    make_clip(tmp_path / "in.mp4", frames=3).rename(video)
    result = shakefx.export(video, ["0=1"], program=program)
    root = ElementTree.parse(result.output).getroot()
    if root.tag == "mlt":
        assert (root.findtext("producer[@id='clip']/property[@name='resource']") == str(video)) == is_storable
        assert any("XML cannot store" in warning for warning in result.warnings) != is_storable
    else:
        assert unquote(root.findtext(".//pathurl") or root.find(".//media-rep").get("src")).endswith(str(video))


def test_final_cut_keyframes_start_at_the_source_timecode(tmp_path):
    video = make_clip(tmp_path / "in.mov", fps=25, tags={"timecode": "01:00:00:00"})
    root = ElementTree.parse(shakefx.export(video, ["1f=1"], program="final-cut").output)
    assert root.find(".//asset").get("start") == root.find(".//keyframe").get("time") == "90000/25s"


@pytest.mark.parametrize("program", EXPORT_FORMATS)
def test_export_prints_instructions_and_omitted_effects_and_never_writes_an_event_file(cli, clip, program):
    export_format = EXPORT_FORMATS[program]
    result = cli("export", clip, "--for", program, "--hit", "1=parry", "--keep", "0,0,9,9", "--max-yaw", "2deg")
    result.assert_stderr_contains(0, "hit-stop, flash, 3D", "keep")
    assert result.stdout.splitlines()[1] == export_format.how_to_import
    cli("track", clip).assert_stderr_contains(1, "no event file")
    if export_format.suffix not in (".py", ".setting"):
        result = cli("export", clip, "--for", program, "--hit", 1, "-o", f"clip{export_format.suffix}")
        result.assert_stderr_contains(2, "would be read as a sidecar file")
