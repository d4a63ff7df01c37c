"""Blur a plane by averaging it along the camera's path while the shutter is open."""

import math

import cv2
import numpy as np

from shakefx.imaging import Matrix, Plane
from shakefx.imaging.geometry import get_corners
from shakefx.imaging.warp import warp_plane
from shakefx.model import Rect

_MAX_COPY_SPACING_PX = 2.0  # copies that are farther apart show as ghosting
_MAX_LINEAR_DEVIATION_PX = 1.0  # a path that deviates less from a straight line is drawn as one
_MAX_DOUBLING_COUNT = 6


def apply_motion_blur(samples: Plane, display_to_sample: Matrix, shutter_matrices: Matrix) -> tuple[Plane, Matrix]:
    """Average `samples` along the path, relative to its midpoint. This overwrites `samples`.

    Return the blurred plane and its own display-to-sample matrix.

    One warp for each copy would be too slow. The path is divided into a few nearly straight pieces, and the blur
    within a piece comes from repeated doubling: n warps give 2**n copies.
    """
    middle_index = len(shutter_matrices) // 2
    middle_inverse = np.linalg.inv(shutter_matrices[middle_index])
    relative_matrices = display_to_sample @ middle_inverse @ shutter_matrices @ np.linalg.inv(display_to_sample)
    length_px, deviation_px = _measure_path(relative_matrices, Rect(0, 0, samples.shape[1], samples.shape[0]))
    piece_count = _choose_piece_count(deviation_px)
    copies_per_piece = max(length_px / piece_count / _MAX_COPY_SPACING_PX, 1)
    doubling_count = min(math.ceil(math.log2(copies_per_piece)), _MAX_DOUBLING_COUNT)

    piece_delta = (relative_matrices[-1] - relative_matrices[0]) / piece_count
    scratch = np.empty_like(samples)
    recentering = np.eye(3)
    for doubling_index in range(doubling_count):
        delta = piece_delta / 2 ** (doubling_index + 1)
        cv2.addWeighted(samples, 0.5, warp_plane(samples, np.eye(3) + delta, scratch), 0.5, 0, samples)
        recentering -= delta / 2
    if piece_count == 1:
        return samples, np.linalg.inv(recentering) @ display_to_sample

    stride = (len(shutter_matrices) - 1) // piece_count
    first_matrix, *other_matrices = relative_matrices[stride // 2 :: stride]
    average = warp_plane(samples, first_matrix @ recentering, np.empty_like(samples))
    for averaged_count, matrix in enumerate(other_matrices, 1):
        piece = warp_plane(samples, matrix @ recentering, scratch)
        cv2.addWeighted(average, averaged_count / (averaged_count + 1), piece, 1 / (averaged_count + 1), 0, average)
    return average, display_to_sample


def _measure_path(matrices: Matrix, rect: Rect) -> tuple[float, float]:
    """Return the largest path length of a corner of `rect`, and the largest deviation from a straight line."""
    corners = matrices @ get_corners(rect)
    points = corners[:, :2] / corners[:, 2:]
    length = np.linalg.norm(np.diff(points, axis=0), axis=1).sum(axis=0).max()
    deviation = np.linalg.norm(points[len(points) // 2] - (points[0] + points[-1]) / 2, axis=0).max()
    return length, deviation


def _choose_piece_count(deviation_px: float) -> int:
    if deviation_px < _MAX_LINEAR_DEVIATION_PX:
        return 1
    return 2 if deviation_px < 4 * _MAX_LINEAR_DEVIATION_PX else 4
