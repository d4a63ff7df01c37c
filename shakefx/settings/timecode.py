"""Parse times, durations, SMPTE timecodes and frame rates. Invalid text raises ValueError, with a user message."""

import re
from fractions import Fraction
from typing import Literal, NamedTuple

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import UsageError
from shakefx.formatting import quote_user_text
from shakefx.model import VideoInfo
from shakefx.settings import units

_TIMECODE = re.compile(r"(\d{1,3})[:;](\d{1,2})[:;](\d{1,2})[:;](\d{1,3})")
_CLOCK_TIME = re.compile(r"(?:(?P<hours>\d{1,3}):)?(?P<minutes>\d{1,5}):(?P<seconds>\d{1,2}(?:[.,]\d{1,12})?)")
_AMBIGUOUS_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}(ms|f)")

_MIN_FPS = Fraction(1, 10)
_MAX_FPS = 1000
_NTSC_TOLERANCE_FPS = 0.006  # so that 23.98 means 24000/1001
NTSC_DENOMINATOR = 1001

# For validating a time before the video is probed. Every form of timecode is valid at this rate.
VALIDATION_FPS = Fraction(120_000, NTSC_DENOMINATOR)


class TimeValue(NamedTuple):
    value: float
    unit: Literal["seconds", "frames", "timecode"]  # a timecode's value is seconds from 00:00:00:00
    is_drop_frame: bool = False


