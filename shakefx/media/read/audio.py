"""Decode one audio stream to mono samples that are aligned with the video's first frame."""

from collections.abc import Generator, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError, UsageError
from shakefx.formatting import format_count
from shakefx.media.containers import build_corrupt_input_error, open_input
from shakefx.media.read.source import Packet, SourceMedia

_BUFFER_SECONDS = 5  # decoded frames are buffered, because each call to the resampler is slow
_MAX_DRIFT_SECONDS = 0.01  # a timestamp further than this from the sample count means a gap or an overlap


class _AudioBlock(NamedTuple):
    start_seconds: float  # on the stream's clock
    samples: NDArray[np.float32]


def decode_mono_audio(
    source: SourceMedia, track_number: int, sample_rate: int, audio_path: Path | None = None
) -> Generator[NDArray[np.float32]]:
    """Yield blocks of samples from the start of the first frame to at most the end of the last. Gaps become silence.

    Args:
        source: The video.
        track_number: Which audio stream to decode, from 1.
        sample_rate: The rate to resample to, in Hz.
        audio_path: A file to decode in place of the video's audio. Its start is aligned with the first frame.
    """
    source = source.soundtrack or source
    if source.images and not audio_path:
        raise _build_no_audio_error(source.path)
    path = audio_path or source.path
    max_sample_count = round(source.video_info.duration * sample_rate)
    sample_count = 0
    with open_audio_file(path, "audio") if audio_path else open_input(path) as container:
        stream = _select_audio_stream(container, track_number, path)
        packets: Iterator[Packet]
        if audio_path:
            origin_seconds = (stream.start_time or 0) * float(stream.time_base or 0)
            packets = (packet for packet in container.demux(stream) if packet.size)
        else:
            origin_seconds = float(source.timestamps.get_seconds(0))
            packets = source.iter_packets(container, stream.index)
        try:
            for block in _decode_blocks(packets, stream, sample_rate):
                start_index = min(round((block.start_seconds - origin_seconds) * sample_rate), max_sample_count)
                gap_length = start_index - sample_count  # in samples, and negative for an overlap
                if sample_count and abs(gap_length) <= _MAX_DRIFT_SECONDS * sample_rate:
                    gap_length = 0
                silence = _generate_silence(gap_length, block_length=sample_rate)
                for samples in (*silence, block.samples[max(-gap_length, 0) :]):
                    yield samples[: max_sample_count - sample_count]
                    sample_count = min(sample_count + len(samples), max_sample_count)
        except av.FFmpegError:
            raise build_corrupt_input_error(path, sample_count / sample_rate, "has damaged audio") from None


def open_audio_file(path: Path, option_key: str) -> InputContainer:
    try:
        return open_input(path)
    except ShakefxError:
        if not path.is_file():
            raise
        raise UsageError(
            t"{OptionName(option_key)} {path} is not an audio file. Use a WAV, MP3, FLAC, Ogg or M4A file.",
            field=option_key,
        ) from None


def _select_audio_stream(container: InputContainer, track_number: int, path: Path) -> av.AudioStream:
    streams = container.streams.audio
    if not streams:
        raise _build_no_audio_error(path)
    if not 1 <= track_number <= len(streams):
        raise UsageError(
            t"{OptionName('audio-track')} {track_number} is out of range: "
            t"{path} has {format_count(len(streams), 'audio track')}, numbered from 1.",
            field="audio_track",
        )
    stream = streams[track_number - 1]
    if stream.codec_context is None:
        raise ShakefxError(f"Cannot decode audio track {track_number} of {path}: unsupported codec. Export it as AAC.")
    return stream


def _build_no_audio_error(path: Path) -> ShakefxError:
    return ShakefxError(
        f"{path} has no audio to detect hits in.",
        hint=t"Try {OptionName('from')} picture, or add the hits with 'shakefx edit'.",
        code="no_audio",
    )


def _generate_silence(sample_count: int, block_length: int) -> Iterator[NDArray[np.float32]]:
    silence = np.zeros(block_length, np.float32)
    return (silence[: sample_count - start] for start in range(0, sample_count, block_length))


class _BufferedResampler:
    """Resamples one run of contiguous frames, which all have the same sample rate and channel count, to mono."""

    def __init__(self, start_seconds: float, sample_rate: int) -> None:
        self._fifo = av.AudioFifo()
        self._resampler = av.AudioResampler("flt", "mono", sample_rate)
        self._sample_rate = sample_rate
        self._next_block_seconds = start_seconds

    def add_frame(self, frame: av.AudioFrame) -> list[_AudioBlock]:
        """Buffer `frame`, and return resampled blocks if the buffer is full."""
        frame.pts = None  # the FIFO rejects timestamps that are not exactly contiguous
        self._fifo.write(frame)
        return self._drain_fifo() if self._fifo.samples > _BUFFER_SECONDS * frame.sample_rate else []

    def flush(self) -> list[_AudioBlock]:
        return self._drain_fifo() + self._resample(None)

    def _drain_fifo(self) -> list[_AudioBlock]:
        frame = self._fifo.read() if self._fifo.samples else None
        return self._resample(frame) if frame else []

    def _resample(self, frame: av.AudioFrame | None) -> list[_AudioBlock]:
        blocks = []
        for resampled_frame in self._resampler.resample(frame):
            samples = np.nan_to_num(resampled_frame.to_ndarray()[0].astype(np.float32), posinf=0, neginf=0)
            blocks.append(_AudioBlock(self._next_block_seconds, samples))
            self._next_block_seconds += resampled_frame.samples / self._sample_rate
        return blocks


def _decode_blocks(packets: Iterator[Packet], stream: av.AudioStream, sample_rate: int) -> Iterator[_AudioBlock]:
    """Decode and resample `packets`. The resampler restarts at each gap, overlap and change of format."""
    tick_seconds = float(stream.time_base or 0)
    resampler = None
    input_format = None
    expected_seconds = 0.0  # the end of the previous frame
    for packet in chain(packets, [None]):
        for frame in stream.codec_context.decode(packet):
            frame_seconds = expected_seconds if frame.pts is None else frame.pts * tick_seconds
            frame_format = (frame.sample_rate, frame.layout.nb_channels)
            is_contiguous = frame_format == input_format and abs(frame_seconds - expected_seconds) <= _MAX_DRIFT_SECONDS
            if resampler is None or not is_contiguous:
                if resampler:
                    yield from resampler.flush()
                resampler = _BufferedResampler(frame_seconds, sample_rate)
                input_format = frame_format
                expected_seconds = frame_seconds
            expected_seconds += frame.samples / frame.sample_rate
            yield from resampler.add_frame(frame)
    if resampler:
        yield from resampler.flush()
