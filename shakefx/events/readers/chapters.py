"""Use a video's chapters as events, such as those that OBS adds on a hotkey."""

from collections.abc import Iterable

from shakefx.events.rows import ParsedEventFile, RawEvent, SourceLocation


def parse_chapters(chapters: Iterable[tuple[float, str]]) -> ParsedEventFile:
    """Convert `chapters`, each a start in seconds and a title, to rows."""
    event_file = ParsedEventFile("chapters", is_marker_export=True)
    for chapter_number, (seconds, title) in enumerate(chapters, 1):
        # Players need a chapter at 0, so OBS adds one. Its title is localized, so it cannot be matched.
        may_be_automatic = chapter_number == 1 and seconds == 0
        row = RawEvent(
            location=SourceLocation("chapter", chapter_number),
            cells={"time": f"{seconds:.6f}"},
            labels=[title] if title else [],
            requires_trauma=may_be_automatic,
        )
        event_file.add_row(row)
    return event_file
