"""Image sequences and still images, as inputs and as outputs."""

import shutil

import av
import cv2
import numpy as np
import pytest
from helpers import decode_arrays, decode_frames, list_files, make_scrolling_frame, make_texture, read_csv, read_packets

import shakefx
from shakefx import load_settings
from shakefx.media import exr
from shakefx.media.read.images import decode_image

FIRST_NUMBER = 995
HITS = ["0.2=0.5"]
FAST_DECAY = load_settings(decay=3)
RATE = {"input_fps": 30}


def write_exr(path, linear_rgb, sample_format="half"):
    encoder = av.Codec("exr", "w").create("video")
    frame = av.VideoFrame.from_ndarray(np.float32(linear_rgb), "gbrpf32le")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "gbrpf32le"
    encoder.options = {"format": sample_format}
    path.write_bytes(bytes(encoder.encode(frame)[0]))


def read_exr(path):
    green, blue, red = exr._get_float_planes(decode_image(path))
    return np.dstack([red, green, blue]).astype(float)


def write_sequence(directory, draw_frame=make_scrolling_frame, suffix=".png", frame_count=20):
    """Write RGB or RGBA images, whose numbers grow from three digits to four."""
    directory.mkdir(parents=True, exist_ok=True)
    for index in range(frame_count):
        path = directory / f"frame{FIRST_NUMBER + index}{suffix}"
        image = draw_frame(index)
        if suffix == ".exr":
            write_exr(path, image)
        else:
            cv2.imwrite(str(path), image[..., [2, 1, 0, 3][: image.shape[2]]])
    return directory


def write_wav(path, seconds=2, rate=44100):
    with av.open(path, "w") as output:
        stream = output.add_stream("pcm_s16le", rate, layout="mono")
        samples = (8000 * np.sin(np.arange(seconds * rate) / 9)).astype(np.int16)
        frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
        frame.sample_rate = rate
        output.mux(stream.encode(frame) + stream.encode(None))
    return path


@pytest.fixture
def shot(tmp_path):
    return write_sequence(tmp_path / "shot.v2")


@pytest.mark.parametrize("name", ["shot.v2", "shot.v2/", "shot.v2/frame%03d.png", "shot.v2/frame###.png"])
def test_sequence_uses_the_sidecars_of_its_directory_and_sorts_numerically(cli, shot, tmp_path, name):
    (tmp_path / "shot.v2.csv").write_text("0.5,0.5")
    (tmp_path / "shot.v2.toml").write_text("input-fps = 30")
    assert cli("apply", name)[::2] == (0, "")
    images = decode_arrays(tmp_path / "shot.v2.shaken.mp4")
    errors = [np.abs(image.astype(int) - make_scrolling_frame(index)).mean() for index, image in enumerate(images)]
    assert len(errors) == 20
    assert max(errors[:15]) < 7 < errors[15]


@pytest.mark.parametrize(
    ("suffix", "level"),
    [
        (".png", np.uint8([200, 60, 30])),
        (".png", np.uint16([51400, 15420, 7710])),
        (".jpg", np.uint8([200, 60, 30])),
        (".tif", np.uint16([51400, 15420, 7710, 65535])),
        (".exr", np.float32([0.5776, 0.0452, 0.013])),
    ],
)
@pytest.mark.parametrize(("output_name", "transfer"), [("out.mp4", 13), ("out.mov", 1), ("out.webm", 13)])
def test_sequence_has_the_right_tagged_colors_in_a_video(tmp_path, suffix, level, output_name, transfer):
    directory = write_sequence(tmp_path / "shot", lambda _: np.tile(level, (36, 64, 1)), suffix, 2)
    report = shakefx.apply(directory, [], tmp_path / output_name, **RATE)
    frame = decode_frames(report.output)[0]
    assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == (1, 1, transfer, 1)
    assert frame.to_ndarray(format="rgb24")[18, 32] == pytest.approx((200, 60, 30), abs=4)
    assert report.notes == report.warnings == []


