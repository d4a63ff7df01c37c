"""Mux an output from a new video stream and the source's other streams, tags and chapters."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer

from shakefx.media import pixel_formats
from shakefx.media.containers import MOVIE_TIMESCALE, ContainerFormat, open_output
from shakefx.media.read.source import Packet, SourceMedia
from shakefx.media.timestamps import FrameTimestamps, to_fraction
from shakefx.media.write.encode import EncodedStream, VideoPacketSource
from shakefx.media.write.mp4_additions import Mp4Additions
from shakefx.media.write.mp4_creation_time import parse_creation_time, write_creation_time
from shakefx.media.write.other_streams import OtherStreams
from shakefx.media.write.output_timestamps import PacketMuxer, get_packet_seconds, get_start_offset
from shakefx.media.write.passthrough import PassthroughOptions
from shakefx.media.write.passthrough_streams import TimeRange, copy_stream_metadata
from shakefx.media.write.properties import Conversion
from shakefx.media.write.verify import MuxError, verify_audio_against_source, verify_output
from shakefx.model import Progress, ProgressCallback
from shakefx.settings.timecode import Timecode, get_timecode_base

_TRIAL_SECONDS = Fraction(1, 4)
_MUXER_GENERATED_TAGS = {"major_brand", "minor_version", "compatible_brands", "encoder"}
# The tags that have their own boxes in MP4. Any other needs `use_metadata_tags`, which cannot store cover art.
_MP4_NATIVE_TAGS = set(
    "title artist album_artist album composer date comment genre copyright grouping lyrics description synopsis "  # noqa: SIM905
    "show episode_id network keywords track disc creation_time location location-eng timecode".split()
)


def write_video(
    conversion: Conversion,
    path: Path,
    video: VideoPacketSource,
    passthrough_options: PassthroughOptions,
    on_progress: ProgressCallback,
) -> SourceMedia:
    """Write the output at `path`, verify it, and return the result of probing it."""
    source = conversion.source
    container_format = conversion.container_format
    timestamps = video.timestamps
    video_range = TimeRange(timestamps.get_seconds(0), timestamps.get_seconds(len(timestamps)))
    is_excerpt = passthrough_options.is_excerpt
    keeps_metadata = passthrough_options.is_trim or not is_excerpt
    start_offset = video_range.start_seconds if is_excerpt else get_start_offset(source, container_format)
    needs_dolby_vision_box = container_format.muxer == "mov" and conversion.keeps_dolby_vision
    mp4_additions = Mp4Additions(
        data_tracks=passthrough_options.data_tracks,
        dolby_vision=source.codec_parameters.dolby_vision if needs_dolby_vision_box else None,
    )

    with source.open_container() as input_container:
        tags = _read_container_tags(input_container) if keeps_metadata else {}
        if is_excerpt:
            tags = {name: value for name, value in tags.items() if name.lower() != "timecode"}
        has_cover = any(stream.media_type == "cover" for stream in source.other_streams)
        has_custom_tags = any(name.lower() not in _MP4_NATIVE_TAGS for name in tags)
        uses_metadata_tags = container_format.is_mp4 and has_custom_tags and not has_cover
        creation_time = parse_creation_time(tags.get("creation_time", "")) if uses_metadata_tags else None
        if creation_time is not None:
            del tags["creation_time"]
        muxer_options = _get_muxer_options(container_format)
        if container_format.is_mp4:
            muxer_options["movflags"] = "+faststart+use_metadata_tags" if uses_metadata_tags else "+faststart"

        with (
            _translate_muxer_errors(container_format),
            open_output(path, container_format.muxer, muxer_options) as output,
            OtherStreams(conversion, passthrough_options, input_container, output) as other_streams,
        ):
            video_stream = _add_streams(conversion, video, passthrough_options, input_container, output, other_streams)
            if padding := mp4_additions.get_padding():
                handler_name = video_stream.metadata.get("handler_name", "VideoHandler")
                video_stream.metadata["handler_name"] = handler_name + padding
            output.metadata.update(tags)
            if is_excerpt:
                _shift_timecode(video_stream, source, video_range.start_seconds if keeps_metadata else None)
            if keeps_metadata:
                _copy_chapters(input_container, output, start_offset, video_range.end_seconds if is_excerpt else None)
            muxer = PacketMuxer(output, start_offset)
            other_packets = other_streams.iter_packets(video_range, is_excerpt)
            _interleave_packets(muxer, video_stream, video, other_packets, on_progress)
            trak_indices = _map_track_ids(source, passthrough_options, input_container)
            video_trak_index = trak_indices[input_container.streams[source.video_stream_index].id]
            input_container.close()  # so that its index and the one that the muxer now writes do not add up in memory

    if creation_time is not None:
        write_creation_time(path, creation_time)
    mp4_additions.write_boxes(source.path, path, trak_indices, video_trak_index)
    output_media = verify_output(path, timestamps, other_streams.get_audio_durations())
    if not is_excerpt:
        verify_audio_against_source(source, output_media, passthrough_options.stream_actions)
    return output_media


def check_muxing(conversion: Conversion, timestamps: FrameTimestamps, passthrough_options: PassthroughOptions) -> None:
    """Raise what the encoders or the muxer would, by writing one blank frame and the other streams' start to memory."""
    container_format = conversion.container_format
    codec_parameters = conversion.encoder_config.codec_parameters
    planar_format = pixel_formats.get_planar_format(av.VideoFormat(codec_parameters.pixel_format))
    frame = av.VideoFrame(*codec_parameters.coded_size, planar_format)
    for plane in pixel_formats.get_plane_views(frame):
        plane.fill(0)
    pixel_formats.set_color_tags(frame, codec_parameters.color_properties)
    video = EncodedStream(conversion, [frame], timestamps.select_frames(range(1), 1), thread_count=1)
    start_seconds = timestamps.get_seconds(0)
    excerpt = TimeRange(start_seconds, start_seconds + _TRIAL_SECONDS)
    muxer_options = _get_muxer_options(container_format)
    with (
        conversion.source.open_container() as input_container,
        _translate_muxer_errors(container_format),
        av.open(io.BytesIO(), "w", format=container_format.muxer, container_options=muxer_options) as output,
        OtherStreams(conversion, passthrough_options, input_container, output) as other_streams,
    ):
        video_stream = _add_streams(conversion, video, passthrough_options, input_container, output, other_streams)
        muxer = PacketMuxer(output, start_seconds)
        _interleave_packets(
            muxer, video_stream, video, other_streams.iter_packets(excerpt, is_excerpt=True), lambda _: None
        )


