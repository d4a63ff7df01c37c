"""Verify a spliced output against its source. FFmpeg conceals most decoding errors, so this compares pixels."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from shakefx.errors import ShakefxError
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.decode import decode_frames
from shakefx.media.read.source import SourceMedia
from shakefx.media.smartrender.segments import SegmentPlan
from shakefx.media.smartrender.span_encoder import RendererFactory
from shakefx.ranges import find_runs

_SAMPLED_KEYFRAME_COUNT = 3
_FRAME_COUNT_AFTER_SPLICE = 2
_COMPARED_SEGMENT_INDEX = 2
_MAX_CODING_ERROR = 0.04  # mean absolute, as a fraction of the sample range. A wrongly decoded frame far exceeds it.


def verify_splice(
    source: SourceMedia, output: SourceMedia, plan: SegmentPlan, open_renderer: RendererFactory, thread_count: int
) -> bool:
    """Return whether `output` decodes correctly.

    Decoding starts at every splice point, and at a sample of the copied keyframes. It runs across only one out point
    and one in point: all are keyframes built in the same way, and the preroll to each would cost a fifth of a render.
    """
    checks = list(_SpliceVerifier(source, output, plan, open_renderer).iter_checks())
    try:
        with ThreadPoolExecutor(thread_count) as pool:
            return all(pool.map(lambda check: check(), checks))
    except ShakefxError:
        return False


@dataclass(frozen=True)
class _SpliceVerifier:
    """Each check returns whether it passed. A splice point is a source index."""

    source: SourceMedia
    output: SourceMedia
    plan: SegmentPlan
    open_renderer: RendererFactory

    def iter_checks(self) -> Iterator[Callable[[], bool]]:
        plan = self.plan
        out_points = {source_range.start for source_range in plan.source_ranges}
        in_points = {source_range.stop for source_range in plan.source_ranges} - {plan.source_frame_count}
        if interior_out_points := out_points - {0}:
            yield partial(self._check_across_out_point, min(interior_out_points, key=self._count_output_preroll))
        if in_points:
            yield partial(self._check_across_in_point, min(in_points, key=self._count_output_preroll))
        for out_point in out_points:
            yield partial(self._check_decodes, out_point)
        for copied_range in find_runs(plan.build_copy_mask()):
            if copied_range.start in in_points:
                yield partial(self._check_copied_frames, copied_range[: plan.splicer.verification_frame_count])
        for source_index in self._sample_copied_keyframes() - in_points:
            yield partial(self._check_copied_frames, [source_index])
        if plan.source_ranges:
            yield partial(self._check_encoded_frame, min(plan.source_ranges, key=self._count_source_preroll))

    def _check_across_out_point(self, out_point: int) -> bool:
        """Check that decoding through `out_point` equals seeking to it, and that the last copied frame is intact."""
        last_copied, *following = self._compute_checksums_across(out_point)
        is_copy_intact = [last_copied] == _compute_checksums(self.source, [out_point - 1])
        return is_copy_intact and following == self._compute_checksums_from(out_point)

    def _check_across_in_point(self, in_point: int) -> bool:
        """Check that decoding through `in_point` equals seeking to it."""
        _last_encoded, *following = self._compute_checksums_across(in_point)
        return following == self._compute_checksums_from(in_point)

    def _check_decodes(self, splice_point: int) -> bool:
        return bool(self._compute_checksums_from(splice_point))

    def _check_copied_frames(self, source_indices: Sequence[int]) -> bool:
        output_indices = [self.plan.output_indices[index] for index in source_indices]
        return _compute_checksums(self.output, output_indices) == _compute_checksums(self.source, source_indices)

    def _check_encoded_frame(self, source_range: range) -> bool:
        """Check that the first plane of an early frame of a segment is close to the encoder's input."""
        output_range = self.plan.to_output_range(source_range)[: _COMPARED_SEGMENT_INDEX + 1][-1:]
        (decoded_frame,) = decode_frames(self.output, output_range, thread_count=1)
        with closing(self.open_renderer(output_range, 1)) as renderer:
            (rendered_frame,) = renderer.iter_frames(output_range)
        difference = get_plane_views(rendered_frame)[0].astype(np.int32) - get_plane_views(decoded_frame)[0]
        sample_range = 2**self.source.codec_parameters.pixel_layout.bit_depth
        return bool(np.abs(difference).mean() < _MAX_CODING_ERROR * sample_range)

    def _compute_checksums_from(self, splice_point: int) -> list[list[int]]:
        return _compute_checksums(self.output, self._get_output_range_from(splice_point))

    def _compute_checksums_across(self, splice_point: int) -> list[list[int]]:
        output_range = self._get_output_range_from(splice_point)
        return _compute_checksums(self.output, range(output_range.start - 1, output_range.stop))

    def _get_output_range_from(self, splice_point: int) -> range:
        start = self.plan.output_indices[splice_point]
        return range(start, min(start + _FRAME_COUNT_AFTER_SPLICE, self.plan.output_indices[-1]))

    def _count_output_preroll(self, splice_point: int) -> int:
        """Return the distance from the output frame before `splice_point` back to its keyframe."""
        output_index = self.plan.output_indices[splice_point] - 1
        return output_index - self.output.find_keyframe_before(output_index)

    def _count_source_preroll(self, source_range: range) -> int:
        return source_range.start - self.source.find_keyframe_before(source_range.start)

    def _sample_copied_keyframes(self) -> set[int]:
        """Return source indices that are evenly spaced from the first copied keyframe to the last."""
        is_copied = self.plan.build_copy_mask()
        keyframe_indices = [index for index in self.source.get_keyframe_indices() if is_copied[index]]
        sample_count = min(len(keyframe_indices), _SAMPLED_KEYFRAME_COUNT)
        return {keyframe_indices[round(index)] for index in np.linspace(0, len(keyframe_indices) - 1, sample_count)}


def _compute_checksums(media: SourceMedia, frame_indices: Sequence[int]) -> list[list[int]]:
    """Return the CRC-32 of each plane of each frame."""
    with closing(decode_frames(media, frame_indices, thread_count=1)) as frames:
        return [[zlib.crc32(np.ascontiguousarray(plane).data) for plane in get_plane_views(frame)] for frame in frames]
