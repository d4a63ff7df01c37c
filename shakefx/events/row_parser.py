"""Parse the times and fields of a file's rows, and report all of its errors together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import EventFileError
from shakefx.events.event_fields import EventFields, parse_event_fields
from shakefx.events.rows import ParsedEventFile, ParseError, RawEvent
from shakefx.model import VideoInfo
from shakefx.settings.event_fields import FRACTION_FIELDS
from shakefx.settings.event_options import EventReadOptions
from shakefx.settings.shake_settings import Settings
from shakefx.settings.timecode import TimeValue, parse_duration, parse_time
from shakefx.settings.wall_clock import WallTime, parse_wall_time

_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,])\d{3}")
_UNAMBIGUOUS_DECIMAL = re.compile(r"\d+(?P<mark>[.,])(\d{1,2}|\d{4,})")
_MIN_WALL_TIME_LENGTH = len("0:00:00")
_MAX_POINT_MARKER_FRAMES = 1.001  # one frame, with a tolerance for rounding


class ParsedRow(NamedTuple):
    raw: RawEvent
    time: TimeValue | WallTime
    fields: EventFields


def parse_rows(
    event_file: ParsedEventFile,
    file_name: str,
    video_info: VideoInfo,
    settings: Settings,
    options: EventReadOptions,
    fps: Fraction,
) -> list[ParsedRow]:
    """Parse the rows that `options.only` selects, whose frames count at `fps`, or raise EventFileError."""
    rows = [row for row in event_file.rows if _matches_only_option(row, options.only)]
    errors = [*event_file.errors, *_iter_decimal_mark_errors(rows)]
    reference_length_px = settings.get_reference_length(video_info.display_size)
    parsed_rows = []
    for row in rows:
        time = None
        try:
            time = _parse_row_time(row, fps, options)
            row = _normalize_duration(row, event_file.is_marker_export, fps)
        except ValueError as error:
            errors.append(ParseError(Diagnostic(str(error)), row.location))
        fields = parse_event_fields(row, settings, fps, reference_length_px)
        errors += [ParseError(message, row.location) for message in fields.errors]
        if time:
            parsed_rows.append(ParsedRow(row, time, fields))
    if errors:
        errors = sorted(_add_scaling_advice(errors, options), key=ParseError.get_sort_key)
        raise EventFileError(file_name, [error.format_message() for error in errors])
    return parsed_rows


def _matches_only_option(row: RawEvent, search_terms: Sequence[str]) -> bool:
    if not search_terms:
        return True
    texts = [*row.labels, row.cells.get("colour", "")]
    trauma_text = row.cells.get("trauma", "")
    if trauma_text[:1].isalpha():  # a kind
        texts.append(trauma_text)
    return any(term.casefold() in text.casefold() for term in search_terms for text in texts)


def _parse_row_time(row: RawEvent, fps: Fraction, options: EventReadOptions) -> TimeValue | WallTime:
    """Parse the time cell. 16:30:11 is a time of day only if `options.started` is set."""
    if "time" not in row.cells:
        raise ValueError("the time is missing. Add it, or remove this hit.")
    text = row.cells["time"]
    wall_time = parse_wall_time(text) if len(text) >= _MIN_WALL_TIME_LENGTH else None
    if wall_time and (wall_time.has_date or wall_time.utc_offset_seconds is not None or options.started):
        return wall_time
    return parse_time(text, fps)


def _normalize_duration(row: RawEvent, is_marker_export: bool, fps: Fraction) -> RawEvent:
    """Derive a missing duration from the end cell, and remove the duration of a one-frame marker."""
    if "end" not in row.cells and "duration" not in row.cells:
        return row
    cells = dict(row.cells)
    if "duration" not in cells:
        cells["duration"] = f"{_parse_seconds(cells['end'], fps) - _parse_seconds(cells['time'], fps):.9f}"
    if is_marker_export and 0 <= parse_duration(cells["duration"], fps) <= _MAX_POINT_MARKER_FRAMES / fps:
        del cells["duration"]
    return replace(row, cells=cells)


def _parse_seconds(text: str, fps: Fraction) -> float:
    """Return a time of any form as seconds from the zero of its own clock."""
    wall_time = parse_wall_time(text)
    return wall_time.local_seconds if wall_time and wall_time.has_date else parse_duration(text, fps)


def _iter_decimal_mark_errors(rows: Sequence[RawEvent]) -> Iterator[ParseError]:
    """Yield an error for each time such as 1,500 if the file's other numbers have the other decimal mark."""
    ambiguous_rows = [(row, match) for row in rows if (match := _AMBIGUOUS_NUMBER.fullmatch(row.cells.get("time", "")))]
    if not ambiguous_rows:
        return
    numbers = (row.cells.get(field_name, "") for row in rows for field_name in ("time", "trauma"))
    decimal_marks = {match["mark"] for text in numbers if (match := _UNAMBIGUOUS_DECIMAL.fullmatch(text))}
    for row, match in ambiguous_rows:
        if decimal_marks and match["mark"] not in decimal_marks:
            message = f"{match[0]} could mean thousands or a fraction. Use one decimal mark and no thousands separator."
            yield ParseError(Diagnostic(message), row.location)


def _add_scaling_advice(errors: Sequence[ParseError], options: EventReadOptions) -> list[ParseError]:
    """Return `errors` with advice to scale a column with the `field` option, once for each field that it may fix."""
    field_option = OptionName("field")
    trauma_mapping = next((mapping for mapping in options.field_mappings if mapping.name == "trauma"), None)
    if trauma_mapping and not trauma_mapping.input_range and any(error.message.field == "trauma" for error in errors):
        advice = (
            t"if the trauma column has its own range, add it: {field_option} trauma={trauma_mapping.column}:0..100."
        )
        return [*errors, ParseError(Diagnostic(advice))]
    remaining_fields = set(FRACTION_FIELDS)
    advised_errors = []
    for message, location in errors:
        if message.code == "out_of_range" and message.field in remaining_fields:
            remaining_fields.remove(message.field)
            hint = t"To rescale a column of an event file, add {field_option} {message.field}=COLUMN:LOW..HIGH."
            message = Diagnostic(message, hint=hint)
        advised_errors.append(ParseError(message, location))
    return advised_errors
