"""The settings of the shake: its motion, which a preset supplies, and its framing, which is specific to a video."""

from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from shakefx.diagnostics import OptionName, join_messages
from shakefx.errors import UsageError
from shakefx.model import Rect
from shakefx.settings import units
from shakefx.settings.event_fields import EFFECT_FIELDS, KindFields, parse_handheld
from shakefx.settings.frequency import parse_frequency, resolve_frequency
from shakefx.settings.regions import (
    AspectRatio,
    KeepSpec,
    OverlaySpec,
    parse_area,
    parse_crop,
    parse_keep,
    parse_overlay,
)
from shakefx.settings.schema import OptionGroup, Slider, declare_option
from shakefx.settings.timecode import validate_time
from shakefx.settings.units import Length, MaxOffset, RectSpec

MAX_COMFORTABLE_ROLL = 0.15  # radians

_DEFAULT_FEATHER = Length(0.3, is_percentage=True)
_EDGE_MODE_DESCRIPTIONS = {
    "elastic": "stretches a strip along the edge to cover it",
    "mirror": "reflects the image",
    "zoom": "zooms in just enough to hide it",
    "stretch": "repeats the last row or column of pixels",
    "black": "leaves it black",
}

_declare_preset_option = partial(declare_option, is_preset_option=True)
_declare_framing_option = partial(declare_option, section="Framing")


class SectionSpec(NamedTuple):
    """One `[[sections]]` table of a settings file."""

    path: Path
    name: str  # its `name` key, or else its number from 1
    line_number: int | None
    start: str  # a time, or empty for the start of the video
    end: str  # a time, or empty for the end of the video
    preset: Preset | None
    values: Mapping[str, Any]  # by field name

    @property
    def description(self) -> str:
        line = f"line {self.line_number}, " if self.line_number else ""
        return f"section {self.name} ({line}{self.start or 0} to {self.end or 'the end'})"


class Section(NamedTuple):
    spec: SectionSpec
    settings: Settings  # the video's, with the section's preset and values merged over them


class Preset(NamedTuple):
    """A built-in preset, or a TOML file merged with the files that it inherits from."""

    base_name: str  # the built-in preset at the root of the inheritance chain
    values: Mapping[str, Any]  # the options of any OptionGroup that the files set, by field name
    kinds: Mapping[str, KindFields]  # the kinds that the files define
    files: tuple[Path, ...] = ()
    sections: tuple[SectionSpec, ...] = ()


class SettingsOverrides(NamedTuple):
    """What the caller set, unmerged, so that `open_project` can apply it over the video's settings file."""

    preset: Preset | None = None
    options: Mapping[str, Any] = {}  # by field name
    kinds: Mapping[str, KindFields] = {}


