"""Parse the fields of one row. Its own cells override those of its kind."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from shakefx.diagnostics import Diagnostic
from shakefx.events.rows import RawEvent
from shakefx.formatting import find_close_match, quote_user_text, suggest_choice
from shakefx.settings import units
from shakefx.settings.event_fields import (
    EFFECT_FIELDS,
    EVENT_FIELDS,
    STOP_KIND,
    DurationFraction,
    KindFields,
    parse_event_field,
)
from shakefx.settings.presets import is_explicit_kind
from shakefx.settings.shake_settings import Settings

_TRAUMA_LABEL = re.compile(r"\d*[.,]\d+([eE][-+]?\d+)?|\d[eE]-\d+|\d+([.,]\d+)?\s*%")
_WORD = re.compile(r"[^\W\d_][\w-]*")
_KIND_WITH_TRAUMA = re.compile(rf"(?P<kind>{_WORD.pattern})\s*:\s*(?P<trauma>[\d.,%]+)")
_KIND_LABEL = re.compile(r"\bkind\s*[:=]\s*(?P<kind>[\w-]+)")
_NON_FINITE_NUMBERS = ("nan", "inf", "infinity")
_MAX_TRAUMA_LABEL_LENGTH = 100
_MAX_SEARCHED_LABEL_LENGTH = 1000
_MIN_MISSPELLING_SIMILARITY = 0.85


class EventFields(NamedTuple):
    values: dict[str, Any]  # keyword arguments for Event
    label: str
    uses_default_trauma: bool
    errors: list[Diagnostic]  # each has a `field`
    kind: str = ""


def parse_event_fields(
    row: RawEvent, settings: Settings, fps: Fraction, reference_length_px: float, section: Settings | None = None
) -> EventFields:
    """Parse `row`.

    Args:
        row: Its cells and labels.
        settings: The video's settings. A kind that only one of its sections defines is known everywhere.
        fps: Converts durations that count frames.
        reference_length_px: A length of 100%.
        section: The settings of the section in which the row starts, whose kinds take precedence.
    """
    kinds = _merge_kinds(settings, section or settings) if settings.sections else settings.kinds
    kind, cells = _find_kind_and_cells(row, kinds)
    label = " ".join(row.labels) or kind
    errors = _validate_kind(row, kind, label, kinds)

    values: dict[str, Any] = {}
    for field_name, text in {**kinds.get(kind, {}), **cells}.items():
        try:
            value = parse_event_field(field_name, text, fps)
            attribute_name = field_name.replace("-", "_")
            values[attribute_name] = value
            if isinstance(value, units.Length | units.MaxOffset):
                values[attribute_name] = value.to_pixels(reference_length_px)
        except ValueError as error:
            cause = Diagnostic(str(error))
            errors.append(Diagnostic(t"{field_name}: {cause}", code=cause.code, field=field_name))
    if not errors:
        errors += _fit_envelope(values, cells)
        errors += _validate_durations(values)

    if kind == STOP_KIND:
        return EventFields({"stop": True}, label, uses_default_trauma=False, errors=errors)
    if "flash" in cells:
        values["has_explicit_flash"] = True
    has_other_effect = any(values.get(field_name) for field_name in ("rate", *EFFECT_FIELDS))
    uses_default_trauma = not kind and "trauma" not in values and not has_other_effect
    if uses_default_trauma:
        values["trauma"] = settings.default_trauma
    return EventFields(values, label, uses_default_trauma, errors, kind)


def find_misspelled_kind(label: str, kinds: Mapping[str, KindFields]) -> str | None:
    """Return the kind that `label` misspells, as "explosoin" does. "Fight" and "Explosions" are free text."""
    word = label.lower()
    if not _WORD.fullmatch(word) or any(kind in word for kind in kinds):
        return None
    label_kinds = [kind for kind, fields in kinds.items() if not is_explicit_kind(kind, fields)]
    anagrams = (kind for kind in label_kinds if sorted(kind) == sorted(word))
    return find_close_match(word, label_kinds, _MIN_MISSPELLING_SIMILARITY) or next(anagrams, None)


def _merge_kinds(settings: Settings, section: Settings) -> dict[str, KindFields]:
    kinds: dict[str, KindFields] = {}
    for source in (*(other.settings for other in settings.sections), settings, section):
        kinds |= source.kinds
    return kinds


def _fit_envelope(values: dict[str, Any], cells: Mapping[str, str]) -> list[Diagnostic]:
    """Make the attack in `values` lie within the duration. Whichever of them the row's own `cells` set prevails."""
    duration = values.get("duration", 0)
    attack = values.get("attack", 0)
    if isinstance(attack, DurationFraction):
        values["attack"] = attack.fraction * duration
        if not duration:
            return [Diagnostic("an attack in % needs a duration. Add one, or give seconds.", field="attack")]
    elif attack > duration:
        if not (duration and "duration" in cells):
            values["duration"] = attack
        elif "attack" in cells and not math.isclose(attack, duration, abs_tol=1e-6):
            message = f"the attack of {attack:g} s exceeds the duration of {duration:g} s, which includes it."
            return [Diagnostic(f"{message} Give a longer duration, or none.", field="attack")]
        else:
            values["attack"] = duration
    if values.get("release") == 0 and not values.get("duration"):
        del values["release"]  # Such a hit would last no time, so the 0 only fills the column.
    return []


