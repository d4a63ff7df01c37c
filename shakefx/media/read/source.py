"""The result of probing an input file: its streams, its timestamps, and the means to read its packets."""

from array import array
from bisect import bisect_right
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer

from shakefx.errors import ShakefxError
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.containers import build_read_error, discard_other_streams, open_input, open_placeholder_input
from shakefx.media.read.images import ImageSource
from shakefx.media.read.normalizer import PacketNormalizer
from shakefx.media.read.packet_table import Packet as Packet
from shakefx.media.read.packet_table import PacketTable
from shakefx.media.read.sample_reader import iter_samples
from shakefx.media.timestamps import FrameTimestamps, to_fraction
from shakefx.model import VideoInfo


class StreamInfo(NamedTuple):
    """A stream other than the selected video stream."""

    stream_index: int
    media_type: str  # audio, subtitle, video, cover, attachment or data
    codec: str
    span_seconds: float  # from the start of its first packet to the end of its last
    size_bytes: int
    start_seconds: float
    gap_seconds: float  # in total, between the end of a packet and the start of the next
    channel_count: int  # 0 unless `media_type` is audio
    sample_rate: int  # in Hz; 0 unless `media_type` is audio


class SeekPoint(NamedTuple):
    """A keyframe packet at which decoding can start."""

    pts: int
    dts: int
    position: int  # in bytes
    extradata: bytes  # that applies to this packet
    row_index: int  # in the stream's packet table


