"""Prefilter a frame for a smaller output, so that the single warp that scales and shakes it does not alias."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from shakefx.imaging import Array, Plane
from shakefx.imaging.geometry import FrameGeometry
from shakefx.model import VideoInfo

# Scale ratios, in source pixels per target pixel.
_MAX_UNFILTERED_RATIO = 1.1
_MAX_UNHALVED_RATIO = 3.99
_MAX_UNHALVED_RATIO_IF_FAST = 1.99

_LANCZOS_LOBE_COUNT = 3
_FIELD_BLEND_KERNEL = np.float32([[0.25], [0.5], [0.25]])  # removes the combing of interlaced frames


class Downscaler:
    """Removes the frequencies that the target cannot represent.

    It halves the frame repeatedly, which is imprecise but much faster, and then applies a low-pass filter.

    Attributes:
        geometry: The geometry of the frames that `downscale` writes.
    """

    def __init__(self, video_info: VideoInfo, target_geometry: FrameGeometry, is_fast: bool) -> None:
        pixel_layout = replace(video_info.pixel_layout, is_interlaced=False)
        self.geometry = FrameGeometry.from_coded_frame(video_info, video_info.stored_size, pixel_layout)
        self._blends_fields = video_info.pixel_layout.is_interlaced
        self._halving_count = 0
        max_ratio = _MAX_UNHALVED_RATIO_IF_FAST if is_fast else _MAX_UNHALVED_RATIO
        while (scale_ratio := _compute_scale_ratio(self.geometry, target_geometry)) > max_ratio:
            halved_size = _halve_size(self.geometry.size, pixel_layout.subsampling)
            if halved_size == self.geometry.size:
                break
            self.geometry = FrameGeometry.from_coded_frame(video_info, halved_size, pixel_layout)
            self._halving_count += 1
        self._kernel = _build_lanczos_kernel(scale_ratio) if scale_ratio > _MAX_UNFILTERED_RATIO else None

    @property
    def is_identity(self) -> bool:
        return not self._halving_count and self._kernel is None and not self._blends_fields

    def downscale(self, input_planes: Sequence[Plane], output_planes: Sequence[Plane]) -> None:
        for plane, output_plane in zip(input_planes, output_planes, strict=True):
            if self._blends_fields and not self._halving_count:
                plane = cv2.filter2D(plane, -1, _FIELD_BLEND_KERNEL, output_plane)
            for _ in range(self._halving_count - 1):
                plane = cv2.resize(plane, (max(plane.shape[1] // 2, 1), max(plane.shape[0] // 2, 1)))
            if self._halving_count:
                plane = cv2.resize(plane, (output_plane.shape[1], output_plane.shape[0]), output_plane)
            if self._kernel is not None:
                cv2.sepFilter2D(plane, -1, self._kernel, self._kernel, output_plane)


def _compute_scale_ratio(source_geometry: FrameGeometry, target_geometry: FrameGeometry) -> float:
    """Return the source pixels per target pixel, on the axis that has fewer."""
    target_to_source = source_geometry.display_to_stored @ np.linalg.inv(target_geometry.display_to_stored)
    return float(np.abs(target_to_source[:2, :2]).sum(axis=0).min())


def _halve_size(size: tuple[int, int], subsampling: tuple[int, int]) -> tuple[int, int]:
    width, height = (max(round(length / 2 / step), 1) * step for length, step in zip(size, subsampling, strict=True))
    return width, height


def _build_lanczos_kernel(scale_ratio: float) -> Array:
    radius = math.ceil(_LANCZOS_LOBE_COUNT * scale_ratio) - 1
    positions = np.arange(-radius, radius + 1) / scale_ratio
    taps = np.sinc(positions) * np.sinc(positions / _LANCZOS_LOBE_COUNT)
    return np.asarray(taps / taps.sum(), np.float32)
