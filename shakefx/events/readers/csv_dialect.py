"""Detect the delimiter and the header of a CSV file, as any spreadsheet saves it."""

import csv
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import dropwhile, islice
from typing import NamedTuple

from shakefx.events.columns import ColumnMapping
from shakefx.events.delimited_text import (
    HEADER_SEARCH_LENGTH,
    HEADER_SEARCH_RECORDS,
    Record,
    find_comment_lines,
    iter_csv_records,
)
from shakefx.events.readers import premiere_csv
from shakefx.settings.event_options import FieldMapping

# Matches every form of time, and any number. It is for format detection, not for validation.
TIME_LIKE = re.compile(r"[-+]?[.,]?\d[\d.,:;e+-]*\s?(ms|s|f)?", re.IGNORECASE)
_TIMECODE = re.compile(r"\d+([:;]\d+){3}")
_DELIMITERS = "\t;,| "


class CsvDialect(NamedTuple):
    delimiter: str
    header: Record | None


def detect_dialect(text: str, field_mappings: Sequence[FieldMapping] = ()) -> CsvDialect:
    """Find the header: the last line before the data that names a time column, with the most known columns."""
    best_dialect = None
    best_rank = (False, 0)
    for delimiter in _DELIMITERS:
        records = iter_csv_records(text[:HEADER_SEARCH_LENGTH], delimiter, comment_lines={})
        for record in list(islice(records, HEADER_SEARCH_RECORDS)):
            if premiere_csv.is_header(record.cells):
                return CsvDialect(delimiter, record)
            if TIME_LIKE.fullmatch(record.cells[0]):
                break
            mapping = ColumnMapping(record.cells, field_mappings)
            is_comment = record.cells[0].startswith("#") and record.cells[0] != "#"
            is_prose = mapping.ignored_names and (delimiter == " " or is_comment)
            if not mapping.has_time or is_prose:
                continue
            rank = (not is_comment, len(mapping.field_columns) + len(mapping.label_indices))
            if best_dialect is None or rank > best_rank or (rank == best_rank and delimiter == best_dialect.delimiter):
                best_dialect = CsvDialect(delimiter, record)
                best_rank = rank
    return best_dialect or CsvDialect(_detect_headerless_delimiter(text), header=None)


def has_header(text: str) -> bool:
    try:
        return detect_dialect(text).header is not None
    except csv.Error:
        return False


@lru_cache(1)  # several readers call it with the same text
def parse_headerless_records(text: str) -> list[Record]:
    """Return the records after any title lines, or none if `text` has a header or is not valid CSV."""
    if has_header(text):
        return []
    try:
        records = iter_csv_records(text, _detect_headerless_delimiter(text), find_comment_lines(text))
        return list(dropwhile(_is_title, records))
    except csv.Error:
        return []


def _is_title(record: Record) -> bool:
    return not any(record.cells[1:]) and not TIME_LIKE.fullmatch(record.cells[0])


def _detect_headerless_delimiter(text: str) -> str:
    """Detect the delimiter from the first line that starts with a time."""
    lines = (line.strip() for line in text[:HEADER_SEARCH_LENGTH].split("\n"))
    first_data_line = next((line for line in lines if TIME_LIKE.match(line.lstrip('"'))), "")
    sample = _TIMECODE.sub("0", first_data_line)  # the semicolon of drop-frame timecode is not a delimiter
    for delimiter in "\t;|":
        if delimiter in sample:
            return delimiter
    has_space_between_cells = re.match(r"\S*[^\s,] +[^\s,]", sample)
    has_comma_between_cells = re.match(r"[^,]*,[^,]*,|[^,]*\.[^,]*,|[^,]*,\D", sample)  # not a decimal comma
    return " " if has_space_between_cells and not has_comma_between_cells else ","
