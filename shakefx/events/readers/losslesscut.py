"""Read LosslessCut's segments: its JSON5 project file, or a CSV of start, end and label with no header."""

import re
from itertools import pairwise

from shakefx.events.readers.csv_dialect import TIME_LIKE, parse_headerless_records
from shakefx.events.rows import ParsedEventFile, RawEvent, SourceLocation
from shakefx.settings.timecode import VALIDATION_FPS, parse_duration

_PROJECT_START = re.compile(r"""(\s*//.*\n)*+\s*\{(?s:.{0,2000}?)\bcutSegments["']?\s*:""")
_MAX_PROJECT_LENGTH = 1_000_000  # characters: about 10,000 segments. The JSON5 parser is slow.


def can_parse(text: str) -> bool:
    return bool(_PROJECT_START.match(text)) or _is_segment_csv(text)


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("LosslessCut segments", is_marker_export=True)
    if _PROJECT_START.match(text):
        _parse_project(text, event_file)
    else:
        for line_number, (start, end, name, *_) in parse_headerless_records(text):
            event_file.add_row(_make_row(SourceLocation.from_line(line_number), start, end, name))
    return event_file


def _is_segment_csv(text: str) -> bool:
    """Require a second column that can only be end times, since a table of time, trauma and label has this shape."""
    rows = [record.cells for record in parse_headerless_records(text)]
    if not rows or any(len(cells) < 3 or TIME_LIKE.fullmatch(cells[2]) for cells in rows):
        return False
    try:
        segments = sorted(
            (parse_duration(start, VALIDATION_FPS), parse_duration(end, VALIDATION_FPS))
            for start, end, *_ in rows
            if end
        )
    except ValueError:
        return False
    if not segments or any(end <= start for start, end in segments) or all(end <= 1 for _, end in segments):
        return False
    could_be_percentages = all(cells[1].isdigit() for cells in rows if cells[1])
    is_disjoint = len(segments) > 1 and all(end <= next_start for (_, end), (next_start, _) in pairwise(segments))
    return is_disjoint or not could_be_percentages


def _parse_project(text: str, event_file: ParsedEventFile) -> None:
    import json5  # slow to import, and seldom needed

    if len(text) > _MAX_PROJECT_LENGTH:
        event_file.add_error(
            f"the project exceeds the limit of {_MAX_PROJECT_LENGTH:,} characters. Export the segments as CSV."
        )
        return
    try:
        segments = json5.loads(text).get("cutSegments")
    except (ValueError, RecursionError) as error:
        event_file.add_error(f"not valid JSON5 ({error}). Save the project again in LosslessCut.")
        return
    if not isinstance(segments, list) or not all(isinstance(segment, dict) for segment in segments):
        event_file.add_error("cutSegments is not a list of objects. Save the project again in LosslessCut.")
        return
    for segment_number, segment in enumerate(segments, 1):
        start = str(segment.get("start") or 0)
        end = str(segment.get("end") or "")
        name = str(segment.get("name") or "").strip()
        event_file.add_row(_make_row(SourceLocation("segment", segment_number), start, end, name))


def _make_row(location: SourceLocation, start: str, end: str, name: str) -> RawEvent:
    cells = {field_name: text for field_name, text in (("time", start), ("end", end)) if text}
    return RawEvent(location, cells, [name] if name else [])
