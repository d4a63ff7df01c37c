"""Describe a tab's composition for the page. Every frame index in the result is a grid index."""

import base64
import math
from pathlib import Path

import numpy as np

from shakefx.analysis.cut_overrides import apply_cut_overrides
from shakefx.composition.composition import Composition
from shakefx.composition.keep_regions import resolve_keep_region
from shakefx.editor import JsonObject
from shakefx.editor.controls import assign_kind_keys, get_control_values
from shakefx.editor.frame_grid import FrameGrid
from shakefx.editor.messages import format_message
from shakefx.editor.tab_state import TabState
from shakefx.media.read.source import SourceMedia
from shakefx.settings.event_fields import STOP_KIND
from shakefx.settings.regions import KeepRegionSpec
from shakefx.settings.timecode import parse_clip_time

_MAX_DRAWN_LAYER_COUNT = 6


def describe_tab(tab_state: TabState, grid: FrameGrid, detected_cuts: list[int], directory: Path) -> JsonObject:
    """`detected_cuts` are source indices. Paths are shown relative to `directory`."""
    composition = tab_state.composition
    settings = composition.settings
    events = tab_state.events_by_hit_id
    trauma, *layer_traumas = _encode_trauma_curves(composition, grid)
    return {
        "traumaLevels": trauma,
        "layerLevels": layer_traumas,
        "cuts": [grid.from_output_index(composition, cut) for cut in apply_cut_overrides(composition, detected_cuts)],
        "controlValues": get_control_values(composition.project, composition.video_info, directory),
        "keepRegions": _describe_keep_regions(composition, grid),
        "cropRect": composition.crop_rect,
        "sections": _describe_sections(composition, grid),
        "overlays": [
            _describe_range(composition, grid, overlay.output_range)
            | {"isVideo": isinstance(overlay.content, SourceMedia), "path": str(spec.path)}
            for overlay, spec in zip(composition.overlays, settings.overlay, strict=True)
        ],
        "kinds": [*settings.kinds, STOP_KIND],
        "kindKeys": assign_kind_keys(settings),
        "traumasByHitId": {hit_id: event.trauma for hit_id, event in events.items()},
        "kindsByHitId": tab_state.kinds_by_hit_id,
        "envelopesByHitId": {
            hit_id: {"attack": event.attack, "duration": event.duration, "release": event.release or 0}
            for hit_id, event in events.items()
            if event.duration or event.release
        },
        "errors": tab_state.errors,
        "warnings": [format_message(warning) for warning in composition.warnings],
    }


def encode_base64(array: np.ndarray) -> str:
    return base64.b64encode(array.tobytes()).decode()


def _encode_trauma_curves(composition: Composition, grid: FrameGrid) -> list[str]:
    """Return one byte for each frame: of the total trauma, and of the first layers if there are several."""
    camera_track = composition.camera_track
    curves = [camera_track.evaluate_trauma()]
    if len(camera_track.layers) > 1:
        samples = camera_track.evaluate_layer_traumas()
        for layer_index in range(min(len(camera_track.layers), _MAX_DRAWN_LAYER_COUNT)):
            values = samples.values * (samples.curve_indices == layer_index)
            curves.append(samples.sum_by_time(len(curves[0]), values))
    if len(curves[0]) < grid.video_info.frame_count:
        times = np.array(grid.video_info.frame_times)
        output_indices = np.searchsorted(composition.video_info.frame_times, times + 1e-6) - 1
        curves = [curve[output_indices] for curve in curves]
    return [encode_base64((curve * 255).round().astype(np.uint8)) for curve in curves]


def _describe_range(composition: Composition, grid: FrameGrid, output_range: range) -> JsonObject:
    video_info = composition.video_info
    end_time = video_info.get_frame_time(output_range.stop)
    return _describe_interval(grid, video_info.get_frame_time(output_range.start), end_time)


def _describe_interval(grid: FrameGrid, start_time: float, end_time: float) -> JsonObject:
    is_at_end = end_time >= grid.video_info.duration - 0.5 / grid.video_info.fps
    stop_index = grid.video_info.frame_count if is_at_end else grid.find_index(end_time)
    return {"firstIndex": grid.find_index(start_time), "lastIndex": stop_index - 1}


def _describe_keep_regions(composition: Composition, grid: FrameGrid) -> list[JsonObject]:
    """Return each keep rectangle, with its index in the `keep` setting."""
    regions = []
    for keep_index, spec in enumerate(composition.settings.keep):
        if isinstance(spec, KeepRegionSpec):
            rect, output_range = resolve_keep_region(spec, composition.source.video_info, composition.video_info)
            regions.append({"keepIndex": keep_index, "rect": rect} | _describe_range(composition, grid, output_range))
    return regions


def _describe_sections(composition: Composition, grid: FrameGrid) -> list[JsonObject]:
    source_info = composition.source.video_info
    sections = []
    for spec, settings in composition.settings.sections:
        start_time = parse_clip_time(source_info, spec.start, "Start") if spec.start else 0
        end_time = parse_clip_time(source_info, spec.end, "End") if spec.end else math.inf
        crop = {"cropRect": composition.get_crop_window(settings), "hasCrop": "crop" in spec.values}
        sections.append(_describe_interval(grid, start_time, end_time) | crop)
    return sections
