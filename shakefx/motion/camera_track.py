"""Sum the layers, the effects and the handheld drift into one transform for each output frame."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from functools import cache, cached_property, partial

import numpy as np

from shakefx.model import Event, FrameTransform, ShotAnalysis, VideoInfo
from shakefx.motion import BoolArray, FloatArray, IntArray, pixel_art
from shakefx.motion.camera import Camera, CameraOffset
from shakefx.motion.curves import CurveSamples, PiecewiseCurves
from shakefx.motion.envelope import build_envelope
from shakefx.motion.event_scaling import apply_settings
from shakefx.motion.handheld import HandheldDrift
from shakefx.motion.impulses import EffectEnvelopes
from shakefx.motion.interruptions import Interruptions
from shakefx.motion.layers import LayerGrouper
from shakefx.motion.motion_samples import MotionSamples, MotionSummary
from shakefx.motion.noise import PEAK_AMPLITUDE
from shakefx.motion.noise_phase import LayerNoise, get_amplitudes
from shakefx.motion.ordering import sort_events
from shakefx.motion.section_table import SectionTable
from shakefx.motion.trauma import build_trauma_curves
from shakefx.ranges import find_runs
from shakefx.settings.sections import SettingsTimeline

_MIN_DISPLACEMENT_PX = 0.02  # a smaller displacement or split becomes 0
_MIN_FLASH = 0.002  # less than half of an 8-bit level
_SHUTTER_OFFSETS = np.linspace(-0.5, 0.5, 9)  # in frame intervals, at a shutter angle of 360 degrees
_TRANSFORM_BATCH_FRAME_COUNT = 512
_SUMMARY_BATCH_FRAME_COUNT = 16_384
_BREAKPOINT_MARGIN_SECONDS = 1e-7
_EMPTY_ANALYSIS = ShotAnalysis()


class CameraTrack:
    """The camera's motion over a whole video. All frame numbers are output indices.

    Attributes:
        events: The events in time order, after the settings have scaled them.
        layers: The layers of those events.
    """

    def __init__(
        self,
        events: Sequence[Event],
        video_info: VideoInfo,
        timeline: SettingsTimeline,
        analysis: ShotAnalysis = _EMPTY_ANALYSIS,
    ) -> None:
        settings = timeline.base_settings
        reference_length_px = settings.get_reference_length(video_info.display_size)
        self.video_info = video_info
        self.timeline = timeline
        self.analysis = analysis
        self.events = apply_settings(sort_events(events), timeline, reference_length_px)
        self.layers = LayerGrouper(timeline, float(video_info.fps), reference_length_px).group_events(self.events)
        self._shake_area = settings.get_shake_area(video_info.display_size)
        self._frame_times = np.asarray(video_info.frame_times)
        self._frame_midpoints = (self._frame_times[1:] + self._frame_times[:-1]) / 2
        self._event_times = np.array([event.time for event in self.events])
        self._impact_indices = np.array([event.frame for event in self.events if _has_impact(event)])
        self._stop_times = [event.time for event in self.events if event.stop]
        self._sections = SectionTable(timeline, video_info)
        self._noise = LayerNoise(self.layers, Interruptions(self._stop_times))
        self._layer_amplitudes = get_amplitudes(self.layers)
        self._layer_powers = np.array([layer.parameters.power for layer in self.layers])
        self._drift = HandheldDrift(settings.seed, reference_length_px)
        self._build_curves(analysis.cuts)

    def with_analysis(self, analysis: ShotAnalysis) -> CameraTrack:
        """Return a copy that uses `analysis`, and has the same events and noise phases."""
        if analysis == self.analysis:
            return self
        track = copy(self)
        for name in ("summary", "active_ranges"):  # these cached properties depend on the analysis
            vars(track).pop(name, None)
        track.analysis = analysis
        if list(analysis.cuts) != list(self.analysis.cuts):
            track._build_curves(analysis.cuts)
        return track

    @property
    def all_samples(self) -> MotionSamples:
        return self.evaluate(range(self.video_info.frame_count))

    @cached_property
    def summary(self) -> MotionSummary:
        output_range = range(self.video_info.frame_count)
        max_displacement_px = np.zeros(len(output_range))
        is_modified = np.zeros(len(output_range), bool)
        for start in output_range[::_SUMMARY_BATCH_FRAME_COUNT]:
            samples = self.evaluate(output_range[start : start + _SUMMARY_BATCH_FRAME_COUNT])
            max_displacement_px[samples.output_index] = samples.max_displacement_px
            is_modified[samples.output_index] = samples.is_modified
        return MotionSummary(max_displacement_px, is_modified)

    def evaluate_trauma(self) -> FloatArray:
        """Return the trauma of every frame, summed over the layers up to 1. This is much faster than `all_samples`."""
        return np.minimum(self._get_trauma_curves().evaluate_sum(self._frame_times), 1)

    def evaluate_layer_traumas(self) -> CurveSamples:
        """Return the trauma of each layer on each frame."""
        return self._get_trauma_curves().evaluate(self._frame_times)

    @cached_property
    def active_ranges(self) -> list[range]:
        """The runs of frames on which any event or drift is in effect, even if it does not modify each of them."""
        times = self._frame_times
        return find_runs(self._is_event_active(times) | (self._evaluate_drift_amounts(times, times) > 0))

    def get_modified_mask(self, output_range: range) -> BoolArray:
        """Return whether each frame differs from its source frame."""
        if len(output_range) > _SUMMARY_BATCH_FRAME_COUNT or "summary" in vars(self):
            return self.summary.is_modified[output_range.start : output_range.stop]
        return self.evaluate(output_range).is_modified

    def find_displayed_indices(self, output_indices: IntArray) -> IntArray:
        """Return the frame that each of the ascending `output_indices` shows, which lags during hit-stop."""
        times = self._frame_times[output_indices]
        displayed_times = times - self._effects.evaluate_lag(times)
        return np.asarray(np.searchsorted(self._frame_midpoints, displayed_times))

    def evaluate(self, output_range: range) -> MotionSamples:
        """Return the motion of each frame. Effects that are too small to see become exactly 0."""
        output_indices = np.arange(output_range.start, output_range.stop)
        times = self._frame_times[output_indices]
        section_numbers = self._choose_section_numbers(times)
        camera = Camera(self._shake_area, self._sections.fov_degrees[section_numbers])
        offset, zoom = self._evaluate_offset_and_zoom(output_indices, times, section_numbers, camera)
        displacement_px = camera.measure_displacement(offset, zoom)
        is_moved = displacement_px >= _MIN_DISPLACEMENT_PX
        flash = self._effects.evaluate_flash(times)
        split_px = pixel_art.snap_length(
            self._effects.evaluate_split(times), self._sections.step_px[0, section_numbers]
        )
        return MotionSamples(
            output_index=output_indices,
            time=times,
            trauma=self._get_trauma_curves().evaluate_sum(times),
            offset=CameraOffset(*(np.where(is_moved, channel, 0.0) for channel in offset)),
            zoom=np.where(is_moved, zoom, 1.0),
            displayed_index=self.find_displayed_indices(output_indices),
            flash=np.where(flash >= _MIN_FLASH, flash, 0.0),
            split_px=np.where(split_px >= _MIN_DISPLACEMENT_PX, split_px, 0.0),
            max_displacement_px=np.where(is_moved, displacement_px, 0.0),
            section_number=section_numbers,
            camera=camera,
        )

    def iter_transforms(self, output_range: range) -> Iterator[FrameTransform | None]:
        """Yield the transform of each frame, or None for a frame that is not modified."""
        for start in range(output_range.start, output_range.stop, _TRANSFORM_BATCH_FRAME_COUNT):
            samples = self.evaluate(range(start, min(start + _TRANSFORM_BATCH_FRAME_COUNT, output_range.stop)))
            speeds_px = self._measure_speed(samples)
            blur_degrees = self._sections.blur_degrees[samples.section_number]
            shutter_matrices_by_blur = {
                blur: self._build_subframe_matrices(samples, _SHUTTER_OFFSETS * blur / 360)
                for blur in set(blur_degrees.tolist()) - {0}
            }
            for index, is_modified in enumerate(samples.is_modified):
                if not is_modified:
                    yield None
                    continue
                is_blurred = blur_degrees[index] and samples.max_displacement_px[index] > 0
                yield FrameTransform(
                    matrix=samples.matrices[index].tolist(),
                    displayed_index=int(samples.displayed_index[index]),
                    shutter_matrices=shutter_matrices_by_blur[blur_degrees[index]][index].tolist()
                    if is_blurred
                    else (),
                    flash=float(samples.flash[index]),
                    split_px=float(samples.split_px[index]),
                    speed_px=float(speeds_px[index]),
                    section_number=int(samples.section_number[index]),
                )

    def _build_curves(self, cut_indices: Sequence[int]) -> None:
        cut_times = [self.video_info.frame_times[index] for index in cut_indices]
        interruptions = Interruptions(self._stop_times, cut_times)
        self._breakpoint_times = np.sort([-1.0, *self._event_times, *cut_times, np.inf])
        # Built on demand, because a track is often replaced by one with other cuts before it is evaluated.
        self._get_trauma_curves = cache(partial(build_trauma_curves, self.layers, interruptions))
        self._effects = EffectEnvelopes(self.events, interruptions)
        drift_envelopes = (
            build_envelope(event, event.handheld, 0, interruptions.find_end_time(event))
            for event in self.events
            if event.handheld
        )
        self._drift_curves = PiecewiseCurves(drift_envelopes, max_value=math.inf)

    def _is_event_active(self, times: FloatArray) -> BoolArray:
        """Return whether any trauma or effect, apart from drift, is in progress at each time."""
        return (self._get_trauma_curves().evaluate_sum(times) > 0) | self._effects.get_active_mask(times)

    def _choose_section_numbers(self, times: FloatArray) -> IntArray:
        """Return the section of the latest event while any is active, and otherwise the section at each time."""
        if len(self.timeline.settings_by_section) > 1 and self.events:
            latest_times = self._event_times[np.searchsorted(self._event_times, times, side="right") - 1]
            times = np.where(self._is_event_active(times), latest_times, times)
        return self._sections.find_numbers(times)

    def _measure_speed(self, samples: MotionSamples) -> FloatArray:
        """Return the distance in pixels that the fastest corner moves in the frame interval around each frame."""
        start_matrices, end_matrices = self._build_subframe_matrices(samples, np.array([-0.5, 0.5])).swapaxes(0, 1)
        first_half_px = samples.camera.measure_max_distance(start_matrices, samples.matrices)
        second_half_px = samples.camera.measure_max_distance(samples.matrices, end_matrices)
        return first_half_px + second_half_px

    def _build_subframe_matrices(self, samples: MotionSamples, frame_offsets: FloatArray) -> FloatArray:
        """Return matrices indexed by (frame, offset). `frame_offsets` are signed fractions of a frame interval."""
        matrices = []
        for frame_offset in frame_offsets:
            times = samples.time + frame_offset / float(self.video_info.fps)
            offset, zoom = self._evaluate_offset_and_zoom(
                samples.output_index, times, samples.section_number, samples.camera
            )
            matrices.append(samples.camera.build_matrices(offset, zoom))
        return np.stack(matrices, axis=1)

    def _evaluate_offset_and_zoom(
        self, output_indices: IntArray, times: FloatArray, section_numbers: IntArray, camera: Camera
    ) -> tuple[CameraOffset, FloatArray]:
        """Evaluate the camera at `times`, each of which is within half an interval of the corresponding frame."""
        frame_times = self._frame_times[output_indices]
        envelope_times = self._clamp_between_breakpoints(times, frame_times)
        offset, amplitude = self._sum_layers(frame_times, times, envelope_times)
        kick_x_px, kick_y_px = self._effects.evaluate_kick(envelope_times)
        bounce_px, bounce_amplitude_px = self._effects.evaluate_bounce(
            frame_times, output_indices, float(self.video_info.fps)
        )
        offset = offset._replace(x=offset.x + kick_x_px + bounce_px, y=offset.y + kick_y_px + bounce_px)
        zoom = 1 + self._effects.evaluate_punch(envelope_times)

        # The zoom hides the border that `amplitude` exposes: always that of the drift, and by choice that of the hits.
        hides_edges = self._sections.hides_edges[section_numbers]
        if hides_edges.any():
            effect_amplitude_px = self._effects.evaluate_kick_amplitude(envelope_times) + bounce_amplitude_px
            amplitude = amplitude._replace(x=amplitude.x + effect_amplitude_px, y=amplitude.y + effect_amplitude_px)
        amplitude = CameraOffset(*(channel * hides_edges for channel in amplitude))
        drift_amounts = self._evaluate_drift_amounts(frame_times, envelope_times)
        if drift_amounts.any():
            offset = offset.add(self._drift.evaluate(times, drift_amounts))
            amplitude = amplitude.add(self._drift.get_amplitude(drift_amounts))
        is_moving = sum(amplitude, np.zeros_like(times)) > 0
        if is_moving.any():
            sizes = np.array([self._get_moving_size(index) for index in output_indices[is_moving].tolist()])
            zoom[is_moving] *= camera.select(is_moving).compute_covering_zoom(amplitude.select(is_moving), sizes)

        step_px = self._sections.step_px[:, section_numbers]
        if step_px.any():
            offset = pixel_art.snap_to_steps(offset, step_px, np.isin(output_indices, self._impact_indices), bounce_px)
            zoom[step_px[0] > 0] = 1
        return offset, zoom

    def _sum_layers(
        self, frame_times: FloatArray, times: FloatArray, envelope_times: FloatArray
    ) -> tuple[CameraOffset, CameraOffset]:
        """Return the offset of all layers' noise, and an upper bound on it."""
        traumas = self._get_trauma_curves().evaluate(envelope_times)
        layer_indices, time_indices, _ = traumas
        shake = traumas.values ** self._layer_powers[layer_indices]
        offsets = []
        amplitudes = []
        for channel_index, layer_amplitudes in enumerate(self._layer_amplitudes):
            values = layer_amplitudes[layer_indices] * shake
            amplitudes.append(traumas.sum_by_time(len(times), values) * PEAK_AMPLITUDE)
            if values.any():
                values *= self._noise.evaluate(
                    channel_index, layer_indices, frame_times[time_indices], times[time_indices]
                )
            offsets.append(traumas.sum_by_time(len(times), values))
        return CameraOffset(*offsets), CameraOffset(*amplitudes)

    def _evaluate_drift_amounts(self, frame_times: FloatArray, envelope_times: FloatArray) -> FloatArray:
        constant_amounts = self._sections.drift_amounts[self._sections.find_numbers(frame_times)]
        return np.asarray(constant_amounts + self._drift_curves.evaluate_sum(envelope_times))

    def _clamp_between_breakpoints(self, times: FloatArray, frame_times: FloatArray) -> FloatArray:
        """Clamp each time so that no event or cut lies between it and its frame.

        Motion blur then neither weakens a hit on its first frame nor shows it a frame early.
        """
        previous_indices = np.searchsorted(self._breakpoint_times, frame_times, side="right") - 1
        min_times = self._breakpoint_times[previous_indices]
        max_times = self._breakpoint_times[previous_indices + 1] - _BREAKPOINT_MARGIN_SECONDS
        return np.asarray(np.clip(times, min_times, max_times))

    def _get_moving_size(self, output_index: int) -> tuple[float, float]:
        active_area = self.analysis.active_areas.get(output_index, self._shake_area)
        return min(active_area.width, self._shake_area.width), min(active_area.height, self._shake_area.height)


def _has_impact(event: Event) -> bool:
    return bool((event.trauma and not event.attack) or event.kick or event.punch)
