"""The presentation timestamps of a video's frames, and their conversion to other time bases."""

import math
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

NO_TIMESTAMP = -(2**63)  # FFmpeg's AV_NOPTS_VALUE
MAX_REORDER_DEPTH = 16  # of H.264 and HEVC

_EXTRAPOLATION_FRAME_COUNT = 4
_MAX_INTERVAL_RATIO = 4
_MAX_ROUNDING_SECONDS = 0.001  # of Matroska and FLV
_MAX_JITTER_FRAMES = 0.45
# A time base is coarse if the ticks in one frame interval lie between these.
_MIN_COARSE_INTERVAL_TICKS = 3
_MAX_COARSE_INTERVAL_TICKS = 200
_MIN_GRID_TICKS_PER_SECOND = 10_000


def to_fraction(rational: Any) -> Fraction:
    """Convert one of PyAV's rates, aspect ratios or time bases. Return 1 if it is missing or zero."""
    return Fraction(rational or 1)


@dataclass(frozen=True)
class FrameTimestamps:
    """The PTS of each frame in presentation order, and the end of the last frame, in ticks of `time_base`."""

    time_base: Fraction
    pts: Sequence[int]
    end_pts: int

    def __len__(self) -> int:
        return len(self.pts)

    def get_pts(self, index: int) -> int:
        """Return the PTS of a frame, or `end_pts` past the last. A negative `index` extrapolates, for use as a DTS."""
        if index < 0:
            return self.pts[0] + index * self._get_initial_interval()
        return self.pts[index] if index < len(self.pts) else self.end_pts

    def get_seconds(self, index: int) -> Fraction:
        """Return `get_pts(index)` in seconds. The first frame need not be at zero."""
        return self.get_pts(index) * self.time_base

    def set_packet_timestamps(self, packet: av.Packet[av.VideoStream], display_index: int, decode_index: int) -> None:
        """Give `packet` the PTS and duration of frame `display_index`, and the PTS of `decode_index` as its DTS."""
        packet.pts = self.get_pts(display_index)
        packet.dts = self.get_pts(decode_index)
        packet.duration = self._get_duration_ticks(display_index)
        packet.time_base = self.time_base

    def select_frames(self, indices: Sequence[int], end_index: int) -> FrameTimestamps:
        """Return the timestamps of the frames at `indices`, the last of which ends where frame `end_index` starts."""
        return FrameTimestamps(
            self.time_base, array("q", (self.pts[index] for index in indices)), self.get_pts(end_index)
        )

    def with_duplicates(
        self, source_indices: NDArray[np.int64], offsets_seconds: NDArray[np.float64]
    ) -> FrameTimestamps:
        """Return the timestamps of output frames that start `offsets_seconds` after the frames at `source_indices`."""
        if len(source_indices) == len(self):
            return self
        tick_seconds = float(self.time_base)
        pts = [
            self.pts[source_index] + round(offset_seconds / tick_seconds)
            for source_index, offset_seconds in zip(source_indices, offsets_seconds, strict=True)
        ]
        return FrameTimestamps(self.time_base, pts, self.end_pts)

    def snap_to_grid(self, fps: Fraction) -> FrameTimestamps:
        """Undo the rounding of a coarse time base, by snapping each frame to a multiple of 1 / `fps`.

        Return `self` unless every frame lies within one tick of a different multiple.
        """
        interval_ticks = 1 / (fps * self.time_base)
        is_coarse = _MIN_COARSE_INTERVAL_TICKS < interval_ticks < _MAX_COARSE_INTERVAL_TICKS
        if interval_ticks.denominator == 1 or not is_coarse:
            return self
        relative_pts = np.array(self.pts) - self.pts[0]
        grid_indices = np.round(relative_pts / float(interval_ticks))
        max_error_ticks = np.abs(relative_pts - grid_indices * float(interval_ticks)).max()
        if max_error_ticks > 1 or (np.diff(grid_indices) < 1).any():
            return self

        scale = math.ceil(_MIN_GRID_TICKS_PER_SECOND / fps.numerator)
        time_base = Fraction(1, fps.numerator * scale)
        new_interval_ticks = fps.denominator * scale
        first_pts = round(self.get_seconds(0) / time_base)
        pts = array("q", (grid_indices.astype(np.int64) * new_interval_ticks + first_pts).tobytes())
        last_interval_count = max(round((self.end_pts - self.pts[-1]) / interval_ticks), 1)
        return FrameTimestamps(time_base, pts, pts[-1] + new_interval_ticks * last_interval_count)

    def is_on_grid(self, rate: Fraction) -> bool:
        """Return whether each frame starts at a different multiple of 1 / `rate`, within the time base's rounding."""
        seconds = self._get_relative_seconds()
        grid_indices = np.round(seconds * float(rate))
        tolerance_seconds = min(float(self.time_base), _MAX_ROUNDING_SECONDS) + 1e-9
        max_error_seconds = np.abs(seconds - grid_indices / float(rate)).max()
        return bool(max_error_seconds <= tolerance_seconds and (np.diff(grid_indices) >= 1).all())

    def rescale(self, time_base: Fraction) -> FrameTimestamps:
        """Round the timestamps to `time_base`, relative to the first frame. They stay strictly increasing."""
        first_pts = round(self.get_seconds(0) / time_base)
        relative_pts = np.round(self._get_relative_seconds() / float(time_base)).astype(np.int64)
        pts = make_increasing(first_pts + relative_pts)
        end_pts = first_pts + round((self.get_seconds(len(self)) - self.get_seconds(0)) / time_base)
        return FrameTimestamps(time_base, pts, max(end_pts, pts[-1] + 1))

    def exceeds_rate(self, fps: Fraction) -> bool:
        """Return whether any part of the video runs faster than `fps`, by more than the jitter of single frames."""
        seconds = self._get_relative_seconds()
        lead_frames = np.arange(len(seconds)) - seconds * float(fps)  # over a stream at exactly `fps`
        rounding_frames = min(float(self.time_base), _MAX_ROUNDING_SECONDS) * float(fps)
        return bool((lead_frames - np.minimum.accumulate(lead_frames)).max() > _MAX_JITTER_FRAMES + rounding_frames)

    def _get_duration_ticks(self, index: int) -> int:
        return self.get_pts(index + 1) - self.get_pts(index)

    def _get_initial_interval(self) -> int:
        """Return the first frame's duration in ticks, limited by those that follow, since a gap may follow it."""
        durations = [self._get_duration_ticks(index) for index in range(min(len(self), _EXTRAPOLATION_FRAME_COUNT))]
        return min(durations[0], _MAX_INTERVAL_RATIO * min(durations))

    def _get_relative_seconds(self) -> NDArray[np.float64]:
        return np.asarray((np.array(self.pts) - self.pts[0]) * float(self.time_base))


def make_increasing(values: NDArray[np.int64]) -> array[int]:
    """Raise each value that is not above its predecessor to one more than that."""
    indices = np.arange(len(values))
    increasing_values = np.maximum.accumulate(values - indices) + indices
    return array("q", increasing_values.astype(np.int64).tobytes())
