"""Apply a small rotation as two shears. Each translates whole strips of rows, five times as fast as a cubic warp."""

import math

import cv2
import numpy as np

from shakefx.imaging import Array, Matrix, Plane

_MAX_ERROR_SAMPLES = 1 / 32  # from translating a strip as a whole, and again from ignoring the scale
# Below these, Python's overhead exceeds the saving.
_MIN_STRIP_ROW_COUNT = 12
_MIN_SAMPLE_COUNT = 100_000
_TAP_COUNT = 4
_CUBIC_COEFFICIENT = -0.75  # as in cv2.INTER_CUBIC, which draws the adjacent edge bands


def warp_by_shears(source: Plane, target_to_source: Matrix, target: Plane) -> bool:
    """Draw `source` onto `target` and return True, or return False without drawing if a general warp is required."""
    (a, b, c), (d, e, f), _ = target_to_source.tolist()  # (x, y) reads the source at (ax + by + c, dx + ey + f)
    height, width = target.shape
    is_shear_small = max(abs(b), abs(d)) * _MIN_STRIP_ROW_COUNT <= 2 * _MAX_ERROR_SAMPLES
    scale_error_y = e - 1
    if not is_shear_small or abs(scale_error_y) * height / 2 > _MAX_ERROR_SAMPLES or target.size < _MIN_SAMPLE_COUNT:
        return False
    scale_error_x = a - b * d / e - 1
    # The positions of the first filter tap: y for each target column, and x for each source row.
    first_tap_y = d * np.arange(width) + f + scale_error_y * height / 2 - 1
    top = math.floor(first_tap_y.min())
    bottom = math.floor(first_tap_y.max()) + height + _TAP_COUNT - 1
    first_tap_x = b / e * (np.arange(top, bottom) - f) + c + scale_error_x * width / 2 - 1
    right = math.floor(first_tap_x.max()) + width + _TAP_COUNT - 1
    is_in_bounds = top >= 0 and first_tap_x.min() >= 0 and bottom <= source.shape[0] and right <= source.shape[1]
    if not is_in_bounds or abs(scale_error_x) * width / 2 > _MAX_ERROR_SAMPLES:
        return False
    sheared = _shear_rows(source[top:bottom], first_tap_x, width)
    cv2.transpose(_shear_rows(cv2.transpose(sheared), first_tap_y - top, height), target)
    return True


def _shear_rows(source: Plane, first_tap_x: Array, width: int) -> Plane:
    """Return `width` interpolated samples of each row, starting from its entry in `first_tap_x`."""
    row_count = len(source)
    sheared = np.empty((row_count, width + _TAP_COUNT - 1), source.dtype)
    strip_count = max(math.ceil(np.ptp(first_tap_x) / (2 * _MAX_ERROR_SAMPLES)), 1)
    rows_per_strip = math.ceil(row_count / strip_count)
    for first_row in range(0, row_count, rows_per_strip):
        rows = slice(first_row, min(first_row + rows_per_strip, row_count))
        integer_x, fraction = divmod(float(first_tap_x[rows.start] + first_tap_x[rows.stop - 1]) / 2, 1)
        strip = source[rows, int(integer_x) : int(integer_x) + sheared.shape[1]]
        cv2.filter2D(strip, -1, _build_cubic_kernel(fraction), sheared[rows], anchor=(0, 0))
    return sheared[:, :width]


def _build_cubic_kernel(fraction: float) -> Array:
    taps = [
        _compute_outer_tap(fraction),
        _compute_inner_tap(fraction),
        _compute_inner_tap(1 - fraction),
        _compute_outer_tap(1 - fraction),
    ]
    return np.array([taps], np.float32)


def _compute_inner_tap(distance: float) -> float:
    return ((_CUBIC_COEFFICIENT + 2) * distance - (_CUBIC_COEFFICIENT + 3)) * distance**2 + 1


def _compute_outer_tap(inner_tap_distance: float) -> float:
    return _CUBIC_COEFFICIENT * inner_tap_distance * (1 - inner_tap_distance) ** 2
