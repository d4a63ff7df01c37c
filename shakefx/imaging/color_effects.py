"""Apply the flash and the RGB split to planes, in place."""

from collections.abc import Sequence
from itertools import cycle

import cv2
import numpy as np

from shakefx.imaging import Array, Plane
from shakefx.imaging.geometry import PlaneView
from shakefx.model import PixelLayout

_WHITE_OVERLAY_EXPONENT = 5  # only a flash near full strength raises the black level
_LIMITED_RANGE_LUMA_TO_CHROMA = 219 / 224  # the ratio of their excursions


def compute_exposure(flash_strength: float) -> tuple[float, float]:
    """Return a flash's gain in the shadows, and the transparency of its white overlay, which is from 0 to 1."""
    shadow_gain = 1 / max(1 - flash_strength, 0.05) ** 2
    transparency = 1 - min(flash_strength, 1) ** _WHITE_OVERLAY_EXPONENT
    return shadow_gain, transparency


def apply_flash(planes: Sequence[Plane], views: Sequence[PlaneView], layout: PixelLayout, strength: float) -> None:
    """Raise the exposure. Shadows brighten proportionally, and highlights roll off toward reference white."""
    levels = np.arange(2**layout.bit_depth)
    level_range = layout.white_level - layout.black_level
    darkness = 1 - np.clip((levels - layout.black_level) / level_range, 0, 1)
    shadow_gain, transparency = compute_exposure(strength)
    roll_off = 1 + (1 - darkness) * (shadow_gain - 1)
    tone_curve = levels + (darkness - transparency * darkness / roll_off) * level_range
    # Chroma scales with the curve's slope, as it would if the curve were applied to red, green and blue.
    slopes = np.where(darkness > 0, transparency * shadow_gain / roll_off**2, transparency).astype(np.float32)
    luma_views = [view for view in views if not (view.is_chroma or view.is_alpha)]  # or green, blue and red
    chroma_views = [view for view in views if view.is_chroma]
    for chroma_view, luma_view in zip(chroma_views, cycle(luma_views), strict=False):
        chroma = chroma_view.get_samples(planes)
        subsampled_luma = cv2.resize(luma_view.get_samples(planes), chroma_view.size, interpolation=cv2.INTER_AREA)
        signed_chroma = (chroma - np.float32(layout.neutral_chroma)) * _apply_lookup_table(slopes, subsampled_luma)
        chroma[:] = np.clip(signed_chroma + np.float32(layout.neutral_chroma + 0.5), 0, levels[-1])
    tone_table = tone_curve.round().astype(planes[0].dtype)
    for luma_view in luma_views:
        luma = luma_view.get_samples(planes)
        luma[:] = _apply_lookup_table(tone_table, luma)


def apply_rgb_split(planes: Sequence[Plane], views: Sequence[PlaneView], layout: PixelLayout, split_px: float) -> None:
    """Shift red to the right and blue to the left, by `split_px` display pixels each."""
    if layout.family == "gray":
        return
    field_count = 2 if layout.is_interlaced else 1
    for field_index in range(field_count):
        color_views = views[field_index::field_count][:3]
        shift = color_views[0].display_to_sample[:2, 0] * split_px
        if layout.family == "gbr":
            _, blue, red = (view.get_samples(planes) for view in color_views)
            blue[:] = _shift_plane(blue, -shift)
            red[:] = _shift_plane(red, shift)
        else:
            y, cb, cr = (view.get_samples(planes) for view in color_views)
            chroma_shift = color_views[1].display_to_sample[:2, 0] * split_px
            _split_yuv(y, cb, cr, shift, chroma_shift, layout)


def _apply_lookup_table(table: Array, samples: Plane) -> Plane:
    return cv2.LUT(samples, table) if samples.dtype == np.uint8 else table.take(samples, mode="clip")


def _split_yuv(y: Plane, cb: Plane, cr: Plane, luma_shift: Array, chroma_shift: Array, layout: PixelLayout) -> None:
    """Apply the RGB split without converting to RGB.

    Red is `y + cr_gain * cr` and blue is `y + cb_gain * cb`. So the luma term of each is shifted at full resolution,
    and the chroma term at chroma resolution.
    """
    kr, kb = layout.luma_coefficients
    range_scale = 1 if layout.is_full_range else _LIMITED_RANGE_LUMA_TO_CHROMA
    cr_gain = 2 * (1 - kr) * range_scale
    cb_gain = 2 * (1 - kb) * range_scale
    depth = cv2.CV_8U if y.dtype == np.uint8 else cv2.CV_16U
    subsampled_y = cv2.resize(y, (cb.shape[1], cb.shape[0]), interpolation=cv2.INTER_AREA)

    cr_delta = _compute_shift_delta(cr, chroma_shift)
    cb_delta = _compute_shift_delta(cb, -chroma_shift)
    red_delta = _add_weighted(_compute_shift_delta(subsampled_y, chroma_shift), 1, cr_delta, cr_gain)
    blue_delta = _add_weighted(_compute_shift_delta(subsampled_y, -chroma_shift), 1, cb_delta, cb_gain)
    cr[:] = _add_weighted(cr, 1, _add_weighted(red_delta, (1 - kr) / cr_gain, blue_delta, -kb / cr_gain), 1, depth)
    cb[:] = _add_weighted(cb, 1, _add_weighted(blue_delta, (1 - kb) / cb_gain, red_delta, -kr / cb_gain), 1, depth)

    subsampled_y_delta = _add_weighted(cr_delta, kr * cr_gain, cb_delta, kb * cb_gain, cv2.CV_16S)
    y_delta = cv2.resize(subsampled_y_delta, (y.shape[1], y.shape[0]))
    shifted_y = _add_weighted(
        _shift_plane(y, luma_shift), kr / (kr + kb), _shift_plane(y, -luma_shift), kb / (kr + kb), depth
    )
    cv2.add(_add_weighted(y, 1 - kr - kb, shifted_y, kr + kb, depth), y_delta, y, dtype=depth)


def _compute_shift_delta(samples: Plane, shift: Array) -> Plane:
    return cv2.subtract(_shift_plane(samples, shift), samples, dtype=cv2.CV_32F)


def _add_weighted(
    first: Plane, first_weight: float, second: Plane, second_weight: float, depth: int = cv2.CV_32F
) -> Plane:
    return cv2.addWeighted(first, first_weight, second, second_weight, 0, dtype=depth)


def _shift_plane(samples: Plane, shift: Array) -> Plane:
    """Return `samples` shifted by `shift`, an (x, y) in samples that may be fractional but must be along one axis.

    This blends two slices, which is much faster than a warp.
    """
    is_horizontal = abs(shift[0]) > abs(shift[1])
    height, width = samples.shape
    integer_shift, fraction = divmod(round(float(shift[0] if is_horizontal else shift[1]), 6), 1)
    padding = int(abs(integer_shift)) + 1
    borders = (0, 0, padding, padding) if is_horizontal else (padding, padding, 0, 0)
    padded = cv2.copyMakeBorder(samples, *borders, cv2.BORDER_REPLICATE)

    def crop_from(start: int) -> Plane:
        return padded[:, start : start + width] if is_horizontal else padded[start : start + height]

    floor_shifted = crop_from(padding - int(integer_shift))
    ceiling_shifted = crop_from(padding - int(integer_shift) - 1)
    return cv2.addWeighted(floor_shifted, 1 - fraction, ceiling_shifted, fraction, 0) if fraction else floor_shifted
