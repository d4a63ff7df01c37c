"""Read Avid's marker list, which has no header: user, timecode or frame, track, color, comment and length."""

import re

from shakefx.events.delimited_text import iter_tsv_records
from shakefx.events.rows import SNIFF_LENGTH, ParsedEventFile, SourceLocation, add_frame_suffix
from shakefx.formatting import quote_user_text

_RECORD_START = re.compile(r"[^\t]*\t\d[\d:;]*\t(V|A|TC|D|EC)\d{0,2}\t[A-Za-z]+(\t|$)")
_LENGTH = re.compile(r"(?P<frame_count>\d+)([.,]0*)?")  # a spreadsheet may add decimals
_COLUMN_COUNT = 6


def can_parse(text: str) -> bool:
    _, cells = next(iter_tsv_records(text[:SNIFF_LENGTH]), (0, []))
    return bool(_RECORD_START.match("\t".join(cells)))


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile("Avid markers", is_marker_export=True)
    for line_number, values in iter_tsv_records(text):
        _user, time, _track, color, comment, length, *_ = values + [""] * _COLUMN_COUNT
        cells = {"time": add_frame_suffix(time), "colour": color}
        if match := _LENGTH.fullmatch(length):
            cells["duration"] = f"{match['frame_count']}f"
        elif length:
            event_file.add_error(
                f"the length {quote_user_text(length)} is not a number of frames. Write an integer.",
                SourceLocation.from_line(line_number),
            )
        event_file.add_line(line_number, cells, [comment])
    return event_file
