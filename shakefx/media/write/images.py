"""Encode one frame of an image sequence."""

from pathlib import Path

import av

from shakefx.media import exr, pixel_formats
from shakefx.media.read.images import ImageSource, decode_image

_ENCODER_OPTIONS = {
    "png": {"compression_level": "2", "pred": "up"},  # far faster than the defaults, for a few percent more bytes
    "tiff": {"compression_algo": "deflate", "compression_level": "3"},
    "mjpeg": {"b": "400M", "qmin": "1", "qmax": "1"},
    "exr": {"compression": "zip16", "compression_level": "3", "format": "half"},
}
# By whether the source has more than 8 bits, and whether it has alpha.
_PNG_FORMATS = {(False, False): "rgb24", (False, True): "rgba", (True, False): "rgb48be", (True, True): "rgba64be"}
_PALETTE_FORMATS = ("pal8", "monob", "monow")  # cannot hold interpolated colors


def encode_image_frame(frame: av.VideoFrame, codec: str, images: ImageSource | None) -> bytes:
    """Return a file's content, with the depth and alpha of `frame`. `images` are the source's files, if it has any."""
    encoder = av.Codec(codec, "w").create("video")
    options = dict(_ENCODER_OPTIONS[codec])
    if codec == "exr":
        is_16_bit_rgb = frame.format.name in ("gbrp16le", "gbrap16le")
        planar_format = "gbrap16le" if pixel_formats.has_alpha(frame.format) else "gbrp16le"
        frame = exr.to_float_frame(frame if is_16_bit_rgb else _convert_frame(frame, planar_format))
        if images and "f32" in images.file_format:
            options["format"] = "float"
    else:
        if codec == "mjpeg":
            frame = pixel_formats.flatten_alpha(frame)
        frame = _convert_frame(frame, _choose_format(frame, encoder.codec, images))
        if images and images.has_icc_profile and images.codec == codec:
            frame = _copy_onto_template(frame, images.paths[0])
    encoder.width = frame.width
    encoder.height = frame.height
    encoder.pix_fmt = frame.format.name
    encoder.thread_count = 1
    encoder.options = dict(options)
    frame.pts = None
    return b"".join(map(bytes, [*encoder.encode(frame), *encoder.encode(None)]))


def _choose_format(frame: av.VideoFrame, codec: av.Codec, images: ImageSource | None) -> str:
    has_alpha = pixel_formats.has_alpha(frame.format)
    if images and images.codec == codec.name and images.file_format not in _PALETTE_FORMATS:
        is_supported = any(video_format.name == images.file_format for video_format in codec.video_formats or ())
        if is_supported and pixel_formats.has_alpha(av.VideoFormat(images.file_format)) == has_alpha:
            return images.file_format
    if codec.name == "mjpeg":
        return "yuvj444p"
    name = _PNG_FORMATS[pixel_formats.get_bit_depth(frame.format) > 8, has_alpha]
    return name.replace("be", "le") if codec.name == "tiff" else name


def _convert_frame(frame: av.VideoFrame, format_name: str) -> av.VideoFrame:
    """Return `frame` as full-range sRGB without color tags, as a copied frame of the same sequence usually is."""
    if not frame.format.is_rgb:
        frame = pixel_formats.to_rgb(frame, "gbrap16le" if pixel_formats.get_bit_depth(frame.format) > 8 else "gbrap")
    converted = frame.reformat(
        format=format_name,
        dst_colorspace="ITU601" if format_name.startswith("yuv") else None,
        src_color_range=pixel_formats.FULL_RANGE,
        dst_color_range=pixel_formats.FULL_RANGE,
        threads=1,
    )
    converted.color_trc = pixel_formats.UNTAGGED
    converted.color_primaries = pixel_formats.UNTAGGED
    return converted


def _copy_onto_template(frame: av.VideoFrame, template_path: Path) -> av.VideoFrame:
    """Return the samples of `frame` with the ICC profile of a file. PyAV cannot attach side data to a new frame."""
    template = decode_image(template_path)
    if (template.width, template.height, template.format.name) != (frame.width, frame.height, frame.format.name):
        return frame
    template.make_writable()
    for plane, template_plane in zip(frame.planes, template.planes, strict=True):
        row_bytes = min(plane.line_size, template_plane.line_size)
        rows = pixel_formats.get_byte_rows(plane)
        pixel_formats.get_byte_rows(template_plane)[:, :row_bytes] = rows[:, :row_bytes]
    return template
