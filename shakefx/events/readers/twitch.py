"""Read Twitch's stream markers, which have no header: time, role, user and description."""

import re
from collections.abc import Sequence

from shakefx.events.readers.csv_dialect import parse_headerless_records
from shakefx.events.rows import SNIFF_LENGTH, ParsedEventFile

_ROLES = ("broadcaster", "editor", "moderator", "streamer")
_SNIFFED_RECORD_COUNT = 3


def can_parse(text: str) -> bool:
    records = parse_headerless_records(text[:SNIFF_LENGTH])[:_SNIFFED_RECORD_COUNT]
    return bool(records) and all(_is_marker(record.cells) for record in records)


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("Twitch markers", is_marker_export=True)
    for line_number, cells in parse_headerless_records(text):
        description = ", ".join(filter(None, cells[3:]))
        event_file.add_line(line_number, {"time": cells[0]}, [description])
    return event_file


def _is_marker(cells: Sequence[str]) -> bool:
    return len(cells) >= 3 and bool(re.fullmatch(r"\d+:\d\d:\d\d", cells[0])) and cells[1].lower() in _ROLES
