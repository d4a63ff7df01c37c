"""Write a proxy: a copy of the video that a browser can play, with the same frame times."""

from dataclasses import replace
from pathlib import Path

from shakefx.composition.composition import load_composition
from shakefx.concurrency import CancellationToken
from shakefx.media.read.source import SourceMedia
from shakefx.model import Orientation, ProgressCallback
from shakefx.project.project import Project, Timeline
from shakefx.render.output_spec import OutputSpec
from shakefx.render.pipeline import render_output
from shakefx.settings.detection_options import Listening
from shakefx.settings.encoding import Encoding
from shakefx.settings.presets import load_settings

_MAX_PROXY_HEIGHT_PX = 540
_PLAYABLE_AUDIO_CODECS = {"aac", "mp3"}
_PLAYABLE_PIXEL_FORMATS = ("yuv420p", "yuvj420p")


def is_playable_in_browser(source: SourceMedia) -> bool:
    """Return whether the page can play the source file itself.

    Browsers differ in how they handle a nonzero start time, edit lists and rotation. With any of those, the page
    could not identify a frame by its timestamp.
    """
    audio_codecs = {stream.codec for stream in source.other_streams if stream.media_type == "audio"}
    return (
        _has_playable_video_stream(source)
        and source.demuxer == "mov"
        and not source.soundtrack
        and source.timestamps.get_pts(0) == 0
        and audio_codecs <= _PLAYABLE_AUDIO_CODECS
    )


def write_proxy(
    source: SourceMedia, output_path: Path, on_progress: ProgressCallback, cancellation: CancellationToken
) -> None:
    """Write a proxy whose first frame is at time 0. A playable H.264 stream is remuxed, and any other is re-encoded."""
    project = Project(source.path, load_settings(), Timeline(), Encoding("draft"), Listening())
    output_spec = OutputSpec(output_path, range(source.video_info.frame_count))
    can_remux = _has_playable_video_stream(source) and output_path.suffix == ".mp4"
    if not can_remux:
        _, display_height = source.video_info.display_size
        height = min(_MAX_PROXY_HEIGHT_PX, round(display_height))
        output_spec = replace(output_spec, height=height, is_for_playback=True)
    composition = load_composition(project, source)
    render_output(composition, output_spec, overwrite=True, on_progress=on_progress, cancellation=cancellation)


def _has_playable_video_stream(source: SourceMedia) -> bool:
    video_info = source.video_info
    parameters = source.codec_parameters
    is_supported_format = (
        parameters.codec == "h264"
        and parameters.pixel_format in _PLAYABLE_PIXEL_FORMATS
        and "4:4:4" not in str(parameters.profile)
    )
    is_displayed_as_coded = (
        video_info.orientation == Orientation()
        and video_info.pixel_aspect == 1
        and not video_info.pixel_layout.is_interlaced
        and not parameters.crop
    )
    has_regular_packets = (
        source.has_reliable_pts
        and not source.has_hidden_frames
        and not source.has_changing_extradata
        and not source.is_truncated
    )
    return is_supported_format and is_displayed_as_coded and has_regular_packets
