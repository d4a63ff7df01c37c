"""The table of properties that a source can have, and of the outputs that can store each one.

A property that an output cannot store is applied to the pixels if that is possible, and otherwise named in a warning.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from shakefx.diagnostics import Diagnostic
from shakefx.errors import ShakefxError
from shakefx.media import dolby_vision, pixel_formats
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.containers import ContainerFormat
from shakefx.media.read.bitstream_properties import read_bitstream_parameters
from shakefx.media.read.source import SourceMedia
from shakefx.media.write import frame_metadata
from shakefx.media.write.encoder_selection import EncoderConfig
from shakefx.model import Orientation

# The muxers that have a box or an element for rotation, color tags, HDR10 metadata and chapters.
_DESCRIPTIVE_MUXERS = ("mp4", "mov", "matroska", "webm")
_DOLBY_VISION_MUXERS = ("mp4", "mov", "matroska")
_COLOR_TAG_CODECS = ("h264", "hevc", "av1", "vp9", "mpeg2video", "prores")
_PROGRESSIVE_CODECS = ("vp8", "vp9", "av1")
_MPEG2_DISPLAY_ASPECTS = (4 / 3, 16 / 9, 2.21)
_HDR10_SIDE_DATA_TYPES = {"MASTERING_DISPLAY_METADATA", "CONTENT_LIGHT_LEVEL"}
_HDR10_ENCODERS = ("libx264", "libx264rgb", "libx265", "libsvtav1")
_DESCRIPTIVE_TAGS = {"title", "artist", "album", "comment", "copyright", "description"}


@dataclass(frozen=True)
class Conversion:
    """A source, with the container and the encoder of its output."""

    source: SourceMedia
    container_format: ContainerFormat
    encoder_config: EncoderConfig
    copies_packets: bool  # False if every frame is re-encoded

    @property
    def keeps_codec(self) -> bool:
        return self.encoder_config.codec == self.source.codec_parameters.codec

    @property
    def keeps_format(self) -> bool:
        pixel_format = self.source.codec_parameters.pixel_format
        if self.encoder_config.codec == "prores":  # 4444 decodes to 12 bits, and is encoded from 10
            pixel_format = pixel_format.replace("12le", "10le")
        return self.keeps_codec and self.encoder_config.pixel_format == pixel_format

    @property
    def removes_margins(self) -> bool:
        """Whether the container's crop is applied to the pixels."""
        return self.source.codec_parameters.crop != self.encoder_config.codec_parameters.crop

    @property
    def keeps_dolby_vision(self) -> bool:
        """Whether every frame keeps its RPU, and the container keeps the configuration record."""
        parameters = self.source.codec_parameters
        config = parameters.dolby_vision
        if parameters.codec != "hevc" or not self.keeps_format or self.removes_margins:
            return False
        if config and (config.has_enhancement_layer or self.container_format.muxer not in _DOLBY_VISION_MUXERS):
            return False
        if config and config.metadata_compression:
            return False
        metadata = parameters.side_data.get("DOVI_METADATA")
        keeps_geometry = self.encoder_config.size == parameters.coded_size
        return keeps_geometry or not (metadata and dolby_vision.has_active_area(metadata))

    @property
    def copies_side_data(self) -> bool:
        """Whether the output stream is made from the source's, which copies all of its side data or none."""
        parameters = self.source.codec_parameters
        if self.copies_packets:
            return True
        if not self.keeps_format or self.removes_margins or self.container_format.muxer not in _DESCRIPTIVE_MUXERS:
            return False
        if parameters.dolby_vision:
            return self.keeps_dolby_vision
        retained_types = parameters.stream_side_data.intersection(self.encoder_config.codec_parameters.side_data)
        return bool(parameters.crop or retained_types - {"DISPLAYMATRIX"})


class _Property(NamedTuple):
    """A row of `_PROPERTIES`. `name` is the wording in a warning."""

    name: str
    is_present: Callable[[CodecParameters], bool]
    is_stored: Callable[[Conversion], bool]


def _build_stream_property(
    name: str, side_data_type: str, muxers: tuple[str, ...], encoders: tuple[str, ...] = ()
) -> _Property:
    """Describe side data that `muxers` store for the whole stream, and `encoders` in the bitstream."""

    def is_stored(conversion: Conversion) -> bool:
        if side_data_type not in conversion.source.codec_parameters.stream_side_data:
            if conversion.copies_packets:  # in the bitstream
                return True
        elif conversion.copies_side_data and conversion.container_format.muxer in muxers:
            return True
        return conversion.encoder_config.name in encoders

    return _Property(name, lambda parameters: side_data_type in parameters.side_data, is_stored)


