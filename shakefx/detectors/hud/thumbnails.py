"""Make the images in which a HUD is detected."""

from collections.abc import Sequence

import cv2

from shakefx.detectors import Array
from shakefx.model import VideoInfo

_THUMBNAIL_SIZE = 960  # of the longer side, at most
_SMALL_IMAGE_SIZE = 400  # likewise


def get_thumbnail_scale(video_info: VideoInfo) -> float:
    """Return the thumbnail pixels for each display pixel."""
    return min(_THUMBNAIL_SIZE / max(video_info.display_size), 1)


def make_hud_thumbnail(planes: Sequence[Array], video_info: VideoInfo) -> Array:
    """Return the first three planes as the channels of an image. A gray frame's one plane is repeated."""
    channels = [_convert_plane(plane, video_info, _THUMBNAIL_SIZE) for plane in planes[: 3 if len(planes) >= 3 else 1]]
    return cv2.merge(channels * (3 // len(channels)))


def make_small_image(planes: Sequence[Array], video_info: VideoInfo) -> Array:
    """Return the first plane, at the size at which a window keeps its frames."""
    return _convert_plane(planes[0], video_info, _SMALL_IMAGE_SIZE)


def _convert_plane(plane: Array, video_info: VideoInfo, max_size: int) -> Array:
    """Return `plane` upright, with 8 bits and square pixels, and at most `max_size` on its longer side."""
    orientation = video_info.orientation
    scale = min(max_size / max(video_info.display_size), 1)
    width, height = (max(round(length * scale), 1) for length in video_info.display_size)
    size = (height, width) if orientation.transpose else (width, height)
    while plane.shape[1] > 2 * size[0] and plane.shape[0] > 1:  # Halving is fast, and prevents aliasing.
        plane = cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2))
    image = cv2.resize(plane, size)
    if video_info.pixel_layout.bit_depth != 8:
        image = cv2.convertScaleAbs(image, alpha=2.0 ** (8 - video_info.pixel_layout.bit_depth))
    if orientation.transpose:
        image = cv2.transpose(image)
    if orientation.flip_x:
        image = cv2.flip(image, 1)
    return cv2.flip(image, 0) if orientation.flip_y else image
