"""The frames that the editor's viewport draws in a real browser."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from editor_browser import go_to_frame, open_editor, press_keys, save_files, wait_for_frame
from helpers import make_barcode_frame, make_clip, make_texture
from playwright.sync_api import expect

import shakefx

# Returns the frame index that the page reports, and the one that `make_barcode_frame` encoded in the drawn image.
READ_CANVAS_SCRIPT = """() => {
    const context = new OffscreenCanvas(8, 1).getContext("2d");
    context.imageSmoothingEnabled = false;
    context.drawImage(live, 0, live.height / 2, live.width, 1, 0, 0, 8, 1);
    const { data } = context.getImageData(0, 0, 8, 1);
    const bitValues = [0, 1, 2, 3, 4, 5, 6, 7].map((bit) => (data[4 * bit + 1] > 128 ? 2 ** bit : 0));
    return { reportedIndex: Number(live.dataset.frame), barcodeIndex: bitValues.reduce((sum, value) => sum + value) };
}"""


def record_draws(page):
    """Append the time and the result of READ_CANVAS_SCRIPT to the page's global `draws` after each draw."""
    page.evaluate(f"""() => {{
        window.draws = [];
        const recordDraw = () => draws.push({{ timeMs: performance.now(), ...({READ_CANVAS_SCRIPT})() }});
        new MutationObserver(recordDraw).observe(live, {{ attributeFilter: ["data-frame"] }});
    }}""")


def capture_viewport(page):
    png = page.locator("#viewport").screenshot()
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_COLOR)


@pytest.mark.parametrize(
    ("has_letterbox", "hit_cells", "flags"),
    [
        (False, "1,,", []),
        (True, "1,,", ["--keep", "20,100,120,40"]),
        (False, "1,8,0.5", ["--edges", "black"]),
        (False, "1,,", ["--crop", "9:16"]),
    ],
)
@pytest.mark.slow(sample_step=5)
def test_webgl_preview_matches_the_rendered_frame(page, serve, tmp_path, has_letterbox, hit_cells, flags):
    image = cv2.GaussianBlur(make_texture(640, 360), (0, 0), 2)
    if has_letterbox:
        image[:48] = 0
        image[-48:] = 0
    video_path = make_clip(tmp_path / "clip.mp4", lambda _: image, 30)
    video_path.with_suffix(".csv").write_text(f"time,trauma,split,flash\n10f,{hit_cells}")
    open_editor(page, serve(video_path, "--intensity", "2", "--blur", "0", *flags))
    unshaken_image = capture_viewport(page)
    go_to_frame(page, 10)
    expect(page.locator("#still")).to_be_visible()
    rendered_image = capture_viewport(page)
    page.evaluate("still.style.opacity = 0")
    preview_image = capture_viewport(page)
    preview_error = cv2.absdiff(preview_image, rendered_image).mean()
    assert 0 < preview_error < cv2.absdiff(unshaken_image, rendered_image).mean() / 4


@pytest.mark.parametrize(
    ("file_name", "clip_options"),
    [
        ("plain.mp4", {}),
        ("late.mp4", {"stamps": range(7000, 9400, 40), "fps": 25, "sound_start": 6.5}),
        ("obs.mkv", {"fps": Fraction(60000, 1001)}),
        ("hevc.mp4", {"codec": "libx265", "options": {"x265-params": "log-level=none"}}),
        ("prores.mov", {"codec": "prores_ks", "form": "yuv422p10le", "sound_codec": "pcm_s16le"}),
    ],
)
@pytest.mark.slow(sample_step=5)
def test_drawn_frame_matches_the_reported_index(page, serve, tmp_path, file_name, clip_options):
    video_path = make_clip(tmp_path / file_name, make_barcode_frame, 60, sound=np.zeros(96000), **clip_options)
    open_editor(page, serve(video_path))
    assert page.evaluate(READ_CANVAS_SCRIPT) == {"reportedIndex": 0, "barcodeIndex": 0}
    record_draws(page)
    # Meshes can arrive from the server at any point of a seek, and each arrival causes a draw.
    interval_id = page.evaluate(
        "() => import('./server-state.js').then(({ meshesChanged }) => setInterval(meshesChanged.emit))"
    )
    for source_index in range(1, 6):
        press_keys(page, "ArrowRight")
        wait_for_frame(page, source_index)
    page.evaluate("clearInterval", interval_id)
    press_keys(page, "Space")
    wait_for_frame(page, 59)
    press_keys(page, "Home", "End")
    wait_for_frame(page, 59)
    expect(page.locator("#still")).to_be_visible()  # it is hidden during a seek
    draws = page.evaluate("draws")
    assert len({draw["reportedIndex"] for draw in draws if draw["reportedIndex"] >= 5}) > 3
    assert [draw for draw in draws if draw["barcodeIndex"] != draw["reportedIndex"]] == []


