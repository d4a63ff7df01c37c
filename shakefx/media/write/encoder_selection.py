"""Choose the encoder for an output, and configure it to match the source."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cache

import av
from av.codec.codec import UnknownCodecError

from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.formatting import quote_user_text
from shakefx.media import hdr, pixel_formats
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.containers import ContainerFormat
from shakefx.media.write.encoder_presets import (
    LOSSLESS_ENCODERS,
    build_quality_options,
    get_no_b_frame_options,
    has_quality_preset,
)
from shakefx.media.write.pixel_format_selection import (
    HARDWARE_ENCODER_SUFFIXES,
    compute_format_loss,
    find_closest_format,
)
from shakefx.settings.encoding import Encoding

_ENCODER_BY_CODEC = {
    "h264": "libx264",
    "hevc": "libx265",
    "av1": "libsvtav1",
    "vp9": "libvpx-vp9",
    "vp8": "libvpx",
    "prores": "prores_aw",
} | {name: name for name in ("dnxhd", "mjpeg", "mpeg2video", "mpeg4", *LOSSLESS_ENCODERS)}
_FALLBACK_ENCODERS = ("libx264", "libvpx-vp9", "libsvtav1", "prores_aw", "qtrle", "ffv1")
_BIT_RATE_ENCODERS = ("libx264", "libvpx-vp9", "libx265", "libsvtav1", "libvpx")  # these can meet a target bit rate
_EVEN_SIZE_ENCODERS = ("libx264", "libx265", "libsvtav1")
_PRORES_PROFILES = {"Proxy": "0", "LT": "1", "Standard": "2", "HQ": "3", "4444": "4", "XQ": "5"}
_COMPATIBLE_PIXEL_FORMAT = "yuv420p"
_GOP_SECONDS = 2
_MIN_REORDERED_FRAME_COUNT = 3


@dataclass(frozen=True)
class EncoderConfig:
    """Everything that is needed to open an encoder.

    Attributes:
        name: FFmpeg's name of the encoder, such as libx264.
        codec: The codec that it writes, such as h264.
        pixel_format: The pixel format that it writes.
        size: The coded width and height, after any padding to an even size.
        options: The encoder's AVOptions.
        codec_parameters: The parameters of the frames that it is given.
        is_reduced_for_playback: Whether it writes limited-range 8-bit 4:2:0 only because every player supports that.
        has_explicit_pixel_format: Whether the user chose `pixel_format`.
    """

    name: str
    codec: str
    pixel_format: str
    size: tuple[int, int]
    options: Mapping[str, str]
    codec_parameters: CodecParameters
    is_reduced_for_playback: bool = False
    has_explicit_pixel_format: bool = False

    def with_options(self, options: Mapping[str, str]) -> EncoderConfig:
        """Return a copy in which `options` override the existing ones. Lists such as x264-params are concatenated."""
        merged_options = dict(self.options)
        for name, value in options.items():
            extends_list = name.endswith("-params") and name in merged_options
            merged_options[name] = f"{merged_options[name]}:{value}" if extends_list else value
        return replace(self, options=merged_options)


def choose_encoder(
    codec_parameters: CodecParameters,
    container_format: ContainerFormat,
    encoding: Encoding,
    frame_count: int,
    bit_rate: int | None = None,
    excluded_encoders: Collection[str] = (),
) -> EncoderConfig:
    """Choose how to encode `frame_count` frames that have `codec_parameters`.

    `bit_rate` is a target in bits per second. One of `excluded_encoders` is chosen only if no other encoder fits.
    """
    requested_format = codec_parameters.pixel_format
    if encoding.pixel_format:
        requested_format = _parse_pixel_format(encoding.pixel_format)
    if encoding.encoder:
        encoder_name = _validate_explicit_encoder(encoding, container_format)
    else:
        requested_parameters = replace(codec_parameters, pixel_format=requested_format)
        encoder_name = _find_least_lossy_encoder(requested_parameters, container_format, encoding, excluded_encoders)
        if bit_rate and encoder_name not in _BIT_RATE_ENCODERS:
            encoder_name = next(
                name for name in _BIT_RATE_ENCODERS if container_format.supports_codec("video", _get_codec_name(name))
            )

    output_format = find_closest_format(encoder_name, av.VideoFormat(requested_format), container_format)
    if encoding.pixel_format and output_format.name != requested_format:
        raise UsageError(
            t"{encoder_name} cannot write {requested_format}. Use its closest pixel format, {output_format.name}, "
            t"or another {OptionName('encoder')}.",
            field="pixel_format",
        )
    pixel_layout = codec_parameters.pixel_layout
    becomes_h264 = encoder_name == "libx264" and codec_parameters.codec != "h264" and container_format.muxer == "mp4"
    is_hdr = pixel_layout.reference_white < 1
    must_keep_format = encoding.is_lossless or encoding.pixel_format or is_hdr
    is_compatible = output_format.name == _COMPATIBLE_PIXEL_FORMAT and not pixel_layout.is_full_range
    is_reduced_for_playback = becomes_h264 and not must_keep_format and not is_compatible
    if is_reduced_for_playback:
        output_format = av.VideoFormat(_COMPATIBLE_PIXEL_FORMAT)

    bit_depth = pixel_formats.get_bit_depth(output_format)
    config = EncoderConfig(
        name=encoder_name,
        codec=_get_codec_name(encoder_name),
        pixel_format=output_format.name,
        size=_get_padded_size(encoder_name, codec_parameters.coded_size, output_format),
        options=build_quality_options(encoder_name, codec_parameters, bit_depth, encoding, bit_rate),
        codec_parameters=codec_parameters,
        is_reduced_for_playback=is_reduced_for_playback,
        has_explicit_pixel_format=bool(encoding.pixel_format),
    )
    can_reorder = container_format.muxer not in ("avi", "mpegts") and frame_count >= _MIN_REORDERED_FRAME_COUNT
    return config.with_options(_build_stream_options(config, can_reorder)).with_options(encoding.options)


def describe_encoder_losses(config: EncoderConfig, is_spliced: bool) -> list[str]:
    """Return a warning for each part of the source's pixel format and size that the encoder cannot keep."""
    source_format_name = config.codec_parameters.pixel_format
    loss = compute_format_loss(av.VideoFormat(source_format_name), av.VideoFormat(config.pixel_format))
    is_intended = config.is_reduced_for_playback or config.has_explicit_pixel_format
    is_lost_by_feature = {
        "transparency": loss.loses_alpha,
        "bit depth": loss.loses_bit_depth and not is_intended,
        "chroma resolution": loss.loses_chroma_resolution and not is_intended,
    }
    warnings = [
        f"{config.name} cannot keep the {feature} of {source_format_name}: writing {config.pixel_format}."
        for feature, is_lost in is_lost_by_feature.items()
        if is_lost
    ]
    if config.size != config.codec_parameters.coded_size and not is_spliced:
        width, height = config.size
        warnings.append(f"{config.name} needs an even size: padding the frames to {width}x{height}.")
    return warnings


