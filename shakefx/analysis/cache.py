"""Store detector results in the user's cache directory. A corrupt or unwritable cache only causes a cache miss."""

import hashlib
import io
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

import shakefx
from shakefx.detectors import Array
from shakefx.errors import ShakefxError
from shakefx.fileio.atomic_write import atomic_write
from shakefx.fileio.fingerprint import compute_content_fingerprint, compute_digest

MAX_FILE_COUNT = 2000
MAX_TOTAL_BYTES = 100_000_000
DETECTOR_VERSION = 5  # Increment when a detector's results or their layout change.
_CHECKSUM_SIZE = hashlib.sha256().digest_size
_KEY_LENGTH = 32  # hexadecimal digits


def get_cache_path(video_path: Path) -> Path:
    fingerprint = compute_content_fingerprint(video_path)
    real_path = os.path.realpath(video_path)
    digest = compute_digest(real_path, fingerprint, shakefx.__version__, DETECTOR_VERSION)
    return platformdirs.user_cache_path("shakefx", appauthor=False) / f"{digest[:_KEY_LENGTH]}.npz"


def load_cache(path: Path) -> dict[str, Array]:
    """Read the cached arrays. Return an empty dict if `path` is unreadable or fails its checksum."""
    try:
        content = path.read_bytes()
    except OSError:
        return {}
    archive = content[:-_CHECKSUM_SIZE]
    if hashlib.sha256(archive).digest() != content[-_CHECKSUM_SIZE:]:
        return {}
    with np.lib.npyio.NpzFile(io.BytesIO(archive)) as arrays:
        return {name: np.asarray(arrays[name]) for name in arrays.files}


def store_cache(path: Path, arrays: Mapping[str, Array]) -> None:
    """Write an NPZ archive followed by its SHA-256, because ZIP's own CRC does not cover its headers."""
    buffer = io.BytesIO()
    np.savez_compressed(buffer, allow_pickle=False, **arrays)
    archive = buffer.getvalue()
    with suppress(OSError, ShakefxError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path, (), overwrite=True, keep_on_failure=False) as temporary_path:
            temporary_path.write_bytes(archive + hashlib.sha256(archive).digest())
        _evict_oldest_entries(path.parent)


def _evict_oldest_entries(directory: Path) -> None:
    stats = {path: path.stat() for path in directory.glob("*.npz")}
    paths_newest_first = sorted(stats, key=lambda path: -stats[path].st_mtime)
    total_bytes = 0
    for file_count, path in enumerate(paths_newest_first, 1):
        total_bytes += stats[path].st_size
        if file_count > MAX_FILE_COUNT or total_bytes > MAX_TOTAL_BYTES:
            path.unlink()
