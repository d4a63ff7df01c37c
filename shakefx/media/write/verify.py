"""Probe a written output and check its frames and audio, before it is renamed to its final path."""

from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from shakefx.errors import ShakefxError
from shakefx.media.read.probe import probe_media
from shakefx.media.read.source import SourceMedia
from shakefx.media.timestamps import FrameTimestamps

_AUDIO_TOLERANCE_SECONDS = 0.5  # for each stream
_MIN_AUDIO_FRACTION = 0.95
_PTS_TOLERANCE_TICKS = 1.01


class MuxError(ShakefxError):
    """The muxer rejected a stream, or the output lacks something that was muxed."""


def verify_output(path: Path, timestamps: FrameTimestamps, muxed_audio_seconds: Sequence[float]) -> SourceMedia:
    """Probe the output at `path`, and return the result.

    Raise MuxError unless it has a frame at each of `timestamps`, and its audio lasts as long as `muxed_audio_seconds`,
    which has the duration of each audio stream.
    """
    try:
        output = probe_media(path)
    except ShakefxError:
        raise MuxError("The output cannot be demuxed after writing. Use an .mkv output.") from None
    if len(output.timestamps) != len(timestamps):
        raise MuxError(
            f"The frame count changed in muxing: expected {len(timestamps)} frames, got {len(output.timestamps)}. "
            "Use an .mkv output."
        )
    max_error_seconds = np.abs(_get_relative_seconds(output.timestamps) - _get_relative_seconds(timestamps)).max()
    if max_error_seconds > _PTS_TOLERANCE_TICKS * output.timestamps.time_base:
        raise MuxError(
            f"The frame timestamps changed in muxing, by up to {1000 * max_error_seconds:.3f} ms. "
            "Use an .mp4 or .mkv output."
        )
    actual_seconds = sum(stream.span_seconds for stream in output.audio_streams)
    expected_durations = [seconds for seconds in muxed_audio_seconds if seconds]
    expected_seconds = sum(expected_durations)
    if abs(actual_seconds - expected_seconds) > _AUDIO_TOLERANCE_SECONDS * max(len(expected_durations), 1):
        raise MuxError(
            f"The audio duration changed in muxing: expected {expected_seconds:.2f} s, got {actual_seconds:.2f} s. "
            "Use an .mp4 or .mkv output."
        )
    return output


def verify_audio_against_source(source: SourceMedia, output: SourceMedia, stream_indices: Collection[int]) -> None:
    """Compare a whole video's audio with the packets that were demuxed from `stream_indices` of the source.

    The sum of their durations does not depend on their timestamps, so this finds audio that overlaps or was dropped.
    """
    source_streams = [stream for stream in source.audio_streams if stream.stream_index in stream_indices]
    expected_seconds = sum(source.payload_seconds.get(stream.stream_index, 0) for stream in source_streams)
    if output.demuxer == "avi":  # which drops the audio before the first frame
        expected_seconds -= max(source.video_info.audio_lead_seconds, 0) * len(source_streams)
    actual_seconds = sum(stream.span_seconds for stream in output.audio_streams)
    if actual_seconds < _MIN_AUDIO_FRACTION * expected_seconds - _AUDIO_TOLERANCE_SECONDS * len(source_streams):
        raise MuxError(
            f"The output would have {actual_seconds:.2f} s of audio, but {source.path} has {expected_seconds:.2f} s.",
            hint="Remux it first: ffmpeg -i VIDEO -c copy remuxed.mkv",
        )


def _get_relative_seconds(timestamps: FrameTimestamps) -> NDArray[np.float64]:
    return np.asarray((np.array(timestamps.pts) - timestamps.pts[0]) * float(timestamps.time_base))
