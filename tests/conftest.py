import os
import shutil
from collections import Counter
from typing import NamedTuple

import numpy as np
import pytest
from helpers import make_clip, make_scrolling_frame, spawn_cli
from hypothesis import settings
from playwright.sync_api import sync_playwright
from programs import require_program

from shakefx.cli.main import THREAD_POOL_ENVIRONMENT, run_cli

os.environ.update(THREAD_POOL_ENVIRONMENT)  # for the workers of `pytest -n`, which start after this
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests and the cases that are marked slow")


def pytest_collection_modifyitems(config, items):
    """Deselect the slow tests, so that a default run stays within ten minutes on two slow cores."""
    case_counts = Counter()
    selected_items = []
    deselected_items = []
    for item in items:
        marker = item.get_closest_marker("slow")
        sample_step = marker and marker.kwargs.get("sample_step")
        is_sampled = sample_step and case_counts[item.function] % sample_step == 0
        case_counts[item.function] += 1
        is_selected = config.getoption("--slow") or not marker or is_sampled
        (selected_items if is_selected else deselected_items).append(item)
    config.hook.pytest_deselected(items=deselected_items)
    items[:] = selected_items


class CliResult(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    def assert_stderr_contains(self, exit_code, *expected_texts):
        """Assert the exit code, and that standard error contains each of `expected_texts`."""
        assert self.exit_code == exit_code, self.stderr
        for text in expected_texts:
            assert text in self.stderr


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    """Give each test an empty cache, apart from the user's."""
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(directory))
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: directory / "shakefx")
    monkeypatch.setenv("XDG_STATE_HOME", str(directory / "state"))
    return directory / "shakefx"


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Return a function that runs the command line in the temporary directory."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        capfd.readouterr()
        return CliResult(run_cli([str(argument) for argument in arguments]), *capfd.readouterr())

    return invoke


@pytest.fixture(scope="session")
def session_clip(tmp_path_factory):
    tone = 0.3 * np.sin(np.arange(3 * 48000) ** 1.2 / 200)
    path = tmp_path_factory.mktemp("session") / "clip.mp4"
    return make_clip(path, make_scrolling_frame, 90, options={"g": "30", "sc_threshold": "0"}, sound=tone)


@pytest.fixture
def clip(session_clip, tmp_path):
    """Three seconds at 30 fps with audio, as clip.mp4 in the temporary directory."""
    return tmp_path / shutil.copy(session_clip, tmp_path)


@pytest.fixture(scope="session")
def browser():
    # The headless shell takes half the CPU time of the whole browser.
    program = require_program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture
def serve():
    """Return a function that starts `shakefx edit` and returns its URL."""

    def invoke(*arguments):
        invoke.processes.append(spawn_cli("edit", "--no-open", *arguments))
        return invoke.processes[-1].stdout.readline().strip()

    invoke.processes = []
    yield invoke
    for process in invoke.processes:
        process.terminate()
        assert "Traceback" not in process.communicate()[1]
