"""GIFs, single images and contact sheets."""

import cv2
import numpy as np
import pytest
from helpers import (
    decode_arrays,
    decode_frames,
    load_analyzed_composition,
    make_clip,
    make_scrolling_frame,
    make_texture,
)

import shakefx
from shakefx import Encoding, UsageError
from shakefx.composition.frame_range import select_range_around_event
from shakefx.render import contact_sheet


def test_gif_is_resampled_to_50_fps_and_keeps_its_duration(tmp_path):
    video = make_clip(tmp_path / "in.mp4", make_scrolling_frame, 60, fps=60)
    frames = decode_frames(shakefx.apply(video, ["0.5=0.5"], tmp_path / "out.gif").output)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(50) / 50)
    assert np.abs(frames[0].to_ndarray(format="rgb24").astype(int) - decode_arrays(video)[0]).mean() < 8


@pytest.mark.parametrize("loop_count", [-1, 0, 3])
def test_gif_keeps_its_loop_count(tmp_path, loop_count):
    video = make_clip(tmp_path / "in.gif", make_scrolling_frame, 5, 10, "gif", "rgb8", muxer={"loop": str(loop_count)})
    content = shakefx.apply(video, ["0.1=0.5"]).output.read_bytes()
    _, _, loop_extension = content.partition(b"NETSCAPE2.0")
    assert loop_extension[2:3] == (bytes([loop_count]) if loop_count >= 0 else b"")


def test_gif_rejects_an_explicit_encoder_even_if_the_settings_file_has_it(clip, tmp_path):
    clip.with_suffix(".toml").write_text('encoder = "libx265"\n')
    assert shakefx.apply(clip, ["1"], tmp_path / "out.gif", dry_run=True).encoder == "gif"
    with pytest.raises(UsageError, match="fixed encoder"):
        shakefx.apply(clip, ["1"], tmp_path / "out.gif", encoding=Encoding(encoder="libx265"), dry_run=True)


@pytest.mark.parametrize("suffix", [".png", ".gif"])
@pytest.mark.parametrize("transfer", [16, 18], ids=["pq", "hlg"])
def test_hdr_is_tone_mapped(tmp_path, transfer, suffix):
    # By ITU-R BT.2408, a signal of 38% is a gray of 26 nits in both, where reference white is 203 nits.
    colors = np.array([[0, 0, 0], [97, 97, 97], [148, 148, 148], [191, 191, 191], [80, 97, 80]], np.uint8)
    image = np.tile(colors.repeat(32, axis=0), (32, 1, 1))
    color_tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 6}
    video = make_clip(tmp_path / "in.mp4", lambda _: image, 2, form="yuv420p10le", colour=color_tags)
    output_path = shakefx.preview(video, [], tmp_path / f"out{suffix}", frames="0").output
    black, gray, bright, brighter, green = decode_arrays(output_path)[0][16, 16::32].astype(int)
    assert black.max() < 3
    assert gray == pytest.approx([255 * (26 / 203) ** (1 / 2.4)] * 3, abs=4)
    assert 150 < bright.mean() < brighter.mean() - 20 < 235
    assert green[0] < green[2] - 10 < green[1] - 25  # BT.2020's green is more saturated than sRGB's.


def test_image_preview_is_one_frame_or_a_contact_sheet(cli, clip):
    cli("preview", clip, "--hit", 2, "--frames", 10, "-o", "single.png")
    cli("preview", clip, "--hit", 2, "--frames", "10:70", "-o", "sheet.png")
    assert np.abs(cv2.imread("single.png")[:, :, ::-1].astype(int) - make_scrolling_frame(10)).mean() < 5
    assert cv2.imread("sheet.png").shape[1] > 4 * 320


@pytest.mark.parametrize(
    ("hits", "event_number"),
    [
        (["1=0.3"], 1),
        (["1=light"], 1),
        (["0=1"], 1),
        (["1=parry"], 1),
        (["85f=1"], 1),
        (["0.8=1", "1=0.1", "1.4=0.8"], 2),
        ([f"{index}f=0.2" for index in range(20, 60)], 17),
    ],
)
def test_contact_sheet_selects_the_hit_and_modified_frames(clip, hits, event_number):
    composition = load_analyzed_composition(clip, hits)
    output_indices = contact_sheet.select_frames(composition, select_range_around_event(composition, event_number))
    assert composition.camera_track.events[event_number - 1].frame in output_indices
    assert output_indices == sorted(set(output_indices))
    assert 2 <= len(output_indices) <= 12
    assert np.count_nonzero(~composition.camera_track.summary.is_modified[output_indices]) <= 1


def test_contact_sheet_selects_every_frame_of_a_short_range(clip):
    composition = load_analyzed_composition(clip, ["1=1"])
    assert contact_sheet.select_frames(composition, range(20, 32)) == list(range(20, 32))


def test_versus_draws_each_preset_in_a_labeled_panel(cli, tmp_path):
    make_clip(tmp_path / "in.mp4", lambda _: make_texture(640, 360), 4)
    command = ["preview", "in.mp4", "--hit", "1f=0.6", "--frames", 1]
    cli(*command, "--versus", "subtle", "--versus", "punchy", "-o", "versus.png").assert_stderr_contains(0)
    panels = np.split(cv2.imread("versus.png", cv2.IMREAD_GRAYSCALE), 3, axis=1)
    for panel, preset in zip(panels, ("default", "subtle", "punchy"), strict=True):
        cli(*command, "--preset", preset, "-yo", "single.png")
        difference = np.abs(panel.astype(int) - cv2.imread("single.png", cv2.IMREAD_GRAYSCALE))
        assert difference[40:].mean() < 1
        label = panel[:20, :60]
        assert (label.min(), label.max()) == pytest.approx((0, 255), abs=30)
