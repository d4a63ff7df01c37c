"""Measure whether a HUD is the same in two frames whose scenery differs."""

from collections.abc import Sequence

import cv2
import numpy as np

from shakefx.detectors import Array

_MIN_EDGE_MAGNITUDE = 144  # of the Sobel gradient of 8-bit samples
_MIN_COSINE = 0.8
_MIN_MAGNITUDE_RATIO = 0.25  # the scenery behind a HUD changes its contrast, but not its direction
_MIN_HUD_EDGE_COUNT = 40
_MAX_STATIC_FRACTION = 0.9  # of a frame's edges. With more, the camera is static and they include scenery.
_MIN_CROSS_AXIS_FRACTION = 0.15  # letterbox edges all have one direction, and text does not


def measure_hud_persistence(shot_thumbnails: Sequence[Array], other_thumbnail: Array) -> float:
    """Return the fraction of the HUD of `shot_thumbnails` that `other_thumbnail` also has, or 0 if there is none."""
    gradient = _compute_gradient(shot_thumbnails[0])
    is_edge = np.abs(gradient) > _MIN_EDGE_MAGNITUDE
    edges = gradient[is_edge]
    matches = [_match_edges(edges, _compute_gradient(thumbnail)[is_edge]) for thumbnail in shot_thumbnails]
    is_hud = np.logical_and.reduce(matches)
    if not _MIN_HUD_EDGE_COUNT <= is_hud.sum() <= _MAX_STATIC_FRACTION * len(edges):
        return 0
    vertical_fraction = (np.abs(edges.real) > np.abs(edges.imag))[is_hud].mean()
    if min(vertical_fraction, 1 - vertical_fraction) < _MIN_CROSS_AXIS_FRACTION:
        return 0
    return float(_match_edges(edges, _compute_gradient(other_thumbnail)[is_edge])[is_hud].mean())


def _compute_gradient(thumbnail: Array) -> Array:
    """Return the gradient as complex numbers, with x as the real part."""
    gradient: Array = cv2.Sobel(thumbnail, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(thumbnail, cv2.CV_32F, 0, 1)
    return gradient


def _match_edges(edges: Array, gradients: Array) -> Array:
    ratios = gradients / edges
    is_match: Array = (np.abs(ratios) > _MIN_MAGNITUDE_RATIO) & (ratios.real > _MIN_COSINE * np.abs(ratios))
    return is_match