@dataclass(frozen=True)
class Settings(OptionGroup):
    """How hits become camera motion. Create one with `load_settings`, whose keywords are the attributes after `kinds`.

    A fraction is 0.5 or "50%". A length is display pixels, or a percentage of the frame's shorter side. An angle is
    radians, or degrees such as "4.5deg". A copy from `dataclasses.replace` sets every attribute that is not None, so
    all of those override the video's settings file.

    Attributes:
        kinds: The event fields of each event kind, as text.
        intensity: The fraction that scales each hit's trauma and effects, from 0 to 2.
        decay: The trauma that is lost per second, from 0 to 100.
        max_offset: The horizontal and vertical amplitude at full trauma, as lengths: "80x60".
        max_roll: The roll angle at full trauma, up to 0.5 radians.
        power: The exponent in amplitude = trauma ** power, from 0.5 to 6.
        frequency: The frequency of the noise, up to 10, or such as "12Hz", "auto" or "max".
        seed: The random seed of the noise.
        effects: The fraction that scales each event's kick, bounce, punch, freeze, flash, split and drift, from 0 to 2.
        hit_kick: The length of the kick at full trauma, for hits that have none.
        hit_punch: The fraction of zoom at full trauma, for hits that have no punch, from 0 to 1.
        max_yaw: The yaw angle at full trauma, up to 0.5 radians.
        max_pitch: The pitch angle at full trauma, up to 0.5 radians.
        fov: The field of view across the longer side, for yaw and pitch, from 10 to 120 degrees.
        edges: How the exposed border is filled: "elastic", "mirror", "zoom", "stretch" or "black".
        blur: The shutter angle of the motion blur, from 0 to 360 degrees.
        pixel_art: The step in pixels to which motion is quantized, up to 64. 0 is off.
        without: The names of the effects that are disabled.
        handheld: The amount of slow drift over the whole video, from 0 to 3.
        default_trauma: The trauma of an event that has none, from 0 to 1.
        area: The region that shakes: "auto", "full" or "X,Y,W,H".
        keep: The regions that do not move. Each is "auto", "[auto:]X,Y,W,H[@FROM-TO]" or the path of a PNG mask.
        feather: The width of the soft edge around those regions, as a length. None is 0.3%.
        crop: The region that is written: an aspect ratio "W:H", or "X,Y,W,H". None is the whole frame.
        cuts: "stop" if a scene cut ends a shake, or "carry".
        add_cut: The times of cuts that detection missed.
        remove_cut: The times of detected cuts to ignore.
        overlay: The images and videos that are drawn on top. Each is "FILE[@FROM-TO]".

    Raises:
        UsageError: A value is invalid, or `pixel_art` is combined with a setting that resamples.
    """

    kinds: Mapping[str, KindFields]
    overrides: SettingsOverrides = field(default=SettingsOverrides(), compare=False, repr=False, kw_only=True)
    sections: tuple[Section, ...] = field(default=(), repr=False, kw_only=True)
    # Whether the options were merged from a preset and `overrides`. If not, the arguments are the overrides.
    is_merged: InitVar[bool] = field(default=False, kw_only=True)

    intensity: float = _declare_preset_option(
        "100%",
        units.make_fraction_parser(2),
        "FRACTION",
        "Scale of each hit's trauma and effects, 0% to 200%. 0 changes no frame.",
        slider=Slider(0, 2, 0.05),
    )
    decay: float = _declare_preset_option(
        "0.8",
        units.parse_decay,
        "N",
        "Trauma lost per second, 0 to 100. A higher value gives a shorter shake.",
        slider=Slider(0, 4, 0.05),
    )
    max_offset: MaxOffset = _declare_preset_option(
        "7.4074%x5.5556%",
        MaxOffset.parse,
        "WxH",
        "Amplitude at full trauma, in pixels or % of the shorter side. The default is 80x60 on 1080p.",
        slider=Slider(0, 15, 0.1),
    )
    max_roll: float = _declare_preset_option(
        "0.08",
        units.parse_max_angle,
        "ANGLE",
        "Roll at full trauma, 0 to 0.5 radians, or in degrees such as 4.5deg.",
        slider=Slider(0, MAX_COMFORTABLE_ROLL, 0.005),
    )
    power: float = _declare_preset_option(
        "2",
        units.make_range_parser(units.parse_number, 0.5, 6),
        "N",
        "Exponent in amplitude = trauma ^ power, 0.5 to 6. A higher value weakens light hits.",
        slider=Slider(1, 3, 0.1),
    )
    frequency: float | str = _declare_preset_option(
        "auto",
        parse_frequency,
        "N|NHz|auto|max",
        "Frequency of the noise: up to 10, or in hertz such as 12Hz. 1 is about 19Hz. auto is 0.5, or fps / 100 "
        "below 50 fps. max is the fastest that the frame rate can show.",
        slider=Slider(0.1, 1.5, 0.05),
    )
    seed: int = _declare_preset_option(
        "0", units.parse_int, "N", "Random seed of the noise, an integer.", slider=Slider(0, 50, 1)
    )
    effects: float = _declare_preset_option(
        "100%",
        units.make_fraction_parser(2),
        "FRACTION",
        "Scale of each event's kick, bounce, punch, freeze, flash, split and handheld, 0% to 200%.",
        slider=Slider(0, 2, 0.05),
    )
    hit_kick: Length = _declare_preset_option(
        "0",
        Length.parse,
        "LENGTH",
        "Kick (a directional push) at full trauma for hits that have none, in pixels or % of the shorter side.",
    )
    hit_punch: float = _declare_preset_option(
        "0",
        units.make_fraction_parser(1),
        "FRACTION",
        "Punch (a zoom impulse) at full trauma for hits that have none, 0% to 100%.",
    )
    max_yaw: float = _declare_preset_option(
        "0",
        units.parse_max_angle,
        "ANGLE",
        "3D rotation left and right at full trauma, 0 to 0.5 radians, or such as 4deg.",
    )
    max_pitch: float = _declare_preset_option(
        "0",
        units.parse_max_angle,
        "ANGLE",
        "3D rotation up and down at full trauma, 0 to 0.5 radians, or such as 4deg.",
    )
    fov: float = _declare_preset_option(
        "90",
        units.make_range_parser(units.parse_degrees, 10, 120),
        "DEGREES",
        "Field of view across the longer side, for yaw and pitch, 10 to 120 degrees.",
    )
    edges: str = _declare_preset_option(
        "elastic",
        units.make_choice_parser(*_EDGE_MODE_DESCRIPTIONS),
        "|".join(_EDGE_MODE_DESCRIPTIONS),
        "How to fill the border that the motion exposes: "
        + "; ".join(f"{mode} {description}" for mode, description in _EDGE_MODE_DESCRIPTIONS.items())
        + ".",
    )
    blur: float = _declare_preset_option(
        "0",
        units.make_range_parser(units.parse_degrees, 0, 360),
        "DEGREES",
        "Motion blur as a shutter angle, 0 to 360 degrees. Film uses 180.",
        slider=Slider(0, 360, 15),
    )
    pixel_art: int = _declare_preset_option(
        "0",
        units.make_range_parser(units.parse_int, 0, 64),
        "N",
        "Move in steps of N pixels, up to 64, without resampling. 0 is off.",
    )
    without: tuple[str, ...] = _declare_preset_option(
        None,
        units.make_choice_parser(*EFFECT_FIELDS),
        "EFFECT",
        f"Disable an effect: {', '.join(EFFECT_FIELDS)}.",
        combine_values=tuple,
    )
    handheld: float = _declare_preset_option(
        "0",
        parse_handheld,
        "FRACTION",
        "Slow drift of a handheld camera over the whole video, 0% to 300%. It needs no events.",
        slider=Slider(0, 2, 0.05),
    )

    default_trauma: float = declare_option(
        "0.4", units.make_fraction_parser(1), "FRACTION", "Trauma of an event that has none, 0 to 1."
    )
    area: RectSpec | str = _declare_framing_option(
        "auto",
        parse_area,
        "auto|full|X,Y,W,H",
        "Region to shake. auto excludes letterbox and pillarbox bars, and full includes them.",
    )
    keep: tuple[KeepSpec, ...] = _declare_framing_option(
        None,
        parse_keep,
        "auto|[auto:]X,Y,W,H[@FROM-TO]|MASK.png",
        "Region that does not move: auto detects the HUD, a rectangle holds all of itself, auto: before a rectangle "
        "holds the HUD elements in it, and a mask holds its white. A rectangle can have a time range.",
        combine_values=tuple,
    )
    feather: Length | None = _declare_framing_option(
        None,
        Length.parse,
        "LENGTH",
        "Width of the soft edge around each keep region, in pixels or % of the shorter side. The default is 0.3%, "
        "and 0 gives a hard edge.",
    )
    crop: RectSpec | AspectRatio | None = _declare_framing_option(
        None,
        parse_crop,
        "W:H|X,Y,W,H",
        "Crop the output to an aspect ratio or a rectangle. The crop window shakes within the source frame.",
    )
    cuts: str = _declare_framing_option(
        "stop",
        units.make_choice_parser("stop", "carry"),
        "stop|carry",
        "At a scene cut, end the shake (stop) or continue it (carry).",
    )
    add_cut: tuple[str, ...] = _declare_framing_option(
        None, validate_time, "TIME", "Add a cut that detection missed.", combine_values=tuple
    )
    remove_cut: tuple[str, ...] = _declare_framing_option(
        None, validate_time, "TIME", "Ignore the cut that was detected at this time.", combine_values=tuple
    )
    overlay: tuple[OverlaySpec, ...] = _declare_framing_option(
        None,
        parse_overlay,
        "FILE[@FROM-TO]",
        "PNG, or video with alpha, to draw on top after the shake and the crop. It is scaled to fit the output.",
        combine_values=tuple,
    )

    def __post_init__(self, is_merged: bool) -> None:
        super().__post_init__()
        if not is_merged:
            overrides = SettingsOverrides(self.overrides.preset, self.get_explicit_values(), self.kinds)
            object.__setattr__(self, "overrides", overrides)
        if self.pixel_art:
            self._reject_resampling()

    def _reject_resampling(self) -> None:
        checks = [
            (self.blur, t"{OptionName('blur')} 0"),
            (self.edges == "zoom", t"{OptionName('edges')} elastic"),
            (self.max_yaw, t"{OptionName('max-yaw')} 0"),
            (self.max_pitch, t"{OptionName('max-pitch')} 0"),
        ]
        if remedies := [remedy for is_enabled, remedy in checks if is_enabled]:
            raise UsageError(
                t"{OptionName('pixel-art')} moves by whole pixels, but motion blur, zoom, yaw and pitch resample them. "
                t"Use {join_messages(' ', remedies)}, or {OptionName('pixel-art')} 0."
            )

    @property
    def file_paths(self) -> list[Path]:
        """The masks and the overlays."""
        return [*self.mask_paths, *(overlay.path for overlay in self.overlay)]

    @property
    def mask_paths(self) -> list[Path]:
        return [keep_spec for keep_spec in self.keep if isinstance(keep_spec, Path)]

    @property
    def has_handheld(self) -> bool:
        """Whether the video or any section asks for drift, so that a job needs no events."""
        return bool(self.handheld) or any(section.settings.handheld for section in self.sections)

    @property
    def drift_amount(self) -> float:
        """The `handheld` setting, with `intensity` and `without` applied."""
        return 0.0 if "handheld" in self.without else self.handheld * self.intensity

    @property
    def is_elastic(self) -> bool:
        """Whether the edges are stretched. Pixel art never is, because that resamples."""
        return self.edges == "elastic" and not self.pixel_art

    def get_feather_px(self, display_size: tuple[float, float]) -> float:
        """Return the width of the soft edge of a keep region. Pixel art has none, because blending adds colors."""
        feather = self.feather or _DEFAULT_FEATHER
        return 0 if self.pixel_art else feather.to_pixels(self.get_reference_length(display_size))

    def get_crop_rect(self, display_size: tuple[float, float]) -> Rect:
        """Return the region of the source frame that is written to the output."""
        return self.crop.to_rect(display_size) if self.crop else Rect(0, 0, *display_size)

    def get_shake_area(self, display_size: tuple[float, float]) -> Rect:
        """Return the region of the source frame that moves. The camera rotates about its center."""
        if isinstance(self.area, RectSpec):
            return self.area.to_rect(display_size)
        return self.get_crop_rect(display_size)

    def get_reference_length(self, display_size: tuple[float, float]) -> float:
        """Return the pixels in a length of 100%: the shorter side of the cropped frame."""
        crop_rect = self.get_crop_rect(display_size)
        return min(crop_rect.width, crop_rect.height)

    def get_frequency(self, fps: float) -> float:
        """Return the frequency of the noise, with a keyword resolved for the frame rate `fps`."""
        return resolve_frequency(self.frequency, fps)
