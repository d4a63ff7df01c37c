"""The options for reading an event file: which columns and rows to use, and how its times map to the video."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.formatting import quote_user_text, suggest_choice
from shakefx.settings import units
from shakefx.settings.event_fields import EVENT_FIELDS, FRACTION_FIELDS
from shakefx.settings.schema import OptionGroup, declare_option
from shakefx.settings.timecode import parse_frame_rate, validate_time
from shakefx.settings.wall_clock import validate_wall_time

_TIME_FIELDS = ("time", "time_ms", "frame", "timecode", "end", "duration_ms")
_MAPPABLE_FIELDS = (*_TIME_FIELDS, "label", "kind", "colour", *EVENT_FIELDS)
_COLUMN_WITH_RANGE = re.compile(r"(?P<column>.*):(?P<low>[^:]+?)\.\.(?P<high>[^:]+)")
_COLUMN_WITH_DASHED_RANGE = re.compile(r"(?P<column_and_low>.*:\d+)-(?P<high>\d+)")


class FieldMapping(NamedTuple):
    """The column of an event file from which the field `name` is read."""

    name: str
    column: str  # empty to read the field from no column
    input_range: tuple[float, float] | None = None  # the column's values that map to 0 and 1

    @classmethod
    def parse(cls, text: str) -> FieldMapping:
        """Parse NAME=COLUMN[:LOW..HIGH]."""
        name, equals_sign, column = (part.strip() for part in text.partition("="))
        if not equals_sign:
            raise ValueError(
                f"{quote_user_text(text)} is not NAME=COLUMN. Write one like time=ts or trauma=dmg:0..100."
            )
        name = name.lower().replace("color", "colour")
        if name not in _MAPPABLE_FIELDS:
            raise ValueError(f"{quote_user_text(name)} is not an event field. {suggest_choice(name, _MAPPABLE_FIELDS)}")
        if match := _COLUMN_WITH_DASHED_RANGE.fullmatch(column):
            corrected_text = f"{name}={match['column_and_low']}..{match['high']}"
            raise ValueError(f"write the range as LOW..HIGH: {quote_user_text(corrected_text)}.")
        if not (match := _COLUMN_WITH_RANGE.fullmatch(column)):
            return cls(name, column)
        low = units.parse_number(match["low"])
        high = units.parse_number(match["high"])
        if name not in FRACTION_FIELDS:
            raise ValueError(f"{name} takes no range. Only {', '.join(FRACTION_FIELDS)} can be scaled to 0..1.")
        if low == high:
            raise ValueError(f"the range {low:g}..{high:g} is empty. Write different values for LOW and HIGH.")
        return cls(name, match["column"].strip(), (low, high))


def _validate_field_mapping(text: str) -> str:
    FieldMapping.parse(text)
    return text.strip()


def _validate_condition(text: str) -> str:
    column, equals_sign, _ = text.partition("=")
    if not column.strip() or not equals_sign:
        raise ValueError(f"{quote_user_text(text)} is not COLUMN=VALUE. Write one like event=damage.")
    return text.strip()


@dataclass(frozen=True)
class EventReadOptions(OptionGroup):
    offset: str | float = declare_option(
        "0", validate_time, "TIME", "Add this to every event's time: seconds, 500ms or 15f. It may be negative."
    )
    only: Sequence[str] = declare_option(
        None,
        str,
        "TEXT",
        "Use only the events whose label, kind or color contains TEXT, ignoring case.",
        combine_values=tuple,
    )
    start_timecode: str | None = declare_option(
        None, validate_time, "TIMECODE", "Timeline timecode of the video's first frame, as HH:MM:SS:FF."
    )
    timeline_fps: Fraction | str | float | None = declare_option(
        None, parse_frame_rate, "FPS", "Frame rate of the event file's timecodes and frame numbers, from 0.1 to 1000."
    )
    field: Sequence[str] = declare_option(
        None,
        _validate_field_mapping,
        "NAME=COLUMN[:LOW..HIGH]",
        "Map a log column to an event field, optionally scaling LOW..HIGH to 0..1.",
        combine_values=tuple,
    )
    where: Sequence[str] = declare_option(
        None,
        _validate_condition,
        "COLUMN=VALUE",
        "Use only the log rows in which COLUMN equals VALUE.",
        combine_values=tuple,
    )
    started: str | None = declare_option(
        None, validate_wall_time, "DATETIME", "Wall-clock time of the first frame, in ISO 8601 or Unix time."
    )
    first_at: str | float | None = declare_option(
        None, validate_time, "TIME", "Shift all events so that the earliest selected one is at this time in the video."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.started and self.first_at:
            raise UsageError(
                t"{OptionName('started')} and {OptionName('first-at')} both align the events with the video. "
                t"Give only one.",
                field="first_at",
            )
        names = [mapping.name for mapping in self.field_mappings]
        for name in names:
            if names.count(name) > 1:
                raise UsageError(t"{OptionName('field')} {name} is given twice. Keep one.", field="field")

    @property
    def field_mappings(self) -> list[FieldMapping]:
        return [FieldMapping.parse(text) for text in self.field]
