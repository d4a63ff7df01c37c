"""Read JSON and JSON Lines, with one object for each event."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from shakefx.events.columns import ColumnMapping
from shakefx.events.row_filter import RowFilter
from shakefx.events.rows import MAX_EVENTS, SNIFF_LENGTH, ParsedEventFile, SourceLocation, make_event_limit_error
from shakefx.settings.event_options import EventReadOptions

_FORMAT_NAME = "JSON"
_JSON_START = re.compile(r"(\s*(#|//).*\n)*+\s*(\{|\[\s*[\[{\]\"\d]|\[\s*\Z)")
_WHITESPACE_AND_COMMENTS = re.compile(r"(?:\s+|(?:#|//).*)*+")
_FORMAT_ADVICE = 'Write a list of objects, like [{"time": 1.5, "trauma": 0.7}].'
# Checked before parsing, to bound memory use.
_MAX_CONTAINERS = 10 * MAX_EVENTS
_MAX_COMMAS = 30 * MAX_EVENTS
_MAX_FLATTENED_DEPTH = 6
_MAX_FLATTENED_LIST_ITEMS = 8


def can_parse(text: str) -> bool:
    return bool(_JSON_START.match(text.lstrip()[:SNIFF_LENGTH]))


def find_value_start(text: str, offset: int = 0) -> int:
    """Return the offset after any whitespace and comments at `offset`."""
    match = _WHITESPACE_AND_COMMENTS.match(text, offset)
    return match.end() if match else offset


def parse_file(text: str, options: EventReadOptions) -> ParsedEventFile:
    if text.count("{") + text.count("[") > _MAX_CONTAINERS or text.count(",") > _MAX_COMMAS:
        raise make_event_limit_error()
    try:
        located_values = list(islice(_iter_top_level_values(text), MAX_EVENTS + 1))
    except json.JSONDecodeError as error:
        return _make_invalid_file(f"not valid JSON ({error.msg}).", SourceLocation.from_line(error.lineno))
    except RecursionError:
        return _make_invalid_file("the JSON is nested too deeply.")
    if len(located_values) == 1:
        _, document = located_values[0]
        if isinstance(document, dict):
            document = _unwrap_event_list(document, options)
        if isinstance(document, list):
            located_items = ((SourceLocation("event", number), item) for number, item in enumerate(document, 1))
            return parse_objects(located_items, options)
    return parse_objects(located_values, options)


def parse_objects(objects: Iterable[tuple[SourceLocation, object]], options: EventReadOptions) -> ParsedEventFile:
    """Convert decoded values to rows. Each value must be a mapping from column names to values."""
    event_file = ParsedEventFile(_FORMAT_NAME, is_native=True)
    row_filter = RowFilter(event_file, options)
    max_depth = _MAX_FLATTENED_DEPTH if options.field or options.where else 0
    for location, item in objects:
        if not isinstance(item, Mapping):
            event_file.add_error(f"this is not an object. {_FORMAT_ADVICE}", location)
            continue
        cells = dict(_flatten_object(item, "", max_depth))
        column_names = list(cells)
        values = list(cells.values())
        if not row_filter.is_selected(column_names, values):
            continue
        mapping = row_filter.map_columns(column_names, location)
        if mapping.is_track_table:
            break
        if mapping.has_time:
            event_file.add_row(mapping.build_row(location, values))
    row_filter.finish()
    return event_file


def _make_invalid_file(message: str, location: SourceLocation | None = None) -> ParsedEventFile:
    event_file = ParsedEventFile(_FORMAT_NAME, is_native=True)
    event_file.add_error(f"{message} {_FORMAT_ADVICE}", location)
    return event_file


def _unwrap_event_list(document: dict[str, object], options: EventReadOptions) -> object:
    """Return the member "events", or else the only list of objects, or else `document`, which is then one event."""
    for key, value in document.items():
        if key.strip().lower() == "events":
            return value
    object_lists = [
        value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    is_single_event = ColumnMapping(list(document), options.field_mappings).has_time
    return object_lists[0] if len(object_lists) == 1 and not is_single_event else document


def _flatten_object(item: Mapping[Any, object], prefix: str, max_depth: int) -> Iterator[tuple[str, str]]:
    """Yield column names and cells. A nested value gets a dotted name, such as hit.angle or targets.0."""
    for key, value in item.items():
        if max_depth and isinstance(value, list):
            value = dict(enumerate(value[:_MAX_FLATTENED_LIST_ITEMS]))
        if max_depth and isinstance(value, Mapping):
            yield from _flatten_object(value, f"{prefix}{key}.", max_depth - 1)
        else:
            yield f"{prefix}{key}", _format_cell(value)


def _format_cell(value: object) -> str:
    text = "" if value is None else str(value).strip()
    if isinstance(value, float) and re.search(r"\.\d{3}$", text):
        return f"{text}0"  # with a fourth decimal, the point in 516.667 cannot be a thousands separator
    return text


def _iter_top_level_values(text: str) -> Iterator[tuple[SourceLocation, object]]:
    """Yield one value for JSON, or many for JSON Lines."""
    decoder = json.JSONDecoder(parse_float=float, parse_int=str, parse_constant=str)
    line_number = 1
    end_offset = 0
    while (start_offset := find_value_start(text, end_offset)) < len(text):
        line_number += text.count("\n", end_offset, start_offset)
        value, end_offset = decoder.raw_decode(text, start_offset)
        yield SourceLocation.from_line(line_number), value
        line_number += text.count("\n", start_offset, end_offset)
