"""Re-encode the frames of one span that are really modified, which becomes known only as they are decoded."""

from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import NamedTuple, Protocol

from shakefx.concurrency import Prefetcher
from shakefx.media.nal import BitstreamError
from shakefx.media.read.decode import FrameIterator
from shakefx.media.read.source import Packet
from shakefx.media.smartrender.segments import EncodeSegment, SegmentPlan

_PREFETCH_DEPTH = 2


class RangeRenderer(Protocol):
    """Draws frames of one output range. Calls must come in ascending order of their first index."""

    def is_modified(self, output_range: range) -> bool:
        """Return whether any of these frames differs from its source frame."""

    def iter_frames(self, output_indices: Iterable[int]) -> FrameIterator: ...

    def close(self) -> None: ...


type RendererFactory = Callable[[range, int], RangeRenderer]  # takes an output range and a thread count


class SegmentStart(NamedTuple):
    source_index: int


class IndexedPacket(NamedTuple):
    output_index: int
    packet: Packet


class SegmentEnd(NamedTuple):
    source_range: range


class SpanEncoder:
    """Finds and encodes the segments in `span`, by the rule of `plan_segments`.

    Attributes:
        done_frame_count: The output frames that are encoded or skipped so far.
    """

    def __init__(self, plan: SegmentPlan, span: range, open_renderer: RendererFactory, thread_count: int) -> None:
        self._plan = plan
        self._span = span
        self._open_renderer = open_renderer
        self._thread_count = thread_count
        self._source_index = span.start  # of the next frame to encode or skip
        self.done_frame_count = 0

    @property
    def is_finished(self) -> bool:
        return self.done_frame_count == len(self._plan.to_output_range(self._span))

    def iter_items(self) -> Generator[SegmentStart | IndexedPacket | SegmentEnd]:
        """Yield each segment's start, its packets in decode order, and its end."""
        out_points = self._plan.splicer.splice_points.out_points
        with closing(self._open_renderer(self._plan.to_output_range(self._span), self._thread_count)) as renderer:
            while (start := self._source_index) < self._span.stop:
                indivisible_range = range(start, min(out_points[bisect_right(out_points, start)], self._span.stop))
                if self._must_encode(renderer, indivisible_range):
                    yield SegmentStart(start)
                    yield from self._encode_segment(renderer, self._plan.build_segment(range(start, self._span.stop)))
                    yield SegmentEnd(range(start, self._source_index))
                else:
                    self._source_index = indivisible_range.stop
                    self.done_frame_count += len(self._plan.to_output_range(indivisible_range))

    def _encode_segment(self, renderer: RangeRenderer, segment: EncodeSegment) -> Iterator[IndexedPacket]:
        frames = renderer.iter_frames(self._iter_output_indices(renderer, segment))
        packet_count = 0
        with closing(Prefetcher(frames, _PREFETCH_DEPTH)) as prefetched_frames:
            for packet in self._plan.splicer.encode(segment, prefetched_frames, self._thread_count):
                packet_count += 1
                self.done_frame_count += 1
                yield IndexedPacket(segment.output_range[packet.pts or 0], packet)
        frame_count = len(self._plan.to_output_range(range(segment.source_range.start, self._source_index)))
        if packet_count != frame_count:
            raise BitstreamError(f"the encoder returned {packet_count} packets for {frame_count} frames")

    def _iter_output_indices(self, renderer: RangeRenderer, segment: EncodeSegment) -> Iterator[int]:
        """Yield the frames of `segment`, up to the first in point after its start that can be copied."""
        for source_index in segment.source_range:
            frame_range = range(source_index, source_index + 1)
            output_range = self._plan.to_output_range(frame_range)
            segment_index = output_range.start - segment.output_range.start
            is_in_point = segment_index > 0 and segment_index in segment.keyframe_offsets
            if is_in_point and not self._must_encode(renderer, frame_range):
                return
            yield from output_range
            self._source_index = source_index + 1

    def _must_encode(self, renderer: RangeRenderer, source_range: range) -> bool:
        if any(index in source_range for index in self._plan.splicer.splice_points.forced_reencode_indices):
            return True
        output_range = self._plan.to_output_range(source_range)
        return len(output_range) > len(source_range) or renderer.is_modified(output_range)
