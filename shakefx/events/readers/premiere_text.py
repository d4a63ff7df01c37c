"""Read Premiere Pro's marker text export: asset name, in point and description, separated by runs of tabs."""

from itertools import islice

from shakefx.events.delimited_text import iter_tsv_records
from shakefx.events.readers.premiere_csv import FORMAT_NAME
from shakefx.events.rows import SNIFF_LENGTH, ParsedEventFile, add_frame_suffix
from shakefx.settings.timecode import Timecode


def can_parse(text: str) -> bool:
    """Match the English header, or a localized one by its runs of tabs and the timecode below it."""
    records = iter_tsv_records(text[:SNIFF_LENGTH])
    _, header_cells = next(records, (0, []))
    column_names = [cell.lower() for cell in header_cells if cell]
    if column_names[:2] == ["asset name", "in point"]:
        return True
    if len(column_names) != 3 or header_cells[1:3] != ["", ""]:
        return False
    _, first_marker_cells = next(records, (0, []))
    values = [cell for cell in first_marker_cells if cell]
    return len(values) > 1 and Timecode.try_parse(values[1]) is not None


def parse_file(text: str) -> ParsedEventFile:
    event_file = ParsedEventFile(FORMAT_NAME, is_marker_export=True)
    for line_number, cells in islice(iter_tsv_records(text), 1, None):
        values = [cell for cell in cells if cell]
        if len(values) > 1:  # a line with one value continues a description
            _asset_name, time, *labels = values
            event_file.add_line(line_number, {"time": add_frame_suffix(time)}, labels)
    return event_file
