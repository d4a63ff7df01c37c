"""Word diagnostics for the page, which has labeled controls where the command line has flags."""

from shakefx.diagnostics import Diagnostic

# These replace the command-line hint of a diagnostic.
_HINTS_BY_CODE = {
    "hud_not_found": "Mark it with Draw HUD box.",
    "effects_not_exported": "Use Render to get all effects.",
    "no_audio": "Suggest hits from the picture instead.",
}


def format_label(option_name: str) -> str:
    """Return the label of an option's control, such as "Max offset" for max_offset or max-offset."""
    return option_name.replace("_", " ").replace("-", " ").capitalize()


def format_message(message: str | Exception) -> str:
    """Return the page's text for a warning or an error. A plain string is returned unchanged."""
    text = str(message)
    if not isinstance(text, Diagnostic):
        return text
    return text.render(lambda option: format_label(option.key), _HINTS_BY_CODE.get(text.code))
