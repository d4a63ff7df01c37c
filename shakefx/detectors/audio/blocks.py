"""Divide an audio stream into overlapping blocks, so that memory use does not depend on its length."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from shakefx.detectors.audio import SAMPLE_RATE, Samples


class AudioBlock(NamedTuple):
    """Samples with context on both sides. Each time is in the valid interval of exactly one block."""

    samples: Samples
    start_time: float
    valid_start_time: float
    valid_end_time: float


def iter_blocks(chunks: Iterable[Samples], block_seconds: int, margin_seconds: int) -> Iterator[AudioBlock]:
    """Yield a block every `block_seconds`, with `margin_seconds` of context on each side."""
    stride = block_seconds * SAMPLE_RATE
    margin = margin_seconds * SAMPLE_RATE
    block_length = stride + 2 * margin
    buffer = np.zeros(0, np.float32)
    start_index = 0
    valid_start_time = 0.0
    for chunk in chunks:
        buffer = np.concatenate([buffer, chunk])
        while len(buffer) >= block_length:
            valid_end_time = (start_index + stride + margin) / SAMPLE_RATE
            yield AudioBlock(buffer[:block_length], start_index / SAMPLE_RATE, valid_start_time, valid_end_time)
            buffer = buffer[stride:]
            start_index += stride
            valid_start_time = valid_end_time
    if len(buffer):
        yield AudioBlock(buffer, start_index / SAMPLE_RATE, valid_start_time, math.inf)
