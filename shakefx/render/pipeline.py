"""Render one output: plan, write under a temporary name, verify, and rename."""

import time
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from shakefx.analysis.cut_overrides import apply_cut_overrides
from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.frame_analyzer import FrameAnalyzer
from shakefx.analysis.hud_regions import detect_hud_regions
from shakefx.analysis.scope import find_analysis_scope
from shakefx.analysis.shot_analysis import analyze_composition
from shakefx.composition.composition import Composition
from shakefx.concurrency import NEVER_CANCELLED, CancellationToken, get_cpu_count
from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.fileio.atomic_sequence import atomic_write_all, check_output_paths
from shakefx.fileio.atomic_write import atomic_write, check_output_path
from shakefx.model import Progress, ProgressCallback
from shakefx.render.gif_size_limit import apply_gif_defaults
from shakefx.render.output_spec import OutputSpec
from shakefx.render.output_writer import OutputWriter
from shakefx.render.plan import RenderPlan, make_plan
from shakefx.render.profiles import apply_profile
from shakefx.render.report import Report, update_motion
from shakefx.render.size_limit import plan_first_attempt, write_within_size_limit


def render_output(
    composition: Composition,
    output_spec: OutputSpec,
    *,
    overwrite: bool = False,
    dry_run: bool = False,
    on_progress: ProgressCallback | None = None,
    cancellation: CancellationToken = NEVER_CANCELLED,
    thread_count: int | None = None,
) -> Report:
    """Write `output_spec.path` atomically, analyzing the frames as they are decoded. `dry_run` only analyzes."""
    thread_count = thread_count or get_cpu_count()

    def report_progress(progress: Progress) -> None:
        cancellation.raise_if_cancelled()
        if on_progress:
            on_progress(progress)

    projects = [composition.project, *(panel.composition.project for panel in output_spec.panels)]
    input_paths = [path for project in projects for path in project.input_paths]
    output_paths = [output_spec.path]
    destination: AbstractContextManager[Path]
    if output_spec.sequence_pattern and (sequence := plan_output(composition, output_spec).sequence):
        output_paths = list(sequence.paths)
        check_output_paths(output_paths, input_paths, overwrite or dry_run)
        destination = atomic_write_all(output_paths)
    else:
        check_output_path(output_spec.path, input_paths, overwrite or dry_run)
        destination = atomic_write(output_spec.path, input_paths, overwrite)
    results = DetectorResults(composition.source)
    output_range = output_spec.get_output_range(composition)

    on_frame = partial(report_progress, Progress(0, len(output_range), "Analyzing"))

    def analyze_range() -> Composition:
        return analyze_composition(composition, output_range, results, on_frame)

    if dry_run:
        report = plan_first_attempt(plan_output(analyze_range(), output_spec)).report
        return report if overwrite else _warn_if_output_exists(report)

    with destination as temporary_path:
        is_contact_sheet = output_spec.is_image and len(output_range) > 1  # It picks its frames by their motion.
        plan = plan_output(analyze_range() if is_contact_sheet else composition, output_spec)
        if composition.detects_hud:  # from the seconds around each shake, which the render does not decode
            scope = find_analysis_scope(composition, output_range)
            detect_hud_regions(composition, FrameAnalyzer(results, on_frame), scope)
        writer = OutputWriter(temporary_path, results, report_progress, cancellation, thread_count)
        report = write_within_size_limit(plan, temporary_path, writer.write_plan)
        analyzed = analyze_composition(composition, output_range, results, cancellation.raise_if_cancelled)
    return replace(
        update_motion(report, analyzed, output_spec),
        written=True,
        size=sum(path.stat().st_size for path in output_paths),
        seconds=time.perf_counter() - composition.project.start_time,
    )


def plan_output(composition: Composition, output_spec: OutputSpec) -> RenderPlan:
    """Plan the output with the project's encoding and the defaults of its format."""
    apply_cut_overrides(composition, [])  # so that an invalid time is an error before any frame is written
    output_spec = apply_profile(composition, output_spec, composition.project.encoding)
    return make_plan(composition, apply_gif_defaults(composition, output_spec), composition.project.encoding)


def _warn_if_output_exists(report: Report) -> Report:
    if not report.output.exists():
        return report
    warning = Diagnostic(t"{report.output} already exists. To replace it, give {OptionName('overwrite')}.")
    return replace(report, warnings=[*report.warnings, warning])
