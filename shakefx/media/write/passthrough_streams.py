"""Copy or transcode the streams that are not shaken, as `passthrough` planned."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from typing import Any, NamedTuple

import av
from av.container import InputContainer, OutputContainer

from shakefx.media.containers import ContainerFormat, build_corrupt_input_error, open_input
from shakefx.media.read.source import Packet, SourceMedia
from shakefx.media.timestamps import to_fraction
from shakefx.media.write.audio_gaps import GapFiller
from shakefx.media.write.passthrough import PassthroughOptions, StreamAction

# Matroska's statistics tags describe the source's packets, and its muxer writes the duration itself.
_STALE_TAG_PREFIXES = ("duration", "bps", "number_of_", "_statistics", "encoder")

_DEFAULT_SAMPLE_RATE = 48000
_MIN_MP3_SAMPLE_RATE = 32000  # below it, a packet has half as many samples as AVI assumes
_DEFAULT_BIT_RATE_PER_CHANNEL = 96_000
_STEREO_CHANNEL_COUNT = 2
_MAX_CHANNEL_COUNT = 8
_FIXED_FRAME_SIZE_CODECS = ("ac3", "eac3", "aac", "mp2", "mp3", "dts")  # AVI times these by packets, others by bytes
_PROBED_AUDIO_FRAME_COUNT = 3

_DEMUX_MARGIN_SECONDS = 1  # around an excerpt, because streams are not interleaved exactly
_PRE_ROLL_PACKET_COUNT = 2  # these prime the decoder, and the container hides them because they precede zero


class TimeRange(NamedTuple):
    """An interval on the source's clock."""

    start_seconds: Fraction
    end_seconds: Fraction


def copy_stream_metadata(
    input_stream: av.stream.Stream, output_stream: av.stream.Stream, container_format: ContainerFormat
) -> None:
    """Copy the disposition and those tags that are still true of `output_stream`."""
    tags = {
        name: value for name, value in input_stream.metadata.items() if not name.lower().startswith(_STALE_TAG_PREFIXES)
    }
    if container_format.is_mp4 and "name" in tags:
        tags["title"] = tags["name"]
    output_stream.metadata.update(tags)
    output_stream.disposition = input_stream.disposition


def _clip_packet(packet: Packet, time_range: TimeRange) -> None:
    time_base = to_fraction(packet.time_base)
    end_pts = min((packet.pts or 0) + (packet.duration or 0), round(time_range.end_seconds / time_base))
    start_pts = max(packet.pts or 0, round(time_range.start_seconds / time_base))
    packet.pts = start_pts
    packet.dts = start_pts
    packet.duration = end_pts - start_pts


