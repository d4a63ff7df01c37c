"""The options that complete an input: the frame rate and duration of images, and a separate soundtrack."""

from dataclasses import dataclass
from fractions import Fraction
from os import PathLike
from pathlib import Path

from shakefx.settings import units
from shakefx.settings.schema import OptionGroup, declare_option
from shakefx.settings.timecode import parse_frame_rate

_MAX_STILL_SECONDS = 3600


@dataclass(frozen=True)
class InputOptions(OptionGroup):
    """The types cover the arguments. After parsing, the values are a Fraction, a float and a Path."""

    input_fps: Fraction | str | float | None = declare_option(
        None, parse_frame_rate, "RATE", "Frame rate of an image sequence. For a still image, the default is 60."
    )
    duration: str | float | None = declare_option(
        None,
        units.make_range_parser(units.parse_seconds, 0.001, _MAX_STILL_SECONDS),
        "SECONDS",
        f"Length of the video that is made from a still image, up to {_MAX_STILL_SECONDS}.",
    )
    soundtrack: PathLike[str] | str | None = declare_option(
        None,
        Path,
        "FILE",
        "Audio file that starts with the first frame, and replaces the input's audio. For an image sequence, the "
        "default is the only WAV file beside it.",
    )
