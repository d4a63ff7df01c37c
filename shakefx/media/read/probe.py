"""Probe an input file. This demuxes all of it, and decodes its first frame and those with a new sequence header."""

from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from shakefx.errors import ShakefxError
from shakefx.formatting import format_count, format_time
from shakefx.media.containers import build_corrupt_input_error, discard_other_streams, get_demuxer_name, open_input
from shakefx.media.read.decode import DecoderOptions, create_decoder, decode_frames
from shakefx.media.read.frame_timestamps import FrameIndex, build_frame_index, may_lack_pts
from shakefx.media.read.packet_index import PacketIndex, build_no_frames_error, build_packet_index
from shakefx.media.read.packet_table import get_ticks
from shakefx.media.read.source import SourceMedia
from shakefx.media.read.stream_properties import read_codec_parameters, read_stream_info, select_video_stream
from shakefx.media.timestamps import FrameTimestamps, to_fraction

_MAX_DIMENSION_PX = 8192
_ALPHA_DECODERS = {"vp9": "libvpx-vp9", "vp8": "libvpx"}  # FFmpeg's native decoders drop the alpha plane
_ORDER_CHECK_FRAME_COUNT = 120
_MAX_CHECKED_HEADERS = 16  # some encoders change the sequence header at every keyframe


def probe_media(path: Path) -> SourceMedia:
    """Index the video at `path`. Raise ShakefxError if it is unreadable or damaged."""
    with open_input(path) as container:
        stream = select_video_stream(container, path)
        context = stream.codec_context
        demuxer = get_demuxer_name(container)
        check_frame_size(path, context.width, context.height)
        tags = _merge_tags(container)
        has_alpha = tags.get("alpha_mode") == "1"
        decoder_name = _ALPHA_DECODERS.get(context.name, context.name) if has_alpha else context.name
        packet_index = build_packet_index(container, stream, path)

        frame_count = _ORDER_CHECK_FRAME_COUNT if may_lack_pts(packet_index, stream) else 1
        first_frame, is_in_order = _decode_first_frame(path, packet_index, stream.index, decoder_name, frame_count)
        check_frame_size(path, first_frame.width, first_frame.height)
        frame_index = build_frame_index(packet_index, stream, demuxer, first_frame.pts if is_in_order else None)
        _check_frame_index(path, frame_index, packet_index)

        bytes_per_frame = packet_index.size_bytes[stream.index] / len(frame_index.timestamps)
        extradata = context.extradata or b""
        source = SourceMedia(
            path=path,
            codec_parameters=read_codec_parameters(stream, first_frame, frame_index.fps, bytes_per_frame),
            timestamps=frame_index.timestamps,
            timecode=tags.get("timecode"),
            audio_start_seconds=_find_audio_start(container, packet_index),
            demuxer=demuxer,
            video_stream_index=stream.index,
            other_streams=[read_stream_info(other, packet_index) for other in container.streams if other is not stream],
            decoder_name=decoder_name,
            codec_tag=context.codec_tag if demuxer in ("mov", "avi") else "",
            extradata=extradata,
            seek_points=packet_index.seek_points,
            reorder_depth=frame_index.reorder_depth,
            has_hidden_frames=bool(packet_index.hidden_count or frame_index.undecodable_count),
            has_changing_extradata=any(point.extradata != extradata for point in packet_index.seek_points),
            has_reliable_pts=frame_index.has_reliable_pts,
            is_truncated=packet_index.is_truncated,
            normalizer=packet_index.normalizer,
            repeated_frames=frame_index.repeated_frames,
            payload_seconds=packet_index.payload_seconds,
            sample_table=None,
            notes=_describe_joins(path, packet_index, frame_index.timestamps, to_fraction(stream.time_base)),
            warnings=packet_index.warnings,
        )
    if _has_plain_samples(source, packet_index):
        source = replace(source, sample_table=packet_index.frame_packets)
    if source.has_reliable_pts:
        _check_new_headers(source, packet_index)
    if source.is_truncated:
        warning = f"{path} is cut off at {format_time(source.video_info.duration)}. All complete frames are kept."
        return replace(source, warnings=[*source.warnings, warning])
    return source


def read_chapters(path: Path) -> list[tuple[float, str]]:
    """Return each chapter's start in seconds from the first frame, and its title."""
    with open_input(path) as container:
        stream = next(iter(container.streams.video), None)
        first_frame_seconds = (stream.start_time or 0) * to_fraction(stream.time_base) if stream else 0
        chapters = []
        for chapter in container.chapters():
            start_seconds = float(chapter["start"] * to_fraction(chapter["time_base"]) - first_frame_seconds)
            chapters.append((max(start_seconds, 0), chapter["metadata"].get("title", "")))
        return chapters