@contextmanager
def _translate_muxer_errors(container_format: ContainerFormat) -> Iterator[None]:
    """Raise MuxError for an FFmpeg error, unless it is also an OSError, such as a full disk."""
    try:
        yield
    except OSError:
        raise
    except av.FFmpegError as error:
        alternative = "a .mov" if container_format.muxer == "matroska" else "an .mkv"
        raise MuxError(
            f"Cannot write this video as {container_format.muxer}: {error.strerror}. Use {alternative} output."
        ) from None


def _add_streams(
    conversion: Conversion,
    video: VideoPacketSource,
    passthrough_options: PassthroughOptions,
    input_container: InputContainer,
    output: OutputContainer,
    other_streams: OtherStreams,
) -> av.VideoStream:
    """Add the streams to `output` in the source's order.

    If the container has no default disposition, the shaken stream goes before any other video stream.
    """
    source = conversion.source
    container_format = conversion.container_format
    input_streams = list(input_container.streams)
    has_default_disposition = container_format.demuxer in ("mov", "matroska")
    if not has_default_disposition and input_container.streams.video[0].index != source.video_stream_index:
        input_streams.sort(key=lambda stream: stream.index != source.video_stream_index)
    for input_stream in input_streams:
        if isinstance(input_stream, av.VideoStream) and input_stream.index == source.video_stream_index:
            video_stream = _add_video_stream(conversion, video, input_stream, output)
        elif input_stream.index in passthrough_options.stream_actions:
            action = passthrough_options.stream_actions[input_stream.index]
            other_streams.source_streams.add_stream(input_stream, action)
    other_streams.add_soundtrack()
    return video_stream


