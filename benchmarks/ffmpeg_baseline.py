"""Build FFmpeg commands that draw the same motion as shakefx."""

from pathlib import Path

import numpy as np

from shakefx.analysis.shot_analysis import analyze_composition
from shakefx.composition.composition import Composition, load_composition
from shakefx.project.project import open_project
from shakefx.ranges import find_runs
from shakefx.render.output_spec import OutputSpec
from shakefx.render.plan import make_plan
from shakefx.settings.encoding import Encoding

FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]
X264 = ["-c:v", "libx264", "-preset", "veryfast", "-crf", "18"]
X265 = ["-c:v", "libx265", "-preset", "veryfast", "-crf", "18", "-x265-params", "log-level=none"]
VP9 = ["-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", "5", "-row-mt", "1", "-b:v", "0", "-crf", "18"]
PRORES = ["-c:v", "prores_aw", "-profile:v", "3"]
_FRAMES_PER_FILTER = 120  # FFmpeg parses a filter's expressions again for every frame, so they are kept short


def load_analyzed_composition(video: Path | str, events: object) -> Composition:
    return analyze_composition(load_composition(open_project(video, events)))


def get_our_encoder_options(composition: Composition, output: Path) -> list[str]:
    """Return FFmpeg options for exactly the encoder and settings that shakefx would use."""
    config = make_plan(composition, OutputSpec(output), Encoding()).video.encoder_config
    options = ["-c:v", config.name]
    for key, value in config.options.items():
        options += [f"-{key}", value]
    return options


def build_perspective_filter(
    composition: Composition, output_range: range, scale: float = 1, interpolation: str = "cubic"
) -> str:
    """Return FFmpeg's fastest filter graph for the motion. It is disabled on frames at rest."""
    samples = composition.camera_track.evaluate(output_range)
    width, height = composition.source.video_info.display_size
    corners = np.linalg.inv(samples.matrices) @ [[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]] * scale
    filters = []
    for run in find_runs(samples.is_modified):
        for start in range(0, len(run), _FRAMES_PER_FILTER):
            chunk = run[start : start + _FRAMES_PER_FILTER]
            coordinates = ":".join(
                f"{axis_name}{corner}='{_build_lookup(corners[:, axis, corner], chunk)}'"
                for corner in range(4)
                for axis, axis_name in enumerate("xy")
            )
            enable = f"enable='between(n,{chunk[0]},{chunk[-1]})'"
            filters.append(f"perspective={coordinates}:interpolation={interpolation}:eval=frame:{enable}")
    return ",".join(filters) or "null"


def write_filter_script(graph: str, path: Path) -> list[str]:
    """Write a graph that is too long for a command line to `path`, and return the options that read it."""
    path.write_text(graph)
    return ["-/filter:v", str(path)]


def _build_lookup(values: np.ndarray, indices: range) -> str:
    """Return an expression that selects the current frame's value by binary search."""
    if len(indices) == 1:
        return f"{values[indices[0]]:.3f}"
    half = len(indices) // 2  # the filter's `in` counts from 1
    lower = _build_lookup(values, indices[:half])
    upper = _build_lookup(values, indices[half:])
    return f"if(lte(in,{indices[half]}),{lower},{upper})"