@pytest.mark.parametrize(
    ("damage", "expected_texts"),
    [
        (lambda shot: (shot / "frame1000.png").unlink(), ["Frame 1000 is missing", "frame999.png"]),
        (lambda shot: cv2.imwrite(str(shot / "frame1010.png"), make_texture(64, 36)), ["frame1010.png is 64x36"]),
        (lambda shot: write_sequence(shot, suffix=".jpg", frame_count=2), ["frame%03d.jpg", "frame%03d.png"]),
        (lambda shot: (shot / "frame1003.png").write_bytes(b""), ["frame1003.png is damaged"]),
        (lambda shot: shutil.copy(shot / "frame999.png", shot / "frame0999.png"), ["both frame 999"]),
    ],
)
def test_invalid_sequence_is_an_error_that_names_the_file(cli, shot, damage, expected_texts):
    damage(shot)
    cli("apply", shot, "--hit", 0.1, "--input-fps", 30, "--dry-run").assert_stderr_contains(1, *expected_texts)


def test_truncated_image_is_an_error(cli, shot):
    path = shot / "frame1003.png"
    path.write_bytes(path.read_bytes()[:-9000])
    cli("apply", shot, "--hit", 0.1, "--input-fps", 30).assert_stderr_contains(1, "frame1003.png is damaged")


def test_missing_rate_or_duration_is_an_error_that_names_the_flag(cli, shot):
    cli("apply", shot, "--hit", 0.1).assert_stderr_contains(2, "--input-fps")
    cli("apply", shot / "frame999.png", "--hit", 0.1).assert_stderr_contains(2, "--duration")


def test_every_command_takes_a_sequence(cli, shot, tmp_path):
    arguments = (shot, "--input-fps", 30, "--hit", 0.2)
    assert len(read_csv(cli("track", *arguments).stdout)) == 20
    assert cli("preview", *arguments, "-o", "out.gif", "--height", 24).exit_code == 0
    assert cli("export", *arguments, "--for", "after-effects").exit_code == 0
    cli("detect", shot, "--input-fps", 30).assert_stderr_contains(0, "no flashes")
    assert {"out.gif", "shot.v2.after-effects.txt"} < set(list_files(tmp_path))


def test_wav_beside_a_sequence_becomes_its_soundtrack_and_ends_with_it(shot):
    write_wav(shot / "frame.wav")
    report = shakefx.apply(shot, HITS, **RATE)
    assert [note for note in report.notes if "frame.wav" in note]
    assert read_packets(report.output)[-1][0] == pytest.approx(20 / 30, abs=0.1)


@pytest.mark.parametrize("output_name", ["out.mp4", "out.mkv", "out.mov"])
def test_soundtrack_replaces_the_audio_of_a_video_whose_frames_are_copied(clip, tmp_path, output_name):
    report = shakefx.apply(clip, HITS, tmp_path / output_name, soundtrack=write_wav(tmp_path / "music.wav"))
    assert report.frames_copied >= 30
    with av.open(report.output) as container:
        assert [stream.codec_context.sample_rate for stream in container.streams.audio] == [44100]
    assert read_packets(report.output)[0][0] == pytest.approx(0, abs=0.03)


def test_logo_keeps_its_alpha_its_shape_and_its_color(tmp_path):
    image = np.full((120, 200, 4), (0, 255, 0, 0), np.uint8)
    image[40:80, 30:170] = (0, 0, 255, 255)
    cv2.imwrite(str(tmp_path / "logo.png"), image)
    hits = [{"time": 0, "kick": 10.5, "direction": "left"}]
    report = shakefx.apply(tmp_path / "logo.png", hits, duration=0.1)
    assert (report.output.name, report.frames) == ("logo.shaken.mov", 6)
    shaken = decode_arrays(report.output, "rgba")[0]
    assert cv2.boundingRect((shaken[..., 3] > 40).astype(np.uint8)) == (19, 40, 141, 40)
    assert shaken[..., 1][shaken[..., 3] > 40].max() < 20
    flattened = shakefx.apply(tmp_path / "logo.png", hits, tmp_path / "out.mp4", duration=0.1)
    assert "transparency" in flattened.warnings[0]
    assert decode_arrays(flattened.output)[0][5, 5].max() < 3


