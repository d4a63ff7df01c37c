"""The editor's slow operations: the proxy, the waveform, cut, hit and HUD detection, rendering and exporting."""

import itertools
import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.frame_analyzer import FrameAnalyzer
from shakefx.analysis.hit_detection import detect_hits
from shakefx.analysis.shot_analysis import analyze_as_if_shaken, analyze_composition
from shakefx.api.export import export_project, get_default_export_path
from shakefx.composition.composition import Composition, load_composition
from shakefx.composition.source_loader import choose_default_output_path
from shakefx.concurrency import CancellationToken
from shakefx.editor import JsonObject
from shakefx.editor.frame_grid import FrameGrid
from shakefx.editor.messages import format_message
from shakefx.editor.proxy import is_playable_in_browser, write_proxy
from shakefx.editor.tab_state import build_composition_with_events
from shakefx.editor.task_runner import TaskRunner
from shakefx.editor.waveform import compute_peaks
from shakefx.formatting import format_size
from shakefx.media.read.source import SourceMedia
from shakefx.model import Progress, ProgressCallback
from shakefx.project import sidecars
from shakefx.project.project import Project
from shakefx.render.output_spec import make_video_output_spec
from shakefx.render.pipeline import render_output

# In a longer video, cut detection would slow the page for minutes, so it starts only on request.
_MAX_AUTO_CUT_DETECTION_SECONDS = 180
_HUD_READS_PER_FRAME = 3  # of a shake, roughly: for its bars and cuts, for its HUD, and for the seconds around it


