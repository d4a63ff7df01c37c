"""Decode, analyze and draw a range of output frames in one pass.

Each frame is a pure function of its output index, so a preview, a re-encoded segment and a full render agree.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain

import av
import numpy as np

from shakefx.analysis.detector_feed import DetectorFeed
from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.frame_analyzer import FrameAnalyzer
from shakefx.analysis.frame_reader import DecodeCallback, FrameReader
from shakefx.analysis.scope import AnalysisScope, find_analysis_scope
from shakefx.analysis.shot_analysis import ShotAnalyzer
from shakefx.composition.composition import Composition
from shakefx.concurrency import NEVER_CANCELLED, CancellationToken, get_cpu_count, run_in_order
from shakefx.imaging.geometry import FrameGeometry
from shakefx.media.read.decode import FrameIterator
from shakefx.model import FrameTransform, ShotAnalysis, StaticRegions
from shakefx.ranges import select_in_range
from shakefx.render.frame_drawer import FrameDrawer, FrameInputs
from shakefx.render.keep_tint import build_tint
from shakefx.render.output_spec import Panel
from shakefx.render.overlay_reader import OverlayFrame, OverlayReader
from shakefx.render.side_by_side import stack_frames
from shakefx.settings.encoding import CubicPolicy

# The analysis and the camera track advance in blocks. A longer one saves Python's overhead, and buffers more frames.
_BLOCK_BYTES = 12_500_000
_MIN_BLOCK_FRAME_COUNT = 4
_MAX_BLOCK_FRAME_COUNT = 32


@dataclass(frozen=True)
class RenderContext:
    """What the ranges of one render share.

    Attributes:
        composition: What to draw, unless there are `panels`.
        results: Receives what the detectors find.
        cubic_policy: When to interpolate with a cubic filter.
        panel_size: The size of each upright panel, or None for the source's stored geometry.
        panels: The compositions to draw side by side. They have the source and the frame map of `composition`.
        tinted_composition: An analyzed one, if what does not move is tinted. It gives that for frames at rest.
        cancellation: Polled while the analysis decodes frames of its own.
    """

    composition: Composition
    results: DetectorResults
    cubic_policy: CubicPolicy = "when slow"
    panel_size: tuple[int, int] | None = None
    panels: Sequence[Panel] = ()
    tinted_composition: Composition | None = None
    cancellation: CancellationToken = NEVER_CANCELLED


class FrameRenderer:
    """Renders the ascending `output_indices`, or some of them. Its methods must be given ascending indices too."""

    def __init__(
        self,
        context: RenderContext,
        output_indices: Sequence[int],
        thread_count: int,
        on_decode: DecodeCallback | None = None,
    ) -> None:
        source = context.composition.source
        output_range = range(output_indices[0], output_indices[-1] + 1)
        compositions = [panel.composition for panel in context.panels] or [context.composition]
        compositions = [composition.with_analysis(ShotAnalysis()) for composition in compositions]
        scopes = [find_analysis_scope(composition, output_range) for composition in compositions]
        block_length = _BLOCK_BYTES // source.codec_parameters.frame_bytes
        block_length = min(max(block_length, _MIN_BLOCK_FRAME_COUNT), _MAX_BLOCK_FRAME_COUNT)
        self._context = context
        self._thread_count = thread_count
        self._drawers = [
            FrameDrawer(composition, context.cubic_policy, context.panel_size) for composition in compositions
        ]
        self._overlay_readers = [
            [
                OverlayReader(overlay, composition.video_info, output_indices, drawer.output_geometry)
                for overlay in composition.overlays
            ]
            for composition, drawer in zip(compositions, self._drawers, strict=True)
        ]
        # Caching a method would make a reference cycle, which keeps the decoder's buffers after `close`.
        self._get_tint = lru_cache(2)(partial(_build_tint_frame, context.composition, self._drawers[0].output_geometry))
        self._last_uses = _find_last_uses(compositions, output_indices)
        self._reader = FrameReader(
            source,
            self._last_uses,
            _create_feed(context.results, scopes),
            thread_count=thread_count,
            prefetch_count=block_length,
            on_decode=on_decode,
        )
        analyzer = FrameAnalyzer(context.results, context.cancellation.raise_if_cancelled, thread_count, self._reader)
        self._motions = [
            _AnalyzedMotion(composition, scope, analyzer, output_range, block_length)
            for composition, scope in zip(compositions, scopes, strict=True)
        ]

    def is_modified(self, output_range: range) -> bool:
        """Return whether any of these frames differs from its source frame, given the cuts before it."""
        self._reader.release_frames(output_range.start)
        overlay_ranges = [overlay.output_range for overlay in self._context.composition.overlays]
        if any(index in overlay_range for overlay_range in overlay_ranges for index in output_range):
            return True
        return any(motion.get_transform(index) for motion in self._motions for index in output_range)

    def iter_frames(self, output_indices: Iterable[int]) -> FrameIterator:
        """Yield the drawn frames. `output_indices` is read a few frames ahead, and may call `is_modified`."""
        return run_in_order(map(self._prepare_job, output_indices), self._thread_count)

    def close(self) -> None:
        self._reader.close()
        for reader in chain.from_iterable(self._overlay_readers):
            reader.close()

    def _prepare_job(self, output_index: int) -> Callable[[], av.VideoFrame]:
        self._reader.release_frames(output_index)
        panel_inputs = [self._collect_inputs(panel_index, output_index) for panel_index in range(len(self._motions))]

        def draw_panels() -> av.VideoFrame:
            frames = [drawer.draw_frame(inputs) for drawer, inputs in zip(self._drawers, panel_inputs, strict=True)]
            if not self._context.panels:
                return frames[0]
            labels = [panel.label for panel in self._context.panels]
            return stack_frames(frames, labels, self._context.composition.video_info.pixel_layout)

        return draw_panels

    def _collect_inputs(self, panel_index: int, output_index: int) -> FrameInputs:
        motion = self._motions[panel_index]
        frame_map = self._context.composition.frame_map
        transform = motion.get_transform(output_index)
        live_index = int(frame_map.source_indices[output_index])
        frozen_index = int(frame_map.source_indices[transform.displayed_index]) if transform else live_index
        is_duplicate = bool(frame_map.duplicate_offsets[output_index])
        static_regions = motion.composition.get_static_regions(output_index)
        overlay_frames = [reader.get_frame(output_index) for reader in self._overlay_readers[panel_index]]
        if tinted := self._context.tinted_composition:
            overlay_frames.append(
                self._get_tint(static_regions if transform else tinted.get_static_regions(output_index))
            )
        timeline = motion.composition.camera_track.timeline
        time = motion.composition.video_info.frame_times[output_index]
        return FrameInputs(
            transform=transform,
            static_regions=static_regions,
            live_frame=self._reader.get_frame(live_index),
            frozen_frame=None if frozen_index == live_index else self._reader.get_frame(frozen_index),
            is_live_frame_shared=is_duplicate or self._last_uses[live_index] > output_index or len(self._motions) > 1,
            overlay_frames=[frame for frame in overlay_frames if frame],
            section_number=transform.section_number if transform else timeline.find_section_number(time),
        )


class _AnalyzedMotion:
    """The transforms of one composition, each computed once the cuts and bars that it depends on are known.

    Attributes:
        composition: Its analysis is complete for the frame that was last requested.
    """

    def __init__(
        self,
        composition: Composition,
        scope: AnalysisScope,
        analyzer: FrameAnalyzer,
        output_range: range,
        block_length: int,
    ) -> None:
        self.composition = composition
        self._scope = scope
        self._analyzer = analyzer
        self._shot_analyzer: ShotAnalyzer | None = None
        self._output_stop = output_range.stop
        self._block_length = block_length
        self._block = range(0)
        self._transforms: list[FrameTransform | None] = []

    def get_transform(self, output_index: int) -> FrameTransform | None:
        if output_index not in self._block:
            self._analyze_block(range(output_index, min(output_index + self._block_length, self._output_stop)))
        return self._transforms[output_index - self._block.start]

    def _analyze_block(self, block: range) -> None:
        self._block = block
        if not select_in_range(self._scope.modified_output_indices, block).size:
            self._transforms = [None] * len(block)
            return
        self._shot_analyzer = self._shot_analyzer or ShotAnalyzer(self.composition, self._scope, self._analyzer)
        self.composition = self._shot_analyzer.analyze_block(block)
        self._transforms = list(self.composition.camera_track.iter_transforms(block))


def render_frames(
    context: RenderContext,
    output_indices: Sequence[int],
    thread_count: int | None = None,
    on_decode: DecodeCallback | None = None,
) -> FrameIterator:
    """Yield the drawn frames at the ascending `output_indices`. FrameReader describes `on_decode`."""
    with closing(FrameRenderer(context, output_indices, thread_count or get_cpu_count(), on_decode)) as renderer:
        yield from renderer.iter_frames(output_indices)


def _build_tint_frame(composition: Composition, geometry: FrameGeometry, static_regions: StaticRegions) -> OverlayFrame:
    return OverlayFrame(build_tint(composition, static_regions), geometry)


def _find_last_uses(compositions: Sequence[Composition], output_indices: Sequence[int]) -> dict[int, int]:
    """Return, for each source index from which `output_indices` are drawn, the last of them that needs it."""
    indices = np.asarray(output_indices)
    source_indices = compositions[0].frame_map.source_indices
    last_uses = dict(zip(source_indices[indices].tolist(), output_indices, strict=True))
    for composition in compositions:
        displayed_indices = composition.camera_track.find_displayed_indices(indices)
        for offset in np.flatnonzero(displayed_indices != indices).tolist():
            frozen_index = int(source_indices[displayed_indices[offset]])
            last_uses[frozen_index] = max(last_uses.get(frozen_index, 0), output_indices[offset])
    return last_uses


def _create_feed(results: DetectorResults, scopes: Sequence[AnalysisScope]) -> DetectorFeed:
    bar_indices: list[int] = []
    boundary_indices: list[int] = []
    for scope in scopes:
        bar_indices += [*scope.bar_source_indices, *scope.look_ahead_range]
        boundary_indices += [*scope.boundary_source_indices, *scope.look_ahead_boundary_range]
    return DetectorFeed(results, bar_indices, boundary_indices)
