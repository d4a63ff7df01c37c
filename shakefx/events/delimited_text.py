"""Split delimited text into cells, and quote cells for writing. Nothing here depends on what the columns mean."""

import csv
import io
import re
from collections.abc import Iterator
from typing import NamedTuple

from shakefx.events.rows import MAX_EVENTS, make_event_limit_error
from shakefx.fileio.text import strip_invisible

# A spreadsheet's error value, such as #DIV/0!, #N/A or ####, does not start a comment.
_COMMENT = re.compile(r'[" \t]*#(?!([A-Z][A-Z/0]+[!?]|N/[AD]|NV)"?[,;\t\n]|#+"?[,;\t]"?\w)')
# A leading apostrophe keeps a spreadsheet from evaluating a cell as a formula.
_ESCAPED_FORMULA = re.compile(r"'+[-=+@#\d]")
_NEEDS_FORMULA_ESCAPE = re.compile(r"(?![-+][\d.,]+(e[-+]?\d+)?$)'*[-=+@#]|'+\d")
_TSV_CELL = re.compile(r'(?:"(?P<quoted>(?:[^"\t]|"")*+)"|(?P<unquoted>[^\t\n]*))(?P<terminator>[\t\n]|\Z)')
_MAX_RECORDS = 2 * MAX_EVENTS
HEADER_SEARCH_LENGTH = 200_000  # characters
HEADER_SEARCH_RECORDS = 500


class Record(NamedTuple):
    line_number: int  # of its last line, since a quoted cell may span several
    cells: list[str]


def find_comment_lines(text: str) -> dict[int, str]:
    """Return the lines that start with "#", by line number."""
    return {line_number: line for line_number, line in enumerate(io.StringIO(text), 1) if _COMMENT.match(line)}


def iter_csv_records(text: str, delimiter: str, comment_lines: dict[int, str]) -> Iterator[Record]:
    """Yield the non-empty records, with their cells stripped and unescaped. Raise csv.Error for an unclosed quote.

    The lines in `comment_lines` are skipped. One that turns out to be inside a quoted cell is removed from it instead.
    """
    line_number = 0
    is_inside_record = False

    def iter_data_lines() -> Iterator[str]:
        nonlocal line_number, is_inside_record
        for line_number, line in enumerate(io.StringIO(text), 1):
            if is_inside_record or line_number not in comment_lines:
                comment_lines.pop(line_number, None)
                is_inside_record = True
                yield line.strip() + "\n" if delimiter == " " else line

    record_count = 0
    for raw_cells in csv.reader(iter_data_lines(), delimiter=delimiter, skipinitialspace=delimiter != "\t"):
        is_inside_record = False
        if any("\n" in cell and _contains_data_row(cell, delimiter) for cell in raw_cells):
            raise csv.Error
        cells = [strip_invisible(cell) for cell in raw_cells]
        if not any(cells) or cells[0].lower().startswith("sep="):
            continue
        record_count += 1
        if record_count > _MAX_RECORDS:
            raise make_event_limit_error()
        yield Record(line_number, [cell.removeprefix("'") if _ESCAPED_FORMULA.match(cell) else cell for cell in cells])


def iter_tsv_records(text: str) -> Iterator[Record]:
    """Yield the non-empty records of a tab-separated export.

    The programs that write these quote nothing, so a cell may start with a literal quotation mark or "#". Only a cell
    that is quoted as a whole is unquoted, since a spreadsheet has saved that one.
    """
    line_number = 1
    cells = []
    for match in _TSV_CELL.finditer(text):
        cell = match["unquoted"] if match["quoted"] is None else match["quoted"].replace('""', '"')
        cells.append(strip_invisible(cell))
        line_number += cell.count("\n")
        if match["terminator"] != "\t":
            if any(cells):
                yield Record(line_number, cells)
            line_number += 1
            cells = []


def split_csv_line(line: str, delimiter: str) -> list[str]:
    """Split one line into unquoted cells, without skipping or unescaping anything."""
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))


def split_verbatim(record_text: str, delimiter: str) -> list[str]:
    """Split one CSV record into cells that keep their quotes and spaces, so that it can be written back."""
    delimiter_character = re.escape(delimiter)
    separator = delimiter_character + ("+" if delimiter == " " else "")
    cell_pattern = rf'(?:^|{separator})( *"(?:[^"]|"")*" *(?={separator}|$)|[^{delimiter_character}]*)'
    if record_text.startswith(delimiter):
        record_text = f"\0{record_text}"  # a placeholder, without which the pattern would lose the empty first cell
    return [cell.replace("\0", "") for cell in re.findall(cell_pattern, record_text)]


def quote_cell(text: str, delimiter: str) -> str:
    """Quote `text` if CSV requires it."""
    if any(character in text for character in ('"', "\r", "\n", delimiter)):
        return '"' + text.replace('"', '""') + '"'
    return text


def escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text`. `iter_csv_records` removes it again."""
    return f"'{text}" if _NEEDS_FORMULA_ESCAPE.match(text) else text


def _contains_data_row(cell: str, delimiter: str) -> bool:
    """Check whether a line inside a quoted cell starts like a row, which means that the closing quote is missing."""
    delimiter_character = re.escape(delimiter)
    return bool(re.search(rf"\n\s*\d[\d.:]*{delimiter_character}[\d{delimiter_character}]", cell))
