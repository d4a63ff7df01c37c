"""Choose the pixel format of an encoder that loses the least of a source's format."""

from typing import NamedTuple

import av

from shakefx.media import pixel_formats
from shakefx.media.containers import ContainerFormat

HARDWARE_ENCODER_SUFFIXES = ("_nvenc", "_qsv", "_amf", "_videotoolbox", "_mf", "_vaapi", "_v4l2m2m")
_SIDE_DATA_ALPHA_ENCODERS = ("libvpx-vp9", "libvpx")  # only Matroska and WebM store their alpha


class FormatLoss(NamedTuple):
    """What a pixel format conversion loses, like FFmpeg's FF_LOSS flags. The worst is first, so that less is better."""

    loses_alpha: bool
    loses_bit_depth: bool
    loses_chroma_resolution: bool
    changes_color_model: bool


def compute_format_loss(source_format: av.VideoFormat, output_format: av.VideoFormat) -> FormatLoss:
    source_steps = pixel_formats.get_subsampling(source_format)
    output_steps = pixel_formats.get_subsampling(output_format)
    has_coarser_chroma = any(
        output_step > source_step for output_step, source_step in zip(output_steps, source_steps, strict=True)
    )
    has_alpha_plane = pixel_formats.has_alpha(source_format) and not source_format.has_palette
    return FormatLoss(
        loses_alpha=has_alpha_plane and not pixel_formats.has_alpha(output_format),
        loses_bit_depth=pixel_formats.get_bit_depth(output_format) < pixel_formats.get_bit_depth(source_format),
        loses_chroma_resolution=has_coarser_chroma and not _is_rgb_or_palette(source_format),
        changes_color_model=_is_rgb_or_palette(source_format) != _is_rgb_or_palette(output_format),
    )


def find_closest_format(
    encoder_name: str, source_format: av.VideoFormat, container_format: ContainerFormat
) -> av.VideoFormat:
    """Return the encoder's format that loses the least of `source_format`, or that one if the encoder lists none."""
    has_color = len(source_format.components) >= 3 or source_format.has_palette

    def get_sort_key(candidate: av.VideoFormat) -> tuple[object, ...]:
        loses_color = bool(candidate.has_palette or (has_color and len(candidate.components) < 3))
        loss = compute_format_loss(source_format, candidate)
        return loses_color, loss, candidate.name != source_format.name, candidate.bits_per_pixel

    candidates = _list_encoder_formats(encoder_name)
    if encoder_name in _SIDE_DATA_ALPHA_ENCODERS and container_format.demuxer != "matroska":
        candidates = [candidate for candidate in candidates if not pixel_formats.has_alpha(candidate)]
    return min(candidates or [source_format], key=get_sort_key)


def _is_rgb_or_palette(pixel_format: av.VideoFormat) -> bool:
    return bool(pixel_format.is_rgb or pixel_format.has_palette)


def _list_encoder_formats(encoder_name: str) -> list[av.VideoFormat]:
    codec = av.Codec(encoder_name, "w")
    candidates = [candidate for candidate in codec.video_formats or () if candidate.components]
    if encoder_name == "libvpx-vp9":
        # It lists other formats with alpha too, but rejects them as experimental.
        return [
            candidate
            for candidate in candidates
            if not pixel_formats.has_alpha(candidate) or candidate.name == "yuva420p"
        ]
    if encoder_name.endswith(HARDWARE_ENCODER_SUFFIXES) and codec.canonical_name in ("h264", "hevc", "av1"):
        # A hardware encoder lists every format of the newest GPU, and discards the alpha of those that have it.
        portable_names = ("yuv420p", "nv12") if codec.canonical_name == "h264" else ("yuv420p", "nv12", "p010le")
        return [candidate for candidate in candidates if candidate.name in portable_names]
    return candidates
