"""Fit a GIF under a size limit, by reducing its frame rate, its palette and its height."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from shakefx.composition.composition import Composition
from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.formatting import format_size
from shakefx.media.write import gif
from shakefx.render.output_spec import OutputSpec
from shakefx.render.plan import RenderPlan, make_plan
from shakefx.render.report import Report
from shakefx.render.size_search import (
    MAX_ATTEMPT_COUNT,
    MIN_FILL_RATIO,
    TARGET_FILL_RATIO,
    PlanWriter,
    make_size_limit_error,
)

DEFAULT_LIMIT_BYTES = 8_000_000  # A common upload limit. It applies unless a height or a frame rate is given.
_DEFAULT_MAX_HEIGHT_PX = 360
_MAX_HEIGHT_WITH_LIMIT_PX = 720  # if there is an explicit size limit to fill
_HALVED_PALETTE_SIZE_RATIO = 0.85  # file size with half of the colors / file size with all
_LARGE_REDUCTION_RATIO = 0.7
_NTSC_TOLERANCE = 0.99  # so that 23.976 fps meets a minimum of 24
_SAMPLE_FRAME_COUNT = 30


def apply_gif_defaults(composition: Composition, output_spec: OutputSpec) -> OutputSpec:
    """Give a GIF its default height. Pixel art and GIF sources keep their size, since scaling would degrade them."""
    keeps_size = composition.settings.pixel_art or composition.source.demuxer == "gif"
    if not output_spec.is_gif or output_spec.height or keeps_size:
        return output_spec
    landscape_height = _MAX_HEIGHT_WITH_LIMIT_PX if output_spec.max_bytes else _DEFAULT_MAX_HEIGHT_PX
    crop_rect = composition.crop_rect
    # A portrait frame gets as many pixels as a landscape one.
    height = round(landscape_height * max(crop_rect.height / crop_rect.width, 1))
    return replace(output_spec, height=height if height < crop_rect.height else None, can_scale_down=True)


def write_gif_within_limit(plan: RenderPlan, path: Path, write_plan: PlanWriter) -> Report:
    """Write the GIF to `path` at the highest quality that fits. The default limit may be exceeded as a last resort."""
    requested_spec = plan.output_spec
    has_default_limit = requested_spec.can_scale_down and not requested_spec.max_fps
    if not (requested_spec.max_bytes or has_default_limit):
        return write_plan(plan)

    limit_bytes = requested_spec.max_bytes or DEFAULT_LIMIT_BYTES
    smallest_spec = _reduce_output_spec(plan, 0)
    size_ratio = min(TARGET_FILL_RATIO * limit_bytes / _estimate_size_bytes(plan, path, write_plan), 1)
    best_plan = None
    for attempt_index in range(MAX_ATTEMPT_COUNT):
        attempt_plan = make_plan(plan.composition, _reduce_output_spec(plan, size_ratio), plan.encoding)
        if best_plan and attempt_plan.output_spec == best_plan.output_spec:
            break
        write_plan(attempt_plan)
        size_bytes = path.stat().st_size
        is_smallest = attempt_plan.output_spec == smallest_spec
        if size_bytes <= limit_bytes or (is_smallest and not requested_spec.max_bytes):
            best_plan = attempt_plan
            if size_bytes > MIN_FILL_RATIO * limit_bytes or size_ratio == 1 or attempt_index >= MAX_ATTEMPT_COUNT // 2:
                break
        elif best_plan or is_smallest:
            break
        size_ratio = min(size_ratio * TARGET_FILL_RATIO * limit_bytes / size_bytes, 1)
    if best_plan is None:
        raise make_size_limit_error("GIF", limit_bytes)

    report = best_plan.report if best_plan.output_spec == attempt_plan.output_spec else write_plan(best_plan)
    if best_plan.output_spec == requested_spec:
        return report
    return replace(report, notes=[*report.notes, _describe_reduction(best_plan, limit_bytes)])


def _estimate_size_bytes(plan: RenderPlan, path: Path, write_plan: PlanWriter) -> float:
    """Write about a second from the middle of the range to `path`, and extrapolate its size."""
    output_range = plan.output_spec.get_output_range(plan.composition)
    sample_start = max(len(output_range) - _SAMPLE_FRAME_COUNT, 0) // 2
    sample_range = output_range[sample_start : sample_start + _SAMPLE_FRAME_COUNT]
    write_plan(make_plan(plan.composition, replace(plan.output_spec, excerpt_range=sample_range), plan.encoding))
    return path.stat().st_size * len(output_range) / len(sample_range)


def _describe_reduction(plan: RenderPlan, limit_bytes: int) -> Diagnostic:
    assert plan.panel_size
    width, height = plan.panel_size
    fps = len(plan.output_indices) / plan.duration_seconds
    message = (
        t"To fit {format_size(limit_bytes)}, the GIF is {width}x{height} at {fps:.0f} fps, "
        t"with {plan.output_spec.palette_size} colors."
    )
    if not plan.output_spec.max_bytes:
        message += t" For a larger one, give {OptionName('max-size')} or {OptionName('height')}."
    return Diagnostic(message)


@dataclass(frozen=True)
class _Reduction:
    """The state between two reduction steps."""

    output_spec: OutputSpec
    size_ratio: float  # the size to reach / the predicted size of `output_spec`
    height: int
    fps: Fraction
    source_fps: Fraction
    has_explicit_fps: bool


def _reduce_frame_rate(state: _Reduction, min_fps: int) -> _Reduction:
    """Lower the rate to the next integer fraction of the source's, which keeps the frames evenly spaced."""
    fps = state.source_fps / (math.floor(state.source_fps / state.fps) + 1)
    if state.has_explicit_fps or fps < min_fps * _NTSC_TOLERANCE:
        return state
    size_ratio = state.size_ratio * float(state.fps / fps)
    return replace(state, output_spec=replace(state.output_spec, max_fps=fps), size_ratio=size_ratio, fps=fps)


