"""Apply the `where` and `field` options to the rows of a CSV or JSON file, and report the columns that are missing."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from shakefx.diagnostics import OptionName
from shakefx.events.columns import ColumnMapping, find_column_index
from shakefx.events.rows import ParsedEventFile, SourceLocation
from shakefx.formatting import quote_user_text
from shakefx.settings import units
from shakefx.settings.event_options import EventReadOptions

_MAX_LISTED_NAMES = 20


class RowFilter:
    """Selects rows and maps their columns, which in JSON may differ from row to row. Errors go to `event_file`."""

    def __init__(self, event_file: ParsedEventFile, options: EventReadOptions) -> None:
        event_file.has_named_columns = True
        self._event_file = event_file
        self._field_mappings = options.field_mappings
        self._allowed_values: dict[str, list[str]] = {}  # by column. A row must match one value for each column.
        for condition in options.where:
            column_name, _, value = condition.partition("=")
            self._allowed_values.setdefault(column_name.strip(), []).append(value.strip())
        self._mapping_cache: dict[tuple[str, ...], ColumnMapping] = {}
        self._locations_without_time: list[SourceLocation] = []
        # These two are ordered sets.
        self._seen_column_names: dict[str, None] = {}
        self._rejected_values: dict[str, None] = {}

    def is_selected(self, column_names: Sequence[str], values: Sequence[str]) -> bool:
        for column_name, allowed_values in self._allowed_values.items():
            index = find_column_index(column_name, column_names)
            value = values[index] if index is not None and index < len(values) else ""
            if not any(_is_equal_value(value, allowed_value) for allowed_value in allowed_values):
                self._seen_column_names |= dict.fromkeys(column_names)
                if len(self._rejected_values) < _MAX_LISTED_NAMES:
                    self._rejected_values[f"{column_name}={value}"] = None
                return False
        return True

    def map_columns(self, column_names: Sequence[str], location: SourceLocation) -> ColumnMapping:
        """Return the mapping for `column_names`. On their first use, report their errors at `location`."""
        if cached_mapping := self._mapping_cache.get(tuple(column_names)):
            return cached_mapping
        mapping = ColumnMapping(column_names, self._field_mappings)
        self._mapping_cache[tuple(column_names)] = mapping
        self._seen_column_names |= dict.fromkeys(column_names)
        is_game_log = bool(self._field_mappings or self._allowed_values)  # whose columns may have any name
        for message in mapping.iter_errors(allow_unknown_columns=is_game_log):
            self._event_file.add_error(message, location)
        if not (mapping.has_time or mapping.is_track_table or mapping.has_misspelled_time):
            self._locations_without_time.append(location)
        ignored_columns = dict.fromkeys(self._event_file.ignored_columns + mapping.ignored_names)
        self._event_file.ignored_columns = list(ignored_columns)[:_MAX_LISTED_NAMES]
        return mapping

    def finish(self) -> None:
        """Report the errors that are known only after the last row."""
        event_file = self._event_file
        column_names = list(self._seen_column_names)
        filter_columns = list(self._allowed_values)
        event_file.ignored_columns = [
            name for name in event_file.ignored_columns if find_column_index(name, filter_columns) is None
        ]
        required_columns = [*filter_columns, *(mapping.column for mapping in self._field_mappings if mapping.column)]
        missing_columns = [name for name in required_columns if find_column_index(name, column_names) is None]
        if column_names and missing_columns:
            event_file.rows.clear()
            event_file.add_error(
                f"there is no column {_format_names(missing_columns)}. The columns are {_format_names(column_names)}."
            )
        elif self._locations_without_time and len(self._locations_without_time) == len(self._mapping_cache):
            event_file.add_error(
                t"there is no time column among {_format_names(column_names)}. "
                t"Name one 'time', or select it with {OptionName('field')} time=COLUMN."
            )
        elif self._rejected_values and not (event_file.rows or event_file.errors):
            event_file.add_error(
                t"no row matches {OptionName('where')}. The rows have {_format_names(self._rejected_values)}."
            )
        else:
            for location in self._locations_without_time:
                event_file.add_error(
                    t"this row has no time. Add one, or exclude such rows with {OptionName('where')}.", location
                )


def _format_names(names: Iterable[str]) -> str:
    return ", ".join([quote_user_text(name) for name in names if name][:_MAX_LISTED_NAMES])


def _is_equal_value(value: str, allowed_value: str) -> bool:
    """Compare as numbers if both are numeric, or else as case-insensitive text."""
    with suppress(ValueError):
        return units.parse_number(value) == units.parse_number(allowed_value)
    return value.casefold() == allowed_value.casefold()
