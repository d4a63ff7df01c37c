"""Declare an option once. Its flag, its TOML key, its validation and its control in the editor derive from that."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from shakefx.diagnostics import Diagnostic, Message, OptionName
from shakefx.errors import UsageError

UNSET_VALUE = "none"  # removes an inherited value of an option that has no default


class Slider(NamedTuple):
    """The range of an option's slider in the editor, which may be narrower than the valid range."""

    minimum: float
    maximum: float
    step: float


@dataclass(frozen=True)
class OptionSpec:
    """The declaration of one option.

    Attributes:
        default: The default value, as text on the command line.
        parse: Converts text to a value, or raises ValueError. It must accept the `str` of what it returns.
        metavar: The placeholder for the value in the help. It is empty for a boolean flag.
        help: The description in the help, in the editor and in a printed preset.
        slider: The range of its slider in the editor, if it has one.
        combine_values: Reduces the values of a repeatable option to one value.
        key: The TOML key and the flag's name, if they differ from the field's name.
        is_preset_option: Whether choosing another preset discards the value in a video's settings file.
        section: The title of its section in the help, if it differs from its group's.
    """

    default: str | None
    parse: Callable[[str], Any]
    metavar: str
    help: str
    slider: Slider | None = None
    combine_values: Callable[[Iterable[Any]], Any] | None = None
    key: str = ""
    is_preset_option: bool = False
    section: str = ""

    def parse_value(self, value: object) -> Any:
        """Parse the text of a value from the command line, from TOML or from Python."""
        if self.combine_values:
            return self.combine_values(self.parse(text) for text in format_option_values(value))
        is_unset = value is None or (self.default is None and value == UNSET_VALUE)
        return None if is_unset else self.parse(str(value))


def declare_option(default: str | None, parse: Callable[[str], Any], metavar: str, help: str, **attributes: Any) -> Any:
    """Return a dataclass field for an OptionGroup. The arguments are the attributes of its OptionSpec."""
    option_spec = OptionSpec(default, parse, metavar, help, **attributes)
    return field(default_factory=lambda: option_spec.parse_value(default), metadata={"option_spec": option_spec})


def format_option_values(value: object) -> list[str]:
    """Return the argument of each occurrence of a repeatable flag that has `value`."""
    if isinstance(value, Mapping):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return [] if value is None else [str(value)]


def format_option_label(key: str, settings_file: Path | None) -> Message:
    """Name an option for an error: as a key in `settings_file`, or as a flag if that is None."""
    return t"{settings_file}: {key}" if settings_file else t"{OptionName(key)}"


class OptionGroup:
    """The base of a frozen dataclass of options. It parses and validates each argument, and None means the default."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    _explicit_names: tuple[str, ...]

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        # An argument overrides a settings file even if it equals the default, so record which ones were passed.
        field_names = (dataclass_field.name for dataclass_field in fields(cls))
        arguments = dict(zip(field_names, args, strict=False)) | kwargs
        explicit_names = tuple(name for name in cls.get_option_specs() if arguments.get(name) is not None)
        group = super().__new__(cls)
        object.__setattr__(group, "_explicit_names", explicit_names)
        return group

    def __post_init__(self) -> None:
        for name, option_spec in self.get_option_specs().items():
            value = getattr(self, name)
            if value is None:
                value = option_spec.default
            object.__setattr__(self, name, self.parse_option(name, value))

    def get_explicit_values(self) -> dict[str, Any]:
        """Return the options that were passed to the constructor, by field name."""
        return {name: getattr(self, name) for name in self._explicit_names}

    @classmethod
    @cache
    def get_option_specs(cls) -> dict[str, OptionSpec]:
        """Return the declaration of each option, by field name."""
        return {
            dataclass_field.name: dataclass_field.metadata["option_spec"]
            for dataclass_field in fields(cls)
            if dataclass_field.metadata
        }

    @classmethod
    def get_key(cls, name: str) -> str:
        """Return the TOML key of the field `name`, which is also its flag without the dashes."""
        return cls.get_option_specs()[name].key or name.replace("_", "-")

    @classmethod
    def parse_option(cls, name: str, value: object, settings_file: Path | None = None) -> Any:
        """Parse `value` for the field `name`, or raise UsageError. `settings_file` is the file that it came from."""
        try:
            return cls.get_option_specs()[name].parse_value(value)
        except ValueError as error:
            label = format_option_label(cls.get_key(name), settings_file)
            reason = Diagnostic(str(error))
            raise UsageError(t"{label}: {reason}", code=reason.code, field=name) from None
