"""Load presets, built in or from TOML files, and merge them with the caller's overrides.

In rising precedence, a value comes from the option's default, a built-in preset, a TOML file, or the caller.
"""

import os
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError, UsageError
from shakefx.fileio.text import read_text_file
from shakefx.formatting import quote_user_text, suggest_choice
from shakefx.settings.detection_options import Listening
from shakefx.settings.encoding import Encoding
from shakefx.settings.event_fields import CHARACTER_FIELDS, KindFields
from shakefx.settings.event_options import EventReadOptions
from shakefx.settings.input_options import InputOptions
from shakefx.settings.kinds import parse_kinds
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.schema import UNSET_VALUE, OptionGroup, format_option_label, format_option_values
from shakefx.settings.shake_settings import Preset, Section, SectionSpec, Settings, SettingsOverrides
from shakefx.settings.timecode import validate_time
from shakefx.settings.toml_lines import find_key_line, find_section_line, format_location

OPTION_GROUPS: tuple[type[OptionGroup], ...] = (
    Settings,
    EventReadOptions,
    InputOptions,
    Encoding,
    OutputOptions,
    Listening,
)
DEFAULT_PRESET = Preset(base_name="default", values={}, kinds={})

_BUILTIN_PRESETS_PATH = Path(__file__).with_name("presets.toml")
_MAX_INHERITANCE_DEPTH = 8
_WHOLE_VIDEO_OPTIONS = ("intensity", "seed", "handheld")  # A section's preset does not reset these.


@cache
def load_builtin_presets() -> dict[str, dict[str, Any]]:
    """Return the unparsed TOML table of each built-in preset, by name."""
    return tomllib.loads(_BUILTIN_PRESETS_PATH.read_text(encoding="utf-8"))


def load_settings(preset: str | os.PathLike[str] | None = None, **options: object) -> Settings:
    """Load a preset, and override some of its options: `load_settings("punchy", decay=1.2)`.

    Args:
        preset: The name of a built-in preset, or the path of a TOML file. It replaces the motion settings in a video's
            settings file, but not the framing. None uses that file, or the default preset if there is none.
        **options: Attributes of `Settings`, as numbers or as text in the command line's syntax. Each overrides the
            preset and the video's settings file, even if it equals the default. None is ignored.

    Returns:
        The validated settings, for the `settings` parameter of `apply` and the other functions.

    Raises:
        UsageError: The preset or an option is unknown, a value is invalid, or options conflict.
        ShakefxError: The TOML file cannot be read.
    """
    loaded_preset = None if preset is None else load_preset(os.fspath(preset))
    explicit_options = {name: value for name, value in options.items() if value is not None}
    overrides = SettingsOverrides(loaded_preset, _parse_options(explicit_options, (Settings,)))
    return build_settings(loaded_preset or DEFAULT_PRESET, overrides)


def load_preset(name: str, directory: Path = Path(), inheritance_depth: int = 0) -> Preset:
    """Load the built-in preset `name`, or else the TOML file of that name, relative to `directory`."""
    if name.lower() in load_builtin_presets():
        return Preset(base_name=name.lower(), values={}, kinds={})
    path = directory / name
    if not path.suffix and not path.is_file():
        raise UsageError(f"There is no preset {quote_user_text(name)}. {suggest_choice(name, load_builtin_presets())}")
    if inheritance_depth > _MAX_INHERITANCE_DEPTH:
        raise UsageError(
            f"{path} inherits from itself, or through more than {_MAX_INHERITANCE_DEPTH} files. "
            "Set its 'preset' key to another preset."
        )
    return parse_preset(read_text_file(path), path, inheritance_depth)


def parse_preset(text: str, path: Path, inheritance_depth: int = 0) -> Preset:
    """Parse `text` as the TOML file at `path`, and merge it over the preset that it inherits from."""
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f'{path} is not valid TOML: {error}. Text and units need quotes: "5%".') from None
    return parse_preset_table(table, path, text, inheritance_depth)


