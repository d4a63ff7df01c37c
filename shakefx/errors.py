"""The exceptions of the public API. Each message names the value, what was expected, and the remedy."""

from collections.abc import Sequence

from shakefx.diagnostics import Diagnostic, Message, join_messages
from shakefx.formatting import format_count

_MAX_SHOWN_PROBLEMS = 20


class ShakefxError(Exception):
    """A job failed, because an input is unreadable or the output cannot be written. The message is for the user."""

    def __init__(self, message: Message = "", *, hint: Message = "", code: str = "", field: str | None = None) -> None:
        self.diagnostic = Diagnostic(message, hint=hint, code=code, field=field)
        super().__init__(self.diagnostic)


class UsageError(ShakefxError):
    """An option has an invalid value, or conflicts with another option."""


class EventFileError(ShakefxError):
    """An event file has invalid rows.

    Attributes:
        problems: A message for each error in the file, which starts with its line number.
    """

    def __init__(self, file_name: str, problems: Sequence[str]) -> None:
        self.problems = list(problems)
        lines = [f"{file_name} has {format_count(len(problems), 'problem')}:", *problems[:_MAX_SHOWN_PROBLEMS]]
        if len(problems) > _MAX_SHOWN_PROBLEMS:
            lines.append(f"and {len(problems) - _MAX_SHOWN_PROBLEMS} more")
        super().__init__(join_messages("\n  ", lines))
