"""Probe an image sequence or a still image. This reads the header of every file, and decodes a few."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from shakefx.errors import ShakefxError
from shakefx.fileio.image_files import NumberedFile
from shakefx.media import pixel_formats
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.read.images import ImageSource, decode_image, read_image_headers
from shakefx.media.read.probe import check_frame_size
from shakefx.media.read.source import SourceMedia
from shakefx.media.timestamps import FrameTimestamps

_TICKS_PER_FRAME = 512
_LOSSLESS_BITS_PER_PIXEL = 8
_MIN_TRANSPARENT_BORDER_FRACTION = 0.75


def probe_images(
    path: Path, files: Sequence[NumberedFile], fps: Fraction, frame_count: int, keeps_highlights: bool
) -> SourceMedia:
    """Describe `files`, which `path` names, as a video. A single file is repeated for `frame_count` frames."""
    paths = [file.path for file in files]
    size, planar_format = _read_common_format(paths)
    first_image = decode_image(paths[0])
    side_data = {kind.name: bytes(entry) for kind, entry in first_image.side_data.items()}
    icc_profile = side_data.get("ICC_PROFILE", b"")
    images = ImageSource(paths, files[0].number, planar_format, first_image.format.name, False)
    images = replace(
        images, keeps_highlights=keeps_highlights and images.codec == "exr", has_icc_profile=bool(icc_profile)
    )
    first_frame = images.decode_frame(0)
    warnings = []
    if icc_profile and b"sRGB" not in icc_profile.replace(b"\0", b""):
        warnings.append(f"{paths[0]} has an ICC profile other than sRGB, but its colors are read as sRGB.")
    parameters = CodecParameters(
        codec=images.codec,
        profile=None,
        size=size,
        fps=fps,
        pixel_aspect=Fraction(1),
        pixel_format=planar_format,
        pixel_layout=pixel_formats.get_pixel_layout(first_frame),
        color_properties=pixel_formats.get_specified_color_tags(first_frame),
        color_matrix=pixel_formats.BT709,
        field_order=0,
        side_data={name: data for name, data in side_data.items() if name == "DISPLAYMATRIX"},
        bits_per_pixel=_LOSSLESS_BITS_PER_PIXEL,
    )
    end_pts = frame_count * _TICKS_PER_FRAME * fps.denominator
    time_base = Fraction(1, fps.numerator * _TICKS_PER_FRAME)
    return SourceMedia(
        path=path,
        codec_parameters=parameters,
        timestamps=FrameTimestamps(time_base, range(0, end_pts, end_pts // frame_count), end_pts),
        images=_measure_transparency(images, first_frame) if parameters.pixel_layout.has_alpha else images,
        warnings=warnings,
    )


def _read_common_format(paths: Sequence[Path]) -> tuple[tuple[int, int], str]:
    """Return the size of the images, and the planar format that holds all of them."""
    width, height = next(read_image_headers(paths)).size
    check_frame_size(paths[0], width, height)
    format_names = set()
    for path, header in zip(paths, read_image_headers(paths), strict=True):
        if header.size != (width, height):
            raise ShakefxError(
                f"{path} is {header.size[0]}x{header.size[1]}, but {paths[0].name} is {width}x{height}. "
                "Render every frame at one size."
            )
        format_names.add(header.pixel_format)
    formats = [av.VideoFormat(name) for name in format_names]
    alpha = "a" if any(map(pixel_formats.has_alpha, formats)) else ""
    depth = "16le" if max(map(pixel_formats.get_bit_depth, formats)) > 8 else ""
    return (width, height), f"gbr{alpha}p{depth}"


def _measure_transparency(images: ImageSource, first_frame: av.VideoFrame) -> ImageSource:
    """Engines often write an alpha channel that is opaque everywhere. Check the first, middle and last frames."""
    later_indices = {len(images.paths) // 2, len(images.paths) - 1} - {0}
    frames = [first_frame, *map(images.decode_frame, later_indices)]
    alpha_planes = [pixel_formats.get_plane_views(frame)[-1] for frame in frames]
    borders = [np.concatenate([alpha[0], alpha[-1], alpha[:, 0], alpha[:, -1]]) for alpha in alpha_planes]
    return replace(
        images,
        is_transparent=any(alpha.min() < np.iinfo(alpha.dtype).max for alpha in alpha_planes),
        has_transparent_border=all((border == 0).mean() >= _MIN_TRANSPARENT_BORDER_FRACTION for border in borders),
    )
