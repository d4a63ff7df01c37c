"""Convert between OpenEXR's linear, premultiplied floats and 16-bit planar RGB with straight alpha."""

import av
import numpy as np
from numpy.typing import NDArray

from shakefx.media import hdr
from shakefx.media.pixel_formats import get_plane_views, has_alpha

type _Floats = NDArray[np.float32]

_MAX_LEVEL = 65535


def to_integer_frame(frame: av.VideoFrame, keeps_highlights: bool) -> av.VideoFrame:
    """Encode linear light as sRGB, which clips at 1, or with `keeps_highlights` as PQ, which clips at 49."""
    planes = [np.nan_to_num(plane.astype(np.float32)) for plane in _get_float_planes(frame)]
    alpha = np.clip(planes.pop(), 0, 1) if has_alpha(frame.format) else None
    output_frame = av.VideoFrame(frame.width, frame.height, "gbrp16le" if alpha is None else "gbrap16le")
    output_planes = get_plane_views(output_frame)
    if alpha is not None:
        output_planes.pop()[:] = np.rint(alpha * _MAX_LEVEL)
        divisors = np.where(alpha > 0, alpha, np.float32(1))
        planes = [plane / divisors for plane in planes]
    for plane, output_plane in zip(planes * (3 // len(planes)), output_planes, strict=True):
        linear = np.maximum(plane, 0)
        signal = hdr.encode_pq(linear) if keeps_highlights else _encode_srgb(linear)
        output_plane[:] = np.rint(np.minimum(signal, 1) * _MAX_LEVEL)
    return output_frame


def to_float_frame(frame: av.VideoFrame) -> av.VideoFrame:
    """Invert `to_integer_frame`. `frame` is 16-bit planar RGB, and its transfer tag selects the curve."""
    table = hdr.build_eotf_table(hdr.PQ) if frame.color_trc == hdr.PQ else _build_srgb_table()
    green, blue, red, *alpha_planes = get_plane_views(frame)
    planes = [table[plane] for plane in (green, blue, red)]
    for alpha_plane in alpha_planes:
        alpha = alpha_plane / np.float32(_MAX_LEVEL)
        planes = [*(plane * np.where(alpha > 0, alpha, np.float32(1)) for plane in planes), alpha]
    output_frame = av.VideoFrame(frame.width, frame.height, "gbrapf32le" if alpha_planes else "gbrpf32le")
    for plane, output_plane in zip(planes, _get_float_planes(output_frame), strict=True):
        output_plane[:] = plane
    return output_frame


def _get_float_planes(frame: av.VideoFrame) -> list[_Floats]:
    """Return one view for each component. Gray with alpha is stored in one plane."""
    dtype = np.float16 if frame.format.components[0].bits == 16 else np.float32
    step = len(frame.format.components) // len(frame.planes)
    rows = [np.frombuffer(memoryview(plane), dtype).reshape(frame.height, -1) for plane in frame.planes]
    return [samples[:, offset : step * frame.width : step] for samples in rows for offset in range(step)]


def _encode_srgb(linear: _Floats) -> _Floats:
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _build_srgb_table() -> _Floats:
    signal = np.linspace(0, 1, _MAX_LEVEL + 1, dtype=np.float32)
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