def _add_video_stream(
    conversion: Conversion, video: VideoPacketSource, input_stream: av.VideoStream, output: OutputContainer
) -> av.VideoStream:
    source = conversion.source
    container_format = conversion.container_format
    stream = video.add_stream(output, input_stream)
    stream.time_base = video.timestamps.time_base
    if stream.codec_context.codec.canonical_name == "hevc" and container_format.is_mp4:
        # Apple's players reject hev1. dvh1 stops a player without Dolby Vision from showing wrong colors.
        stream.codec_context.codec_tag = "dvh1" if source.codec_parameters.requires_dolby_vision else "hvc1"
    copy_stream_metadata(input_stream, stream, container_format)
    has_timecode_tag = any(name.lower() == "timecode" for name in stream.metadata)
    if source.video_info.timecode and (container_format.is_mp4 or not has_timecode_tag):
        stream.metadata["timecode"] = source.video_info.timecode
    return stream


def _map_track_ids(
    source: SourceMedia, passthrough_options: PassthroughOptions, input_container: InputContainer
) -> dict[int, int]:
    """Map the ID of each muxed source stream to the index of its `trak` box in an MP4. Cover art has no such box."""
    cover_indices = {stream.stream_index for stream in source.other_streams if stream.media_type == "cover"}
    stream_indices = sorted({source.video_stream_index, *passthrough_options.stream_actions} - cover_indices)
    return {
        input_container.streams[stream_index].id: trak_index for trak_index, stream_index in enumerate(stream_indices)
    }


def _read_container_tags(input_container: InputContainer) -> dict[str, str]:
    tags = {
        name: value for name, value in input_container.metadata.items() if name.lower() not in _MUXER_GENERATED_TAGS
    }
    if "creation_time" in tags:  # an MP4 can store it twice, and FFmpeg joins the two with a semicolon
        tags["creation_time"] = tags["creation_time"].partition(";")[0]
    return tags


def _get_muxer_options(container_format: ContainerFormat) -> dict[str, str]:
    if not container_format.is_mp4:
        return {}
    # FFmpeg counts the boxes for Dolby Vision, spherical video and stereoscopic 3D as unofficial.
    return {"movie_timescale": str(MOVIE_TIMESCALE), "strict": "unofficial"}


def _copy_chapters(
    input_container: InputContainer, output: OutputContainer, start_offset: Fraction, end_seconds: Fraction | None
) -> None:
    """Copy the chapters, `start_offset` seconds earlier. With `end_seconds`, copy only their parts within the trim."""
    chapters = input_container.chapters()
    for chapter in chapters:
        time_base = to_fraction(chapter["time_base"])
        end_ticks = chapter["end"] if end_seconds is None else min(chapter["end"], round(end_seconds / time_base))
        offset_ticks = round(start_offset / time_base)
        chapter["start"] = max(chapter["start"] - offset_ticks, 0)
        chapter["end"] = max(end_ticks - offset_ticks, 0)
    output.set_chapters([chapter for chapter in chapters if end_seconds is None or chapter["start"] < chapter["end"]])


def _shift_timecode(stream: av.VideoStream, source: SourceMedia, start_seconds: Fraction | None) -> None:
    """Set the timecode of the source's frame at `start_seconds`, or remove the timecode if that is None."""
    for name in [name for name in stream.metadata if name.lower() == "timecode"]:
        del stream.metadata[name]
    timecode = Timecode.try_parse(source.timecode or "")
    if timecode and start_seconds is not None:
        fps = source.video_info.fps
        base = get_timecode_base(fps)
        frame_number = timecode.to_frame_number(base) + round((start_seconds - source.timestamps.get_seconds(0)) * fps)
        stream.metadata["timecode"] = str(Timecode.from_frame_number(frame_number, base, timecode.is_drop_frame))


def _interleave_packets(
    muxer: PacketMuxer,
    video_stream: av.VideoStream,
    video: VideoPacketSource,
    other_packets: Iterator[Packet],
    on_progress: ProgressCallback,
) -> None:
    """Mux the packets of `video` and `other_packets` in order of their DTS."""
    frame_count = len(video.timestamps)
    other_packet = next(other_packets, None)
    with closing(video.iter_packets()) as video_packets:
        for video_packet in video_packets:
            while other_packet is not None and get_packet_seconds(other_packet) <= get_packet_seconds(video_packet):
                muxer.mux_packet(other_packet)
                other_packet = next(other_packets, None)
            video_packet.stream = video_stream
            video_packet.time_base = video.timestamps.time_base
            muxer.mux_packet(video_packet)
            on_progress(Progress(round(video.get_fraction_done() * frame_count), frame_count))
    while other_packet is not None:
        muxer.mux_packet(other_packet)
        other_packet = next(other_packets, None)
