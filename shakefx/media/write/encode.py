"""Encode video frames, either for one segment or for the whole video stream of an output."""

import os
import struct
import threading
from collections.abc import Collection, Generator, Iterable
from contextlib import suppress
from typing import Protocol

import av
import av.logging
import numpy as np
from av.codec.context import Flags
from av.container import OutputContainer
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError, UsageError
from shakefx.media import pixel_formats
from shakefx.media.codec_parameters import Crop
from shakefx.media.read.source import Packet
from shakefx.media.timestamps import FrameTimestamps
from shakefx.media.write.encoder_selection import EncoderConfig, list_option_names
from shakefx.media.write.frame_metadata import FrameMetadata
from shakefx.media.write.properties import Conversion

type PacketIterator = Generator[Packet]

os.environ.setdefault("SVT_LOG", "0")  # SVT-AV1 logs to stderr, and not through FFmpeg

_IDENTITY_DISPLAY_MATRIX = (1 << 16, 0, 0, 0, 1 << 16, 0, 0, 0, 1 << 30)
_LOG_LEVEL_LOCK = threading.Lock()


class EncoderOpenError(ShakefxError):
    """The encoder rejected its parameters."""


class VideoPacketSource(Protocol):
    """The video stream of an output, as the muxer reads it."""

    timestamps: FrameTimestamps

    def add_stream(self, output: OutputContainer, template: av.VideoStream) -> av.VideoStream:
        """Add the video stream to `output`. `template` is the source's video stream."""

    def iter_packets(self) -> PacketIterator:
        """Yield the packets in decode order, with their final timestamps."""

    def get_fraction_done(self) -> float:
        """Return the fraction of the work that is done. Frames may differ in cost."""


class Encoder:
    """An open video encoder."""

    def __init__(
        self,
        config: EncoderConfig,
        thread_count: int,
        context: av.VideoCodecContext | None = None,
        has_in_band_headers: bool = False,
    ) -> None:
        """Open the encoder.

        Args:
            config: The encoder, its pixel format and its options.
            thread_count: The number of encoder threads, or 0 to let FFmpeg choose.
            context: The codec context of an output stream. Without one, the encoder belongs to no stream.
            has_in_band_headers: Whether an encoder without `context` omits extradata, for in-band headers.
        """
        if context is None:
            context = av.Codec(config.name, "w").create("video")
            if not has_in_band_headers:
                context.flags |= Flags.global_header
        self.context = context
        self._config = config
        self._stores_alpha = pixel_formats.has_alpha(av.VideoFormat(config.pixel_format))
        self._reformatter = VideoReformatter()
        self._color_properties = _get_output_color_properties(config)

        codec_parameters = config.codec_parameters
        context.width, context.height = config.size
        context.pix_fmt = config.pixel_format
        context.sample_aspect_ratio = codec_parameters.pixel_aspect
        context.framerate = codec_parameters.fps
        # The encoder sees frame indices as timestamps. Its packets get their real timestamps afterwards.
        context.time_base = 1 / codec_parameters.fps
        context.thread_type = "AUTO"
        context.thread_count = thread_count
        pixel_formats.set_color_tags(context, self._color_properties)
        if codec_parameters.pixel_layout.is_interlaced:
            context.flags |= Flags.interlaced_dct
            if not context.codec.intra_only:
                context.flags |= Flags.interlaced_me
            context.field_order = codec_parameters.field_order
        context.options = dict(config.options)
        self._open_context()

    def encode(self, frames: Iterable[av.VideoFrame], keyframe_offsets: Collection[int] = ()) -> PacketIterator:
        """Encode `frames` and flush. `keyframe_offsets`, and each packet's PTS and DTS, are indices into `frames`."""
        for index, frame in enumerate(frames):
            frame = self._conform_frame(frame)
            frame.color_trc = self.context.color_trc
            frame.pts = index
            frame.time_base = self.context.time_base
            frame.duration = 1
            frame.pict_type = PictureType.I if index in keyframe_offsets else PictureType.NONE
            yield from self.context.encode(frame)
        yield from self.context.encode(None)

    def _open_context(self) -> None:
        config = self._config
        # Checked first, because PyAV only warns of an unknown option, and warning filters are global.
        if unknown_names := [name for name in config.options if name not in list_option_names(config.name)]:
            raise UsageError(
                t"The encoder {config.name} has no option {', '.join(unknown_names)}. "
                t"Correct or remove that {OptionName('encoder-option')}.",
                field="options",
            )
        try:
            self.context.open()
        except (av.FFmpegError, ValueError) as error:
            width, height = config.size
            reason = self._read_open_failure() or str(error)
            raise EncoderOpenError(
                t"Cannot open the encoder {config.name} for {width}x{height} {config.pixel_format} at "
                t"{float(config.codec_parameters.fps):.5g} fps: {reason}. Check each {OptionName('encoder-option')} "
                t"and that any hardware it needs is present, or use {OptionName('encoder')} libx264."
            ) from None

    def _read_open_failure(self) -> str:
        """Try to open the encoder again, and return what FFmpeg logs. Its log is otherwise off, for every thread."""
        self.context.options = dict(self._config.options)
        with _LOG_LEVEL_LOCK, av.logging.Capture() as records:
            level = av.logging.get_level()
            av.logging.set_level(av.logging.ERROR)
            av.logging.set_skip_repeated(False)
            with suppress(av.FFmpegError, ValueError):
                self.context.open()
            av.logging.set_level(level)
        return "; ".join(dict.fromkeys(message.strip().rstrip(".") for _, _, message in records))

    def _conform_frame(self, frame: av.VideoFrame) -> av.VideoFrame:
        """Return `frame` in the encoder's size, pixel format and color range."""
        config = self._config
        if config.codec_parameters.crop:
            pixel_formats.set_crop(frame, Crop(0, 0, 0, 0))  # the margins are encoded, and the container hides them
        else:
            frame.apply_cropping(unaligned=True)
        if (frame.width, frame.height) != config.size:
            frame = _pad_frame(frame, config.size)
        if not self._stores_alpha:
            frame = pixel_formats.flatten_alpha(frame)
        is_limited_range = self._color_properties["color_range"] == pixel_formats.LIMITED_RANGE
        changes_range = is_limited_range and frame.color_range == pixel_formats.FULL_RANGE
        if frame.format.name == config.pixel_format and not changes_range:
            return frame
        is_rgb_to_yuv = frame.format.is_rgb and self._color_properties["colorspace"] != pixel_formats.RGB
        return self._reformatter.reformat(
            frame,
            format=config.pixel_format,
            dst_colorspace="ITU709" if is_rgb_to_yuv else None,
            src_color_range=pixel_formats.FULL_RANGE if frame.format.is_rgb else frame.color_range,
            dst_color_range=self._color_properties["color_range"],
        )


