"""The settings that apply to a whole frame, as arrays that are indexed by section number."""

import numpy as np

from shakefx.model import VideoInfo
from shakefx.motion import FloatArray, IntArray, pixel_art
from shakefx.settings.sections import SettingsTimeline


class SectionTable:
    def __init__(self, timeline: SettingsTimeline, video_info: VideoInfo) -> None:
        sections = timeline.settings_by_section
        self._boundary_times = np.array(timeline.boundary_times)
        self._numbers = np.array(timeline.section_numbers)
        self.fov_degrees = np.array([settings.fov for settings in sections])
        self.blur_degrees = np.array([settings.blur for settings in sections])
        self.hides_edges = np.array([settings.edges == "zoom" for settings in sections])
        self.drift_amounts = np.array([settings.drift_amount for settings in sections])
        # Indexed by (axis, section number).
        self.step_px = np.array([pixel_art.compute_step_px(video_info, settings.pixel_art) for settings in sections]).T

    def find_numbers(self, times: FloatArray) -> IntArray:
        numbers: IntArray = self._numbers[np.searchsorted(self._boundary_times, times, side="right")]
        return numbers
