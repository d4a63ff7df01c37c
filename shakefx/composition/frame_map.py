"""Map output frames to source frames.

A variable-frame-rate recording can display one frame for seconds. To shake it during that timestamp gap, the output
duplicates it at the nominal rate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from shakefx.model import MIN_GAP_SECONDS, Event, VideoInfo
from shakefx.motion.camera_track import CameraTrack
from shakefx.settings.sections import SettingsTimeline


@dataclass(frozen=True)
class FrameMap:
    """The output's frames. Unless a shake overlaps a timestamp gap, each output index equals its source index."""

    video_info: VideoInfo  # with the output's frame times
    source_indices: NDArray[np.int64]  # by output index
    duplicate_offsets: NDArray[np.float64]  # by output index: seconds since the source frame, so 0 for no duplicate

    def get_output_index(self, source_index: int) -> int:
        """Return the index of the first output frame that displays the frame at `source_index`."""
        return int(np.searchsorted(self.source_indices, source_index))

    def to_output_range(self, source_range: range) -> range:
        """Return the output frames that display `source_range`, including duplicates."""
        return range(self.get_output_index(source_range.start), self.get_output_index(source_range.stop))

    def to_source_range(self, output_range: range) -> range:
        """Return the source frames that `output_range` displays. It must not be empty."""
        return range(int(self.source_indices[output_range[0]]), int(self.source_indices[output_range[-1]]) + 1)

    def to_source_indices(self, output_indices: Sequence[int] | NDArray[np.intp]) -> list[int]:
        """Return the source frames that `output_indices` display, sorted and each once."""
        source_indices: list[int] = np.unique(self.source_indices[np.asarray(output_indices, int)]).tolist()
        return source_indices

    def align_events(self, events: Sequence[Event]) -> list[Event]:
        """Move each event to its nearest output frame, so that `Event.frame` is an output index."""
        if not self.duplicate_offsets.any():
            return list(events)
        output_indices = [self.video_info.find_nearest_frame(event.time) for event in events]
        return [
            event._replace(frame=output_index, time=self.video_info.frame_times[output_index])
            for event, output_index in zip(events, output_indices, strict=True)
        ]


def fill_timestamp_gaps(source_info: VideoInfo) -> FrameMap:
    """Return the map in which every timestamp gap is filled with duplicates."""
    frame_count = source_info.frame_count
    repeat_counts = np.ones(frame_count, np.int64)
    durations = np.diff(source_info.frame_times, append=source_info.duration)
    for source_index in np.flatnonzero(durations >= MIN_GAP_SECONDS).tolist():
        repeat_counts[source_index] += source_info.count_gap_frames(source_index)
    if repeat_counts.max() == 1:
        return FrameMap(source_info, np.arange(frame_count), np.zeros(frame_count))

    source_indices = np.repeat(np.arange(frame_count), repeat_counts)
    duplicate_numbers = np.arange(len(source_indices)) - np.searchsorted(source_indices, source_indices)
    duplicate_offsets = duplicate_numbers / float(source_info.fps)
    return _create_frame_map(source_info, source_indices, duplicate_offsets)


def build_frame_map(source_info: VideoInfo, events: Sequence[Event], timeline: SettingsTimeline) -> FrameMap:
    """Fill every timestamp gap with duplicates, and then drop the duplicates that `events` leave unmodified."""
    filled_map = fill_timestamp_gaps(source_info)
    source_indices = filled_map.source_indices
    duplicate_offsets = filled_map.duplicate_offsets
    if not duplicate_offsets.any():
        return filled_map
    aligned_events = filled_map.align_events(events)
    is_modified = CameraTrack(aligned_events, filled_map.video_info, timeline).summary.is_modified
    follows_modified = np.roll(is_modified, 1)  # such a frame returns the image to rest
    is_needed = (duplicate_offsets == 0) | is_modified | follows_modified
    is_needed[[event.frame for event in aligned_events]] = True
    return _create_frame_map(source_info, source_indices[is_needed], duplicate_offsets[is_needed])


def _create_frame_map(
    source_info: VideoInfo, source_indices: NDArray[np.int64], duplicate_offsets: NDArray[np.float64]
) -> FrameMap:
    frame_times = np.array(source_info.frame_times)[source_indices] + duplicate_offsets
    return FrameMap(replace(source_info, frame_times=frame_times.tolist()), source_indices, duplicate_offsets)
