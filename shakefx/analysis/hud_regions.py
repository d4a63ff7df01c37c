"""Detect the HUD around each shake, and cache the result."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from shakefx.analysis.frame_analyzer import FrameAnalyzer
from shakefx.analysis.hud_sampling import Context, iter_windows
from shakefx.analysis.scope import AnalysisScope
from shakefx.composition.composition import Composition
from shakefx.detectors.hud.thumbnails import get_thumbnail_scale
from shakefx.detectors.hud.window import HudPart, Window, detect_hud
from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.fileio.fingerprint import compute_digest
from shakefx.formatting import format_count, format_time
from shakefx.model import HudRegion, Rect, VideoInfo
from shakefx.ranges import intersect_ranges, select_in_range

_MAX_PART_SECONDS = 4  # A longer shake is analyzed in parts, so that captions of different times do not merge.
_PART_OVERLAP_SECONDS = 0.6  # so that a caption which appears at the end of a part is found
_GRID_SECONDS = 0.25  # Parts are rounded out to this, so that a small change of the decay reuses the cache.
# A caption must show for 0.7 s of the window. One that appears in the last half second of a shake hardly moves.
_CONTEXT = Context(min_before=0.7, max_before=1.25, after=0.25, min_total=2.2)
_WIDE_CONTEXT = Context(min_before=8, max_before=8, after=8, min_total=0)  # where the camera rests in the narrow one
_MAX_LISTED_SHAKES = 8


class _Search(NamedTuple):
    """What to detect in one part of a shake."""

    source_range: range
    searches_whole_frame: bool
    boxes: tuple[Rect, ...]  # in display pixels

    @property
    def cache_key(self) -> str:
        return f"hud-{compute_digest(*self)[:16]}"


class HudResult(NamedTuple):
    regions: list[HudRegion]
    undecided_ranges: list[range]  # of output frames, in which the camera moves too little to detect a HUD


def detect_hud_regions(composition: Composition, analyzer: FrameAnalyzer, scope: AnalysisScope) -> HudResult:
    """Return the HUD on the modified frames of `scope`."""
    frame_map = composition.frame_map
    requests = [request for part in _split_shakes(composition, scope) for request in _list_searches(composition, part)]
    results = analyzer.results
    _run_searches(analyzer, {search for _, search in requests if results.get_document(search.cache_key) is None})
    hud = HudResult([], [])
    for output_range, search in requests:
        document = results.get_document(search.cache_key)
        if not document["is_conclusive"]:
            hud.undecided_ranges.append(output_range)
        displayed_indices = composition.camera_track.find_displayed_indices(np.asarray(output_range))
        for rect, outlines, (start, stop) in document["parts"]:
            live_range = frame_map.to_output_range(range(start, stop))
            # Hit-stop shows an earlier frame, and so can show an element that is gone from the live one.
            shown_stop = output_range.start + int(np.searchsorted(displayed_indices, live_range.stop))
            if common_range := intersect_ranges(range(live_range.start, shown_stop), output_range):
                vertices = tuple(tuple((x, y) for x, y in outline) for outline in outlines)
                hud.regions.append(HudRegion(Rect(*rect), vertices, common_range))
    return hud


def exclude_panel(area: Rect, panel: Rect) -> Rect:
    """Return the largest side of `area` that lies beyond `panel`."""
    sides = (
        Rect(area.x, panel.bottom, area.width, area.bottom - panel.bottom),
        Rect(area.x, area.y, area.width, panel.y - area.y),
        Rect(panel.right, area.y, area.right - panel.right, area.height),
        Rect(area.x, area.y, panel.x - area.x, area.height),
    )
    remainders = filter(None, map(area.intersect, sides))
    return max(remainders, key=lambda rect: rect.area, default=area)


def describe_undecided_shakes(video_info: VideoInfo, output_ranges: Sequence[range]) -> Diagnostic:
    start_indices = sorted({part.start for part in output_ranges} - {part.stop for part in output_ranges})
    start_times = ", ".join(format_time(video_info.frame_times[index]) for index in start_indices[:_MAX_LISTED_SHAKES])
    return Diagnostic(
        f"Nothing is held still in {format_count(len(start_indices), 'shake')}, starting at {start_times}: "
        "the camera does not move enough there to distinguish a HUD from the background.",
        hint=t"Give the HUD's position with {OptionName('keep')} auto:X,Y,W,H, or draw it in 'shakefx edit'.",
        code="hud_not_found",
        field="keep",
    )


def _split_shakes(composition: Composition, scope: AnalysisScope) -> list[range]:
    """Return the output ranges of the parts of the shakes that include a modified frame of `scope`."""
    parts = []
    for shake_range in scope.shake_ranges:
        part_count = math.ceil(len(shake_range) / (_MAX_PART_SECONDS * composition.video_info.fps))
        part_length = math.ceil(len(shake_range) / part_count)
        parts += [shake_range[start : start + part_length] for start in range(0, len(shake_range), part_length)]
    return [part for part in parts if select_in_range(scope.modified_output_indices, part).size]


def _list_searches(composition: Composition, output_range: range) -> list[tuple[range, _Search]]:
    """Return the searches for one part of a shake, each with the output frames to which its result applies."""
    source_info = composition.source.video_info
    grid = max(round(_GRID_SECONDS * source_info.fps), 1)
    exact_range = composition.frame_map.to_source_range(output_range)
    next_frame = composition.output_range[output_range.stop : output_range.stop + 1]
    continues = bool(next_frame) and composition.camera_track.get_modified_mask(next_frame)[0]
    overlap = round(_PART_OVERLAP_SECONDS * source_info.fps) if continues else 0
    stop = min(math.ceil((exact_range.stop + overlap) / grid) * grid, source_info.frame_count)
    source_range = range(exact_range.start // grid * grid, stop)
    boxes_by_range: dict[range, tuple[Rect, ...]] = {output_range: ()}
    for box in composition.hud_boxes:
        if common_range := intersect_ranges(box.output_range, output_range):
            boxes_by_range[common_range] = (*boxes_by_range.get(common_range, ()), box.rect)
    searches = []
    for box_range, boxes in boxes_by_range.items():
        searches_whole_frame = "auto" in composition.settings.keep and box_range == output_range
        if searches_whole_frame or boxes:
            searches.append((box_range, _Search(source_range, searches_whole_frame, boxes)))
    return searches


def _run_searches(analyzer: FrameAnalyzer, searches: set[_Search]) -> None:
    """Detect the HUD for each of `searches`, and store it in the analyzer's results."""
    ordered_searches = sorted(searches, key=lambda search: (search.source_range.start, search.source_range.stop))
    undecided_searches = []
    for search, window in _pair_with_windows(analyzer, ordered_searches, _CONTEXT):
        parts, is_conclusive = _detect_parts(analyzer, search, window)
        if is_conclusive:
            analyzer.results.set_document(search.cache_key, {"parts": parts, "is_conclusive": True})
        else:
            undecided_searches.append(search)
    for search, window in _pair_with_windows(analyzer, undecided_searches, _WIDE_CONTEXT):
        parts, _ = _detect_parts(analyzer, search, window)
        analyzer.results.set_document(search.cache_key, {"parts": parts, "is_conclusive": bool(parts)})


