"""Hash values for cache keys, and detect that a file was replaced without reading all of it."""

import hashlib
import json
from pathlib import Path

from shakefx.fileio.image_files import get_sequence_directory, list_image_files

BLOCK_SIZE = 65_536
BLOCK_COUNT = 64


def compute_digest(*parts: object) -> str:
    """Return the SHA-256 of `parts` as JSON, in which a value that JSON cannot hold is its `str`."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def compute_content_fingerprint(path: Path) -> str:
    """Hash the size, the mtime and at most `BLOCK_COUNT` blocks of the file, but not its path or inode.

    For an image sequence, hash the size and the mtime of each file.
    """
    if get_sequence_directory(path):
        statuses = (file.path.stat() for file in list_image_files(path))
        return compute_digest([(status.st_size, status.st_mtime_ns) for status in statuses])
    status = path.stat()
    hasher = hashlib.sha256(f"{status.st_size} {status.st_mtime_ns}\n".encode())
    with path.open("rb") as file:
        for offset in _compute_block_offsets(status.st_size):
            file.seek(offset)
            hasher.update(file.read(BLOCK_SIZE))
    return hasher.hexdigest()


def _compute_block_offsets(file_size: int) -> list[int]:
    """Cover a small file completely. Sample a large file evenly, including its header and its trailer."""
    if file_size <= BLOCK_SIZE * BLOCK_COUNT:
        return list(range(0, file_size, BLOCK_SIZE))
    last_offset = file_size - BLOCK_SIZE
    return [last_offset * index // (BLOCK_COUNT - 1) for index in range(BLOCK_COUNT)]