class PassthroughStreams:
    """Adds streams of the source to an output, and then yields their packets for the muxer."""

    def __init__(
        self,
        source: SourceMedia,
        input_container: InputContainer,
        output: OutputContainer,
        container_format: ContainerFormat,
        options: PassthroughOptions,
    ) -> None:
        self._source = source
        self._input_container = input_container
        self._output = output
        self._container_format = container_format
        self._audio_bit_rate = options.audio_bit_rate
        self._sample_rates = options.sample_rates
        # All keys are stream indices of the source.
        self._output_streams: dict[int, av.stream.Stream] = {}
        self._transcoded_indices: set[int] = set()
        self._gap_fillers: dict[int, GapFiller] = {}
        self._audio_ranges_seconds: dict[int, tuple[float, float]] = {}

    def add_stream(self, input_stream: Any, action: StreamAction) -> None:
        if action == "attach":
            self._attach_cover(input_stream)
            return
        if action == "transcode":
            output_stream = self._add_transcoded_stream(input_stream)
        else:
            output_stream = self._add_copied_stream(input_stream)
        copy_stream_metadata(input_stream, output_stream, self._container_format)
        if input_stream.type != "attachment":
            self._output_streams[input_stream.index] = output_stream

    def iter_packets(self, excerpt: TimeRange | None) -> Iterator[Packet]:
        """Yield the packets to mux, with the source's timestamps. With `excerpt`, yield only those that play in it."""
        if not self._output_streams:
            return
        # A subtitle may start long before the excerpt, and cover art is the file's first packet.
        has_only_audio = all(stream.type == "audio" for stream in self._output_streams.values())
        if excerpt and excerpt.start_seconds > _DEMUX_MARGIN_SECONDS and has_only_audio:
            seek_seconds = excerpt.start_seconds - _DEMUX_MARGIN_SECONDS
            self._source.seek_time(self._input_container, min(self._output_streams), seek_seconds)
        video_start_seconds = float(excerpt.start_seconds if excerpt else self._source.timestamps.get_seconds(0))
        # In AVI, every stream starts with the first frame.
        audio_start_seconds = video_start_seconds if self._container_format.muxer == "avi" else None
        if self._container_format.muxer in ("avi", "mov"):
            self._gap_fillers = {index: GapFiller(audio_start_seconds) for index in self._transcoded_indices}

        for packet in self._source.iter_packets(self._input_container, *self._output_streams):
            if packet.pts is None:
                packet.dts = packet.dts or 0
                packet.pts = packet.dts
            media_type = self._output_streams[packet.stream_index].type
            if excerpt and media_type != "video":
                time_base = to_fraction(packet.time_base)
                packet_seconds = packet.pts * time_base
                if packet_seconds >= excerpt.end_seconds + _DEMUX_MARGIN_SECONDS:
                    break
                pre_roll_count = _PRE_ROLL_PACKET_COUNT if media_type == "audio" else 0
                lead_seconds = (pre_roll_count + 1) * (packet.duration or 0) * time_base
                if packet_seconds >= excerpt.end_seconds or packet_seconds + lead_seconds <= excerpt.start_seconds:
                    continue
                if media_type == "subtitle":
                    _clip_packet(packet, excerpt)
            if isinstance(packet.stream, av.AudioStream):
                self._extend_audio_range(packet, audio_start_seconds)
            yield from self._process_packet(packet)

        for stream_index in self._transcoded_indices:
            yield from self._transcode_packet(stream_index, None)
            yield from self._output_streams[stream_index].encode(None)  # type: ignore[attr-defined]

    def get_audio_durations(self) -> list[float]:
        """Return the seconds from the first yielded packet's start to the last one's end, for each audio stream."""
        return [end_seconds - start_seconds for start_seconds, end_seconds in self._audio_ranges_seconds.values()]

    def _add_transcoded_stream(self, input_stream: av.AudioStream) -> av.stream.Stream:
        decoder = input_stream.codec_context
        encoder_name = self._container_format.audio_encoder
        is_mp3 = encoder_name == "libmp3lame"
        max_channel_count = _STEREO_CHANNEL_COUNT if is_mp3 or self._audio_bit_rate else _MAX_CHANNEL_COUNT
        channel_count = min(decoder.layout.nb_channels, max_channel_count)
        sample_rate = decoder.sample_rate
        supported_rates: Sequence[int] = self._sample_rates or av.Codec(encoder_name, "w").audio_rates or [sample_rate]
        if sample_rate not in supported_rates or (is_mp3 and sample_rate < _MIN_MP3_SAMPLE_RATE):
            sample_rate = _DEFAULT_SAMPLE_RATE
        self._transcoded_indices.add(input_stream.index)
        bit_rate = self._audio_bit_rate or _DEFAULT_BIT_RATE_PER_CHANNEL * channel_count
        # At a constant bit rate, flushing LAME returns more data than FFmpeg's buffer holds.
        options = {"abr": "1"} if is_mp3 else {}
        layout = f"{channel_count}c"
        return self._output.add_stream(encoder_name, sample_rate, options, layout=layout, bit_rate=bit_rate)

    def _add_copied_stream(self, input_stream: Any) -> av.stream.Stream:
        output_stream = self._output.add_stream_from_template(input_stream, opaque=True)
        context = output_stream.codec_context
        is_avi_audio = input_stream.type == "audio" and self._container_format.muxer == "avi"
        if input_stream.type == "video":
            context.sample_aspect_ratio = input_stream.sample_aspect_ratio or Fraction(1)
            if input_stream.codec_context.name == "hevc" and self._container_format.is_mp4:
                context.codec_tag = "hvc1"
        elif is_avi_audio and (frame_size := self._probe_frame_size(input_stream)):
            # AVI stores no timestamps, and derives a packet's duration from these. Only an open codec passes them on.
            context.options = {"frame_size": str(frame_size), "block_align": "0"}
            context.open()
        return output_stream  # type: ignore[no-any-return]

    def _probe_frame_size(self, input_stream: av.AudioStream) -> int:
        """Return the samples in each packet, or 0 if they are unknown or AVI times the codec by bytes."""
        if input_stream.codec_context.codec.canonical_name not in _FIXED_FRAME_SIZE_CODECS:
            return 0
        with open_input(self._source.path) as container, suppress(av.FFmpegError):
            reopened_stream: Any = container.streams[input_stream.index]
            frames = islice(container.decode(reopened_stream), _PROBED_AUDIO_FRAME_COUNT)
            return max((frame.samples for frame in frames), default=0)
        return 0

    def _attach_cover(self, cover_stream: av.VideoStream) -> None:
        image_format = "png" if cover_stream.codec_context.name == "png" else "jpeg"
        file_name = cover_stream.metadata.get("filename", f"cover.{image_format}")
        mime_type = cover_stream.metadata.get("mimetype", f"image/{image_format}")
        with open_input(self._source.path) as container:
            image_data = bytes(next(container.demux(container.streams[cover_stream.index])))
        self._output.add_attachment(file_name, mime_type, image_data)

    def _extend_audio_range(self, packet: Packet, stream_start_seconds: float | None) -> None:
        """Record that `packet` is muxed. Without `stream_start_seconds`, its stream starts with its first packet."""
        time_base = float(packet.time_base)
        packet_seconds = (packet.pts or 0) * time_base
        packet_end_seconds = packet_seconds + (packet.duration or 0) * time_base
        if stream_start_seconds is None:
            stream_start_seconds = packet_seconds
        empty_range = (stream_start_seconds, stream_start_seconds)
        start_seconds, end_seconds = self._audio_ranges_seconds.get(packet.stream_index, empty_range)
        self._audio_ranges_seconds[packet.stream_index] = (start_seconds, max(end_seconds, packet_end_seconds))

    def _process_packet(self, packet: Packet) -> Iterator[Packet]:
        """Yield the output packets for one packet of the source."""
        if packet.stream_index in self._transcoded_indices:
            yield from self._transcode_packet(packet.stream_index, packet)
        else:
            time_base = packet.time_base
            packet.stream = self._output_streams[packet.stream_index]
            packet.time_base = time_base
            yield packet

    def _transcode_packet(self, stream_index: int, packet: Packet | None) -> Iterator[Packet]:
        """Decode and re-encode `packet`. None flushes the decoder."""
        input_stream: Any = self._input_container.streams[stream_index]
        output_stream: Any = self._output_streams[stream_index]
        gap_filler = self._gap_fillers.get(stream_index)
        try:
            for decoded_frame in input_stream.codec_context.decode(packet):
                decoded_frame.time_base = input_stream.time_base
                frames = gap_filler.fill_gap(decoded_frame) if gap_filler else [decoded_frame]
                for frame in frames:
                    yield from output_stream.encode(frame)
        except av.FFmpegError, ValueError:
            packet_seconds = float((packet.pts or 0) * to_fraction(input_stream.time_base)) if packet else 0
            raise build_corrupt_input_error(
                self._source.path, packet_seconds, "has audio that cannot be transcoded"
            ) from None
