"""Compare frames that are a third of a second apart, to find edges that stay in place while the scenery moves."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import cv2
import numpy as np

from shakefx.detectors import Array

SAMPLES_PER_SECOND = 6
PAIR_DISTANCE = 2  # in samples. Pairs overlap, so that a short caption is in several.
# The bits of an edge map. A static edge has one of the low four, for its direction in steps of 45 degrees. The high
# four are those of the magnitude in the later sample.
STATIC_EDGE = 0b1111
VERTICAL_EDGE = 0b0001
HORIZONTAL_EDGE = 0b0100
MAGNITUDE = 0b11110000

# A magnitude is the sum over the channels of |x| + |y| from the Sobel operator, divided by 4.
MIN_EDGE_MAGNITUDE = 18
_MIN_STRONG_EDGE_MAGNITUDE = 50
_MAX_STATIC_CHANGE_RATIO = 0.4  # of the smaller magnitude
# The gradient at the edge of an opaque glyph varies with the scenery behind it, but the glyph's own color does not.
_MAX_OPAQUE_CHANGE_RATIO = 0.9
_MAX_OPAQUE_COLOR_DIFFERENCE = 8  # summed over the channels

_BLOCK_GRID_SIZE = (12, 8)
_MIN_BLOCK_MAGNITUDE = 2
_MIN_DETAILED_BLOCK_FRACTION = 0.25
_MIN_BLOCK_CHANGE_RATIO = 0.3  # of the sum of both magnitudes
_MIN_MOVED_BLOCK_FRACTION = 0.5  # of the detailed blocks


class Gradients(NamedTuple):
    """All but `magnitudes` have an array for each channel, because OpenCV is twice as fast on those."""

    channels: Sequence[Array]
    x: Sequence[Array]
    y: Sequence[Array]
    magnitudes: Array


class Pair(NamedTuple):
    """Two samples, by their source indices."""

    first_index: int
    last_index: int
    has_scenery_moved: bool
    edge_map: Array | None  # None if the scenery has not moved, unless every pair was asked for


class PairBuilder:
    """Takes consecutive samples, and returns the pair that each one ends."""

    def __init__(self, maps_every_pair: bool) -> None:
        self._maps_every_pair = maps_every_pair
        self._samples: deque[_Sample] = deque(maxlen=PAIR_DISTANCE + 1)

    def add_sample(self, source_index: int, get_image: Callable[[], Array], small_image: Array) -> Pair | None:
        """`get_image` returns the thumbnail, which is not needed while the scenery rests."""
        self._samples.append(_Sample(source_index, get_image, small_image))
        if len(self._samples) <= PAIR_DISTANCE:
            return None
        first = self._samples[0]
        last = self._samples[-1]
        has_moved = _has_scenery_moved(first.small_gradients, last.small_gradients)
        edge_map = None
        if has_moved or self._maps_every_pair:
            edge_map = build_edge_map(first.get_gradients(), last.get_gradients())
        return Pair(first.source_index, source_index, has_moved, edge_map)


class _Sample:
    def __init__(self, source_index: int, get_image: Callable[[], Array], small_image: Array) -> None:
        self.source_index = source_index
        self.small_gradients = compute_gradients(small_image)
        self._get_image = get_image
        self._gradients: Gradients | None = None

    def get_gradients(self) -> Gradients:
        self._gradients = self._gradients or compute_gradients(self._get_image())
        return self._gradients


def compute_gradients(image: Array) -> Gradients:
    channels = cv2.split(image)
    x = [cv2.Sobel(channel, cv2.CV_16S, 1, 0) for channel in channels]
    y = [cv2.Sobel(channel, cv2.CV_16S, 0, 1) for channel in channels]
    return Gradients(channels, x, y, _sum_magnitudes([*x, *y]))


def find_static_edges(first: Gradients, second: Gradients) -> Array:
    """Return a boolean mask of the edges that have the same gradient in both images, or the same color."""
    magnitudes = cv2.min(first.magnitudes, second.magnitudes)
    change = _measure_change(first, second)
    max_change = cv2.convertScaleAbs(magnitudes, alpha=_MAX_STATIC_CHANGE_RATIO)
    max_opaque_change = cv2.convertScaleAbs(magnitudes, alpha=_MAX_OPAQUE_CHANGE_RATIO)
    color_difference = reduce(cv2.add, map(cv2.absdiff, first.channels, second.channels, strict=True))
    has_same_color = color_difference <= _MAX_OPAQUE_COLOR_DIFFERENCE
    is_opaque_edge = (magnitudes > _MIN_STRONG_EDGE_MAGNITUDE) & (change < max_opaque_change) & has_same_color
    return np.asarray(((magnitudes > MIN_EDGE_MAGNITUDE) & (change < max_change)) | is_opaque_edge)


def build_edge_map(first: Gradients, second: Gradients) -> Array:
    edge_map = second.magnitudes & MAGNITUDE
    offsets = np.flatnonzero(find_static_edges(first, second))
    x = np.array([channel.take(offsets) for channel in second.x], np.float32)
    y = np.array([channel.take(offsets) for channel in second.y], np.float32)
    double_angles = np.arctan2(2 * (x * y).sum(axis=0), (x * x - y * y).sum(axis=0))
    directions = np.round(double_angles / (np.pi / 2)).astype(int) % 4
    edge_map.ravel()[offsets] |= (1 << directions).astype(np.uint8)
    return np.asarray(edge_map)


def _sum_magnitudes(gradients: Iterable[Array]) -> Array:
    return cv2.convertScaleAbs(reduce(operator.iadd, map(np.abs, gradients)), alpha=0.25)


def _measure_change(first: Gradients, second: Gradients) -> Array:
    differences = map(cv2.absdiff, [*first.x, *first.y], [*second.x, *second.y], strict=True)
    return cv2.convertScaleAbs(reduce(operator.iadd, differences), alpha=0.25)


def _has_scenery_moved(first: Gradients, second: Gradients) -> bool:
    """Decide by a vote of blocks, so that one animated sprite or line of text does not decide for the whole frame."""

    def average_blocks(values: Array) -> Array:
        return cv2.resize(values.astype(np.float32), _BLOCK_GRID_SIZE, interpolation=cv2.INTER_AREA)

    block_magnitudes = average_blocks(cv2.add(first.magnitudes, second.magnitudes))
    has_detail = block_magnitudes > _MIN_BLOCK_MAGNITUDE
    if has_detail.mean() <= _MIN_DETAILED_BLOCK_FRACTION:
        return False
    has_moved = average_blocks(_measure_change(first, second)) > _MIN_BLOCK_CHANGE_RATIO * block_magnitudes
    return bool(has_moved[has_detail].mean() > _MIN_MOVED_BLOCK_FRACTION)
