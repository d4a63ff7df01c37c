"""Each encoder's options for each quality. docs/performance.md has the measurements behind them."""

import math
from collections.abc import Iterable, Mapping

from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.write.hardware_encoders import build_constant_quality_options
from shakefx.settings.encoding import Encoding

LOSSLESS_ENCODERS = ("qtrle", "ffv1", "png", "utvideo", "huffyuv", "ffvhuff", "magicyuv", "rawvideo", "v210")

_LOW_BITS_PER_PIXEL = 0.06  # of the source

_X264_PRESETS = {
    "draft": "preset=ultrafast",
    "standard": "preset=superfast psy=0 partitions=i8x8 bf=0 weightp=0 x264-params=chroma-me=0:ipratio=2",
    "high": "preset=faster crf=15",
    "lossless": "preset=superfast qp=0",
}
# The fast settings would inflate a low-bit-rate source. B-frames cost little, as most of their blocks are skipped.
_X264_LOW_BIT_RATE_OPTIONS = {
    "bf": "7",
    "x264-params": "chroma-me=0:ipratio=2.5:pbratio=1.6:b-adapt=0:subme=2:me=hex",
}
# For a zone of frames that do not shake. They predict well from the shorter motion search.
_X264_UNMODIFIED_ZONE_PARAMS = "b=1,subme=1,me=dia,partitions=none"
# Each QP is for 60 fps. It falls with the frame rate, because a frame that is displayed for longer needs more quality.
_X264_DRAFT_QP = 26
_X264_STANDARD_QP = 24
_X264_STANDARD_QP_PER_OCTAVE = 1
_X264_LOW_BIT_RATE_QP = 24
_X264_LOW_BIT_RATE_QP_PER_OCTAVE = 3
_B_FRAME_QP_GAIN = 2  # the bits that B-frames save allow a QP that is lower by this much
_QP_PER_EXTRA_BIT = 6  # of bit depth above 8

_VP9_REALTIME_OPTIONS = "b=0 row-mt=1 deadline=realtime lag-in-frames=0 auto-alt-ref=0"
_VP8_OPTIONS = "b=100M cpu-used=5 auto-alt-ref=0"
_VP8_MAX_BIT_RATE_RATIO = 1.7  # to a VP8 source
_VP8_MAX_QUANTIZER = "56"  # It overrides that cap, so that a shake in a nearly static source does not turn to blocks.
_FIXED_QUANTIZER_PRESETS = {
    "draft": "b=400M qmin=5 qmax=5",
    "standard": "b=400M qmin=2 qmax=2",
    "high": "b=400M qmin=1 qmax=1",
}
_EMPTY_PRESETS = {"draft": "", "standard": "", "high": ""}  # the codec or its profile fixes the quality

# Maps an encoder and a quality to space-separated `name=value` options.
_PRESETS: dict[str, Mapping[str, str]] = {
    "libx264": _X264_PRESETS,
    "libx264rgb": _X264_PRESETS,
    "libx265": {
        "draft": "preset=ultrafast crf=25",
        "standard": "preset=ultrafast crf=15",
        "high": "preset=fast crf=13",
        "lossless": "preset=ultrafast x265-params=lossless=1",
    },
    "libsvtav1": {
        "draft": "preset=12 crf=35",
        "standard": "preset=10 crf=22",
        "high": "preset=7 crf=15",
    },
    "libvpx-vp9": {
        "draft": f"{_VP9_REALTIME_OPTIONS} cpu-used=8 crf=32",
        "standard": f"{_VP9_REALTIME_OPTIONS} cpu-used=7 crf=18",
        "high": "b=0 row-mt=1 cpu-used=3 crf=12",
        "lossless": f"{_VP9_REALTIME_OPTIONS} cpu-used=7 lossless=1",
    },
    "libvpx": {
        "draft": f"{_VP8_OPTIONS} crf=20 qmax=28",
        "standard": f"{_VP8_OPTIONS} crf=8 qmax=16",
        "high": f"{_VP8_OPTIONS} crf=4 qmax=12",
    },
    "mjpeg": _FIXED_QUANTIZER_PRESETS,
    "mpeg2video": _FIXED_QUANTIZER_PRESETS,
    "mpeg4": _FIXED_QUANTIZER_PRESETS,
    "prores_aw": _EMPTY_PRESETS,
    "dnxhd": _EMPTY_PRESETS,
} | dict.fromkeys(LOSSLESS_ENCODERS, _EMPTY_PRESETS | {"lossless": ""})
# For an encoder without presets. Many of them default to 200 kb/s.
_FALLBACK_BITS_PER_PIXEL = {"draft": 0.08, "standard": 0.2, "high": 0.4}

# Each of these options selects a rate control mode. The presets may also bound the quantizer.
_RATE_MODE_OPTIONS = {"b", "crf", "qp", "cq", "q", "qscale", "global_quality", "qp_i", "qp_p", "lossless"}
_RATE_CONTROL_OPTIONS = _RATE_MODE_OPTIONS | {"qmin", "qmax", "qp_b", "rc", "flags"}


def has_quality_preset(encoder_name: str, quality: str) -> bool:
    return quality in _PRESETS.get(encoder_name, ())


def has_low_bit_rate(codec_parameters: CodecParameters) -> bool:
    """Return whether the source has few bits per pixel, as flat-shaded or heavily compressed video does."""
    return codec_parameters.bits_per_pixel < _LOW_BITS_PER_PIXEL


