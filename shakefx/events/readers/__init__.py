"""Detect the format of an event file from its content, and pass it to the reader for that format."""

from dataclasses import replace
from typing import Protocol

from shakefx.errors import ShakefxError
from shakefx.events.readers import (
    audacity,
    avid,
    beats,
    csv_events,
    edl_locators,
    infowriter,
    json_events,
    losslesscut,
    otio,
    premiere_csv,
    premiere_text,
    resolve_edl,
    steam,
    timestamp_list,
    twitch,
    xml_dispatch,
)
from shakefx.events.rows import MAX_EVENTS, ParsedEventFile, make_event_limit_error
from shakefx.fileio.text import decode_text, normalize_text
from shakefx.settings.event_options import EventReadOptions

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # ZIP for .xlsx and .ods, and OLE2 for .xls
_MAX_LINES = 6 * MAX_EVENTS  # above a spreadsheet's row limit, since spreadsheets also save empty rows


class EventReader(Protocol):
    """A module that reads one format. `text` has only LF line endings."""

    def can_parse(self, text: str) -> bool: ...

    def parse_file(self, text: str) -> ParsedEventFile: ...


# The first that can parse a file is used. Any other file is JSON or CSV, whose columns the user can map.
_READERS: tuple[EventReader, ...] = (
    xml_dispatch,
    otio,
    steam,
    edl_locators,
    resolve_edl,
    infowriter,
    premiere_text,
    premiere_csv,
    avid,
    audacity,
    twitch,
    losslesscut,
    beats,
    timestamp_list,
)


def parse_event_file(data: bytes, file_name: str, options: EventReadOptions) -> ParsedEventFile:
    """Parse a file of any supported format. Errors in its rows are returned in the result, and not raised."""
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise ShakefxError(f"{file_name} is a workbook. In your spreadsheet, use Save As or Export, and choose CSV.")
    text, codec = decode_text(data, file_name)
    text = normalize_text(text)
    if not text.strip():
        raise ShakefxError(f"{file_name} is empty. Write the header 'time,trauma', then one line for each hit.")
    if text.count("\n") > _MAX_LINES and not json_events.can_parse(text):
        raise make_event_limit_error()
    for reader in _READERS:
        if reader.can_parse(text):
            return reader.parse_file(text)
    if json_events.can_parse(text):
        return json_events.parse_file(text, options)
    return replace(csv_events.parse_file(text, options), encoding=codec.encoding)