@dataclass(frozen=True, eq=False)
class SourceMedia:
    """A probed input file. Its timestamps are normalized: see `PacketNormalizer`."""

    path: Path
    codec_parameters: CodecParameters
    timestamps: FrameTimestamps
    timecode: str | None = None  # of the first frame
    audio_start_seconds: float | None = None  # of the earliest audio stream, on the clock of `timestamps`
    demuxer: str = "image"
    video_stream_index: int = 0
    other_streams: Sequence[StreamInfo] = ()
    decoder_name: str = ""
    codec_tag: str = ""
    extradata: bytes = b""
    seek_points: Sequence[SeekPoint] = ()
    reorder_depth: int = 0  # the most frames that precede one in decoding order and follow it in presentation order
    has_hidden_frames: bool = False  # some packets are decoded but not displayed
    has_changing_extradata: bool = False  # some seek point's differs from `extradata`
    has_reliable_pts: bool = True  # a decoded frame's PTS identifies it; otherwise frames are counted from the start
    is_truncated: bool = False  # the recording did not finish
    normalizer: PacketNormalizer = field(default_factory=PacketNormalizer)
    # From the source index of each empty packet to that of the frame that it repeats.
    repeated_frames: Mapping[int, int] = field(default_factory=dict)
    # By stream index, the sum of its packet durations, regardless of timestamps.
    payload_seconds: Mapping[int, float] = field(default_factory=dict)
    sample_table: PacketTable | None = None  # of the video stream, if its packets can be read without a demuxer
    images: ImageSource | None = None  # if the frames are image files
    soundtrack: SourceMedia | None = None  # the file whose only stream replaces the audio. It shares `timestamps`.
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()

    @cached_property
    def video_info(self) -> VideoInfo:
        """The frame times and the display geometry, for the packages that do not depend on PyAV."""
        parameters = self.codec_parameters
        timestamps = self.timestamps.snap_to_grid(parameters.fps)
        first_pts = timestamps.pts[0]
        time_base = timestamps.time_base
        frame_times = ((pts - first_pts) * time_base.numerator / time_base.denominator for pts in timestamps.pts)
        audio_lead_seconds = 0.0
        if self.audio_start_seconds is not None:
            audio_lead_seconds = float(self.timestamps.get_seconds(0)) - max(self.audio_start_seconds, 0)
        return VideoInfo(
            frame_times=array("d", frame_times),
            duration=float((timestamps.end_pts - first_pts) * time_base),
            fps=parameters.fps,
            stored_size=parameters.size,
            pixel_aspect=parameters.pixel_aspect,
            orientation=parameters.orientation,
            pixel_layout=parameters.pixel_layout,
            timecode=self.timecode,
            audio_lead_seconds=audio_lead_seconds,
        )

    @property
    def audio_streams(self) -> list[StreamInfo]:
        return [stream for stream in (self.soundtrack or self).other_streams if stream.media_type == "audio"]

    @property
    def has_audio(self) -> bool:
        return bool(self.audio_streams)

    def get_keyframe_indices(self) -> Sequence[int]:
        """Return the source indices at which decoding can start, in ascending order. The first is always 0."""
        return self._keyframe_indices

    def find_keyframe_before(self, source_index: int) -> int:
        """Return the source index of the last keyframe at or before `source_index`, or 0 if that is negative."""
        return self._keyframe_indices[max(bisect_right(self._keyframe_indices, source_index) - 1, 0)]

    @cached_property
    def _keyframe_indices(self) -> Sequence[int]:
        if self.images:
            return range(len(self.timestamps))
        seek_points = self.seek_points if self.has_reliable_pts else ()
        indices = {max(bisect_right(self.timestamps.pts, point.pts) - 1, 0) for point in seek_points}
        return sorted({0, *indices})

    def open_container(self) -> InputContainer:
        """Open the file to read its metadata and its other streams."""
        return open_placeholder_input() if self.images else open_input(self.path)

    def open_video(self) -> InputContainer:
        """Open the file to read only its video stream. A render may do so dozens of times, so it avoids probing."""
        has_complete_header = self.demuxer in ("mov", "matroska") and self.codec_parameters.codec in ("h264", "hevc")
        return open_input(self.path, skip_stream_probing=has_complete_header)

    def iter_video_packets(self) -> Generator[Packet]:
        """Yield all complete packets of the video stream, with normalized timestamps."""
        if self.sample_table is not None:
            yield from iter_samples(self.path, self.sample_table)
        else:
            with self.open_video() as container:
                yield from self.iter_packets(container, self.video_stream_index)

    def iter_packets(self, container: InputContainer, *stream_indices: int) -> Iterator[Packet]:
        """Yield the complete packets of these streams from the container's position on, with normalized timestamps."""
        discard_other_streams(container, *stream_indices)
        try:
            streams = tuple(container.streams[stream_index] for stream_index in stream_indices)
            yield from self.normalizer.normalize(container.demux(streams))
        except OSError as error:
            raise build_read_error(self.path, error) from None
        except av.FFmpegError as error:
            if not self.is_truncated:
                raise ShakefxError(
                    f"Cannot demux {self.path}: {error.strerror}. If it was modified during the job, try again."
                ) from None

    def seek_keyframe(self, container: InputContainer, seek_point: SeekPoint) -> None:
        """Seek a newly opened `container` to `seek_point`, or to an earlier position."""
        is_mpeg = self.demuxer.startswith("mpeg")
        if is_mpeg and self.normalizer.offsets:
            container.seek(seek_point.position, unsupported_byte_offset=True)
        elif not self.normalizer.has_discontinuities:
            normalized_ticks = seek_point.dts if is_mpeg else seek_point.pts
            offset_ticks = self.normalizer.get_offset(self.video_stream_index, seek_point.position)
            container.seek(normalized_ticks - offset_ticks, stream=container.streams[self.video_stream_index])

    def seek_time(self, container: InputContainer, stream_index: int, seconds: Fraction) -> None:
        """Seek a newly opened `container` to `seconds` on the normalized clock, or to an earlier position."""
        if not self.normalizer.offsets:
            stream = container.streams[stream_index]
            container.seek(int(seconds / to_fraction(stream.time_base)), stream=stream)
            return
        pts = int(seconds / to_fraction(container.streams[self.video_stream_index].time_base))
        if earlier_count := bisect_right(self.seek_points, pts, key=lambda point: point.pts):
            self.seek_keyframe(container, self.seek_points[earlier_count - 1])
