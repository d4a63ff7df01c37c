"""Find where stream copy can stop and resume. This follows from the decode order of the packets, in any codec."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class SplicePoints(NamedTuple):
    """Each sequence holds source indices, in ascending order."""

    out_points: Sequence[int]  # stream copy can stop before these frames
    in_points: Sequence[int]  # stream copy can resume at these frames
    forced_reencode_indices: Sequence[int] = ()  # these may reference a discarded packet, so they cannot be copied
    reorder_delay: int = 0  # the maximum of a frame's decode index minus its source index


class SplicePointFinder:
    """Accumulates the packets of a stream in decode order. A decode index counts only the displayed packets."""

    def __init__(self) -> None:
        self._source_indices = array("q")  # by decode index
        self._random_access_decode_indices: list[int] = []
        self._forced_reencode_indices: list[int] = []
        self._is_after_discarded = False

    def add_packet(self, source_index: int | None, is_random_access: bool) -> None:
        """Record the next packet. `source_index` is None if it is decoded but not displayed."""
        decode_index = len(self._source_indices)
        if source_index is None:
            if self._random_access_decode_indices[-1:] == [decode_index - 1]:
                # Re-encode the keyframe, so that a file that was cut at an open GOP starts with a closed one.
                self._forced_reencode_indices.append(self._source_indices[-1])
        else:
            if self._is_after_discarded or (decode_index == 0 and not is_random_access):
                self._forced_reencode_indices.append(source_index)
            if is_random_access:
                self._random_access_decode_indices.append(decode_index)
            self._source_indices.append(source_index)
        self._is_after_discarded = source_index is None

    def find_splice_points(self) -> SplicePoints:
        source_indices = np.array(self._source_indices)
        decode_indices = np.arange(len(source_indices))
        # True where the packets up to a decode index are exactly the first frames in display order.
        is_complete_prefix = np.maximum.accumulate(source_indices) == decode_indices
        out_points = array("q", [0])
        out_points.frombytes((decode_indices[is_complete_prefix] + 1).astype(np.int64).tobytes())
        in_points = []
        for decode_index in self._random_access_decode_indices:
            # The leading pictures of an open GOP, which are decoded after its keyframe and displayed before it,
            # belong to the re-encoded segment.
            source_index = int(source_indices[decode_index])
            if source_index >= decode_index and is_complete_prefix[source_index]:
                in_points.append(source_index)
        return SplicePoints(
            out_points=out_points,
            in_points=in_points,
            forced_reencode_indices=sorted(self._forced_reencode_indices),
            reorder_delay=int((decode_indices - source_indices).max()),
        )
