"""Plan which segments to re-encode. The plan depends on the codec only through its splice points."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import av
import numpy as np
from numpy.typing import NDArray

from shakefx.diagnostics import Diagnostic
from shakefx.media.read.source import Packet
from shakefx.media.smartrender.splice_points import SplicePoints
from shakefx.media.write.encode import PacketIterator
from shakefx.ranges import find_runs

type PacketRewriter = Callable[[Packet], Packet]


class EncodeSegment(NamedTuple):
    """Consecutive frames that one encoder re-encodes. A segment index counts its output frames from 0.

    It is an upper bound: the encoder's frames may end earlier, just before any of `keyframe_offsets`.
    """

    source_range: range
    output_range: range  # longer than `source_range` if frames are duplicated
    keyframe_offsets: frozenset[int]  # segment indices of the source's keyframes, so that seeking stays as precise
    is_followed_by_copy: bool
    source_indices: tuple[int, ...]  # for each frame of `output_range`
    unmodified_runs: Sequence[range]  # segment indices of the frames that only run on to a splice point


class Splicer(Protocol):
    """Makes the re-encoded and the copied packets of one codec form a valid stream.

    A constructor raises BitstreamError, with the reason, for a source that it cannot splice.
    """

    name: str  # for Report.route
    reason: Diagnostic  # for Report.reason
    extradata: bytes  # of the output
    splice_points: SplicePoints
    verification_frame_count: int  # copied frames to compare with the source after each in point
    always_rewrites_packets: bool  # and the extradata, even if no segment is re-encoded

    def encode(self, segment: EncodeSegment, frames: Iterable[av.VideoFrame], thread_count: int) -> PacketIterator:
        """Yield one packet for each of `frames`, in decode order, with its segment index as its PTS."""

    def create_packet_rewriter(self, start_index: int) -> PacketRewriter:
        """Return a function to call on each packet, in decode order, of a range copied from source `start_index`."""


@dataclass(frozen=True)
class SegmentPlan:
    splicer: Splicer
    source_ranges: Sequence[range]  # of the segments
    output_indices: Sequence[int]  # the output index of each source frame, followed by the output's frame count
    is_modified: NDArray[np.bool_]  # by output index

    @property
    def source_frame_count(self) -> int:
        return len(self.output_indices) - 1

    @cached_property
    def encoded_frame_count(self) -> int:
        return sum(len(self.to_output_range(source_range)) for source_range in self.source_ranges)

    def to_output_range(self, source_range: range) -> range:
        return range(self.output_indices[source_range.start], self.output_indices[source_range.stop])

    def build_segment(self, source_range: range) -> EncodeSegment:
        output_range = self.to_output_range(source_range)
        in_points = self.splicer.splice_points.in_points
        first_in_point = bisect_right(in_points, source_range.start)
        keyframe_indices = (source_range.start, *in_points[first_in_point : bisect_left(in_points, source_range.stop)])
        repeat_counts = np.diff(self.output_indices[source_range.start : source_range.stop + 1])
        return EncodeSegment(
            source_range=source_range,
            output_range=output_range,
            keyframe_offsets=frozenset(self.output_indices[index] - output_range.start for index in keyframe_indices),
            is_followed_by_copy=source_range.stop < self.source_frame_count,
            source_indices=tuple(np.repeat(source_range, repeat_counts).tolist()),
            unmodified_runs=find_runs(~self.is_modified[output_range.start : output_range.stop]),
        )

    def build_copy_mask(self) -> NDArray[np.bool_]:
        """Return whether each source frame is copied."""
        is_copied = np.ones(self.source_frame_count, bool)
        for source_range in self.source_ranges:
            is_copied[source_range.start : source_range.stop] = False
        return is_copied


def plan_segments(splicer: Splicer, is_modified: NDArray[np.bool_], source_indices: NDArray[np.int64]) -> SegmentPlan:
    """Plan the segments that cover every modified or duplicated frame. Both arrays are indexed by output index."""
    source_frame_count = int(source_indices[-1]) + 1
    output_indices: Sequence[int] = range(source_frame_count + 1)
    if len(source_indices) > source_frame_count:
        output_indices = np.searchsorted(source_indices, output_indices).tolist()
    must_encode = np.diff(output_indices) > 1
    must_encode[source_indices[is_modified]] = True
    source_ranges = _extend_to_splice_points(find_runs(must_encode), splicer.splice_points, source_frame_count)
    return SegmentPlan(splicer, source_ranges, output_indices, is_modified)


def _extend_to_splice_points(
    modified_ranges: Iterable[range], splice_points: SplicePoints, source_frame_count: int
) -> list[range]:
    """Extend each range back to an out point and forward to an in point, and merge those that then touch."""
    out_points = splice_points.out_points
    in_points = splice_points.in_points
    forced_ranges = [range(index, index + 1) for index in splice_points.forced_reencode_indices]
    merged_ranges: list[range] = []
    for source_range in sorted([*modified_ranges, *forced_ranges], key=lambda source_range: source_range.start):
        start = out_points[bisect_right(out_points, source_range.start) - 1]
        in_point_index = bisect_left(in_points, source_range.stop)
        stop = in_points[in_point_index] if in_point_index < len(in_points) else source_frame_count
        if merged_ranges and start <= merged_ranges[-1].stop:
            previous_range = merged_ranges.pop()
            start = previous_range.start
            stop = max(previous_range.stop, stop)
        merged_ranges.append(range(start, stop))
    return merged_ranges
