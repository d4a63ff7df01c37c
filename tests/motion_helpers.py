"""Build a camera track from hits, without a video file."""

import numpy as np
from helpers import make_video_info

import shakefx
from shakefx.composition.event_loader import load_events
from shakefx.motion.camera_track import CameraTrack
from shakefx.settings.sections import build_settings_timeline


def build_event_track(events, video_info=None, **options):
    video_info = video_info or make_video_info()
    return CameraTrack(events, video_info, build_settings_timeline(shakefx.load_settings(**options), video_info))


def build_track(hits, video_info=None, **options):
    video_info = video_info or make_video_info()
    events = load_events(shakefx.Timeline(hits=hits), video_info, shakefx.load_settings(**options)).events
    return build_event_track(events, video_info, **options)


def stack_offsets(track):
    """Return an array that is indexed by (channel, frame)."""
    return np.array(track.all_samples.offset)


def count_hertz(track):
    """Return half the rate at which the vertical motion crosses zero."""
    y = stack_offsets(track)[1]
    return np.count_nonzero(y[1:] * y[:-1] < 0) / 2 / track.video_info.duration
