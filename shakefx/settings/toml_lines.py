"""Find the line of a TOML key for an error message, since no TOML library records positions.

Each function returns a line number from 1, or None if the file is written in an unusual style.
"""

import re
from pathlib import Path


def find_section_line(text: str, section_index: int) -> int | None:
    line_numbers = _find_lines(text, r"^\s*\[\[\s*sections\s*\]\]")
    return line_numbers[section_index] if section_index < len(line_numbers) else None


def find_kind_line(text: str, kind: str) -> int | None:
    name = re.escape(kind)
    return next(iter(_find_lines(text, rf"^\s*(\[\s*kinds\.{name}\s*\]|(kinds\.)?{name}\s*[.=])")), None)


def find_key_line(text: str, key: str, table_line_number: int | None) -> int | None:
    """Return the first line from that of its table that assigns `key`, or else the table's line."""
    if table_line_number is None:
        return None
    key_pattern = "[-_]".join(map(re.escape, re.split("[-_]", key)))
    line_numbers = _find_lines(text, rf"^[^#]*(?<![\w-]){key_pattern}\s*=")
    return next((number for number in line_numbers if number >= table_line_number), table_line_number)


def format_location(path: Path, line_number: int | None) -> str:
    return f"{path}, line {line_number}" if line_number else str(path)


def _find_lines(text: str, pattern: str) -> list[int]:
    return [number for number, line in enumerate(text.split("\n"), 1) if re.search(pattern, line)]
