"""Make the small 8-bit luma images in which cuts, flashes and HUDs are detected."""

from collections.abc import Sequence

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.model import PixelLayout

_MIN_SIDE_PX = 48  # which optical flow requires
_MAX_AVERAGED_SCALE = 4  # averaging every sample of a large frame would cost as much as decoding it


def make_thumbnail(planes: Sequence[Array], pixel_layout: PixelLayout, longer_side: int) -> Array:
    """Return the luma or green plane in full range, scaled to `longer_side` pixels."""
    plane = planes[0]
    width, height = _compute_size(plane, longer_side)
    if plane.shape[1] > _MAX_AVERAGED_SCALE * width:
        plane = cv2.resize(plane, (_MAX_AVERAGED_SCALE * width, _MAX_AVERAGED_SCALE * height))
    resized = cv2.resize(plane, (width, height), interpolation=cv2.INTER_AREA)
    level_scale = 255 / (pixel_layout.white_level - pixel_layout.black_level)
    levels = (resized.astype(np.float32) - pixel_layout.black_level) * level_scale
    thumbnail: Array = np.clip(levels + 0.5, 0, 255).astype(np.uint8)
    return thumbnail


def resize_thumbnail(image: Array, longer_side: int) -> Array:
    return cv2.resize(image, _compute_size(image, longer_side), interpolation=cv2.INTER_AREA)


def _compute_size(image: Array, longer_side: int) -> tuple[int, int]:
    scale = longer_side / max(image.shape)
    height, width = (max(round(length * scale), _MIN_SIDE_PX) for length in image.shape)
    return width, height
