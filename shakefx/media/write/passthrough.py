"""Plan what happens to each stream that is not shaken: audio, subtitles, other video, cover art and attachments."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from shakefx.media.containers import CONTAINER_FORMATS, ContainerFormat
from shakefx.media.read.source import SourceMedia, StreamInfo
from shakefx.media.write.audio_gaps import MAX_AUDIO_DRIFT_SECONDS, needs_silence
from shakefx.media.write.mp4_additions import DataTrack, read_data_tracks
from shakefx.media.write.output_timestamps import get_start_offset

# Stream copy, transcode audio, or store cover art as a Matroska attachment.
type StreamAction = Literal["copy", "transcode", "attach"]

_COVER_ACTION_BY_MUXER: dict[str, StreamAction] = {"mp4": "copy", "matroska": "attach"}
_CHAPTER_HANDLER_NAMES = ("SubtitleHandler", "Apple Text Media Handler")
_COMPATIBLE_AUDIO_CODECS = ("aac", "mp3", "opus")  # every player decodes these


class PassthroughOptions(NamedTuple):
    """How to write the streams that are not shaken.

    Attributes:
        stream_actions: Maps the index of each source stream that is muxed to its action.
        audio_bit_rate: The bits per second of each transcoded audio stream, if the output's size is limited.
        is_excerpt: Whether to write only the packets that play during the video, with timestamps from zero.
        data_tracks: The MP4 data tracks to add after muxing.
        soundtrack_actions: Like `stream_actions`, for the stream of the source's soundtrack.
        is_trim: Whether an excerpt keeps the tags, chapters and timecode, as the whole video would.
        sample_rates: Those to which transcoded audio is limited, or none for all that the encoder supports.
    """

    stream_actions: Mapping[int, StreamAction]
    audio_bit_rate: int | None
    is_excerpt: bool
    data_tracks: Sequence[DataTrack] = ()
    soundtrack_actions: Mapping[int, StreamAction] = {}
    is_trim: bool = False
    sample_rates: Sequence[int] = ()


def select_streams(source: SourceMedia, container_format: ContainerFormat) -> tuple[PassthroughOptions, list[str]]:
    """Plan the streams of a whole video. Also return a warning for each one that is transcoded or dropped."""
    muxer = container_format.muxer
    is_same_container = (
        CONTAINER_FORMATS.get(source.path.suffix.lower()) == container_format
        and source.demuxer == container_format.demuxer
    )
    can_copy_data_tracks = container_format.is_mp4 and not get_start_offset(source, container_format)
    data_tracks = read_data_tracks(source) if can_copy_data_tracks else {}
    stream_actions: dict[int, StreamAction] = {}
    warnings = []
    for stream in source.other_streams:
        if stream.media_type == "audio" and needs_silence(stream, source, container_format):
            stream_actions[stream.stream_index] = "transcode"
            warnings.append(
                f"Transcoding {stream.codec} audio to fill its timestamp gaps with silence: {muxer} cannot store gaps."
            )
        elif action := _choose_stream_action(stream, container_format, is_same_container):
            stream_actions[stream.stream_index] = action
            if action == "transcode":
                warnings.append(f"Transcoding {stream.codec} audio, which {muxer} cannot store.")
        elif stream.stream_index not in data_tracks and not is_regenerated_by_muxer(stream):
            codec_text = f" ({stream.codec})" if stream.codec else ""
            warnings.append(
                f"Dropping {stream.media_type} stream {stream.stream_index}{codec_text}, "
                f"which cannot be copied to {muxer}."
            )
    audio_lead_seconds = source.video_info.audio_lead_seconds
    if muxer == "avi" and audio_lead_seconds > 2 * MAX_AUDIO_DRIFT_SECONDS:
        warnings.append(f"Dropping {audio_lead_seconds:.2f} s of audio before the first frame, which avi cannot store.")
    options = PassthroughOptions(
        stream_actions=stream_actions,
        audio_bit_rate=None,
        is_excerpt=False,
        data_tracks=list(data_tracks.values()),
    )
    return options, warnings


def plan_audio_actions(source: SourceMedia, container_format: ContainerFormat) -> dict[int, StreamAction]:
    """Plan the streams of a preview, which keeps only the audio. Return the actions by stream index."""
    copied_codecs = [codec for codec in _COMPATIBLE_AUDIO_CODECS if container_format.supports_codec("audio", codec)]
    stream_actions: dict[int, StreamAction] = {}
    for stream in source.other_streams:
        if stream.media_type == "audio":
            can_copy = stream.codec in copied_codecs and not needs_silence(stream, source, container_format)
            stream_actions[stream.stream_index] = "copy" if can_copy else "transcode"
    return stream_actions


def _choose_stream_action(
    stream: StreamInfo, container_format: ContainerFormat, is_same_container: bool
) -> StreamAction | None:
    """Return None if `stream` cannot be muxed."""
    muxer = container_format.muxer
    is_audio = stream.media_type == "audio"
    if stream.media_type == "cover":
        return _COVER_ACTION_BY_MUXER.get(muxer)
    if stream.media_type == "attachment":
        return "copy" if muxer == "matroska" else None
    if stream.media_type == "video" and stream.codec == "h264" and muxer == "avi" and not is_same_container:
        return None  # AVI accepts H.264 only in Annex B
    if container_format.supports_codec(stream.media_type, stream.codec) or (is_same_container and is_audio):
        return "copy"
    return "transcode" if is_audio else None


def is_regenerated_by_muxer(stream: StreamInfo) -> bool:
    """Return whether `stream` is a timecode or chapter track, which the muxer writes from the metadata."""
    return stream.codec == "timecode" or (stream.media_type == "data" and stream.codec in _CHAPTER_HANDLER_NAMES)
