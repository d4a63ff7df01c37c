"""Read Audacity's labels: start, end and text, with tabs and no header."""

import re
from collections.abc import Iterator

from shakefx.events.delimited_text import Record, iter_tsv_records
from shakefx.events.rows import ParsedEventFile

_SECONDS = re.compile(r"\d{1,9}([.,]\d{1,20})?")
_SIX_DECIMALS = re.compile(r"\d+[.,]\d{6}")


def can_parse(text: str) -> bool:
    """Require a line that only Audacity would write, since a table of time and trauma has the same shape."""
    has_audacity_line = False
    for _, cells in _iter_label_records(text):
        times = cells[:2]
        labels = cells[2:]
        if len(times) < 2 or not all(map(_SECONDS.fullmatch, times)):
            return False
        start, end = (float(time.replace(",", ".")) for time in times)
        if end < start:
            return False
        if all(map(_SIX_DECIMALS.fullmatch, times)) or (labels and end > 1):
            has_audacity_line = True
    return has_audacity_line


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("Audacity labels", is_marker_export=True)
    for line_number, (start, end, *labels) in _iter_label_records(text):
        event_file.add_line(line_number, {"time": start, "end": end}, labels)
    return event_file


def _iter_label_records(text: str) -> Iterator[Record]:
    for line_number, cells in iter_tsv_records(text):
        if not cells[0].startswith(("\\", "#")):  # a label's frequency range, or a comment
            yield Record(line_number, [cell for cell in cells if cell])
