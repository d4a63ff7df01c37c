"""Find the external programs that tests run."""

import os
import shutil

import pytest


def require_program(*names):
    """Return the path of the first of `names` on the PATH. Without one, skip the test, or fail it in CI."""
    for name in names:
        if path := shutil.which(name):
            return path
    stop_test = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop_test(f"needs {' or '.join(names)} on the PATH")
