"""Detect opaque panels along the edges in one image, which needs no camera motion.

A panel spans a whole side, ends in a straight line, has a flat background, and shows text. The ground of a level may
have the first three.
"""

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.hud.elements import has_text
from shakefx.detectors.hud.samples import STATIC_EDGE, build_edge_map, compute_gradients
from shakefx.detectors.hud.shapes import get_slices
from shakefx.model import Rect

# Fractions of the side.
_MIN_DEPTH = 0.03
_MAX_DEPTH = 0.28
_MIN_LINE_COVERAGE = 0.92
# Differences are sums over the channels, in 8-bit levels.
_MIN_LINE_DIFFERENCE = 12
_MAX_BACKGROUND_DIFFERENCE = 12
_MIN_BACKGROUND_FRACTION = 0.6
_LINE_WIDTH_PX = 2
_SAMPLE_STEP_PX = 4


def find_panels(image: Array, area: Rect) -> list[Rect]:
    """Return the panels along the edges of the active `area`."""
    x, y, width, height = area
    samples = image[get_slices(area)]
    transposed = samples.swapaxes(0, 1)
    candidates = []
    if depth := _measure_depth(samples):
        candidates.append(Rect(x, y, width, depth))
    if depth := _measure_depth(samples[::-1]):
        candidates.append(Rect(x, area.bottom - depth, width, depth))
    if depth := _measure_depth(transposed):
        candidates.append(Rect(x, y, depth, height))
    if depth := _measure_depth(transposed[::-1]):
        candidates.append(Rect(area.right - depth, y, depth, height))
    return [rect for rect in candidates if _shows_text(image, rect)]


def _measure_depth(samples: Array) -> int:
    """Return the rows of the deepest flat strip at the top that ends in a line, or 0."""
    rows = samples[: round(_MAX_DEPTH * len(samples)) + _LINE_WIDTH_PX, ::_SAMPLE_STEP_PX].astype(np.int16)
    differences = np.abs(rows[_LINE_WIDTH_PX:] - rows[:-_LINE_WIDTH_PX]).sum(axis=2)
    is_line = (differences >= _MIN_LINE_DIFFERENCE).mean(axis=1) >= _MIN_LINE_COVERAGE
    for row in reversed(np.flatnonzero(is_line).tolist()):
        depth = row + 1
        if depth < _MIN_DEPTH * len(samples):
            break
        background = np.median(rows[:depth].reshape(-1, rows.shape[2]), axis=0)
        is_background = np.abs(rows[:depth] - background).sum(axis=2) <= _MAX_BACKGROUND_DIFFERENCE
        # A border may lie between the background and the line, but no thick band of another color.
        has_band = cv2.erode((~is_background.any(axis=1)).view(np.uint8), np.ones((5, 1), np.uint8)).any()
        if is_background.mean() >= _MIN_BACKGROUND_FRACTION and not has_band:
            return depth
    return 0


def _shows_text(image: Array, rect: Rect) -> bool:
    gradients = compute_gradients(image[get_slices(rect)])
    directions = np.zeros(image.shape[:2], np.uint8)
    directions[get_slices(rect)] = build_edge_map(gradients, gradients) & STATIC_EDGE
    return has_text(directions)
