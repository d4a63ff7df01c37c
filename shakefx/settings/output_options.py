"""The options that limit the output's resolution, frame rate and file size."""

import re
from dataclasses import dataclass
from fractions import Fraction

from shakefx.formatting import format_size, quote_user_text
from shakefx.settings import units
from shakefx.settings.schema import OptionGroup, declare_option
from shakefx.settings.timecode import parse_frame_rate

_BYTES_BY_PREFIX = {"": 1, "k": 1000, "m": 1000**2, "g": 1000**3, "ki": 1024, "mi": 1024**2, "gi": 1024**3}
_MIN_SIZE_BYTES = 5000
_MIN_HEIGHT_PX = 2
_MAX_HEIGHT_PX = 8192


def _parse_file_size(text: str) -> int:
    match = re.fullmatch(r"(?P<amount>[\d.,]+)\s*(?P<prefix>[kmg]i?|)b?", text.strip().lower())
    size_bytes = round(units.parse_number(match["amount"]) * _BYTES_BY_PREFIX[match["prefix"]]) if match else 0
    if size_bytes < _MIN_SIZE_BYTES:
        raise ValueError(
            f"{quote_user_text(text)} is not a size of at least {format_size(_MIN_SIZE_BYTES)}. "
            "Write one like 5MB or 800kB."
        )
    return size_bytes


def _parse_height(text: str) -> int:
    """Parse 720, 720p or 720px."""
    parse = units.make_range_parser(units.parse_int, _MIN_HEIGHT_PX, _MAX_HEIGHT_PX)
    return int(parse(text.strip().removesuffix("px").removesuffix("p")))


@dataclass(frozen=True)
class OutputOptions(OptionGroup):
    """Limits on the output. The types of `fps` and `max_size` cover the arguments, and the properties are exact."""

    height: int | None = declare_option(
        None, _parse_height, "PIXELS", f"Scale the output to this height, {_MIN_HEIGHT_PX} to {_MAX_HEIGHT_PX}."
    )
    fps: Fraction | str | float | None = declare_option(
        None, parse_frame_rate, "RATE", "Maximum frames per second, such as 30 or 30000/1001."
    )
    max_size: int | str | None = declare_option(
        None,
        _parse_file_size,
        "SIZE",
        "Maximum file size, such as 5MB or 800kB. To meet it, a video lowers its bit rate, and a GIF halves its frame "
        "rate, then its palette, then scales down.",
    )

    profile: str | None = declare_option(
        None,
        units.make_choice_parser("steam", "web"),
        "steam|web",
        "Write an MP4 that meets Steam's requirements for a trailer, or that plays in every browser and chat program.",
    )

    @property
    def max_fps(self) -> Fraction | None:
        return Fraction(self.fps) if self.fps else None

    @property
    def max_bytes(self) -> int | None:
        return int(self.max_size) if self.max_size else None