def parse_preset_table(table: dict[str, Any], path: Path, text: str = "", inheritance_depth: int = 0) -> Preset:
    """Consume the `table` of the file at `path`. Its `text` gives the line numbers for errors."""
    table.pop("description", None)
    parent = load_preset(str(table.pop("preset", "default")), path.parent, inheritance_depth + 1)
    kinds = parse_kinds(table.pop("kinds", {}), path, text)
    sections = _parse_sections(table.pop("sections"), path, text, inheritance_depth) if "sections" in table else None
    # Paths are relative to the TOML file, so that they can be moved with it.
    if "keep" in table:
        keep_texts = format_option_values(table["keep"])
        table["keep"] = [path.parent / keep if keep.lower().endswith(".png") else keep for keep in keep_texts]
    if "overlay" in table:
        table["overlay"] = [path.parent / overlay for overlay in format_option_values(table["overlay"])]
    for key in table.keys() & {"audio", "soundtrack"}:
        if table[key] != UNSET_VALUE:
            table[key] = path.parent / str(table[key])
    return Preset(
        base_name=parent.base_name,
        values={**parent.values, **_parse_options(table, OPTION_GROUPS, path)},
        kinds={**parent.kinds, **kinds},
        files=(path, *parent.files, *(file for spec in sections or () if spec.preset for file in spec.preset.files)),
        sections=parent.sections if sections is None else sections,
    )


def switch_preset(sidecar_preset: Preset, new_preset: Preset | None) -> Preset:
    """Return a video's settings with the motion of `new_preset`, or unchanged if that is None.

    The video's framing, custom kinds and other option groups are retained. Its sections are motion, and are replaced.
    """
    if new_preset is None:
        return sidecar_preset
    retained_values = {name: value for name, value in sidecar_preset.values.items() if not is_preset_option(name)}
    custom_kinds = {name: fields for name, fields in sidecar_preset.kinds.items() if is_custom_kind(name, fields)}
    return Preset(
        base_name=new_preset.base_name,
        values={**new_preset.values, **retained_values},
        kinds={**new_preset.kinds, **custom_kinds},
        files=(*new_preset.files, *sidecar_preset.files),
        sections=new_preset.sections,
    )


def is_preset_option(name: str) -> bool:
    """Return whether choosing another preset discards a video's value for the field `name`."""
    option_spec = Settings.get_option_specs().get(name)
    return option_spec is not None and option_spec.is_preset_option


def is_custom_kind(name: str, fields: KindFields) -> bool:
    """Return whether a kind differs from every built-in preset's. A printed preset lists the built-in kinds too."""
    return all(fields != _load_builtin_kinds(preset_name).get(name) for preset_name in load_builtin_presets())


def is_explicit_kind(name: str, fields: KindFields) -> bool:
    """Return whether a label's words cannot select a kind, because it is built in and has its own envelope or layer.

    Words such as "engine" and "rumble" are common in markers, and must not change the motion of existing timelines.
    """
    return not fields.keys().isdisjoint(CHARACTER_FIELDS) and not is_custom_kind(name, fields)


@cache
def list_explicit_kinds() -> list[str]:
    return [name for name, fields in _load_builtin_kinds("default").items() if is_explicit_kind(name, fields)]


def get_preset_values(preset: Preset, group: type[OptionGroup]) -> dict[str, Any]:
    """Return the options of `group` that the files of `preset` set, by field name."""
    return {name: value for name, value in preset.values.items() if name in group.get_option_specs()}


def build_settings(preset: Preset, overrides: SettingsOverrides) -> Settings:
    """Merge the options and kinds of `overrides` over `preset`, which must already include `overrides.preset`."""
    builtin_table = load_builtin_presets()[preset.base_name]
    builtin_options = {key: value for key, value in builtin_table.items() if key not in ("description", "kinds")}
    values = {
        **_parse_options(builtin_options, (Settings,), _BUILTIN_PRESETS_PATH),
        **get_preset_values(preset, Settings),
        **overrides.options,
    }
    if values.get("pixel_art") and overrides.options.get("max_roll"):
        raise UsageError(
            t"{OptionName('pixel-art')} moves by whole pixels, so it cannot roll. Set {OptionName('max-roll')} to 0."
        )
    kinds = {**_load_builtin_kinds(preset.base_name), **preset.kinds, **overrides.kinds}
    sections = tuple(_build_section(spec, preset, overrides) for spec in preset.sections)
    return Settings(kinds, **values, overrides=overrides, sections=sections, is_merged=True)


