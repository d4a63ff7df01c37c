"""Planning chooses a compatible encoder, reports a codec change, and raises the errors that rendering would."""

import errno
import warnings
from pathlib import Path

import numpy as np
import pytest
from helpers import (
    MEDIA,
    decode_arrays,
    decode_frames,
    make_clip,
    make_scrolling_frame,
    make_texture,
    needs_media,
    read_packets,
)

import shakefx
from shakefx import Encoding, ShakefxError
from shakefx.media.containers import get_container_format
from shakefx.media.read.probe import probe_media
from shakefx.media.write.encoder_selection import list_option_names
from shakefx.media.write.hardware_encoders import build_constant_quality_options, list_hardware_encoders
from shakefx.render import encoder_plan

HITS = ["2f=0.3"]


@pytest.mark.parametrize(
    ("source_name", "codec", "pixel_format"),
    [
        ("in.avi", "mjpeg", "yuvj420p"),
        ("in.mov", "mjpeg", "yuvj422p"),
        ("in.mp4", "mpeg4", "yuv420p"),
        ("in.mkv", "mpeg2video", "yuv420p"),
    ],
)
def test_codec_that_browsers_do_not_play_becomes_h264_in_mp4(tmp_path, source_name, codec, pixel_format):
    color_bars = np.repeat(np.uint8([(0, 0, 0), (255, 255, 255), (200, 40, 90), (30, 180, 60)]), 32, axis=0)
    source = make_clip(
        tmp_path / source_name, lambda _: np.tile(color_bars, (64, 1, 1)), 4, codec=codec, form=pixel_format
    )
    report = shakefx.apply(source, HITS, tmp_path / "out.mp4")
    codec_parameters = probe_media(report.output).codec_parameters
    assert codec_parameters.codec == "h264"
    assert codec_parameters.pixel_format == "yuv420p"
    assert not codec_parameters.pixel_layout.is_full_range
    assert any(f"from {codec} to h264" in note for note in report.notes)
    assert decode_arrays(report.output)[0][32, 16::32] == pytest.approx(decode_arrays(source)[0][32, 16::32], abs=4)


def test_explicit_encoder_may_write_a_codec_that_browsers_do_not_play(tmp_path):
    source = make_clip(tmp_path / "in.avi", frames=4, codec="mjpeg", form="yuvj420p")
    report = shakefx.apply(source, HITS, tmp_path / "out.mp4", encoding=Encoding(encoder="mjpeg"))
    assert probe_media(report.output).codec_parameters.codec == "mjpeg"
    assert report.notes == []


def test_explicit_encoder_and_its_options_are_accepted(cli, tmp_path):
    source = make_clip(tmp_path / "in.mp4", frames=4)
    assert cli("apply", source, "--hit", 0, "--encoder", "libx265", "--encoder-option", "crf=40").exit_code == 0
    assert probe_media(tmp_path / "in.shaken.mp4").codec_tag == "hvc1"


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--encoder", "nope"], "no encoder"),
        (["--encoder-option", "nope=1"], "no option nope"),
        (["--encoder", "libx264", "-o", "out.webm"], "cannot store"),
    ],
)
def test_invalid_encoder_or_option_is_a_usage_error(cli, clip, flags, expected_message):
    cli("apply", clip, "--hit", 1, *flags).assert_stderr_contains(2, expected_message)


@needs_media
def test_codec_change_within_one_container_is_a_warning(tmp_path):
    report = shakefx.apply(MEDIA / "faults" / "vp9_10bit.webm", HITS, tmp_path / "out.webm", dry_run=True)
    assert "from vp9 to av1" in report.warnings[0]


def test_encoder_that_rejects_the_size_is_replaced(tmp_path):
    options = {"profile": "dnxhr_sq"}
    source = make_clip(tmp_path / "in.mov", frames=4, codec="dnxhd", form="yuv422p", options=options)
    report = shakefx.apply(source, HITS, height=60)
    assert "from dnxhd to h264" in report.warnings[0]
    assert len(decode_frames(report.output)) == 4


def test_audio_that_the_muxer_rejects_at_its_sample_rate_is_transcoded(tmp_path):
    source = make_clip(tmp_path / "in.mkv", frames=6, sound=np.zeros(8000), rate=32000, sound_codec="libmp3lame")
    dry_run_report = shakefx.apply(source, HITS, tmp_path / "out.flv", dry_run=True)
    report = shakefx.apply(source, HITS, tmp_path / "out.flv")
    assert "flv muxer rejects a stream copy" in dry_run_report.warnings[0]
    assert [stream.codec for stream in probe_media(report.output).other_streams] == ["aac"]


