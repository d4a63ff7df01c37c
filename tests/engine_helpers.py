"""Run the compositor and the cut detector on small clips, without writing an output file."""

import numpy as np
from helpers import load_analyzed_composition, make_clip, render_composition

from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.frame_analyzer import FrameAnalyzer
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.probe import probe_media

WIDTH = 640
HEIGHT = 360
_RAMP_BASE_LEVEL = 20_000
_RAMP_LEVELS_PER_PIXEL = 50


def make_static_clip(directory, image, frame_count):
    """Encode `frame_count` copies of a gray or RGB image losslessly."""
    rgb_image = np.dstack([image] * 3) if image.ndim == 2 else image
    return make_clip(directory / "in.mkv", lambda _: rgb_image, frame_count, codec="ffv1")


def render_luma(video, hits, output_range, **options):
    composition = load_analyzed_composition(video, hits, output_range, **options)
    return [get_plane_views(frame)[0].astype(float) for frame in render_composition(composition, output_range)]


class CoordinateRamps:
    """Two clips whose samples encode their own x and y, so that rendering them shows where each pixel comes from."""

    def __init__(self, directory, frame_count=20, bar_px=0):
        y, x = np.indices((HEIGHT, WIDTH))
        self._output_range = range(frame_count)
        self._x_video = _make_ramp_clip(directory / "x.mkv", x, frame_count, bar_px)
        self._y_video = _make_ramp_clip(directory / "y.mkv", y, frame_count, bar_px)

    def render_source_x(self, hits, output_range=None, **options):
        """Return the source x of each output pixel, indexed by (frame, row, column)."""
        return self._render_coordinates(self._x_video, hits, output_range, options)

    def render_source_y(self, hits, output_range=None, **options):
        return self._render_coordinates(self._y_video, hits, output_range, options)

    def _render_coordinates(self, video, hits, output_range, options):
        levels = np.array(render_luma(video, hits, output_range or self._output_range, **options))
        return (levels - _RAMP_BASE_LEVEL) / _RAMP_LEVELS_PER_PIXEL


def _make_ramp_clip(path, coordinates, frame_count, bar_px):
    samples = (_RAMP_BASE_LEVEL + _RAMP_LEVELS_PER_PIXEL * coordinates).astype(np.uint16)
    samples[:bar_px] = samples[HEIGHT - bar_px :] = 0
    return make_clip(path, lambda _: samples, frame_count, codec="ffv1", form="gray16le")


def detect_cuts(video):
    """Return the source index of the first frame of each new shot."""
    source = probe_media(video)
    return FrameAnalyzer(DetectorResults(source)).find_cuts(range(len(source.timestamps)))
