"""Assertions and measurements that several test files share."""

import os

import numpy as np
import pytest
from helpers import decode_arrays, list_files

needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, limits and file names")


def run_failing_command(cli, directory, *arguments):
    """Run the command line and return its stderr. Assert that it fails in one line and leaves `directory` unchanged."""
    original_contents = _read_files(directory)
    result = cli(*arguments)
    assert result.exit_code == 1
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert _read_files(directory) == original_contents
    return result.stderr


def measure_luma_errors(path, reference_path):
    """Return the mean absolute luma difference between two videos, for each frame."""
    differences = np.array(decode_arrays(path, "gray"), int) - decode_arrays(reference_path, "gray")
    return np.abs(differences).mean(axis=(1, 2))


def _read_files(directory):
    return {name: (directory / name).read_bytes() for name in list_files(directory)}
