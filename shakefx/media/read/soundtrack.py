"""Replace a source's audio with that of another file."""

from dataclasses import replace
from pathlib import Path

from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.media.containers import get_demuxer_name
from shakefx.media.read.audio import open_audio_file
from shakefx.media.read.normalizer import PacketNormalizer, TimestampOffset
from shakefx.media.read.source import SourceMedia, StreamInfo
from shakefx.media.timestamps import to_fraction


def attach_soundtrack(source: SourceMedia, path: Path) -> SourceMedia:
    """Return `source` without its own audio, and with the first audio stream of `path` from its first frame on."""
    with open_audio_file(path, "soundtrack") as container:
        stream = next((stream for stream in container.streams.audio if stream.codec_context), None)
        if stream is None:
            raise UsageError(t"{OptionName('soundtrack')} {path} has no audio.", field="soundtrack")
        context = stream.codec_context
        start_seconds = source.timestamps.get_seconds(0)
        offset_ticks = round(start_seconds / to_fraction(stream.time_base)) - (stream.start_time or 0)
        stream_info = StreamInfo(
            stream_index=stream.index,
            media_type="audio",
            codec=context.codec.canonical_name,
            span_seconds=source.video_info.duration,
            size_bytes=round((context.bit_rate or container.bit_rate) * source.video_info.duration / 8),
            start_seconds=float(start_seconds),
            gap_seconds=0,
            channel_count=context.layout.nb_channels,
            sample_rate=context.sample_rate,
        )
        soundtrack = SourceMedia(
            path=path,
            codec_parameters=source.codec_parameters,
            timestamps=source.timestamps,
            demuxer=get_demuxer_name(container),
            video_stream_index=stream.index,
            other_streams=[stream_info],
            normalizer=PacketNormalizer({stream.index: [TimestampOffset(0, offset_ticks)]}),
        )
    other_streams = [stream for stream in source.other_streams if stream.media_type != "audio"]
    return replace(source, soundtrack=soundtrack, other_streams=other_streams, audio_start_seconds=None)
