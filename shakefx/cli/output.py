"""Print results to stdout, and notes, warnings and errors to stderr."""

import dataclasses
import json
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import click

from shakefx.formatting import replace_unprintable


def print_stdout(text: str) -> None:
    click.echo(_sanitize_text(text))


def print_stderr(text: str) -> None:
    with suppress(OSError):  # a render continues after its terminal has closed
        print(_sanitize_text(text), file=sys.stderr)


def _sanitize_text(text: str) -> str:
    """Replace control characters, so that a file name or label cannot send escape sequences to the terminal."""
    return replace_unprintable(text, "?", allowed="\n")


def print_diagnostics(notes: Iterable[str], warnings: Iterable[str], quiet: bool) -> None:
    if not quiet:
        for note in notes:
            print_stderr(note)
    for warning in warnings:
        print_stderr(f"Warning: {warning}")


def print_json(value: object) -> None:
    click.echo(json.dumps(value, default=_to_json_value, indent=2))


def _to_json_value(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    return str(value)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. They are never wrapped or truncated, so that logs can be searched."""
    table = [header]
    for row in rows:
        table.append([" ".join(str(cell).split()) for cell in row])
    column_widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, cells, column_widths, strict=True)).rstrip() for cells in table]
    print_stdout("\n".join(lines))
