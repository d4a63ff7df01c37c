"""Read our own CSV format, and the CSV exports of DaVinci Resolve and REAPER."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum

from shakefx.events.columns import HEADERLESS_COLUMNS, ColumnMapping
from shakefx.events.delimited_text import Record, find_comment_lines, iter_csv_records, split_csv_line
from shakefx.events.readers import premiere_csv
from shakefx.events.readers.csv_dialect import TIME_LIKE, detect_dialect
from shakefx.events.row_filter import RowFilter
from shakefx.events.rows import ParsedEventFile, SourceLocation
from shakefx.settings.event_options import EventReadOptions

_FORMAT_NAME = "table"
_RESOLVE_COLUMNS = {"reel", "record out", "record duration", "source in"}  # any one of these, with "record in"
_REAPER_COLUMNS = {"#", "name", "start", "end", "length"}
_DATE_PREFIX = re.compile(r"\d{4}[-/.]\d")
_MEASURES_AND_BEATS = re.compile(r"\d+\.\d+\.\d+")
_MAX_HEADER_CANDIDATES = 3


class _ExportFormat(Enum):
    RESOLVE = "Resolve edit index"
    REAPER = "REAPER markers"


def parse_file(text: str, options: EventReadOptions) -> ParsedEventFile:
    event_file = ParsedEventFile(_FORMAT_NAME, is_native=True, is_csv=True)
    comment_lines = find_comment_lines(text)
    try:
        delimiter, header = detect_dialect(text, options.field_mappings)
        if header is None:
            _parse_without_header(
                event_file, list(iter_csv_records(text, delimiter, comment_lines)), delimiter, options
            )
        elif premiere_csv.is_header(header.cells):  # after a spreadsheet has changed its delimiter
            return premiere_csv.parse_csv_records(_iter_data_records(text, delimiter, header, comment_lines={}))
        else:
            comment_lines.pop(header.line_number, None)
            records = _iter_data_records(text, delimiter, header, comment_lines)
            _parse_with_header(event_file, header, records, delimiter, options)
            _warn_of_commented_rows(event_file, comment_lines, header, delimiter)
    except csv.Error:
        event_file.add_error("a quoted cell is not closed. Look for an unmatched quotation mark.")
    return event_file


def _iter_data_records(text: str, delimiter: str, header: Record, comment_lines: dict[int, str]) -> Iterator[Record]:
    """Yield the records after `header`, except its repetitions in concatenated files."""
    for record in iter_csv_records(text, delimiter, comment_lines):
        if record.line_number > header.line_number and record.cells != header.cells:
            yield record


def _detect_export_format(column_names: Sequence[str]) -> _ExportFormat | None:
    """Identify another program's export, whatever the order and case of its columns."""
    names = {" ".join(name.casefold().replace("_", " ").split()) for name in column_names}
    if {"#", "reel"} <= names or ("record in" in names and names & _RESOLVE_COLUMNS):
        return _ExportFormat.RESOLVE
    if names >= _REAPER_COLUMNS or tuple(column_names[:2]) == ("#", "Name"):
        return _ExportFormat.REAPER
    return None


def _parse_with_header(
    event_file: ParsedEventFile, header: Record, records: Iterable[Record], delimiter: str, options: EventReadOptions
) -> None:
    row_filter = RowFilter(event_file, options)
    export_format = _detect_export_format(header.cells)
    if export_format:
        event_file.format_name = export_format.value
        event_file.is_native = False
        event_file.is_csv = False
        event_file.is_marker_export = True
        mapping = ColumnMapping(header.cells, options.field_mappings)
    else:
        mapping = row_filter.map_columns(header.cells, SourceLocation.from_line(header.line_number))
    if mapping.is_track_table:
        return
    last_index = max(index for index, name in enumerate(header.cells) if name)
    for line_number, cells in records:
        location = SourceLocation.from_line(line_number)
        if not row_filter.is_selected(header.cells, cells):
            continue
        if not export_format and any(cells[last_index + 1 :]):
            # A label in the last column may contain the delimiter.
            label_parts = cells[last_index:]
            if last_index not in mapping.label_indices or any(map(TIME_LIKE.fullmatch, label_parts)):
                event_file.add_error(_describe_extra_cells(delimiter), location)
                continue
            cells = [*cells[:last_index], f"{delimiter} ".join(filter(None, label_parts))]
        row = mapping.build_row(location, cells)
        if export_format is _ExportFormat.REAPER and _MEASURES_AND_BEATS.fullmatch(row.cells.get("time", "")):
            event_file.add_error("times are in measures. Switch REAPER's ruler to seconds, and export again.", location)
        else:
            event_file.add_row(row)
    row_filter.finish()


def _warn_of_commented_rows(
    event_file: ParsedEventFile, comment_lines: Mapping[int, str], header: Record, delimiter: str
) -> None:
    """Warn of comments that look like rows: if the first column is a label, "#1 hit" may be meant as one."""
    mapping = ColumnMapping(header.cells)
    if 0 not in mapping.label_indices:
        return
    for line_number, line in comment_lines.items():
        cells = split_csv_line(line, delimiter)
        row = mapping.build_row(SourceLocation.from_line(line_number), cells)
        if line_number > header.line_number and TIME_LIKE.fullmatch(row.cells.get("time", "")):
            event_file.warnings.append(
                f"Line {line_number} starts with #, so it is a comment. For a hit, write '{cells[0]}."
            )


def _parse_without_header(
    event_file: ParsedEventFile, records: Sequence[Record], delimiter: str, options: EventReadOptions
) -> None:
    if records and not (TIME_LIKE.fullmatch(records[0].cells[0]) or _DATE_PREFIX.match(records[0].cells[0])):
        _report_invalid_header(event_file, records[:_MAX_HEADER_CANDIDATES], delimiter, options)
        return
    mapping = ColumnMapping(HEADERLESS_COLUMNS)
    for line_number, cells in records:
        location = SourceLocation.from_line(line_number)
        if any(cells[len(HEADERLESS_COLUMNS) :]) or any(map(TIME_LIKE.fullmatch, cells[2:])):
            explanation = _describe_extra_cells(delimiter).capitalize()
            event_file.add_error(f"with no header, a line is time,trauma. {explanation}", location)
        else:
            event_file.add_row(mapping.build_row(location, cells))


def _report_invalid_header(
    event_file: ParsedEventFile, records: Sequence[Record], delimiter: str, options: EventReadOptions
) -> None:
    """Report a header that has no time column. It is the widest of `records`, since the others may be titles."""
    candidates = [Record(line_number, re.split(r"[\t;,|]", delimiter.join(cells))) for line_number, cells in records]
    header = max(candidates, key=lambda record: sum(1 for name in record.cells if name))
    row_filter = RowFilter(event_file, options)
    row_filter.map_columns([name.strip(' "') for name in header.cells], SourceLocation.from_line(header.line_number))
    row_filter.finish()
    if not event_file.errors:
        event_file.add_error(
            "this is neither a hit nor a header. Remove it, or start it with # to make it a comment.",
            SourceLocation.from_line(records[0].line_number),
        )


def _describe_extra_cells(delimiter: str) -> str:
    remedy = "write decimals with a point, or separate cells with ';'" if delimiter == "," else "name every column"
    return f"there are more cells than columns: {remedy}."
