"""Convert each decoded frame to the format that its stream declares."""

import av
from av.video.reformatter import VideoReformatter

from shakefx.errors import ShakefxError
from shakefx.formatting import format_time
from shakefx.media import pixel_formats
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.pixel_formats import YuvEncoding, strip_jpeg_range
from shakefx.media.read.source import SourceMedia


def conform_frame(
    frame: av.VideoFrame, source: SourceMedia, source_index: int, reformatter: VideoReformatter
) -> av.VideoFrame:
    """Return `frame` in a planar format, with the first frame's matrix and range, and its hidden margins marked.

    Raise ShakefxError if its size or pixel format differs from the first frame's.
    """
    _check_frame_format(frame, source, source_index)
    parameters = source.codec_parameters
    if parameters.pixel_layout.family == "yuv" and parameters.codec != "vp8":  # a VP8 frame always reports BT.601
        frame = _conform_yuv_encoding(frame, parameters, reformatter)
    pixel_formats.set_color_tags(frame, parameters.color_properties)
    planar_format = pixel_formats.get_planar_format(av.VideoFormat(parameters.pixel_format))
    if frame.format.name != planar_format:
        frame = reformatter.reformat(frame, format=planar_format)
    if parameters.crop:
        pixel_formats.set_crop(frame, parameters.crop)
    return frame


def _check_frame_format(frame: av.VideoFrame, source: SourceMedia, source_index: int) -> None:
    parameters = source.codec_parameters
    has_same_size = (frame.width, frame.height) == parameters.coded_size
    has_same_format = strip_jpeg_range(frame.format.name) == strip_jpeg_range(parameters.pixel_format)
    if has_same_size and has_same_format:
        return
    width, height = parameters.coded_size
    raise ShakefxError(
        f"{source.path} changes from {width}x{height} {parameters.pixel_format} "
        f"to {frame.width}x{frame.height} {frame.format.name} "
        f"at {format_time(source.video_info.frame_times[source_index])}. "
        "Split it there, or export it again with one size and pixel format."
    )


def _conform_yuv_encoding(
    frame: av.VideoFrame, parameters: CodecParameters, reformatter: VideoReformatter
) -> av.VideoFrame:
    """Convert `frame` to the stream's matrix and range. A tag that it lacks is taken to equal the stream's."""
    layout = parameters.pixel_layout
    has_matrix_tag = frame.colorspace != pixel_formats.UNTAGGED
    color_matrix = pixel_formats.get_color_matrix(frame) if has_matrix_tag else parameters.color_matrix
    is_full_range = frame.color_range == pixel_formats.FULL_RANGE if frame.color_range else layout.is_full_range
    if (
        pixel_formats.get_luma_coefficients(color_matrix) == layout.luma_coefficients
        and is_full_range == layout.is_full_range
    ):
        return frame
    return pixel_formats.convert_yuv_encoding(
        frame,
        old_encoding=YuvEncoding(color_matrix, is_full_range),
        new_encoding=YuvEncoding(parameters.color_matrix, layout.is_full_range),
        reformatter=reformatter,
    )
