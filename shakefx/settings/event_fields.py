"""The fields that define an event's effects, and their parsers. Both an event file's row and a kind consist of them."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import partial
from typing import NamedTuple

from shakefx.formatting import quote_user_text
from shakefx.settings import units
from shakefx.settings.frequency import parse_frequency, resolve_frequency
from shakefx.settings.timecode import VALIDATION_FPS, parse_duration
from shakefx.settings.units import Length, MaxOffset


class DurationFraction(NamedTuple):
    """An `attack` that is written as a percentage of the `duration`."""

    fraction: float


type KindFields = Mapping[str, str]
type FieldValue = float | Length | MaxOffset | DurationFraction

# A row that sets one of these gets no default trauma.
EFFECT_FIELDS = ("bounce", "kick", "punch", "freeze", "flash", "split", "handheld")
# These give a hit its own envelope or layer.
CHARACTER_FIELDS = ("attack", "release", "frequency", "decay", "handheld")
_IMPACT_FIELDS = ("trauma", "duration", "rate", "bounce", "kick", "direction", "punch", "freeze", "flash", "split")
EVENT_FIELDS = (*_IMPACT_FIELDS, *CHARACTER_FIELDS)
# Only a kind can set these.
AMPLITUDE_FIELDS = ("max-offset", "max-roll", "max-yaw", "max-pitch")
DURATION_FIELDS = ("duration", "freeze", "attack", "release")
# These range from 0 to 1, so a field mapping can scale a column to them.
FRACTION_FIELDS = ("trauma", "punch", "flash")
# The only kind that no preset defines. It ends every effect.
STOP_KIND = "stop"

_DIRECTION_DEGREES = {"right": 0.0, "down": 90.0, "left": 180.0, "up": 270.0}
_MAX_TRAUMA_PER_SECOND = 100
_MAX_FREEZE_SECONDS = 5
_MAX_DURATION_SECONDS = 86_400


def _parse_direction(text: str) -> float:
    name = text.strip().lower()
    if name in _DIRECTION_DEGREES:
        return _DIRECTION_DEGREES[name]
    try:
        return units.parse_degrees(text)
    except ValueError:
        raise ValueError(f"{quote_user_text(text)} is not left, right, up, down or a number of degrees.") from None


parse_handheld = units.make_fraction_parser(3)
# For the fields that do not depend on the frame rate.
_FIELD_PARSERS: dict[str, Callable[[str], FieldValue]] = {
    "trauma": units.make_fraction_parser(1),
    "rate": units.make_range_parser(units.parse_fraction, 0, _MAX_TRAUMA_PER_SECOND),
    "bounce": Length.parse,
    "kick": Length.parse,
    "direction": _parse_direction,
    "punch": units.make_fraction_parser(1),
    "flash": units.make_fraction_parser(1),
    "split": Length.parse,
    "handheld": parse_handheld,
    "decay": units.parse_decay,
    "max-offset": MaxOffset.parse,
    "max-roll": units.parse_max_angle,
    "max-yaw": units.parse_max_angle,
    "max-pitch": units.parse_max_angle,
}


def parse_event_field(field_name: str, text: str, fps: Fraction = VALIDATION_FPS) -> FieldValue:
    """Parse a field of a row or a kind, or raise ValueError. `fps` converts a duration that counts frames."""
    if field_name in _FIELD_PARSERS:
        return _FIELD_PARSERS[field_name](text)
    if field_name == "frequency":
        return resolve_frequency(parse_frequency(text), float(fps))
    if field_name == "attack" and text.strip().endswith("%"):
        return DurationFraction(units.make_fraction_parser(1)(text))
    parse_seconds = partial(parse_duration, fps=fps)
    if field_name == "freeze":
        return units.make_range_parser(parse_seconds, 0, _MAX_FREEZE_SECONDS, "For milliseconds, write {text}ms.")(text)
    if parse_seconds(text) < 0:
        raise ValueError(f"{text} is negative. Expected a duration of 0 or more.")
    return units.make_range_parser(parse_seconds, 0, _MAX_DURATION_SECONDS)(text)
