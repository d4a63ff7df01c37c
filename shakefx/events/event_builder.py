"""Convert the rows of one event file to events that are aligned to the video's frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import EventFileError, ShakefxError, UsageError
from shakefx.events.columns import describe_unread_column
from shakefx.events.event_fields import find_misspelled_kind, parse_event_fields
from shakefx.events.row_parser import ParsedRow, parse_rows
from shakefx.events.rows import ParsedEventFile, ParseError, RawEvent, SourceLocation
from shakefx.events.timecode_inference import infer_start, infer_timeline_fps, parse_start_timecode
from shakefx.events.wall_clock import compute_seconds_since_first, compute_seconds_since_start
from shakefx.formatting import quote_user_text
from shakefx.model import Event, VideoInfo
from shakefx.settings.event_options import EventReadOptions
from shakefx.settings.presets import list_explicit_kinds
from shakefx.settings.sections import build_settings_timeline
from shakefx.settings.shake_settings import Settings
from shakefx.settings.timecode import TimeValue, parse_clip_time, parse_duration
from shakefx.settings.wall_clock import WallTime, parse_wall_time

_MAX_SPELL_CHECKED_LABELS = 1000  # the check is slow


@dataclass
class EventBuildResult:
    """The events of one file. Times are seconds from the first frame.

    Attributes:
        fps: The rate at which the file counts frames.
        rows: The selected rows, each with its time, including those that are outside the video.
        out_of_range_times: The times of the rows that are outside the video.
        default_trauma_count: How many of `events` have the default trauma.
    """

    fps: Fraction
    events: list[Event] = field(default_factory=list)
    rows: list[tuple[RawEvent, float]] = field(default_factory=list)
    out_of_range_times: list[float] = field(default_factory=list)
    default_trauma_count: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def build_events(
    event_file: ParsedEventFile, file_name: str, video_info: VideoInfo, settings: Settings, options: EventReadOptions
) -> EventBuildResult:
    """Build the events of `event_file`, which is not modified. `file_name` is for messages."""
    return _EventBuilder(event_file, file_name, video_info, settings, options).build()


class _EventBuilder:
    def __init__(
        self,
        event_file: ParsedEventFile,
        file_name: str,
        video_info: VideoInfo,
        settings: Settings,
        options: EventReadOptions,
    ) -> None:
        self._event_file = event_file
        self._file_name = file_name
        self._video_info = video_info
        self._settings = settings
        self._timeline = build_settings_timeline(settings, video_info)
        self._options = options
        try:
            self._offset_seconds = parse_duration(str(options.offset), video_info.fps)
        except ValueError as error:
            raise UsageError(t"{OptionName('offset')}: {error}", field="offset") from None
        self._fps = Fraction(options.timeline_fps or infer_timeline_fps(event_file.rows, file_name, video_info.fps))
        self._result = EventBuildResult(self._fps, warnings=list(event_file.warnings))

    def build(self) -> EventBuildResult:
        event_file = self._event_file
        options = self._options
        result = self._result
        if self._fps != self._video_info.fps and not options.timeline_fps:
            result.notes.append(f"The markers' durations show that their timeline runs at {float(self._fps):.5g} fps.")
        if (options.field or options.where) and not event_file.has_named_columns:
            result.warnings.append(
                Diagnostic(
                    t"{OptionName('field')} and {OptionName('where')} are not used, "
                    t"since {self._file_name} has no named columns."
                )
            )
        rows = parse_rows(event_file, self._file_name, self._video_info, self._settings, options, self._fps)
        times = self._convert_times(rows)
        if options.first_at is not None and times:
            shift_seconds = parse_clip_time(self._video_info, str(options.first_at), OptionName("first-at")) - min(
                times
            )
            times = [time + shift_seconds for time in times]
        for row, time in zip(rows, times, strict=True):
            self._add_event(row, time + self._offset_seconds)
        result.warnings += self._iter_misspelled_kind_warnings(rows)
        self._report_ignored_columns()
        return result

    def _report_ignored_columns(self) -> None:
        unrelated_names = []
        for name in self._event_file.ignored_columns:
            if advice := describe_unread_column(name):
                self._result.warnings.append(
                    f"{self._file_name}: the column {quote_user_text(name)} is not read. {advice}"
                )
            else:
                unrelated_names.append(quote_user_text(name))
        if unrelated_names:
            self._result.notes.append(f"Ignored columns: {', '.join(unrelated_names)}.")

    def _convert_times(self, rows: Sequence[ParsedRow]) -> list[float]:
        """Return each row's time in seconds from the first frame, before `first_at` and `offset` are applied."""
        wall_times = [row.time for row in rows if isinstance(row.time, WallTime)]
        media_times = [row.time for row in rows if isinstance(row.time, TimeValue)]
        if wall_times and media_times:
            raise ShakefxError(
                f"Some times in {self._file_name} are wall-clock times, and some are not. Use one format for all."
            )
        return self._convert_wall_times(wall_times) if wall_times else self._convert_media_times(media_times)

    def _convert_wall_times(self, times: Sequence[WallTime]) -> list[float]:
        if self._options.started and (start := parse_wall_time(self._options.started)):
            return compute_seconds_since_start(times, start, self._file_name, self._video_info)
        if self._options.first_at is None:
            raise ShakefxError(
                t"{self._file_name} has wall-clock times. Give the time of the first frame with "
                t"{OptionName('started')} DATETIME, or the first event's time in the video with "
                t"{OptionName('first-at')} TIME."
            )
        return compute_seconds_since_first(times, self._file_name)

    def _convert_media_times(self, times: Sequence[TimeValue]) -> list[float]:
        if self._options.started and times:
            self._result.warnings.append(
                Diagnostic(t"{OptionName('started')} is not used, since {self._file_name} has no wall-clock times.")
            )
        start_seconds = self._find_timeline_start([time for time in times if self._is_timeline_time(time)])
        return [self._convert_media_time(time, start_seconds) for time in times]

    def _convert_media_time(self, time: TimeValue, start_seconds: float) -> float:
        if time.unit != "frames":
            return time.value - start_seconds if self._is_timeline_time(time) else time.value
        if self._fps == self._video_info.fps:
            return self._video_info.get_frame_time(int(time.value))
        return time.value / float(self._fps)

    def _is_timeline_time(self, time: TimeValue) -> bool:
        """Check whether `time` counts from the zero of an editor's timeline, and not from the video's first frame."""
        return time.unit == "timecode" or self._event_file.start_seconds is not None

    def _find_timeline_start(self, times: Sequence[TimeValue]) -> float:
        """Return the time of the video's first frame, in seconds on the timeline of `times`."""
        if times and self._options.start_timecode:
            try:
                return parse_start_timecode(self._options.start_timecode, self._fps, times[0].is_drop_frame)
            except ValueError as error:
                raise UsageError(t"{OptionName('start-timecode')}: {error}", field="start_timecode") from None
        if not times or self._options.first_at is not None:
            return 0.0
        start_seconds, description = infer_start(
            times, self._event_file, self._video_info, self._fps, self._offset_seconds
        )
        self._result.notes.append(f"Timecode is counted from {description}.")
        return start_seconds

    def _add_event(self, parsed_row: ParsedRow, time: float) -> None:
        row, _, fields = parsed_row
        result = self._result
        if row.requires_trauma and fields.uses_default_trauma:
            result.notes.append(
                f"Skipped {row.location}, {quote_user_text(fields.label)}, which only marks the start of the video."
            )
            return
        section = self._timeline.get_settings(self._video_info.snap_to_frame(time)[1])
        if section is not self._settings:  # Its preset may define the row's kind differently.
            reference_length_px = self._settings.get_reference_length(self._video_info.display_size)
            fields = parse_event_fields(row, self._settings, self._fps, reference_length_px, section)
            if fields.errors:
                problems = [ParseError(message, row.location).format_message() for message in fields.errors]
                raise EventFileError(self._file_name, problems)
        values = fields.values
        end_time = time + values.get("duration", 0)
        if time < 0 < end_time and not self._video_info.contains_time(time) and "duration" in row.cells:
            result.notes.append(f"The event on {row.location} starts before the video, so it is trimmed to start at 0.")
            trimmed_values = {"duration": end_time}
            if "attack" in values:
                trimmed_values["attack"] = max(values["attack"] + time, 0)
            time = 0
            values = values | trimmed_values
            trimmed_cells = {name: str(value) for name, value in trimmed_values.items()}
            row = replace(row, cells={**row.cells, **trimmed_cells})
        result.rows.append((row, time))
        if not self._video_info.contains_time(time):
            result.out_of_range_times.append(time)
            return
        source_index, frame_time = self._video_info.snap_to_frame(time)
        result.events.append(Event(source_index, frame_time, label=fields.label, **values))
        if fields.uses_default_trauma:
            result.default_trauma_count += 1

    def _iter_misspelled_kind_warnings(self, rows: Sequence[ParsedRow]) -> Iterator[str]:
        """Yield a warning for each label that resembles a kind. It is not an error, since a label may be any text."""
        first_locations: dict[str, SourceLocation] = {}
        for row in rows:
            if row.fields.uses_default_trauma and len(first_locations) < _MAX_SPELL_CHECKED_LABELS:
                for label in row.raw.labels:
                    first_locations.setdefault(label, row.raw.location)
        for label, location in first_locations.items():
            if label.lower() in list_explicit_kinds():
                yield (
                    f"{self._file_name}, {location}: the label {quote_user_text(label)} gets the default trauma. "
                    f"For the kind of that name, put it in the trauma column, or write 'kind:{label.lower()}'."
                )
            elif kind := find_misspelled_kind(label, self._settings.kinds):
                yield (
                    f"{self._file_name}, {location}: {quote_user_text(label)} is not a kind, "
                    f"so the event gets the default trauma. Did you mean '{kind}'?"
                )
