"""Resume stream copy at the recovery point of an open GOP, by converting it to an IDR picture.

The output lacks the source's earlier pictures, and also the leading pictures, which are decoded after the recovery
point and displayed before it. The pictures that follow are renumbered to match.
"""

from collections.abc import Sequence
from dataclasses import replace

from shakefx.media.nal import BitstreamError
from shakefx.media.smartrender.h264.parameter_sets import Sps
from shakefx.media.smartrender.h264.slices import Slice


class OpenGopRewriter:
    """Renumbers the slices from a recovery point up to the source's next IDR picture.

    A distance is the current picture's frame_num minus that of a reference picture.
    """

    def __init__(self, recovery_slice: Slice, sps: Sps, idr_pic_id: int) -> None:
        self._recovery_slice = recovery_slice
        self._idr_pic_id = idr_pic_id
        self._max_frame_num = 2**sps.log2_max_frame_num
        self._recovery_distance = 0  # in the source, and without wrapping
        self._leading_reference_count = 0

    def renumber_slice(self, coded_slice: Slice) -> Slice:
        """Return the renumbered slice. Call this for each slice in decode order, from the recovery point on."""
        previous_frame_num = self._recovery_slice.frame_num + self._recovery_distance
        frame_num_step = (coded_slice.frame_num - previous_frame_num) % self._max_frame_num
        if frame_num_step and self._recovery_distance == 0:
            self._leading_reference_count = frame_num_step - 1
        self._recovery_distance += frame_num_step
        pic_order_cnt_lsb = coded_slice.pic_order_cnt_lsb - self._recovery_slice.pic_order_cnt_lsb
        if self._recovery_distance == 0:
            return replace(coded_slice, frame_num=0, idr_pic_id=self._idr_pic_id, pic_order_cnt_lsb=pic_order_cnt_lsb)

        modifications = coded_slice.ref_pic_list_modifications
        if any(self._is_dropped(distance) for distances in modifications for distance in distances):
            raise BitstreamError("a copied frame references a frame before its recovery point")
        unmark_distances = coded_slice.mmco_unmark_distances
        return replace(
            coded_slice,
            frame_num=self._recovery_distance - self._leading_reference_count,
            pic_order_cnt_lsb=pic_order_cnt_lsb,
            ref_pic_list_modifications=[self._convert_distances(distances) for distances in modifications],
            mmco_unmark_distances=None if unmark_distances is None else self._convert_distances(unmark_distances),
        )

    def _is_dropped(self, distance: int) -> bool:
        """Return whether the output lacks the reference picture at `distance`."""
        is_recovery_point = distance == self._recovery_distance
        return not is_recovery_point and self._recovery_distance - distance <= self._leading_reference_count

    def _convert_distances(self, source_distances: Sequence[int]) -> list[int]:
        """Return the distances in the output, omitting those of dropped pictures."""
        return [
            distance - self._leading_reference_count if distance == self._recovery_distance else distance
            for distance in source_distances
            if not self._is_dropped(distance)
        ]
