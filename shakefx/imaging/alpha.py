"""Give invisible pixels the color of their visible neighbors, so that resampling draws no fringe around a cut-out.

Premultiplying would do that too, but at 8 bits it changes translucent pixels even where the motion is whole pixels.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from shakefx.imaging import Plane

_WINDOW_SIZE = (17, 17)  # wider than any interpolation filter


def has_invisible_pixels(planes: Sequence[Plane]) -> bool:
    """The last of `planes` is alpha."""
    return not planes[-1].all()


def extend_visible_colors(planes: Sequence[Plane]) -> None:
    """Modify the full-resolution color planes where alpha, the last of `planes`, is 0 near a visible pixel."""
    *color_planes, alpha = planes
    is_visible = (alpha > 0).astype(np.float32)
    visible_counts = cv2.boxFilter(is_visible, -1, _WINDOW_SIZE, normalize=False)
    is_fringe = (alpha == 0) & (visible_counts > 0.5)
    for plane in color_planes:
        sums = cv2.boxFilter(plane * is_visible, -1, _WINDOW_SIZE, normalize=False)
        plane[is_fringe] = np.rint(sums[is_fringe] / visible_counts[is_fringe])
