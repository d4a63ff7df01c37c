"""Messages for the user that each front end can word for itself, without parsing their text.

A message refers to an option with an `OptionName` in a template string:

    Diagnostic(t"{OptionName('crop')} {crop} lies outside the frame.", field="crop")

The command line and the Python API show that as the flag `--crop`, and the editor shows the label of its control.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from string.templatelib import Template, convert
from typing import Self

type Message = str | Template


@dataclass(frozen=True)
class OptionName:
    key: str  # as in TOML, which is the flag without its dashes

    def __str__(self) -> str:
        return f"--{self.key}"


class Diagnostic(str):
    """A note, warning or error. Its value as a string is its text for the command line.

    Attributes:
        code: Identifies the kind of diagnostic, where a caller must tell it from others.
        field: The setting or event field that it concerns, by its Python name.
    """

    code: str
    field: str | None
    _message_parts: tuple[str | OptionName, ...]
    _hint_parts: tuple[str | OptionName, ...]

    def __new__(cls, message: Message, *, hint: Message = "", code: str = "", field: str | None = None) -> Self:
        """`hint` is a remedy that only the command line offers, which another front end may replace by `code`.

        If `message` is a Diagnostic, its hint, code and field are the defaults.
        """
        message_parts = tuple(_iter_parts(message))
        hint_parts = tuple(_iter_parts(hint))
        if isinstance(message, Diagnostic):
            message_parts = message._message_parts
            hint_parts = hint_parts or message._hint_parts
            code = code or message.code
            field = field or message.field
        diagnostic = super().__new__(cls, _join_parts(_append_hint(message_parts, hint_parts), str))
        diagnostic.code = code
        diagnostic.field = field
        diagnostic._message_parts = message_parts
        diagnostic._hint_parts = hint_parts
        return diagnostic

    def __str__(self) -> Self:
        # So that str(error) keeps the structure of an exception's message.
        return self

    def render(self, format_option: Callable[[OptionName], str], hint: str | None = None) -> str:
        """Return the text with each option worded by `format_option`, and with `hint` in place of its own if given."""
        hint_parts = self._hint_parts if hint is None else tuple(_iter_parts(hint))
        return _join_parts(_append_hint(self._message_parts, hint_parts), format_option)


def join_messages(separator: str, messages: Iterable[Message]) -> Diagnostic:
    """Join like `str.join`, which would lose the option names."""
    template = t""
    for index, message in enumerate(messages):
        template += t"{separator}{message}" if index else t"{message}"
    return Diagnostic(template)


def _iter_parts(value: object) -> Iterator[str | OptionName]:
    if isinstance(value, Exception):
        value = str(value)
    if isinstance(value, Diagnostic):
        yield from _append_hint(value._message_parts, value._hint_parts)
    elif isinstance(value, OptionName):
        yield value
    elif isinstance(value, Template):
        for item in value:
            if isinstance(item, str):
                yield item
            elif item.conversion or item.format_spec:
                yield format(convert(item.value, item.conversion), item.format_spec)
            else:
                yield from _iter_parts(item.value)
    elif text := format(value):
        yield text


def _append_hint(
    message_parts: tuple[str | OptionName, ...], hint_parts: tuple[str | OptionName, ...]
) -> tuple[str | OptionName, ...]:
    return (*message_parts, " ", *hint_parts) if hint_parts else message_parts


def _join_parts(parts: tuple[str | OptionName, ...], format_option: Callable[[OptionName], str]) -> str:
    return "".join(format_option(part) if isinstance(part, OptionName) else part for part in parts)
