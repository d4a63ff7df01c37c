"""Reject cut candidates that are flashes, stalls, occlusions or fast pans. This is the second stage of cut detection.

`cut_classifier.py` sees a few frames. These checks need half a second on each side of the boundary,
so they run only for its candidates.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from shakefx.detectors import Array, cut_classifier
from shakefx.detectors.frame_similarity import (
    FrameFeatures,
    compute_log_luma,
    compute_panned_similarity,
    compute_similarity,
    is_duplicate,
)
from shakefx.detectors.hud_persistence import measure_hud_persistence
from shakefx.detectors.thumbnails import resize_thumbnail
from shakefx.model import MIN_GAP_SECONDS

THUMBNAIL_SIZE = 256  # of the longer side, in pixels. It resolves a HUD's digits.
MAX_FLASH_SECONDS = 0.5
_MARGIN_FRAME_COUNT = 2
_MIN_STALL_FRAME_COUNT = 4
_SAMPLE_COUNT = 5
_MIN_BACKGROUND_FRACTION = 0.7  # of a title card or an occluded frame
_MIN_VISIBLE_FRACTION = 0.03
_MIN_VISIBLE_CORRELATION = 0.7

# Similarities, as `compute_similarity` gives them.
_BLANK_SIMILARITY = 0.05
_UNRELATED_SIMILARITY = 0.36
_RELATED_SIMILARITY = 0.45
_SAME_SHOT_SIMILARITY = 0.6
_MIN_SIMILARITY_GAIN = 0.2

# Distances between the vectors of `_compute_tone`.
_STEADY_TONE_DISTANCE = 0.1
_CLOSE_TONE_DISTANCE = 0.3
_SAME_SHOT_TONE_DISTANCE = 0.5
_SAME_GAME_TONE_DISTANCE = 0.9
_MAX_RETURN_RATIO = 0.4  # of the distance to the flash
_MIN_STEP_RATIO = 0.3  # of the distance at the boundary

# Results of `measure_hud_persistence`.
_SAME_HUD_LAYOUT = 0.3
_SAME_HUD = 0.87
_SAME_HUD_VALUES = 0.98


def get_window(times: Sequence[float], index: int) -> range:
    """Return the frames that `confirm_cut` needs for a candidate whose new shot starts at frame `index`."""
    start = bisect_left(times, times[index] - MAX_FLASH_SECONDS) - _MARGIN_FRAME_COUNT
    stop = bisect_right(times, times[index] + MAX_FLASH_SECONDS) + _MARGIN_FRAME_COUNT
    return range(max(start, 0), min(stop, len(times)))


def confirm_cut(thumbnails: Sequence[Array], times: Sequence[float], index: int) -> bool:
    """Return whether `thumbnails[index]` starts a new shot. `times` are the thumbnails' timestamps in seconds."""
    boundary = _Boundary(thumbnails, times, index)
    checks = (
        boundary.is_flash,
        boundary.is_stall,
        boundary.is_gradual,
        boundary.is_occlusion,
        boundary.is_under_same_hud,
        boundary.is_inversion,
        boundary.is_insert,
    )
    return not any(check() for check in checks)


