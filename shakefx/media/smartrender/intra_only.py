"""Replace single frames of an intra-only codec: ProRes, DNxHR or MJPEG."""

from collections.abc import Iterable

import av

from shakefx.diagnostics import Diagnostic
from shakefx.media.nal import BitstreamError
from shakefx.media.read.source import SourceMedia
from shakefx.media.smartrender.segments import EncodeSegment, PacketRewriter
from shakefx.media.smartrender.splice_points import SplicePoints
from shakefx.media.write.encode import Encoder, PacketIterator
from shakefx.media.write.encoder_selection import EncoderConfig


class IntraOnlySplicer:
    name = "replace"
    reason = Diagnostic("the codec is intra-only, so only the modified frames need re-encoding")
    verification_frame_count = 1
    always_rewrites_packets = False

    def __init__(self, source: SourceMedia, encoder_config: EncoderConfig) -> None:
        parameters = source.codec_parameters
        if parameters.codec == "dnxhd" and "HR" not in (parameters.profile or ""):
            raise BitstreamError("it is DNxHD, and the encoder writes DNxHR")
        if parameters.codec == "mjpeg" and parameters.pixel_layout.is_interlaced:
            raise BitstreamError("it is interlaced")
        frame_count = len(source.timestamps)
        self._encoder_config = encoder_config
        self.extradata = source.extradata
        self.splice_points = SplicePoints(out_points=range(frame_count + 1), in_points=range(frame_count))

    def encode(self, segment: EncodeSegment, frames: Iterable[av.VideoFrame], thread_count: int) -> PacketIterator:
        return Encoder(self._encoder_config, thread_count, has_in_band_headers=True).encode(frames)

    def create_packet_rewriter(self, start_index: int) -> PacketRewriter:
        return lambda packet: packet
