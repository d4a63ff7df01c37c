"""Editing, saving and rendering through the editor's page in a real browser."""

import csv
import json
import os
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from editor_browser import (
    HIT_LANE_Y_PX,
    WAVEFORM_Y_PX,
    drag_mouse,
    get_listed_hits,
    get_notification,
    get_timeline_point,
    get_viewport_point,
    go_to_frame,
    open_editor,
    press_keys,
    save_files,
    type_into_field,
)
from helpers import SAMPLE, compute_checksums, make_clip, make_scrolling_frame
from playwright.sync_api import expect

import shakefx


def test_every_hit_field_accepts_typed_text(page, serve, clip):
    cells = {"trauma": "0.5", "duration": "1", "label": "x 1, l.", "rate": "2", "bounce": "3", "kick": "4"}
    cells |= {"direction": "left", "punch": "5%", "freeze": "80ms", "flash": "0.3", "split": "6"}
    open_editor(page, serve(clip))
    press_keys(page, "1")
    page.click("summary >> text=Effects")
    for name, text in cells.items():
        type_into_field(page, name, f"{text}z")
        press_keys(page, "Backspace")
    press_keys(page, "Enter")
    save_files(page)
    assert list(csv.DictReader(clip.with_suffix(".csv").read_text().splitlines())) == [{"time": "0", **cells}]


def test_edits_survive_a_server_crash_and_are_saved_exported_and_rendered(page, serve, tmp_path):
    # Six seconds at 60 fps, in a size that is fast to render.
    video_path = make_clip(tmp_path / "clip.mp4", make_scrolling_frame, 360, 60, sound=np.zeros(6 * 48000))
    markup = '<img src=x onerror="document.title=1">, <b>'
    open_editor(page, serve(video_path))
    for seconds, key in [(1, "3"), (3, "1"), (5, "1")]:
        page.mouse.click(*get_timeline_point(page, seconds / 6, WAVEFORM_Y_PX))
        press_keys(page, key)
    press_keys(page, "Delete", "5", "Control+z", "Control+z")  # undoes the addition, and then the deletion
    press_keys(page, "ArrowUp", "7")  # changes the kind of the hit at 3 s
    drag_mouse(page, get_timeline_point(page, 1 / 6, HIT_LANE_Y_PX), get_timeline_point(page, 2 / 6, HIT_LANE_Y_PX))
    type_into_field(page, "trauma", "90%")
    type_into_field(page, "label", markup)
    page.locator("[name=decay][type=range]").focus()

    def is_final_autosave(response):
        return response.url.endswith("/store-autosave") and '"decay":"1.5"' in response.request.post_data

    with page.expect_response(is_final_autosave):
        press_keys(page, *["ArrowRight"] * 14)

    serve.processes[-1].kill()
    expect(get_notification(page, "disconnected")).to_be_visible()
    serve(video_path)
    page.click("button >> text=Restore")
    expect(get_listed_hits(page)).to_have_count(3)
    page.click("#draw-keep")
    drag_mouse(page, get_viewport_point(page, 0.1, 0.2), get_viewport_point(page, 0.3, 0.3))
    expect(page.locator(".region")).to_be_visible()
    go_to_frame(page, 190)
    expect(page.locator("#unsaved")).to_be_visible()
    press_keys(page, "c")
    save_files(page)

    track = shakefx.track(video_path)
    hits = [(event.frame, event.trauma, event.label) for event in track.events]
    assert hits == [(120, 0.9, markup), (180, 0.4, "shotgun"), (300, 0.25, "light")]
    assert track.columns["trauma"][189] > 0
    assert track.columns["trauma"][190] == 0
    settings = shakefx.load_settings(tmp_path / "clip.toml")
    assert settings.decay == 1.5
    assert [int(number) for number in str(settings.keep[0]).split(",")] == pytest.approx([32, 36, 64, 18], abs=1)
    assert page.locator("img").count() == 3
    assert page.title() == "clip.mp4 · shakefx"

    page.click("#export")
    expect(get_notification(page, "export")).to_contain_text("Wrote clip.")
    with page.expect_response("**/api/render-video"):
        page.click("#render")
    expect(get_notification(page, "render")).to_contain_text("Wrote clip.shaken.mp4")
    expected_path = shakefx.apply(video_path, output=tmp_path / "expected.mp4").output
    assert compute_checksums(tmp_path / "clip.shaken.mp4") == compute_checksums(expected_path)


def test_autosave_from_version_2_0_0_is_restored(page, serve, clip):
    clip.with_suffix(".csv").write_text("time,trauma,owner\n1,0.5,me\n")
    hits = [
        {"id": 0, "frame": 45, "row": {"trauma": "0.5"}},
        {"id": 1800000000001, "frame": 60, "row": {"trauma": "0.3"}, "isSuggested": True},
    ]
    autosave = {"work": {"hits": hits, "preset": "", "options": {"decay": "2"}}, "saved": [{"id": 0, "frame": 30}]}
    url = serve(clip)
    (address_path,) = Path(os.environ["XDG_STATE_HOME"]).rglob("address")
    address_path.with_name("old-tab.json").write_text(json.dumps(autosave))
    open_editor(page, url)
    page.click("button >> text=Restore")
    expect(get_listed_hits(page)).to_have_text(["0:01.500 · 0.5", "0:02.000 · suggested · 0.3"])
    save_files(page)
    assert clip.with_suffix(".csv").read_text() == "time,trauma,owner\n1.5,0.5,me\n"
    assert shakefx.load_settings(clip.with_suffix(".toml")).decay == 2