def test_key_press_during_playback_adds_a_hit_on_the_displayed_frame(page, serve, tmp_path):
    video_path = make_clip(tmp_path / "clip.mp4", make_barcode_frame, 250)
    open_editor(page, serve(video_path))
    record_draws(page)
    press_keys(page, "Space")
    page.evaluate("() => addEventListener('keydown', (event) => (window.keyTimeMs = event.timeStamp), { once: true })")
    page.wait_for_function("() => live.dataset.frame > 20")
    press_keys(page, "1")
    save_files(page)
    draws, key_time_ms = page.evaluate("[draws, keyTimeMs]")
    last_draw_index = max(index for index, draw in enumerate(draws) if draw["timeMs"] <= key_time_ms)
    # A draw is recorded slightly after it is made, so the key press can fall between the two.
    expected_indices = [draw["barcodeIndex"] for draw in draws[last_draw_index : last_draw_index + 2]]
    assert shakefx.track(video_path).events[0].frame in expected_indices


def test_preview_displays_the_frozen_frame_during_hit_stop(page, serve, tmp_path):
    video_path = make_clip(tmp_path / "clip.mp4", make_barcode_frame, 60)
    video_path.with_suffix(".csv").write_text("time,trauma,freeze\n10f,0,5f")
    open_editor(page, serve(video_path))
    go_to_frame(page, 10)
    for source_index in (11, 12):
        expect(page.locator("#live")).to_have_attribute("data-is-mesh-loaded", "true")
        press_keys(page, "ArrowRight")
        wait_for_frame(page, source_index)
    assert page.evaluate(READ_CANVAS_SCRIPT) == {"reportedIndex": 12, "barcodeIndex": 10}


@pytest.mark.parametrize(("file_name", "start_ms"), [("plain.mp4", 0), ("late.mkv", 7000)])
def test_audio_that_the_page_plays_is_in_sync_with_its_frames(page, serve, tmp_path, file_name, start_ms):
    sound = np.zeros(96000)
    sound[48000:48400] = 0.8
    stamps = range(start_ms, start_ms + 2000, 40)
    options = {"fps": 25, "stamps": stamps, "sound": sound, "sound_start": start_ms / 1000}
    open_editor(page, serve(make_clip(tmp_path / file_name, make_barcode_frame, **options)))
    click_seconds = page.evaluate("""async () => {
        const bytes = await (await fetch("video")).arrayBuffer();
        const audio = await new OfflineAudioContext(1, 1, 48000).decodeAudioData(bytes);
        return audio.getChannelData(0).findIndex((sample) => sample > 0.3) / 48000;
    }""")
    page.keyboard.type(f"g{click_seconds:.4f}\n")
    wait_for_frame(page, 25)
    assert page.evaluate(READ_CANVAS_SCRIPT)["barcodeIndex"] == 25


def test_draft_of_many_hits_equals_the_final_mesh(page, serve, tmp_path):
    video_path = make_clip(tmp_path / "clip.mp4", lambda _: make_texture(64, 36), 900, fps=5)
    rows = ["0,0.4,170", *(f"{index * 0.4:.1f},0.2," for index in range(1, 440))]  # The first is far, but still lasts.
    video_path.with_suffix(".csv").write_text("\n".join(["time,trauma,duration", *rows]))
    open_editor(page, serve(video_path, "--frequency", "15Hz"))  # at which each of these hits restarts the noise
    go_to_frame(page, 800)
    page.focus("[name=intensity][type=range]")
    with page.expect_response("**/get-draft-mesh") as draft, page.expect_response("**/update-tab") as update:
        press_keys(page, "ArrowRight")
    assert len(draft.value.request.post_data_json["editState"]["hits"]) < len(rows)
    assert draft.value.json()["textureCoordinates"] == update.value.json()["mesh"]["textureCoordinates"]
