"""Decode exactly the requested frames, or report the time at which the video is damaged."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, count, pairwise
from typing import NamedTuple

import av
from av.video.reformatter import VideoReformatter

from shakefx.concurrency import ThreadStartError
from shakefx.media import pixel_formats
from shakefx.media.containers import build_corrupt_input_error
from shakefx.media.read.frame_format import conform_frame
from shakefx.media.read.sample_reader import iter_samples
from shakefx.media.read.source import Packet, SeekPoint, SourceMedia

type FrameIterator = Generator[av.VideoFrame]

_SEEK_RETRY_DISTANCES = (0, 1, 2, 4)  # in keyframes before the nearest one


class DecoderOptions(NamedTuple):
    thread_count: int
    skip_loop_filter: bool


def decode_frames(
    source: SourceMedia, source_indices: Sequence[int], thread_count: int = 0, skip_loop_filter: bool = False
) -> FrameIterator:
    """Yield the requested frames in a planar format. It seeks wherever that skips frames.

    Args:
        source: The video.
        source_indices: The frames to yield, in ascending order.
        thread_count: The decoder's threads, or 0 to let FFmpeg choose.
        skip_loop_filter: Whether to skip H.264 deblocking, which is a third faster but not exact.
    """
    if source.images:
        yield from source.images.decode_frames(source_indices, thread_count)
        return
    options = DecoderOptions(thread_count, skip_loop_filter)
    decode_group = _decode_with_repeats if source.repeated_frames else _decode_coded_frames
    for group in split_at_keyframes(source, source_indices):
        yield from decode_group(source, group, options)


def split_at_keyframes(
    source: SourceMedia, source_indices: Sequence[int], min_group_length: int | None = None
) -> list[Sequence[int]]:
    """Split ascending indices wherever a seek skips frames.

    With `min_group_length`, also split longer groups where a seek costs nothing, so that workers can share them.
    """
    keyframe_indices = source.get_keyframe_indices()
    first_keyframe = bisect_right(keyframe_indices, source_indices[0])
    last_keyframe = bisect_right(keyframe_indices, source_indices[-1])
    starts = [0]
    for keyframe_index in keyframe_indices[first_keyframe:last_keyframe]:
        start = bisect_left(source_indices, keyframe_index)
        skips_frames = keyframe_index > source_indices[start - 1] + 1
        is_long_enough = min_group_length is not None and start - starts[-1] >= min_group_length
        if start > starts[-1] and (skips_frames or is_long_enough):
            starts.append(start)
    return [source_indices[start:stop] for start, stop in pairwise([*starts, len(source_indices)])]


def create_decoder(stream: av.VideoStream | None, decoder_name: str, options: DecoderOptions) -> av.VideoCodecContext:
    """Configure and return the codec context of `stream`, or a new one if that is not for `decoder_name`."""
    if stream is not None and stream.codec_context.name == decoder_name:
        decoder = stream.codec_context
    else:
        decoder = av.Codec(decoder_name, "r").create("video")
    decoder.thread_type = "AUTO"
    decoder.thread_count = options.thread_count
    if options.skip_loop_filter and decoder_name == "h264":  # in other codecs it gains little, and errors accumulate
        decoder.options = {"skip_loop_filter": "all"}
    return decoder


def _decode_with_repeats(source: SourceMedia, source_indices: Sequence[int], options: DecoderOptions) -> FrameIterator:
    """Decode each coded frame once, and copy it for each empty packet that repeats it."""
    use_counts = Counter(source.repeated_frames.get(source_index, source_index) for source_index in source_indices)
    with closing(_decode_coded_frames(source, list(use_counts), options)) as frames:
        for use_count, frame in zip(use_counts.values(), frames, strict=True):
            for _ in range(use_count - 1):
                yield pixel_formats.copy_frame(frame)  # the caller may modify each frame in place
            yield frame


def _decode_coded_frames(source: SourceMedia, source_indices: Sequence[int], options: DecoderOptions) -> FrameIterator:
    """Yield the frames at `source_indices`, and raise ShakefxError at the first that is missing or corrupt."""
    reformatter = VideoReformatter()
    decode = _decode_by_pts if source.has_reliable_pts else _decode_by_count
    with closing(decode(source, source_indices, options)) as frames:
        for source_index in source_indices:
            try:
                frame = next(frames, None)
            except BlockingIOError:  # EAGAIN from pthread_create
                raise ThreadStartError from None
            except MemoryError:  # PyAV's is also an FFmpegError
                raise
            except av.FFmpegError:
                frame = None
            if (
                frame is None
                or frame.is_corrupt
                or (source.has_reliable_pts and frame.pts != source.timestamps.get_pts(source_index))
            ):
                raise build_corrupt_input_error(source.path, source.video_info.frame_times[source_index])
            yield conform_frame(frame, source, source_index, reformatter)


def _decode_by_count(source: SourceMedia, source_indices: Sequence[int], options: DecoderOptions) -> FrameIterator:
    """Decode from the start of the stream, and identify frames by counting them."""
    requested_indices = set(source_indices)
    with closing(_decode_stream(source, options)) as frames:
        coded_indices = (source_index for source_index in count() if source_index not in source.repeated_frames)
        for source_index, frame in zip(coded_indices, frames, strict=False):
            if source_index in requested_indices:
                yield frame


def _decode_by_pts(source: SourceMedia, source_indices: Sequence[int], options: DecoderOptions) -> FrameIterator:
    """Decode from the latest seek point from which the first requested frame is intact."""
    requested_pts = [source.timestamps.pts[source_index] for source_index in source_indices]
    first_pts = requested_pts[0]
    for seek_point in _iter_seek_candidates(source, first_pts):
        with closing(_decode_stream(source, options, seek_point, set(requested_pts))) as frames:
            frame = next(frames, None)
            if frame is not None and (seek_point is None or (frame.pts == first_pts and not frame.is_corrupt)):
                yield frame
                yield from frames
                return


def _iter_seek_candidates(source: SourceMedia, pts: int) -> Iterator[SeekPoint | None]:
    """Yield successively earlier seek points at or before `pts`, then None for the start of the stream.

    The nearest may not suffice: a seek can overshoot, and intra refresh needs preroll.
    """
    nearest_index = bisect_right(source.seek_points, pts, key=lambda point: point.pts) - 1
    for distance in _SEEK_RETRY_DISTANCES:
        if nearest_index - distance > 0:
            yield source.seek_points[nearest_index - distance]
    yield None


def _decode_stream(
    source: SourceMedia,
    options: DecoderOptions,
    seek_point: SeekPoint | None = None,
    requested_pts: set[int] | None = None,
) -> FrameIterator:
    """Yield the frames with `requested_pts`, or all if that is None, from `seek_point` or the start of the stream."""
    with _open_decoder(source, options, seek_point) as (decoder, packets):
        is_h264 = source.codec_parameters.codec == "h264"
        if is_h264:  # otherwise the decoder guesses the reorder depth, and drops a frame if it guesses too low
            decoder.reorder_depth = max(decoder.reorder_depth, source.reorder_depth)
        for packet in chain(_select_required_packets(source, packets, seek_point, requested_pts), [None]):
            if is_h264 and requested_pts and packet:
                decoder.skip_frame = "DEFAULT" if packet.pts in requested_pts else "NONREF"
            for frame in decoder.decode(packet):
                if requested_pts is None or frame.pts is None or frame.pts in requested_pts:
                    yield frame


@contextmanager
def _open_decoder(
    source: SourceMedia, options: DecoderOptions, seek_point: SeekPoint | None
) -> Iterator[tuple[av.VideoCodecContext, Iterator[Packet]]]:
    """Return a decoder, and the video packets from `seek_point` or an earlier position."""
    if source.sample_table is not None:
        decoder = create_decoder(None, source.decoder_name, options)
        decoder.extradata = source.extradata or None
        rows = source.sample_table[seek_point.row_index if seek_point else 0 :]
        with closing(iter_samples(source.path, rows)) as packets:
            yield decoder, packets
        return
    with source.open_video() as container:
        stream = container.streams[source.video_stream_index]
        assert isinstance(stream, av.VideoStream)
        decoder = create_decoder(stream, source.decoder_name, options)
        if seek_point:
            decoder.extradata = seek_point.extradata or None
            source.seek_keyframe(container, seek_point)
        yield decoder, source.iter_packets(container, source.video_stream_index)


def _select_required_packets(
    source: SourceMedia, packets: Iterator[Packet], seek_point: SeekPoint | None, requested_pts: set[int] | None
) -> Iterator[Packet]:
    """Yield `packets` from the keyframe at `seek_point` to the last one in `requested_pts`.

    Stopping there and flushing saves the several further packets that a decoder would otherwise consume.
    """
    has_started = not source.seek_points
    pending_pts = set(requested_pts or ())
    for packet in packets:
        if not has_started:
            has_started = packet.is_keyframe and (seek_point is None or (packet.pts or 0) >= seek_point.pts)
        if not has_started:
            continue
        yield packet
        if packet.pts in pending_pts and not packet.is_discard:
            pending_pts.remove(packet.pts)
            if not pending_pts:
                return
