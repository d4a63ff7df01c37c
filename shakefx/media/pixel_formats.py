"""Inspect pixel formats and color tags, view a frame's planes as arrays, and convert between color spaces."""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from shakefx.media import hdr
from shakefx.media.codec_parameters import Crop
from shakefx.model import PixelLayout

# Values of AVColorSpace. UNTAGGED has the same value for primaries and transfer characteristics.
RGB = 0
BT709 = 1
UNTAGGED = 2
BT601 = 6
_BT2020_NCL = 9
_BT2020_CL = 10

# Values of AVColorRange.
_UNTAGGED_RANGE = 0
LIMITED_RANGE = 1
FULL_RANGE = 2

UNSPECIFIED_COLOR_TAGS = {
    "colorspace": UNTAGGED,
    "color_primaries": UNTAGGED,
    "color_trc": UNTAGGED,
    "color_range": _UNTAGGED_RANGE,
}
_SRGB_TRANSFER = 13
SRGB_COLOR_TAGS = {"colorspace": RGB, "color_primaries": BT709, "color_trc": _SRGB_TRANSFER, "color_range": FULL_RANGE}
# In the order of AVChromaLocation, which counts from 1.
CHROMA_LOCATION_NAMES = {
    (0.0, 0.5): "left",
    (0.5, 0.5): "center",
    (0.0, 0.0): "topleft",
    (0.5, 0.0): "top",
    (0.0, 1.0): "bottomleft",
    (0.5, 1.0): "bottom",
}
_SITING_BY_CHROMA_LOCATION = dict(enumerate(CHROMA_LOCATION_NAMES, 1))
_LUMA_COEFFICIENTS = {BT709: (0.2126, 0.0722), _BT2020_NCL: (0.2627, 0.0593), _BT2020_CL: (0.2627, 0.0593)}
_BT601_LUMA_COEFFICIENTS = (0.299, 0.114)
_SWSCALE_MATRIX_NAMES = {BT709: "ITU709", _BT2020_NCL: "BT2020", _BT2020_CL: "BT2020"}
_PLANAR_FORMAT_PATTERN = re.compile(r"(yuv[aj]?4\d\dp|gbra?p|gray)(\d\d?le)?")


class YuvEncoding(NamedTuple):
    color_matrix: int
    is_full_range: bool


def get_subsampling(video_format: av.VideoFormat) -> tuple[int, int]:
    """Return the number of luma samples for each chroma sample, horizontally and vertically."""
    return 16 // video_format.chroma_width(16), 16 // video_format.chroma_height(16)


def has_alpha(video_format: av.VideoFormat) -> bool:
    return bool(video_format.has_palette) or len(video_format.components) in (2, 4)


def get_bit_depth(video_format: av.VideoFormat) -> int:
    """Return the bit depth of the deepest component, and at least 8."""
    return max(8, *(component.bits for component in video_format.components))


def get_planar_format(video_format: av.VideoFormat) -> str:
    """Return the name of `video_format` if it is planar, or else of a planar format that holds it without loss."""
    if _PLANAR_FORMAT_PATTERN.fullmatch(video_format.name):
        return video_format.name
    bit_depth = get_bit_depth(video_format)
    depth_suffix = "" if bit_depth == 8 else f"{min(bit_depth, 16)}le"
    alpha = "a" if has_alpha(video_format) else ""
    if video_format.is_rgb or video_format.has_palette or len(video_format.components) < 3:
        return f"gbr{alpha}p{depth_suffix}"
    chroma = {(2, 2): "420", (2, 1): "422"}.get(get_subsampling(video_format), "444")
    return f"yuv{alpha}{chroma}p{depth_suffix}"


def strip_jpeg_range(format_name: str) -> str:
    """Return "yuv420p" for "yuvj420p", which differs from it only in implying full range."""
    return format_name.replace("yuvj", "yuv")


def get_crop(frame: av.VideoFrame) -> Crop:
    return Crop(frame.crop_top, frame.crop_bottom, frame.crop_left, frame.crop_right)


