"""Decide the active area, which excludes letterbox and pillarbox bars, once for each shake within a shot.

The decision depends only on the shake and the source, so every preview range agrees with the full render.
"""

from collections.abc import Sequence

import numpy as np

from shakefx.analysis.frame_analyzer import FrameAnalyzer
from shakefx.analysis.scope import find_tolerance_stop
from shakefx.detectors.letterbox import BARS, BORDERS, BarWidths, decide_bars, get_window_frame_count
from shakefx.imaging.geometry import FrameGeometry
from shakefx.model import Rect, VideoInfo


def detect_active_areas(
    analyzer: FrameAnalyzer, shake_range: range, source_indices: Sequence[int], added_cuts: Sequence[int] = ()
) -> dict[int, Rect]:
    """Return the active area in display pixels of each of the sorted `source_indices` that has bars.

    They lie in `shake_range`. All frame numbers are source indices.
    """
    if not analyzer.measure_bars(source_indices)[:, BORDERS].any():
        return {}
    video_info = analyzer.results.source.video_info
    fps = float(video_info.fps)
    elapsed_range = range(shake_range.start, source_indices[-1] + 1)
    shot_starts = [shake_range.start, *_find_shot_starts(analyzer, elapsed_range, added_cuts)]
    active_areas: dict[int, Rect] = {}
    for start, next_start in zip(shot_starts, [*shot_starts[1:], None], strict=True):
        if next_start is not None and next_start <= source_indices[0]:
            continue
        # The decision depends on the shot's first frames, which may lie ahead.
        stop = next_start or min(max(start + get_window_frame_count(fps), elapsed_range.stop), shake_range.stop)
        if not analyzer.measure_bars(range(start, stop))[:, BARS].any():
            continue
        if stop > elapsed_range.stop:
            later_starts = _find_shot_starts(analyzer, range(shake_range.start, stop), added_cuts)
            stop = next((index for index in later_starts if index > start), stop)
        decision = decide_bars(analyzer.measure_bars(range(start, stop)), fps)
        active_area = to_active_area(video_info, decision.bars)
        active_areas |= {
            index: active_area for index in source_indices if start <= index < start + decision.frame_count
        }
    return active_areas


def to_active_area(video_info: VideoInfo, bars: BarWidths) -> Rect:
    """Return the rectangle within `bars`, in display pixels."""
    width, height = video_info.stored_size
    stored_rect = Rect(bars.left, bars.top, width - bars.left - bars.right, height - bars.top - bars.bottom)
    return to_display_rect(video_info, stored_rect)


def to_display_rect(video_info: VideoInfo, stored_rect: Rect) -> Rect:
    """Convert a rectangle from stored pixels to display pixels."""
    geometry = FrameGeometry.from_coded_frame(video_info, video_info.stored_size, video_info.pixel_layout)
    return geometry.to_display_rect(stored_rect)


def _find_shot_starts(analyzer: FrameAnalyzer, source_range: range, added_cuts: Sequence[int]) -> list[int]:
    """Return the sorted cuts after the first frame of `source_range`, which is the first of a shake.

    A boundary before `find_tolerance_stop` is classified only if the bars change at it.
    """
    opening_stop = find_tolerance_stop(analyzer.results.source.video_info, source_range.start)
    opening_range = range(source_range.start, min(opening_stop, source_range.stop))
    later_range = range(opening_range.stop, source_range.stop)
    analyzer.analyze_frames(source_range, later_range)
    opening_bars = analyzer.measure_bars(opening_range)[:, BARS]
    changed_indices = np.flatnonzero(np.diff(opening_bars, axis=0).any(axis=1)) + opening_range.start + 1
    cuts = analyzer.find_cuts([*changed_indices.tolist(), *later_range])
    return sorted({*cuts, *(cut for cut in added_cuts if cut in source_range[1:])})
