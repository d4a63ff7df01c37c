"""Make the overlay with which a preview shows what does not move."""

import numpy as np

from shakefx.composition.composition import Composition
from shakefx.imaging import Array
from shakefx.imaging.matte import build_matte
from shakefx.model import Rect, StaticRegions

_KEEP_RGBA = (255, 0, 255, 110)
_OUTSIDE_RGBA = (0, 200, 255, 110)


def build_tint(composition: Composition, static_regions: StaticRegions) -> Array:
    """Return an RGBA image of the crop, which is magenta in the keep regions and cyan outside the active area."""
    matte = build_matte(static_regions, composition.keep_mask, composition.video_info.display_size)
    tint = np.full((*matte.shape, 4), _OUTSIDE_RGBA, np.uint8)
    active_slices = _to_slices(static_regions.active_area)
    tint[active_slices] = np.where(matte[active_slices][..., None], _KEEP_RGBA, 0)
    return np.ascontiguousarray(tint[_to_slices(composition.crop_rect)])


def _to_slices(rect: Rect) -> tuple[slice, slice]:
    return slice(round(rect.y), round(rect.bottom)), slice(round(rect.x), round(rect.right))
