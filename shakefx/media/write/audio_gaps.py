"""Keep audio in sync where the output stores no timestamps for it: any audio in AVI, and PCM in MOV."""

from collections.abc import Iterator
from fractions import Fraction

import av

from shakefx.media.containers import ContainerFormat
from shakefx.media.read.source import SourceMedia, StreamInfo
from shakefx.media.timestamps import to_fraction

MAX_AUDIO_DRIFT_SECONDS = 0.05


def needs_silence(stream: StreamInfo, source: SourceMedia, container_format: ContainerFormat) -> bool:
    """Return whether a stream copy of the audio `stream` would close its gaps, and so play early."""
    has_gaps = stream.gap_seconds > MAX_AUDIO_DRIFT_SECONDS
    if container_format.muxer == "avi":
        return has_gaps or stream.start_seconds - source.timestamps.get_seconds(0) > MAX_AUDIO_DRIFT_SECONDS
    return has_gaps and container_format.muxer == "mov" and stream.codec.startswith("pcm")


class GapFiller:
    """Inserts silence wherever the decoded frames of one audio stream are not contiguous."""

    def __init__(self, start_seconds: float | None) -> None:
        """If `start_seconds` is given, treat the time from then to the first frame as a gap too."""
        self._end_seconds = start_seconds

    def fill_gap(self, frame: av.AudioFrame) -> Iterator[av.AudioFrame]:
        """Yield the silence that precedes `frame`, in frames of at most one second, and then `frame`."""
        sample_rate = frame.sample_rate
        if frame.time is None:
            yield frame
            return
        if self._end_seconds is not None and frame.time - self._end_seconds > MAX_AUDIO_DRIFT_SECONDS:
            stop_sample = round(frame.time * sample_rate)
            for start_sample in range(round(self._end_seconds * sample_rate), stop_sample, sample_rate):
                yield _make_silence(frame, start_sample, min(sample_rate, stop_sample - start_sample))
        self._end_seconds = frame.time + frame.samples / sample_rate
        yield frame


def _make_silence(template: av.AudioFrame, start_sample: int, sample_count: int) -> av.AudioFrame:
    silence = av.AudioFrame(template.format.name, template.layout.name, sample_count)
    zero_level = b"\x80" if template.format.name.startswith("u8") else b"\x00"
    for plane in silence.planes:
        plane.update(zero_level * plane.buffer_size)
    silence.sample_rate = template.sample_rate
    silence.time_base = template.time_base
    silence.pts = round(Fraction(start_sample, template.sample_rate) / to_fraction(template.time_base))
    return silence
