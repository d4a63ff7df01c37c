"""Format times and numbers in the style of a CSV file's existing cells."""

import re
from contextlib import suppress
from fractions import Fraction

from shakefx.formatting import format_time
from shakefx.model import VideoInfo
from shakefx.settings import units
from shakefx.settings.timecode import Timecode, get_timecode_base, parse_duration

_UNIT_SUFFIX = re.compile(r" ?[a-z]+$", re.IGNORECASE)
_DECIMAL_NUMBER = re.compile(r"[-+]?\d*[.,]\d+\D{0,3}")
_MAX_FPS_FOR_MILLISECONDS = 400  # from this rate on, three decimals may not identify a frame


def format_time_cell(
    seconds: float, video_info: VideoInfo, *, column_unit: str, decimal_mark: str, example: str, example_seconds: float
) -> str:
    """Format a time in the video like the cell `example`, whose own time in the video is `example_seconds`."""
    if example_timecode := Timecode.try_parse(example):
        base = get_timecode_base(video_info.fps)
        start_frame_number = example_timecode.to_frame_number(base) - round(example_seconds * video_info.fps)
        frame_number = start_frame_number + round(seconds * video_info.fps)
        timecode = Timecode.from_frame_number(frame_number, base, example_timecode.is_drop_frame)
        separators = iter(re.findall("[:;]", example))
        return re.sub("[:;]", lambda _: next(separators), str(timecode))
    suffix = match[0] if (match := _UNIT_SUFFIX.search(example)) else ""
    unit = suffix.strip().lower() or column_unit
    if ":" in example:
        text = format_time(seconds)
        if example.count(":") > text.count(":"):
            text = f"0:{text.zfill(len('MM:SS.mmm'))}"
    elif unit == "f" and video_info.contains_time(seconds):
        source_index, snapped_seconds = video_info.snap_to_frame(seconds)
        if snapped_seconds != video_info.frame_times[source_index]:  # No frame number names a time in a gap.
            return _format_decimal(seconds, max_decimals=6).replace(".", decimal_mark) + "s"
        text = str(source_index)
    elif unit == "f":
        text = str(round(seconds * video_info.fps))
    elif unit == "ms":
        text = str(round(seconds * 1000))
    else:
        text = _format_decimal(seconds, max_decimals=3 if video_info.fps < _MAX_FPS_FOR_MILLISECONDS else 6)
    return text.replace(".", decimal_mark) + suffix


def format_number_cell(text: str, fps: Fraction, *, column_unit: str, decimal_mark: str) -> str:
    """Convert `text`, in which a bare number has its field's default unit, to the unit that the column implies."""
    with suppress(ValueError):
        if column_unit == "%":
            text = _format_decimal(100 * units.parse_fraction(text), max_decimals=6)
        elif column_unit == "ms":
            text = _format_decimal(1000 * parse_duration(text, fps), max_decimals=2)
        elif column_unit:
            text = _format_frame_count(parse_duration(text, fps), fps)
    return re.sub("[.,]", decimal_mark, text) if _DECIMAL_NUMBER.fullmatch(text) else text


def _format_frame_count(seconds: float, fps: Fraction) -> str:
    """Return the count of frames if it is an integer, or else seconds with their unit."""
    frame_count = seconds * float(fps)
    return str(round(frame_count)) if abs(frame_count - round(frame_count)) < 1e-6 else f"{seconds:g}s"


def _format_decimal(value: float, max_decimals: int) -> str:
    return f"{value:.{max_decimals}f}".rstrip("0").rstrip(".")
