"""Read Premiere Pro's marker CSV, which is tab-separated: name, description, in, out, duration and type."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from shakefx.events.delimited_text import HEADER_SEARCH_LENGTH, HEADER_SEARCH_RECORDS, Record, iter_tsv_records
from shakefx.events.rows import ParsedEventFile, add_frame_suffix
from shakefx.settings.timecode import Timecode

FORMAT_NAME = "Premiere markers"
_ENGLISH_HEADER = ["marker name", "description", "in", "out"]
_USED_COLUMN_COUNT = 5
_MAX_DESCRIPTION_LENGTH = 1000


def can_parse(text: str) -> bool:
    return _find_header_line(text) is not None


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile(FORMAT_NAME, is_marker_export=True)
    header_line = _find_header_line(text) or 0
    column_names = next((cells for line_number, cells in iter_tsv_records(text) if line_number == header_line), [])
    if not is_header(column_names) and set(_ENGLISH_HEADER) <= {name.lower() for name in column_names}:
        event_file.add_error("the columns have been reordered. Export the markers from Premiere again.")
        return event_file
    for record in _iter_marker_records(text, header_line):
        if not is_header(record.cells):  # concatenated files repeat it
            _add_marker(event_file, record)
    return event_file


def parse_csv_records(records: Iterable[Record]) -> ParsedEventFile:
    """Read the records after the header of an export that a spreadsheet has saved with another delimiter."""
    event_file = ParsedEventFile(FORMAT_NAME, is_marker_export=True)
    for record in records:
        if not _is_comment(record.cells):
            _add_marker(event_file, record)
    return event_file


def is_header(cells: Sequence[str]) -> bool:
    return [cell.lower() for cell in cells[: len(_ENGLISH_HEADER)]] == _ENGLISH_HEADER


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _add_marker(event_file: ParsedEventFile, record: Record) -> None:
    name, description, in_point, out_point, duration, *_ = record.cells + [""] * _USED_COLUMN_COUNT
    times = {"time": in_point, "end": out_point, "length": duration}
    # Times are in the timeline's display format, which may be frames.
    cells = {field_name: add_frame_suffix(time) for field_name, time in times.items() if time}
    event_file.add_line(record.line_number, cells, [name, description])


def _find_header_line(text: str) -> int | None:
    """Return the header's line number. A localized header is recognized by the timecodes below it."""
    prefix = text[:HEADER_SEARCH_LENGTH]
    for line_number, cells in islice(iter_tsv_records(prefix), HEADER_SEARCH_RECORDS):
        if is_header(cells):
            return line_number
    line_number, column_names = next(iter_tsv_records(prefix), (0, []))
    _, first_marker_cells = next(_iter_marker_records(prefix, line_number), (0, []))
    if len(column_names) >= _USED_COLUMN_COUNT and _has_timecodes(first_marker_cells):
        return None if _has_timecodes(column_names) else line_number
    return None


def _has_timecodes(cells: Sequence[str]) -> bool:
    return len(cells) >= _USED_COLUMN_COUNT and all(map(Timecode.try_parse, cells[2:_USED_COLUMN_COUNT]))


def _iter_marker_records(text: str, header_line: int) -> Iterator[Record]:
    """Yield the records after `header_line`, joining the lines of a multiline description, which is not quoted."""
    pending_cells: list[str] = []  # of a record that has not reached its times yet
    line_number = header_line
    for line_number, cells in iter_tsv_records(text):
        if line_number <= header_line or (not pending_cells and _is_comment(cells)):
            continue
        if pending_cells:
            joined_cell = f"{pending_cells[-1]} {cells[0]}".strip()[:_MAX_DESCRIPTION_LENGTH]
            cells = [*pending_cells[:-1], joined_cell, *cells[1:]]
        pending_cells = cells if len(cells) <= 2 else []
        if not pending_cells:
            yield Record(line_number, cells)
    if pending_cells:
        yield Record(line_number, pending_cells)
