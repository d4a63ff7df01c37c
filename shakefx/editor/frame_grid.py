"""The frames that the page counts: those of the source, and duplicates at the nominal rate in each timestamp gap."""

from bisect import bisect_right

from shakefx.composition.composition import Composition
from shakefx.composition.frame_map import fill_timestamp_gaps
from shakefx.errors import UsageError
from shakefx.model import VideoInfo

_TIME_TOLERANCE_SECONDS = 1e-6


class FrameGrid:
    """Converts a grid index. Unlike an output index, it does not depend on the hits.

    Attributes:
        constant_frame_map: That of every composition, if the source has no timestamp gap.
    """

    def __init__(self, source_info: VideoInfo) -> None:
        frame_map = fill_timestamp_gaps(source_info)
        self.video_info = frame_map.video_info
        self.source_indices: list[int] = frame_map.source_indices.tolist()
        self.constant_frame_map = None if frame_map.duplicate_offsets.any() else frame_map
        self._source_info = source_info

    def get_time(self, grid_index: int) -> float:
        frame_count = self.video_info.frame_count
        if not 0 <= grid_index < frame_count:
            raise UsageError(f"Frame {grid_index} is out of range: expected 0 to {frame_count - 1}.")
        return self.video_info.frame_times[grid_index]

    def find_index(self, time: float) -> int:
        """Return the grid index on which a hit at `time` starts."""
        return self.video_info.find_nearest_frame(self._source_info.snap_to_frame(time)[1])

    def to_output_index(self, composition: Composition, grid_index: int) -> int:
        """Return the output frame that is on screen at a grid index."""
        time = self.get_time(grid_index) + _TIME_TOLERANCE_SECONDS
        return bisect_right(composition.video_info.frame_times, time) - 1

    def from_output_index(self, composition: Composition, output_index: int) -> int:
        return self.video_info.find_nearest_frame(composition.video_info.frame_times[output_index])
