"""Interleave a source's copied packets with those of segments that worker threads re-encode."""

import math
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice

import av
from av.container import OutputContainer

from shakefx.concurrency import chain_in_parallel, choose_worker_count
from shakefx.media.containers import ContainerFormat
from shakefx.media.read.source import Packet, SourceMedia
from shakefx.media.smartrender.packets import iter_source_packets
from shakefx.media.smartrender.segments import SegmentPlan
from shakefx.media.smartrender.span_encoder import IndexedPacket, RendererFactory, SegmentEnd, SegmentStart, SpanEncoder
from shakefx.media.timestamps import FrameTimestamps
from shakefx.media.write.encode import PacketIterator

_COPY_COST = 0.005  # of copying a frame, relative to encoding one
_WORKER_QUEUE_BYTES = 30_000_000  # usually a whole span, so that no worker blocks on an earlier one
_MIN_WORKER_QUEUE_DEPTH = 8


class SplicedStream:
    """The video packet source that the muxer reads in smart rendering.

    Each range of `plan` is a span: an upper bound, of which only what is really modified is re-encoded.
    """

    def __init__(
        self,
        source: SourceMedia,
        container_format: ContainerFormat,
        plan: SegmentPlan,
        open_renderer: RendererFactory,
        timestamps: FrameTimestamps,
        thread_count: int,
    ) -> None:
        self.timestamps = timestamps
        self._source = source
        self._container_format = container_format
        self._plan = plan
        self._open_renderer = open_renderer
        self._thread_count = thread_count
        self._is_rewriting_packets = bool(plan.source_ranges) or plan.splicer.always_rewrites_packets
        self._encoded_ranges: list[range] = []
        self._span_encoders: list[SpanEncoder] = []  # those that are queued or running
        self._finished_frame_count = 0  # in the spans before those
        self._muxed_count = 0

    @property
    def written_plan(self) -> SegmentPlan:
        """The plan with the segments that were re-encoded, once all packets are read."""
        return replace(self._plan, source_ranges=self._encoded_ranges)

    def add_stream(self, output: OutputContainer, template: av.VideoStream) -> av.VideoStream:
        source = self._source
        stream = output.add_stream_from_template(template, opaque=True)
        extradata = self._plan.splicer.extradata if self._is_rewriting_packets else source.extradata
        context = stream.codec_context
        context.extradata = extradata or None
        context.framerate = source.video_info.fps
        context.sample_aspect_ratio = source.video_info.pixel_aspect
        is_mov_to_mov = source.demuxer == "mov" and self._container_format.muxer == "mov"
        if is_mov_to_mov and source.codec_parameters.codec != "h264":
            context.codec_tag = source.codec_tag
        return stream

    def iter_packets(self) -> PacketIterator:
        reorder_delay = self._plan.splicer.splice_points.reorder_delay
        with closing(self._iter_indexed_packets()) as indexed_packets:
            for output_index, packet in indexed_packets:
                self.timestamps.set_packet_timestamps(packet, output_index, self._muxed_count - reorder_delay)
                self._muxed_count += 1
                yield packet

    def get_fraction_done(self) -> float:
        while self._span_encoders and self._span_encoders[0].is_finished:
            self._finished_frame_count += self._span_encoders.pop(0).done_frame_count
        done_count = self._finished_frame_count + sum(encoder.done_frame_count for encoder in self._span_encoders)
        total_cost = self._plan.encoded_frame_count + _COPY_COST * len(self.timestamps)
        return (done_count + _COPY_COST * self._muxed_count) / total_cost

    def _iter_indexed_packets(self) -> Generator[IndexedPacket]:
        plan = self._plan
        parameters = self._source.codec_parameters
        worker_count = choose_worker_count(len(plan.source_ranges), self._thread_count, parameters.size)
        packet_bytes = parameters.bits_per_pixel * math.prod(parameters.size) / 8
        queue_depth = max(round(_WORKER_QUEUE_BYTES / (packet_bytes + 1000)), _MIN_WORKER_QUEUE_DEPTH)
        jobs = map(self._start_span, plan.source_ranges)
        copy_start = 0
        with (
            closing(chain_in_parallel(jobs, worker_count, queue_depth)) as items,
            closing(iter_source_packets(self._source)) as source_packets,
        ):
            for item in items:
                match item:
                    case SegmentStart(source_index):
                        yield from self._copy_packets(source_packets, range(copy_start, source_index))
                    case SegmentEnd(source_range):
                        self._encoded_ranges.append(source_range)
                        copy_start = source_range.stop
                    case IndexedPacket():
                        yield item
            yield from self._copy_packets(source_packets, range(copy_start, plan.source_frame_count))

    def _start_span(self, span: range) -> Generator[SegmentStart | IndexedPacket | SegmentEnd]:
        # The plan alone decides the thread count, because an encoder's output varies with it.
        share = len(self._plan.to_output_range(span)) / self._plan.encoded_frame_count
        thread_count = math.ceil(share * self._thread_count)
        encoder = SpanEncoder(self._plan, span, self._open_renderer, thread_count)
        self._span_encoders.append(encoder)
        return encoder.iter_items()

    def _copy_packets(
        self, source_packets: Iterator[tuple[int | None, Packet]], source_range: range
    ) -> Iterator[IndexedPacket]:
        rewrite_packet = self._plan.splicer.create_packet_rewriter(source_range.start)
        selected_packets = (
            (index, packet) for index, packet in source_packets if index is not None and index in source_range
        )
        for source_index, packet in islice(selected_packets, len(source_range)):
            output_packet = rewrite_packet(packet) if self._is_rewriting_packets else packet
            yield IndexedPacket(self._plan.output_indices[source_index], output_packet)