class Timecode(NamedTuple):
    """An SMPTE timecode. The `base` that its methods take is the count of frame numbers in each second."""

    hours: int
    minutes: int
    seconds: int
    frames: int
    is_drop_frame: bool

    @classmethod
    def try_parse(cls, text: str) -> Timecode | None:
        if not (match := _TIMECODE.fullmatch(text)):
            return None
        hours, minutes, seconds, frames = map(int, match.groups())
        return cls(hours, minutes, seconds, frames, is_drop_frame=";" in text)

    @classmethod
    def from_frame_number(cls, frame_number: int, base: int, is_drop_frame: bool) -> Timecode:
        """Return the timecode that is `frame_number` frames after 00:00:00:00."""
        if is_drop_frame:
            drop_count = _get_drop_count(base)
            ten_minute_count, remainder = divmod(frame_number, 600 * base - 9 * drop_count)
            extra_minute_count = max(remainder - drop_count, 0) // (60 * base - drop_count)
            frame_number += drop_count * (9 * ten_minute_count + extra_minute_count)
        seconds, frames = divmod(frame_number, base)
        return cls(seconds // 3600, seconds // 60 % 60, seconds % 60, frames, is_drop_frame)

    def to_frame_number(self, base: int) -> int:
        """Return the count of frames since 00:00:00:00."""
        total_minutes = self.hours * 60 + self.minutes
        frame_number = (total_minutes * 60 + self.seconds) * base + self.frames
        if self.is_drop_frame:
            frame_number -= _get_drop_count(base) * (total_minutes - total_minutes // 10)
        return frame_number

    def __str__(self) -> str:
        separator = ";" if self.is_drop_frame else ":"
        return f"{self.hours:02}:{self.minutes:02}:{self.seconds:02}{separator}{self.frames:02}"


def get_timecode_base(fps: Fraction) -> int:
    return max(round(fps), 1)


def get_ntsc_rate(base: int) -> Fraction:
    return Fraction(base * 1000, NTSC_DENOMINATOR)


def parse_time(text: str, fps: Fraction) -> TimeValue:
    """Parse 1.5, 1500ms, 90f, 1:02.5, or a timecode that counts frames at `fps`."""
    text = text.strip().lower()
    if text.startswith("-") and ":" in text:
        magnitude = parse_time(text.lstrip("-"), fps)
        return magnitude._replace(value=-magnitude.value)
    if timecode := Timecode.try_parse(text):
        _validate_timecode(text, timecode, fps)
        frame_number = timecode.to_frame_number(get_timecode_base(fps))
        return TimeValue(float(frame_number / fps), "timecode", timecode.is_drop_frame)
    if match := _CLOCK_TIME.fullmatch(text):
        return TimeValue(_parse_clock_time(match), "seconds")
    if _AMBIGUOUS_THOUSANDS.fullmatch(text):
        integer_text = re.sub("[.,]", "", text)
        raise ValueError(f"{text} could mean thousands or a fraction. Write {integer_text}, or add a fourth decimal.")
    try:
        if text.endswith("f"):
            return TimeValue(units.parse_int(text.removesuffix("f")), "frames")
        return TimeValue(units.parse_seconds(text), "seconds")
    except ValueError:
        raise ValueError(
            f"{quote_user_text(text)} is not a time. Write 1.5, 1500ms, 90f, 1:02.5 or 00:00:01:15."
        ) from None


def parse_duration(text: str, fps: Fraction) -> float:
    """Return seconds. `text` may have any form that `parse_time` accepts."""
    duration = parse_time(text, fps)
    return duration.value / float(fps) if duration.unit == "frames" else duration.value


def validate_time(text: str) -> str:
    """Validate a time and return it as text, since its value depends on a video that has not been probed yet."""
    parse_time(text, VALIDATION_FPS)
    return text.strip()


def parse_frame_rate(text: str) -> Fraction:
    """Parse 30, 30fps or 30000/1001. A rounded NTSC rate, such as 29.97, gives the exact one."""
    numerator, _, denominator = text.lower().removesuffix("fps").partition("/")
    try:
        quotient = units.parse_number(numerator) / units.parse_number(denominator or "1")
        fps = Fraction(quotient).limit_denominator(NTSC_DENOMINATOR)
    except ValueError, ZeroDivisionError, OverflowError:
        fps = Fraction(0)
    if not _MIN_FPS <= fps <= _MAX_FPS:
        raise ValueError(
            f"{quote_user_text(text)} is not a frame rate from {float(_MIN_FPS)} to {_MAX_FPS}. "
            "Write one like 30, 29.97 or 30000/1001."
        )
    ntsc_fps = get_ntsc_rate(round(fps))
    return ntsc_fps if fps.denominator != 1 and abs(fps - ntsc_fps) < _NTSC_TOLERANCE_FPS else fps


def parse_clip_time(video_info: VideoInfo, text: str, option_name: OptionName | str) -> float:
    """Return an option's time in seconds from the first frame. A UsageError starts with `option_name`.

    A timecode counts from the video's start timecode, unless it is earlier than that.
    """
    try:
        time = parse_time(text, video_info.fps)
        start_seconds = 0.0
        if time.unit == "timecode" and video_info.timecode:
            start_seconds = parse_time(video_info.timecode, video_info.fps).value
    except ValueError as error:
        raise UsageError(t"{option_name}: {error}") from None
    if time.unit == "frames":
        return video_info.get_frame_time(int(time.value))
    return time.value - start_seconds if time.value >= start_seconds else time.value


def _parse_clock_time(match: re.Match[str]) -> float:
    hours = int(match["hours"] or 0)
    minutes = int(match["minutes"])
    seconds = units.parse_number(match["seconds"])
    if seconds >= 60 or (match["hours"] and minutes >= 60):
        raise ValueError(
            f"{match[0]} has 60 or more in its minutes or seconds. For a timecode, write four fields: 00:00:01:15."
        )
    return hours * 3600 + minutes * 60 + seconds


def _get_drop_count(base: int) -> int:
    """Return how many frame numbers drop-frame timecode skips at the start of nine minutes in ten."""
    return base // 15


def _validate_timecode(text: str, timecode: Timecode, fps: Fraction) -> None:
    base = get_timecode_base(fps)
    if timecode.minutes >= 60 or timecode.seconds >= 60:
        raise ValueError(f"{text} has 60 or more in its minutes or seconds. Expected HH:MM:SS:FF.")
    if timecode.frames >= base:
        raise ValueError(
            Diagnostic(
                t"{text} has no frame {timecode.frames} at {float(fps):.5g} fps. "
                t"Set the timeline's frame rate with {OptionName('timeline-fps')}."
            )
        )
    if not timecode.is_drop_frame or fps == VALIDATION_FPS:
        return
    if fps.denominator != NTSC_DENOMINATOR or base % 30:
        raise ValueError(
            Diagnostic(
                t"{text} is drop-frame timecode, but the frame rate is {float(fps):.5g}. "
                t"Add {OptionName('timeline-fps')} 29.97 or 59.94."
            )
        )
    if timecode.minutes % 10 and timecode.seconds == 0 and timecode.frames < _get_drop_count(base):
        raise ValueError(f"{text} is a frame number that drop-frame timecode skips. Check the timeline's frame rate.")
