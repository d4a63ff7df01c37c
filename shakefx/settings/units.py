"""Parse the numbers, fractions, lengths and angles in options and event files.

Each parser raises a ValueError whose message is for the user.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from shakefx.diagnostics import Diagnostic
from shakefx.formatting import quote_user_text, suggest_choice
from shakefx.model import Rect

_NUMBER_PATTERN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,3})?", re.IGNORECASE)
# Matches 1,234.5 or 1.234,5 or 1 234,5: a thousands separator that cannot be mistaken for a decimal mark.
_GROUPED_NUMBER_PATTERN = re.compile(
    r"""
    [+-]? \d{1,3}
    (?: (?P<punctuation>[.,]) \d{3}
        (?: (?:(?P=punctuation)\d{3})+ | (?=(?!(?P=punctuation))[.,]) )  # it repeats, or the other mark follows
      | (?P<space>[\s']) \d{3} (?:(?P=space)\d{3})*
    )
    (?: (?!(?P=punctuation)) [.,] \d+ )?  # the decimals
    """,
    re.VERBOSE,
)
_MAX_NUMBER_LENGTH = 39
_MAX_MAGNITUDE = 1e18
_MAX_EXACT_INTEGER = 2**53  # in a float
_MAX_LENGTH_PX = 16384
_MIN_LIKELY_PERCENTAGE = 10  # a smaller percentage has no visible effect, so it is not suggested


def parse_number(text: str) -> float:
    """Parse a number that has a decimal point or a decimal comma, and may have thousands separators."""
    digits = text.strip().replace("\N{MINUS SIGN}", "-")
    may_be_grouped = len(digits) <= _MAX_NUMBER_LENGTH and not _NUMBER_PATTERN.fullmatch(digits)
    if may_be_grouped and (match := _GROUPED_NUMBER_PATTERN.fullmatch(digits)):
        digits = digits.replace(match["punctuation"] or match["space"], "")
    if len(digits) > _MAX_NUMBER_LENGTH or not _NUMBER_PATTERN.fullmatch(digits):
        raise ValueError(f"{quote_user_text(text)} is not a number. Write one like 0.5.")
    value = float(digits.replace(",", "."))
    if abs(value) > _MAX_MAGNITUDE:
        raise ValueError(f"{quote_user_text(text)} is too large. The maximum magnitude is {_MAX_MAGNITUDE:g}.")
    return value


def parse_int(text: str) -> int:
    value = parse_number(text)
    if not value.is_integer() or abs(value) > _MAX_EXACT_INTEGER:
        raise ValueError(f"{quote_user_text(text)} is not an integer. Write one like 4.")
    return int(value)


def parse_fraction(text: str) -> float:
    """Parse 0.5 or 50%."""
    text = text.strip()
    if text.endswith("%"):
        return round(parse_number(text[:-1]) / 100, 12)
    return parse_number(text)


def parse_seconds(text: str) -> float:
    """Parse 1.5, 1.5s or 1500ms."""
    text = text.strip().lower()
    if text.endswith("ms"):
        return parse_number(text.removesuffix("ms")) / 1000
    return parse_number(text.removesuffix("sec").removesuffix("s"))


def parse_bool(text: str) -> bool:
    return make_choice_parser("true", "false")(text) == "true"


def parse_degrees(text: str) -> float:
    return parse_number(_strip_degree_unit(text))


def parse_radians(text: str) -> float:
    """Parse an angle, and return it in radians. A number with no unit is radians, and 4.5deg is degrees."""
    number_text = _strip_degree_unit(text)
    if number_text == text.strip():
        return parse_number(number_text.removesuffix("rad"))
    return math.radians(parse_number(number_text))


def _strip_degree_unit(text: str) -> str:
    return re.sub(r"(deg(rees?)?|°)$", "", text.strip(), flags=re.IGNORECASE)


def make_range_parser(
    parse: Callable[[str], float], minimum: float, maximum: float, remedy: str = ""
) -> Callable[[str], float]:
    """Return a parser that rejects values outside `minimum` to `maximum`, with the code "out_of_range".

    `remedy` ends the message for a value above `maximum`. In it, {text} stands for the input.
    """

    def parse_in_range(text: str) -> float:
        value = parse(text)
        if not minimum <= value <= maximum:
            message = f"{text.strip()} is outside {minimum:g} to {maximum:g}."
            if remedy and value > maximum:
                message += " " + remedy.format(text=text.strip())
            raise ValueError(Diagnostic(message, code="out_of_range"))
        return value

    return parse_in_range


parse_max_angle = make_range_parser(
    parse_radians, 0, 0.5, "A number with no unit is radians. For degrees (28 at most), write 4.5deg."
)
parse_decay = make_range_parser(parse_number, 0, 100)


def make_fraction_parser(maximum: float) -> Callable[[str], float]:
    """Return a parser for a fraction from 0 to `maximum`, whose error points out a missing percent sign."""

    def parse_bounded_fraction(text: str) -> float:
        if "%" not in text and _MIN_LIKELY_PERCENTAGE <= parse_fraction(text) <= maximum * 100:
            remedy = "For a percentage, write {text}%."
        else:
            remedy = f"The maximum is {maximum:g}, or {maximum:.0%}."
        return make_range_parser(parse_fraction, 0, maximum, remedy)(text)

    return parse_bounded_fraction


def make_choice_parser(*choices: str) -> Callable[[str], str]:
    """Return a case-insensitive parser for one of `choices`, which are in lower case."""

    def parse_choice(text: str) -> str:
        value = text.strip().lower()
        if value not in choices:
            raise ValueError(f"{quote_user_text(text)} is not a valid choice. {suggest_choice(text, choices)}")
        return value

    return parse_choice


@dataclass(frozen=True)
class Length:
    """Display pixels, or a percentage of a reference length such as the frame's shorter side."""

    amount: float
    is_percentage: bool = False

    @classmethod
    def parse(cls, text: str) -> Length:
        text = text.strip().lower()
        is_percentage = text.endswith("%")
        amount = parse_number(text.removesuffix("%").removesuffix("px"))
        maximum = 100 if is_percentage else _MAX_LENGTH_PX
        if not 0 <= amount <= maximum:
            raise ValueError(f"{text} is not a valid length. Write 0 to {_MAX_LENGTH_PX} pixels, or 0% to 100%.")
        return cls(amount, is_percentage)

    def to_pixels(self, reference_length_px: float) -> float:
        return round(self.amount * reference_length_px / 100, 3) if self.is_percentage else self.amount

    def __str__(self) -> str:
        unit = "%" if self.is_percentage else ""
        return f"{self.amount:.12g}{unit}"


@dataclass(frozen=True)
class MaxOffset:
    """The horizontal and vertical amplitude of the shake at full trauma."""

    x: Length
    y: Length

    @classmethod
    def parse(cls, text: str) -> MaxOffset:
        """Parse WxH, or one length for both axes."""
        parts = re.split(r"(?<!p)x", text.lower())  # but not at the x of "px"
        if len(parts) > 2:
            raise ValueError(f"{quote_user_text(text)} is not WxH. Write 80x60, 40 or 5%.")
        x_text = parts[0].strip()
        y_text = parts[-1].strip()
        if y_text.endswith("%") and x_text[-1:].isdigit():
            raise ValueError(f"{quote_user_text(text)} mixes units. Write {x_text}%x{y_text} or {x_text}pxx{y_text}.")
        if re.fullmatch(r"\s*\d{2,},\d{2,}\s*", text):
            raise ValueError(f"{quote_user_text(text)} could be one number or two. Write {text.replace(',', 'x')}.")
        return cls(Length.parse(x_text), Length.parse(y_text))

    def to_pixels(self, reference_length_px: float) -> tuple[float, float]:
        return self.x.to_pixels(reference_length_px), self.y.to_pixels(reference_length_px)

    def __str__(self) -> str:
        x_unit = "px" if self.y.is_percentage and not self.x.is_percentage else ""
        return f"{self.x}{x_unit}x{self.y}"


@dataclass(frozen=True)
class RectSpec:
    """X,Y,W,H in display pixels, or as percentages of the frame's width and height."""

    x: Length
    y: Length
    width: Length
    height: Length

    @classmethod
    def parse(cls, text: str) -> RectSpec:
        parts = text.split(",")
        if len(parts) != 4:
            raise ValueError(f"{quote_user_text(text)} is not X,Y,W,H. Write one like 0,900,400,180 or 0,80%,25%,20%.")
        rect_spec = cls(*map(Length.parse, parts))
        if not (rect_spec.width.amount and rect_spec.height.amount):
            raise ValueError(f"{text} has no width or no height. In X,Y,W,H, both W and H must be above 0.")
        return rect_spec

    def to_rect(self, frame_size: tuple[float, float]) -> Rect:
        """Return the rectangle in pixels, clipped to a frame of `frame_size`."""
        frame_width, frame_height = frame_size
        x = self.x.to_pixels(frame_width)
        y = self.y.to_pixels(frame_height)
        width = min(self.width.to_pixels(frame_width), frame_width - x)
        height = min(self.height.to_pixels(frame_height), frame_height - y)
        return Rect(x, y, width, height)

    def exceeds_frame(self, frame_size: tuple[float, float]) -> bool:
        """Return whether the rectangle extends more than one pixel past a frame of `frame_size`."""
        frame_width, frame_height = frame_size
        clipped_rect = self.to_rect(frame_size)
        return (
            clipped_rect.width < self.width.to_pixels(frame_width) - 1
            or clipped_rect.height < self.height.to_pixels(frame_height) - 1
        )

    def __str__(self) -> str:
        return f"{self.x},{self.y},{self.width},{self.height}"
