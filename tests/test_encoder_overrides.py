"""An encoder or an encoder option that the user names overrides the default rate control."""

import av
import numpy as np
import pytest
from helpers import make_clip

import shakefx
from shakefx import Encoding
from shakefx.media.containers import CONTAINER_FORMATS
from shakefx.media.read.probe import probe_media
from shakefx.media.write.encoder_selection import choose_encoder, describe_encoder_losses

needs_nvenc = pytest.mark.skipif("h264_nvenc" not in av.codecs_available, reason="this build has no NVENC")


def configure_nvenc(directory, pixel_format, **options):
    source = probe_media(make_clip(directory / "in.mkv", frames=1, codec="ffv1", form=pixel_format))
    encoding = Encoding(encoder="h264_nvenc", options=options)
    return choose_encoder(source.codec_parameters, CONTAINER_FORMATS[".mp4"], encoding, 30)


def test_bit_rate_option_overrides_the_quality_preset(tmp_path):
    duration_seconds = 3
    noise = np.random.default_rng(0).integers(0, 255, (30 * duration_seconds, 90, 160, 3), np.uint8)
    source = make_clip(tmp_path / "in.mp4", noise.__getitem__, len(noise))
    report = shakefx.apply(source, ["0.1=0.6"], encoding=Encoding(options={"b": "500k"}))
    assert report.size * 8 / duration_seconds == pytest.approx(500_000, rel=0.25)


@needs_nvenc
def test_nvenc_keeps_the_default_bit_rate_unless_an_option_sets_the_rate_control(tmp_path):
    default_bit_rate = configure_nvenc(tmp_path, "yuv420p").options["b"]
    assert configure_nvenc(tmp_path, "yuv420p", preset="p7").options["b"] == default_bit_rate
    assert "b" not in configure_nvenc(tmp_path, "yuv420p", cq="19").options


@needs_nvenc
@pytest.mark.parametrize(("pixel_format", "expected_loss"), [("yuv420p10le", "bit depth"), ("bgra", "transparency")])
def test_nvenc_converts_to_8_bit_420_and_reports_the_loss(tmp_path, pixel_format, expected_loss):
    encoder_config = configure_nvenc(tmp_path, pixel_format)
    assert encoder_config.pixel_format in ("yuv420p", "nv12")
    assert expected_loss in " ".join(describe_encoder_losses(encoder_config, is_spliced=False))
