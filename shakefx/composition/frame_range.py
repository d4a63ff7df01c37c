"""Select the range of a preview or a trim: by frame numbers, by times, or around an event."""

import re
from bisect import bisect_left

from shakefx.composition.composition import Composition
from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError, UsageError
from shakefx.formatting import format_count, format_time, quote_user_text
from shakefx.model import VideoInfo
from shakefx.settings.timecode import parse_clip_time

PADDING_SECONDS = 0.3  # before an event, and after its motion ends
_MIN_SECONDS_AFTER_EVENT = 1.0
_MAX_SECONDS_AFTER_EVENT = 4.0
_DEFAULT_DURATION_SECONDS = 2.0  # if only one end of the range is given
_FRAME_RANGE_PATTERN = re.compile(r"\s*(\d{0,12})\s*(:)?\s*(\d{0,12})\s*")
_FRAMES_OPTION = OptionName("frames")
_FROM_OPTION = OptionName("from")
_TO_OPTION = OptionName("to")


def parse_frame_range(frames: range | str, source_info: VideoInfo) -> range:
    """Return the source indices that `frames` names, such as "120:240", "120:", ":240" or "120"."""
    frame_count = source_info.frame_count
    source_range = _parse_range_text(frames, frame_count) if isinstance(frames, str) else frames
    range_text = f"{source_range.start}:{source_range.stop}"
    if source_range.start >= source_range.stop or source_range.step != 1:
        raise UsageError(f"The range {range_text} is empty: its end is exclusive, and must be greater than its start.")
    if source_range.start < 0 or source_range.stop > frame_count:
        raise UsageError(f"The range {range_text} is outside the video, whose frames are 0:{frame_count}.")
    return source_range


def _parse_range_text(text: str, frame_count: int) -> range:
    match = _FRAME_RANGE_PATTERN.fullmatch(text)
    if not match or not text.strip():
        raise UsageError(
            t"{_FRAMES_OPTION}: {quote_user_text(text)} is not a range. Write 120:240, or 120 for one frame."
        )
    start_text, colon, stop_text = match.groups()
    start = int(start_text or 0)
    if not colon:
        return range(start, start + 1)
    return range(start, int(stop_text) if stop_text else max(frame_count, start + 1))


def parse_time_range(
    start: str | float | None,
    end: str | float | None,
    composition: Composition,
    default_seconds: float = _DEFAULT_DURATION_SECONDS,
) -> range:
    """Return the output indices from time `start` to time `end`. A frame number in either is a source index.

    If one is None, the range lasts `default_seconds`, or until that end of the video.
    """
    source_info = composition.source.video_info
    output_info = composition.video_info
    start_time = None if start is None else parse_clip_time(source_info, str(start), _FROM_OPTION)
    end_time = None if end is None else parse_clip_time(source_info, str(end), _TO_OPTION)
    if start_time is None:
        start_time = max((end_time or 0) - default_seconds, 0)
    if end_time is None:
        end_time = min(start_time + default_seconds, output_info.duration)

    half_frame_seconds = 0.5 / float(output_info.fps)
    if not output_info.contains_time(start_time) or end_time > output_info.duration + half_frame_seconds:
        raise UsageError(
            f"The range is outside the video, which runs from 0:00.000 to {format_time(output_info.duration)}."
        )
    start_index = output_info.find_nearest_frame(start_time)
    stop_index = bisect_left(output_info.frame_times, end_time - half_frame_seconds)
    if start_index >= stop_index:
        raise UsageError(
            t"The range from {format_time(start_time)} to {format_time(end_time)} is empty: "
            t"{_TO_OPTION} must be later than {_FROM_OPTION}."
        )
    return range(start_index, stop_index)


def select_range_around_event(composition: Composition, event_number: int) -> range:
    """Return the output indices from just before an event until its motion has ended. `event_number` counts from 1."""
    events = composition.camera_track.events
    video_info = composition.video_info
    if not events and (composition.settings.has_handheld or composition.overlays):
        return range(video_info.find_nearest_frame(_MAX_SECONDS_AFTER_EVENT) + 1)
    if not events:
        raise ShakefxError(
            t"There are no events to preview. Choose a range with {_FRAMES_OPTION}, or {_FROM_OPTION} and {_TO_OPTION}."
        )
    if not 1 <= event_number <= len(events):
        raise UsageError(
            t"{OptionName('around')} {event_number} is out of range: "
            t"the video has {format_count(len(events), 'event')}, numbered from 1."
        )

    event = events[event_number - 1]
    stop_index = video_info.find_nearest_frame(event.time + _MAX_SECONDS_AFTER_EVENT) + 1
    motion = composition.camera_track.evaluate(range(event.frame, stop_index))
    is_late_enough = motion.time >= event.time + _MIN_SECONDS_AFTER_EVENT - PADDING_SECONDS
    rest_times = motion.time[~motion.is_modified & is_late_enough]
    if rest_times.size:
        stop_index = video_info.find_nearest_frame(rest_times[0] + PADDING_SECONDS) + 1
    return range(video_info.find_nearest_frame(event.time - PADDING_SECONDS), stop_index)
