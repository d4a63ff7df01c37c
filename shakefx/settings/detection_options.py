"""The options of hit detection."""

from dataclasses import dataclass
from pathlib import Path

from shakefx.settings import units
from shakefx.settings.schema import OptionGroup, Slider, declare_option

DETECTION_SOURCES = ("sound", "picture", "cuts", "beats")


@dataclass(frozen=True)
class Listening(OptionGroup):
    """How `detect` finds hits. An argument that is passed overrides the video's settings file.

    Args:
        sensitivity: From 0 to 1. A higher value finds more hits.
        min_gap: The minimum interval between hits, in seconds.
        top: The number of strongest hits to keep. None keeps all.
        audio_track: The audio stream to analyze, counted from 1.
        sources: Any of "sound", "picture", "cuts" and "beats". The default is "sound", or "picture" if the audio is
            missing or silent.
        every: Keep every Nth beat, for N from 1 to 1000.
        audio: An audio file to analyze instead of the video's audio. It starts at the same time as the video.

    Raises:
        UsageError: A value is invalid.
    """

    sensitivity: float = declare_option(
        "0.5",
        units.make_fraction_parser(1),
        "FRACTION",
        "Detection sensitivity, 0 to 1. A higher value finds more hits.",
        slider=Slider(0, 1, 0.05),
    )
    min_gap: float = declare_option(
        "0.15",
        units.make_range_parser(units.parse_seconds, 0, 86400),
        "SECONDS",
        "Minimum interval between hits, such as 0.5 or 500ms.",
    )
    top: int | None = declare_option(
        None, units.make_range_parser(units.parse_int, 1, 10**9), "N", "Keep only the N strongest hits."
    )
    audio_track: int = declare_option("1", units.parse_int, "N", "Audio stream to analyze, counted from 1.")
    sources: tuple[str, ...] = declare_option(
        None,
        units.make_choice_parser(*DETECTION_SOURCES),
        "|".join(DETECTION_SOURCES),
        "What to detect: impacts in the audio (sound), flashes in the video (picture), scene cuts, or musical beats. "
        "The default is sound, or picture if the audio is missing or silent.",
        combine_values=tuple,
        key="from",
    )
    every: int = declare_option(
        "1", units.make_range_parser(units.parse_int, 1, 1000), "N", "Keep every Nth beat, for N from 1 to 1000."
    )
    audio: Path | None = declare_option(
        None, Path, "FILE", "Analyze this audio file instead of the video's audio. Both start at the same time."
    )
