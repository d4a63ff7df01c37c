"""Parse event files that a test holds in memory."""

from fractions import Fraction

from helpers import make_video_info

from shakefx import Timeline, load_settings
from shakefx.composition.event_loader import load_events
from shakefx.events.event_builder import build_events
from shakefx.events.readers import parse_event_file
from shakefx.settings.event_options import EventReadOptions

NTSC_FPS = Fraction(30000, 1001)
DEFAULT_VIDEO_INFO = make_video_info()
DEFAULT_SETTINGS = load_settings()


def build_result(content, video_info=DEFAULT_VIDEO_INFO, settings=DEFAULT_SETTINGS, **read_options):
    """Return the EventBuildResult for `content`, which is text or bytes."""
    data = content if isinstance(content, bytes) else content.encode()
    options = EventReadOptions(**read_options)
    return build_events(parse_event_file(data, "hits", options), "hits", video_info, settings, options)


def parse_events(content, *arguments, **read_options):
    return build_result(content, *arguments, **read_options).events


def parse_hits(content, *arguments, **read_options):
    """Return the time, trauma and duration of each event, in the file's order."""
    events = parse_events(content, *arguments, **read_options)
    return [(round(event.time, 4), event.trauma, round(event.duration, 9)) for event in events]


def load_event_file(path, video_info=DEFAULT_VIDEO_INFO):
    return load_events(Timeline(file=path), video_info, DEFAULT_SETTINGS)


def make_resolve_edl(timecode):
    """Return a marker EDL with one point marker."""
    edit_line = f"001  001  V  C  {timecode} {timecode} {timecode} {timecode}"
    return f"TITLE: T\nFCM: NON-DROP FRAME\n\n{edit_line}\n |C:ResolveColorRed |M:Marker 1 |D:1\n"
