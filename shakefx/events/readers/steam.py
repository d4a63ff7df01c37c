"""Read the timeline file of a Steam recording, whose times are in milliseconds."""

import json
import re

from shakefx.events.readers import json_events
from shakefx.events.rows import ParsedEventFile, RawEvent, SourceLocation

_REQUIRED_KEYS = ("daterecorded", "entries")
_HIT_ENTRY_TYPES = ("event", "usermarker")


def can_parse(text: str) -> bool:
    return json_events.can_parse(text) and all(re.search(rf'"{key}"\s*:', text) for key in _REQUIRED_KEYS)


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("a Steam timeline", is_marker_export=True)
    try:
        document = json.loads(text[json_events.find_value_start(text) :])
        entries = [dict(entry) for entry in document["entries"]]
    except ValueError, KeyError, TypeError, RecursionError:
        event_file.add_error("not a valid Steam timeline. Copy the file from Steam's recordings again.")
        return event_file
    for entry_number, entry in enumerate(entries, 1):
        if entry.get("type") in _HIT_ENTRY_TYPES:
            # An entry's duration is that of an activity, such as healing, not of a shake.
            cells = {"time": f"{entry.get('time')}ms"}
            labels = [str(label) for label in (entry.get("title"), entry.get("description")) if label]
            event_file.add_row(RawEvent(SourceLocation("entry", entry_number), cells, labels))
    return event_file