def test_save_waits_for_a_pending_cut_toggle(page, serve, clip):
    open_editor(page, serve(clip))
    go_to_frame(page, 10)
    paused_routes = []
    page.route("**/toggle-cut", lambda route: paused_routes.append(route))
    press_keys(page, "1", "c", "Control+s")
    while not paused_routes:
        page.wait_for_timeout(50)
    paused_routes[0].continue_()
    expect(get_notification(page, "toast")).to_contain_text("Saved")
    assert len(shakefx.load_settings(clip.with_suffix(".toml")).add_cut) == 1


@pytest.mark.slow
def test_render_continues_after_a_reload_and_can_be_cancelled(page, serve, tmp_path):
    video_path = tmp_path / shutil.copy(SAMPLE, tmp_path)
    video_path.with_suffix(".csv").write_text("time,trauma,duration\n0,1,6")
    open_editor(page, serve(video_path))
    page.locator("#height").focus()
    press_keys(page, "ArrowDown")
    with page.expect_response("**/api/render-video"):
        page.click("#render")
    page.reload()
    get_notification(page, "render").get_by_text("Cancel").click()
    expect(get_notification(page, "toast")).to_contain_text("cancelled")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clip.csv", "clip.mp4"]


def test_clicks_cycle_through_hits_on_one_frame_and_only_a_left_drag_moves_them(page, serve, tmp_path):
    # There are more frames than timeline pixels, so a drag of 2 px would reach another frame.
    video_path = make_clip(tmp_path / "clip.mp4", lambda index: make_scrolling_frame(index, 64, 48), 1800)
    video_path.with_suffix(".csv").write_text("time,trauma\n30,light\n30,heavy")
    open_editor(page, serve(video_path))
    x, y = get_timeline_point(page, 0.5, HIT_LANE_Y_PX)
    for expected_kind in ("light", "heavy"):
        drag_mouse(page, (x, y), (x + 2, y))
        expect(page.locator("[name=trauma]")).to_have_value(expected_kind)
    drag_mouse(page, (x, y), (x + 50, y), "right")
    expect(page.locator("#undo")).to_be_disabled()


@pytest.mark.slow
def test_invalid_field_gets_focus_and_other_controls_still_work(page, serve, clip):
    clip.with_suffix(".csv").write_text("time,trauma,label\n1,1,first\n2,1,second")
    open_editor(page, serve(clip, "--without", "flash"))
    press_keys(page, "ArrowDown")
    type_into_field(page, "trauma", "2")
    press_keys(page, "Enter", "ArrowDown")
    expect(get_notification(page, "validation")).to_contain_text("The hit at 0:01.000")
    page.locator("#preset").focus()
    page.keyboard.type("punchy")
    expect(page.locator("[name=decay] + output")).to_have_text(f"{shakefx.load_settings('punchy').decay:g}/s")
    expect(page.locator("[name=with-flash]")).not_to_be_checked()
    get_notification(page, "validation").get_by_text("Show").click()
    expect(page.locator("[name=trauma][aria-invalid=true]")).to_be_focused()
    press_keys(page, "Escape")
    page.keyboard.type("/sec")
    expect(get_listed_hits(page)).to_have_text(["0:02.000 · 1 · second"])


def test_suggestions_can_be_accepted_and_dismissed_individually(page, serve, tmp_path):
    with av.open(SAMPLE) as container:
        audio_samples = np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)] * 2)
    video_path = make_clip(
        tmp_path / "clip.mp4", lambda index: make_scrolling_frame(index, 64, 48), 360, sound=audio_samples
    )
    open_editor(page, serve(video_path))
    page.click("#suggest")
    suggestions = page.locator("#hit-list .suggested")
    expect(suggestions.first).to_be_attached()
    suggestion_count = suggestions.count()
    press_keys(page, "Enter", "Control+z")
    expect(suggestions).to_have_count(suggestion_count)
    press_keys(page, "Enter", "Delete", "5")
    expect(suggestions).to_have_count(suggestion_count - 3)
    page.click("#accept-all")
    save_files(page)
    hit_indices = [event.frame for event in shakefx.track(video_path).events]
    assert len(set(hit_indices)) == len(hit_indices) == suggestion_count - 1


def test_file_that_changed_on_disk_can_be_reloaded(page, serve, clip):
    open_editor(page, serve(clip))
    clip.with_suffix(".csv").write_text("time,trauma\n1,0.5")
    get_notification(page, "conflict").get_by_text("Reload").click()
    expect(get_listed_hits(page)).to_have_text(["0:01.000 · 0.5"])


@pytest.mark.slow
def test_every_control_is_reachable_by_tab_and_has_an_accessible_name(page, serve, clip):
    open_editor(page, serve(clip, "--keep", "0,0,50,20", "--crop", "1:1"))
    press_keys(page, "1", "2", "Control+z")
    for summary in page.locator("summary").all():
        summary.click()
    controls = page.locator("button:enabled, input, select, summary, .region").filter(visible=True)
    page.evaluate("() => addEventListener('focusin', ({ target }) => (target.dataset.wasFocused = true))")
    press_keys(page, *["Tab"] * (controls.count() + 4))
    assert controls.count() > 50
    unreached_controls = controls.evaluate_all(
        "(elements) => elements.filter((element) => !element.dataset.wasFocused).map((element) => element.outerHTML)"
    )
    assert unreached_controls == []

    control_roles = {"button", "textbox", "combobox", "listbox", "slider", "checkbox"}
    nodes = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    accessible_names = [node["name"]["value"] for node in nodes if node.get("role", {}).get("value") in control_roles]
    assert len(accessible_names) > 50
    assert all(accessible_names)
