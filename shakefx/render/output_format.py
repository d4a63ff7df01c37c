"""Decide the format of the frames that a video encoder is given, and convert drawn frames to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

import av

from shakefx.concurrency import run_in_order
from shakefx.media import pixel_formats
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.containers import ContainerFormat
from shakefx.media.read.decode import FrameIterator
from shakefx.media.read.source import SourceMedia
from shakefx.model import PixelLayout
from shakefx.render.output_spec import OutputSpec
from shakefx.settings.encoding import Encoding


def get_output_parameters(
    source: SourceMedia,
    output_spec: OutputSpec,
    container_format: ContainerFormat,
    panel_size: tuple[int, int] | None,
    encoding: Encoding,
) -> CodecParameters:
    parameters = source.codec_parameters
    if panel_size:
        width, height = panel_size
        parameters = parameters.to_display_orientation((output_spec.panel_count * width, height))
    if output_spec.is_for_playback:
        pixel_format = parameters.pixel_format if encoding.is_lossless else "yuv420p"
        parameters = replace(parameters.to_compatible_h264(), pixel_format=pixel_format)
    elif source.images and not (encoding.is_lossless or encoding.encoder):
        parameters = _choose_codec_for_images(parameters, container_format, source.images.is_transparent)
    if output_spec.profile and output_spec.is_for_playback:
        parameters = _convert_to_sdr(parameters)
    if output_spec.has_constant_rate and output_spec.max_fps:
        return replace(parameters, fps=output_spec.max_fps)
    return replace(parameters, fps=min(output_spec.max_fps or parameters.fps, parameters.fps))


def convert_frames(
    frames: Iterable[av.VideoFrame], output_indices: Sequence[int], tone_maps: bool, thread_count: int
) -> FrameIterator:
    """Yield a frame for each of `output_indices`, which may repeat, from one of `frames` for each distinct index."""
    if tone_maps:
        frames = run_in_order((partial(_tone_map_frame, frame) for frame in frames), thread_count)
    for (_, repeats), frame in zip(groupby(output_indices), frames, strict=True):
        for _ in repeats:
            yield frame


def _choose_codec_for_images(
    parameters: CodecParameters, container_format: ContainerFormat, is_transparent: bool
) -> CodecParameters:
    """Choose ProRes for a MOV, which goes to an editor, and otherwise 8-bit 4:2:0, which plays everywhere."""
    if container_format.muxer == "mov":
        color_properties = {**parameters.color_properties, "color_trc": pixel_formats.BT709}  # ProRes has no sRGB tag
        pixel_format = "yuva444p10le" if is_transparent else "yuv422p10le"
        return replace(parameters, codec="prores", pixel_format=pixel_format, color_properties=color_properties)
    return replace(parameters, codec="h264", pixel_format="yuva420p" if is_transparent else "yuv420p")


def _convert_to_sdr(parameters: CodecParameters) -> CodecParameters:
    """Return limited-range parameters. An HDR source reaches the encoder as tone-mapped RGB."""
    if parameters.pixel_layout.reference_white < 1:
        color_properties = pixel_formats.SRGB_COLOR_TAGS | {"color_trc": pixel_formats.BT709}
        layout = PixelLayout(family="gbr", subsampling=(1, 1), is_full_range=True)
        return replace(parameters, pixel_layout=layout, color_properties=color_properties, dolby_vision=None)
    color_properties = {**parameters.color_properties, "color_range": pixel_formats.LIMITED_RANGE}
    return replace(parameters, color_properties=color_properties)


def _tone_map_frame(frame: av.VideoFrame) -> av.VideoFrame:
    sdr_frame = pixel_formats.to_rgb(frame, "gbrp")
    pixel_formats.set_color_tags(sdr_frame, pixel_formats.SRGB_COLOR_TAGS | {"color_trc": pixel_formats.BT709})
    return sdr_frame
