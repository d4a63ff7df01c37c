"""Derive the page's controls and number keys from the declared settings and kinds."""

import math
import re
from pathlib import Path

from shakefx.editor import JsonObject
from shakefx.editor.messages import format_label
from shakefx.model import VideoInfo
from shakefx.project.project import Project
from shakefx.settings.encoding import QUALITIES, Encoding
from shakefx.settings.event_fields import EFFECT_FIELDS, STOP_KIND
from shakefx.settings.frequency import to_hertz
from shakefx.settings.input_options import InputOptions
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.schema import OptionGroup, OptionSpec
from shakefx.settings.shake_settings import Settings
from shakefx.settings.toml_writer import to_toml_value

type ControlValue = str | list[str]

OPTION_GROUP_BY_NAME: dict[str, type[OptionGroup]] = {
    **dict.fromkeys(Settings.get_option_specs(), Settings),
    **dict.fromkeys(InputOptions.get_option_specs(), InputOptions),
    "quality": Encoding,
    "height": OutputOptions,
    "profile": OutputOptions,
}
_KIND_KEYS = "1234567890qwertyuiop"
_STOP_KEY = "x"
# These are edited in the viewport, on the timeline, or in a list.
_OPTIONS_WITHOUT_CONTROL = ("keep", "add_cut", "remove_cut", "overlay")
_FRAMING_SECTION_OPTIONS = ("edges", "cuts", "crop")
_ANGLE_OPTIONS = ("max_yaw", "max_pitch")
_CHOICE_METAVAR = re.compile(r"[a-z]+(\|[a-z]+)+")
_OUTPUT_HEIGHTS_PX = (2160, 1920, 1440, 1080, 720, 540, 360)
# A slider displays its value times a factor, in a unit.
_SLIDER_UNITS = {
    "intensity": (100, "%"),
    "decay": (1, "/s"),
    "max_offset": (1, "%"),
    "max_roll": (math.degrees(1), "°"),
    "frequency": (to_hertz(1), " Hz"),
    "effects": (100, "%"),
    "blur": (1, "°"),
    "handheld": (100, "%"),
}


def build_controls() -> list[JsonObject]:
    """Describe the control of each setting for settings.js."""
    option_specs = Settings.get_option_specs()
    controls = [
        _build_control(name, spec) for name, spec in option_specs.items() if name not in _OPTIONS_WITHOUT_CONTROL
    ]
    output_choices = {
        "profile": {"": "no profile", "steam": "Steam", "web": "web"},
        "quality": {quality: quality for quality in QUALITIES},
        "height": {"": "full size", **{str(height): f"{height}p" for height in _OUTPUT_HEIGHTS_PX}},
    }
    for name, labels in output_choices.items():
        control = _build_control(name, OPTION_GROUP_BY_NAME[name].get_option_specs()[name])
        controls.append(control | {"type": "choice", "section": "output", "choices": list(labels.items())})
    return controls


def get_control_values(project: Project, video_info: VideoInfo, directory: Path) -> dict[str, ControlValue]:
    """Return the value that each control displays. Paths are relative to `directory`."""
    settings = project.settings
    groups = (settings, project.encoding, project.output_options)
    values = {
        name: format_control_value(name, getattr(group, name), directory)
        for group in groups
        for name in group.get_option_specs().keys() & OPTION_GROUP_BY_NAME.keys()
    }
    values["frequency"] = _format_scalar(settings.get_frequency(float(video_info.fps)))
    reference_length_px = settings.get_reference_length(video_info.display_size)
    offsets_px = settings.max_offset.to_pixels(reference_length_px)
    values["max_offset"] = "x".join(f"{100 * offset_px / reference_length_px:.5g}%" for offset_px in offsets_px)
    return values


def format_control_value(name: str, value: object, directory: Path) -> ControlValue:
    """Return a value of the option `name` as its control takes it."""
    if isinstance(value, tuple):
        return [str(to_toml_value(item, directory)) for item in value]
    if isinstance(value, Path):
        return str(to_toml_value(value.absolute(), directory))
    if name in _ANGLE_OPTIONS and isinstance(value, float) and value:
        return f"{math.degrees(value):.10g}deg"
    return _format_scalar(value)


def assign_kind_keys(settings: Settings) -> list[tuple[str, str]]:
    """Return (keyboard key, kind) pairs. A kind with the same fields as an earlier one gets no key of its own."""
    kinds_by_fields: dict[str, str] = {}
    for kind, fields in settings.kinds.items():
        kinds_by_fields.setdefault(str(fields), kind)
    return [*zip(_KIND_KEYS, kinds_by_fields.values(), strict=False), (_STOP_KEY, STOP_KIND)]


def _build_control(name: str, option_spec: OptionSpec) -> JsonObject:
    control = {
        "name": name,
        "label": format_label(name),
        "help": option_spec.help,
        "isPresetOption": option_spec.is_preset_option,
    }
    if name == "without":
        return control | {"type": "effects", "section": "shake", "choices": EFFECT_FIELDS}
    if option_spec.slider:
        return control | {
            "type": "slider",
            "section": "shake",
            "range": option_spec.slider,
            "unit": _SLIDER_UNITS.get(name, (1, "")),
        }
    section = "framing" if name in _FRAMING_SECTION_OPTIONS else "advanced"
    if _CHOICE_METAVAR.fullmatch(option_spec.metavar):
        choices = [(choice, choice) for choice in option_spec.metavar.split("|")]
        return control | {"type": "choice", "section": section, "choices": choices}
    return control | {"type": "text", "section": section, "placeholder": option_spec.metavar.lower()}


def _format_scalar(value: object) -> str:
    if value is None:
        return ""
    return f"{value:.12g}" if isinstance(value, float) else str(value)
