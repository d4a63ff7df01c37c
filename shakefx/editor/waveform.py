"""Compute the audio peaks that the timeline draws."""

import numpy as np

from shakefx.concurrency import CancellationToken
from shakefx.media.read.audio import decode_mono_audio
from shakefx.media.read.source import SourceMedia

PEAKS_PER_SECOND = 100
_SAMPLES_PER_PEAK = 80
_SAMPLE_RATE = PEAKS_PER_SECOND * _SAMPLES_PER_PEAK
_AUDIO_TRACK_NUMBER = 1
_MIN_FULL_SCALE_AMPLITUDE = 1e-3  # so that silence is not amplified


def compute_peaks(source: SourceMedia, cancellation: CancellationToken) -> bytes:
    """Return one byte for each peak of the first audio stream, normalized so that the loudest is 255."""
    if not source.has_audio:
        return b""
    peak_blocks = [np.zeros(0, np.float32)]
    pending_samples = np.zeros(0, np.float32)
    for samples in decode_mono_audio(source, _AUDIO_TRACK_NUMBER, _SAMPLE_RATE):
        pending_samples = np.concatenate([pending_samples, np.abs(samples)])
        complete_count = len(pending_samples) - len(pending_samples) % _SAMPLES_PER_PEAK
        complete_samples, pending_samples = np.split(pending_samples, [complete_count])
        peak_blocks.append(complete_samples.reshape(-1, _SAMPLES_PER_PEAK).max(axis=1))
        cancellation.raise_if_cancelled()
    peaks = np.concatenate(peak_blocks)
    return bytes((peaks * 255 / peaks.max(initial=_MIN_FULL_SCALE_AMPLITUDE)).astype(np.uint8))