def build_quality_options(
    encoder_name: str, codec_parameters: CodecParameters, bit_depth: int, encoding: Encoding, bit_rate: int | None
) -> dict[str, str]:
    """Return the options for `encoding.quality`, or for `bit_rate` in bits per second if that is given.

    Options that would override a rate control mode or an x264 preset in `encoding.options` are omitted.
    """
    if bit_rate:
        return _build_bit_rate_options(encoder_name, bit_rate, encoding)
    if encoder_name in _PRESETS:
        options = _parse_options(_PRESETS[encoder_name][encoding.quality])
        if _PRESETS[encoder_name] is _X264_PRESETS and encoding.quality in ("draft", "standard"):
            options |= _build_x264_rate_options(codec_parameters, bit_depth, encoding.quality)
        if encoder_name == "libvpx" and encoding.quality == "standard" and codec_parameters.codec == "vp8":
            options |= _build_vp8_rate_options(codec_parameters)
    elif hardware_options := build_constant_quality_options(encoder_name, encoding.quality):
        options = hardware_options
    else:
        width, height = codec_parameters.size
        bits_per_pixel = _FALLBACK_BITS_PER_PIXEL[encoding.quality]
        options = {"b": str(round(width * height * codec_parameters.fps * bits_per_pixel))}
    if _RATE_MODE_OPTIONS & encoding.options.keys():
        omitted_names = set(_RATE_CONTROL_OPTIONS)
        if encoder_name.startswith("libvpx") and "b" not in encoding.options:
            # In VP8 and VP9 the bit rate caps the constant-quality mode, and the preset's value lifts that cap.
            omitted_names.remove("b")
        options = {name: value for name, value in options.items() if name not in omitted_names}
    if "preset" in encoding.options and encoder_name.startswith("libx264"):
        options = {name: value for name, value in options.items() if name in _RATE_CONTROL_OPTIONS}
    return options


def build_padding_options(encoder_name: str, options: Mapping[str, str]) -> dict[str, str]:
    """Return the overrides that make the bit rate in `options` constant, so that a still picture reaches it too."""
    rate_options = {"minrate": options["b"], "maxrate": options["b"], "bufsize": options["b"]}
    return rate_options | ({"x264-params": "filler=1:vbv-init=1"} if encoder_name == "libx264" else {})


def get_no_b_frame_options(options: Mapping[str, str]) -> dict[str, str]:
    """Return the overrides of `options` for a stream whose frames cannot be reordered."""
    if _is_low_bit_rate_preset(options):
        return {"bf": "0", "qp": str(int(options["qp"]) + _B_FRAME_QP_GAIN)}
    return {"bf": "0"}


def build_unmodified_zones(options: Mapping[str, str], frame_runs: Iterable[range]) -> list[str]:
    """Return the x264 zones that encode `frame_runs`, which do not shake, faster than `options` would."""
    if not _is_low_bit_rate_preset(options):
        return []
    return [f"{run[0]},{run[-1]},{_X264_UNMODIFIED_ZONE_PARAMS}" for run in frame_runs]


def _is_low_bit_rate_preset(options: Mapping[str, str]) -> bool:
    return "qp" in options and options.get("x264-params", "").startswith(_X264_LOW_BIT_RATE_OPTIONS["x264-params"])


def _parse_options(text: str) -> dict[str, str]:
    return dict(pair.split("=", 1) for pair in text.split())


def _build_bit_rate_options(encoder_name: str, bit_rate: int, encoding: Encoding) -> dict[str, str]:
    if conflicting_names := _RATE_MODE_OPTIONS & encoding.options.keys():
        raise UsageError(
            t"{OptionName('max-size')} chooses the bit rate, which conflicts with "
            t"{OptionName('encoder-option')} {min(conflicting_names)}. Remove one of them."
        )
    if encoder_name == "libx264":
        # Compression efficiency decides the quality at a fixed bit rate, so use a slower preset.
        return {"preset": "medium" if encoding.quality == "high" else "veryfast", "b": str(bit_rate)}
    preset_options = _parse_options(_PRESETS.get(encoder_name, {}).get(encoding.quality, ""))
    options = {name: value for name, value in preset_options.items() if name not in _RATE_CONTROL_OPTIONS}
    return options | {"b": str(bit_rate)}


def _build_x264_rate_options(codec_parameters: CodecParameters, bit_depth: int, quality: str) -> dict[str, str]:
    """Return the options that adapt x264's draft or standard preset to the source's bit rate."""
    options = {"qp": str(_choose_x264_qp(codec_parameters, bit_depth, quality))}
    if quality == "standard" and has_low_bit_rate(codec_parameters):
        return _X264_LOW_BIT_RATE_OPTIONS | options
    return options


def _build_vp8_rate_options(codec_parameters: CodecParameters) -> dict[str, str]:
    """Cap the bit rate relative to the source's. Constant quality alone spends most bits on the source's artifacts."""
    width, height = codec_parameters.size
    source_bit_rate = codec_parameters.bits_per_pixel * width * height * codec_parameters.fps
    return {"b": str(round(_VP8_MAX_BIT_RATE_RATIO * source_bit_rate)), "qmax": _VP8_MAX_QUANTIZER}


def _choose_x264_qp(codec_parameters: CodecParameters, bit_depth: int, quality: str) -> int:
    """Approximate the QP that CRF would choose. A constant QP skips the lookahead, which is a fifth of x264's time."""
    octaves = math.log2(60 / min(max(float(codec_parameters.fps), 15), 60))
    if quality == "draft":
        qp: float = _X264_DRAFT_QP
    elif has_low_bit_rate(codec_parameters):
        qp = _X264_LOW_BIT_RATE_QP - _X264_LOW_BIT_RATE_QP_PER_OCTAVE * octaves
    else:
        qp = _X264_STANDARD_QP - _X264_STANDARD_QP_PER_OCTAVE * octaves
    return round(qp) + _QP_PER_EXTRA_BIT * (bit_depth - 8)