def _halve_palette(state: _Reduction, min_palette_size: int) -> _Reduction:
    palette_size = state.output_spec.palette_size // 2
    if palette_size < min_palette_size:
        return state
    size_ratio = state.size_ratio / _HALVED_PALETTE_SIZE_RATIO
    return replace(state, output_spec=replace(state.output_spec, palette_size=palette_size), size_ratio=size_ratio)


def _scale_down(state: _Reduction, min_height: int) -> _Reduction:
    if not state.output_spec.can_scale_down or state.height <= min_height:
        return state
    height = max(_compute_fitting_height(state), min_height)
    size_ratio = state.size_ratio * (state.height / height) ** 2
    return replace(state, output_spec=replace(state.output_spec, height=height), size_ratio=size_ratio, height=height)


def _compute_fitting_height(state: _Reduction) -> int:
    """Return the even height that scales the frame's area by `size_ratio`."""
    return math.floor(state.height * math.sqrt(state.size_ratio) / 2) * 2


def _should_reduce_frame_rate(state: _Reduction) -> bool:
    return state.size_ratio < _LARGE_REDUCTION_RATIO or not state.output_spec.can_scale_down


def _has_explicit_limit(state: _Reduction) -> bool:
    return bool(state.output_spec.max_bytes)


class _ReductionStep(NamedTuple):
    reduce: Callable[[_Reduction, int], _Reduction]
    minimum: int  # frames per second, colors, or pixels of height
    condition: Callable[[_Reduction], bool] | None = None


# From the least visible loss to the most.
_REDUCTION_STEPS = (
    _ReductionStep(_reduce_frame_rate, 24, _should_reduce_frame_rate),
    _ReductionStep(_halve_palette, 128),
    _ReductionStep(_scale_down, 240),
    _ReductionStep(_reduce_frame_rate, 20),
    _ReductionStep(_halve_palette, 64),
    _ReductionStep(_scale_down, 180),
    _ReductionStep(_reduce_frame_rate, 12),
    _ReductionStep(_scale_down, 32, _has_explicit_limit),
    _ReductionStep(_reduce_frame_rate, 6, _has_explicit_limit),
    _ReductionStep(_halve_palette, 32, _has_explicit_limit),
)


def _reduce_output_spec(plan: RenderPlan, size_ratio: float) -> OutputSpec:
    """Apply reduction steps until the predicted file size is `size_ratio` times that of `plan`, or no step is left."""
    source_fps = plan.composition.video_info.fps
    initial_height = plan.output_spec.height or round(plan.composition.crop_rect.height)
    state = _Reduction(
        output_spec=plan.output_spec,
        size_ratio=size_ratio,
        height=initial_height,
        fps=min(plan.output_spec.max_fps or source_fps, Fraction(gif.MAX_FPS)),
        source_fps=source_fps,
        has_explicit_fps=bool(plan.output_spec.max_fps),
    )
    for step in _REDUCTION_STEPS:
        if state.size_ratio < 1 and (step.condition is None or step.condition(state)):
            state = step.reduce(state, step.minimum)
    if state.size_ratio > 1 and state.height < initial_height:  # The last step overshot, so restore some height.
        return replace(state.output_spec, height=min(_compute_fitting_height(state), initial_height))
    return state.output_spec
