"""Hold what the detectors have found in one source, so that no frame is analyzed twice.

A result depends only on the source, and not on the order of the requests. All frame numbers are source indices. A
boundary between two frames, and so a cut, has the index of the later frame.
"""

import json
import threading
from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from shakefx.analysis import cache
from shakefx.detectors import Array
from shakefx.detectors.letterbox import BarMeasurement, BarWidths
from shakefx.media.read.source import SourceMedia

_UNKNOWN = -1


class BoundaryState(IntEnum):
    """The values are stored in the cache."""

    UNKNOWN = _UNKNOWN
    NO_CUT = 0
    CANDIDATE = 1
    CUT = 2


class DetectorResults:
    """The bars, cuts and HUD regions that are known so far, starting from the cache. Threads may share it."""

    def __init__(self, source: SourceMedia) -> None:
        self.source = source
        self._lock = threading.Lock()
        self._cache_path = cache.get_cache_path(source.path)
        self._arrays = cache.load_cache(self._cache_path)
        self._is_saved = True
        frame_count = len(source.timestamps)
        self._measurements = self._ensure_array("bars", (frame_count, len(BarMeasurement._fields), len(BarWidths())))
        self._boundary_states = self._ensure_array("cuts", (frame_count,))
        self._boundary_states[0] = BoundaryState.NO_CUT

    def select_unmeasured(self, source_indices: Sequence[int]) -> list[int]:
        indices = np.asarray(source_indices, int)
        unmeasured_indices: list[int] = indices[self._measurements[indices, 0, 0] == _UNKNOWN].tolist()
        return unmeasured_indices

    def get_measurements(self, source_indices: Sequence[int]) -> Array:
        """Return one BarMeasurement for each frame, as an array. A frame that is not measured has negative widths."""
        return np.asarray(self._measurements[np.asarray(source_indices, int)])

    def set_measurement(self, source_index: int, measurement: BarMeasurement) -> None:
        self._measurements[source_index] = np.array(measurement)
        self._is_saved = False

    def select_boundaries(self, boundary_indices: Sequence[int], state: BoundaryState) -> list[int]:
        indices = np.asarray(boundary_indices, int)
        selected_indices: list[int] = indices[self._boundary_states[indices] == state].tolist()
        return selected_indices

    def get_known_cuts(self) -> list[int]:
        cuts: list[int] = np.flatnonzero(self._boundary_states == BoundaryState.CUT).tolist()
        return cuts

    def update_boundary(self, boundary_index: int, old_state: BoundaryState, new_state: BoundaryState) -> None:
        """Set `new_state`, unless another thread has already advanced the boundary past `old_state`."""
        with self._lock:
            if self._boundary_states[boundary_index] == old_state:
                self._boundary_states[boundary_index] = new_state
                self._is_saved = False

    def get_document(self, key: str) -> Any:
        """Return the JSON value that was stored for `key`, or None."""
        return json.loads(self._arrays[key].tobytes()) if key in self._arrays else None

    def set_document(self, key: str, document: object) -> None:
        self._arrays[key] = np.frombuffer(json.dumps(document).encode(), np.uint8)
        self._is_saved = False

    def save(self) -> None:
        """Write any new results to the cache."""
        with self._lock:
            if not self._is_saved:
                self._is_saved = True
                cache.store_cache(self._cache_path, dict(self._arrays))

    def _ensure_array(self, key: str, shape: tuple[int, ...]) -> Array:
        """Return the cached array for `key`. If it is missing or has another shape, create it with _UNKNOWN."""
        if key not in self._arrays or self._arrays[key].shape != shape:
            self._arrays[key] = np.full(shape, _UNKNOWN, np.int16)
        return self._arrays[key]
