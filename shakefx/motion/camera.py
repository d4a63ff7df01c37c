"""Convert camera offsets to 3x3 matrices, and compute the zoom that hides the frame's edges."""

import itertools
from typing import NamedTuple

import numpy as np

from shakefx.model import Rect
from shakefx.motion import BoolArray, FloatArray

_UNIT_SQUARE_CORNERS = np.array([[-1, 1, 1, -1], [-1, -1, 1, 1]]) / 2  # as columns, centered on the origin
_MIN_VISIBLE_FRACTION = 0.02  # limits the zoom to 50x


class CameraOffset(NamedTuple):
    """The five motion channels, in pixels and radians. Positive values move the image right, down and clockwise."""

    x: FloatArray
    y: FloatArray
    roll: FloatArray
    yaw: FloatArray
    pitch: FloatArray

    def add(self, other: CameraOffset) -> CameraOffset:
        return CameraOffset(*(first + second for first, second in zip(self, other, strict=True)))

    def select(self, mask: BoolArray) -> CameraOffset:
        return CameraOffset(*(channel[mask] for channel in self))


class Camera:
    """A pinhole camera that is centered on `area`. `fov_degrees` spans the longer side, for each sample."""

    def __init__(self, area: Rect, fov_degrees: FloatArray) -> None:
        self._area = area
        self._fov_degrees = fov_degrees
        self._size = np.array([area.width, area.height])
        self._center = np.array([area.x, area.y]) + self._size / 2

    def select(self, mask: BoolArray) -> Camera:
        return Camera(self._area, self._fov_degrees[mask])

    def build_matrices(self, offset: CameraOffset, zoom: FloatArray) -> FloatArray:
        """Return a matrix for each sample. It applies yaw and pitch, roll, translation and zoom about the center."""
        to_centered = np.eye(3)
        to_centered[:2, 2] = -self._center
        from_centered = np.eye(3)
        from_centered[:2, 2] = self._center
        centered_matrices = self._build_centered_matrices(offset)
        centered_matrices[:, :2] *= zoom[:, None, None]
        matrices: FloatArray = from_centered @ centered_matrices @ to_centered
        return matrices

    def measure_displacement(self, offset: CameraOffset, zoom: FloatArray) -> FloatArray:
        """Return, for each sample, the largest distance in pixels of a corner from its rest position."""
        is_nonzero = np.logical_or.reduce([zoom != 1, *(channel != 0 for channel in offset)])
        matrices = self.select(is_nonzero).build_matrices(offset.select(is_nonzero), zoom[is_nonzero])
        displacement_px = np.zeros_like(zoom)
        displacement_px[is_nonzero] = self.measure_max_distance(matrices, np.eye(3)[None])
        return displacement_px

    def measure_max_distance(self, first_matrices: FloatArray, second_matrices: FloatArray) -> FloatArray:
        """Return, for each pair of matrices, the largest distance in pixels between the two positions of a corner."""
        differences = self._transform_corners(first_matrices) - self._transform_corners(second_matrices)
        max_distances: FloatArray = np.linalg.norm(differences, axis=1).max(axis=1)
        return max_distances

    def compute_covering_zoom(self, amplitude: CameraOffset, sizes: FloatArray) -> FloatArray:
        """Return the minimum zoom at which no offset within `amplitude` exposes an edge of a centered image.

        `sizes` has the image's (width, height) for each sample. The zoom follows the amplitude and not the offset
        itself, so that it eases out and does not oscillate.
        """
        half_sizes = sizes[:, :, None] / 2
        corner_vectors = np.concatenate([_UNIT_SQUARE_CORNERS * 2 * half_sizes, np.zeros((len(sizes), 1, 4))], axis=1)
        visible_fraction = np.ones_like(amplitude.x)
        channel_signs = [(1, -1) if channel.any() else (1,) for channel in amplitude]
        for signs in itertools.product(*channel_signs):
            extreme_offset = CameraOffset(*(sign * channel for sign, channel in zip(signs, amplitude, strict=True)))
            output_to_source = np.linalg.inv(self._build_centered_matrices(extreme_offset))
            # The output point at fraction s of a corner vector shows the homogeneous source point (center + s * ray).
            center = output_to_source[:, :, 2:]
            rays = output_to_source @ corner_vectors
            for axis, edge_sign in itertools.product((0, 1), (1, -1)):
                margin = half_sizes[:, axis] * center[:, 2] - edge_sign * center[:, axis]
                extent = edge_sign * rays[:, axis] - half_sizes[:, axis] * rays[:, 2]
                visible_fraction = np.minimum(visible_fraction, (margin / np.maximum(extent, 1e-9)).min(axis=1))
        zoom: FloatArray = 1 / np.maximum(visible_fraction, _MIN_VISIBLE_FRACTION)
        return zoom

    def _transform_corners(self, matrices: FloatArray) -> FloatArray:
        """Return the positions of the area's corners, indexed by (matrix, axis, corner)."""
        corners = np.vstack([_UNIT_SQUARE_CORNERS * self._size[:, None] + self._center[:, None], np.ones(4)])
        transformed: FloatArray = matrices @ corners
        return transformed[:, :2] / transformed[:, 2:]

    def _build_centered_matrices(self, offset: CameraOffset) -> FloatArray:
        matrices = _build_rotations(offset.roll, from_axis=0, to_axis=1)
        matrices[:, 0, 2] = offset.x
        matrices[:, 1, 2] = offset.y
        if offset.yaw.any() or offset.pitch.any():
            focal_lengths_px = self._size.max() / 2 / np.tan(np.radians(self._fov_degrees) / 2)
            intrinsics = np.tile(np.eye(3), (len(focal_lengths_px), 1, 1))
            intrinsics[:, :2] *= focal_lengths_px[:, None, None]
            yaw = _build_rotations(offset.yaw, from_axis=2, to_axis=0)
            pitch = _build_rotations(offset.pitch, from_axis=2, to_axis=1)
            matrices = matrices @ intrinsics @ (yaw @ pitch) @ np.linalg.inv(intrinsics)
        return matrices


def _build_rotations(angles: FloatArray, from_axis: int, to_axis: int) -> FloatArray:
    matrices = np.tile(np.eye(3), (len(angles), 1, 1))
    matrices[:, from_axis, from_axis] = matrices[:, to_axis, to_axis] = np.cos(angles)
    matrices[:, to_axis, from_axis] = np.sin(angles)
    matrices[:, from_axis, to_axis] = -np.sin(angles)
    return matrices
