"""Read DaVinci Resolve's marker EDL: for each marker, an edit line with four timecodes, then a line of details."""

import re
from itertools import chain, pairwise

from shakefx.events.rows import SNIFF_LENGTH, ParsedEventFile, SourceLocation
from shakefx.formatting import format_count

TIMECODE_PATTERN = r"\d\d[:;]\d\d[:;]\d\d[:;]\d{2,3}"
EDIT_LINE = re.compile(
    rf"^[ \t]*\d+[ \t][^\n]{{0,200}}?{TIMECODE_PATTERN}\s+{TIMECODE_PATTERN}"
    rf"\s+(?P<record_in>{TIMECODE_PATTERN})\s+(?P<record_out>{TIMECODE_PATTERN})",
    re.MULTILINE,
)
_MARKER_DETAILS = re.compile(r"(.*?)\|C:(?:ResolveColor)?(\w*)\s*\|M:(.*?)\|D:(\d+)", re.DOTALL)
_MAX_DETAILS_LENGTH = 4000  # characters


def can_parse(text: str) -> bool:
    prefix = text.lstrip()[:SNIFF_LENGTH]
    return bool(re.match(r"TITLE:.*\s+FCM:|FCM:", prefix) or ("|M:" in prefix and EDIT_LINE.search(prefix)))


def get_timecode_separator(text: str) -> str:
    """Return ";" if the EDL's frame code mode (FCM) is drop-frame, or else ":"."""
    return ";" if re.search(r"^FCM:\s*DROP", text[:SNIFF_LENGTH], re.MULTILINE) else ":"


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("Resolve markers", is_marker_export=True)
    separator = get_timecode_separator(text)
    line_number = 1
    previous_offset = 0
    for edit, next_edit in pairwise(chain(EDIT_LINE.finditer(text), [None])):
        assert edit
        line_number += text.count("\n", previous_offset, edit.start())
        previous_offset = edit.start()
        details_text = text[edit.end() : next_edit.start() if next_edit else None]
        if not (details := _MARKER_DETAILS.match(details_text[:_MAX_DETAILS_LENGTH])):
            event_file.add_error(
                "this is a cut, not a marker. Export with Timeline Markers to EDL.",
                SourceLocation.from_line(line_number),
            )
            continue
        note, color, name, frame_count = (part.strip() for part in details.groups())
        cells = {
            "time": edit["record_in"].replace(":", separator),
            "end": edit["record_out"].replace(":", separator),
            "duration": f"{frame_count}f",
            "length": f"{frame_count}f",
            "colour": color,
        }
        event_file.add_line(line_number, cells, [name, note])
    skipped_count = len(re.findall(r"\|D:\d", text)) - len(event_file.rows)
    if skipped_count > 0:
        event_file.warnings.append(
            f"Skipped {format_count(skipped_count, 'marker')} with no preceding line of four timecodes."
        )
    return event_file
