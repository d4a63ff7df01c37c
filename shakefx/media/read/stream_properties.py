"""Read the properties of the streams of an input: geometry, color, side data and codecs."""

import struct
from fractions import Fraction
from pathlib import Path

import av
from av.container import InputContainer

from shakefx.errors import ShakefxError
from shakefx.media import pixel_formats
from shakefx.media.codec_parameters import CodecParameters, Crop
from shakefx.media.dolby_vision import DolbyVisionConfig
from shakefx.media.read.packet_index import PacketIndex
from shakefx.media.read.source import StreamInfo
from shakefx.media.timestamps import to_fraction

# Maps the name of a stream's side data to the name of the same data on a frame.
_FRAME_SIDE_DATA_NAMES = {
    "display_matrix": "DISPLAYMATRIX",
    "mastering_display_metadata": "MASTERING_DISPLAY_METADATA",
    "content_light_level": "CONTENT_LIGHT_LEVEL",
    "ambient_viewing_environment": "AMBIENT_VIEWING_ENVIRONMENT",
    "icc_profile": "ICC_PROFILE",
    "spherical": "SPHERICAL",
    "stereo_3d": "STEREO3D",
}


def select_video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    """Return the video stream that a player selects: the default one, or else the first."""
    streams = [stream for stream in container.streams.video if not _is_cover_art(stream)]
    if not streams:
        raise ShakefxError(f"{path} has no video stream.")
    default_streams = (stream for stream in streams if stream.disposition & av.stream.Disposition.default)
    stream = next(default_streams, streams[0])
    if stream.codec_context is None:
        raise ShakefxError(f"Cannot decode the video of {path}: unsupported codec. Export it as H.264.")
    return stream


def read_codec_parameters(
    stream: av.VideoStream, frame: av.VideoFrame, fps: Fraction, bytes_per_frame: float
) -> CodecParameters:
    """Read the parameters of `stream` and its first `frame`, on which this also sets the container's color tags."""
    context = stream.codec_context
    color_tags = _read_color_tags(frame, context)
    pixel_formats.set_color_tags(frame, color_tags)
    coded_side_data = context.coded_side_data
    # Only the stream's own decoder copies these to its frames, and video with alpha has another decoder.
    stream_side_data = {
        _FRAME_SIDE_DATA_NAMES[name]: data for name, data in coded_side_data.items() if name in _FRAME_SIDE_DATA_NAMES
    }
    crop = _parse_crop(coded_side_data.get("frame_cropping"), frame)
    top, bottom, left, right = crop or (0, 0, 0, 0)
    dovi_conf = coded_side_data.get("dovi_conf")
    container = stream.container
    tag_names = {name.lower() for name in container.metadata}
    if any(name.lower() == "timecode" for other in container.streams for name in other.metadata):
        tag_names.add("timecode")
    return CodecParameters(
        codec=context.codec.canonical_name,
        profile=context.profile,
        size=(frame.width - left - right, frame.height - top - bottom),
        fps=fps,
        pixel_aspect=to_fraction(stream.sample_aspect_ratio or context.sample_aspect_ratio),
        pixel_format=frame.format.name,
        pixel_layout=pixel_formats.get_pixel_layout(frame),
        color_properties=color_tags,
        color_matrix=pixel_formats.get_color_matrix(frame),
        field_order=int(context.field_order) if frame.interlaced_frame else 0,
        side_data=stream_side_data | read_side_data(frame),
        bits_per_pixel=8 * bytes_per_frame / (frame.width * frame.height),
        crop=crop,
        stream_side_data=frozenset(stream_side_data),
        dolby_vision=DolbyVisionConfig.parse(dovi_conf) if dovi_conf else None,
        chapter_count=len(container.chapters()),
        tag_names=frozenset(tag_names),
    )


def read_side_data(frame: av.VideoFrame) -> dict[str, bytes]:
    return {data_type.name: bytes(frame.side_data[data_type]) for data_type in frame.side_data.keys()}  # noqa: SIM118


def _parse_crop(side_data: bytes | None, frame: av.VideoFrame) -> Crop | None:
    """Return MP4's clean aperture or Matroska's PixelCrop, unless it hides none or all of `frame`."""
    if not side_data:
        return None
    crop = Crop(*struct.unpack("<4I", side_data))
    if frame.interlaced_frame:  # an odd number of rows would swap the fields
        crop = crop._replace(top=crop.top // 2 * 2, bottom=crop.bottom // 2 * 2)
    is_valid = crop.left + crop.right < frame.width and crop.top + crop.bottom < frame.height
    return crop if is_valid and any(crop) else None


def _read_color_tags(frame: av.VideoFrame, context: av.VideoCodecContext) -> dict[str, int]:
    """Return each color tag from `frame`, or else from the container's `context`.

    For VP8 the container takes precedence: its frames cannot signal a matrix, and always report BT.601.
    """
    frame_tags = pixel_formats.get_specified_color_tags(frame)
    container_tags = pixel_formats.get_specified_color_tags(context)
    if context.codec.canonical_name == "vp8":
        return pixel_formats.UNSPECIFIED_COLOR_TAGS | frame_tags | container_tags
    return pixel_formats.UNSPECIFIED_COLOR_TAGS | container_tags | frame_tags


def _is_cover_art(stream: av.stream.Stream) -> bool:
    return bool(stream.disposition & av.stream.Disposition.attached_pic)


def read_stream_info(stream: av.stream.Stream, packet_index: PacketIndex) -> StreamInfo:
    """Describe `stream`. One that has no decoder, or is audio without channels or a sample rate, counts as data."""
    start_seconds, end_seconds = packet_index.spans_seconds.get(stream.index, (0, 0))
    context = stream.codec_context if stream.type in ("audio", "subtitle", "video") else None
    if isinstance(context, av.AudioCodecContext) and not (context.layout.nb_channels and context.sample_rate):
        context = None
    if context:
        media_type = "cover" if _is_cover_art(stream) else stream.type
        codec = context.codec.canonical_name
    elif stream.type == "data" and "timecode" in stream.metadata:
        media_type = "data"
        codec = "timecode"
    else:
        media_type = "attachment" if stream.type == "attachment" else "data"
        codec = stream.metadata.get("handler_name", stream.name or "").strip()
    return StreamInfo(
        stream_index=stream.index,
        media_type=media_type,
        codec=codec,
        span_seconds=end_seconds - start_seconds,
        size_bytes=packet_index.size_bytes[stream.index],
        start_seconds=start_seconds,
        gap_seconds=packet_index.gap_seconds.get(stream.index, 0),
        channel_count=context.layout.nb_channels if isinstance(context, av.AudioCodecContext) else 0,
        sample_rate=context.sample_rate if isinstance(context, av.AudioCodecContext) else 0,
    )
