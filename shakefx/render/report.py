"""The public Report of a render or a dry run. Its field names are the keys of the JSON output."""

from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from shakefx.composition.composition import Composition
from shakefx.diagnostics import Diagnostic
from shakefx.model import Rect, TimedRegion
from shakefx.motion.camera_track import CameraTrack
from shakefx.motion.layers import BASE_LAYER_NAME
from shakefx.motion.motion_samples import MotionSamples, MotionSummary
from shakefx.render.output_spec import OutputSpec

_MIN_BOX_OVERLAP = 0.5

type _Motion = MotionSamples | MotionSummary  # with one value for each frame of the reported range


@dataclass(frozen=True, slots=True)
class HitReport:
    """One hit, with the settings applied.

    Attributes:
        frame: The index of the source frame on which it starts, as in the time "50f".
        time: Its start in seconds from the video's first frame.
        trauma: The trauma that it adds, from 0 to 1.
        duration: The seconds for which trauma stays at least at `trauma`.
        label: Its label or kind, or "".
        peak_px: The largest displacement of any corner of the frame before the next hit, in display pixels,
            without the drift of the `handheld` setting.
        layer: "base", or what sets its layer apart, such as "4Hz, decay 1.2". It is "" for a hit with no trauma.
        section: The name or else the number of the section in which it starts, or "".
    """

    frame: int
    time: float
    trauma: float
    duration: float
    label: str
    peak_px: float
    layer: str = BASE_LAYER_NAME
    section: str = ""


@dataclass(frozen=True, slots=True)
class CutReport:
    """A cut that ends a shake.

    Attributes:
        frame: The index of the first source frame of the new shot, as in the time "50f".
        time: That frame's time in seconds from the video's first frame.
    """

    frame: int
    time: float


@dataclass(frozen=True, slots=True)
class ActiveAreaReport:
    """The rectangle within the detected bars or HUD panels, for one run of shaken frames.

    Attributes:
        area: "X,Y,W,H" in display pixels, as the `area` setting takes it.
        start_frame: The index of the run's first source frame.
        end_frame: The index of the source frame after its last.
        start_time: Its start in seconds from the video's first frame.
        end_time: Its end in seconds from the video's first frame.
    """

    area: str
    start_frame: int
    end_frame: int
    start_time: float
    end_time: float


@dataclass(frozen=True)
class Report:
    """What a render did, or in a dry run what it would do.

    Attributes:
        video: The path of the input.
        output: The path of the output.
        frames: The number of frames in the output video. For a GIF or an image, the number in its range.
        frames_shaken: The number of frames in the range that an effect modifies, before any frame rate reduction.
        frames_copied: The number of frames that are stream-copied, and not re-encoded.
        route: "splice" re-encodes only the GOPs that change, "replace" only the changed frames of an intra-only
            codec or an image sequence, and "reencode" all frames.
        reason: Why that route was taken, as a lower-case clause. Its `code` is "implied" for a preview, a GIF or an
            image whose kind alone decides the route.
        encoder: The name of the FFmpeg encoder, or "gif", "png" or "jpg".
        written: Whether the output was written, which is False in a dry run.
        size: The output's size in bytes, or 0 if it was not written.
        seconds: The job's wall-clock duration in seconds, or 0 if the output was not written.
        settings_file: The TOML file beside the video whose settings were used, if any.
        hits: The hits that start in the range, in time order.
        cuts: The cuts in the range that end a shake.
        hud: The bounding boxes of the detected HUD, as the `keep` setting takes them: "X,Y,W,H" in display pixels,
            followed by "@START-END" in seconds unless it shows in every shake.
        notes: Messages about defaults and conversions that were applied.
        warnings: Messages about what was skipped or lost, or may be unintended.
        active_areas: The runs of shaken frames that have letterbox or pillarbox bars.
        conversions: What the delivery profile changed, such as "hevc to H.264".
    """

    video: Path
    output: Path
    frames: int
    frames_shaken: int
    frames_copied: int = 0
    route: str = "reencode"
    reason: Diagnostic = field(default=Diagnostic(""))
    encoder: str = ""
    written: bool = False
    size: int = 0
    seconds: float = 0.0
    settings_file: Path | None = None
    hits: list[HitReport] = field(default_factory=list)
    cuts: list[CutReport] = field(default_factory=list)
    hud: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    active_areas: list[ActiveAreaReport] = field(default_factory=list)
    conversions: list[str] = field(default_factory=list)


def build_report(composition: Composition, output_spec: OutputSpec) -> Report:
    """Report the motion in the range of `output_spec`. The fields about encoding keep their defaults."""
    output_range = output_spec.get_output_range(composition)
    report = Report(
        video=composition.source.path,
        output=output_spec.path,
        frames=len(output_range),
        frames_shaken=0,
        settings_file=composition.project.settings_file,
        notes=list(composition.notes),
    )
    return update_motion(report, composition, output_spec)


def update_motion(report: Report, composition: Composition, output_spec: OutputSpec) -> Report:
    """Return `report` with the fields that depend on the analysis taken from `composition`."""
    camera_track = composition.camera_track
    output_range = output_spec.get_output_range(composition)
    motion = camera_track.evaluate(output_range) if output_spec.excerpt_range else camera_track.summary
    warnings = list(composition.warnings)
    if camera_track.events and not output_spec.excerpt_range and not motion.is_modified.any():
        warnings.append("With these settings, no hit is strong enough to change a frame.")
    return replace(
        report,
        frames_shaken=int(motion.is_modified.sum()),
        hits=_list_hits(composition, motion, output_range),
        cuts=_list_effective_cuts(composition, motion, output_range),
        hud=_list_hud_boxes(composition, motion, output_range),
        warnings=[*warnings, *(warning for warning in report.warnings if warning not in warnings)],
        active_areas=_list_active_areas(composition, motion, output_range),
    )


