"""Draw every picture in the docs from the sample. The screenshot needs Chromium.

Usage: python docs/make_pictures.py
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.image
import numpy as np
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright

import shakefx
from shakefx.exports.plot import BACKGROUND_COLOR, BLUE, GREEN, GRID_COLOR, ORANGE, TEXT_COLOR
from shakefx.settings.presets import load_builtin_presets

PICTURES_DIRECTORY = Path(__file__).with_name("pictures")
CLIP = Path(__file__).parent.parent / "samples" / "clip.mp4"
HITS = CLIP.with_name("hits.csv")
HIT_FRAME = 144
FRAME_COUNT = 75
LONG_HIT_FRAME = 30
LONG_FRAME_COUNT = 305
LONG_KINDS = ("rumble", "buildup", "stomp", "engine", "handheld")
LAYERED_HITS = ["0.2=stomp", {"time": 1, "trauma": "buildup", "duration": 1.4}, "2.4=explosion", "4.2=explosion"]
LAYERED_SETTINGS = 'handheld = "60%"\n[[sections]]\nstart = 4\npreset = "cinematic"\n'
KINDS = ("ui", "light", "heavy", "explosion", "massive", "bounce", "pistol", "shotgun", "laser", "parry")


def draw_card(name, kind, preset, scratch_directory, hit_frame=HIT_FRAME, frame_count=FRAME_COUNT):
    """Draw the frame of a hit beside a plot of the motion that follows it."""
    hits = [f"{hit_frame}f={kind}"]
    settings = shakefx.load_settings(preset)
    shakefx.preview(
        CLIP, hits, scratch_directory / "frame.png", frames=str(hit_frame), settings=settings, overwrite=True
    )
    frame_slice = slice(hit_frame - 3, hit_frame + frame_count)
    track = {
        key: np.array(values[frame_slice])
        for key, values in shakefx.track(CLIP, hits, settings=settings).columns.items()
    }
    focal_length = 480 / np.tan(np.radians(settings.fov / 2))
    lines = [
        ("x, px", track["x_px"] + focal_length * np.radians(track["yaw_deg"]), BLUE),
        ("y, px", track["y_px"] + focal_length * np.radians(track["pitch_deg"]), TEXT_COLOR),
        ("roll, °", track["roll_deg"], GREEN),
        ("zoom, %", 100 * (track["zoom"] - 1), ORANGE),
    ]
    figure = Figure((7.2, 1.8), dpi=100, facecolor=BACKGROUND_COLOR)
    image_axes = figure.add_axes((0, 0, 4 / 9, 1))
    image_axes.imshow(matplotlib.image.imread(scratch_directory / "frame.png"))
    image_axes.axis("off")
    for row, (label, values, color) in enumerate(lines):
        axes = figure.add_axes((0.58, 0.76 - row * 0.245, 0.41, 0.22))
        peak = np.abs(values).max()
        axes.plot(values, color=color if peak else GRID_COLOR, linewidth=1)
        axes.set_ylim(-1.1 * (peak or 1), 1.1 * (peak or 1))
        axes.text(
            -0.3, 0.4, f"{label}  {peak:.2g}", color=color if peak else GRID_COLOR, size=8, transform=axes.transAxes
        )
        axes.axis("off")
    figure.savefig(PICTURES_DIRECTORY / f"{name}.jpg", pil_kwargs={"quality": 88})


def take_screenshot(scratch_directory):
    command = [sys.executable, "-m", "shakefx", "edit", shutil.copy(CLIP, scratch_directory), "--no-open"]
    shutil.copy(HITS, scratch_directory / "clip.csv")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1280, "height": 720})
            page.goto(server.stdout.readline())
            for key in ["ArrowDown"] * 3 + ["ArrowRight"] * 6:
                page.wait_for_selector("#still")
                page.keyboard.press(key)
            page.wait_for_timeout(1000)
            page.screenshot(path=PICTURES_DIRECTORY / "editor.jpg", quality=88)
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for kind in KINDS:
            draw_card(f"kind-{kind}", kind, "default", Path(directory))
        for kind in LONG_KINDS:
            draw_card(f"kind-{kind}", kind, "default", Path(directory), LONG_HIT_FRAME, LONG_FRAME_COUNT)
        settings_path = Path(directory) / "layers.toml"
        settings_path.write_text(LAYERED_SETTINGS)
        layered_settings = shakefx.load_settings(settings_path)
        shakefx.track(CLIP, LAYERED_HITS, PICTURES_DIRECTORY / "layers.png", settings=layered_settings, overwrite=True)
        for preset in load_builtin_presets():
            draw_card(f"preset-{preset}", "explosion", preset, Path(directory))
        take_screenshot(Path(directory))
    shakefx.track(CLIP, HITS, PICTURES_DIRECTORY / "plot.png", overwrite=True)
    gif = PICTURES_DIRECTORY / "before-after.gif"
    shakefx.preview(CLIP, HITS, gif, start=4.05, end=5.6, compare=True, height=216, fps=30, overwrite=True)