def can_open_encoder(config: EncoderConfig) -> bool:
    try:
        Encoder(config, thread_count=1)
    except EncoderOpenError:
        return False
    return True


def _get_output_color_properties(config: EncoderConfig) -> dict[str, int]:
    """Return the color tags of the frames after their conversion to the encoder's pixel format."""
    color_properties = dict(config.codec_parameters.color_properties)
    if av.VideoFormat(config.pixel_format).is_rgb:
        color_properties |= {"colorspace": pixel_formats.RGB, "color_range": pixel_formats.FULL_RANGE}
    elif config.codec_parameters.pixel_layout.family == "gbr":
        color_properties |= {"colorspace": pixel_formats.BT709, "color_range": pixel_formats.LIMITED_RANGE}
    elif config.is_reduced_for_playback:
        color_properties["color_range"] = pixel_formats.LIMITED_RANGE
    return color_properties


def _pad_frame(frame: av.VideoFrame, size: tuple[int, int]) -> av.VideoFrame:
    """Return a copy of `frame` that is extended to `size` by repeating its last row and column."""
    padded_frame = pixel_formats.allocate_frame_like(frame, size)
    planes = pixel_formats.get_plane_views(frame)
    for plane, padded_plane in zip(planes, pixel_formats.get_plane_views(padded_frame), strict=True):
        extra_rows, extra_columns = np.subtract(padded_plane.shape, plane.shape)
        padded_plane[:] = np.pad(plane, [(0, extra_rows), (0, extra_columns)], "edge")
    return padded_frame


class EncodedStream:
    """A VideoPacketSource that re-encodes every frame."""

    def __init__(
        self,
        conversion: Conversion,
        frames: Iterable[av.VideoFrame],
        timestamps: FrameTimestamps,
        thread_count: int,
        metadata: FrameMetadata | None = None,
    ) -> None:
        self.timestamps = timestamps
        self._conversion = conversion
        self._frames = frames
        self._thread_count = thread_count
        self._metadata = metadata
        self._encoded_frame_count = 0

    def add_stream(self, output: OutputContainer, template: av.VideoStream) -> av.VideoStream:
        config = self._conversion.encoder_config
        codec_parameters = config.codec_parameters
        if self._conversion.copies_side_data:
            self._encoder = Encoder(config, self._thread_count)
            stream = output.add_stream_from_template(template, opaque=True)
            context = stream.codec_context
            context.extradata = self._encoder.context.extradata
            context.width, context.height = config.size
            context.framerate = codec_parameters.fps
            context.sample_aspect_ratio = codec_parameters.pixel_aspect
            context.field_order = self._encoder.context.field_order
            pixel_formats.set_color_tags(context, codec_parameters.color_properties)
            if "DISPLAYMATRIX" in self._conversion.source.codec_parameters.stream_side_data:
                stream.set_display_matrix(_IDENTITY_DISPLAY_MATRIX)  # replaces the template's
        else:
            new_stream = output.add_stream(config.name, rate=codec_parameters.fps)
            assert isinstance(new_stream, av.VideoStream)
            stream = new_stream
            self._encoder = Encoder(config, self._thread_count, stream.codec_context)
        if display_matrix := codec_parameters.side_data.get("DISPLAYMATRIX"):
            stream.set_display_matrix(struct.unpack("9i", display_matrix))
        return stream

    def iter_packets(self) -> PacketIterator:
        for packet in self._encoder.encode(self._frames):
            output_index = packet.pts or 0
            decode_index = output_index if packet.dts is None else packet.dts
            if self._metadata:
                packet = self._metadata.insert_into(packet, output_index)
            self.timestamps.set_packet_timestamps(packet, output_index, decode_index)
            self._encoded_frame_count += 1
            yield packet

    def get_fraction_done(self) -> float:
        return self._encoded_frame_count / len(self.timestamps)