def _list_hud_boxes(composition: Composition, motion: _Motion, output_range: range) -> list[str]:
    """Return values of the `keep` setting. The regions of one element in different shakes are merged."""
    boxes: list[TimedRegion] = []
    for rect, _, shown_range in composition.camera_track.analysis.hud_regions:
        if similar := next((box for box in boxes if _is_similar(box.rect, rect)), None):
            boxes.remove(similar)
            rect = rect.unite(similar.rect)
            shown_range = range(
                min(shown_range.start, similar.output_range.start), max(shown_range.stop, similar.output_range.stop)
            )
        boxes.append(TimedRegion(rect, shown_range))

    video_info = composition.video_info
    modified_indices = (np.flatnonzero(motion.is_modified) + output_range.start).tolist()
    texts = []
    for rect, shown_range in sorted(boxes, key=lambda box: (box.rect.y, box.rect.x)):
        text = _format_rect(rect.intersect(Rect(0, 0, *video_info.display_size)) or rect)
        if not all(index in shown_range for index in modified_indices[:1] + modified_indices[-1:]):
            start_time = round(video_info.get_frame_time(shown_range.start), 3)
            end_time = round(video_info.get_frame_time(shown_range.stop), 3)
            text += f"@{start_time:.12g}-{end_time:.12g}"
        texts.append(text)
    return texts


def _is_similar(first: Rect, second: Rect) -> bool:
    overlap = first.intersect(second)
    return overlap is not None and overlap.area >= _MIN_BOX_OVERLAP * first.unite(second).area


def _list_hits(composition: Composition, motion: _Motion, output_range: range) -> list[HitReport]:
    events = [event for event in composition.camera_track.events if event.frame in output_range]
    if not events:
        return []
    timeline = composition.camera_track.timeline
    if composition.settings.has_handheld:  # Its zoom would dominate every peak.
        steady_timeline = timeline.map_settings(lambda settings: replace(settings, handheld=0))
        analysis = composition.camera_track.analysis
        steady_track = CameraTrack(composition.events, composition.video_info, steady_timeline, analysis)
        motion = steady_track.summary if isinstance(motion, MotionSummary) else steady_track.evaluate(output_range)
    # Events on the same frame share one interval, which ends at the next event.
    event_offsets = [event.frame - output_range.start for event in events]
    interval_starts, interval_indices = np.unique(event_offsets, return_inverse=True)
    interval_peaks_px = np.maximum.reduceat(motion.max_displacement_px, interval_starts)
    peaks_px = interval_peaks_px[interval_indices].round(1).tolist()
    layer_names = {event: layer.name for layer in composition.camera_track.layers for event in layer.events}
    return [
        HitReport(
            frame=int(composition.frame_map.source_indices[event.frame]),
            time=event.time,
            trauma=event.trauma,
            duration=event.duration,
            label=event.label,
            peak_px=peak_px,
            layer=layer_names.get(event, ""),
            section=timeline.get_section_name(timeline.find_section_number(event.time)),
        )
        for event, peak_px in zip(events, peaks_px, strict=True)
    ]


def _list_effective_cuts(composition: Composition, motion: _Motion, output_range: range) -> list[CutReport]:
    """List the cuts that end a shake, omitting one that follows the shake's end or that the shake continues through."""
    camera_track = composition.camera_track
    cuts = [
        cut
        for cut in camera_track.analysis.cuts
        if cut in output_range[1:] and motion.is_modified[cut - 1 - output_range.start]
    ]
    if not cuts:
        return []
    uncut_track = camera_track.with_analysis(replace(camera_track.analysis, cuts=()))
    return [
        CutReport(frame=int(composition.frame_map.source_indices[cut]), time=composition.video_info.frame_times[cut])
        for cut in cuts
        if _evaluate_effects(uncut_track, cut) != _evaluate_effects(camera_track, cut)
    ]


def _evaluate_effects(camera_track: CameraTrack, output_index: int) -> list[float]:
    motion = camera_track.evaluate(range(output_index, output_index + 1))
    effects = (motion.max_displacement_px, motion.displayed_index, motion.flash, motion.split_px)
    return [effect.item() for effect in effects]


def _list_active_areas(composition: Composition, motion: _Motion, output_range: range) -> list[ActiveAreaReport]:
    """Merge successive shaken frames that have the same active area, even across unmodified frames."""
    reports = []
    modified_indices = (np.flatnonzero(motion.is_modified) + output_range.start).tolist()
    for area, group in groupby(modified_indices, composition.camera_track.analysis.active_areas.get):
        if area is None:
            continue
        output_indices = list(group)
        run_range = range(output_indices[0], output_indices[-1] + 1)
        source_range = composition.frame_map.to_source_range(run_range)
        report = ActiveAreaReport(
            area=_format_rect(area),
            start_frame=source_range.start,
            end_frame=source_range.stop,
            start_time=composition.video_info.get_frame_time(run_range.start),
            end_time=composition.video_info.get_frame_time(run_range.stop),
        )
        reports.append(report)
    return reports


def _format_rect(rect: Rect) -> str:
    return ",".join(str(round(length)) for length in rect)
