"""Write settings as TOML."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import tomlkit

from shakefx.settings.presets import (
    OPTION_GROUPS,
    build_settings,
    is_custom_kind,
    is_preset_option,
    load_builtin_presets,
    parse_preset,
    switch_preset,
)
from shakefx.settings.regions import OverlaySpec
from shakefx.settings.schema import format_option_values
from shakefx.settings.shake_settings import Preset, SectionSpec, Settings, SettingsOverrides


def serialize_settings(settings: Settings) -> str:
    """Return a preset file that loads as `settings`, with each option's help as a comment."""
    document = tomlkit.document()
    for name, option_spec in Settings.get_option_specs().items():
        value = getattr(settings, name)
        if value is not None:
            document.add(tomlkit.comment(option_spec.help))
            document[Settings.get_key(name)] = to_toml_value(value)
            document.add(tomlkit.nl())
    preset_values = settings.overrides.preset.values if settings.overrides.preset else {}
    for group in OPTION_GROUPS:
        for name in group.get_option_specs():
            if name in preset_values and group is not Settings:
                document[group.get_key(name)] = to_toml_value(preset_values[name])
    document["kinds"] = settings.kinds
    if settings.sections:
        document["sections"] = [to_section_table(section.spec) for section in settings.sections]
    return tomlkit.dumps(document)


def switch_preset_in_toml(text: str, path: Path, preset_name: str, preset: Preset) -> str:
    """Edit `text`, the settings file at `path`, so that it has the motion of `preset` and its own sections.

    A link to another file also supplies other keys, so it is kept, and the values that differ are written instead.
    """
    document = tomlkit.parse(text)
    stored_preset = parse_preset(text, path)
    target_preset = switch_preset(stored_preset, preset)
    target_settings = build_settings(target_preset, SettingsOverrides())
    _remove_motion_keys(document)
    if str(document.get("preset", "default")).lower() in load_builtin_presets():
        document["preset"] = preset_name
    stored_preset = parse_preset(tomlkit.dumps(document), path)
    stored_settings = build_settings(stored_preset, SettingsOverrides())
    for name in Settings.get_option_specs():
        if (value := getattr(target_settings, name)) != getattr(stored_settings, name) and value is not None:
            document[Settings.get_key(name)] = to_toml_value(value, path.absolute().parent)
    for name, fields in target_settings.kinds.items():
        if fields != stored_settings.kinds.get(name):
            document.setdefault("kinds", {})[name] = dict(fields)
    return tomlkit.dumps(document)


def to_section_table(spec: SectionSpec) -> dict[str, object]:
    texts = {"name": spec.name, "start": spec.start, "end": spec.end}
    if spec.preset:
        texts["preset"] = str(spec.preset.files[0].absolute()) if spec.preset.files else spec.preset.base_name
    values = {
        Settings.get_key(name): "fit" if value is None else to_toml_value(value) for name, value in spec.values.items()
    }
    return {key: text for key, text in texts.items() if text} | values


def _remove_motion_keys(document: tomlkit.TOMLDocument) -> None:
    """Delete the options and kinds that `switch_preset` discards."""
    for key in list(document):
        if is_preset_option(key.replace("-", "_")):
            del document[key]
    kinds = document.get("kinds", {})
    for name, definition in list(kinds.items()):
        if isinstance(definition, dict):
            fields = {field_name: str(value) for field_name, value in definition.items()}
            if not is_custom_kind(name, fields):
                del kinds[name]


def to_toml_value(value: object, base_directory: Path | None = None) -> object:
    """Convert an option's value to a TOML type. A path inside `base_directory` becomes relative to it."""
    if isinstance(value, Mapping):
        return format_option_values(value)
    if isinstance(value, tuple):
        return [to_toml_value(item, base_directory) for item in value]
    if isinstance(value, OverlaySpec):
        return str(replace(value, path=Path(str(to_toml_value(value.path, base_directory)))))
    if isinstance(value, Path) and base_directory and value.is_relative_to(base_directory):
        return value.relative_to(base_directory).as_posix()
    return value if isinstance(value, int | float) else str(value)
