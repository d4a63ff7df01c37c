"""The options that several commands share."""

import functools
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import click
import cloup

import shakefx
from shakefx.project.project import Timeline
from shakefx.settings.detection_options import Listening
from shakefx.settings.encoding import Encoding
from shakefx.settings.event_options import EventReadOptions
from shakefx.settings.input_options import InputOptions
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.presets import load_settings
from shakefx.settings.schema import OptionGroup
from shakefx.settings.shake_settings import Settings

type Callback = Callable[..., Any]
type Decorator = Callable[[Callback], Callback]

PATH_TYPE = click.Path(path_type=Path, readable=False)
STANDARD_OUTPUT = Path("-")
TRAUMA_HELP = (
    "Trauma is the strength of the shake, from 0 to 1. Each hit adds to it, it decays over time, "
    "and the amplitude of the motion is proportional to trauma ^ power."
)

_MAX_SHOWN_DEFAULT_LENGTH = 9
_SECTION_HELP = {
    "Events": "A TIME is seconds (1.5), minutes and seconds (1:02.5) or a frame number (90f).",
    "Motion": f"{TRAUMA_HELP} A FRACTION is 0.5 or 50%. The defaults are those of the default preset.",
    "Framing": "X,Y,W,H is in pixels, or in % of the frame's width and height.",
}

version = click.version_option(shakefx.__version__, prog_name="shakefx", message="%(prog)s %(version)s")
overwrite = cloup.option("-y", "--overwrite", is_flag=True, help="Replace an existing output.")
quiet = cloup.option("-q", "--quiet", is_flag=True, help="Show only warnings and errors.")
as_json = cloup.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
_dry_run = cloup.option("--dry-run", is_flag=True, help="Print the plan, and write nothing.")


def make_output_option(help_text: str) -> Decorator:
    return cloup.option("-o", "--output", type=PATH_TYPE, metavar="FILE", help=help_text)


def pop_input_options(arguments: dict[str, Any]) -> InputOptions:
    """Remove the flags of `image_input` from a command's `arguments`, and return them as one object."""
    return InputOptions(**{name: arguments.pop(name) for name in InputOptions.get_option_specs()})


def _chain_decorators(*decorators: Decorator) -> Decorator:
    """Return one decorator that has the effect of `decorators`, written from top to bottom."""

    def decorate_command(command: Callback) -> Callback:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate_command


def _make_flag(group: type[OptionGroup], name: str, shown_default: str | None = None) -> Decorator:
    """Return the flag for the field `name` of `group`. It has no default value, so that a settings file can set it."""
    option_spec = group.get_option_specs()[name]
    shown_default = shown_default or option_spec.default
    help_text = option_spec.help
    if option_spec.combine_values:
        help_text += " Repeatable."
    if option_spec.metavar and shown_default and len(shown_default) <= _MAX_SHOWN_DEFAULT_LENGTH:
        help_text += f" [default: {shown_default}]"
    return cloup.option(
        f"--{group.get_key(name)}",
        name,
        metavar=option_spec.metavar,
        is_flag=not option_spec.metavar,
        multiple=bool(option_spec.combine_values),
        help=help_text,
    )


def _make_flags(group: type[OptionGroup], excluded_names: Collection[str] = ()) -> dict[str, Decorator]:
    return {name: _make_flag(group, name) for name in group.get_option_specs() if name not in excluded_names}


def _bundle_flags(
    parameter_name: str,
    build_value: Callable[..., object],
    group: type[OptionGroup],
    section_title: str,
    flags: Mapping[str, Decorator],
) -> Decorator:
    """Return a decorator that adds `flags`, and passes their values to the command as one object.

    Args:
        parameter_name: The command's parameter that receives the object.
        build_value: Builds the object. Its keywords are the flags that were given.
        group: Declares the flags, and may put some in another help section.
        section_title: The help section of the other flags.
        flags: The click decorators, by keyword.
    """
    flags_by_section = defaultdict[str, list[Decorator]](list)
    for name, flag in flags.items():
        option_spec = group.get_option_specs().get(name)
        title = option_spec.section if option_spec and option_spec.section else section_title
        flags_by_section[title].append(flag)
    sections = [
        cloup.option_group(title, *section_flags, help=_SECTION_HELP.get(title))
        for title, section_flags in flags_by_section.items()
    ]

    def decorate_command(command: Callback) -> Callback:
        @functools.wraps(command)
        def run_command(**arguments: Any) -> Any:
            flag_values = {name: arguments.pop(name) for name in flags}
            explicit_values = {name: value for name, value in flag_values.items() if value not in (None, (), False)}
            arguments[parameter_name] = build_value(**explicit_values)
            return command(**arguments)

        return _chain_decorators(*sections)(run_command)

    return decorate_command


_event_flags: dict[str, Decorator] = {
    "file": cloup.option(
        "-e",
        "--events",
        "file",
        metavar="FILE",
        multiple=True,
        help="Event file: CSV, JSON, a game log or a video editor's markers. - is standard input. Repeatable. "
        "[default: the event file with the video's name]",
    ),
    "hits": cloup.option(
        "--hit",
        "hits",
        metavar="TIME[=TRAUMA]",
        multiple=True,
        help="Add one hit. TRAUMA is 0 to 1, or an event kind such as explosion. Repeatable.",
    ),
    **_make_flags(EventReadOptions),
}
_settings_flags: dict[str, Decorator] = {
    "preset": cloup.option(
        "--preset",
        metavar="NAME|FILE",
        help="Built-in preset (see 'shakefx presets') or TOML file. Other options override it.",
    ),
    **_make_flags(Settings),
}
_preview_encoding_flags = {
    **_make_flags(Encoding, excluded_names=["reencode"]),
    "quality": _make_flag(Encoding, "quality", shown_default="draft"),
}

events = _bundle_flags("events", Timeline, EventReadOptions, "Events", _event_flags)
settings = _bundle_flags("settings", load_settings, Settings, "Motion", _settings_flags)
encoding = _bundle_flags("encoding", Encoding, Encoding, "Encoding", _make_flags(Encoding))
preview_encoding = _bundle_flags("encoding", Encoding, Encoding, "Encoding", _preview_encoding_flags)
detection = _bundle_flags("listening", Listening, Listening, "Detection", _make_flags(Listening))
# The API takes these as separate keywords.
output_limits = _chain_decorators(*_make_flags(OutputOptions, excluded_names=["profile"]).values())
profile = _make_flag(OutputOptions, "profile")
image_input = cloup.option_group(
    "Input",
    *_make_flags(InputOptions).values(),
    help="The input may also be a directory of numbered images, a pattern such as frame%05d.png, or a still image.",
)
common = _chain_decorators(overwrite, quiet, as_json, _dry_run, version)