def set_crop(frame: av.VideoFrame, crop: Crop) -> None:
    """Mark margins of `frame` as hidden, without removing them."""
    frame.crop_top, frame.crop_bottom, frame.crop_left, frame.crop_right = crop


def get_coded_planes(frame: av.VideoFrame) -> list[NDArray[Any]]:
    """Return views of a planar frame, with its hidden margins."""
    dtype = np.uint8 if get_bit_depth(frame.format) == 8 else np.uint16
    return [
        np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width] for plane in frame.planes
    ]


def get_byte_rows(plane: av.video.plane.VideoPlane) -> NDArray[np.uint8]:
    """Return a view of the rows of any plane, with their padding."""
    return np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)


def get_plane_views(frame: av.VideoFrame) -> list[NDArray[Any]]:
    """Return views of a planar frame, without its hidden margins.

    Call `make_writable` before writing: a decoder may still refer to the frame.
    """
    crop = get_crop(frame)
    views = get_coded_planes(frame)
    if not any(crop):
        return views
    width = frame.width - crop.left - crop.right
    height = frame.height - crop.top - crop.bottom
    visible_views = []
    for plane_index, view in enumerate(views):
        is_chroma = plane_index in (1, 2)
        step_x, step_y = get_subsampling(frame.format) if is_chroma else (1, 1)
        view = view[crop.top // step_y :, crop.left // step_x :]
        visible_views.append(view[: math.ceil(height / step_y), : math.ceil(width / step_x)])
    return visible_views


def allocate_frame_like(frame: av.VideoFrame, size: tuple[int, int], source_matrix: int | None = None) -> av.VideoFrame:
    """Return an uninitialized frame of `size`, with the pixel format and the color tags of `frame`.

    `source_matrix`, if given, replaces the matrix tag.
    """
    new_frame = av.VideoFrame(*size, frame.format.name)
    new_frame.colorspace = source_matrix or frame.colorspace
    new_frame.color_range = frame.color_range
    new_frame.color_trc = frame.color_trc
    new_frame.color_primaries = frame.color_primaries
    return new_frame


def copy_frame(frame: av.VideoFrame) -> av.VideoFrame:
    """Return a writable copy of a planar frame, with its hidden margins."""
    copy = allocate_frame_like(frame, (frame.width, frame.height))
    for plane, copied_plane in zip(get_coded_planes(frame), get_coded_planes(copy), strict=True):
        copied_plane[:] = plane
    set_crop(copy, get_crop(frame))
    return copy


def flatten_alpha(frame: av.VideoFrame) -> av.VideoFrame:
    """Return a planar frame drawn on black, for a format without alpha. Any other frame is returned as it is."""
    if not frame.format.name.startswith(("gbrap", "yuva")):
        return frame
    max_level = 2 ** get_bit_depth(frame.format) - 1
    if get_coded_planes(frame)[-1].min() == max_level:
        return frame
    flattened_frame = copy_frame(frame)
    *color_planes, alpha = get_coded_planes(flattened_frame)
    opacity = alpha / np.float32(max_level)
    layout = get_pixel_layout(frame)
    for plane_index, plane in enumerate(color_planes):
        is_chroma = layout.family == "yuv" and plane_index > 0
        step_x, step_y = layout.subsampling if is_chroma else (1, 1)
        black_level = np.float32(layout.neutral_chroma if is_chroma else layout.black_level)
        plane[:] = np.rint(black_level + (plane - black_level) * opacity[::step_y, ::step_x])
    return flattened_frame


def get_color_matrix(frame: av.VideoFrame) -> int:
    """Return the YUV matrix that a player would use for `frame`."""
    if frame.colorspace not in (RGB, UNTAGGED):
        return frame.colorspace
    return guess_color_matrix(frame.width, frame.height)


def guess_color_matrix(width: int, height: int) -> int:
    """Return the YUV matrix that a player assumes for an untagged video of this size."""
    is_high_definition = width >= 1280 or height > 576
    return BT709 if is_high_definition else BT601


def get_luma_coefficients(color_matrix: int) -> tuple[float, float]:
    """Return the luma coefficients Kr and Kb of `color_matrix`."""
    return _LUMA_COEFFICIENTS.get(color_matrix, _BT601_LUMA_COEFFICIENTS)


def get_specified_color_tags(owner: av.VideoFrame | av.VideoCodecContext) -> dict[str, int]:
    color_tags = {name: getattr(owner, name) for name in UNSPECIFIED_COLOR_TAGS}
    return {name: value for name, value in color_tags.items() if value != UNSPECIFIED_COLOR_TAGS[name]}


def set_color_tags(owner: av.VideoFrame | av.VideoCodecContext, color_tags: Mapping[str, int]) -> None:
    """Set `color_tags` on `owner`, without converting any samples."""
    for name, value in color_tags.items():
        setattr(owner, name, value)


def get_pixel_layout(frame: av.VideoFrame) -> PixelLayout:
    """Return the layout that `frame` has once it is converted to a planar format."""
    video_format = av.VideoFormat(get_planar_format(frame.format))
    family: Literal["yuv", "gbr", "gray"]
    if video_format.is_rgb:
        family = "gbr"
        is_full_range = True
    elif len(video_format.components) == 1:
        family = "gray"
        is_full_range = frame.color_range != LIMITED_RANGE
    else:
        family = "yuv"
        is_full_range = frame.color_range == FULL_RANGE or "yuvj" in video_format.name
    chroma_siting = PixelLayout.chroma_siting
    if get_subsampling(video_format) != (1, 1):
        chroma_siting = _SITING_BY_CHROMA_LOCATION.get(frame.chroma_location, chroma_siting)
    return PixelLayout(
        family=family,
        bit_depth=get_bit_depth(video_format),
        has_alpha=has_alpha(video_format),
        subsampling=get_subsampling(video_format),
        chroma_siting=chroma_siting,
        is_full_range=is_full_range,
        luma_coefficients=get_luma_coefficients(get_color_matrix(frame)),
        reference_white=hdr.REFERENCE_WHITE_BY_TRANSFER.get(frame.color_trc, 1.0),
        is_interlaced=bool(frame.interlaced_frame),
    )


def convert_yuv_encoding(
    frame: av.VideoFrame, old_encoding: YuvEncoding, new_encoding: YuvEncoding, reformatter: VideoReformatter
) -> av.VideoFrame:
    return reformatter.reformat(
        frame,
        format=strip_jpeg_range(frame.format.name),
        src_colorspace=_SWSCALE_MATRIX_NAMES.get(old_encoding.color_matrix, "ITU601"),
        dst_colorspace=_SWSCALE_MATRIX_NAMES.get(new_encoding.color_matrix, "ITU601"),
        src_color_range=FULL_RANGE if old_encoding.is_full_range else LIMITED_RANGE,
        dst_color_range=FULL_RANGE if new_encoding.is_full_range else LIMITED_RANGE,
    )


def to_rgb(frame: av.VideoFrame, format_name: str = "rgb24") -> av.VideoFrame:
    """Convert `frame` to the full-range RGB format `format_name`, and tone-map it to SDR if it is HDR."""
    if not frame.format.is_rgb:
        frame.colorspace = get_color_matrix(frame)
    is_hdr = frame.color_trc in hdr.REFERENCE_WHITE_BY_TRANSFER
    if not is_hdr:
        return frame.reformat(format=format_name, src_color_range=frame.color_range, dst_color_range=FULL_RANGE)
    hdr_frame = frame.reformat(format="rgba64le", src_color_range=frame.color_range, dst_color_range=FULL_RANGE)
    sdr_image = hdr.tone_map(hdr_frame.to_ndarray().view(np.uint16), frame.color_trc, frame.color_primaries)
    return av.VideoFrame.from_ndarray(sdr_image, "rgba").reformat(format=format_name)
