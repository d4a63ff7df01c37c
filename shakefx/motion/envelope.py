"""The attack, hold and release of one event."""

import math

from shakefx.model import Event
from shakefx.motion.curves import LinearPiece

_EPSILON = 1e-9  # so that a frame at exactly the end is at rest, however the sum of the times rounds


def build_envelope(event: Event, level: float, default_release: float, end_time: float) -> list[LinearPiece]:
    """Return a curve that rises to `level`, holds it until the event's `duration` has elapsed, and falls to 0.

    Args:
        event: Gives the times.
        level: The value while it holds.
        default_release: The seconds of the fall if the event has no `release`. It may be infinite.
        end_time: When a stop or a cut ends it.
    """
    hold_time = event.time + event.attack
    release_time = event.time + event.duration
    release_seconds = default_release if event.release is None else event.release
    pieces = [LinearPiece(hold_time, release_time, level, 0.0)]
    if event.attack:
        pieces.append(LinearPiece(event.time, hold_time, 0.0, level / event.attack))
    if release_seconds:
        pieces.append(LinearPiece(release_time, math.inf, level, -level / release_seconds))
    end_time = min(end_time, release_time + release_seconds - _EPSILON)
    return [piece._replace(end_time=min(piece.end_time, end_time)) for piece in pieces]
