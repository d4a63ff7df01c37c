"""Measure the editor's latency and frame rates in headless Chromium."""

import shutil
import statistics
import subprocess
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import sync_playwright

from benchmarks.timing import SHAKEFX

# Returns the milliseconds from a slider's input event until the frame is drawn, and until the timeline has its curves.
_MEASURE_LATENCY_SCRIPT = """async (seed) => {
    const { meshesChanged, serverStateChanged } = await import("./server-state.js");
    await new Promise((resolve) => setTimeout(resolve, 50)); // the interval between two key presses
    const slider = document.querySelector("[name=seed]");
    const startTime = performance.now();
    const measureUntil = (signal) =>
        new Promise((resolve) => signal.subscribe(() => resolve(performance.now() - startTime)));
    const latencies = Promise.all([meshesChanged, serverStateChanged].map(measureUntil));
    slider.value = seed;
    slider.dispatchEvent(new Event("input"));
    return latencies;
}"""
_START_COUNTERS_SCRIPT = """() => {
    window.counts = { videoFrames: 0, animationFrames: 0 };
    new MutationObserver(() => counts.videoFrames++).observe(live, { attributeFilter: ["data-frame"] });
    const countAnimationFrame = () => {
        counts.animationFrames++;
        requestAnimationFrame(countAnimationFrame);
    };
    requestAnimationFrame(countAnimationFrame);
}"""
_READ_RATES_SCRIPT = """() => {
    const seconds = (performance.now() - window.startTime) / 1000;
    const rates = [counts.videoFrames / seconds, counts.animationFrames / seconds];
    window.startTime = performance.now();
    window.counts = { videoFrames: 0, animationFrames: 0 };
    return rates;
}"""


class EditorMeasurement(NamedTuple):
    frame_latency_ms: float  # from a change until it shows in the frame
    timeline_latency_ms: float
    playback_fps: float
    scrubbing_fps: float


def measure_editor(video: Path, events: Path) -> EditorMeasurement:
    command = [*SHAKEFX, "edit", video, "--events", events, "--no-open"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            with page.expect_response("**/peaks", timeout=120_000):
                page.goto(server.stdout.readline())
            page.wait_for_selector("#still")
            latencies = [page.evaluate(_MEASURE_LATENCY_SCRIPT, seed) for seed in range(1, 16)]
            frame_latency_ms, timeline_latency_ms = map(statistics.median, zip(*latencies, strict=True))
            page.evaluate(_START_COUNTERS_SCRIPT)
            page.keyboard.press("Space")
            page.wait_for_timeout(1000)
            page.evaluate(_READ_RATES_SCRIPT)
            page.wait_for_timeout(5000)
            playback_fps = page.evaluate(_READ_RATES_SCRIPT)[0]
            timeline_rect = page.locator("#lanes").bounding_box()
            page.mouse.move(timeline_rect["x"] + 20, timeline_rect["y"] + 80)
            page.mouse.down()
            page.mouse.move(timeline_rect["x"] + timeline_rect["width"] - 20, timeline_rect["y"] + 80, steps=200)
            scrubbing_fps = page.evaluate(_READ_RATES_SCRIPT)[1]
            return EditorMeasurement(frame_latency_ms, timeline_latency_ms, playback_fps, scrubbing_fps)
        finally:
            server.terminate()