def _validate_durations(values: Mapping[str, Any]) -> Iterator[Diagnostic]:
    if values.get("rate") and not values.get("duration"):
        yield Diagnostic("a rate needs a duration, over which it adds trauma. Add one.", field="rate")
    elif values.get("rate") and (values.get("attack") or "release" in values):
        yield Diagnostic("a rate cannot have an attack or a release. Give a trauma instead of the rate.", field="rate")
    if values.get("handheld") and not values.get("duration"):
        yield Diagnostic("handheld drift needs a duration. Add one.", field="handheld")


def _validate_kind(row: RawEvent, kind: str, label: str, kinds: Mapping[str, KindFields]) -> list[Diagnostic]:
    if kind and kind != STOP_KIND and kind not in kinds:
        suggestion = suggest_choice(kind, [*kinds, STOP_KIND])
        message = f"trauma: {quote_user_text(row.cells['trauma'])} is not a kind. {suggestion}"
        return [Diagnostic(message, field="trauma")]
    if row.label_may_be_kind and not kind and (intended_kind := find_misspelled_kind(label, kinds)):
        message = (
            f"{quote_user_text(label)} is not a kind. Did you mean '{intended_kind}'? "
            "To use it as a label, add a second word."
        )
        return [Diagnostic(message, field="label")]
    return []


def _find_kind_and_cells(row: RawEvent, kinds: Mapping[str, KindFields]) -> tuple[str, dict[str, str]]:
    """Return the row's kind, which may be empty, and its event fields as text.

    The trauma or the kind comes from the trauma cell, or else from a label, or else from the color.
    """
    cells = {field_name: text for field_name, text in row.cells.items() if field_name in EVENT_FIELDS}
    trauma_text = cells.get("trauma", "").lower()
    if _WORD.fullmatch(trauma_text) and trauma_text not in _NON_FINITE_NUMBERS:
        del cells["trauma"]
        return trauma_text, cells
    if match := _KIND_WITH_TRAUMA.fullmatch(trauma_text):
        return match["kind"], cells | {"trauma": match["trauma"]}
    if trauma_text:
        return "", cells
    kind = _find_kind_in_labels(row.labels, kinds)
    for label in row.labels:
        normalized_label = unicodedata.normalize("NFKC", label[:_MAX_TRAUMA_LABEL_LENGTH])  # for full-width digits
        if _TRAUMA_LABEL.fullmatch(normalized_label):
            return kind, cells | {"trauma": normalized_label}
    color = row.cells.get("colour", "").lower()
    if not kind and color in kinds:
        return color, cells
    return kind, cells


def _find_kind_in_labels(labels: Sequence[str], kinds: Mapping[str, KindFields]) -> str:
    """Return the kind with the most trauma among the words of `labels`: "heavy explosion" is an explosion.

    The stop kind must be a whole label, so that "hit-stop" does not match it. "kind:rumble" selects any kind.
    """
    if any(label.lower() == STOP_KIND for label in labels):
        return STOP_KIND
    words = [word for label in labels for word in _split_words(label)]
    matching_kinds = [word for word in words if word in kinds and not is_explicit_kind(word, kinds[word])]
    for label in labels:
        if (match := _KIND_LABEL.search(label[:_MAX_SEARCHED_LABEL_LENGTH].lower())) and match["kind"] in kinds:
            return match["kind"]
    return max(matching_kinds, key=lambda kind: units.parse_fraction(kinds[kind].get("trauma", "0")), default="")


def _split_words(label: str) -> list[str]:
    """Return each word and its parts, since either "big_explosion" or "explosion" may be a kind."""
    words = _WORD.findall(label[:_MAX_SEARCHED_LABEL_LENGTH].lower())
    return [part for word in words for part in (word, *re.split(r"[\d_-]+", word))]
