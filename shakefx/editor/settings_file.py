"""Apply a tab's edits to the content of clip.toml.

The page previews the settings that the edited content loads as, and Save writes that content. So the page and `apply`
cannot disagree.
"""

import copy
import re
import tomllib
from collections.abc import Mapping, MutableMapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

import tomlkit

from shakefx.editor.controls import OPTION_GROUP_BY_NAME, ControlValue, format_control_value
from shakefx.project.project import Project, replace_sidecar_preset
from shakefx.settings.presets import is_preset_option, load_preset, parse_preset, parse_preset_table
from shakefx.settings.schema import UNSET_VALUE, format_option_values
from shakefx.settings.toml_writer import switch_preset_in_toml, to_section_table, to_toml_value

type SectionCells = dict[str, ControlValue]  # by TOML key
type _Table = MutableMapping[str, Any]

_TOML_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,15})(?P<fraction>\.[0-9]+)?")


class SettingsEdits(TypedDict):
    """The changes to the settings file as it was loaded."""

    preset: str  # a name or a path, or empty for no change
    options: dict[str, ControlValue]  # by field name. An empty text removes a value.
    sections: list[SectionCells] | None  # None for no change


class SettingsFile:
    """The content of a video's settings file at `path`, which is empty if there is none."""

    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._text = text
        self._directory = path.absolute().parent
        self._switch_preset = cache(self._load_with_preset)
        self.preset = parse_preset(text, path)

    def list_sections(self) -> list[SectionCells]:
        """Return the file's own sections as they are written, or else those that it inherits."""
        tables = tomllib.loads(self._text).get("sections")
        if tables is None:
            tables = [to_section_table(spec) for spec in self.preset.sections]
        return [{key.replace("_", "-"): _to_cell(value) for key, value in table.items()} for table in tables]

    def convert_flags(self, project: Project) -> SettingsEdits:
        """Return the edits that give the file the values of the flags with which `project` was opened."""
        overrides = project.settings.overrides
        values = {**overrides.options, **project.explicit_input_options}
        preset_name = ""
        if preset := overrides.preset:
            preset_path = preset.files[0].absolute() if preset.files else None
            preset_name = str(to_toml_value(preset_path, self._directory)) if preset_path else preset.base_name
            if preset_name == tomllib.loads(self._text).get("preset"):  # The file is a tuned version of that preset.
                preset_name = ""
        options = {name: format_control_value(name, value, self._directory) for name, value in values.items()}
        return {"preset": preset_name, "options": options, "sections": None}

    def list_replaced_keys(self, edits: SettingsEdits) -> list[str]:
        """Return the keys of the file whose values `edits` replace."""
        names = {key: key.replace("-", "_") for key in tomllib.loads(self._text)}
        return [
            key
            for key, name in names.items()
            if name in edits["options"] or (edits["preset"] and is_preset_option(name))
        ]

    def build_project(self, project: Project, edits: SettingsEdits) -> Project:
        """Return `project` as it would be opened without flags, after `edits` were saved."""
        _, loaded_table = self._switch_preset(edits["preset"])
        table = copy.deepcopy(loaded_table)
        self._apply_edits(table, edits)
        edited_project = replace_sidecar_preset(project, parse_preset_table(table, self._path))
        return replace(edited_project, settings_file=None)

    def serialize(self, edits: SettingsEdits) -> str:
        """Return the edited content. Comments and the other keys are kept."""
        text, _ = self._switch_preset(edits["preset"])
        document = tomlkit.parse(text)
        self._apply_edits(document, edits)
        return tomlkit.dumps(document)

    def _load_with_preset(self, preset_name: str) -> tuple[str, dict[str, Any]]:
        text = self._text
        if preset_name:
            text = switch_preset_in_toml(text, self._path, preset_name, load_preset(preset_name, self._directory))
        return text, tomllib.loads(text)

    def _apply_edits(self, table: _Table, edits: SettingsEdits) -> None:
        inherited_values = load_preset(str(table.get("preset", "default")), self._directory).values
        for name, value in edits["options"].items():
            key = name if name in table else OPTION_GROUP_BY_NAME[name].get_key(name)  # It may have underscores.
            option_spec = OPTION_GROUP_BY_NAME[name].get_option_specs()[name]
            if value != "":
                _set_value(table, key, value)
            elif name in inherited_values:
                _set_value(table, key, option_spec.default or UNSET_VALUE)
            else:
                table.pop(key, None)
        if edits["sections"] is not None:
            _set_sections(table, edits["sections"], is_inherited=bool(self.preset.sections))


def _set_sections(table: _Table, sections: list[SectionCells], is_inherited: bool) -> None:
    """Edit the tables in place, so that their comments stay."""
    if not sections:
        table.pop("sections", None)
        if is_inherited:
            table["sections"] = []
        return
    if not table.get("sections"):
        table.pop("sections", None)
        table["sections"] = [{} for _ in sections]
    tables = table["sections"]
    while len(tables) > len(sections):
        del tables[-1]
    while len(tables) < len(sections):
        tables.append({})
    for section_table, cells in zip(tables, sections, strict=True):
        for key in [key for key in section_table if cells.get(key, "") == ""]:
            del section_table[key]
        for key, value in cells.items():
            if value != "":
                _set_value(section_table, key, value)


def _set_value(table: _Table, key: str, value: ControlValue) -> None:
    match = _TOML_NUMBER.fullmatch(value) if isinstance(value, str) and key != "name" else None
    toml_value: object = value
    if match:
        toml_value = float(match[0]) if match["fraction"] else int(match[0])
    if table.get(key) != toml_value:
        table[key] = toml_value


def _to_cell(value: object) -> ControlValue:
    return format_option_values(value) if isinstance(value, list | Mapping) else str(value)
