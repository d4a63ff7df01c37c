"""Edit a CSV event file while preserving its formatting: only the bytes of the edited cells change."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from shakefx.events.cell_format import format_number_cell, format_time_cell
from shakefx.events.columns import HEADERLESS_COLUMNS, Column, ColumnMapping
from shakefx.events.delimited_text import escape_formula, quote_cell, split_verbatim
from shakefx.events.readers.csv_dialect import detect_dialect
from shakefx.events.rows import RawEvent
from shakefx.fileio.text import decode_text
from shakefx.model import VideoInfo
from shakefx.settings.timecode import parse_duration

_LINE_WITH_ENDING = re.compile(r"[^\r\n]*(?:\r\r?\n?|\n)|[^\r\n]+")
_DECIMAL_COMMA_NUMBER = re.compile(r"[\d:]+,\d+\D{0,2}")


class RowEdit(NamedTuple):
    time: float | None  # in seconds from the first frame, or None to leave it unchanged
    cells: Mapping[str, str]  # the text that the user typed, by field name


class CsvEditor:
    def __init__(
        self, data: bytes, encoding: str, rows: Sequence[tuple[RawEvent, float]], video_info: VideoInfo
    ) -> None:
        """`rows` are those that were parsed from `data`, each with its time in seconds from the first frame."""
        text, self._codec = decode_text(data, "The event file", encoding)
        self._lines: list[str] = _LINE_WITH_ENDING.findall(text)
        self._rows = rows
        self._video_info = video_info
        self._delimiter, self._header = detect_dialect("\n".join(line.rstrip("\r\n") for line in self._lines))
        self._column_names = list(self._header.cells if self._header else HEADERLESS_COLUMNS)
        self._newline = next(filter(None, map(_get_line_ending, self._lines)), "\n")
        numbers = (row.cells.get(field_name, "") for row, _ in rows for field_name in ("time", "trauma", "duration"))
        self._decimal_mark = "," if any(map(_DECIMAL_COMMA_NUMBER.fullmatch, numbers)) else "."

    def apply_edits(self, edits: Mapping[int, RowEdit | None], new_rows: Sequence[RowEdit]) -> bytes:
        """Return the edited file. `edits` is keyed by row index, and None deletes a row. New rows go in time order."""
        added_columns = self._find_missing_columns([*filter(None, edits.values()), *new_rows])
        mapping = ColumnMapping([*self._column_names, *added_columns])
        lines = dict(enumerate(self._lines))
        for row_index, edit in edits.items():
            line_range = self._get_line_range(self._rows[row_index][0])
            record_text = "".join(self._lines[line_range.start : line_range.stop])
            lines |= dict.fromkeys(line_range, "")
            if edit:
                lines[line_range.start] = self._replace_cells(record_text, self._format_cells(edit, row_index, mapping))

        insertions: dict[int, list[str]] = defaultdict(list)  # by the index of the line that they follow
        for edit in sorted(new_rows, key=lambda edit: edit.time or 0):
            record_text = self._replace_cells("", self._format_cells(edit, None, mapping))
            insertions[self._find_insertion_line(edit.time or 0)].append(record_text)

        if added_columns and self._header:
            header_index = self._header.line_number - 1
            header_cells = dict(enumerate(added_columns, len(self._column_names)))
            lines[header_index] = self._replace_cells(self._lines[header_index], header_cells)
        elif added_columns:
            insertions[self._find_insertion_line(-math.inf)].insert(0, self._delimiter.join(mapping.column_names))
        return self._codec.encode(self._join_lines(lines, insertions))

    def _find_missing_columns(self, edits: Sequence[RowEdit]) -> list[str]:
        """Return the fields that `edits` set, and for which the file has no column."""
        mapping = ColumnMapping(self._column_names)
        existing_fields = set(mapping.field_columns)
        if mapping.label_indices:
            existing_fields.add("label")
        if "end" in mapping.field_columns:
            existing_fields.add("duration")
        edited_fields = dict.fromkeys(field_name for edit in edits for field_name, text in edit.cells.items() if text)
        return [field_name for field_name in edited_fields if field_name not in existing_fields]

    def _get_line_range(self, row: RawEvent) -> range:
        """Return the indices of the lines of `row`. A quoted cell may span several."""
        last_line_number = row.location.number or 1
        line_count = 1 + sum(value.count("\n") for value in row.raw_values)
        return range(last_line_number - line_count, last_line_number)

    def _find_insertion_line(self, seconds: float) -> int:
        """Return the index of the line that a new row at `seconds` follows, or -1 for the start of the file."""
        earlier_lines = [
            self._get_line_range(row).stop - 1 for row, row_seconds in self._rows if row_seconds <= seconds
        ]
        if earlier_lines:
            return max(earlier_lines)
        if self._header:
            return self._header.line_number - 1
        if self._rows:
            first_row, _ = self._rows[0]
            return self._get_line_range(first_row).start - 1
        return len(self._lines) - 1

    def _format_cells(self, edit: RowEdit, row_index: int | None, mapping: ColumnMapping) -> dict[int, str]:
        """Return the text of each cell that `edit` changes, by column index. `row_index` is None for a new row."""
        fps = self._video_info.fps
        cells = {}
        if edit.time is not None:
            for time_column in mapping.find_time_columns():
                cells[time_column.column_index] = self._format_time(edit.time, time_column, row_index)
        for field_name, text in edit.cells.items():
            if field_name == "label" and mapping.label_indices:
                cells[mapping.label_indices[0]] = escape_formula(text)
            elif column := mapping.field_columns.get(field_name):
                number = format_number_cell(text, fps, column_unit=column.unit, decimal_mark=self._decimal_mark)
                cells[column.column_index] = escape_formula(number)
            elif field_name in mapping.column_names:
                cells[mapping.column_names.index(field_name)] = escape_formula(text)
        end_column = mapping.field_columns.get("end")
        if end_column and (edit.time is not None or "duration" in edit.cells):
            cells[end_column.column_index] = self._format_end(edit, row_index, mapping)
        return cells

    def _format_end(self, edit: RowEdit, row_index: int | None, mapping: ColumnMapping) -> str:
        """Return the end cell. It is empty if the row has no duration, or has it only in the duration column."""
        row, start_seconds = (None, 0.0) if row_index is None else self._rows[row_index]
        if edit.time is not None:
            start_seconds = edit.time
        duration_text = edit.cells.get("duration", row.cells.get("duration", "") if row else "")
        if not duration_text:
            return ""
        duration_seconds = parse_duration(duration_text, Fraction(self._video_info.fps))
        if row and "end" not in row.cells and "duration" in mapping.field_columns:
            return ""
        return self._format_time(start_seconds + duration_seconds, mapping.field_columns["end"], row_index)

    def _format_time(self, seconds: float, column: Column, row_index: int | None) -> str:
        example, example_seconds = self._find_example_time(column.column_index, row_index)
        return format_time_cell(
            seconds,
            self._video_info,
            column_unit=column.unit,
            decimal_mark=self._decimal_mark,
            example=example,
            example_seconds=example_seconds,
        )

    def _find_example_time(self, column_index: int, row_index: int | None) -> tuple[str, float]:
        """Return a cell of this column whose format to copy, preferably from this row, and its row's time."""
        preferred_rows = [] if row_index is None else [self._rows[row_index]]
        for row, row_seconds in (*preferred_rows, *self._rows):
            if column_index < len(row.raw_values) and row.raw_values[column_index]:
                return row.raw_values[column_index], row_seconds
        column_name = self._column_names[column_index].lower()
        is_timecode = "code" in column_name or column_name == "tc"
        return ("00:00:00:00" if is_timecode else ""), 0

    def _replace_cells(self, record_text: str, replacements: Mapping[int, str]) -> str:
        """Replace cells by column index. The other cells keep their quotes and spaces, and the line its ending."""
        content = record_text.rstrip("\r\n")
        cells = split_verbatim(content, self._delimiter)
        for column_index, text in replacements.items():
            if text or column_index < len(cells):
                cells += [""] * (column_index + 1 - len(cells))
                old_cell = cells[column_index]
                indent = old_cell.removesuffix(old_cell.lstrip(" "))
                cells[column_index] = indent + quote_cell(text, self._delimiter)
        if not content and self._header:
            cells += [""] * (len(self._column_names) - len(cells))
        empty_cell = '""' if self._delimiter == " " else ""
        return self._delimiter.join(cell or empty_cell for cell in cells) + _get_line_ending(record_text)

    def _join_lines(self, lines: Mapping[int, str], insertions: Mapping[int, Iterable[str]]) -> str:
        parts: list[str] = []
        for line_index in range(-1, len(self._lines)):
            inserted_lines = [record_text + self._newline for record_text in insertions.get(line_index, ())]
            for line in filter(None, [lines.get(line_index, ""), *inserted_lines]):
                if parts and not _get_line_ending(parts[-1]):
                    parts.append(self._newline)
                parts.append(line)
        return "".join(parts)


def _get_line_ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
