"""Format counts, times, sizes and the user's own text for messages."""

import difflib
from collections.abc import Iterable

_MAX_QUOTED_LENGTH = 40


def format_count(count: int, noun: str) -> str:
    """Return "1 event" or "1,200 events"."""
    suffix = "" if count == 1 else "s"
    return f"{count:,} {noun}{suffix}"


def format_time(seconds: float) -> str:
    """Return a time as event files write it: 1:02.500, or 1:01:02.500 from one hour on."""
    minutes, milliseconds = divmod(round(abs(seconds) * 1000), 60_000)
    sign = "-" if seconds < 0 else ""
    prefix = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else str(minutes)
    return f"{sign}{prefix}:{milliseconds / 1000:06.3f}"


def format_size(size_bytes: int) -> str:
    """Return a file size in kB or MB, which are powers of 1,000."""
    if size_bytes < 1_000_000:
        return f"{max(round(size_bytes / 1000), 1)} kB"
    decimals = 2 if size_bytes < 100_000_000 else 0
    return f"{size_bytes / 1e6:,.{decimals}f} MB"


def quote_user_text(value: object) -> str:
    """Return `value` in quotes, truncated, and with control characters escaped."""
    text = str(value)
    if len(text) > _MAX_QUOTED_LENGTH:
        text = text[: _MAX_QUOTED_LENGTH - 3] + "..."
    return repr(text)


def replace_unprintable(text: str, replacement: str, allowed: str = "") -> str:
    """Replace each character of `text` that is neither printable nor in `allowed`."""
    return "".join(character if character.isprintable() or character in allowed else replacement for character in text)


def find_close_match(word: str, choices: Iterable[str], min_similarity: float = 0.6) -> str | None:
    """Return the choice that is most similar to `word`, if any reaches `min_similarity`, which is from 0 to 1."""
    matches = difflib.get_close_matches(word[:_MAX_QUOTED_LENGTH].lower(), list(choices), n=1, cutoff=min_similarity)
    return matches[0] if matches else None


def suggest_choice(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the choice that `word` may be a misspelling of, or else all choices."""
    choices = list(choices)
    match = find_close_match(word, choices)
    return f"Did you mean '{match}'?" if match else f"Choose from: {', '.join(choices)}."
