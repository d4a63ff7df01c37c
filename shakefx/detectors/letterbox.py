"""Detect letterbox, pillarbox and padding bars.

False bars crop and smear the image, so bars need a straight edge, a filled active area, and several frames that
agree. Widths are in stored pixels.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from shakefx.detectors import Array
from shakefx.model import PixelLayout

_SAMPLE_WINDOW_SECONDS = 2
_SAMPLE_COUNT = 12
_MIN_AGREEMENT = 0.75  # of the samples that have an edge on one side

# Levels are 8-bit, and relative to black or to a bar's own level.
_BAR_LEVEL = 3  # the maximum mean of a line of a bar
_RINGING_LEVEL = 24  # the maximum sample of such a line
_CONTENT_LEVEL = 5
# Fractions of the samples in a line that exceed _CONTENT_LEVEL.
_MAX_BORDER_COVERAGE = 0.1
_MIN_EDGE_COVERAGE = 0.3
_MIN_UNPAIRED_EDGE_COVERAGE = 0.7
# Fractions of the frame's side.
_MAX_BAR_FRACTION = 0.42
_MAX_TEXT_FRACTION = 1 / 12  # a subtitle on a bar is thinner
_MAX_HUD_STRIP_FRACTION = 0.12

_MIN_BAR_PX = 2
_TRANSITION_PX = 3  # scaling and compression blur a bar's edge over this many lines
_FIRST_LINE_LEVEL_RATIO = 0.6  # of the level after the transition
_MIN_STEP_RATIO = 0.35  # of the content's level near the edge. A glow around a title rises gradually.
_SAMPLES_PER_LINE = 128
_MIN_FILL = 0.6  # of the active area
_MAX_BLACK_LINE_FRACTION = 0.02  # across the active area, where a title has gaps between its letters
_MIN_ACTIVE_FRACTION = 0.5  # of the frame, unless the bars are one symmetric pair
_MIN_ASPECT_RATIO = 0.4  # just under 9:21
_MAX_ASPECT_RATIO = 3.7  # just over 32:9


class BarWidths(NamedTuple):
    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0


class BarMeasurement(NamedTuple):
    bars: BarWidths  # all zero unless this frame has strong evidence of bars
    borders: BarWidths  # the depth without content, in any uniform color, since a flash also covers the bars


# The indices of those fields, in an array of measurements with the shape (frame, field, side).
BARS = 0
BORDERS = 1


class BarDecision(NamedTuple):
    bars: BarWidths
    frame_count: int  # from the first frame until content appears within the bars


def measure_bars(planes: Sequence[Array], layout: PixelLayout) -> BarMeasurement:
    """Measure the bars and borders of one frame. A frame with alpha has none."""
    if layout.has_alpha:
        return BarMeasurement(BarWidths(), BarWidths())
    planes = planes[:3] if layout.family == "gbr" else planes[:1]
    height, width = planes[0].shape
    rows = [plane[:, :: max(width // _SAMPLES_PER_LINE, 1)] for plane in planes]
    columns = [plane[:: max(height // _SAMPLES_PER_LINE, 1)].T for plane in planes]
    top, top_border, bottom, bottom_border = _measure_axis(rows, layout)
    left, left_border, right, right_border = _measure_axis(columns, layout)
    bars = BarWidths(top, bottom, left, right)
    if any(bars) and not _is_active_area(planes, layout, bars):
        bars = BarWidths()
    return BarMeasurement(bars, BarWidths(top_border, bottom_border, left_border, right_border))


def get_window_frame_count(fps: float) -> int:
    """Return the look-ahead of `decide_bars`."""
    return max(round(_SAMPLE_WINDOW_SECONDS * fps), 2)


def decide_bars(measurements: Array, fps: float) -> BarDecision:
    """Decide the bars of consecutive frames of one shot, from samples of its first seconds."""
    window = measurements[: get_window_frame_count(fps)]
    indices = np.unique(np.linspace(0, len(window) - 1, _SAMPLE_COUNT).astype(int))
    samples = window[indices, BARS]
    min_sample_count = min(2, len(samples))
    bars = BarWidths(*(_find_consensus(widths[widths > 0], min_sample_count) for widths in samples.T))
    min_borders = [max(bar - _TRANSITION_PX, 1) if bar else 0 for bar in bars]
    has_content_in_bars = (measurements[:, BORDERS] < min_borders).any(axis=1)
    frame_count = int(has_content_in_bars.argmax()) if has_content_in_bars.any() else len(measurements)
    # Unequal bars that disappear so soon were scenery. Symmetric ones ended at a transition that is not a hard cut.
    is_symmetric = _is_symmetric_pair(bars.top, bars.bottom) and _is_symmetric_pair(bars.left, bars.right)
    if not any(bars) or (frame_count < len(window) and not is_symmetric):
        return BarDecision(BarWidths(), 0)
    return BarDecision(bars, frame_count)


def _find_consensus(widths: Array, min_sample_count: int) -> int:
    """Return the width on which the samples agree, or 0."""
    if not widths.size:
        return 0
    median = int(np.sort(widths)[len(widths) // 2])
    agreeing_count = np.count_nonzero(np.abs(widths - median) < _TRANSITION_PX)
    return median if agreeing_count >= max(min_sample_count, _MIN_AGREEMENT * len(widths)) else 0


def _is_symmetric_pair(first_px: int, last_px: int) -> bool:
    return abs(first_px - last_px) <= min(first_px, last_px, 2 + first_px // 25)


def _to_levels(planes: Sequence[Array], layout: PixelLayout) -> Array:
    """Convert samples to 8-bit levels above black."""
    shift = layout.bit_depth - 8
    samples = np.ascontiguousarray(reduce(np.maximum, planes))
    levels: Array = (samples >> shift if shift else samples).astype(np.int16) - (layout.black_level >> shift)
    return levels


def _measure_axis(planes: Sequence[Array], layout: PixelLayout) -> tuple[int, int, int, int]:
    """Return the bar and the border before the first line of content, then those after the last."""
    outer_lines = _to_levels([plane[[0, -1]] for plane in planes], layout)
    if not any(map(_is_uniform, outer_lines)):
        return 0, 0, 0, 0
    lines = _to_levels(planes, layout)
    first_bar = _find_bar_edge(lines)
    last_bar = _find_bar_edge(lines[::-1])
    first_border = max(_measure_border(lines), first_bar)
    last_border = max(_measure_border(lines[::-1]), last_bar)
    if not _is_symmetric_pair(first_bar, last_bar):
        first_bar = first_bar if _is_unpaired_bar(lines, first_bar) else 0
        last_bar = last_bar if _is_unpaired_bar(lines[::-1], last_bar) else 0
    return first_bar, first_border, last_bar, last_border


def _compute_coverage(lines: Array, background_level: int = 0) -> Array:
    """Return the fraction of each line that differs from `background_level`. Levels below black count as black."""
    is_content = lines > background_level + _CONTENT_LEVEL
    if background_level > _CONTENT_LEVEL:
        is_content |= lines < background_level - _CONTENT_LEVEL
    # Counting packed bits is five times as fast as a mean of booleans.
    coverage: Array = np.bitwise_count(np.packbits(is_content, axis=-1)).sum(axis=-1) / lines.shape[-1]
    return coverage


def _compute_background_level(line: Array) -> int:
    return max(int(np.sort(line)[len(line) // 2]), 0)


def _is_uniform(line: Array) -> bool:
    return bool(_compute_coverage(line, _compute_background_level(line)) <= _MAX_BORDER_COVERAGE)


def _find_black_lines(lines: Array) -> Array:
    is_black: Array = lines.max(axis=1) <= _RINGING_LEVEL
    is_black[is_black] = lines[is_black].sum(axis=1, dtype=np.int32) <= _BAR_LEVEL * lines.shape[1]
    return is_black


def _measure_border(lines: Array) -> int:
    """Count the lines before the first run of content that is deeper than text."""
    if not _is_uniform(lines[0]):
        return 0
    coverage = _compute_coverage(lines, _compute_background_level(lines[0]))
    empty_indices = np.flatnonzero(coverage < _MIN_EDGE_COVERAGE)
    precedes_content = np.diff(empty_indices, append=2 * len(lines)) > len(lines) * _MAX_TEXT_FRACTION
    return int(empty_indices[precedes_content][0]) + 1


def _find_bar_edge(lines: Array) -> int:
    """Return the index of the first line of content after a black bar with a straight edge, or 0."""
    if not _find_black_lines(lines[:1])[0]:
        return 0
    is_black = _find_black_lines(lines)
    is_content = _compute_coverage(lines) >= _MIN_EDGE_COVERAGE
    text_px = int(len(lines) * _MAX_TEXT_FRACTION)
    for edge in (np.flatnonzero(is_black[:-1] & ~is_black[1:]) + 1).tolist():
        if edge > len(lines) * _MAX_BAR_FRACTION or is_content[:edge].mean() >= 0.5:
            break
        transition = slice(edge, edge + _TRANSITION_PX + 1)
        if is_content[transition][-1] and not is_black[edge : edge + text_px].any():
            means = lines[transition].mean(axis=1)
            width = edge + int(np.argmax(means >= _FIRST_LINE_LEVEL_RATIO * means[-1]))
            is_step = means[-1] >= _MIN_STEP_RATIO * lines[edge : edge + max(text_px, 1)].mean()
            return width if is_step and width >= _MIN_BAR_PX else 0
    return 0


def _is_unpaired_bar(lines: Array, width: int) -> bool:
    """Check a bar that has no equal opposite it, and so could be a black sky with sprites above a floor."""
    if not width or _compute_coverage(lines[width : width + _TRANSITION_PX]).max() < _MIN_UNPAIRED_EDGE_COVERAGE:
        return False
    is_empty = _find_black_lines(lines[: max(width - _TRANSITION_PX, 1)]).all()
    return bool(is_empty) or width <= len(lines) * _MAX_HUD_STRIP_FRACTION


def _is_active_area(planes: Sequence[Array], layout: PixelLayout, bars: BarWidths) -> bool:
    """Return whether `bars` enclose an image, and not a title, a logo or an outline on black."""
    height, width = planes[0].shape
    step = max(min(height, width) // _SAMPLES_PER_LINE, 1)
    area = [plane[bars.top : height - bars.bottom, bars.left : width - bars.right] for plane in planes]
    area_height, area_width = area[0].shape
    aspect_ratio = area_width / area_height
    min_aspect_ratio = min(_MIN_ASPECT_RATIO, 0.9 * width / height)
    max_aspect_ratio = max(_MAX_ASPECT_RATIO, 1.1 * width / height)
    if not min_aspect_ratio <= aspect_ratio <= max_aspect_ratio:
        return False
    is_letterbox = _is_symmetric_pair(bars.top, bars.bottom) and not (bars.left or bars.right)
    is_pillarbox = _is_symmetric_pair(bars.left, bars.right) and not (bars.top or bars.bottom)
    if not (is_letterbox or is_pillarbox) and area[0].size < _MIN_ACTIVE_FRACTION * width * height:
        return False
    is_content = _to_levels([plane[::step, ::step] for plane in area], layout) > _CONTENT_LEVEL
    black_line_fraction = max(1 - is_content.any(axis=axis).mean() for axis in (0, 1))
    return bool(is_content.mean() >= _MIN_FILL and black_line_fraction <= _MAX_BLACK_LINE_FRACTION)