def _pair_with_windows(
    analyzer: FrameAnalyzer, searches: Sequence[_Search], context: Context
) -> Iterable[tuple[_Search, Window]]:
    if not searches:
        return ()
    source_ranges = [search.source_range for search in searches]
    has_boxes = any(search.boxes for search in searches)
    windows = iter_windows(analyzer.results.source, source_ranges, context, has_boxes, analyzer.on_frame)
    return zip(searches, windows, strict=True)


def _detect_parts(analyzer: FrameAnalyzer, search: _Search, window: Window) -> tuple[list[object], bool]:
    """Return the parts that show during the shake, as JSON values in display pixels, and whether that is conclusive."""
    scale = get_thumbnail_scale(analyzer.results.source.video_info)
    boxes = [Rect(*(round(length * scale) for length in box)) for box in search.boxes]
    parts, is_conclusive = detect_hud(window, search.searches_whole_frame, boxes)
    shown_parts = [part for part in parts if intersect_ranges(part.source_range, search.source_range)]
    return [_serialize_part(part, scale) for part in shown_parts], is_conclusive


def _serialize_part(part: HudPart, scale: float) -> object:
    rect = [round(length / scale) for length in part.rect]
    outlines = [np.round((outline + 0.5) / scale - 0.5).astype(int).tolist() for outline in part.outlines]
    return rect, outlines, (part.source_range.start, part.source_range.stop)
