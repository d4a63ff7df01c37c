"""Give a composition its ShotAnalysis: the cuts, active areas and HUD regions of the frames that a job renders."""

from bisect import bisect_right
from dataclasses import replace

from shakefx.analysis.active_areas import detect_active_areas, to_active_area
from shakefx.analysis.cut_overrides import apply_cut_overrides, resolve_stopping_cuts
from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.frame_analyzer import FrameAnalyzer, FrameCallback
from shakefx.analysis.hud_regions import describe_undecided_shakes, detect_hud_regions, exclude_panel
from shakefx.analysis.scope import AnalysisScope, find_analysis_scope
from shakefx.composition.composition import Composition
from shakefx.detectors.letterbox import BARS, BarWidths
from shakefx.model import Event, HudRegion, Rect, ShotAnalysis
from shakefx.motion.camera_track import CameraTrack
from shakefx.ranges import select_in_range, select_overlapping
from shakefx.settings.presets import load_settings
from shakefx.settings.sections import SettingsTimeline


class ShotAnalyzer:
    """Analyzes the range of `scope` in blocks of ascending output frames, so that a render can follow closely.

    The result for a frame does not depend on the blocks.
    """

    def __init__(self, composition: Composition, scope: AnalysisScope, analyzer: FrameAnalyzer) -> None:
        self._scope = scope
        self._analyzer = analyzer
        self._added_cuts = composition.frame_map.to_source_indices(apply_cut_overrides(composition, []))
        self._cuts: list[int] = []  # source indices
        self._classified_count = 0  # of the scope's boundaries
        self._composition = composition
        self._panels: list[HudRegion] = []
        if composition.detects_hud:
            self._add_hud_regions()

    def analyze_block(self, output_range: range) -> Composition:
        """Return the composition with an analysis that is complete for `output_range`."""
        composition = self._composition
        modified_indices = select_in_range(self._scope.modified_output_indices, output_range)
        if not modified_indices.size:
            return composition
        next_source_index = composition.frame_map.to_source_range(output_range).stop
        boundary_count = bisect_right(self._scope.boundary_source_indices, next_source_index)
        boundaries = self._scope.boundary_source_indices[self._classified_count : boundary_count]
        self._classified_count += len(boundaries)
        if composition.settings.cuts == "stop":
            self._cuts += self._analyzer.find_cuts(boundaries)
        active_areas = self._detect_active_areas(output_range) if composition.settings.area == "auto" else {}
        for panel in self._panels:
            for output_index in select_in_range(modified_indices, panel.output_range).tolist():
                area = active_areas.get(output_index, composition.default_active_area)
                active_areas[output_index] = exclude_panel(area, panel.rect)
        analysis = replace(
            composition.camera_track.analysis,
            cuts=resolve_stopping_cuts(composition, self._cuts),
            active_areas=active_areas,
        )
        self._composition = composition.with_analysis(analysis)
        return self._composition

    def _detect_active_areas(self, output_range: range) -> dict[int, Rect]:
        frame_map = self._composition.frame_map
        modified_indices = select_in_range(self._scope.modified_output_indices, output_range)
        active_areas = {}
        for shake_range in select_overlapping(self._scope.shake_ranges, output_range):
            output_indices = select_in_range(modified_indices, shake_range)
            if not output_indices.size:
                continue
            source_indices = frame_map.source_indices[output_indices].tolist()
            source_range = frame_map.to_source_range(shake_range)
            areas = detect_active_areas(self._analyzer, source_range, source_indices, self._added_cuts)
            for output_index, source_index in zip(output_indices.tolist(), source_indices, strict=True):
                if source_index in areas:
                    active_areas[output_index] = areas[source_index]
        return active_areas

    def _add_hud_regions(self) -> None:
        composition = self._composition
        hud_regions, undecided_ranges = detect_hud_regions(composition, self._analyzer, self._scope)
        self._panels = [region for region in hud_regions if not region.outlines]
        if undecided_ranges:
            warning = describe_undecided_shakes(composition.video_info, undecided_ranges)
            composition = replace(composition, warnings=[*composition.warnings, warning])
        self._composition = composition.with_analysis(ShotAnalysis(hud_regions=hud_regions))


def analyze_composition(
    composition: Composition,
    output_range: range | None = None,
    results: DetectorResults | None = None,
    on_frame: FrameCallback = lambda: None,
) -> Composition:
    """Return `composition` with an analysis that is complete for `output_range`, or by default for every frame."""
    output_range = output_range or composition.output_range
    results = results or DetectorResults(composition.source)
    analyzer = FrameAnalyzer(results, on_frame)
    scope = find_analysis_scope(composition, output_range)
    try:
        analyzer.analyze_frames(scope.bar_source_indices, scope.boundary_source_indices)  # in one parallel pass
        return ShotAnalyzer(composition, scope, analyzer).analyze_block(output_range)
    finally:
        results.save()


def analyze_as_if_shaken(
    composition: Composition, output_range: range, results: DetectorResults, on_frame: FrameCallback = lambda: None
) -> Composition:
    """Return `composition` with one shake over all of `output_range` in place of its events, and analyzed for it."""
    video_info = composition.video_info
    start_time = video_info.frame_times[output_range.start]
    duration = video_info.get_frame_time(output_range.stop) - start_time
    event = Event(output_range.start, start_time, trauma=1, duration=duration, release=0)
    camera_track = CameraTrack([event], video_info, SettingsTimeline([load_settings()]))
    return analyze_composition(replace(composition, camera_track=camera_track), output_range, results, on_frame)


def apply_cached_analysis(composition: Composition, output_range: range, results: DetectorResults) -> Composition:
    """Return `composition` with what is in `results` so far, without decoding. Each frame gets its own bars."""
    cuts = resolve_stopping_cuts(composition, results.get_known_cuts())
    active_areas = {}
    if composition.settings.area == "auto":
        source_indices = composition.frame_map.source_indices[output_range.start : output_range.stop].tolist()
        for output_index, bars in zip(output_range, results.get_measurements(source_indices)[:, BARS], strict=True):
            if bars.max() > 0:
                active_areas[output_index] = to_active_area(composition.video_info, BarWidths(*bars.tolist()))
    return composition.with_analysis(ShotAnalysis(cuts=cuts, active_areas=active_areas))
