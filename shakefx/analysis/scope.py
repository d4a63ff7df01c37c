"""Select the frames that must be analyzed to render an output range exactly."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from shakefx.composition.composition import Composition
from shakefx.detectors.letterbox import get_window_frame_count
from shakefx.model import ShotAnalysis, VideoInfo
from shakefx.motion.interruptions import CUT_TOLERANCE_SECONDS
from shakefx.ranges import IndexArray, select_in_range, select_overlapping

_INITIAL_LOOK_BACK_SECONDS = 2
_MAX_SHAKE_SECONDS = 20  # A longer shake counts as several, which bounds the look-back for its bars.


class AnalysisScope(NamedTuple):
    """It follows from the camera track without cuts, since a cut can only end motion. Every list is sorted."""

    modified_output_indices: IndexArray  # in the requested range
    shake_ranges: list[range]  # of each shake that includes any of those, from its first modified frame to its last
    bar_source_indices: list[int]  # the frames whose bars must be measured
    boundary_source_indices: list[int]  # the frames at which a cut would alter a requested frame
    # The source frames after the requested range, and their boundaries, that a decision on bars may need.
    look_ahead_range: range
    look_ahead_boundary_range: range


def find_analysis_scope(composition: Composition, output_range: range) -> AnalysisScope:
    """Return what must be analyzed to render `output_range`. `composition` must have no analysis."""
    frame_map = composition.frame_map
    detects_bars = composition.settings.area == "auto"
    modified_indices = np.flatnonzero(composition.camera_track.get_modified_mask(output_range)) + output_range.start
    shake_ranges: list[range] = []
    boundary_indices: list[int] = []
    for active_range in select_overlapping(composition.camera_track.active_ranges, output_range):
        if not (requested_indices := select_in_range(modified_indices, active_range)).size:
            continue
        if detects_bars or composition.detects_hud:
            shake_ranges += _iter_shake_ranges(composition, active_range, requested_indices)
        if detects_bars or composition.settings.cuts == "stop":  # Bars end at a cut even where the shake does not.
            start = _find_first_boundary(composition, active_range, output_range.start)
            # A cut just after a frame limits its motion blur.
            boundary_indices += range(start, min(int(requested_indices[-1]) + 2, active_range.stop))

    look_ahead_range = range(0)
    look_ahead_boundary_range = range(0)
    if shake_ranges and detects_bars:
        source_info = composition.source.video_info
        last_shake_range = frame_map.to_source_range(shake_ranges[-1])
        start = int(frame_map.source_indices[modified_indices[-1]]) + 1
        stop = min(start + get_window_frame_count(float(source_info.fps)), last_shake_range.stop)
        look_ahead_range = range(start, stop)
        look_ahead_boundary_range = range(max(start, find_tolerance_stop(source_info, last_shake_range.start)), stop)
    return AnalysisScope(
        modified_output_indices=modified_indices,
        shake_ranges=shake_ranges,
        bar_source_indices=frame_map.to_source_indices(modified_indices) if detects_bars else [],
        boundary_source_indices=frame_map.to_source_indices(boundary_indices),
        look_ahead_range=look_ahead_range,
        look_ahead_boundary_range=look_ahead_boundary_range,
    )


def find_tolerance_stop(video_info: VideoInfo, start_index: int) -> int:
    """Return the first frame that is more than CUT_TOLERANCE_SECONDS after a shake's first frame.

    To classify an earlier boundary would require decoding the frames before the shake, and so often a whole GOP.
    """
    return bisect_right(video_info.frame_times, video_info.frame_times[start_index] + CUT_TOLERANCE_SECONDS)


def _iter_shake_ranges(composition: Composition, active_range: range, requested_indices: IndexArray) -> Iterator[range]:
    max_frame_count = max(round(_MAX_SHAKE_SECONDS * composition.video_info.fps), 1)
    for offset in np.unique((requested_indices - active_range.start) // max_frame_count * max_frame_count).tolist():
        part = active_range[offset : offset + max_frame_count]
        modified_offsets = np.flatnonzero(composition.camera_track.get_modified_mask(part))
        yield part[int(modified_offsets[0]) : int(modified_offsets[-1]) + 1]


def _find_first_boundary(composition: Composition, active_range: range, first_output_index: int) -> int:
    """Return the first frame of `active_range` at which a cut could alter the frames from `first_output_index` on.

    A cut just after the first event ends nothing but hit-stop.
    """
    events = composition.camera_track.events
    start = active_range.start
    tolerance_stop = find_tolerance_stop(composition.video_info, start)
    first_event_index = bisect_left(events, start, key=lambda event: event.frame)
    opening_events = events[first_event_index : bisect_left(events, tolerance_stop, key=lambda event: event.frame)]
    if opening_events and opening_events[0].frame == start and not any(event.freeze for event in opening_events):
        start = tolerance_stop
    if first_output_index <= start or composition.settings.cuts != "stop":
        return max(start, first_output_index)
    return _find_look_back_start(composition, first_output_index, start)


def _find_look_back_start(composition: Composition, output_index: int, min_index: int) -> int:
    """Return an index, at least `min_index`, so early that no cut before it could alter the frames from `output_index`.

    One exists because trauma becomes independent of its history whenever it reaches 0 or its maximum.
    """
    single_frame_range = range(output_index, output_index + 1)
    uncut_motion = composition.camera_track.evaluate(single_frame_range)
    look_back_frames = _INITIAL_LOOK_BACK_SECONDS * float(composition.video_info.fps)
    while (start_index := round(output_index - look_back_frames)) > min_index:
        cut_track = composition.camera_track.with_analysis(ShotAnalysis(cuts=[start_index]))
        cut_motion = cut_track.evaluate(single_frame_range)
        if (
            cut_motion.trauma == uncut_motion.trauma
            and cut_motion.displayed_index == uncut_motion.displayed_index
            and cut_motion.max_displacement_px == uncut_motion.max_displacement_px
        ):
            return start_index
        look_back_frames *= 2
    return min_index