def _build_sei_property(name: str, side_data_type: str) -> _Property:
    """Describe side data that belongs to each frame, and that only a splice keeps."""

    def is_stored(conversion: Conversion) -> bool:
        return conversion.copies_packets and conversion.encoder_config.codec in ("h264", "hevc")

    return _Property(name, lambda parameters: side_data_type in parameters.side_data, is_stored)


def _has_color_tags(parameters: CodecParameters) -> bool:
    """Return whether a player would show other colors without the tags."""
    pixel_layout = parameters.pixel_layout
    if pixel_layout.family != "yuv" or parameters.codec == "mjpeg":  # JPEG has one matrix and one range
        return False
    assumed_coefficients = pixel_formats.get_luma_coefficients(pixel_formats.guess_color_matrix(*parameters.size))
    is_hdr = pixel_layout.reference_white < 1
    return assumed_coefficients != pixel_layout.luma_coefficients or pixel_layout.is_full_range or is_hdr


def _has_dolby_vision(parameters: CodecParameters) -> bool:
    return parameters.dolby_vision is not None or "DOVI_METADATA" in parameters.side_data


def _muxer_stores_color_tags(conversion: Conversion) -> bool:
    if conversion.container_format.is_mp4:  # FFmpeg writes the `colr` box only if it knows all three
        tags = conversion.encoder_config.codec_parameters.color_properties
        return pixel_formats.UNTAGGED not in (tags["colorspace"], tags["color_primaries"], tags["color_trc"])
    return _has_descriptive_muxer(conversion)


def _stores_color_tags(conversion: Conversion) -> bool:
    return _muxer_stores_color_tags(conversion) or conversion.encoder_config.codec in _COLOR_TAG_CODECS


def _stores_pixel_aspect(conversion: Conversion) -> bool:
    """Return False for MPEG-2 in a transport stream, unless MPEG-2 has a code for its display aspect ratio."""
    parameters = conversion.encoder_config.codec_parameters
    is_mpeg2_in_ts = conversion.encoder_config.codec == "mpeg2video" and conversion.container_format.muxer == "mpegts"
    if not is_mpeg2_in_ts or parameters.pixel_aspect == 1:
        return True
    width, height = parameters.size
    display_aspect = width * parameters.pixel_aspect / height
    return any(math.isclose(display_aspect, aspect, rel_tol=0.01) for aspect in _MPEG2_DISPLAY_ASPECTS)


def _stores_field_order(conversion: Conversion) -> bool:
    config = conversion.encoder_config
    return config.codec_parameters.pixel_layout.is_interlaced and config.codec not in _PROGRESSIVE_CODECS


def _has_descriptive_muxer(conversion: Conversion) -> bool:
    return conversion.container_format.muxer in _DESCRIPTIVE_MUXERS


# Rotation and cropping are not listed, since they are applied to the pixels: see `must_rotate_pixels` and
# `must_crop_pixels`.
_PROPERTIES = (
    _Property("pixel aspect ratio", lambda parameters: parameters.pixel_aspect != 1, _stores_pixel_aspect),
    _Property(
        "field order of the interlaced video",
        lambda parameters: parameters.pixel_layout.is_interlaced,
        _stores_field_order,
    ),
    _Property("color tags", _has_color_tags, _stores_color_tags),
    _build_stream_property(
        "HDR10 mastering display metadata", "MASTERING_DISPLAY_METADATA", _DESCRIPTIVE_MUXERS, _HDR10_ENCODERS
    ),
    _build_stream_property("HDR10 content light level", "CONTENT_LIGHT_LEVEL", _DESCRIPTIVE_MUXERS, _HDR10_ENCODERS),
    _build_stream_property("ambient viewing environment", "AMBIENT_VIEWING_ENVIRONMENT", ("mp4", "mov")),
    _build_stream_property("ICC profile", "ICC_PROFILE", ("mp4", "mov")),
    _build_stream_property("spherical projection", "SPHERICAL", ("mp4", "matroska", "webm")),
    _build_stream_property("stereoscopic 3D layout", "STEREO3D", ("mp4", "matroska", "webm")),
    _build_sei_property("HDR10+ metadata", "DYNAMIC_HDR_PLUS"),
    _build_sei_property("HDR Vivid metadata", "DYNAMIC_HDR_VIVID"),
    _Property("Dolby Vision metadata", _has_dolby_vision, lambda conversion: conversion.keeps_dolby_vision),
    _Property(
        "closed captions",
        lambda parameters: "A53_CC" in parameters.side_data,
        lambda conversion: conversion.encoder_config.codec in frame_metadata.CAPTION_CODECS,
    ),
    _Property("chapters", lambda parameters: parameters.chapter_count > 0, _has_descriptive_muxer),
    _Property("timecode", lambda parameters: "timecode" in parameters.tag_names, _has_descriptive_muxer),
    _Property(
        "title and other descriptive tags",
        lambda parameters: not _DESCRIPTIVE_TAGS.isdisjoint(parameters.tag_names),
        lambda conversion: conversion.container_format.muxer != "mpegts",
    ),
)


