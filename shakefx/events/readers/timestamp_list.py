"""Read a list that has a time and a note on each line, such as YouTube's chapters."""

import re
from collections.abc import Iterator, Sequence

from shakefx.events.readers.csv_dialect import TIME_LIKE, has_header
from shakefx.events.rows import ParsedEventFile, RawEvent, SourceLocation
from shakefx.fileio.text import strip_invisible
from shakefx.settings.event_fields import STOP_KIND
from shakefx.settings.presets import load_builtin_presets

type _Entry = re.Match[str]  # with the groups time, end, separator and note

_CLOCK_TIME = r"\d{1,3}(?::\d\d){1,3}(?:[.,]\d{1,6})?"
_DASHES = "\\-\N{EN DASH}\N{EM DASH}"
_LIST_MARKER = r"(?:[-*\N{BULLET}] +|\d{1,3}[.)] +(?=\d+:))"
_TIME_THEN_NOTE = re.compile(
    rf"{_LIST_MARKER}?[(\[]?(?P<time>{_CLOCK_TIME}|\d+(?:\.\d+)?s?)[)\]]?"
    rf"(?: *[{_DASHES}] *(?P<end>{_CLOCK_TIME}))?(?:(?P<separator>[ \t]*[,;\t]|[ {_DASHES}:|]* )(?P<note>.*))?"
)
_NOTE_THEN_TIME = re.compile(
    rf"(?P<note>\D.{{0,200}}?)(?P<separator>[ {_DASHES}:]* )[(\[]?(?P<time>{_CLOCK_TIME})[)\]]?(?P<end>)"
)
_NUMBER_THEN_TEXT = re.compile(r"(\d*[.,]\d+|[01]|\d+ ?%)\s")
_VALID_TRAUMA = re.compile(r"(0?[.,]\d+|1[.,]0+|[01]|(100|\d\d?([.,]\d+)?) ?%)(?=\s|$)")
_FRACTION_THEN_LABEL = re.compile(r"(?P<trauma>0?[.,]\d+)\s+(?P<label>.*)")
_MAX_LINE_LENGTH = 1000


def can_parse(text: str) -> bool:
    """Tell a list from a headerless table, in which a time in seconds is followed by at most one word, a kind."""
    entries = []
    for _, entry in _iter_entries(text):
        if entry is None or _has_third_column(entry):
            return False
        entries.append(entry)
    if _has_trauma_column(entries) or has_header(text):
        return False
    text_notes = [note for note in map(_get_note, entries) if note and not _is_numeric(note)]
    return bool(text_notes) and (_has_only_clock_times(entries) or any(" " in note for note in text_notes))


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("a list of times and notes", is_marker_export=True)
    entries = {line_number: entry for line_number, entry in _iter_entries(text) if entry}
    is_chapter_list = _is_chapter_list(list(entries.values()))
    for line_number, entry in entries.items():
        cells = {field_name: entry[field_name] for field_name in ("time", "end") if entry[field_name]}
        note = _get_note(entry)
        if match := _FRACTION_THEN_LABEL.fullmatch(note):
            event_file.add_line(line_number, cells | {"trauma": match["trauma"]}, [match["label"]])
        elif not _is_numeric(note):
            location = SourceLocation.from_line(line_number)
            event_file.add_row(RawEvent(location, cells, [note] if note else [], label_may_be_kind=True))
        elif is_chapter_list and not _VALID_TRAUMA.match(note):
            event_file.add_line(line_number, cells, [f"Chapter {note}"])  # a bare decimal label would set the trauma
        else:
            event_file.add_line(line_number, cells | {"trauma": note})
    return event_file


def _has_trauma_column(entries: Sequence[_Entry]) -> bool:
    """Tell a space-separated table of time, trauma and label from titles that start with a number."""
    if _is_chapter_list(entries):
        return False
    numeric_notes = [note for note in map(_get_note, entries) if _NUMBER_THEN_TEXT.match(note)]
    if _has_titles(entries):
        return any(map(_VALID_TRAUMA.match, numeric_notes))
    return bool(numeric_notes)


def _is_chapter_list(entries: Sequence[_Entry]) -> bool:
    """Check for titles and a first entry at 0:00, which YouTube requires."""
    return _has_titles(entries) and not entries[0]["time"].strip("0:.,")


def _has_titles(entries: Sequence[_Entry]) -> bool:
    """Check for clock times, and a note whose first word is neither a number nor a built-in kind."""
    kinds = {*load_builtin_presets()["default"]["kinds"], STOP_KIND}
    first_words = (_get_note(entry).partition(" ")[0].lower() for entry in entries)
    has_title = any(word[:1].isalpha() and word not in kinds for word in first_words)
    return has_title and _has_only_clock_times(entries)


def _has_only_clock_times(entries: Sequence[_Entry]) -> bool:
    return all(":" in entry["time"] for entry in entries)


def _iter_entries(text: str) -> Iterator[tuple[int, _Entry | None]]:
    """Yield each line number with its entry, or with None if it is not one. Skip comments and leading title lines."""
    is_past_title = False
    for line_number, raw_line in enumerate(text.split("\n"), 1):
        line = strip_invisible(raw_line).replace("\N{NO-BREAK SPACE}", " ")[:_MAX_LINE_LENGTH].rstrip(",;")
        if line and not line.startswith("#"):
            entry = _TIME_THEN_NOTE.fullmatch(line) or _NOTE_THEN_TIME.fullmatch(line)
            is_past_title = is_past_title or bool(entry) or line[0].isdigit()
            if is_past_title:
                yield line_number, entry


def _has_third_column(entry: _Entry) -> bool:
    separator = (entry["separator"] or "").strip(" ")
    return separator in (",", ";", "\t") and separator in _get_note(entry)


def _is_numeric(note: str) -> bool:
    return bool(TIME_LIKE.fullmatch(note.rstrip("% ")))


def _get_note(entry: _Entry) -> str:
    return (entry["note"] or "").strip().strip('"')
