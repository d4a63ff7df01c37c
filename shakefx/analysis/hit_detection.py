"""Detect hits in a source: audio impacts, flashes, cuts or musical beats."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.flash_snapping import find_flashes_near, snap_to_flashes
from shakefx.analysis.frame_analyzer import FrameAnalyzer, FrameCallback
from shakefx.concurrency import NEVER_CANCELLED, CancellationToken, Prefetcher
from shakefx.detectors import Array, bursts, flashes
from shakefx.detectors.audio import SAMPLE_RATE, Samples
from shakefx.detectors.audio.beat_tracker import track_beats
from shakefx.detectors.audio.onset_classifier import detect_impacts
from shakefx.detectors.candidates import HitCandidate, compute_traumas, select_strongest
from shakefx.detectors.thumbnails import make_thumbnail, resize_thumbnail
from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.media import pixel_formats
from shakefx.media.read.audio import decode_mono_audio
from shakefx.media.read.decode import decode_frames
from shakefx.media.read.source import SourceMedia
from shakefx.model import Progress, ProgressCallback
from shakefx.settings.detection_options import Listening

_MAX_SILENT_AMPLITUDE = 1e-4  # -80 dBFS
_AUDIO_PREFETCH_BLOCK_COUNT = 12
_CUT_STRENGTH = 0.45
_CUT_PRIORITY = 2  # A cut outranks a nearby audio onset, because viewers see exactly which frame a cut is on.


def detect_hits(
    source: SourceMedia,
    listening: Listening,
    decay: float,
    on_progress: ProgressCallback | None,
    cancellation: CancellationToken = NEVER_CANCELLED,
) -> tuple[list[dict[str, float]], list[str]]:
    """Run the detectors that `listening` selects, and merge their candidates.

    Args:
        source: The video to search.
        listening: The detection options.
        decay: The trauma that is lost in each second, which determines how much each hit must add.
        on_progress: Counts the video's seconds, once for each detector.
        cancellation: Stops the detection.

    Returns:
        The hits, each with its "time" in seconds and its "trauma", and the warnings.
    """
    detector_names = list(dict.fromkeys(listening.sources)) or [_choose_default_detector(source, listening)]
    snaps_to_flashes = "sound" in detector_names and (not listening.sources or "picture" in detector_names)
    snaps_to_flashes &= not listening.audio
    runner = _DetectorRunner(source, listening, len(detector_names) + snaps_to_flashes, on_progress, cancellation)
    all_candidates: list[HitCandidate] = []
    warnings: list[str] = []
    for detector_name in detector_names:
        candidates = runner.run_detector(detector_name)
        if not candidates and detector_name == "sound" and not listening.sources and runner.is_audio_silent:
            message = (
                t"Audio track {listening.audio_track} of {source.path} is silent, so the video was searched for "
                t"flashes instead. To choose another track, use {OptionName('audio-track')}."
            )
            warnings.append(Diagnostic(message, field="audio_track"))
            detector_name = "picture"
            candidates = runner.run_detector(detector_name)
        if not candidates:
            warnings.append(runner.describe_empty_result(detector_name))
        elif detector_name == "sound" and snaps_to_flashes:
            candidates = runner.snap_to_flashes(select_strongest(candidates, listening.min_gap, listening.top))
        all_candidates += candidates

    selected_candidates = select_strongest(all_candidates, listening.min_gap, listening.top)
    traumas = compute_traumas(selected_candidates, decay)
    hits = [
        {"time": round(candidate.time, 3), "trauma": trauma}
        for candidate, trauma in zip(selected_candidates, traumas, strict=True)
    ]
    return hits, warnings


def _choose_default_detector(source: SourceMedia, listening: Listening) -> str:
    if listening.audio or listening.every > 1:
        return "beats"
    return "sound" if source.has_audio else "picture"


class _DetectorRunner:
    """Feeds one source to each detector in a pass of its own, and reports their combined progress."""

    def __init__(
        self,
        source: SourceMedia,
        listening: Listening,
        pass_count: int,
        on_progress: ProgressCallback | None,
        cancellation: CancellationToken,
    ) -> None:
        self._source = source
        self._listening = listening
        self._on_progress = on_progress
        self._cancellation = cancellation
        self._pass_seconds = max(int(source.video_info.duration), 1)
        self._total_seconds = pass_count * self._pass_seconds
        self._completed_seconds = 0  # of the passes that have ended
        self._peak_amplitude = 0.0

    @property
    def is_audio_silent(self) -> bool:
        """Whether all audio that was decoded so far is silent."""
        return self._peak_amplitude < _MAX_SILENT_AMPLITUDE

    def snap_to_flashes(self, hits: Sequence[HitCandidate]) -> list[HitCandidate]:
        nearby_flashes = find_flashes_near(self._source, hits, self._report_progress)
        self._completed_seconds += self._pass_seconds
        return snap_to_flashes(hits, nearby_flashes)

    def run_detector(self, detector_name: str) -> list[HitCandidate]:
        """Run one detector, named as in `Listening.sources`."""
        detectors = {
            "sound": lambda: detect_impacts(self._decode_audio(), self._listening.sensitivity),
            "beats": lambda: track_beats(self._decode_audio(), self._listening.every),
            "picture": self._detect_flashes,
            "cuts": self._detect_cuts,
        }
        candidates = detectors[detector_name]()
        self._completed_seconds += self._pass_seconds
        return candidates

    def describe_empty_result(self, detector_name: str) -> Diagnostic:
        uses_audio = detector_name in ("sound", "beats")
        path = self._listening.audio if uses_audio and self._listening.audio else self._source.path
        if uses_audio and self.is_audio_silent:
            return Diagnostic(
                t"Audio track {self._listening.audio_track} of {path} is silent. "
                t"Try {OptionName('audio-track')}, or {OptionName('from')} picture.",
                field="audio_track",
            )
        messages = {
            "sound": t"Found no impacts in {path}. Try a higher {OptionName('sensitivity')}.",
            "picture": t"Found no flashes in {path}. Try a higher {OptionName('sensitivity')}.",
            "cuts": t"Found no cuts in {path}.",
            "beats": t"Found no steady beat in {path}. If the music is a separate file, give it with "
            t"{OptionName('audio')}.",
        }
        return Diagnostic(messages[detector_name])

    def _report_progress(self, position_seconds: float) -> None:
        self._cancellation.raise_if_cancelled()
        if self._on_progress:
            done_seconds = self._completed_seconds + min(int(position_seconds), self._pass_seconds)
            self._on_progress(Progress(done_seconds, self._total_seconds, "Detecting"))

    def _decode_audio(self) -> Iterator[Samples]:
        decoded = decode_mono_audio(self._source, self._listening.audio_track, SAMPLE_RATE, self._listening.audio)
        sample_count = 0
        with closing(Prefetcher(decoded, _AUDIO_PREFETCH_BLOCK_COUNT)) as blocks:
            for block in blocks:
                sample_count += len(block)
                self._peak_amplitude = max(self._peak_amplitude, float(abs(block).max(initial=0)))
                self._report_progress(sample_count / SAMPLE_RATE)
                yield block

    def _decode_thumbnails(self, burst_detector: bursts.BurstDetector) -> Iterator[Array]:
        """Yield the thumbnails for the flash detector, and feed `burst_detector` its larger ones."""
        video_info = self._source.video_info
        with closing(decode_frames(self._source, range(video_info.frame_count), skip_loop_filter=True)) as frames:
            for time, frame in zip(video_info.frame_times, frames, strict=True):
                self._report_progress(time)
                planes = pixel_formats.get_plane_views(frame)
                thumbnail = make_thumbnail(planes, video_info.pixel_layout, bursts.THUMBNAIL_SIZE)
                burst_detector.add_thumbnail(thumbnail)
                yield resize_thumbnail(thumbnail, flashes.THUMBNAIL_SIZE)

    def _detect_flashes(self) -> list[HitCandidate]:
        video_info = self._source.video_info
        fps = float(video_info.fps)
        burst_detector = bursts.BurstDetector(fps)
        brightening = flashes.measure_brightening(self._decode_thumbnails(burst_detector), fps)
        candidates = burst_detector.list_bursts(video_info.frame_times)
        candidates |= flashes.detect_flashes(brightening, video_info.frame_times, fps, self._listening.sensitivity)
        # A cut to a brighter shot looks like a flash.
        cuts = self._find_cuts(sorted(candidates), lambda: self._report_progress(video_info.duration))
        return [candidate for source_index, candidate in candidates.items() if source_index not in cuts]

    def _detect_cuts(self) -> list[HitCandidate]:
        video_info = self._source.video_info
        frame_times = iter(video_info.frame_times)
        cuts = self._find_cuts(
            range(video_info.frame_count), lambda: self._report_progress(next(frame_times, video_info.duration))
        )
        return [HitCandidate(video_info.frame_times[cut], _CUT_STRENGTH, _CUT_PRIORITY) for cut in cuts]

    def _find_cuts(self, boundary_indices: Sequence[int], on_frame: FrameCallback) -> list[int]:
        results = DetectorResults(self._source)
        cuts = FrameAnalyzer(results, on_frame).find_cuts(boundary_indices)
        results.save()
        return cuts
