"""Read what a video's bitstream states by itself, without its container."""

from contextlib import closing
from dataclasses import replace
from itertools import chain, dropwhile

import av

from shakefx.media import pixel_formats
from shakefx.media.codec_parameters import CodecParameters
from shakefx.media.containers import build_corrupt_input_error
from shakefx.media.read.source import SourceMedia
from shakefx.media.read.stream_properties import read_side_data
from shakefx.media.timestamps import to_fraction


def read_bitstream_parameters(source: SourceMedia) -> CodecParameters:
    """Return the source's parameters, with the pixel aspect ratio, color tags and side data of its bitstream alone."""
    decoder = av.Codec(source.decoder_name, "r").create("video")
    decoder.extradata = source.extradata or None
    with closing(source.iter_video_packets()) as packets:
        decodable_packets = dropwhile(lambda packet: not packet.is_keyframe, packets)
        try:
            frame = next(frame for packet in chain(decodable_packets, [None]) for frame in decoder.decode(packet))
        except av.FFmpegError, StopIteration:
            raise build_corrupt_input_error(source.path, 0) from None
    return replace(
        source.codec_parameters,
        pixel_aspect=to_fraction(decoder.sample_aspect_ratio),
        pixel_layout=pixel_formats.get_pixel_layout(frame),
        color_properties=pixel_formats.UNSPECIFIED_COLOR_TAGS | pixel_formats.get_specified_color_tags(frame),
        side_data=read_side_data(frame),
    )