@pytest.mark.parametrize(
    ("suffix", "draw_frame"),
    [
        (".png", make_scrolling_frame),
        (".png", lambda index: np.dstack([make_scrolling_frame(index), make_texture()[..., 0]]) * np.uint16(257)),
        (".tif", lambda index: make_scrolling_frame(index) * np.uint16(257)),
        (".jpg", make_scrolling_frame),
        (".exr", lambda index: make_scrolling_frame(index) / 50),
    ],
)
def test_sequence_output_keeps_numbers_and_format_and_copies_unshaken_frames(tmp_path, suffix, draw_frame):
    shot = write_sequence(tmp_path / "shot", draw_frame, suffix)
    report = shakefx.apply(shot, HITS, tmp_path / f"out/frame%03d{suffix}", settings=FAST_DECAY, **RATE)
    assert list_files(tmp_path / "out") == list_files(shot)
    changed_names = [
        name for name in list_files(shot) if (shot / name).read_bytes() != (tmp_path / "out" / name).read_bytes()
    ]
    assert changed_names[0] == f"frame1001{suffix}"
    assert len(changed_names) == report.frames_shaken == 20 - report.frames_copied
    original_path, path = (directory / changed_names[0] for directory in (shot, tmp_path / "out"))
    assert decode_image(path).format.name == decode_image(original_path).format.name
    read = read_exr if suffix == ".exr" else lambda path: cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    assert read(path).mean(axis=(0, 1)) == pytest.approx(read(original_path).mean(axis=(0, 1)), rel=0.02)


def test_video_is_written_as_a_sequence_with_its_frame_numbers(clip, tmp_path):
    shakefx.apply(clip, [], tmp_path / "out/%04d.png", start=1, end=1.1)
    assert list_files(tmp_path / "out") == ["0030.png", "0031.png", "0032.png"]
    image = cv2.imread(str(tmp_path / "out/0030.png"))[..., ::-1]
    assert np.abs(image - make_scrolling_frame(30).astype(int)).mean() < 4


def test_sequence_output_never_replaces_an_input_or_an_older_set_by_default(cli, shot):
    arguments = ("apply", shot, "--input-fps", 30, "--hit", 0.2, "-o")
    cli(*arguments, shot / "frame%03d.png", "-y").assert_stderr_contains(1, "one of the inputs")
    assert cli(*arguments, "out/frame%05d.png").exit_code == 0
    cli(*arguments, "out/frame%05d.png").assert_stderr_contains(1, "already exists")


@pytest.mark.parametrize("step", ["write", "rename"])
def test_interrupted_sequence_leaves_the_older_set_whole(shot, tmp_path, monkeypatch, step):
    output = tmp_path / "out/frame%03d.png"
    shakefx.apply(shot, [], output, **RATE)
    rename = type(output).rename

    def interrupt_rename(path, target):
        if target.name == "frame1010.png":
            raise KeyboardInterrupt
        return rename(path, target)

    def interrupt_write(progress):
        if step == "write" and progress.done == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr(type(output), "rename", interrupt_rename)
    with pytest.raises(KeyboardInterrupt):
        shakefx.apply(shot, HITS, output, overwrite=True, on_progress=interrupt_write, **RATE)
    assert list_files(output.parent) == list_files(shot)
    assert all((shot / name).read_bytes() == (output.parent / name).read_bytes() for name in list_files(shot))


def test_batch_finds_sequences_but_not_screenshots_and_format_chooses_the_type(cli, clip, tmp_path):
    shot = write_sequence(tmp_path / "clips/shot")
    write_sequence(tmp_path / "clips/screenshots", frame_count=2)
    shutil.move(clip, tmp_path / "clips")
    (tmp_path / "clips/shot.toml").write_text("input-fps = 30")
    arguments = ("batch", "clips", "--hit", 0.2, "--out-dir", "out", "--format", "gif", "--height", 24)
    assert cli(*arguments).exit_code == 0
    assert list_files(tmp_path / "out")[1:] == ["clip.shaken.gif", "shot.shaken.gif"]
    assert "2 up to date" in cli(*arguments).stdout
    cv2.imwrite(str(shot / "frame1000.png"), make_texture())
    assert "1 done" in cli(*arguments).stdout
