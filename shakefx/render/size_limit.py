"""Write an output within its size limit. For a video, search for the bit rate that fills the limit."""

import math
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import UsageError
from shakefx.formatting import format_size
from shakefx.media.read.probe import probe_media
from shakefx.render import profiles
from shakefx.render.gif_size_limit import write_gif_within_limit
from shakefx.render.plan import RenderPlan, make_plan
from shakefx.render.report import Report
from shakefx.render.size_search import (
    MAX_ATTEMPT_COUNT,
    MIN_FILL_RATIO,
    TARGET_FILL_RATIO,
    PlanWriter,
    make_size_limit_error,
)

_MAX_AUDIO_FRACTION = 0.2  # of the limit
# Bit rates are in bits per second.
_MIN_AUDIO_BIT_RATE = 24_000
_MAX_AUDIO_BIT_RATE = 128_000
_MIN_VIDEO_BIT_RATE = 8000
_LOW_BITS_PER_PIXEL = 0.015  # Below this, compression artifacts are obvious.


class _Budget(NamedTuple):
    video_bit_rate: float
    audio_bit_rate: int | None  # of each track, or None if the audio is copied
    audio_bytes: float


def write_within_size_limit(plan: RenderPlan, path: Path, write_plan: PlanWriter) -> Report:
    """Call `write_plan`, which writes `path`, with variants of `plan` until the file meets any limit on its size.

    A profile's minimum bit rate is such a limit too.
    """
    if plan.output_spec.is_gif:
        return write_gif_within_limit(plan, path, write_plan)
    if plan.output_spec.max_bytes:
        return _write_video_within_limit(plan, plan.output_spec.max_bytes, path, write_plan)
    report = write_plan(plan)
    min_bit_rate = profiles.get_min_bit_rate(plan.output_spec)
    if plan.video and min_bit_rate and not plan.output_spec.has_constant_bit_rate:
        parameters = probe_media(path).codec_parameters
        pixels_per_second = math.prod(parameters.size) * parameters.fps
        if parameters.bits_per_pixel * pixels_per_second < min_bit_rate:
            output_spec = profiles.raise_bit_rate(plan.output_spec, pixels_per_second)
            return write_plan(make_plan(plan.composition, output_spec, plan.encoding))
    return report


def plan_first_attempt(plan: RenderPlan) -> RenderPlan:
    """Return the first plan that `write_within_size_limit` tries for a video. Raise if the limit cannot be met."""
    limit_bytes = plan.output_spec.max_bytes
    if not limit_bytes or _may_fit_unchanged(plan, limit_bytes):
        return plan
    budget = _allocate_budget(plan, limit_bytes)
    return _plan_at_bit_rate(plan, budget.video_bit_rate, budget, limit_bytes)


def _write_video_within_limit(plan: RenderPlan, limit_bytes: int, path: Path, write_plan: PlanWriter) -> Report:
    if _may_fit_unchanged(plan, limit_bytes):
        report = write_plan(plan)
        size_bytes = path.stat().st_size
        if size_bytes <= limit_bytes:
            return report
        if not _has_adjustable_bit_rate(plan):
            raise UsageError(
                t"The output is {format_size(size_bytes)}, above {OptionName('max-size')} {format_size(limit_bytes)}. "
                t"A lossless video or an image has no bit rate to lower, so give a lower {OptionName('height')}.",
                field="max_size",
            )

    budget = _allocate_budget(plan, limit_bytes)
    bit_rate = budget.video_bit_rate
    best_plan = None
    for attempt_index in range(MAX_ATTEMPT_COUNT):
        attempt_plan = _plan_at_bit_rate(plan, bit_rate, budget, limit_bytes)
        report = write_plan(attempt_plan)
        size_bytes = path.stat().st_size
        if size_bytes <= limit_bytes:
            best_plan = attempt_plan
            if size_bytes > MIN_FILL_RATIO * limit_bytes or attempt_index > 0:
                return _add_low_bit_rate_note(report, attempt_plan)
        elif best_plan:
            return _add_low_bit_rate_note(write_plan(best_plan), best_plan)
        bit_rate *= (TARGET_FILL_RATIO * limit_bytes - budget.audio_bytes) / max(size_bytes - budget.audio_bytes, 1)
    raise make_size_limit_error("video", limit_bytes)


def _has_adjustable_bit_rate(plan: RenderPlan) -> bool:
    return plan.video is not None and not plan.encoding.is_lossless


def _may_fit_unchanged(plan: RenderPlan, limit_bytes: int) -> bool:
    """Return whether to try `plan` as it is, before one with a bit rate."""
    source = plan.composition.source
    if plan.panel_size is not None or source.images or not _has_adjustable_bit_rate(plan):
        return True
    return source.path.stat().st_size * plan.duration_seconds / source.video_info.duration < limit_bytes


def _allocate_budget(plan: RenderPlan, limit_bytes: int) -> _Budget:
    source = plan.composition.source
    duration_seconds = plan.duration_seconds
    audio_streams = source.audio_streams
    audio_bytes = sum(stream.size_bytes for stream in audio_streams) * duration_seconds / source.video_info.duration
    audio_bit_rate = None
    if audio_bytes > _MAX_AUDIO_FRACTION * limit_bytes:
        available_bit_rate = 8 * _MAX_AUDIO_FRACTION * limit_bytes / duration_seconds / len(audio_streams)
        audio_bit_rate = round(min(max(available_bit_rate, _MIN_AUDIO_BIT_RATE), _MAX_AUDIO_BIT_RATE))
        audio_bytes = audio_bit_rate * duration_seconds * len(audio_streams) / 8
    video_bit_rate = 8 * (TARGET_FILL_RATIO * limit_bytes - audio_bytes) / duration_seconds
    return _Budget(video_bit_rate, audio_bit_rate, audio_bytes)


def _plan_at_bit_rate(plan: RenderPlan, video_bit_rate: float, budget: _Budget, limit_bytes: int) -> RenderPlan:
    if video_bit_rate < _MIN_VIDEO_BIT_RATE:
        raise make_size_limit_error("video", limit_bytes)
    output_spec = replace(plan.output_spec, video_bit_rate=round(video_bit_rate), audio_bit_rate=budget.audio_bit_rate)
    return make_plan(plan.composition, output_spec, plan.encoding)


def _add_low_bit_rate_note(report: Report, plan: RenderPlan) -> Report:
    video_bit_rate = plan.output_spec.video_bit_rate
    assert plan.video and video_bit_rate
    parameters = plan.video.encoder_config.codec_parameters
    width, height = parameters.size
    if video_bit_rate / (width * height * parameters.fps) >= _LOW_BITS_PER_PIXEL:
        return report
    note = Diagnostic(
        t"{video_bit_rate / 1e6:.2g} Mb/s is a low bit rate for {width}x{height} at {float(parameters.fps):.0f} fps. "
        t"A lower {OptionName('height')} or {OptionName('fps')} would reduce compression artifacts."
    )
    return replace(report, notes=[*report.notes, note])
