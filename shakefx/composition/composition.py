"""The Composition, from which every render and export starts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from shakefx.composition.event_loader import LoadedEvents, load_events
from shakefx.composition.frame_map import FrameMap, build_frame_map
from shakefx.composition.keep_regions import Mask, load_keep_mask, resolve_keep_regions
from shakefx.composition.motion_warnings import list_motion_warnings
from shakefx.composition.overlays import Overlay, load_overlays
from shakefx.composition.source_loader import adapt_to_source, load_source
from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import UsageError
from shakefx.formatting import format_count
from shakefx.media.read.source import SourceMedia
from shakefx.model import Event, Rect, ShotAnalysis, StaticRegions, TimedRegion, VideoInfo
from shakefx.motion.camera_track import CameraTrack
from shakefx.project.project import Project
from shakefx.settings.regions import HudBoxSpec, KeepRegionSpec
from shakefx.settings.sections import build_settings_timeline, list_section_warnings
from shakefx.settings.shake_settings import Settings
from shakefx.settings.units import RectSpec

_MIN_CROP_PX = 2
_MIN_AREA_PX = 4


@dataclass(frozen=True)
class Composition:
    """A project with its source and its camera motion. Frame numbers are output indices."""

    project: Project
    source: SourceMedia
    frame_map: FrameMap
    events: Sequence[Event]  # as the files state them; `camera_track.events` has the settings applied
    keep_regions: Sequence[TimedRegion]
    hud_boxes: Sequence[TimedRegion]  # in which the elements of a HUD are detected
    keep_mask: Mask | None
    overlays: Sequence[Overlay]
    camera_track: CameraTrack
    notes: Sequence[str]
    warnings: Sequence[str]

    @property
    def video_info(self) -> VideoInfo:
        """The source's VideoInfo with the output's frame times, which include those of duplicates."""
        return self.frame_map.video_info

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @property
    def output_range(self) -> range:
        """All output indices."""
        return range(self.video_info.frame_count)

    @property
    def crop_rect(self) -> Rect:
        """The part of the displayed frame that is written."""
        return self.settings.get_crop_rect(self.video_info.display_size)

    @property
    def is_cropped(self) -> bool:
        """Whether the video or any section has a crop that hides part of the frame."""
        display_size = self.video_info.display_size
        return any(settings.get_crop_rect(display_size)[2:] != display_size for settings in self.settings_by_section)

    @property
    def settings_by_section(self) -> Sequence[Settings]:
        """The settings for each `FrameTransform.section_number`."""
        return self.camera_track.timeline.settings_by_section

    @property
    def default_active_area(self) -> Rect:
        """The part of the displayed frame that moves where no bars or panels are detected."""
        area = self.settings.area
        display_size = self.video_info.display_size
        return area.to_rect(display_size) if isinstance(area, RectSpec) else Rect(0, 0, *display_size)

    @property
    def detects_hud(self) -> bool:
        return "auto" in self.settings.keep or bool(self.hud_boxes)

    def with_analysis(self, analysis: ShotAnalysis) -> Composition:
        return replace(self, camera_track=self.camera_track.with_analysis(analysis))

    def build_modified_mask(self) -> NDArray[np.bool_]:
        """Return whether an effect or an overlay changes each output frame."""
        is_modified = self.camera_track.summary.is_modified.copy()
        for overlay in self.overlays:
            is_modified[overlay.output_range.start : overlay.output_range.stop] = True
        return is_modified

    def get_crop_window(self, settings: Settings) -> Rect:
        """Return the smallest rectangle of the output's shape around a section's crop. It may exceed the frame."""
        frame_width, frame_height = self.video_info.display_size
        x, y, width, height = settings.get_crop_rect(self.video_info.display_size)
        scale = max(width / self.crop_rect.width, height / self.crop_rect.height)
        left, window_width = _expand_interval(x, width, scale * self.crop_rect.width, frame_width)
        top, window_height = _expand_interval(y, height, scale * self.crop_rect.height, frame_height)
        return Rect(left, top, window_width, window_height)

    def get_static_regions(self, output_index: int) -> StaticRegions:
        analysis = self.camera_track.analysis
        hud_regions = (region for region in analysis.hud_regions if output_index in region.output_range)
        return StaticRegions(
            active_area=analysis.active_areas.get(output_index, self.default_active_area),
            keep_regions=tuple(region.rect for region in self.keep_regions if output_index in region.output_range),
            hud_outlines=tuple(outline for region in hud_regions for outline in region.outlines),
        )


def _expand_interval(start: float, length: float, new_length: float, frame_length: float) -> tuple[float, float]:
    """Expand about the center, and stay within the frame. An interval that cannot is centered on the frame."""
    if new_length > frame_length:
        return (frame_length - new_length) / 2, new_length
    return min(max(start - (new_length - length) / 2, 0), frame_length - new_length), new_length


def load_composition(
    project: Project, source: SourceMedia | None = None, frame_map: FrameMap | None = None
) -> Composition:
    """Probe the video and read the events. The result has no cuts, active areas or HUD until it is analyzed.

    Args:
        project: The video, its event sources and its settings.
        source: The probed video, if the caller has it.
        frame_map: That of another composition, to give both the same output frames.
    """
    source = source or load_source(project)
    validate_settings(project.settings, source.video_info)
    loaded_events = load_events(project.timeline, source.video_info, project.settings)
    return build_composition(project, source, loaded_events, frame_map)


def build_composition(
    project: Project, source: SourceMedia, loaded_events: LoadedEvents, frame_map: FrameMap | None = None
) -> Composition:
    """Build an unanalyzed composition from `loaded_events`, in place of the project's own events."""
    project = adapt_to_source(project, source)
    settings = project.settings
    timeline = build_settings_timeline(settings, source.video_info)
    frame_map = frame_map or build_frame_map(source.video_info, loaded_events.events, timeline)
    events = frame_map.align_events(loaded_events.events)
    camera_track = CameraTrack(events, frame_map.video_info, timeline)
    notes = [*source.notes, *loaded_events.notes]
    if duplicate_count := len(frame_map.source_indices) - len(source.timestamps):
        duplicates = format_count(duplicate_count, "frame")
        notes.append(f"Duplicated {duplicates} to fill gaps in the variable-frame-rate input.")
    if project.sidecar_preset.sections and not settings.sections:
        notes.append(Diagnostic(t"{OptionName('preset')} also replaces the sections in {project.settings_file}."))
    warnings = [*project.warnings, *source.warnings, *loaded_events.warnings]
    warnings += list_section_warnings(settings, source.video_info)
    warnings += list_motion_warnings(camera_track)
    return Composition(
        project=project,
        source=source,
        frame_map=frame_map,
        events=events,
        keep_regions=resolve_keep_regions(settings, KeepRegionSpec, source.video_info, frame_map.video_info),
        hud_boxes=resolve_keep_regions(settings, HudBoxSpec, source.video_info, frame_map.video_info),
        overlays=load_overlays(settings, source.video_info, frame_map.video_info),
        keep_mask=load_keep_mask(settings, source.video_info.display_size),
        camera_track=camera_track,
        notes=notes,
        warnings=warnings,
    )