def _has_plain_samples(source: SourceMedia, packet_index: PacketIndex) -> bool:
    """Return whether every video packet is displayed, equals its bytes in the file, and needs only `extradata`."""
    return (
        source.demuxer == "mov"
        and source.codec_parameters.codec in ("h264", "hevc")
        and len(source.timestamps) == packet_index.packet_count
        and source.has_reliable_pts
        and not (source.has_changing_extradata or source.repeated_frames)
    )


def _merge_tags(container: InputContainer) -> dict[str, str]:
    """Return the metadata of `container` and of all its streams, with lower-case keys."""
    return {key.lower(): value for owner in (container, *container.streams) for key, value in owner.metadata.items()}


def _find_audio_start(container: InputContainer, packet_index: PacketIndex) -> float | None:
    """Return the start in seconds of the earliest audio stream, or None if none has packets."""
    spans = packet_index.spans_seconds
    return min((spans[stream.index][0] for stream in container.streams.audio if stream.index in spans), default=None)


def _decode_first_frame(
    path: Path, packet_index: PacketIndex, stream_index: int, decoder_name: str, frame_count: int
) -> tuple[av.VideoFrame, bool]:
    """Return the first frame, and whether the decoder outputs the first `frame_count` frames in PTS order."""
    first_frame = None
    pts: list[int] = []
    with open_input(path) as container:
        discard_other_streams(container, stream_index)
        stream = container.streams[stream_index]
        assert isinstance(stream, av.VideoStream)
        decoder = create_decoder(stream, decoder_name, DecoderOptions(thread_count=1, skip_loop_filter=True))
        packets = packet_index.normalizer.normalize(container.demux(stream))
        decodable_packets = dropwhile(lambda packet: not packet.is_keyframe and packet.pts is not None, packets)
        try:
            for packet in chain(decodable_packets, [None]):
                for frame in decoder.decode(packet):
                    first_frame = first_frame or frame
                    pts.append(frame.pts or 0)
                if len(pts) >= frame_count or pts != sorted(pts):
                    break
        except av.FFmpegError:
            if first_frame is None:
                raise build_corrupt_input_error(path, 0) from None
    if first_frame is None or not len(packet_index.frame_packets):
        raise build_no_frames_error(path)
    return first_frame, pts == sorted(pts)


def _check_frame_index(path: Path, frame_index: FrameIndex, packet_index: PacketIndex) -> None:
    """Compare `frame_index` with the demuxed packets, since an output is verified only against the index.

    The only frames that may be missing are the leading ones, which precede the second keyframe that decodes.
    """
    table = packet_index.frame_packets
    first_pts = frame_index.timestamps.get_pts(0)
    keyframe_rows = np.flatnonzero(table["is_keyframe"] & (table["pts"] >= first_pts))
    leading_count = keyframe_rows[1] if len(keyframe_rows) > 1 else len(table)
    if frame_index.undecodable_count and (table["pts"][leading_count:] < first_pts).any():
        problem = f"has {frame_index.undecodable_count:,} of {len(table):,} frames before its first timestamp"
        raise build_corrupt_input_error(path, 0, problem)


def _describe_joins(
    path: Path, packet_index: PacketIndex, timestamps: FrameTimestamps, time_base: Fraction
) -> list[str]:
    """Return a note if the input has timestamp discontinuities. `time_base` is that of the video's packets."""
    join_packets = packet_index.join_packets
    if not len(join_packets):
        return []
    first_join_seconds = float(int(get_ticks(join_packets)[0]) * time_base - timestamps.get_seconds(0))
    return [
        f"The timestamps of {path} jump {format_count(len(join_packets), 'time')}, "
        f"first at {format_time(first_join_seconds)}. The parts are concatenated in file order."
    ]


def _check_new_headers(source: SourceMedia, packet_index: PacketIndex) -> None:
    """Decode the keyframes that have a new sequence header, so that a change of size fails before rendering."""
    pts = source.timestamps.pts
    displayed_points = (point for point in packet_index.new_header_points if point.pts in pts)
    for point in islice(displayed_points, _MAX_CHECKED_HEADERS):
        with closing(decode_frames(source, [pts.index(point.pts)], thread_count=1, skip_loop_filter=True)) as frames:
            next(frames)


def check_frame_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > _MAX_DIMENSION_PX:
        limit = f"{_MAX_DIMENSION_PX}x{_MAX_DIMENSION_PX}"
        raise ShakefxError(f"{path} is {width}x{height}, over the limit of {limit}. Scale it down.")
