"""Stack frames horizontally, like FFmpeg's hstack filter, and label each one."""

from collections.abc import Sequence

import av
import cv2
import numpy as np

from shakefx.imaging import Plane
from shakefx.media.pixel_formats import allocate_frame_like, get_plane_views
from shakefx.model import PixelLayout

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LABEL_HEIGHT_DIVISOR = 14  # frame height / label height
_MIN_LABEL_HEIGHT_PX = 14
_LABEL_PX_PER_FONT_SCALE = 40


def stack_frames(frames: Sequence[av.VideoFrame], labels: Sequence[str], pixel_layout: PixelLayout) -> av.VideoFrame:
    """Join `frames` of one size from left to right. An empty label is not drawn."""
    width = frames[0].width
    height = frames[0].height
    stacked_frame = allocate_frame_like(frames[0], (len(frames) * width, height))
    for panel_index, (frame, label) in enumerate(zip(frames, labels, strict=True)):
        panel_planes = []
        for plane, stacked_plane in zip(get_plane_views(frame), get_plane_views(stacked_frame), strict=True):
            plane_width = plane.shape[1]
            panel_plane = stacked_plane[:, panel_index * plane_width : (panel_index + 1) * plane_width]
            panel_plane[:] = plane
            panel_planes.append(panel_plane)
        if label:
            _draw_label(panel_planes, label, (width, height), pixel_layout)
    return stacked_frame


def _draw_label(planes: Sequence[Plane], label: str, frame_size: tuple[int, int], pixel_layout: PixelLayout) -> None:
    """Draw white text on an opaque black box in the top left corner."""
    width, height = frame_size
    coverage = _rasterize_label(label, width, height)
    label_height, label_width = coverage.shape
    for plane_index, plane in enumerate(planes):
        plane_height, plane_width = plane.shape
        box = plane[: label_height * plane_height // height, : label_width * plane_width // width]
        if pixel_layout.family == "yuv" and plane_index in (1, 2):
            box[:] = pixel_layout.neutral_chroma
        elif pixel_layout.has_alpha and plane_index == len(planes) - 1:
            box[:] = 2**pixel_layout.bit_depth - 1
        else:
            box[:] = pixel_layout.black_level + coverage * (pixel_layout.white_level - pixel_layout.black_level)


def _rasterize_label(label: str, frame_width: int, frame_height: int) -> np.ndarray:
    """Return the label's box, from 0 for the background to 1 for the text. Even sizes suit subsampled chroma."""
    height = min(max(frame_height // _LABEL_HEIGHT_DIVISOR // 2 * 2, _MIN_LABEL_HEIGHT_PX), frame_height)
    font_scale = height / _LABEL_PX_PER_FONT_SCALE
    (text_width, _), _ = cv2.getTextSize(label, _FONT, font_scale, thickness=1)
    width = min((text_width + height // 2) // 2 * 2, frame_width)
    image = np.zeros((height, width), np.uint8)
    origin = (height // 4, height * 3 // 4)
    cv2.putText(image, label, origin, _FONT, font_scale, (255,), thickness=1, lineType=cv2.LINE_AA)
    return image / 255