def validate_settings(settings: Settings, video_info: VideoInfo) -> None:
    """Raise UsageError if a rectangle, length or time in `settings` does not fit the video."""
    display_size = video_info.display_size
    width, height = display_size
    frame_description = f"{width:.0f}x{height:.0f} frame"

    for cropped in (settings, *(section.settings for section in settings.sections)):
        crop_rect = cropped.get_crop_rect(display_size)
        exceeds_frame = isinstance(cropped.crop, RectSpec) and cropped.crop.exceeds_frame(display_size)
        if exceeds_frame or min(crop_rect.width, crop_rect.height) < _MIN_CROP_PX:
            raise UsageError(
                t"{OptionName('crop')} {cropped.crop} must lie inside the {frame_description}, "
                t"and be at least {_MIN_CROP_PX} px wide and high.",
                field="crop",
            )

    area = settings.get_shake_area(display_size)
    if isinstance(settings.area, RectSpec) and min(area.width, area.height) < _MIN_AREA_PX:
        raise UsageError(
            t"{OptionName('area')} {settings.area} lies outside the {frame_description}, or is too small. "
            t"It must cover at least {_MIN_AREA_PX}x{_MIN_AREA_PX} px of the frame.",
            field="area",
        )

    reference_length = settings.get_reference_length(display_size)
    max_offset = settings.max_offset
    if max_offset.x.to_pixels(reference_length) > width or max_offset.y.to_pixels(reference_length) > height:
        raise UsageError(
            t"{OptionName('max-offset')} {max_offset} is larger than the {frame_description}. "
            t"Give a smaller length, or a percentage such as 5%.",
            field="max_offset",
        )

    for spec_type in (KeepRegionSpec, HudBoxSpec):
        resolve_keep_regions(settings, spec_type, video_info, video_info)