@cache
def list_option_names(encoder_name: str) -> frozenset[str]:
    options = av.Codec(encoder_name, "w").create("video").supported_options
    return frozenset(option.name for option in (*options.generic, *options.private))


def _get_codec_name(encoder_name: str) -> str:
    return av.Codec(encoder_name, "w").canonical_name


def _parse_pixel_format(name: str) -> str:
    try:
        return av.VideoFormat(name.strip().lower()).name
    except ValueError:
        raise UsageError(
            f"There is no pixel format {quote_user_text(name)}. "
            "Use an FFmpeg pixel format, such as yuv420p, yuv420p10le or yuv422p10le.",
            field="pixel_format",
        ) from None


def _validate_explicit_encoder(encoding: Encoding, container_format: ContainerFormat) -> str:
    """Return FFmpeg's name of `encoding.encoder`. Raise UsageError if it cannot write this output."""
    remedy = "Use an FFmpeg video encoder, such as libx264, libx265 or h264_nvenc."
    try:
        codec = av.Codec(str(encoding.encoder), "w")
    except UnknownCodecError:
        raise UsageError(
            f"There is no encoder {quote_user_text(encoding.encoder)}. {remedy}", field="encoder"
        ) from None
    if codec.type != "video":
        raise UsageError(f"{codec.name} is not a video encoder. {remedy}", field="encoder")
    if not container_format.supports_codec("video", codec.canonical_name):
        raise UsageError(
            f"The {container_format.muxer} container cannot store video from {codec.name}. Use an .mkv or .mov output.",
            field="encoder",
        )
    if encoding.is_lossless and not has_quality_preset(codec.name, "lossless"):
        raise UsageError(
            t"{OptionName('quality')} lossless is not supported with {codec.name}. Use libx264 or ffv1.",
            field="encoder",
        )
    return codec.name


