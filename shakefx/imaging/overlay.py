"""Convert an sRGB image with alpha to a frame's planes, and blend it on top of them."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from shakefx.imaging import Array, Plane
from shakefx.imaging.geometry import FrameGeometry, PlaneView
from shakefx.imaging.matte import Slices, find_occupied_rects
from shakefx.model import PixelLayout, Rect

_SRGB_GAMMA = 2.2
_BT709_TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
_REFERENCE_WHITE_NITS = 203
_HLG_REFERENCE_WHITE = 0.75  # as a signal level. That of PQ is lower.
_HLG_REFERENCE_WHITE_LINEAR = 0.2650  # the scene light that HLG encodes as that level
_MIN_ALPHA = 1e-6


class _Patch(NamedTuple):
    view: PlaneView
    slices: Slices
    premultiplied: Array  # in the plane's levels
    alpha: Array


class OverlayImage:
    """An RGBA image with straight alpha, scaled to fit within the frames of `geometry` and centered."""

    def __init__(self, rgba: Array, geometry: FrameGeometry) -> None:
        frame_rect = geometry.display_rect
        layout = geometry.pixel_layout
        self._layout = layout
        self._views = geometry.build_plane_views(frame_rect)
        image, image_to_display = _fit_image(rgba, geometry)
        self._patches: list[_Patch] = []
        for x, y, width, height in find_occupied_rects(cv2.extractChannel(image, 3)):
            tile = image[round(y) : round(y + height), round(x) : round(x + width)].astype(np.float32) / 255
            tile_to_display = image_to_display @ [[1, 0, x + 0.5], [0, 1, y + 0.5], [0, 0, 1]]
            left, top, _ = image_to_display @ (x, y, 1)
            right, bottom, _ = image_to_display @ (x + tile.shape[1], y + tile.shape[0], 1)
            self._add_patches(tile, tile_to_display, Rect(left, top, right - left, bottom - top))

    def blend_onto(self, planes: Sequence[Plane]) -> None:
        max_level = 2**self._layout.bit_depth - 1
        for view, slices, premultiplied, alpha in self._patches:  # The alpha plane's patch is the last of a tile's.
            samples = view.get_samples(planes)
            weight = 1 - alpha
            if self._layout.has_alpha and not view.is_alpha:  # The frame's own alpha is straight too.
                weight *= self._resample_frame_alpha(planes, view, slices) / max_level
                blended = (premultiplied + weight * samples[slices]) / np.maximum(alpha + weight, _MIN_ALPHA)
                samples[slices] = np.where(alpha > 0, np.clip(blended + 0.5, 0, max_level), samples[slices])
            else:
                samples[slices] = np.minimum(premultiplied + weight * samples[slices] + 0.5, max_level)

    def _add_patches(self, tile: Array, tile_to_display: Array, rect: Rect) -> None:
        components = _convert_to_components(tile, self._layout)
        tile_alpha = cv2.extractChannel(tile, 3)
        for view in self._views:
            rows, columns = view.get_slices(rect)
            if rows.start < rows.stop and columns.start < columns.stop:
                tile_to_patch = [[1, 0, -columns.start], [0, 1, -rows.start]] @ view.display_to_sample @ tile_to_display
                size = columns.stop - columns.start, rows.stop - rows.start
                premultiplied, alpha = (
                    cv2.warpAffine(plane, tile_to_patch, size, borderMode=cv2.BORDER_REPLICATE)
                    for plane in (components[-1 if view.is_alpha else view.plane_index], tile_alpha)
                )
                self._patches.append(_Patch(view, (rows, columns), premultiplied, alpha))

    def _resample_frame_alpha(self, planes: Sequence[Plane], view: PlaneView, slices: Slices) -> Array:
        return np.asarray(cv2.resize(planes[-1], view.size)[slices], np.float32)


def _fit_image(rgba: Array, geometry: FrameGeometry) -> tuple[Array, Array]:
    """Return the premultiplied image at the output's resolution, and the matrix from its pixels to display pixels."""
    frame_rect = geometry.display_rect
    height, width = rgba.shape[:2]
    scale = min(frame_rect.width / width, frame_rect.height / height)
    # The pixels of the output for each display pixel, on the display's axes.
    density_x, density_y = np.abs(geometry.display_to_stored[:2, :2]).sum(axis=0)
    size = max(round(width * scale * density_x), 1), max(round(height * scale * density_y), 1)
    image = cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA)
    if size != (width, height):
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] < width else cv2.INTER_LINEAR)
    left = frame_rect.x + round((frame_rect.width * density_x - size[0]) / 2) / density_x
    top = frame_rect.y + round((frame_rect.height * density_y - size[1]) / 2) / density_y
    return image, np.array([[1 / density_x, 0, left], [0, 1 / density_y, top], [0, 0, 1]])


def _convert_to_components(tile: Array, layout: PixelLayout) -> Sequence[Array]:
    """Convert premultiplied sRGB from 0 to 1 to the premultiplied levels of three color planes and an alpha plane."""
    if layout.reference_white < 1:
        alpha = tile[..., 3:]
        tile = np.dstack([_encode_hdr(tile[..., :3] / np.maximum(alpha, _MIN_ALPHA), layout) * alpha, alpha])
    max_level = 2**layout.bit_depth - 1
    luma_range = max_level if layout.is_full_range else 219 << (layout.bit_depth - 8)
    chroma_range = max_level if layout.is_full_range else 224 << (layout.bit_depth - 8)
    red, green, blue, opacity = np.eye(4)
    if layout.family == "gbr":
        rows = [luma_range * primary + layout.black_level * opacity for primary in (green, blue, red)]
    else:
        kr, kb = layout.luma_coefficients
        luma = kr * red + (1 - kr - kb) * green + kb * blue
        rows = [
            luma_range * luma + layout.black_level * opacity,
            chroma_range * (blue - luma) / (2 * (1 - kb)) + layout.neutral_chroma * opacity,
            chroma_range * (red - luma) / (2 * (1 - kr)) + layout.neutral_chroma * opacity,
        ]
    return cv2.split(cv2.transform(tile, np.array([*rows, max_level * opacity])))


def _encode_hdr(srgb: Array, layout: PixelLayout) -> Array:
    """Convert to BT.2020 with the HLG or PQ transfer function, so that white becomes reference white."""
    linear = np.maximum(cv2.transform(srgb**_SRGB_GAMMA, _BT709_TO_BT2020), 0)
    if layout.reference_white == _HLG_REFERENCE_WHITE:
        light = linear * _HLG_REFERENCE_WHITE_LINEAR
        logarithmic = 0.17883277 * np.log(np.maximum(12 * light - 0.28466892, _MIN_ALPHA)) + 0.55991073
        return np.asarray(np.where(light <= 1 / 12, np.sqrt(3 * light), logarithmic), np.float32)
    power = (linear * _REFERENCE_WHITE_NITS / 10_000) ** 0.1593017578125  # the constants of SMPTE ST 2084
    return np.asarray(((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375, np.float32)
