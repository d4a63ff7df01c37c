"""Two shears replace a cubic warp only where they give the same result."""

import cv2
import numpy as np
import pytest
from helpers import make_texture

from shakefx.imaging.shear import warp_by_shears


def build_matrix(degrees, zoom, translation):
    matrix = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, zoom), [0, 0, 1]])
    matrix[:2, 2] = translation
    return matrix


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("radians", [0, 0.0004, -0.002, 0.005])
def test_warp_by_shears_matches_cubic_warp(dtype, radians):
    source = make_texture(700, 420)[..., 0].astype(dtype)
    target_to_source = build_matrix(np.degrees(radians), 1, (30.3, 28.6))
    actual = np.zeros((360, 640), dtype)
    assert warp_by_shears(source, target_to_source, actual)
    expected = cv2.warpAffine(source, target_to_source[:2], (640, 360), flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP)
    assert cv2.absdiff(actual, expected).max() <= 2
    assert cv2.absdiff(actual, expected).mean() < 0.3


@pytest.mark.parametrize(("degrees", "zoom", "left"), [(1, 1, 30), (0, 1.001, 30), (0, 1, 0.5), (0, 1, 59)])
def test_warp_by_shears_rejects_large_rotation_zoom_and_out_of_bounds_reads(degrees, zoom, left):
    source = make_texture(700, 420)[..., 0]
    assert not warp_by_shears(source, build_matrix(degrees, zoom, (left, 30)), np.zeros((360, 640), np.uint8))
