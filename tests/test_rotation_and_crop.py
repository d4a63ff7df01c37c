"""A source's display matrix and container crop are stored in the output, or else applied to its pixels."""

import struct

import av
import numpy as np
import pytest
from helpers import MEDIA, decode_arrays, decode_frames, make_clip, make_scrolling_frame, make_texture, needs_media

import shakefx
from shakefx import Encoding
from shakefx.media.mp4_boxes import read_moov
from shakefx.media.read.probe import probe_media

SUFFIXES = [".mp4", ".mov", ".mkv", ".webm", ".avi", ".ts", ".flv"]
APPLY_OPTIONS = {"default": {}, "reencode": {"encoding": Encoding(reencode=True)}, "fps": {"fps": 15}}
HITS = ["2f=0.3"]


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("display", [(0, 1, -1, 0), (-1, 0, 0, 1)], ids=["rotated", "mirrored"])
def test_display_matrix_is_stored_or_applied_to_the_pixels(tmp_path, suffix, display):
    source = make_clip(
        tmp_path / "in.mp4", lambda index: make_scrolling_frame(index, 128, 72), frames=4, display=display
    )
    output = shakefx.apply(source, HITS, tmp_path / f"out{suffix}").output
    coded_image = decode_arrays(source, "gray")[0]
    if suffix in (".avi", ".ts", ".flv"):
        expected = np.rot90(coded_image, -1) if display[1] else np.fliplr(coded_image)
    else:
        expected = coded_image
        assert probe_media(output).video_info.orientation == probe_media(source).video_info.orientation
    assert np.abs(decode_arrays(output, "gray")[0].astype(int) - expected).mean() < 3


@needs_media
def test_rotated_video_with_alpha_keeps_its_rotation_and_warns_of_lost_alpha(tmp_path):
    source = MEDIA / "faults" / "rotated_alpha.webm"
    assert decode_frames(shakefx.apply(source, HITS, tmp_path / "out.webm").output)[0].rotation == 90
    assert "transparency" in shakefx.apply(source, HITS, tmp_path / "out.mp4").warnings[0]


def make_cropped_clip(directory, codec, options):
    """Write a 128x72 clip inside white margins, which its clean aperture box hides."""
    padded_image = np.pad(make_texture(128, 72) // 2, [(8, 16), (12, 20), (0, 0)], constant_values=255)
    path = make_clip(directory / "in.mov", lambda _: padded_image, frames=12, codec=codec, options=options)
    with path.open("r+b") as file:
        moov, moov_range = read_moov(file)
        stsd = moov.find("trak/mdia/minf/stbl/stsd")
        entry = stsd.payload[12:] + struct.pack(">I4s8i", 40, b"clap", 128, 1, 72, 1, -4, 1, -4, 1)
        stsd.payload = stsd.payload[:8] + (len(entry) + 4).to_bytes(4) + entry
        file.seek(moov_range.start - 8)
        file.write(moov.serialize())
    return path


@pytest.mark.parametrize(
    ("codec", "suffix", "variant", "is_stored"),
    [
        *(("libx264", suffix, "default", suffix in (".mp4", ".mov", ".mkv")) for suffix in SUFFIXES),
        ("libx264", ".mp4", "reencode", True),
        ("libx264", ".mkv", "fps", True),
        ("libx265", ".mp4", "default", True),
        ("mpeg4", ".mov", "default", True),
    ],
)
def test_container_crop_is_stored_or_applied_and_its_margins_are_never_sampled(
    tmp_path, codec, suffix, variant, is_stored
):
    options = {"libx264": {"g": "4"}, "libx265": {"x265-params": "log-level=none:keyint=4"}, "mpeg4": {"b": "9M"}}
    source = make_cropped_clip(tmp_path, codec, options[codec])
    kick = {"time": "4f", "kick": "15%", "direction": "up"}
    settings = shakefx.load_settings(edges="mirror")
    report = shakefx.apply(source, [kick], tmp_path / f"out{suffix}", settings=settings, **APPLY_OPTIONS[variant])
    assert (report.route == "splice") == (is_stored and variant == "default" and codec != "mpeg4")
    frames = np.array(decode_arrays(report.output, "gray"), int)
    with av.open(report.output) as container:
        crop = container.streams.video[0].codec_context.coded_side_data.get("frame_cropping")
    if is_stored:
        assert struct.unpack("4I", crop) == (8, 16, 12, 20)
        assert frames[:, -12:].min() > 230
        frames = frames[:, 8:80, 12:140]
    else:
        assert crop is None
    assert frames.shape[1:] == (72, 128)
    assert frames.max() < 150
    differences = np.abs(frames - decode_arrays(source, "gray")[0][8:80, 12:140]).mean(axis=(1, 2))
    assert differences[0] < 3 < differences.max()


@needs_media
@pytest.mark.parametrize("source_name", ["container_crop_av1.mp4", "container_crop_h264.mp4"])
def test_full_scaled_and_image_outputs_have_the_cropped_size(tmp_path, source_name):
    source = MEDIA / "faults" / source_name
    full_output = shakefx.apply(source, HITS, tmp_path / "full.mp4").output
    assert probe_media(full_output).video_info.display_size == (320, 180)
    scaled_output = shakefx.apply(source, HITS, tmp_path / "scaled.mp4", height=90).output
    assert probe_media(scaled_output).codec_parameters.coded_size == (160, 90)
    image_output = shakefx.preview(source, HITS, tmp_path / "frame.png", frames="2").output
    assert decode_arrays(image_output)[0].shape == (180, 320, 3)
