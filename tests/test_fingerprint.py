"""The content fingerprint samples large files."""

import os

import pytest

from shakefx.fileio.fingerprint import BLOCK_COUNT, BLOCK_SIZE, compute_content_fingerprint

FILE_SIZE = 4 * BLOCK_COUNT * BLOCK_SIZE


@pytest.mark.parametrize(
    ("offset", "length"), [(0, 1), (FILE_SIZE - 1, 1), (FILE_SIZE // 2, FILE_SIZE // (BLOCK_COUNT - 1))]
)
def test_fingerprint_changes_despite_equal_size_and_mtime(tmp_path, offset, length):
    path = tmp_path / "large.bin"
    path.write_bytes(bytes(FILE_SIZE))
    status = path.stat()
    original_fingerprint = compute_content_fingerprint(path)
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"x" * length)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert compute_content_fingerprint(path) != original_fingerprint
