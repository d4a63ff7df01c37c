"""Plan what becomes of a source's other streams: audio, subtitles, data and attachments."""

from dataclasses import replace

from shakefx.media.containers import ContainerFormat
from shakefx.media.read.source import SourceMedia, StreamInfo
from shakefx.media.timestamps import FrameTimestamps
from shakefx.media.write import mux
from shakefx.media.write.passthrough import (
    PassthroughOptions,
    is_regenerated_by_muxer,
    plan_audio_actions,
    select_streams,
)
from shakefx.media.write.properties import Conversion
from shakefx.media.write.verify import MuxError
from shakefx.render import profiles
from shakefx.render.output_spec import OutputSpec

_PROFILE_AUDIO_BIT_RATE = 192_000


def plan_other_streams(
    conversion: Conversion, output_spec: OutputSpec, timestamps: FrameTimestamps
) -> tuple[PassthroughOptions, list[str], list[str]]:
    """Return the action for each stream, the warnings, and the profile's conversions.

    Raise any error that the encoders or the muxer would.
    """
    source = conversion.source
    container_format = conversion.container_format
    passthrough, warnings = _select_streams(source, container_format, output_spec)
    conversions = []
    if output_spec.profile and source.has_audio:
        passthrough = passthrough._replace(sample_rates=profiles.SAMPLE_RATES)
        stream = source.audio_streams[0]
        if not profiles.is_conforming_audio(stream):
            passthrough = _transcode_audio(source, passthrough, _PROFILE_AUDIO_BIT_RATE)
            conversions.append(f"{stream.channel_count}-channel {stream.codec} at {stream.sample_rate} Hz to AAC")
    with_transcoded_audio = _transcode_audio(
        source, passthrough, output_spec.audio_bit_rate or passthrough.audio_bit_rate
    )
    if output_spec.audio_bit_rate:
        passthrough = with_transcoded_audio
    elif conversion.copies_packets and _is_plain_remux(conversion, passthrough):
        return passthrough, warnings, conversions  # No trial is needed: the splicer has already opened its encoder.

    reencode_conversion = replace(conversion, copies_packets=False)
    try:
        mux.check_muxing(reencode_conversion, timestamps, passthrough)
    except MuxError:
        if passthrough == with_transcoded_audio:
            raise
        mux.check_muxing(reencode_conversion, timestamps, with_transcoded_audio)
        warning = f"Transcoding the audio, because the {container_format.muxer} muxer rejects a stream copy of it."
        return with_transcoded_audio, [*warnings, warning], conversions
    return passthrough, warnings, conversions


def _select_streams(
    source: SourceMedia, container_format: ContainerFormat, output_spec: OutputSpec
) -> tuple[PassthroughOptions, list[str]]:
    warnings: list[str] = []
    if output_spec.is_preview:
        passthrough = PassthroughOptions(plan_audio_actions(source, container_format), None, is_excerpt=True)
    else:
        dropped_streams = _list_dropped_streams(source, output_spec)
        cause = f"the {output_spec.profile} profile" if output_spec.profile else "a trim"
        other_streams = [stream for stream in source.other_streams if stream not in dropped_streams]
        passthrough, warnings = select_streams(replace(source, other_streams=other_streams), container_format)
        if output_spec.profile:  # The summary lists its conversions.
            warnings = []
        for stream in dropped_streams:
            warnings.append(f"Dropping {stream.media_type} stream {stream.stream_index}, which {cause} cannot keep.")
        if output_spec.is_trim or output_spec.profile:
            passthrough = passthrough._replace(is_excerpt=output_spec.is_trim, is_trim=True, data_tracks=())
    if source.soundtrack:
        passthrough = passthrough._replace(
            soundtrack_actions=select_streams(source.soundtrack, container_format)[0].stream_actions
        )
    return passthrough, warnings


def _list_dropped_streams(source: SourceMedia, output_spec: OutputSpec) -> list[StreamInfo]:
    """Return the streams that the output could store, but that its profile or its trim excludes."""
    streams = [stream for stream in source.other_streams if not is_regenerated_by_muxer(stream)]
    if output_spec.profile:
        return [stream for stream in streams if stream not in source.audio_streams[:1]]
    return [stream for stream in streams if output_spec.is_trim and stream.media_type in ("video", "data")]


def _transcode_audio(source: SourceMedia, passthrough: PassthroughOptions, bit_rate: int | None) -> PassthroughOptions:
    audio_indices = {stream.stream_index for stream in source.other_streams if stream.media_type == "audio"}
    return passthrough._replace(
        stream_actions={
            index: "transcode" if index in audio_indices else action
            for index, action in passthrough.stream_actions.items()
        },
        soundtrack_actions=dict.fromkeys(passthrough.soundtrack_actions, "transcode"),
        audio_bit_rate=bit_rate,
    )


def _is_plain_remux(conversion: Conversion, passthrough: PassthroughOptions) -> bool:
    """Return whether the streams come from the output's kind of container, and have codecs that it supports."""
    container_format = conversion.container_format
    is_same_container = conversion.source.demuxer == container_format.demuxer and not conversion.source.soundtrack
    return is_same_container and all(
        container_format.supports_codec(stream.media_type, stream.codec)
        for stream in conversion.source.other_streams
        if stream.stream_index in passthrough.stream_actions
    )
