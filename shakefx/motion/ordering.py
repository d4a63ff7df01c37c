"""Define a total order on events, which makes the motion independent of the order of rows and files."""

from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter

from shakefx.model import Event


def sort_events(events: Iterable[Event]) -> list[Event]:
    """Sort by time, and break ties with every other field."""
    get_time = attrgetter("time")
    sorted_events = []
    for _, group in groupby(sorted(events, key=get_time), key=get_time):
        tied_events = list(group)
        if len(tied_events) > 1:  # The whole key is slow to build, and few events need it.
            tied_events.sort(key=_get_sort_key)
        sorted_events += tied_events
    return sorted_events


def _get_sort_key(event: Event) -> tuple[float | str, ...]:
    return (
        *event.get_sort_key(),
        event.rate,
        event.kick,
        event.direction is not None,
        event.direction or 0.0,
        event.punch,
        event.freeze,
        event.flash,
        event.split,
        event.stop,
        event.attack,
        event.release is not None,
        event.release or 0.0,
        event.handheld,
        repr(event.get_layer_overrides()),
        event.has_explicit_flash,
        event.label,
        event.frame,
    )
