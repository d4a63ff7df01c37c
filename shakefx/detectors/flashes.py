"""Detect muzzle flashes and explosions: sudden brightness where the preceding frames had none nearby."""

from collections import deque
from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from shakefx.detectors import Array
from shakefx.detectors.candidates import HitCandidate

THUMBNAIL_SIZE = 128  # of the longer side, in pixels
_HISTORY_SECONDS = 0.1
_MOTION_TOLERANCE_KERNEL = np.ones((15, 15), np.uint8)  # a light that moves within it during the history is not new
_MIN_LEVEL_INCREASE = 70  # over the maximum of the history, in 8-bit levels
RISE_SECONDS = 0.12
# The total brightening during the rise of a flash with strength 0, and with strength 1.
_WEAKEST_BRIGHTENING = 0.9
_STRONGEST_BRIGHTENING = 12.0
_THRESHOLD_RANGE_RATIO = 30  # between the thresholds at sensitivity 0 and 1


def get_history_length(fps: float) -> int:
    """Return the number of earlier frames with which a frame is compared."""
    return max(round(_HISTORY_SECONDS * fps), 2)


def measure_brightening(thumbnails: Iterable[Array], fps: float) -> Array:
    """Return the new brightness of each frame, as a mean over its pixels in 8-bit levels."""
    history: deque[Array] = deque(maxlen=get_history_length(fps))
    brightening = []
    for thumbnail in thumbnails:
        recent_maximum = np.maximum.reduce(list(history) or [thumbnail])
        brightening.append(np.maximum(thumbnail.astype(np.int16) - recent_maximum - _MIN_LEVEL_INCREASE, 0).mean())
        history.append(cv2.dilate(thumbnail, _MOTION_TOLERANCE_KERNEL))
    return np.array(brightening)


def detect_flashes(
    brightening: Array, frame_times: Sequence[float], fps: float, sensitivity: float
) -> dict[int, HitCandidate]:
    """Return each flash by the source index of its first frame. `sensitivity` is from 0 to 1."""
    threshold = _WEAKEST_BRIGHTENING * _THRESHOLD_RANGE_RATIO ** (0.5 - sensitivity)
    rise_frame_count = max(round(RISE_SECONDS * fps), 1)
    flashes = {}
    for index in np.flatnonzero(brightening > threshold / 2).tolist():
        total = float(brightening[index : index + rise_frame_count].sum())
        is_onset = brightening[max(index - rise_frame_count, 0) : index].max(initial=0) < brightening[index] / 2
        if is_onset and total > threshold:
            strength = float(np.interp(np.log(total), np.log([_WEAKEST_BRIGHTENING, _STRONGEST_BRIGHTENING]), (0, 1)))
            flashes[index] = HitCandidate(frame_times[index], strength, priority=strength)
    return flashes
