"""Map the column names of a CSV or JSON file to event fields."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.events.rows import RawEvent, SourceLocation
from shakefx.formatting import find_close_match, quote_user_text
from shakefx.settings import units
from shakefx.settings.event_fields import AMPLITUDE_FIELDS, CHARACTER_FIELDS, DURATION_FIELDS, EVENT_FIELDS
from shakefx.settings.event_options import FieldMapping
from shakefx.settings.presets import list_explicit_kinds
from shakefx.settings.shake_settings import Settings

HEADERLESS_COLUMNS = ("time", "trauma", "label")

# Each field's column names, in order of preference. The unit that a name implies follows a colon.
_FIELD_ALIASES = {
    "time": (
        "time timestamp t seconds secs sec start start_time time_stamp in time_ms:ms timestamp_ms:ms start_ms:ms "
        "t_ms:ms ms:ms milliseconds:ms timecode time_code tc record_in frame:f frames:f frame_number:f"
    ),
    "end": "end end_time out record_out end_ms:ms",
    "length": "record_duration",  # with "time" and "end", it determines the timeline's frame rate
    "trauma": "trauma amount strength intensity magnitude",
    "duration": "duration duration_ms:ms duration_frames:f",
    "freeze": "freeze freeze_ms:ms",
    "colour": "colour color",
}
_FIELD_ALIASES |= {field_name: field_name for field_name in EVENT_FIELDS if field_name not in _FIELD_ALIASES}
_LABEL_COLUMNS = ("label", "kind", "type", "event", "name", "marker_name", "notes", "note", "description", "comment")
# The unit that the last word of a column's name implies. It is empty where that is the field's default unit.
_UNIT_BY_NAME_SUFFIX = {
    **dict.fromkeys(("s", "sec", "secs", "seconds", "px", "deg", "0_1"), ""),
    **dict.fromkeys(("percent", "pct"), "%"),
    **dict.fromkeys(("ms", "msec", "milliseconds"), "ms"),
    **dict.fromkeys(("frames", "frame"), "f"),
    "hz": "Hz",
}
# Words that resemble a field's name.
_NOT_MISSPELLINGS = (
    "rated",
    "crate",
    "rater",
    "splat",
    "bounces",
    "kicker",
    "lash",
    "free",
    "level",
    "lunch",
    "attacker",
    "delay",
)
_MIN_MISSPELLING_SIMILARITY = 0.8
_TIME_FIELDS = ("time", "end", *DURATION_FIELDS)
_TRACK_TABLE_COLUMNS = {"x_px", "y_px", "roll_deg"}
_MAX_COLUMNS = 500
_MAX_NAME_LENGTH = 80


class Column(NamedTuple):
    column_index: int
    unit: str  # the suffix that is appended to its bare numbers: "ms", "f", "%" or none
    input_range: tuple[float, float] | None = None  # the values that map to 0 and 1


class ColumnMapping:
    """The column from which each field is read.

    Attributes:
        field_columns: The columns, by field name.
        label_indices: The indices of the label columns, in order of preference.
        ignored_names: The names of all other columns.
    """

    def __init__(self, column_names: Sequence[str], field_mappings: Sequence[FieldMapping] = ()) -> None:
        self.column_names = column_names
        mapped_indices = {mapping: find_column_index(mapping.column, column_names) for mapping in field_mappings}
        # An explicitly mapped column is not also used for the field that its name suggests.
        self._normalized_names = [
            "" if index in mapped_indices.values() else _normalize_name(name)
            for index, name in enumerate(column_names[:_MAX_COLUMNS])
        ]
        self.field_columns = _find_field_columns(self._normalized_names)
        self.label_indices = [
            index for label in _LABEL_COLUMNS for index, name in enumerate(self._normalized_names) if name == label
        ]
        self._kind_index = self._normalized_names.index("kind") if "kind" in self._normalized_names else None
        for mapping, index in mapped_indices.items():
            self._apply_field_mapping(mapping, index)
        self._infer_end_unit()
        used_indices = {column.column_index for column in self.field_columns.values()} | set(self.label_indices)
        self.ignored_names = [
            column_names[index]
            for index, name in enumerate(self._normalized_names)
            if name and index not in used_indices
        ]

    @property
    def has_time(self) -> bool:
        return "time" in self.field_columns

    @property
    def has_misspelled_time(self) -> bool:
        return any(_is_similar_to_time(_normalize_name(name)) for name in self.ignored_names)

    @property
    def is_track_table(self) -> bool:
        """Whether these are the columns that `shakefx track` writes."""
        return _TRACK_TABLE_COLUMNS.issubset(self._normalized_names)

    def find_time_columns(self) -> list[Column]:
        """Return every column that has the event's time, such as both `time` and `frame`."""
        return [
            Column(index, column.unit)
            for index, name in enumerate(self._normalized_names)
            if (column := _find_column(_FIELD_ALIASES["time"], [name]))
        ]

    def iter_errors(self, allow_unknown_columns: bool) -> Iterator[str]:
        """Yield an error for a track table, or for each duplicate or misspelled column name."""
        if self.is_track_table:
            yield Diagnostic(
                t"this is the per-frame motion that 'shakefx track' writes, not a list of events. "
                t"Move or rename it, and give the event file with {OptionName('events')}."
            )
            return
        if allow_unknown_columns and self.has_time:
            return
        used_names = {self._normalized_names[column.column_index] for column in self.field_columns.values()}
        # Logs often have names such as "attacker" or "delay", so a near miss of CHARACTER_FIELDS is only a warning.
        checked_fields = [field_name for field_name in ("time", *EVENT_FIELDS) if field_name not in CHARACTER_FIELDS]
        missing_fields = [field_name for field_name in checked_fields if field_name not in self.field_columns]
        if not self.label_indices:
            missing_fields.append("label")
        for name in self.ignored_names:
            normalized_name = _normalize_name(name)
            if not self.has_time and not _is_similar_to_time(normalized_name):
                continue  # only the missing time column is reported
            if normalized_name in used_names:
                yield f"there are two columns named {quote_user_text(name)}. Keep one."
            elif normalized_name not in _NOT_MISSPELLINGS and (
                suggestion := find_close_match(normalized_name, missing_fields, _MIN_MISSPELLING_SIMILARITY)
            ):
                yield f"the column {quote_user_text(name)} is unknown. Did you mean '{suggestion}'?"

    def build_row(self, location: SourceLocation, values: Sequence[str]) -> RawEvent:
        cells = {}
        for field_name, column in self.field_columns.items():
            if column.column_index < len(values) and (value := values[column.column_index]):
                cells[field_name] = _convert_value(value, column)
        labels = [values[index] for index in self.label_indices if index < len(values) and values[index]]
        if self._kind_index is not None and self._kind_index < len(values):
            kind = values[self._kind_index].lower()
            if kind in list_explicit_kinds():
                cells.setdefault("trauma", kind)
        return RawEvent(location, cells, labels, column_names=self.column_names, raw_values=values)

    def _apply_field_mapping(self, mapping: FieldMapping, column_index: int | None) -> None:
        if mapping.name in _LABEL_COLUMNS:
            self.label_indices = [] if column_index is None else [column_index]
            self._kind_index = column_index if mapping.name == "kind" else None
            return
        # The mapping's name may be an alias with a unit, such as time_ms.
        field_name, alias_column = next(iter(_find_field_columns([mapping.name]).items()))
        self.field_columns.pop(field_name, None)
        if column_index is not None:
            name_suffix = _normalize_name(self.column_names[column_index]).rpartition("_")[2]
            has_units = field_name in (*_TIME_FIELDS, "frequency")
            implied_unit = _UNIT_BY_NAME_SUFFIX.get(name_suffix, "") if has_units else ""
            self.field_columns[field_name] = Column(
                column_index, alias_column.unit or implied_unit, mapping.input_range
            )

    def _infer_end_unit(self) -> None:
        """Give an end column with no unit that of the time column: beside `frame`, `end` counts frames."""
        time_column = self.field_columns.get("time")
        end_column = self.field_columns.get("end")
        if not time_column or not end_column or end_column.unit:
            return
        if self._normalized_names[end_column.column_index] in ("end", "out", ""):
            self.field_columns["end"] = end_column._replace(unit=time_column.unit)


