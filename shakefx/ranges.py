"""Find and select ranges of frame indices."""

from bisect import bisect_left, bisect_right

import numpy as np
from numpy.typing import NDArray

type IndexArray = NDArray[np.intp]  # sorted frame indices


def find_runs(mask: NDArray[np.bool_]) -> list[range]:
    """Return the runs of consecutive indices at which `mask` is True."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return [range(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def select_in_range(sorted_indices: IndexArray, index_range: range) -> IndexArray:
    start, stop = np.searchsorted(sorted_indices, (index_range.start, index_range.stop))
    return sorted_indices[start:stop]


def select_overlapping(sorted_ranges: list[range], index_range: range) -> list[range]:
    """Return those of the disjoint `sorted_ranges` that overlap `index_range`."""
    start = bisect_right(sorted_ranges, index_range.start, key=lambda other: other.stop)
    stop = bisect_left(sorted_ranges, index_range.stop, key=lambda other: other.start)
    return sorted_ranges[start:stop]


def intersect_ranges(first: range, second: range) -> range:
    return range(max(first.start, second.start), min(first.stop, second.stop))
