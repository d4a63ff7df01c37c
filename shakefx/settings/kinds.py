"""Validate the kinds that a preset defines."""

import re
from pathlib import Path

from shakefx.errors import UsageError
from shakefx.formatting import quote_user_text, suggest_choice
from shakefx.settings.event_fields import AMPLITUDE_FIELDS, EVENT_FIELDS, STOP_KIND, KindFields, parse_event_field
from shakefx.settings.toml_lines import find_key_line, find_kind_line, format_location

_KIND_NAME_PATTERN = r"[^\W\d_][\w-]*"
_KIND_FIELDS = (*EVENT_FIELDS, *AMPLITUDE_FIELDS)


def parse_kinds(table: object, settings_file: Path, toml_text: str = "") -> dict[str, KindFields]:
    """Validate the `kinds` table. A kind is a table of event fields, or one number that is its trauma."""
    if not isinstance(table, dict):
        raise UsageError(f"{settings_file}: 'kinds' is not a table. Write each kind as a table, like [kinds.rocket].")
    kinds: dict[str, KindFields] = {}
    for name, definition in table.items():
        if name.lower() == STOP_KIND or not re.fullmatch(_KIND_NAME_PATTERN, name):
            raise UsageError(
                f"{settings_file}: {quote_user_text(name)} is not a valid kind name. "
                f"Use one word that starts with a letter, other than '{STOP_KIND}'."
            )
        raw_fields = definition if isinstance(definition, dict) else {"trauma": definition}
        fields = {field_name.replace("_", "-"): str(value) for field_name, value in raw_fields.items()}
        for field_name, text in fields.items():
            try:
                if field_name not in _KIND_FIELDS:
                    raise ValueError(f"a kind has no such field. {suggest_choice(field_name, _KIND_FIELDS)}")
                parse_event_field(field_name, text)
            except ValueError as error:
                line_number = find_key_line(toml_text, field_name, find_kind_line(toml_text, name))
                raise UsageError(
                    t"{format_location(settings_file, line_number)}: kinds.{name}.{field_name}: {error}"
                ) from None
        kinds[name.lower()] = fields
    return kinds