def _find_least_lossy_encoder(
    codec_parameters: CodecParameters,
    container_format: ContainerFormat,
    encoding: Encoding,
    excluded_encoders: Collection[str],
) -> str:
    """Return the first encoder that keeps alpha and bit depth, starting with that of the source's codec.

    For lossless quality, it must also keep the chroma resolution and the color model.
    """
    source_codec = codec_parameters.codec
    source_format = av.VideoFormat(codec_parameters.pixel_format)
    if source_codec == "prores" and container_format.supports_codec("video", "prores") and not encoding.is_lossless:
        return "prores_aw"  # even for ProRes 4444, which decodes to 12 bits and is encoded from 10
    encoder_names = [_ENCODER_BY_CODEC.get(source_codec, ""), *_FALLBACK_ENCODERS]
    if source_format.is_rgb and source_codec == "h264":
        encoder_names.insert(0, "libx264rgb")
    elif source_format.is_rgb and encoding.is_lossless:
        encoder_names.insert(1, "libx264rgb")

    def get_sort_key(encoder_name: str) -> tuple[bool, ...]:
        loss = compute_format_loss(source_format, find_closest_format(encoder_name, source_format, container_format))
        relevant_losses = loss if encoding.is_lossless else (loss.loses_alpha, loss.loses_bit_depth)
        return encoder_name in excluded_encoders, *relevant_losses

    candidates = [
        name
        for name in encoder_names
        if has_quality_preset(name, encoding.quality)
        and container_format.is_playable_video_codec(_get_codec_name(name))
    ]
    return min(candidates, key=get_sort_key)


def _get_padded_size(encoder_name: str, size: tuple[int, int], pixel_format: av.VideoFormat) -> tuple[int, int]:
    """Round `size` up to a multiple of the chroma subsampling, if the encoder requires that."""
    if encoder_name not in _EVEN_SIZE_ENCODERS and not encoder_name.endswith(HARDWARE_ENCODER_SUFFIXES):
        return size
    width, height = size
    step_x, step_y = pixel_formats.get_subsampling(pixel_format)
    return width + -width % step_x, height + -height % step_y


def _build_stream_options(config: EncoderConfig, can_reorder: bool) -> dict[str, str]:
    """Return the options that keep the source's metadata and profile, and make the stream valid in its container."""
    codec_parameters = config.codec_parameters
    side_data = codec_parameters.side_data
    options = {"g": str(max(round(_GOP_SECONDS * codec_parameters.fps), 1))}
    if not can_reorder:
        options |= get_no_b_frame_options(config.options)
    if config.name == "libx265":
        x265_params = ["log-level=none", "open-gop=0", *hdr.build_x265_params(side_data)]
        if not can_reorder:
            x265_params.append("bframes=0")
        options["x265-params"] = ":".join(x265_params)
    if config.name.startswith("libx264") and (x264_params := hdr.build_x264_params(side_data)):
        options["x264-params"] = ":".join(x264_params)
    if "a53cc" in list_option_names(config.name):
        options["a53cc"] = "0"  # FrameMetadata inserts the captions into the encoded packets
    if config.name == "libsvtav1":
        if svt_params := hdr.build_svt_params(side_data):
            options["svtav1-params"] = ":".join(svt_params)
    elif codec_parameters.pixel_layout.subsampling != (1, 1):
        options["chroma_sample_location"] = pixel_formats.CHROMA_LOCATION_NAMES[
            codec_parameters.pixel_layout.chroma_siting
        ]
    if config.codec == "prores":
        default_profile = "4444" if "444" in config.pixel_format else "HQ"
        options["profile"] = _PRORES_PROFILES.get(codec_parameters.profile or "", _PRORES_PROFILES[default_profile])
    if config.codec == "dnxhd":
        options["profile"] = _choose_dnxhr_profile(config)
    if config.codec == "mjpeg":
        options["strict"] = "unofficial"  # allows limited range
    return options


def _choose_dnxhr_profile(config: EncoderConfig) -> str:
    source_profile = (config.codec_parameters.profile or "").lower().replace(" ", "_")
    if source_profile.startswith("dnxhr"):
        return source_profile
    if "10" not in config.pixel_format:
        return "dnxhr_hq"
    return "dnxhr_444" if "444" in config.pixel_format else "dnxhr_hqx"
