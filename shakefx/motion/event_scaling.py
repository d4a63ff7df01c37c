"""Apply the settings and the flash rate limit to each event, before any motion is computed."""

from collections import deque
from collections.abc import Sequence
from itertools import groupby, islice
from typing import Any

from shakefx.model import Event
from shakefx.motion.event_hash import choose_directions, to_uint64
from shakefx.settings.event_fields import EFFECT_FIELDS
from shakefx.settings.sections import SettingsTimeline
from shakefx.settings.shake_settings import Settings

_MAX_FLASHES_PER_SECOND = 3


def apply_settings(events: Sequence[Event], timeline: SettingsTimeline, reference_length_px: float) -> list[Event]:
    """Return `events`, which must be in time order, with their effects scaled and their flashes limited."""
    scaled_events = []
    for section_number, section_events in groupby(events, lambda event: timeline.find_section_number(event.time)):
        settings = timeline.settings_by_section[section_number]
        scaled_events += _scale_events(list(section_events), settings, reference_length_px)
    return _limit_flash_rate(scaled_events)


def find_excessive_flash_time(flash_times: Sequence[float]) -> float | None:
    """Return the start time of the first second that has more than three flashes, if there is one."""
    times = sorted(set(flash_times))
    for first_time, last_time in zip(times, times[_MAX_FLASHES_PER_SECOND:], strict=False):
        if last_time - first_time < 1:
            return first_time
    return None


def _scale_events(events: list[Event], settings: Settings, reference_length_px: float) -> list[Event]:
    hit_kick_px = settings.hit_kick.to_pixels(reference_length_px)
    if not (hit_kick_px or settings.hit_punch or settings.without or settings.intensity != 1 or settings.effects != 1):
        return events
    scaled_events = []
    for event, direction in zip(events, choose_directions(events, to_uint64([settings.seed])), strict=True):
        effects = {name: value * settings.effects for name in EFFECT_FIELDS if (value := getattr(event, name))}
        changes: dict[str, Any] = {"trauma": event.trauma * settings.intensity, "rate": event.rate * settings.intensity}
        impact = 0 if event.attack else event.trauma  # A hit that fades in has none.
        if impact and hit_kick_px and not event.kick:
            effects["kick"] = impact * hit_kick_px
            changes["direction"] = direction
        if not event.punch:
            effects["punch"] = impact * settings.hit_punch
        for name, value in effects.items():
            changes[name] = 0.0 if name in settings.without else value * settings.intensity
        scaled_events.append(event._replace(**changes))
    return scaled_events


def _limit_flash_rate(events: Sequence[Event]) -> list[Event]:
    """Remove each flash that comes from a kind and would exceed the limit. An explicit flash is always retained."""
    pending_explicit_times = deque(event.time for event in events if event.flash and event.has_explicit_flash)
    recent_times = deque[float](maxlen=_MAX_FLASHES_PER_SECOND)
    limited_events = []
    for event in events:
        if event.flash and event.has_explicit_flash:
            recent_times.append(pending_explicit_times.popleft())
        elif event.flash:
            upcoming_times = islice(pending_explicit_times, _MAX_FLASHES_PER_SECOND)
            if find_excessive_flash_time([*recent_times, event.time, *upcoming_times]) is None:
                recent_times.append(event.time)
            else:
                event = event._replace(flash=0.0)
        limited_events.append(event)
    return limited_events
