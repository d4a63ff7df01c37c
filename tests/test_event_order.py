"""The order of rows never changes the motion."""

from itertools import permutations

import pytest
from helpers import make_video_info
from motion_helpers import build_event_track

import shakefx
from shakefx.model import Event
from shakefx.motion.ordering import sort_events


@pytest.mark.parametrize("field_name", Event._fields)
def test_sort_events_breaks_ties_by_every_field(field_name):
    first = Event(0, 0.0)
    second = first._replace(**{field_name: {"label": "a", "direction": 0.0}.get(field_name, 1)})
    assert sort_events([second, first]) == sort_events([first, second])


def test_track_is_independent_of_the_order_of_simultaneous_hits(clip):
    hits = [{"time": 1, "trauma": 0.4, "direction": direction} for direction in ("left", "right", "up")]
    assert len({shakefx.track(clip, list(order)).to_csv() for order in permutations(hits)}) == 1


def test_camera_track_sorts_its_events():
    events = [Event(60, 1.0, 0.4, direction=direction) for direction in (0.0, 180.0)]
    tracks = [build_event_track(order, make_video_info(seconds=2)) for order in (events, events[::-1])]
    assert tracks[0].all_samples.offset.x.tolist() == tracks[1].all_samples.offset.x.tolist()
