"""Distinguish a hard cut from a fast pan, a muzzle flash, a fireball or a white flash.

A cut is a frame boundary across which no two frames are similar, although the frames on one side of it are.
This first stage finds candidates, and `cut_confirmation.py` decides.
"""

import math
from collections.abc import Sequence
from itertools import pairwise, permutations, product
from typing import NamedTuple

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.frame_similarity import (
    FrameFeatures,
    compute_panned_similarity,
    compute_similarity,
    compute_weighted_quantile,
    correlate_blocks,
    is_duplicate,
)

THUMBNAIL_SIZE = 128  # of a thumbnail's longer side, in pixels
# On each side of a boundary. A game with a low frame rate in a fast recording has three distinct frames in this many.
WINDOW_RADIUS_FRAMES = 7
_MAX_DISTINCT_FRAME_COUNT = 4  # on each side

# These tests reject most boundaries before the slow comparisons.
_MIN_DETAIL_ENERGY = 0.01
_STATIC_SIMILARITY_QUANTILE = 0.4
_MAX_STATIC_SIMILARITY = 0.4  # without motion compensation
_MAX_BOUNDARY_SIMILARITY = 0.6

_MAX_CROSS_SIMILARITY = 0.7  # above it, one image is on both sides, and was only hidden briefly
_MIN_WHITE_FLASH_LEVEL = 130  # of the darkest pixel
_MIN_TITLE_CARD_DEVIATION = 2  # in 8-bit levels
_LOG_EPSILON = 0.02


class CutFeatures(NamedTuple):
    boundary_similarity: float  # of the two frames at the boundary
    panned_similarity: float  # of the same frames, allowing for a fast pan
    cross_similarity: float  # the maximum for any two frames on opposite sides
    similarity_at_lag_1: float  # the maximum for consecutive frames on one side
    similarity_at_lag_2: float  # the same, for frames that are two apart
    log_luma_change: float  # between consecutive frames, on the side that changes more
    log_tone_distance: float  # between the luma distributions of the two sides


# A logistic regression, fitted to edits of gameplay. A false cut ends a shake, so the threshold favors precision.
_WEIGHTS = CutFeatures(
    boundary_similarity=-6.7,
    panned_similarity=-23,
    cross_similarity=-2.9,
    similarity_at_lag_1=9.5,
    similarity_at_lag_2=9.8,
    log_luma_change=-3.1,
    log_tone_distance=2.1,
)
_SCORE_THRESHOLD = 4.8


def is_cut_candidate(before: Sequence[FrameFeatures], after: Sequence[FrameFeatures]) -> bool:
    """Classify the boundary between `before[-1]` and `after[0]`."""
    features = _compute_cut_features(before, after)
    if features is None:
        return False
    return features.cross_similarity < _MAX_CROSS_SIMILARITY and float(np.dot(_WEIGHTS, features)) > _SCORE_THRESHOLD


def _compute_cut_features(before: Sequence[FrameFeatures], after: Sequence[FrameFeatures]) -> CutFeatures | None:
    """Return None if a fast test shows that the boundary is not a cut."""
    boundary_pair = before[-1], after[0]
    correlations, weights = correlate_blocks(before[-1].detail, after[0].detail)
    if weights.mean() < _MIN_DETAIL_ENERGY:
        return None
    if compute_weighted_quantile(correlations, weights, _STATIC_SIMILARITY_QUANTILE) > _MAX_STATIC_SIMILARITY:
        return None
    boundary_similarity = compute_similarity(*boundary_pair)
    sides = _select_distinct_frames(before[::-1]), _select_distinct_frames(after)
    if boundary_similarity > _MAX_BOUNDARY_SIMILARITY or any(map(_has_white_flash, sides)):
        return None

    cross_pairs = list(product(*sides))
    consecutive_pairs_by_side = [list(pairwise(side)) or [(side[0], side[0])] for side in sides]
    lag_1_pairs = [pair for pairs in consecutive_pairs_by_side for pair in pairs[:2]]
    lag_2_pairs = [(side[0], side[min(2, len(side) - 1)]) for side in sides]
    luma_change = max(
        float(np.median([_measure_luma_change(*pair) for pair in pairs])) for pairs in consecutive_pairs_by_side
    )
    tone_distance = min(_measure_tone_distance(first.log_luma, second.log_luma) for first, second in cross_pairs)
    return CutFeatures(
        boundary_similarity=boundary_similarity,
        panned_similarity=max(compute_panned_similarity(*pair) for pair in permutations(boundary_pair)),
        cross_similarity=max(compute_similarity(*pair) for pair in cross_pairs),
        similarity_at_lag_1=max(compute_similarity(*pair) for pair in lag_1_pairs),
        similarity_at_lag_2=max(compute_similarity(*pair) for pair in lag_2_pairs),
        log_luma_change=math.log(luma_change + _LOG_EPSILON),
        log_tone_distance=math.log(tone_distance + _LOG_EPSILON),
    )


def _select_distinct_frames(frames: Sequence[FrameFeatures]) -> list[FrameFeatures]:
    """Return the first few of `frames`, which are ordered outward from the boundary, without duplicates."""
    distinct_frames = [frames[0]]
    for frame in frames[1:]:
        if not is_duplicate(frame.thumbnail, distinct_frames[-1].thumbnail):
            distinct_frames.append(frame)
    return distinct_frames[:_MAX_DISTINCT_FRAME_COUNT]


def _has_white_flash(distinct_frames: Sequence[FrameFeatures]) -> bool:
    # A white title card is equally bright, but it is static and has text.
    is_title_card = len(distinct_frames) == 1 and distinct_frames[0].thumbnail.std() > _MIN_TITLE_CARD_DEVIATION
    return not is_title_card and any(frame.thumbnail.min() > _MIN_WHITE_FLASH_LEVEL for frame in distinct_frames[:2])


def _measure_luma_change(first: FrameFeatures, second: FrameFeatures) -> float:
    block_changes = cv2.resize(first.log_luma - second.log_luma, (8, 5), interpolation=cv2.INTER_AREA)
    return float(np.median(np.abs(block_changes)))


def _measure_tone_distance(first_log_luma: Array, second_log_luma: Array) -> float:
    """Return the Wasserstein distance between the two distributions."""
    return float(np.abs(np.sort(first_log_luma, axis=None) - np.sort(second_log_luma, axis=None)).mean())
