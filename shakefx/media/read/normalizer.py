"""Apply the timestamp offsets and the exclusions that probing found to each packet that is demuxed later."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shakefx.media.read.packet_table import Packet, iter_positioned_packets
from shakefx.media.timestamps import NO_TIMESTAMP


class TimestampOffset(NamedTuple):
    """The ticks to add to a stream's timestamps from a byte position on."""

    position: int
    ticks: int


class PacketId(NamedTuple):
    stream_index: int
    position: int
    pts: int  # as demuxed


@dataclass(frozen=True)
class PacketNormalizer:
    """Shifts demuxed timestamps to one clock that starts at or after zero and never steps back."""

    offsets: Mapping[int, Sequence[TimestampOffset]] = field(default_factory=dict)  # by stream index, in file order
    excluded_packets: frozenset[PacketId] = frozenset()  # truncated packets, and audio that overlaps at a join

    @property
    def has_discontinuities(self) -> bool:
        """Whether a demuxed timestamp can occur at several byte positions, so that seeking by it is ambiguous."""
        return any(len(offsets) > 1 for offsets in self.offsets.values())

    def get_offset(self, stream_index: int, position: int) -> int:
        """Return the ticks to add to the timestamps of the packet at byte `position`."""
        offsets = self.offsets.get(stream_index)
        if not offsets:
            return 0
        next_index = bisect_right(offsets, position, key=lambda offset: offset.position)
        return offsets[max(next_index - 1, 0)].ticks

    def normalize(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        """Yield the packets that have data and are not excluded, with their timestamps on the common clock."""
        for packet, position in iter_positioned_packets(packets):
            pts = packet.pts
            packet_id = PacketId(packet.stream_index, position, NO_TIMESTAMP if pts is None else pts)
            if not packet.size or packet_id in self.excluded_packets:
                continue
            if ticks := self.get_offset(packet.stream_index, position):
                packet.pts = None if pts is None else pts + ticks
                packet.dts = None if packet.dts is None else packet.dts + ticks
            yield packet
