"""Read the markers of an OpenTimelineIO timeline, of its tracks and of its clips."""

import json
from typing import Any

from shakefx.events.rows import SNIFF_LENGTH, ParsedEventFile


def can_parse(text: str) -> bool:
    return text.lstrip().startswith("{") and '"OTIO_SCHEMA"' in text[:SNIFF_LENGTH]


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("OpenTimelineIO", is_marker_export=True)
    try:
        import opentimelineio as otio
    except ImportError:
        event_file.add_error("this format needs 'pip install opentimelineio'. Or export the markers as EDL or XML.")
        return event_file
    try:
        downgraded_text = json.dumps(json.loads(text, object_hook=_downgrade_marker))
        _collect_markers(otio.core.deserialize_json_from_string(downgraded_text).tracks, event_file)
    except otio.exceptions.UnsupportedSchemaError:
        event_file.add_error(
            f"this file is from a newer OpenTimelineIO than {otio.__version__}. "
            "Upgrade that package, or export the markers as EDL or XML."
        )
    except otio.exceptions.OTIOError, ValueError, KeyError, TypeError, AttributeError, RuntimeError:
        event_file.add_error("expected one valid OpenTimelineIO timeline. Export it again.")
    return event_file


def _downgrade_marker(members: dict[str, Any]) -> dict[str, Any]:
    """Convert a Marker.3, whose color is an object, to the Marker.2 that every release of the library reads."""
    if members.get("OTIO_SCHEMA") != "Marker.3":
        return members
    color_name = (members.get("color") or {}).get("name") or ""
    return members | {"OTIO_SCHEMA": "Marker.2", "color": color_name.upper()}


def _collect_markers(stack: Any, event_file: ParsedEventFile) -> None:
    visible_markers = {}  # by time and name, since a clip's video and audio both have its markers
    hidden_marker_names = []
    for item in (stack, *stack.find_children()):
        for marker in getattr(item, "markers", ()):
            local_time = marker.marked_range.start_time
            if not _is_visible(local_time, item, stack):
                hidden_marker_names.append(marker.name)
                continue
            seconds = round(item.transformed_time(local_time, stack).to_seconds(), 6)
            visible_markers[seconds, marker.name] = marker
    for (seconds, name), marker in visible_markers.items():
        note = marker.comment or str(marker.metadata.get("Resolve_OTIO", {}).get("Note", ""))
        event_file.add_marker(seconds, marker.marked_range.duration.to_seconds(), [name, note], str(marker.color))
    event_file.warn_of_skipped_markers(hidden_marker_names)


def _is_visible(local_time: Any, item: Any, stack: Any) -> bool:
    """Check that neither `item` nor an ancestor below `stack` is disabled, or trimmed to exclude `local_time`."""
    while item is not stack:
        is_trimmed_out = item.source_range and not item.source_range.contains(local_time)
        if is_trimmed_out or not item.enabled:
            return False
        local_time = item.transformed_time(local_time, item.parent())
        item = item.parent()
    return True
