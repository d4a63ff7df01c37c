"""Place the sections of a settings file on a video's timeline."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from shakefx.errors import UsageError
from shakefx.formatting import format_time
from shakefx.model import VideoInfo
from shakefx.settings.shake_settings import Section, Settings
from shakefx.settings.timecode import parse_clip_time


class _TimedSection(NamedTuple):
    start_time: float
    end_time: float
    number: int


@dataclass(frozen=True)
class SettingsTimeline:
    """The settings that apply at each time. Section number 0 is the part of the video that is in no section.

    Attributes:
        settings_by_section: The video's own settings, followed by those of each section in the file's order.
        boundary_times: The ascending times at which the section changes.
        section_numbers: The section before the first boundary, and after each one.
    """

    settings_by_section: Sequence[Settings]
    boundary_times: Sequence[float] = ()
    section_numbers: Sequence[int] = (0,)

    @property
    def base_settings(self) -> Settings:
        return self.settings_by_section[0]

    def find_section_number(self, time: float) -> int:
        return self.section_numbers[bisect_right(self.boundary_times, time)]

    def get_settings(self, time: float) -> Settings:
        return self.settings_by_section[self.find_section_number(time)]

    def get_section_name(self, section_number: int) -> str:
        """Return a section's `name`, or else its number. For number 0, return an empty string."""
        return self.base_settings.sections[section_number - 1].spec.name if section_number else ""

    def map_settings(self, transform: Callable[[Settings], Settings]) -> SettingsTimeline:
        return replace(self, settings_by_section=[transform(settings) for settings in self.settings_by_section])


def build_settings_timeline(settings: Settings, video_info: VideoInfo) -> SettingsTimeline:
    """Align the sections of `settings` to frames, as hits are. Raise UsageError if one is empty or two overlap."""
    timed_sections = sorted(
        _TimedSection(*_parse_time_range(section, video_info), number)
        for number, section in enumerate(settings.sections, 1)
    )
    for earlier, later in pairwise(timed_sections):
        if later.start_time < earlier.end_time:
            first_spec = settings.sections[earlier.number - 1].spec
            second_spec = settings.sections[later.number - 1].spec
            raise UsageError(
                f"{first_spec.path}: {first_spec.description} overlaps {second_spec.description}. "
                "End the first where the second starts, or earlier."
            )
    boundary_times: list[float] = []
    section_numbers = [0]
    for start_time, end_time, number in timed_sections:
        boundary_times += [_snap_to_frame(start_time, video_info), _snap_to_frame(end_time, video_info)]
        section_numbers += [number, 0]
    settings_by_section = [settings, *(section.settings for section in settings.sections)]
    return SettingsTimeline(settings_by_section, boundary_times, section_numbers)


def list_section_warnings(settings: Settings, video_info: VideoInfo) -> list[str]:
    return [
        f"{section.spec.path}: {section.spec.description} starts after the video, "
        f"which ends at {format_time(video_info.duration)}."
        for section in settings.sections
        if _parse_time_range(section, video_info)[0] >= video_info.duration
    ]


def _parse_time_range(section: Section, video_info: VideoInfo) -> tuple[float, float]:
    spec = section.spec
    label = f"{spec.path}: {spec.description}"
    start_time = parse_clip_time(video_info, spec.start, label) if spec.start else 0.0
    end_time = parse_clip_time(video_info, spec.end, label) if spec.end else math.inf
    if end_time <= start_time:
        raise UsageError(f"{label} does not end after its start. Give a later 'end'.")
    return start_time, end_time


def _snap_to_frame(time: float, video_info: VideoInfo) -> float:
    is_after_last_frame = time >= video_info.duration - 0.5 / float(video_info.fps)
    return math.inf if is_after_last_frame else video_info.snap_to_frame(time)[1]