def list_lost_properties(conversion: Conversion) -> list[str]:
    """Return a warning for each property of the source that the output does not store."""
    output_description = f"{conversion.encoder_config.codec} in {conversion.container_format.muxer}"
    return [
        f"The {row.name} cannot be kept when writing {output_description}."
        for row in _PROPERTIES
        if row.is_present(conversion.source.codec_parameters) and not row.is_stored(conversion)
    ]


def describe_codec_change(conversion: Conversion) -> str:
    """Return why the automatically chosen encoder writes a codec other than the source's."""
    parameters = conversion.source.codec_parameters
    container_format = conversion.container_format
    if not container_format.supports_codec("video", parameters.codec):
        reason = f"{container_format.muxer} cannot store {parameters.codec}"
    elif not container_format.is_playable_video_codec(parameters.codec):
        reason = f"browsers do not play {parameters.codec} in {container_format.muxer}"
    else:
        width, height = conversion.encoder_config.codec_parameters.size
        frame_format = f"{width}x{height} {parameters.pixel_format}"
        reason = f"no available {parameters.codec} encoder writes {frame_format} with these settings"
    return f"The video codec changes from {parameters.codec} to {conversion.encoder_config.codec}: {reason}."


def must_rotate_pixels(source: SourceMedia, container_format: ContainerFormat) -> bool:
    """Return whether the source has a display matrix that `container_format` cannot store."""
    return source.video_info.orientation != Orientation() and container_format.muxer not in _DESCRIPTIVE_MUXERS


def must_crop_pixels(conversion: Conversion) -> bool:
    """Return whether `conversion` encodes hidden margins that its output could not mark as hidden."""
    has_margins = bool(conversion.encoder_config.codec_parameters.crop)
    return has_margins and not replace(conversion, copies_packets=False).copies_side_data


def find_stream_copy_obstacle(conversion: Conversion) -> Diagnostic | None:
    """Return why copied packets would lose or misstate a property that re-encoding keeps, or None if they would not."""
    source = conversion.source
    parameters = source.codec_parameters
    muxer = conversion.container_format.muxer
    if conversion.removes_margins:
        return Diagnostic("the container's crop must be applied to the pixels")
    is_descriptive = muxer in _DESCRIPTIVE_MUXERS
    if is_descriptive and parameters.dolby_vision and not conversion.keeps_dolby_vision:
        return Diagnostic("the Dolby Vision metadata must be removed")
    is_spliceable = conversion.keeps_codec and parameters.codec in ("h264", "hevc") and muxer != "avi"
    stores_color_tags = _muxer_stores_color_tags(conversion) or not _has_color_tags(parameters)
    if not is_spliceable or (is_descriptive and stores_color_tags) or source.demuxer == "mpegts":
        return None
    bitstream_parameters = read_bitstream_parameters(source)
    hdr10_types = parameters.side_data.keys() & _HDR10_SIDE_DATA_TYPES
    # The source states these only in its container, and the output's container cannot.
    is_lost_by_name = {
        "pixel aspect ratio": not is_descriptive and bitstream_parameters.pixel_aspect != parameters.pixel_aspect,
        "color tags": _get_effective_color_tags(bitstream_parameters) != _get_effective_color_tags(parameters),
        "HDR10 metadata": not is_descriptive and not hdr10_types <= bitstream_parameters.side_data.keys(),
    }
    if names := [name for name, is_lost in is_lost_by_name.items() if is_lost]:
        return Diagnostic(f"{muxer} needs the {' and '.join(names)} in the bitstream")
    return None


def _get_effective_color_tags(parameters: CodecParameters) -> dict[str, int]:
    """Return the color tags in a form in which an unspecified range equals the limited range."""
    return {**parameters.color_properties, "color_range": parameters.pixel_layout.is_full_range}


def check_base_layer(source: SourceMedia) -> None:
    """Raise ShakefxError if the source's frames have wrong colors without their Dolby Vision metadata."""
    config = source.codec_parameters.dolby_vision
    if config and source.codec_parameters.requires_dolby_vision:
        raise ShakefxError(
            f"{source.path} is Dolby Vision profile {config.profile}, which has wrong colors without its metadata, "
            "and this output cannot keep that. Write HEVC to .mp4, .mov or .mkv in the source's pixel format and size, "
            "or convert the source to HDR10 first."
        )
