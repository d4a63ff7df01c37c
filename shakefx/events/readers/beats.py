"""Read a beat tracker's output: time, beat number within the bar, and optionally the bar number."""

from collections.abc import Sequence
from itertools import dropwhile, pairwise

from shakefx.events.readers.csv_dialect import TIME_LIKE, parse_headerless_records
from shakefx.events.rows import ParsedEventFile

_MIN_BEAT_COUNT = 3
_MAX_BEATS_PER_BAR = 12
_MAX_NUMBER_DIGITS = 5


def can_parse(text: str) -> bool:
    rows = [_strip_trailing_empty_cells(record.cells) for record in parse_headerless_records(text)]
    if len(rows) < _MIN_BEAT_COUNT:
        return False
    if not all(len(cells) in (2, 3) and TIME_LIKE.fullmatch(cells[0]) for cells in rows):
        return False
    if not all(cell.isdecimal() and len(cell) <= _MAX_NUMBER_DIGITS for cells in rows for cell in cells[1:]):
        return False
    beat_numbers = [int(cells[1]) for cells in rows]
    is_consecutive = all(current in (1, previous + 1) for previous, current in pairwise(beat_numbers))
    return is_consecutive and 1 < max(beat_numbers) <= _MAX_BEATS_PER_BAR


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("a beat list", is_marker_export=True)
    for line_number, (time, beat_number, *_) in parse_headerless_records(text):
        event_file.add_line(line_number, {"time": time}, ["downbeat" if int(beat_number) == 1 else "beat"])
    return event_file


def _strip_trailing_empty_cells(cells: Sequence[str]) -> list[str]:
    """Remove the padding that a spreadsheet adds to a row."""
    return list(dropwhile(lambda cell: not cell, reversed(cells)))[::-1]
