"""Detect a HUD in upright color thumbnails with square pixels.

`samples` and `evidence` find the edges that are static while the scenery moves. `shapes`, `elements` and `outlines`
turn them into polygons. `panels` finds opaque strips along the edges, `presence` decides on which frames each part
shows, and `window` combines these for one shake.
"""

_REFERENCE_SIZE_PX = 540


def scale_length(length_px: float, shape: tuple[int, ...]) -> int:
    """Convert a length at 540p to one for an image of `shape`, and at least 1."""
    return max(round(length_px * min(shape[:2]) / _REFERENCE_SIZE_PX), 1)
