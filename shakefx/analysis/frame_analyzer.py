"""Answer questions about a source's frames, and decode those that the known results do not cover."""

from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing

from shakefx.analysis.detector_feed import DetectorFeed
from shakefx.analysis.detector_results import BoundaryState, DetectorResults
from shakefx.analysis.frame_reader import FrameReader
from shakefx.concurrency import chain_in_parallel, choose_worker_count, get_cpu_count
from shakefx.detectors import Array, cut_confirmation
from shakefx.detectors.thumbnails import make_thumbnail
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.decode import decode_frames, split_at_keyframes

_MIN_GROUP_FRAME_COUNT = 30  # Each group opens its own decoder.

type FrameCallback = Callable[[], None]  # Called for each decoded frame. An exception from it cancels the analysis.


class FrameAnalyzer:
    """Detects cuts and bars on demand. Frame numbers are source indices.

    Args:
        results: Receives what is detected. The caller saves it.
        on_frame: Called for each frame that this object decodes itself.
        thread_count: The number of threads to decode with. By default, one for each CPU.
        reader: That of a running render. It is asked first, so that its frames are not decoded a second time.
    """

    def __init__(
        self,
        results: DetectorResults,
        on_frame: FrameCallback = lambda: None,
        thread_count: int | None = None,
        reader: FrameReader | None = None,
    ) -> None:
        self.results = results
        self._source = results.source
        self.on_frame = on_frame
        self._thread_count = thread_count or get_cpu_count()
        self._reader = reader

    def analyze_frames(self, bar_indices: Sequence[int], boundary_indices: Sequence[int]) -> None:
        """Measure the bars of `bar_indices`, and find the cut candidates among `boundary_indices`."""
        feed = DetectorFeed(self.results, bar_indices, boundary_indices)
        if feed.source_indices and self._reader:
            self._reader.read_ahead(feed.source_indices[-1])
            feed = DetectorFeed(self.results, bar_indices, boundary_indices)
        if feed.source_indices:
            self._decode_into(feed)

    def measure_bars(self, source_indices: Sequence[int]) -> Array:
        """Return one BarMeasurement for each frame, as an array."""
        self.analyze_frames(source_indices, ())
        return self.results.get_measurements(source_indices)

    def find_cuts(self, boundary_indices: Sequence[int]) -> list[int]:
        """Return those of the sorted `boundary_indices` that are cuts."""
        self.analyze_frames((), boundary_indices)
        if candidates := self.results.select_boundaries(boundary_indices, BoundaryState.CANDIDATE):
            self._confirm_cuts(candidates)
        return self.results.select_boundaries(boundary_indices, BoundaryState.CUT)

    def _decode_into(self, feed: DetectorFeed) -> None:
        groups = split_at_keyframes(self._source, feed.source_indices, _MIN_GROUP_FRAME_COUNT)
        worker_count = choose_worker_count(len(groups), self._thread_count, self._source.codec_parameters.size)
        decoder_thread_count = max(self._thread_count // worker_count, 1)

        def analyze_group(group: Sequence[int]) -> Generator[None]:
            with closing(decode_frames(self._source, group, decoder_thread_count)) as frames:
                for source_index, frame in zip(group, frames, strict=True):
                    feed.add_frame(source_index, frame)
                    yield

        with closing(chain_in_parallel(map(analyze_group, groups), worker_count, len(feed.source_indices))) as steps:
            for _ in steps:
                self.on_frame()

    def _confirm_cuts(self, candidates: Sequence[int]) -> None:
        """Decode the window around each of the sorted `candidates`, and decide whether it is a cut.

        Candidates are rare, so this costs less than to keep a large thumbnail of every frame.
        """
        frame_times = self._source.video_info.frame_times
        pending = deque((candidate, cut_confirmation.get_window(frame_times, candidate)) for candidate in candidates)
        window_indices = sorted({index for _, window in pending for index in window})
        thumbnails: dict[int, Array] = {}
        with closing(self._decode_thumbnails(window_indices, cut_confirmation.THUMBNAIL_SIZE)) as decoded:
            for source_index, thumbnail in zip(window_indices, decoded, strict=True):
                thumbnails[source_index] = thumbnail
                while pending and pending[0][1][-1] == source_index:  # The first pending window is complete.
                    candidate, window = pending.popleft()
                    self._confirm_cut(candidate, window, thumbnails)
                    thumbnails = {index: thumbnails[index] for index in window}

    def _confirm_cut(self, candidate: int, window: range, thumbnails: Mapping[int, Array]) -> None:
        is_cut = cut_confirmation.confirm_cut(
            thumbnails=[thumbnails[index] for index in window],
            times=self._source.video_info.frame_times[window.start : window.stop],
            index=candidate - window.start,
        )
        state = BoundaryState.CUT if is_cut else BoundaryState.NO_CUT
        self.results.update_boundary(candidate, BoundaryState.CANDIDATE, state)

    def _decode_thumbnails(self, source_indices: Sequence[int], size_px: int) -> Generator[Array]:
        pixel_layout = self._source.video_info.pixel_layout
        with closing(decode_frames(self._source, source_indices, self._thread_count)) as frames:
            for frame in frames:
                self.on_frame()
                yield make_thumbnail(get_plane_views(frame), pixel_layout, size_px)
