"""Infer the frame rate of an editor's timeline, and the timecode at which the video starts. Exports omit both."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError
from shakefx.events.rows import ParsedEventFile, RawEvent
from shakefx.model import VideoInfo
from shakefx.settings.timecode import (
    NTSC_DENOMINATOR,
    Timecode,
    TimeValue,
    get_ntsc_rate,
    get_timecode_base,
    parse_time,
)

_COMMON_BASES = (24, 25, 30, 48, 50, 60, 120)
_COMMON_START_TIMECODES = ("00:00:00:00", "01:00:00:00")
_SIGNIFICANCE_LEVEL = 0.01
_FILE_START_DESCRIPTION = "the start that the file states"


def infer_timeline_fps(rows: Sequence[RawEvent], file_name: str, video_fps: Fraction) -> Fraction:
    """Return `video_fps`, unless the timecodes prove another rate. Raise ShakefxError if they only suggest another."""
    timecodes = [timecode for row in rows if (timecode := Timecode.try_parse(row.cells.get("time", "")))]
    if not timecodes:
        return video_fps
    video_base = get_timecode_base(video_fps)
    bases = [base for base in {video_base, *_COMMON_BASES} if all(_is_length_consistent(row, base) for row in rows)]
    if len(bases) != 1:
        _check_for_lower_base(timecodes, video_base, file_name)
        return video_fps
    (base,) = bases
    is_pal_base = base % 25 == 0
    if timecodes[0].is_drop_frame or (video_fps.denominator == NTSC_DENOMINATOR and not is_pal_base):
        return get_ntsc_rate(base)
    return video_fps if base == video_base else Fraction(base)


def infer_start(
    times: Sequence[TimeValue], event_file: ParsedEventFile, video_info: VideoInfo, fps: Fraction, offset_seconds: float
) -> tuple[float, str]:
    """Return the start, in seconds on the timeline, that puts the most of `times` in the video, and its description."""

    def count_times_in_video(start_seconds: float) -> int:
        return sum(video_info.contains_time(time.value - start_seconds + offset_seconds) for time in times)

    is_drop_frame = times[0].is_drop_frame
    candidates: dict[str, float] = {}  # by description, in order of preference
    file_start_seconds = event_file.start_seconds
    if event_file.start_timecode:
        with suppress(ValueError):
            file_start_seconds = parse_start_timecode(event_file.start_timecode, fps, is_drop_frame)
    if file_start_seconds is not None:
        # One match is enough, since the video may be only a part of that timeline.
        if count_times_in_video(file_start_seconds):
            return file_start_seconds, _FILE_START_DESCRIPTION
        candidates[_FILE_START_DESCRIPTION] = file_start_seconds
    if video_info.timecode:
        with suppress(ValueError):
            video_start_seconds = parse_start_timecode(video_info.timecode, fps, is_drop_frame)
            candidates[f"the video's start timecode {video_info.timecode}"] = video_start_seconds
    for timecode in _COMMON_START_TIMECODES:
        candidates[timecode] = parse_start_timecode(timecode, fps, is_drop_frame)
    best_description = max(candidates, key=lambda description: count_times_in_video(candidates[description]))
    return candidates[best_description], best_description


def parse_start_timecode(text: str, fps: Fraction, is_drop_frame: bool) -> float:
    """Return seconds from 00:00:00:00. With `is_drop_frame`, `text` is drop-frame whatever its separators are."""
    return parse_time(text.replace(":", ";") if is_drop_frame else text, fps).value


def _is_length_consistent(row: RawEvent, base: int) -> bool:
    """Check that time + length = end at `base`. For a one-frame marker from :29 to :00, that holds only at 30."""
    start = Timecode.try_parse(row.cells.get("time", ""))
    end = Timecode.try_parse(row.cells.get("end", ""))
    if not (start and end):
        return True
    frame_count = end.to_frame_number(base) - start.to_frame_number(base)
    length_text = row.cells.get("length", "")
    if length := Timecode.try_parse(length_text):
        return frame_count == length.to_frame_number(base)
    return not re.fullmatch(r"\d{1,9}f", length_text) or frame_count == int(length_text.removesuffix("f"))


def _check_for_lower_base(timecodes: Sequence[Timecode], video_base: int, file_name: str) -> None:
    """Raise ShakefxError if all frame fields are below a lower base, and that is too unlikely to be chance."""
    # Frame 0 and repeated values are no evidence, since typed timecodes are often round or repeated.
    frame_fields = {timecode.frames for timecode in timecodes if timecode.frames}
    max_frame_field = max(frame_fields, default=0)
    lower_base = next((base for base in _COMMON_BASES if max_frame_field < base < video_base), None)
    if lower_base is None:
        return
    probability = math.comb(lower_base - 1, len(frame_fields)) / math.comb(video_base - 1, len(frame_fields))
    if probability < _SIGNIFICANCE_LEVEL:
        fps_option = OptionName("timeline-fps")
        raise ShakefxError(
            t"No timecode in {file_name} has a frame above {max_frame_field}, so its timeline may run at "
            t"{lower_base} fps instead of the video's {video_base}. "
            t"Add {fps_option} {lower_base} or {fps_option} {video_base}.",
            field="timeline_fps",
        )