def describe_unread_column(name: str) -> str:
    """Return advice for an ignored column that is named like a setting or a field, or else an empty string."""
    normalized_name = _normalize_name(name)
    key = normalized_name.replace("_", "-")
    if key in AMPLITUDE_FIELDS:
        return f"A row cannot set {key}: define a kind that does."
    if normalized_name in ("preset", *Settings.get_option_specs()) and normalized_name not in EVENT_FIELDS:
        return f"A row cannot set {key}: give it as an option, or in the video's settings file."
    suggestion = find_close_match(normalized_name, CHARACTER_FIELDS, _MIN_MISSPELLING_SIMILARITY)
    return f"Did you mean '{suggestion}'?" if suggestion and normalized_name not in _NOT_MISSPELLINGS else ""


def find_column_index(column_name: str, column_names: Sequence[str]) -> int | None:
    """Return the index of an exact match, or else of a case-insensitive one."""
    if column_name in column_names:
        return column_names.index(column_name) if column_name else None
    return next((index for index, name in enumerate(column_names) if name.casefold() == column_name.casefold()), None)


def _convert_value(value: str, column: Column) -> str:
    """Apply the range or the unit of `column` to `value`."""
    value = unicodedata.normalize("NFKC", value)  # East Asian input methods type full-width digits
    if column.input_range:
        low, high = column.input_range
        with suppress(ValueError):  # a kind, or an error that is reported when the field is parsed
            fraction = (units.parse_number(value) - low) / (high - low)
            return f"{min(max(fraction, 0), 1):.6f}"
        return value
    is_bare_number = value[-1].isdigit() and ":" not in value
    return value + column.unit if is_bare_number else value


def _normalize_name(name: str) -> str:
    """Convert a name to snake case: both "Time (ms)" and "timeMs" become "time_ms"."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", name[:_MAX_NAME_LENGTH]).replace("%", "_percent")
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _is_similar_to_time(normalized_name: str) -> bool:
    return find_close_match(normalized_name, ["time"], _MIN_MISSPELLING_SIMILARITY) is not None


def _find_field_columns(normalized_names: Sequence[str]) -> dict[str, Column]:
    return {
        field_name: column
        for field_name, aliases in _FIELD_ALIASES.items()
        if (column := _find_column(aliases, normalized_names))
    }


def _find_column(aliases: str, normalized_names: Sequence[str]) -> Column | None:
    """Return the column that has the first of `aliases`, alone or followed by a unit, as in "time_in_ms"."""
    for alias_and_unit in aliases.split():
        alias, _, unit = alias_and_unit.partition(":")
        if alias in normalized_names:
            return Column(normalized_names.index(alias), unit)
        for index, name in enumerate(normalized_names):
            suffix = name.removeprefix(f"{alias}_").removeprefix("in_")
            if name.startswith(f"{alias}_") and suffix in _UNIT_BY_NAME_SUFFIX and not unit:
                return Column(index, _UNIT_BY_NAME_SUFFIX[suffix])
    return None
