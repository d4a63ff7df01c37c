"""Selections, envelopes, sections and navigation, with real keys and mouse."""

import tomllib

import cv2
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
    wait_for_frame,
)
from helpers import make_clip, make_scrolling_frame
from playwright.sync_api import expect

import shakefx
from shakefx.media.read.probe import probe_media


def get_hit_point(page, seconds):
    return get_timeline_point(page, seconds / 3, HIT_LANE_Y_PX)


def click_with_key(page, key, point):
    page.keyboard.down(key)
    page.mouse.click(*point)
    page.keyboard.up(key)


def test_every_command_acts_on_the_whole_selection_as_one_named_step(page, serve, clip):
    clip.with_suffix(".csv").write_text("time,trauma\n0.3,0.5\n0.6,parry\n0.9,0.2\n1.5,0.1\n")
    freeze_seconds = shakefx.track(clip).events[1].freeze
    open_editor(page, serve(clip))
    selection_text = page.locator("#hit-time")
    page.mouse.click(*get_hit_point(page, 0.3))
    click_with_key(page, "Shift", get_hit_point(page, 1.5))
    expect(selection_text).to_have_text("4 selected")
    click_with_key(page, "Control", get_hit_point(page, 0.9))
    expect(selection_text).to_have_text("3 selected")
    press_keys(page, "Escape")
    expect(selection_text).to_have_text("")
    press_keys(page, "Control+a", "Delete", "Control+z")
    expect(get_notification(page, "toast")).to_have_text("Undid: delete 4 hits.")

    drag_mouse(page, get_hit_point(page, 0.1), get_hit_point(page, 0.7))
    page.mouse.move(*get_hit_point(page, 0.6))
    page.mouse.down()
    page.mouse.move(*get_hit_point(page, 2), steps=3)
    press_keys(page, "Escape")
    page.mouse.up()
    expect(page.locator("#unsaved")).to_be_hidden()
    drag_mouse(page, get_hit_point(page, 0.6), get_hit_point(page, 0.7))
    press_keys(page, ".", "]", "Control+c")
    go_to_frame(page, 60)
    press_keys(page, "Control+v")
    expect(get_listed_hits(page)).to_have_count(6)
    type_into_field(page, "duration", "0.2")
    save_files(page)
    events = shakefx.track(clip).events
    assert [event.frame for event in events] == [13, 22, 27, 45, 60, 69]
    assert [event.duration for event in events] == [0, 0, 0, 0, 0.2, 0.2]
    assert (events[0].trauma, events[1].freeze) == (0.55, freeze_seconds)


def test_list_has_every_hit_and_stays_steady(page, serve, clip):
    rows = [f"{index / 100},0.01,hit{index}" for index in range(295)]
    clip.with_suffix(".csv").write_text("\n".join(["time,trauma,label", *rows]))
    open_editor(page, serve(clip))
    options = get_listed_hits(page)
    expect(options).to_have_count(295)
    options.nth(250).click()
    wait_for_frame(page, 75)
    bounds = options.nth(250).bounding_box()
    options.nth(251).click(modifiers=["Shift"])
    expect(page.locator("#hit-time")).to_have_text("2 selected")
    assert options.nth(250).bounding_box() == bounds
    page.keyboard.type("/hit90")
    press_keys(page, "Enter")
    wait_for_frame(page, 27)
    go_to_frame(page, 3)
    options.first.click()
    wait_for_frame(page, 27)
    page.keyboard.type("/x")
    expect(page.locator("#no-match")).to_be_visible()
    press_keys(page, "Control+z")
    expect(page.locator("#no-match")).to_be_hidden()


def test_key_after_go_to_waits_for_it_and_a_time_past_the_end_is_an_error(page, serve, clip):
    open_editor(page, serve(clip))
    page.keyboard.type("1g2\n4g1")
    press_keys(page, "Escape")
    expect(get_listed_hits(page)).to_have_text(["0:00.000 · light", "0:02.000 · massive"])
    page.keyboard.type("g12\n")
    expect(get_notification(page, "error")).to_contain_text("outside the video")
    wait_for_frame(page, 60)
    go_to_frame(page, 5)
    expect(get_notification(page, "error")).to_be_hidden()


