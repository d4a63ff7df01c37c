"""Choose the frames of an output and their timestamps, from its range and its maximum frame rate."""

from bisect import bisect_right
from collections.abc import Sequence
from fractions import Fraction

from shakefx.composition.composition import Composition
from shakefx.media.containers import ContainerFormat
from shakefx.media.timestamps import FrameTimestamps
from shakefx.media.write import gif
from shakefx.media.write.output_timestamps import fit_timestamps, get_output_timestamps
from shakefx.render.output_spec import OutputSpec

_CONSTANT_RATE_TIMESCALE = 60_000  # in which 29.97, 30, 59.94 and 60 fps all have whole intervals
_SAMPLE_PHASE = Fraction(1, 4)  # of an interval, so that jitter drops no frame


def select_frames(
    composition: Composition, output_spec: OutputSpec, container_format: ContainerFormat | None
) -> tuple[Sequence[int], FrameTimestamps]:
    """Return the output indices to write, and their timestamps. `container_format` is None for a GIF or an image."""
    frame_map = composition.frame_map
    source_timestamps = get_output_timestamps(composition.source, container_format)
    all_timestamps = source_timestamps.with_duplicates(frame_map.source_indices, frame_map.duplicate_offsets)
    output_range = output_spec.get_output_range(composition)
    max_fps = output_spec.max_fps
    if output_spec.is_gif:
        max_fps = min(max_fps or Fraction(gif.MAX_FPS), Fraction(gif.MAX_FPS))

    timestamps = all_timestamps.select_frames(output_range, output_range.stop)
    if max_fps and output_spec.has_constant_rate:
        return _resample_to_constant_rate(all_timestamps, output_range, max_fps)
    if max_fps is None or not timestamps.exceeds_rate(max_fps):
        return output_range, fit_timestamps(timestamps, container_format, composition.video_info.fps)
    output_indices, timestamps = _resample_frames(all_timestamps, output_range, max_fps)
    return output_indices, fit_timestamps(timestamps, container_format, max_fps)


def _resample_frames(
    timestamps: FrameTimestamps, output_range: range, fps: Fraction
) -> tuple[list[int], FrameTimestamps]:
    """Select the frame that is on screen at each sample of `fps`. One that lasts several samples is selected once."""
    start_pts = timestamps.get_pts(output_range.start)
    end_pts = timestamps.get_pts(output_range.stop)
    interval_pts = 1 / (fps * timestamps.time_base)
    sample_count = max(round((end_pts - start_pts) / interval_pts), 1)
    tolerance_pts = min(round(interval_pts / 50), 2)  # for the rounding of the source's timestamps
    pts_by_index: dict[int, int] = {}
    for sample_index in range(sample_count):
        pts = start_pts + round(sample_index * interval_pts)
        output_index = min(bisect_right(timestamps.pts, pts + tolerance_pts), output_range.stop) - 1
        pts_by_index.setdefault(output_index, pts)
    return list(pts_by_index), FrameTimestamps(timestamps.time_base, list(pts_by_index.values()), end_pts)


def _resample_to_constant_rate(
    timestamps: FrameTimestamps, output_range: range, fps: Fraction
) -> tuple[list[int], FrameTimestamps]:
    """Select the frame that is nearest to each sample of `fps`, so that an index may repeat."""
    start_seconds = timestamps.get_seconds(output_range.start)
    sample_count = max(round((timestamps.get_seconds(output_range.stop) - start_seconds) * fps), 1)
    output_indices = []
    for sample_index in range(sample_count):
        pts = (start_seconds + (sample_index + _SAMPLE_PHASE) / fps) / timestamps.time_base
        output_indices.append(min(bisect_right(timestamps.pts, pts), output_range.stop) - 1)
    interval_ticks = int(_CONSTANT_RATE_TIMESCALE / fps)
    start_pts = round(start_seconds * _CONSTANT_RATE_TIMESCALE)
    sample_pts = range(start_pts, start_pts + sample_count * interval_ticks, interval_ticks)
    return output_indices, FrameTimestamps(Fraction(1, _CONSTANT_RATE_TIMESCALE), sample_pts, sample_pts.stop)
