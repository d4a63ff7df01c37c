"""Read a source's video packets, each with its frame's index."""

from bisect import bisect_left
from collections.abc import Generator
from contextlib import closing

from shakefx.media.read.source import Packet, SourceMedia


def iter_source_packets(source: SourceMedia) -> Generator[tuple[int | None, Packet]]:
    """Yield each video packet in decode order, with its source index.

    The index is None for a packet that is decoded but not displayed, as in a trimmed file.
    """
    frame_pts = source.timestamps.pts
    with closing(source.iter_video_packets()) as packets:
        for packet in packets:
            if packet.is_discard or packet.pts is None or packet.pts < frame_pts[0]:
                yield None, packet
            else:
                yield bisect_left(frame_pts, packet.pts), packet
