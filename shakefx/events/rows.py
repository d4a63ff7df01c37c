"""The output of every reader: rows of unparsed text, and the errors and warnings for one file."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shakefx.diagnostics import Diagnostic, Message
from shakefx.errors import ShakefxError
from shakefx.formatting import format_count, quote_user_text

MAX_EVENTS = 200_000
SNIFF_LENGTH = 4000  # the characters at the start of a file from which most readers detect their format
# A point marker lasts one frame of its clip, whose frame rate may be lower than the video's.
_MAX_POINT_MARKER_SECONDS = 0.05
_HIDDEN_MARKER_REASON = "that the timeline does not show, such as on a trimmed, disabled or unused clip"
_MAX_LISTED_MARKERS = 5


class SourceLocation(NamedTuple):
    """The location of a row in its file, such as "line 3" or "marker 2". Numbers start at 1."""

    noun: str
    number: int | None = None

    @classmethod
    def from_line(cls, line_number: int) -> SourceLocation:
        return cls("line", line_number)

    def __str__(self) -> str:
        return self.noun if self.number is None else f"{self.noun} {self.number}"


class ParseError(NamedTuple):
    message: Diagnostic  # starts in lower case, since it follows the location
    location: SourceLocation | None = None  # None for the file as a whole

    def format_message(self) -> Diagnostic:
        if self.location is None:
            return self.message
        prefix = str(self.location)
        return Diagnostic(t"{prefix}: {self.message}", code=self.message.code, field=self.message.field)

    def get_sort_key(self) -> int:
        return (self.location.number or 0) if self.location else 0


@dataclass(frozen=True, slots=True)
class RawEvent:
    """One event as unparsed text.

    Attributes:
        cells: The text of each field, by our name for it: one of `EVENT_FIELDS`, "time", "end", "length" or "colour".
        labels: Free text, which may contain a kind or a trauma.
        column_names: The file's own column names, if it has columns.
        raw_values: The text in each of those columns.
        requires_trauma: Whether to skip it if it would get the default trauma, since its program may have added it.
        label_may_be_kind: Whether a label that resembles a kind is an error, and not only a warning.
    """

    location: SourceLocation
    cells: Mapping[str, str]
    labels: Sequence[str] = ()
    column_names: Sequence[str] = ()
    raw_values: Sequence[str] = ()
    requires_trauma: bool = False
    label_may_be_kind: bool = False


@dataclass
class ParsedEventFile:
    """Everything that a reader found in one file.

    Attributes:
        format_name: The format's display name, which completes "Read FILE as ...".
        is_native: Whether it is our own CSV or JSON, and not another program's export.
        is_csv: Whether it is our own CSV, which `CsvEditor` can edit.
        is_marker_export: Whether a duration of one frame means a point marker, as in video editors.
        has_named_columns: Whether the `field` and `where` options apply to it.
        start_seconds: The timeline's start, where the rows' times are seconds on that timeline.
        start_timecode: The timeline's start, where they are timecodes.
        encoding: The text encoding of a CSV file.
    """

    format_name: str
    is_native: bool = False
    is_csv: bool = False
    is_marker_export: bool = False
    has_named_columns: bool = False
    start_seconds: float | None = None
    start_timecode: str | None = None
    encoding: str = "utf_8"
    rows: list[RawEvent] = field(default_factory=list)
    errors: list[ParseError] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)

    def add_row(self, row: RawEvent) -> None:
        self._check_event_limit()
        self.rows.append(row)

    def add_line(self, line_number: int, cells: Mapping[str, str], labels: Iterable[str] = ()) -> None:
        """Add the row of one line, without its empty labels."""
        self.add_row(RawEvent(SourceLocation.from_line(line_number), cells, list(filter(None, labels))))

    def add_marker(
        self, start_seconds: float, duration_seconds: float, labels: Iterable[str | None], color: str = ""
    ) -> None:
        """Add the row of one marker of a project file, without its empty labels."""
        cells = {"time": f"{start_seconds:.9f}", "colour": color}
        if duration_seconds > _MAX_POINT_MARKER_SECONDS:
            cells["duration"] = f"{duration_seconds:.9f}"
        self.add_row(RawEvent(SourceLocation("marker", len(self.rows) + 1), cells, list(filter(None, labels))))

    def add_error(self, message: Message, location: SourceLocation | None = None) -> None:
        self._check_event_limit()
        self.errors.append(ParseError(Diagnostic(message), location))

    def warn_of_skipped_markers(self, marker_names: Sequence[str], reason: str = _HIDDEN_MARKER_REASON) -> None:
        if marker_names:
            listed_names = ", ".join(map(quote_user_text, marker_names[:_MAX_LISTED_MARKERS]))
            self.warnings.append(f"Skipped {format_count(len(marker_names), 'marker')} {reason}: {listed_names}.")

    def _check_event_limit(self) -> None:
        if len(self.rows) + len(self.errors) >= MAX_EVENTS:
            raise make_event_limit_error()


def make_event_limit_error() -> ShakefxError:
    return ShakefxError(f"The event file exceeds the limit of {MAX_EVENTS:,} events. Split it into smaller files.")


def add_frame_suffix(time_text: str) -> str:
    """Convert "90" to "90f", for the formats in which a bare integer counts frames."""
    return f"{time_text}f" if time_text.isdigit() else time_text
