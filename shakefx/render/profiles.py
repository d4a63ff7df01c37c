"""Adapt an output to a delivery profile, and list what has to be converted for it."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from shakefx.composition.composition import Composition
from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.media.read.source import SourceMedia, StreamInfo
from shakefx.model import Orientation
from shakefx.render.output_spec import OutputSpec
from shakefx.settings.encoding import AUTO_ENCODER, Encoding


class Profile(NamedTuple):
    """What a destination requires beyond 8-bit 4:2:0 SDR H.264 and stereo AAC in an MP4."""

    max_size: tuple[int, int]
    is_orientation_free: bool  # whether `max_size` also applies rotated
    frame_rates: tuple[Fraction, ...]  # the only constant rates that it accepts, or none for any up to 60
    min_bit_rate: int


PROFILES = {
    "steam": Profile(
        max_size=(1920, 1080),
        is_orientation_free=False,
        frame_rates=(Fraction(30000, 1001), Fraction(30), Fraction(60000, 1001), Fraction(60)),
        min_bit_rate=5_000_000,
    ),
    "web": Profile(max_size=(3840, 2160), is_orientation_free=True, frame_rates=(), min_bit_rate=0),
}
_MAX_FPS = Fraction(60)
SAMPLE_RATES = (44100, 48000)
_MAX_CHANNEL_COUNT = 2
_H264_PROFILES = ("Baseline", "Constrained Baseline", "Main", "High", "Constrained High")
_MIN_BIT_RATE_MARGIN = 1.2
_CONSTANT_BITS_PER_PIXEL = 0.08  # which is enough for a shake


def apply_profile(composition: Composition, output_spec: OutputSpec, encoding: Encoding) -> OutputSpec:
    """Return `output_spec` with the size, frame rate, format and bit rate that its profile requires."""
    if not output_spec.profile:
        return output_spec
    profile = PROFILES[output_spec.profile]
    source = composition.source
    _check_options(output_spec, encoding)
    conversions = _list_format_conversions(source)
    width, height = replace(output_spec, is_for_playback=True).compute_panel_size(composition) or (0, 0)
    max_width, max_height = profile.max_size
    if profile.is_orientation_free and height > width:
        max_width, max_height = max_height, max_width
    scale = min(max_width / width, max_height / height, 1)
    if scale < 1 or width % 2 or height % 2:
        output_spec = replace(output_spec, height=max(int(height * scale + 1e-6) // 2 * 2, 2))
        while (size := output_spec.compute_panel_size(composition) or (0, 0))[0] > max_width:
            output_spec = replace(output_spec, height=size[1] - 2)
        conversions.append(f"{width}x{height} to {size[0]}x{size[1]}")
        width, height = size

    source_fps = source.video_info.fps
    fps = min(source_fps, output_spec.max_fps or _MAX_FPS, _MAX_FPS)
    if profile.frame_rates:
        fps = _choose_frame_rate(profile, fps, output_spec.max_fps)
        if fps != source_fps or not _has_constant_rate(source):
            output_spec = replace(output_spec, max_fps=fps, has_constant_rate=True)
            conversions.append(f"{float(source_fps):.5g} fps to a constant {float(fps):.4g} fps")
    elif fps < source_fps:
        output_spec = replace(output_spec, max_fps=fps)
        conversions.append(f"{float(source_fps):.5g} fps to {float(fps):.4g} fps")

    output_spec = replace(output_spec, is_for_playback=bool(conversions), conversions=tuple(conversions))
    parameters = source.codec_parameters
    source_bit_rate = parameters.bits_per_pixel * parameters.size[0] * parameters.size[1] * source_fps
    if source_bit_rate < profile.min_bit_rate:
        return raise_bit_rate(output_spec, width * height * fps)
    return output_spec


def raise_bit_rate(output_spec: OutputSpec, pixels_per_second: float | Fraction) -> OutputSpec:
    """Return `output_spec` at a constant bit rate above its profile's minimum. The encoder pads to reach it."""
    min_bit_rate = _MIN_BIT_RATE_MARGIN * get_min_bit_rate(output_spec)
    bit_rate = round(max(min_bit_rate, _CONSTANT_BITS_PER_PIXEL * pixels_per_second))
    conversions = (*output_spec.conversions, f"the bit rate to {bit_rate / 1e6:.2g} Mb/s")
    return replace(output_spec, video_bit_rate=bit_rate, has_constant_bit_rate=True, conversions=conversions)


