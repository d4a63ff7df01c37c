"""Work survives restarts, reloads and other tabs, and the page agrees with `apply`."""

import tomllib

import pytest
from editor_browser import (
    get_listed_hits,
    get_notification,
    go_to_frame,
    open_editor,
    press_keys,
    save_files,
    type_into_field,
)
from editor_client import make_edit_state, start_editor
from helpers import list_files, make_clip
from playwright.sync_api import expect

import shakefx


def restart_editor(page, serve, *arguments):
    page.goto("about:blank")
    serve.processes[-1].terminate()
    serve.processes[-1].wait()
    open_editor(page, serve(*arguments))


def add_hit_and_wait_for_autosave(page, source_index):
    def is_autosave_of_hit(response):
        return response.url.endswith("/store-autosave") and f'"frame":{source_index},' in response.request.post_data

    go_to_frame(page, source_index)
    with page.expect_response(is_autosave_of_hit):
        press_keys(page, "1")


def list_saved_frames(video_path):
    return [event.frame for event in shakefx.track(video_path).events]


def test_tuning_comes_back_after_a_restart_with_the_same_flags_and_new_flags_are_announced(page, serve, clip):
    arguments = (clip, "--preset", "punchy", "--decay", "1", "--max-yaw", "2deg")
    decay_output = page.locator("[name=decay] + output")
    open_editor(page, serve(*arguments))
    page.locator("[name=decay][type=range]").focus()
    press_keys(page, "ArrowRight", "ArrowRight")
    save_files(page)
    restart_editor(page, serve, *arguments)
    expect(decay_output).to_have_text("1.1/s")
    expect(page.locator("[name=max_yaw]")).to_have_value("2deg")
    save_files(page)
    assert tomllib.loads(clip.with_suffix(".toml").read_text()) == {"preset": "punchy", "decay": 1.1, "max-yaw": "2deg"}

    restart_editor(page, serve, clip, "--preset", "subtle")
    expect(get_notification(page, "flags")).to_contain_text("decay, max-yaw")
    press_keys(page, "Control+z")
    expect(decay_output).to_have_text("1.1/s")


def test_edits_of_imported_markers_come_back_and_apply_uses_the_last_save(page, serve, clip, tmp_path):
    (tmp_path / "markers.json").write_text('[{"time": 1}]')
    arguments = (clip, "--events", tmp_path / "markers.json", "--offset", "0.5")
    open_editor(page, serve(*arguments))
    add_hit_and_wait_for_autosave(page, 10)
    save_files(page)
    restart_editor(page, serve, *arguments)
    expect(get_notification(page, "import")).to_contain_text("your saved edits")
    add_hit_and_wait_for_autosave(page, 20)
    save_files(page)
    assert list_saved_frames(clip) == [10, 20, 45]
    assert list_files(tmp_path) == ["clip.hits.csv", "clip.mp4", "markers.json"]
    get_notification(page, "import").get_by_text("Replace these").click()
    expect(get_listed_hits(page)).to_have_count(1)


def test_restore_merges_older_work_with_newer_hits(page, serve, clip):
    clip.with_suffix(".csv").write_text("time\n2\n2.5\n")
    open_editor(page, serve(clip))
    press_keys(page, "ArrowDown", "Delete")
    add_hit_and_wait_for_autosave(page, 10)
    expect(get_listed_hits(page)).to_have_count(2)
    page.reload()
    expect(page.locator("#still")).to_be_visible()
    add_hit_and_wait_for_autosave(page, 20)
    save_files(page)
    page.click("button >> text=Restore")
    save_files(page)
    assert list_saved_frames(clip) == [10, 20, 75]


def test_second_tab_cannot_discard_the_work_of_an_open_one(page, serve, clip):
    url = serve(clip)
    first_tab = page.context.new_page()
    open_editor(first_tab, url)
    add_hit_and_wait_for_autosave(first_tab, 10)
    open_editor(page, url)
    expect(get_notification(page, "restore")).to_be_hidden()
    first_tab.close()
    page.click("button >> text=Restore")
    expect(get_listed_hits(page)).to_have_count(1)


@pytest.mark.parametrize("preset", ["", "punchy"])
def test_removing_inherited_values_and_choosing_a_preset_keep_the_link(clip, tmp_path, preset):
    (tmp_path / "studio.toml").write_text('crop = "9:16"\nquality = "high"\nheight = 90\ndecay = 3\n')
    clip.with_suffix(".toml").write_text('preset = "studio.toml"\n')
    edit_state = make_edit_state(preset=preset, crop="", height="")
    with start_editor(clip) as client:
        assert client.update_tab(make_edit_state())["controlValues"]["height"] == "90"
        control_values = client.update_tab(edit_state)["controlValues"]
        client.save_files(edit_state)
    with start_editor(clip) as client:
        assert client.update_tab(make_edit_state())["controlValues"] == control_values
    expected_decay = f"{shakefx.load_settings('punchy').decay:g}" if preset else "3"
    assert [control_values[name] for name in ("crop", "height", "quality", "decay")] == ["", "", "high", expected_decay]
    assert 'preset = "studio.toml"' in clip.with_suffix(".toml").read_text()


def test_replaced_video_is_reported_and_can_be_reloaded_with_the_unsaved_hits(page, serve, clip):
    open_editor(page, serve(clip))
    add_hit_and_wait_for_autosave(page, 10)
    type_into_field(page, "label", "kept")
    make_clip(clip, frames=20)
    page.click("#render")
    expect(get_notification(page, "video")).to_contain_text("clip.mp4 has changed")
    get_notification(page, "video").get_by_role("button").click()
    page.click("button >> text=Restore")
    expect(get_listed_hits(page)).to_have_text(["0:00.333 · light · kept"])
    page.click("#render")
    expect(get_notification(page, "render")).to_contain_text("Wrote")
