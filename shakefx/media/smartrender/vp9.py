"""Splice VP9. It has no parameter sets and no packet reordering, so a segment only has to start with a keyframe."""

from collections.abc import Iterable
from contextlib import closing

import av

from shakefx.diagnostics import Diagnostic
from shakefx.media.nal import BitstreamError
from shakefx.media.read.packet_table import create_packet
from shakefx.media.read.source import Packet, SourceMedia
from shakefx.media.smartrender.packets import iter_source_packets
from shakefx.media.smartrender.segments import EncodeSegment, PacketRewriter
from shakefx.media.smartrender.splice_points import SplicePointFinder
from shakefx.media.write.encode import Encoder, PacketIterator
from shakefx.media.write.encoder_selection import EncoderConfig

# In the uncompressed_header() of a keyframe, in profiles 0 and 1.
_FRAME_SYNC_CODE = b"\x49\x83\x42"
_FRAME_SYNC_CODE_BYTES = slice(1, 4)
_COLOR_CONFIG_OFFSET = 4
_COLOR_CONFIG_MASK = 0xF0  # color_space and color_range


class Vp9Splicer:
    name = "splice"
    reason = Diagnostic("the VP9 frames between the shakes can be stream-copied")
    verification_frame_count = 1
    always_rewrites_packets = False

    def __init__(self, source: SourceMedia, encoder_config: EncoderConfig) -> None:
        if source.codec_parameters.pixel_layout.has_alpha:
            raise BitstreamError("it has an alpha channel")
        finder = SplicePointFinder()
        color_configs = set[int]()
        with closing(iter_source_packets(source)) as packets:
            for source_index, packet in packets:
                is_keyframe = packet.is_keyframe and _has_keyframe_header(packet)
                finder.add_packet(source_index, is_keyframe)
                if is_keyframe:
                    color_configs.add(memoryview(packet)[_COLOR_CONFIG_OFFSET] & _COLOR_CONFIG_MASK)
        if len(color_configs) != 1:
            raise BitstreamError("its keyframes do not share one color space and range")
        self._encoder_config = encoder_config
        self._color_config = color_configs.pop()
        self.extradata = source.extradata
        self.splice_points = finder.find_splice_points()

    def encode(self, segment: EncodeSegment, frames: Iterable[av.VideoFrame], thread_count: int) -> PacketIterator:
        for packet in Encoder(self._encoder_config, thread_count).encode(frames, segment.keyframe_offsets):
            data = bytearray(packet)
            if packet.is_keyframe:
                # The source may signal its color only in the container, and a player must not switch at a splice.
                data[_COLOR_CONFIG_OFFSET] &= ~_COLOR_CONFIG_MASK
                data[_COLOR_CONFIG_OFFSET] |= self._color_config
            yield create_packet(bytes(data), packet.is_keyframe, packet.pts)

    def create_packet_rewriter(self, start_index: int) -> PacketRewriter:
        return lambda packet: packet


def _has_keyframe_header(packet: Packet) -> bool:
    return packet.size > _COLOR_CONFIG_OFFSET and memoryview(packet)[_FRAME_SYNC_CODE_BYTES] == _FRAME_SYNC_CODE