def get_min_bit_rate(output_spec: OutputSpec) -> int:
    return PROFILES[output_spec.profile].min_bit_rate if output_spec.profile else 0


def is_conforming_audio(stream: StreamInfo) -> bool:
    return stream.codec == "aac" and stream.sample_rate in SAMPLE_RATES and stream.channel_count <= _MAX_CHANNEL_COUNT


def _check_options(output_spec: OutputSpec, encoding: Encoding) -> None:
    profile_option = t"{OptionName('profile')} {output_spec.profile}"
    if output_spec.suffix not in (".mp4", ".m4v"):
        raise UsageError(
            t"{profile_option} writes an MP4, but the output is {output_spec.path.name}. "
            t"Give it an .mp4 name, or give {OptionName('profile')} none.",
            field="profile",
        )
    is_conflict_by_key = {
        "encoder": encoding.encoder not in (None, AUTO_ENCODER, "libx264") and "h264" not in str(encoding.encoder),
        "pixel-format": encoding.pixel_format not in (None, "yuv420p"),
        "quality": encoding.is_lossless,
        "max-size": bool(output_spec.max_bytes and get_min_bit_rate(output_spec)),
    }
    for key, is_conflict in is_conflict_by_key.items():
        if is_conflict:
            raise UsageError(t"{profile_option} decides the format, which conflicts with {OptionName(key)}. Omit one.")


def _list_format_conversions(source: SourceMedia) -> list[str]:
    parameters = source.codec_parameters
    layout = parameters.pixel_layout
    is_h264 = parameters.codec == "h264"
    is_420 = parameters.pixel_format in ("yuv420p", "yuvj420p")
    is_required_by_conversion = {
        f"{parameters.codec} to H.264": not is_h264,
        f"the {parameters.profile} profile to High": is_h264 and is_420 and parameters.profile not in _H264_PROFILES,
        f"{parameters.pixel_format} to 8-bit 4:2:0": not is_420,
        "full range to limited range": is_420 and layout.is_full_range,
        "HDR to SDR": layout.reference_white < 1,
        "interlaced to progressive": layout.is_interlaced,
        "non-square pixels to square ones": parameters.pixel_aspect != 1,
        "rotation metadata to upright pixels": parameters.orientation != Orientation(),
        "crop metadata to cropped pixels": bool(parameters.crop),
    }
    return [conversion for conversion, is_required in is_required_by_conversion.items() if is_required]


def _choose_frame_rate(profile: Profile, fps: Fraction, max_fps: Fraction | None) -> Fraction:
    """Return the lowest rate that shows every frame equally long, or else the one with the least judder."""
    rates = [rate for rate in profile.frame_rates if max_fps is None or rate <= max_fps]
    if not rates:
        raise UsageError(
            t"{OptionName('fps')} {max_fps} is below the 29.97 fps that the profile requires.", field="fps"
        )
    multiples = [rate for rate in rates if (rate / fps).denominator == 1]
    nearby_rates = [rate for rate in rates if abs(rate / fps - 1) < Fraction(1, 10)]
    return min(multiples or nearby_rates or rates[-1:], key=lambda rate: abs(rate - fps))


def _has_constant_rate(source: SourceMedia) -> bool:
    video_info = source.video_info
    has_no_gaps = round(video_info.duration * video_info.fps) == video_info.frame_count
    return has_no_gaps and source.timestamps.is_on_grid(video_info.fps)