def _build_section(spec: SectionSpec, preset: Preset, overrides: SettingsOverrides) -> Section:
    """Merge a section over the video's `preset`. `overrides` apply last."""
    if "crop" in spec.values:  # The caller's crop gives the output's shape, and the section moves the window.
        overrides = overrides._replace(options={**overrides.options, "crop": spec.values["crop"]})
    whole_video_values = {name: value for name, value in preset.values.items() if name in _WHOLE_VIDEO_OPTIONS}
    preset = switch_preset(preset, spec.preset)
    preset = preset._replace(values={**whole_video_values, **preset.values, **spec.values}, sections=())
    try:
        return Section(spec, build_settings(preset, overrides))
    except UsageError as error:
        raise UsageError(t"{spec.path}: {spec.description}: {error.diagnostic}") from None


@cache
def _load_builtin_kinds(preset_name: str) -> dict[str, KindFields]:
    tables = load_builtin_presets()
    return parse_kinds(tables["default"]["kinds"] | tables[preset_name].get("kinds", {}), _BUILTIN_PRESETS_PATH)


def _parse_options(
    table: Mapping[str, object], groups: tuple[type[OptionGroup], ...], settings_file: Path | None = None
) -> dict[str, Any]:
    """Parse a table whose keys are options of `groups`, with dashes or underscores. Return values by field name."""
    options_by_key = {group.get_key(name): (group, name) for group in groups for name in group.get_option_specs()}
    values = {}
    for raw_key, value in table.items():
        key = raw_key.replace("_", "-")
        if key not in options_by_key:
            label = format_option_label(key, settings_file)
            raise UsageError(t"{label} is not a setting. {suggest_choice(key, options_by_key)}")
        group, name = options_by_key[key]
        values[name] = group.parse_option(name, value, settings_file)
    return values


def _parse_sections(tables: object, path: Path, text: str, inheritance_depth: int) -> tuple[SectionSpec, ...]:
    if not (isinstance(tables, list) and all(isinstance(table, dict) for table in tables)):
        raise UsageError(f"{path}: 'sections' is not an array of tables. Start each section with [[sections]].")
    specs = []
    for index, table in enumerate(tables):
        line_number = find_section_line(text, index)
        spec = SectionSpec(path, str(table.pop("name", index + 1)), line_number, "", "", None, {})
        for key, value in table.items():
            try:
                spec = _add_section_key(spec, key, value, inheritance_depth)
            except (ValueError, ShakefxError) as error:
                reason = error.diagnostic if isinstance(error, ShakefxError) else str(error)
                location = format_location(path, find_key_line(text, key, line_number))
                raise UsageError(t"{location}: section {spec.name}: {key}: {reason}") from None
        specs.append(spec)
    return tuple(specs)


def _add_section_key(spec: SectionSpec, key: str, value: object, inheritance_depth: int) -> SectionSpec:
    name = key.replace("-", "_")
    if name == "start":
        return spec._replace(start=validate_time(str(value)))
    if name == "end":
        return spec._replace(end=validate_time(str(value)))
    if name == "preset":
        preset = load_preset(str(value), spec.path.parent, inheritance_depth + 1)
        motion_values = {name: value for name, value in preset.values.items() if is_preset_option(name)}
        return spec._replace(preset=preset._replace(values=motion_values))
    if name == "crop" and str(value).strip().lower() == "fit":
        value = "none"
    if is_preset_option(name) or name == "crop":
        return spec._replace(values={**spec.values, name: Settings.get_option_specs()[name].parse_value(value)})
    if name in Settings.get_option_specs():
        raise ValueError("this setting applies to the whole video. Move it above the first [[sections]].")
    valid_keys = [Settings.get_key(name) for name in Settings.get_option_specs() if is_preset_option(name)]
    raise ValueError(
        f"a section has no such key. {suggest_choice(key, ['start', 'end', 'name', 'preset', 'crop', *valid_keys])}"
    )