@pytest.mark.parametrize(
    ("flags", "expected_message"),
    [
        (["--max-size", "6kB"], "does not fit"),
        (["--max-size", "40kB", "--encoder-option", "crf=20"], "chooses the bit rate"),
        (["--encoder", "wrapped_avframe", "-o", "out.mov"], "mov"),
        (["--encoder", "dnxhd", "--height", "60", "-o", "out.mov"], "Cannot open the encoder"),
    ],
)
def test_dry_run_fails_as_the_render_does(cli, clip, flags, expected_message):
    dry_run_result = cli("apply", clip, "--hit", 1, "--dry-run", *flags)
    assert dry_run_result.exit_code != 0
    assert expected_message in dry_run_result.stderr
    assert cli("apply", clip, "--hit", 1, *flags).exit_code == dry_run_result.exit_code


def test_encoder_in_a_settings_file_does_not_apply_to_a_gif(cli, tmp_path):
    make_clip(tmp_path / "clip.mp4", lambda _: make_texture(64, 36), 4)
    (tmp_path / "clip.toml").write_text('encoder = "libx265"\nencoder-option = ["crf=20"]\n')
    cli("apply", "clip.mp4", "--hit", 0, "-o", "out.gif").assert_stderr_contains(0)
    assert len(decode_frames(tmp_path / "out.gif")) == 4
    result = cli("apply", "clip.mp4", "--hit", 0, "-yo", "out.gif", "--encoder", "libx264")
    result.assert_stderr_contains(2, "--encoder")


def test_opening_an_encoder_does_not_change_the_warning_filters(clip, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(warnings, "catch_warnings", None)
        with pytest.raises(shakefx.UsageError, match="no option nope"):
            shakefx.apply(clip, HITS, encoding=Encoding(options={"nope": "1"}), dry_run=True)


def test_read_error_during_a_render_names_the_input(clip, monkeypatch):
    open_path = Path.open

    def fail_to_read_input(path, *args, **kwargs):
        if path.name == clip.name:
            raise OSError(errno.EIO, "Input/output error")
        return open_path(path, *args, **kwargs)

    def start_failing_reads(_):
        monkeypatch.setattr(Path, "open", fail_to_read_input)

    with pytest.raises(ShakefxError, match=r"Cannot read .*clip\.mp4: input/output error"):
        shakefx.apply(clip, HITS, on_progress=start_failing_reads)


@pytest.mark.parametrize("quality", ["draft", "standard", "high"])
def test_hardware_encoders_get_constant_quality_through_options_that_they_have(quality):
    names = [name for codec in ("h264", "hevc", "av1") for name in list_hardware_encoders(codec)]
    assert names
    for name in names:
        options = build_constant_quality_options(name, quality)
        assert options.keys() <= list_option_names(name)
        assert options.get("b", "0") == "0"


def test_auto_encoder_without_hardware_splices_with_the_software_encoder(clip, monkeypatch):
    monkeypatch.setattr(encoder_plan, "can_open_encoder", lambda _: False)
    report = shakefx.apply(clip, ["1=0.3"], encoding=shakefx.Encoding(encoder="auto"))
    assert (report.encoder, report.route) == ("libx264", "splice")
    assert "No hardware encoder is available for this output: using libx264." in report.notes


def test_auto_encoder_takes_the_first_that_opens_and_loses_nothing(tmp_path, monkeypatch):
    first, *_ = list_hardware_encoders("h264")
    monkeypatch.setattr(encoder_plan, "can_open_encoder", lambda _: True)

    def find_encoder(pixel_format, quality):
        source = probe_media(make_clip(tmp_path / "in.mp4", frames=3, form=pixel_format))
        container_format = get_container_format(source.path, ".gif")
        planner = encoder_plan.EncoderPlanner(source, source.codec_parameters, container_format, 3, None)
        return planner.find_hardware_encoder(shakefx.Encoding(quality))

    assert find_encoder("yuv420p", "standard") == first
    assert find_encoder("yuv420p", "lossless") is None
    assert find_encoder("yuv444p", "standard") is None


def test_encoder_failure_gives_the_reason_of_ffmpeg(cli, clip):
    for _ in range(2):  # FFmpeg's log omits a repeated message by default.
        result = cli("apply", clip, "--hit", 1, "--encoder-option", "preset=fastest")
        result.assert_stderr_contains(1, "Error setting preset/tune fastest")


@needs_media
def test_vp8_output_is_less_than_twice_the_size_of_its_source(tmp_path):
    video = MEDIA / "faults" / "vp8.webm"
    assert shakefx.apply(video, ["1=0.5"], tmp_path / "out.webm").size < 2 * video.stat().st_size


def test_mjpeg_in_avi_is_copied_except_for_its_shaken_frames(tmp_path):
    audio = np.zeros(48000)
    video = make_clip(
        tmp_path / "in.avi", make_scrolling_frame, codec="mjpeg", form="yuvj420p", sound=audio, sound_codec="pcm_s16le"
    )
    report = shakefx.apply(video, ["10f=0.3"])
    packet_pairs = zip(read_packets(video, "video"), read_packets(report.output, "video"), strict=True)
    changed_indices = [index for index, (before, after) in enumerate(packet_pairs) if before != after]
    assert report.route == "replace"
    assert changed_indices == list(range(10, 10 + report.frames_shaken))
