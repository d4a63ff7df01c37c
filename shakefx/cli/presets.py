import tomllib
from collections import defaultdict

import click
import cloup

from shakefx.cli import options
from shakefx.cli.command import Command
from shakefx.cli.output import print_json, print_stdout, print_table
from shakefx.settings.event_fields import EFFECT_FIELDS, STOP_KIND, KindFields
from shakefx.settings.presets import load_builtin_presets, load_settings
from shakefx.settings.shake_settings import Settings


@cloup.command("presets", cls=Command)
@cloup.argument("name", required=False)
@options.as_json
@options.version
def run_presets(name: str | None, as_json: bool) -> None:
    """List presets and event kinds, or print one preset as TOML.

    NAME is a built-in preset or a TOML file.

    \b
    Examples:
      shakefx presets
      shakefx presets punchy > mine.toml
    """
    if name:
        _print_preset(name, as_json)
    else:
        _print_overview(as_json)


def _print_preset(name: str, as_json: bool) -> None:
    from shakefx.settings.toml_writer import serialize_settings  # tomlkit is slow to import

    toml_text = serialize_settings(load_settings(name))
    if as_json:
        print_json(tomllib.loads(toml_text))
    else:
        click.echo(toml_text, nl=False)


def _print_overview(as_json: bool) -> None:
    descriptions = {name: table["description"] for name, table in load_builtin_presets().items()}
    default_kinds = load_settings().kinds
    if as_json:
        print_json({"presets": descriptions, "kinds": default_kinds})
        return
    print_table(("preset", "description"), descriptions.items())
    print_stdout("")
    kind_rows = [(kind, _format_kind_fields(fields)) for kind, fields in default_kinds.items()]
    print_table(("kind", "fields in the default preset"), [*kind_rows, (STOP_KIND, "ends every effect")])
    print_stdout("")
    change_rows = [(name, *change) for name in descriptions for change in _list_effect_changes(name)]
    print_table(("preset", "change in effects", "kinds"), change_rows)


def _format_kind_fields(fields: KindFields) -> str:
    return ", ".join(f"{name} {value}" for name, value in fields.items())


def _list_effect_changes(preset_name: str) -> list[tuple[str, str]]:
    """Return each way in which a preset's effects differ from the default preset's, with the kinds that it affects."""
    settings = load_settings(preset_name)
    kinds_by_change = defaultdict[str, list[str]](list)
    for kind, default_fields in load_settings().kinds.items():
        added_effects = [effect for effect in _list_effects(settings, kind) if effect not in default_fields]
        if added_effects:
            kinds_by_change[f"adds {', '.join(added_effects)}"].append(kind)
    if settings.without:
        kinds_by_change[f"disables {', '.join(settings.without)}"].append("all")
    return [(change, ", ".join(kinds)) for change, kinds in kinds_by_change.items()]


def _list_effects(settings: Settings, kind: str) -> list[str]:
    """Return the effects of `kind`, including those that `hit_kick` and `hit_punch` add to an impact."""
    field_names = set(settings.kinds[kind])
    has_impact = "trauma" in field_names and "attack" not in field_names
    if has_impact and settings.hit_kick.amount:
        field_names.add("kick")
    if has_impact and settings.hit_punch:
        field_names.add("punch")
    return [effect for effect in EFFECT_FIELDS if effect in field_names and effect not in settings.without]
