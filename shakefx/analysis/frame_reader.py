"""Decode each frame once, for both the detectors and a render."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing

import av

from shakefx.analysis.detector_feed import DetectorFeed
from shakefx.concurrency import Prefetcher
from shakefx.media.read.decode import decode_frames
from shakefx.media.read.source import SourceMedia

_MAX_BUFFER_BYTES = 256_000_000
_MIN_BUFFER_FRAME_COUNT = 24  # which covers the look-ahead of the cut detector

type DecodeCallback = Callable[[int, av.VideoFrame], None]  # takes a source index and its frame


class FrameReader:
    """Decodes forward on its own thread, and buffers the frames that the detectors have seen until they are drawn.

    Args:
        source: The video.
        last_uses: For each source index to buffer, the last output index that is drawn from it.
        feed: The detectors. The frames that they need are decoded too.
        thread_count: The number of decoder threads.
        prefetch_count: How many frames the decoder may be ahead of the requests.
        on_decode: Called with every frame from the first in `last_uses` to the last, even one that is not drawn.
    """

    def __init__(
        self,
        source: SourceMedia,
        last_uses: Mapping[int, int],
        feed: DetectorFeed,
        *,
        thread_count: int,
        prefetch_count: int,
        on_decode: DecodeCallback | None = None,
    ) -> None:
        self._source = source
        self._last_uses = last_uses
        self._feed = feed
        self._thread_count = thread_count
        self._on_decode = on_decode
        self._callback_range = range(min(last_uses), max(last_uses) + 1) if on_decode else range(0)
        self._capacity = max(_MAX_BUFFER_BYTES // source.codec_parameters.frame_bytes, _MIN_BUFFER_FRAME_COUNT)
        self._buffer: dict[int, av.VideoFrame] = {}
        self._output_index = 0
        self._last_read_index = -1
        source_indices = sorted({*last_uses, *feed.source_indices, *self._callback_range})
        self._final_index = source_indices[-1]
        self._prefetcher = Prefetcher(self._decode_and_analyze(source_indices), prefetch_count)
        self._indexed_frames = iter(self._prefetcher)

    def read_ahead(self, source_index: int) -> None:
        """Let the detectors see the frames up to `source_index`, or as many as the buffer can hold."""
        while self._last_read_index < min(source_index, self._final_index) and len(self._buffer) < self._capacity:
            self._read_next_frame()

    def get_frame(self, source_index: int) -> av.VideoFrame:
        while self._last_read_index < source_index:
            self._read_next_frame()
        if source_index in self._buffer:
            return self._buffer[source_index]
        # A cut can make a later hit-stop show other frames than `last_uses` foresaw.
        (frame,) = decode_frames(self._source, [source_index], self._thread_count)
        return frame

    def release_frames(self, output_index: int) -> None:
        """Drop the frames that only output frames before `output_index` use."""
        self._output_index = output_index
        self._buffer = {index: frame for index, frame in self._buffer.items() if self._is_needed(index)}

    def close(self) -> None:
        self._prefetcher.close()
        self._buffer.clear()

    def _is_needed(self, source_index: int) -> bool:
        return self._last_uses.get(source_index, -1) >= self._output_index

    def _read_next_frame(self) -> None:
        self._last_read_index, frame = next(self._indexed_frames)
        if self._is_needed(self._last_read_index):
            self._buffer[self._last_read_index] = frame

    def _decode_and_analyze(self, source_indices: Sequence[int]) -> Generator[tuple[int, av.VideoFrame]]:
        with closing(decode_frames(self._source, source_indices, self._thread_count)) as frames:
            for source_index, frame in zip(source_indices, frames, strict=True):
                self._feed.add_frame(source_index, frame)
                if self._on_decode and source_index in self._callback_range:
                    self._on_decode(source_index, frame)
                yield source_index, frame
