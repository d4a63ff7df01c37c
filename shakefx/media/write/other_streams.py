"""Combine the streams that come from the source with the one that comes from its soundtrack."""

import heapq
from collections.abc import Iterator
from contextlib import ExitStack

from av.container import InputContainer, OutputContainer

from shakefx.media.read.source import Packet
from shakefx.media.write.output_timestamps import get_packet_seconds
from shakefx.media.write.passthrough import PassthroughOptions
from shakefx.media.write.passthrough_streams import PassthroughStreams, TimeRange
from shakefx.media.write.properties import Conversion


class OtherStreams(ExitStack):
    """Every stream of an output but the shaken one. Leaving the context closes the soundtrack.

    Attributes:
        source_streams: The caller adds the source's streams to this, in their order.
    """

    def __init__(
        self,
        conversion: Conversion,
        options: PassthroughOptions,
        input_container: InputContainer,
        output: OutputContainer,
    ) -> None:
        super().__init__()
        self._conversion = conversion
        self._options = options
        self._output = output
        self.source_streams = PassthroughStreams(
            conversion.source, input_container, output, conversion.container_format, options
        )
        self._soundtrack_streams: PassthroughStreams | None = None

    def add_soundtrack(self) -> None:
        if soundtrack := self._conversion.source.soundtrack:
            container = self.enter_context(soundtrack.open_container())
            container_format = self._conversion.container_format
            streams = PassthroughStreams(soundtrack, container, self._output, container_format, self._options)
            for stream_index, action in self._options.soundtrack_actions.items():
                streams.add_stream(container.streams[stream_index], action)
            self._soundtrack_streams = streams

    def iter_packets(self, video_range: TimeRange, is_excerpt: bool) -> Iterator[Packet]:
        """Yield the packets in order of their DTS. A soundtrack always ends with the video."""
        packets = self.source_streams.iter_packets(video_range if is_excerpt else None)
        if not self._soundtrack_streams:
            return packets
        return iter(heapq.merge(packets, self._soundtrack_streams.iter_packets(video_range), key=get_packet_seconds))

    def get_audio_durations(self) -> list[float]:
        return (self._soundtrack_streams or self.source_streams).get_audio_durations()
