"""Read the log of OBS's InfoWriter plugin: a heading for each hotkey or event, then its time in the recording."""

import re
from collections.abc import Mapping, Sequence

from shakefx.events.rows import SNIFF_LENGTH, ParsedEventFile, SourceLocation
from shakefx.formatting import quote_user_text

_HEADING = re.compile(r"(HOTKEY|EVENT):", re.IGNORECASE)
# The date is absent when the plugin logs no absolute times.
_HOTKEY = re.compile(r"HOTKEY:(?P<name>.*?)(@ ?\d+[-/.]\d[^@]*)?", re.IGNORECASE)
_RECORDING_START = re.compile(r"EVENT:(START RECORDING|RECORDING SPLIT - NEW FILE)", re.IGNORECASE)
_TIME_MARKER = re.compile(
    r"(?P<time>\d+(:\d\d?){1,2}([.,]\d+)?)\s+(?P<clock>Record|Stream) Time Marker(?P<status>.*)", re.IGNORECASE
)


def can_parse(text: str) -> bool:
    lines = [line.strip() for line in text[:SNIFF_LENGTH].splitlines()]
    return any(map(_HEADING.match, lines)) and any(map(_TIME_MARKER.match, lines))


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("an OBS InfoWriter log", is_marker_export=True)
    # None after a heading that is not a hotkey. A time marker with no heading is a hotkey whose name the plugin omits.
    hotkey_name: str | None = ""
    skipped_hotkey_names = []
    recording_headings: dict[int, str] = {}  # by line number, which identifies a recording
    current_recording = 0
    recordings_with_hits = set()
    for line_number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if marker := _TIME_MARKER.match(line):
            if marker["clock"].lower() == "stream":
                continue
            is_recording = "recording" not in marker["status"].lower()  # as in "(not recording)"
            if hotkey_name is not None and is_recording:
                event_file.add_line(line_number, {"time": marker["time"]}, [hotkey_name])
                recordings_with_hits.add(current_recording)
            elif hotkey_name:
                skipped_hotkey_names.append(hotkey_name)
            hotkey_name = ""
        elif line and not line.startswith("#"):
            if hotkey_name:
                skipped_hotkey_names.append(hotkey_name)
            hotkey = _HOTKEY.fullmatch(line)
            hotkey_name = hotkey["name"].strip() if hotkey else None
            if _RECORDING_START.match(line):
                recording_headings[line_number] = line
                current_recording = line_number
    if hotkey_name:
        skipped_hotkey_names.append(hotkey_name)
    event_file.warn_of_skipped_markers(skipped_hotkey_names, "logged while OBS was not recording")
    _check_single_recording(event_file, recording_headings, sorted(recordings_with_hits))
    return event_file


def _check_single_recording(
    event_file: ParsedEventFile, recording_headings: Mapping[int, str], recordings_with_hits: Sequence[int]
) -> None:
    """Report a log that covers several video files, since record time restarts at 0 in each."""
    if len(recordings_with_hits) > 1:
        line_number = recordings_with_hits[1]
        is_split = "SPLIT" in recording_headings[line_number].upper()
        cause = "OBS split the recording into a new file" if is_split else "another recording starts"
        event_file.add_error(
            f"{cause} here, so the log has hits from {len(recordings_with_hits)} recordings. "
            "Keep only the lines of this video.",
            SourceLocation.from_line(line_number),
        )
    elif len(recording_headings) > 1 and recordings_with_hits and recordings_with_hits[0]:
        line_number = recordings_with_hits[0]
        event_file.warnings.append(
            f"The log covers {len(recording_headings)} recordings, and all hits are in the one that starts on line "
            f"{line_number}, {quote_user_text(recording_headings[line_number])}. Check that it is this video."
        )
