"""Parse the frequency of the noise, and convert it to and from hertz.

A frequency of 1 advances the noise by 50 units a second. A frequency in hertz is half the rate at which the motion
crosses zero.
"""

from shakefx.formatting import quote_user_text
from shakefx.settings import units

NOISE_UNITS_PER_SECOND = 50  # at frequency 1

CYCLES_PER_NOISE_UNIT = 0.385  # measured on the noise
_HERTZ_PER_FREQUENCY = CYCLES_PER_NOISE_UNIT * NOISE_UNITS_PER_SECOND
_MAX_AUTO_FREQUENCY = 0.5
_FASTEST_HERTZ = 30  # for "max", since few displays show more than 60 frames a second
_KEYWORDS = ("auto", "max")

_parse_plain_frequency = units.make_range_parser(units.parse_number, 0.002, 10, "For hertz, write {text}Hz.")
_parse_hertz = units.make_range_parser(units.parse_number, 0.05, 190)


def parse_frequency(text: str) -> float | str:
    """Parse a frequency such as 0.5 or 12Hz, or return the keyword "auto" or "max"."""
    normalized_text = text.strip().lower()
    if normalized_text in _KEYWORDS:
        return normalized_text
    if normalized_text.endswith("hz"):
        return _parse_hertz(normalized_text.removesuffix("hz")) / _HERTZ_PER_FREQUENCY
    if normalized_text[-1:].isalpha():
        raise ValueError(f"{quote_user_text(text)} is not a frequency. Write one like 0.5 or 12Hz, or auto or max.")
    return _parse_plain_frequency(text)


def resolve_frequency(frequency: float | str, fps: float) -> float:
    """Return `frequency`, or the number that its keyword stands for at the frame rate `fps`."""
    if frequency == "max":
        return min(get_max_hertz(fps), _FASTEST_HERTZ) / _HERTZ_PER_FREQUENCY
    if isinstance(frequency, str):
        # Above fps / 100, the offsets of adjacent frames are uncorrelated, and the motion looks like jitter.
        return min(_MAX_AUTO_FREQUENCY, fps / 100)
    return frequency


def to_hertz(frequency: float) -> float:
    return round(frequency * _HERTZ_PER_FREQUENCY, 9)


def get_max_hertz(fps: float) -> float:
    """Return the Nyquist limit of the frame rate `fps`."""
    return fps / 2