def test_hits_and_the_clock_keep_their_times_in_a_timestamp_gap(page, serve, tmp_path):
    stamps = [*range(0, 400, 40), *range(2400, 2800, 40)]
    video_path = make_clip(tmp_path / "clip.mp4", make_scrolling_frame, fps=25, stamps=stamps)
    video_path.with_suffix(".csv").write_text("time\n1\n2\n")
    open_editor(page, serve(video_path))
    press_keys(page, "ArrowDown", ".")
    expect(get_listed_hits(page)).to_have_text(["0:01.040", "0:02.000"])
    save_files(page)
    assert [event.time for event in shakefx.track(video_path).events] == pytest.approx([1.04, 2])
    page.evaluate("""() => {
        window.drawnFrames = [];
        new MutationObserver(() => drawnFrames.push(Number(live.dataset.frame))).observe(live, { attributes: true });
    }""")
    press_keys(page, "Space")
    wait_for_frame(page, 69)
    assert [frame for frame in page.evaluate("drawnFrames") if 28 < frame < 60]


def test_handles_set_the_envelope_and_sections_are_drawn_resized_and_saved(page, serve, clip):
    clip.with_suffix(".csv").write_text("time,trauma,duration\n0.5,0.5,0.5\n")
    open_editor(page, serve(clip))
    press_keys(page, "ArrowDown")
    drag_mouse(page, get_timeline_point(page, 1 / 3, 60), get_timeline_point(page, 1.5 / 3, 60))
    expect(page.locator("[name=duration]")).to_have_value("1")
    section_y = page.locator("#lanes").bounding_box()["height"] - 8
    with page.expect_response(lambda response: '"end":"2"' in (response.request.post_data or "")):
        drag_mouse(page, get_timeline_point(page, 1 / 3, section_y), get_timeline_point(page, 2 / 3, section_y))
    type_into_field(page, "section-intensity", "50%")
    save_files(page)
    x, y = get_timeline_point(page, 2 / 3, section_y)
    drag_mouse(page, (x - 2, y), get_timeline_point(page, 2.5 / 3, section_y))
    save_files(page)
    sections = tomllib.loads(clip.with_suffix(".toml").read_text())["sections"]
    assert sections == [{"start": 1, "end": 2.5, "intensity": "50%"}]
    press_keys(page, "Delete")
    save_files(page)
    assert clip.with_suffix(".toml").read_text().strip() == ""


def test_c_beside_a_cut_removes_it(page, serve, tmp_path):
    video_path = make_clip(tmp_path / "clip.mp4", lambda index: make_scrolling_frame(index, 64, 48), 900)
    open_editor(page, serve(video_path, "--add-cut", "15"))
    x, y = get_timeline_point(page, 0.5, WAVEFORM_Y_PX)
    page.mouse.click(x + 1.5, y)
    press_keys(page, "c")
    expect(get_notification(page, "toast")).to_have_text("Removed the cut at 0:15.000.")


def test_sequence_gets_a_moved_crop_an_overlay_a_tint_and_a_profile(page, serve, tmp_path):
    (tmp_path / "shot").mkdir()
    for index in range(10):
        cv2.imwrite(str(tmp_path / f"shot/{index}.png"), make_scrolling_frame(index))
    cv2.imwrite(str(tmp_path / "logo.png"), np.full((8, 8, 4), 128, np.uint8))
    open_editor(page, serve(tmp_path / "shot", "--input-fps", 30, "--crop", "9:16", "--keep", "0,0,60,20"))
    for control in ("#find-hud", "#draw-crop", "#toggle-cut"):
        expect(page.locator(control)).to_be_in_viewport(ratio=1)
    drag_mouse(page, get_viewport_point(page, 0.5, 0.5), get_viewport_point(page, 0.3, 0.6))
    page.click("#new-overlay")
    page.keyboard.type("logo.png\n")
    page.click("#show-keep")
    expect(page.locator("#overlays img")).to_be_visible()
    expect(page.locator("#tint")).to_be_visible()
    page.select_option("#profile", "web")
    page.select_option("#height", "1920")
    save_files(page)
    report = shakefx.apply(tmp_path / "shot")
    assert report.conversions
    assert probe_media(report.output).codec_parameters.size == (1080, 1920)