class BackgroundJobs:
    """Starts the tasks for one video, and holds their results.

    Attributes:
        playback_path: The file that the page plays: the source, or its proxy once that is written.
        waveform_peaks: The result of `compute_peaks`, once the "waveform" task has ended.
    """

    def __init__(self, source: SourceMedia, detector_results: DetectorResults) -> None:
        self._source = source
        self._detector_results = detector_results
        self._proxy_directory = tempfile.TemporaryDirectory(prefix="shakefx-", ignore_cleanup_errors=True)
        self._output_fingerprints: dict[Path, list[int]] = {}  # of the outputs that this process has written
        self.playback_path = source.path.absolute()
        self.waveform_peaks = b""
        self.task_runner = TaskRunner()
        if not is_playable_in_browser(source):
            self.start_proxy(".mp4")
        self._start_waveform()
        if source.video_info.duration <= _MAX_AUTO_CUT_DETECTION_SECONDS:
            self.start_cut_detection()

    def close(self) -> None:
        self.task_runner.close()
        self._proxy_directory.cleanup()

    def start_proxy(self, suffix: str) -> None:
        def run_task(on_progress: ProgressCallback, cancellation: CancellationToken) -> None:
            proxy_path = Path(self._proxy_directory.name) / f"proxy{suffix}"
            write_proxy(self._source, proxy_path, on_progress, cancellation)
            self.playback_path = proxy_path

        self.task_runner.start_task("proxy", run_task)

    def start_cut_detection(self) -> None:
        def run_task(on_progress: ProgressCallback, cancellation: CancellationToken) -> None:
            source_range = range(self._source.video_info.frame_count)
            done_counts = iter(source_range)

            def report_frame() -> None:
                cancellation.raise_if_cancelled()
                on_progress(Progress(next(done_counts, 0), len(source_range)))

            FrameAnalyzer(self._detector_results, report_frame, thread_count=1).find_cuts(source_range)
            self._detector_results.save()

        self.task_runner.start_task("cuts", run_task)

    def start_hit_detection(self, project: Project, detection_source: str, grid: FrameGrid) -> None:
        def run_task(on_progress: ProgressCallback, cancellation: CancellationToken) -> JsonObject:
            # With no source named, audio hits snap to their flashes.
            uses_beats = project.listening.audio or project.listening.every > 1
            is_default = detection_source == "sound" and self._source.has_audio and not uses_beats
            listening = replace(project.listening, sources=() if is_default else (detection_source,))
            detected_hits, _ = detect_hits(
                self._source, listening, project.settings.decay, on_progress, cancellation=cancellation
            )
            hits = [
                {"frame": grid.find_index(hit["time"]), "row": {"trauma": str(hit["trauma"])}} for hit in detected_hits
            ]
            return {"hits": hits}

        self.task_runner.start_task("hits", run_task)

    def start_hud_detection(self, composition: Composition, source_index: int) -> None:
        """Find out whether `keep = "auto"` holds anything in the shakes, or else in the second from `source_index`."""

        def run_task(on_progress: ProgressCallback, cancellation: CancellationToken) -> JsonObject:
            project = replace(composition.project, settings=replace(composition.settings, keep=("auto",)), warnings=[])
            unanalyzed = build_composition_with_events(project, self._source, composition.events)
            modified_count = int(unanalyzed.camera_track.summary.is_modified.sum())
            expected_count = _HUD_READS_PER_FRAME * (modified_count or math.ceil(unanalyzed.video_info.fps))
            done_counts = itertools.count()

            def on_frame() -> None:
                cancellation.raise_if_cancelled()
                on_progress(Progress(min(next(done_counts), expected_count - 1), expected_count))

            if modified_count:
                analyzed = analyze_composition(unanalyzed, None, self._detector_results, on_frame)
            else:
                start = unanalyzed.frame_map.get_output_index(source_index)
                output_range = unanalyzed.output_range[start : start + math.ceil(unanalyzed.video_info.fps)]
                analyzed = analyze_as_if_shaken(unanalyzed, output_range, self._detector_results, on_frame)
            new_warnings = [warning for warning in analyzed.warnings if warning not in unanalyzed.warnings]
            return {
                "keepValues": ["auto"] if analyzed.camera_track.analysis.hud_regions else [],
                "warnings": [format_message(warning) for warning in new_warnings],
            }

        self.task_runner.start_task("hud", run_task)

    def start_render(self, project: Project, overwrite: bool) -> JsonObject:
        """Start the "render" task, unless the user must first agree to overwrite the returned "existingFile"."""
        output_path = choose_default_output_path(project, self._source)
        if not overwrite and self._needs_overwrite_confirmation(output_path):
            return {"existingFile": output_path.name}
        project = replace(project, start_time=time.perf_counter())
        output_spec = make_video_output_spec(output_path, project.output_options)

        def run_task(on_progress: ProgressCallback, cancellation: CancellationToken) -> JsonObject:
            report = render_output(
                load_composition(project, self._source),
                output_spec,
                overwrite=output_path.exists(),
                on_progress=on_progress,
                cancellation=cancellation,
            )
            self._output_fingerprints[output_path] = sidecars.get_size_and_mtime(output_path)
            summary = f"Wrote {output_path.name} ({format_size(report.size)})."
            if report.conversions:
                summary += f" Converted {', '.join(report.conversions)}."
            return {"message": " ".join(map(format_message, [summary, *report.warnings]))}

        self.task_runner.start_task("render", run_task)
        return {}

    def export_keyframes(self, project: Project, program: str, overwrite: bool) -> JsonObject:
        """Export on the calling thread, unless the user must first agree to overwrite the returned "existingFile"."""
        output_path = get_default_export_path(project.video, program)
        if not overwrite and self._needs_overwrite_confirmation(output_path):
            return {"existingFile": output_path.name}
        result = export_project(project, program, output_path, overwrite=True)
        self._output_fingerprints[output_path] = sidecars.get_size_and_mtime(output_path)
        messages = [f"Wrote {output_path.name}.", result.how_to_import, *result.warnings]
        return {"message": " ".join(map(format_message, messages))}

    def _needs_overwrite_confirmation(self, path: Path) -> bool:
        """Return whether `path` exists and is not an unmodified output of this process."""
        return path.exists() and sidecars.get_size_and_mtime(path) != self._output_fingerprints.get(path)

    def _start_waveform(self) -> None:
        def run_task(_on_progress: ProgressCallback, cancellation: CancellationToken) -> None:
            self.waveform_peaks = compute_peaks(self._source, cancellation)

        self.task_runner.start_task("waveform", run_task)
