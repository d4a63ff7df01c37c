"""Parse wall-clock times as games log them: a date and time, a time of day, or Unix time."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from shakefx.formatting import quote_user_text

_DATE = r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)[T _-]+"
_TIME = r"(?P<hour>\d\d?)[:.-](?P<minute>\d\d)(?:[:.-](?P<second>\d\d)(?:[.,:](?P<fraction>\d{1,12}))?)?"
_ZONE = r"\s*(?P<zone>Z|UTC|GMT|(?P<sign>[+-])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
_DATE_TIME = re.compile(f"(?:{_DATE})?{_TIME}{_ZONE}", re.IGNORECASE)
_UNIX_TIME = re.compile(r"(?P<integer>[12]\d{9}(?:\d{3}){0,3})(?:[.,](?P<fraction>\d{1,12}))?\s*(?:m?s)?")
_UNIX_SECONDS_DIGIT_COUNT = 10  # three more digits mean milliseconds, and so on


class WallTime(NamedTuple):
    local_seconds: float  # in its own time zone: since 1970, or since midnight if it has no date
    utc_offset_seconds: int | None  # ahead of UTC, or None if it has no time zone
    has_date: bool = True


def parse_wall_time(text: str) -> WallTime | None:
    """Return None if `text` does not have the form of a wall-clock time. Raise ValueError for an impossible date."""
    if match := _UNIX_TIME.fullmatch(text.strip()):
        ticks_per_second = 10 ** (len(match["integer"]) - _UNIX_SECONDS_DIGIT_COUNT)
        tick_count = float(f"{match['integer']}.{match['fraction'] or 0}")
        return WallTime(tick_count / ticks_per_second, utc_offset_seconds=0)
    match = _DATE_TIME.fullmatch(text.strip())
    if not match or not (match["year"] or match["second"]):
        return None
    has_date = bool(match["year"])
    try:
        date_time = datetime(
            year=int(match["year"] or 1970),
            month=int(match["month"] or 1),
            day=int(match["day"] or 1),
            hour=int(match["hour"]),
            minute=int(match["minute"]),
            second=int(match["second"] or 0),
            tzinfo=UTC,
        )
    except ValueError:
        if has_date:
            raise ValueError(
                f"{quote_user_text(text)} is not a valid date and time. Write the date as year, month, day."
            ) from None
        return None
    local_seconds = date_time.timestamp() + float(f"0.{match['fraction'] or 0}")
    return WallTime(local_seconds, _parse_utc_offset(match), has_date)


def validate_wall_time(text: str) -> str:
    """Return `text` stripped, or raise ValueError if it is not a wall-clock time."""
    if parse_wall_time(text) is None:
        raise ValueError(f"{quote_user_text(text)} is not a date and time. Write one like 2027-01-04T16:30:10.25Z.")
    return text.strip()


def _parse_utc_offset(match: re.Match[str]) -> int | None:
    if not match["zone"]:
        return None
    offset_seconds = 3600 * int(match["zone_hours"] or 0) + 60 * int(match["zone_minutes"] or 0)
    return -offset_seconds if match["sign"] == "-" else offset_seconds