class _Boundary:
    """The boundary between frames `index - 1` and `index`. Each public method checks one cause other than a cut."""

    def __init__(self, thumbnails: Sequence[Array], times: Sequence[float], index: int) -> None:
        self._thumbnails = thumbnails
        self._small_thumbnails = [
            resize_thumbnail(thumbnail, cut_classifier.THUMBNAIL_SIZE) for thumbnail in thumbnails
        ]
        self._times = np.asarray(times)
        self._index = index
        # A side is a range of indices, ordered outward from the boundary.
        self._before = range(index - 1, -1, -1)
        self._after = range(index, len(times))
        tones = np.array([_compute_tone(thumbnail) for thumbnail in self._small_thumbnails])
        self._tone_distances = np.array([np.abs(tones - tone).mean(axis=1) for tone in tones])
        self._tone_distance = float(self._tone_distances[index - 1, index])
        self._similarity = self._compare_frames(index - 1, index)

    def is_flash(self) -> bool:
        """Check whether the tone changes and returns. The camera may move meanwhile, so layouts are not compared."""
        if self._tone_distance < _CLOSE_TONE_DISTANCE and self._similarity > _BLANK_SIMILARITY:
            return False
        before, after = np.meshgrid(self._before, self._after)
        margin_seconds = _MARGIN_FRAME_COUNT * np.median(np.diff(self._times))
        is_short = self._times[after] - self._times[before + 1] < MAX_FLASH_SECONDS + margin_seconds
        residual = self._tone_distances[before, after]
        for flash_index in (self._index - 1, self._index):
            excursion = np.minimum(self._tone_distances[before, flash_index], self._tone_distances[after, flash_index])
            has_returned = residual < np.minimum(_MAX_RETURN_RATIO * excursion, _SAME_SHOT_TONE_DISTANCE)
            if (is_short & has_returned & (excursion > _CLOSE_TONE_DISTANCE)).any():
                return True
        return False

    def is_inversion(self) -> bool:
        """Check whether one side is the negative of the other, which need not change the tone."""
        before, after = self._small_thumbnails[self._index - 1 : self._index + 1]
        threshold = max(_RELATED_SIMILARITY, self._similarity + _MIN_SIMILARITY_GAIN)
        pairs = (before, 255 - after), (255 - before, after)
        return any(
            compute_similarity(FrameFeatures(first), FrameFeatures(second)) > threshold for first, second in pairs
        )

    def is_insert(self) -> bool:
        """Check whether the image on one side recurs on the other."""
        threshold = max(_SAME_SHOT_SIMILARITY, self._similarity + _MIN_SIMILARITY_GAIN)
        pairs = [(self._index - 1, later) for later in _sample_indices(self._after)[1:]]
        pairs += [(earlier, self._index) for earlier in _sample_indices(self._before)[1:]]
        return any(
            compute_panned_similarity(self._compute_features(first), self._compute_features(second)) > threshold
            for first, second in pairs
        )

    def is_stall(self) -> bool:
        """Check whether the capture froze or dropped frames, and resumed in the same shot."""
        earlier_index = self._find_distinct_frame(self._before)
        frozen_start = 0 if earlier_index is None else earlier_index + 1
        frozen_seconds = self._times[self._index] - self._times[frozen_start]
        if self._index - frozen_start < _MIN_STALL_FRAME_COUNT and frozen_seconds < MIN_GAP_SECONDS:
            return False
        if self._similarity > _RELATED_SIMILARITY:
            return True
        if self._hud_persistence > _SAME_HUD_LAYOUT:
            return self._tone_distance < _SAME_GAME_TONE_DISTANCE
        # All title cards have about the same tone.
        if self._tone_distance > _SAME_SHOT_TONE_DISTANCE or self._is_mostly_background():
            return False
        if earlier_index is not None:
            return True
        # An image that is frozen for the whole window may be a photograph, so it needs more evidence.
        return self._tone_distance < _CLOSE_TONE_DISTANCE and self._find_distinct_frame(self._after) is not None

    def is_gradual(self) -> bool:
        """Check whether the change continues in the adjacent frame, as in a fast pan or behind a passing wall."""
        return self._has_adjacent_change(self._before) or self._has_adjacent_change(self._after)

    def is_occlusion(self) -> bool:
        """Check whether most of one frame is covered, and what remains visible matches the other frame."""
        frames = self._small_thumbnails[self._index - 1 : self._index + 1]
        for is_background in map(_find_background, frames):
            is_visible = cv2.dilate(is_background.astype(np.uint8), np.ones((5, 5), np.uint8)) == 0
            if is_background.mean() < _MIN_BACKGROUND_FRACTION or is_visible.mean() < _MIN_VISIBLE_FRACTION:
                continue
            before, after = (frame[is_visible] for frame in frames)
            if min(before.std(), after.std()) > 0 and np.corrcoef(before, after)[0, 1] > _MIN_VISIBLE_CORRELATION:
                return True
        return False

    def is_under_same_hud(self) -> bool:
        """Check whether only the scenery changes. A jump cut changes the HUD's values too."""
        # A watermark persists across real cuts, so two detailed frames must also have a similar tone.
        if self._is_mostly_background():
            return self._hud_persistence > _SAME_HUD
        return self._hud_persistence > _SAME_HUD_VALUES and self._tone_distance < _CLOSE_TONE_DISTANCE

    def _has_adjacent_change(self, side: range) -> bool:
        neighbor = self._find_distinct_frame(side[:_MIN_STALL_FRAME_COUNT])
        if neighbor is None:
            return False
        tone_step = self._tone_distances[side[0], neighbor]
        has_same_hud = self._hud_persistence > _SAME_HUD
        is_occluded = has_same_hud or self._is_mostly_background()
        min_tone_step = _STEADY_TONE_DISTANCE if is_occluded else _SAME_SHOT_TONE_DISTANCE
        if tone_step > max(min_tone_step, _MIN_STEP_RATIO * self._tone_distance):
            return True
        is_same_shot = has_same_hud or self._tone_distance < _CLOSE_TONE_DISTANCE
        return is_same_shot and self._compare_frames(side[0], neighbor) < _UNRELATED_SIMILARITY

    @cached_property
    def _hud_persistence(self) -> float:
        before = [self._thumbnails[index] for index in _sample_indices(self._before)]
        after = [self._thumbnails[index] for index in _sample_indices(self._after)]
        return max(measure_hud_persistence(before, after[0]), measure_hud_persistence(after, before[0]))

    def _is_mostly_background(self) -> bool:
        """Check whether most of either frame at the boundary has one level."""
        frames = self._small_thumbnails[self._index - 1 : self._index + 1]
        return any(_find_background(frame).mean() > _MIN_BACKGROUND_FRACTION for frame in frames)

    def _find_distinct_frame(self, side: range) -> int | None:
        """Return the first frame of `side` that does not duplicate `side[0]`."""
        reference = self._small_thumbnails[side[0]]
        return next((index for index in side if not is_duplicate(reference, self._small_thumbnails[index])), None)

    def _compare_frames(self, first_index: int, second_index: int) -> float:
        return compute_similarity(self._compute_features(first_index), self._compute_features(second_index))

    def _compute_features(self, index: int) -> FrameFeatures:
        return FrameFeatures(self._small_thumbnails[index])


def _find_background(thumbnail: Array) -> Array:
    is_background: Array = np.abs(thumbnail - np.median(thumbnail)) < 2
    return is_background


def _sample_indices(side: range) -> list[int]:
    return [side[offset] for offset in np.unique(np.linspace(0, len(side) - 1, _SAMPLE_COUNT).astype(int))]


def _compute_tone(thumbnail: Array) -> Array:
    """Describe a frame independently of its layout: 32 quantiles of its log luma, and its amount of detail."""
    log_luma = compute_log_luma(thumbnail)
    quantiles = np.sort(log_luma, axis=None)[:: log_luma.size // 32]
    detail = np.log(np.abs(cv2.Laplacian(log_luma, cv2.CV_32F)).mean() + 0.005)
    return np.concatenate([quantiles, np.full(8, detail)])
