"""Read the locators of an EDL, as Avid writes them: `* LOC: timecode COLOR text`."""

import re

from shakefx.events.readers.resolve_edl import EDIT_LINE, TIMECODE_PATTERN, get_timecode_separator
from shakefx.events.rows import ParsedEventFile

_LOCATOR = re.compile(
    rf"^[ \t]*\*[ \t]*LOC:[ \t]*(?P<time>{TIMECODE_PATTERN})[ \t]*(?P<color>\S*)(?P<text>.*)",
    re.IGNORECASE | re.MULTILINE,
)
_MIN_LEADER_MINUTE = 50


def can_parse(text: str) -> bool:
    has_resolve_markers = "|M:" in text
    return not has_resolve_markers and bool(_LOCATOR.search(text))


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("EDL locators", is_marker_export=True)
    separator = get_timecode_separator(text)
    for line_number, line in enumerate(text.split("\n"), 1):
        if locator := _LOCATOR.match(line):
            cells = {"time": locator["time"].replace(":", separator), "colour": locator["color"]}
            event_file.add_line(line_number, cells, [locator["text"].strip()])
    if first_edit := EDIT_LINE.search(text):
        hours, minutes, *_ = re.split("[:;]", first_edit["record_in"])
        # A timeline starts on the hour, unless it has a leader before that.
        has_leader = int(minutes) >= _MIN_LEADER_MINUTE
        event_file.start_timecode = first_edit["record_in"] if has_leader else f"{hours}:00:00:00"
    return event_file
