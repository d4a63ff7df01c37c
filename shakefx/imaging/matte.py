"""Exclude keep regions, such as a HUD, from the motion: cut them out, fill their holes, and blend them back."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from shakefx.imaging import Array, Mask, Plane
from shakefx.imaging.geometry import PlaneView
from shakefx.model import Rect, StaticRegions

_HOLE_MARGIN_SAMPLES = 2  # into which compression has spread a region's colors
_MASK_THRESHOLD = 63  # of 255: a sample that a region covers by a quarter belongs to it
_CELL_SIZE_PX = 16  # of the coarse grid on which nearby regions are grouped

type Slices = tuple[slice, slice]


def build_matte(static_regions: StaticRegions, keep_mask: Mask | None, display_size: tuple[float, float]) -> Mask:
    """Return a mask of `display_size` that is 255 in every keep region."""
    width, height = (max(round(length), 1) for length in display_size)
    matte = np.zeros((height, width), np.uint8)
    if keep_mask is not None:
        matte[keep_mask] = 255
    for rect in static_regions.keep_regions:
        matte[round(rect.y) : round(rect.bottom), round(rect.x) : round(rect.right)] = 255
    for outline in static_regions.hud_outlines:  # One call for all would leave their overlaps empty.
        cv2.fillPoly(matte, [np.array(outline, np.int32)], 255)
    return matte


def find_occupied_rects(mask: Mask) -> list[Rect]:
    """Return disjoint rectangles that together contain every nonzero pixel of `mask`."""
    height, width = mask.shape
    cell = _CELL_SIZE_PX
    padded = cv2.copyMakeBorder(mask, 0, -height % cell, 0, -width % cell, cv2.BORDER_CONSTANT)
    is_occupied = padded.reshape(-1, cell, padded.shape[1]).max(axis=1).reshape(-1, padded.shape[1] // cell, cell)
    cells = (is_occupied.max(axis=2) > 0).astype(np.uint8)
    while True:
        _background, *components = cv2.connectedComponentsWithStats(cells)[2].tolist()
        if all(area == columns * rows for _, _, columns, rows, area in components):
            return [Rect(*(cell * length for length in component[:4])) for component in components]
        for x, y, columns, rows, _ in components:
            cells[y : y + rows, x : x + columns] = 1


class _BlendPatch(NamedTuple):
    slices: Slices
    mask: Mask  # 1 where the alpha is above 0
    edge_offsets: Array  # flat, within the patch, of the samples whose alpha is also below 1
    edge_alphas: Array


class HoleFiller:
    """Fills the regions of one view by mirroring their surroundings, so that the warp shows no second copy of them."""

    def __init__(self, matte: Mask, rects: Sequence[Rect], view: PlaneView) -> None:
        hole_mask = _dilate_mask(_resample_matte(matte, rects, view), _HOLE_MARGIN_SAMPLES)
        hole_slices = _list_slices(view, rects, _HOLE_MARGIN_SAMPLES + 2)
        self._patches = [(slices, _build_mirror_map(hole_mask, slices)) for slices in hole_slices]

    def fill_holes(self, samples: Plane) -> Plane:
        """Return a copy of `samples` without the regions."""
        filled = samples.copy()
        for slices, mirror_map in self._patches:
            filled[slices] = filled.take(mirror_map, mode="wrap")  # twice as fast as the default mode
        return filled


class MatteBlender:
    """Saves the regions of one view, and blends them back. Their alpha fades out over `feather_px` around them."""

    def __init__(self, matte: Mask, rects: Sequence[Rect], view: PlaneView, feather_px: float) -> None:
        mask = _resample_matte(matte, rects, view)
        feather_samples = feather_px * _get_scale(view)
        alpha = np.zeros(mask.shape, np.float32)
        patch_slices = _list_slices(view, rects, math.ceil(feather_samples) + 1)
        for slices in patch_slices:
            distances = cv2.distanceTransform(1 - mask[slices], cv2.DIST_L2, 3)
            alpha[slices] = np.maximum(1 - distances / np.float32(feather_samples + 1), alpha[slices])
        self._patches = []
        for slices in patch_slices:
            patch_alpha = alpha[slices]
            is_covered = patch_alpha > 0
            edge_offsets = np.flatnonzero(is_covered & (patch_alpha < 1))
            self._patches.append(
                _BlendPatch(slices, is_covered.view(np.uint8), edge_offsets, patch_alpha.take(edge_offsets))
            )
            patch_alpha[:] = 0  # so that a sample in two patches is blended once

    def save(self, samples: Plane) -> list[Plane]:
        return [samples[patch.slices].copy() for patch in self._patches]

    def restore(self, saved_samples: Sequence[Plane], samples: Plane) -> None:
        """Blend the result of `save` onto `samples`. This modifies both."""
        for saved, (slices, mask, edge_offsets, edge_alphas) in zip(saved_samples, self._patches, strict=True):
            scenery = samples[slices].take(edge_offsets).astype(np.float32)
            saved.ravel()[edge_offsets] = np.rint(scenery + edge_alphas * (saved.take(edge_offsets) - scenery))
            cv2.copyTo(saved, mask, samples[slices])


def _get_scale(view: PlaneView) -> float:
    """Return the samples for each display pixel, on the axis that has more."""
    return float(np.abs(view.display_to_sample[:2, :2]).max())


def _list_slices(view: PlaneView, rects: Sequence[Rect], margin: int) -> list[Slices]:
    """Return the samples of `view` within each of `rects`, and `margin` more on each side."""
    width, height = view.size
    return [
        (
            slice(max(rows.start - margin, 0), min(rows.stop + margin, height)),
            slice(max(columns.start - margin, 0), min(columns.stop + margin, width)),
        )
        for rows, columns in map(view.get_slices, rects)
    ]


def _dilate_mask(mask: Mask, radius: int) -> Mask:
    return cv2.dilate(mask, np.ones((2 * radius + 1, 2 * radius + 1), np.uint8))


def _resample_matte(matte: Mask, rects: Sequence[Rect], view: PlaneView) -> Mask:
    """Return a mask that is 1 on the samples of `view` that are within `matte`, which is 0 outside `rects`."""
    matte_to_sample = view.display_to_sample @ [[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]]
    mask = np.zeros(view.size[::-1], np.uint8)
    for rows, columns in _list_slices(view, rects, math.ceil(_get_scale(view))):
        matte_to_patch = matte_to_sample[:2] - [[0, 0, columns.start], [0, 0, rows.start]]
        patch_size = columns.stop - columns.start, rows.stop - rows.start
        coverage = cv2.warpAffine(matte, matte_to_patch, patch_size, borderMode=cv2.BORDER_REPLICATE)
        mask[rows, columns] = coverage > _MASK_THRESHOLD
    return mask


def _build_mirror_map(hole_mask: Mask, slices: Slices) -> Array:
    """Return, for each sample within `slices`, the flat offset of its reflection about the nearest unmasked sample.

    If the reflection is masked too, the map gives that nearest sample.
    """
    height, width = hole_mask.shape
    mask = hole_mask[slices]
    rows, columns = (indices.astype(np.int32) for indices in np.ogrid[slices])
    if mask.all():
        return np.asarray(rows * width + columns, np.intp)
    _, labels = cv2.distanceTransformWithLabels(mask, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)
    nearest_indices = labels.astype(np.intp) - 1  # The labels count the unmasked samples, in raster order.
    nearest_rows, nearest_columns = (
        np.broadcast_to(indices, mask.shape)[mask == 0].take(nearest_indices) for indices in (rows, columns)
    )
    reflected_rows = np.clip(2 * nearest_rows - rows, 0, height - 1)
    reflected_columns = np.clip(2 * nearest_columns - columns, 0, width - 1)
    reflected_offsets = (reflected_rows * width + reflected_columns).astype(np.intp)
    nearest_offsets = nearest_rows * width + nearest_columns
    return np.asarray(np.where(hole_mask.take(reflected_offsets), nearest_offsets, reflected_offsets))
