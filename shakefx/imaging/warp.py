"""Warp one plane by a matrix, and fill the edges that the warp exposes."""

import math

import cv2
import numpy as np

from shakefx.imaging import Matrix, Plane
from shakefx.imaging.geometry import PlaneView, get_corners
from shakefx.imaging.shear import warp_by_shears
from shakefx.model import Rect

BORDER_TYPE_BY_EDGE_MODE = {
    "elastic": cv2.BORDER_REFLECT,
    "mirror": cv2.BORDER_REFLECT,
    "zoom": cv2.BORDER_REFLECT,
    "stretch": cv2.BORDER_REPLICATE,
    "black": cv2.BORDER_CONSTANT,
}
_KERNEL_RADIUS = 3


def pad_plane(
    samples: Plane, view: PlaneView, matrices: Matrix, output_rect: Rect, edge_mode: str
) -> tuple[Plane, Matrix]:
    """Return a copy of `samples` that fills `output_rect` under each of `matrices`, and its display-to-sample matrix.

    OpenCV can mirror the edges while it warps, but padding first is three times as fast.
    """
    width, height = view.size
    corners = view.display_to_sample @ np.linalg.inv(matrices) @ get_corners(output_rect)
    x, y = (corners[:, :2] / np.maximum(corners[:, 2:], 1e-3)).transpose(1, 0, 2)
    top = _compute_padding(-y.min(), height)
    bottom = _compute_padding(y.max() - height, height)
    left = _compute_padding(-x.min(), width)
    right = _compute_padding(x.max() - width, width)
    border_type = BORDER_TYPE_BY_EDGE_MODE[edge_mode]
    padded = cv2.copyMakeBorder(samples, top, bottom, left, right, border_type, value=(view.black_level,))
    return padded, np.array([[1, 0, left], [0, 1, top], [0, 0, 1]]) @ view.display_to_sample


def warp_plane(source: Plane, source_to_target: Matrix, target: Plane, interpolation: int = cv2.INTER_LINEAR) -> Plane:
    """Draw `source` onto `target` by the fastest method that the matrix allows, and return `target`."""
    size = target.shape[1], target.shape[0]
    has_perspective = np.abs(source_to_target[2] - (0, 0, 1)).max() >= 1e-12
    if has_perspective:
        return cv2.warpPerspective(source, source_to_target, size, target, interpolation, cv2.BORDER_REPLICATE)
    if interpolation == cv2.INTER_CUBIC and warp_by_shears(source, np.linalg.inv(source_to_target), target):
        return target
    return cv2.warpAffine(source, source_to_target[:2], size, target, interpolation, cv2.BORDER_REPLICATE)


def _compute_padding(overhang: float, axis_length: int) -> int:
    return math.ceil(min(max(overhang, 0), 2 * axis_length)) + _KERNEL_RADIUS
