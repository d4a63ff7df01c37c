"""Parse the options that name a region of the frame: `keep`, `area` and `crop`, and `overlay`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from shakefx.formatting import quote_user_text
from shakefx.model import Rect
from shakefx.settings import units
from shakefx.settings.timecode import validate_time
from shakefx.settings.units import RectSpec

_AUTO_PREFIX = "auto:"
_FILE_SUFFIX = re.compile(r"\.[A-Za-z]\w+$")
_parse_ratio_term = units.make_range_parser(units.parse_number, 0.01, 10_000)


@dataclass(frozen=True)
class KeepRegionSpec:
    """A rectangle that does not move from `start` to `end`.

    The times are unparsed, because they may count frames. An empty one means the start or the end of the video.
    """

    rect_spec: RectSpec
    start: str = ""
    end: str = ""

    def __str__(self) -> str:
        return f"{self.rect_spec}{_format_time_range(self.start, self.end)}"


class HudBoxSpec(KeepRegionSpec):
    """A rectangle in which only the detected elements of a HUD do not move."""

    def __str__(self) -> str:
        return f"{_AUTO_PREFIX}{super().__str__()}"


@dataclass(frozen=True)
class OverlaySpec:
    """A file that is drawn on top from `start` to `end`, which are as in KeepRegionSpec."""

    path: Path
    start: str = ""
    end: str = ""

    def __str__(self) -> str:
        return f"{self.path}{_format_time_range(self.start, self.end)}"


type KeepSpec = KeepRegionSpec | Path | Literal["auto"]  # a Path is a mask image


def parse_keep(text: str) -> KeepSpec:
    """Parse auto, [auto:]X,Y,W,H[@FROM-TO] or the path of a mask."""
    text = text.strip()
    if text.lower() == "auto":
        return "auto"
    is_hud_box = text.lower().startswith(_AUTO_PREFIX)
    if not is_hud_box and ("," not in text or text.lower().endswith(".png")):
        return Path(text).absolute()
    rect_text, at_sign, time_range = text.partition("@")
    times = _parse_time_range(time_range) if at_sign else ()
    if is_hud_box:
        return HudBoxSpec(RectSpec.parse(rect_text[len(_AUTO_PREFIX) :]), *times)
    return KeepRegionSpec(RectSpec.parse(rect_text), *times)


def parse_overlay(text: str) -> OverlaySpec:
    """Parse FILE[@FROM-TO]. An at sign before the file's suffix, as in logo@2x.png, is part of its name."""
    path_text, at_sign, time_range = text.rpartition("@")
    if not at_sign or _FILE_SUFFIX.search(time_range):
        return OverlaySpec(Path(text).absolute())
    return OverlaySpec(Path(path_text).absolute(), *_parse_time_range(time_range))


def _parse_time_range(text: str) -> tuple[str, str]:
    start, dash, end = (part.strip() for part in text.replace("\N{EN DASH}", "-").partition("-"))
    if not (dash and (start or end)):
        raise ValueError(
            f"{quote_user_text(text)} is not FROM-TO. Write one like @2-5.5, or @2- for the rest of the video."
        )
    return start and validate_time(start), end and validate_time(end)


def _format_time_range(start: str, end: str) -> str:
    return f"@{start}-{end}" if start or end else ""


def parse_area(text: str) -> RectSpec | str:
    return RectSpec.parse(text) if "," in text else units.make_choice_parser("auto", "full")(text)


@dataclass(frozen=True)
class AspectRatio:
    width: float
    height: float

    def to_rect(self, frame_size: tuple[float, float]) -> Rect:
        """Return the largest centered rectangle of this aspect ratio in a frame of `frame_size`."""
        frame_width, frame_height = frame_size
        scale = min(frame_width / self.width, frame_height / self.height)
        # With an even size and even offsets, an unshaken frame is cropped without resampling.
        width = min(_round_to_even(scale * self.width), frame_width)
        height = min(_round_to_even(scale * self.height), frame_height)
        x = (frame_width - width) // 4 * 2
        y = (frame_height - height) // 4 * 2
        return Rect(x, y, width, height)

    def __str__(self) -> str:
        return f"{self.width:g}:{self.height:g}"


def parse_crop(text: str) -> RectSpec | AspectRatio | None:
    """Parse none, W:H or X,Y,W,H."""
    if text.strip().lower() == "none":
        return None
    if ":" in text:
        width_text, _, height_text = text.partition(":")
        return AspectRatio(_parse_ratio_term(width_text), _parse_ratio_term(height_text))
    if text.count(",") != 3:
        raise ValueError(
            f"{quote_user_text(text)} is neither an aspect ratio like 9:16 nor a rectangle like 96,54,1728,972."
        )
    return RectSpec.parse(text)


def _round_to_even(length_px: float) -> int:
    return max(round(length_px / 2), 1) * 2
