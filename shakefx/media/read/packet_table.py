"""Record the properties of every packet of a file in one demux pass."""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from shakefx.media.timestamps import NO_TIMESTAMP

type Packet = av.Packet[Any]
type PacketTable = NDArray[np.void]  # one row of _ROW_DTYPE for each packet of a stream, in decoding order

_ROW_DTYPE = np.dtype(
    [
        ("position", "<i8"),  # in bytes
        ("pts", "<i8"),
        ("dts", "<i8"),
        ("duration", "<i8"),
        ("size", "<i4"),
        ("is_keyframe", "?"),
        ("is_discard", "?"),
        ("is_corrupt", "?"),
    ]
)
_ROW_STRUCT = struct.Struct("<qqqqi???")  # the same layout


class DemuxResult(NamedTuple):
    tables: dict[int, PacketTable]  # by stream index, for the streams that have packets
    has_failed: bool  # the demuxer stopped with an error


def read_packet_tables(container: InputContainer, on_packet: Callable[[Packet, int], None]) -> DemuxResult:
    """Demux `container` to its end. `on_packet` is given each packet and its row index in its stream's table."""
    rows: dict[int, bytearray] = {}
    has_failed = False
    try:
        for packet, position in iter_positioned_packets(container.demux()):
            stream_rows = rows.setdefault(packet.stream_index, bytearray())
            on_packet(packet, len(stream_rows) // _ROW_STRUCT.size)
            pts = packet.pts
            dts = packet.dts
            stream_rows += _ROW_STRUCT.pack(
                position,
                NO_TIMESTAMP if pts is None else pts,
                NO_TIMESTAMP if dts is None else dts,
                packet.duration or 0,
                packet.size,
                packet.is_keyframe,
                packet.is_discard,
                packet.is_corrupt,
            )
    except av.FFmpegError, IndexError:  # PyAV raises IndexError on a stream that appears in mid-file
        has_failed = True
    tables = {index: np.frombuffer(stream_rows, _ROW_DTYPE) for index, stream_rows in rows.items()}
    return DemuxResult(tables, has_failed)


def iter_positioned_packets(packets: Iterable[Packet]) -> Iterator[tuple[Packet, int]]:
    """Yield each packet with its byte position, without PyAV's flush packets.

    Where a PES packet holds several frames, only the first has a position, which the others inherit.
    """
    positions: dict[int, int] = {}
    for packet in packets:
        if not packet.size and packet.pts is None:
            continue
        if packet.pos is not None:
            positions[packet.stream_index] = packet.pos
        yield packet, positions.get(packet.stream_index, 0)


def get_ticks(table: PacketTable) -> NDArray[np.int64]:
    """Return each packet's PTS, or else its DTS, or else that of the nearest packet that has one."""
    ticks = np.where(table["pts"] == NO_TIMESTAMP, table["dts"], table["pts"])
    is_known = ticks != NO_TIMESTAMP
    if not is_known.any():
        return np.zeros(len(table), np.int64)
    known_rows = np.where(is_known, np.arange(len(table)), is_known.argmax())
    return np.asarray(ticks[np.maximum.accumulate(known_rows)])


def create_packet(data: bytes, is_keyframe: bool, pts: int | None = None) -> Packet:
    packet = av.Packet(len(data))  # wrapping `data` instead would omit FFmpeg's input buffer padding
    packet.update(data)
    packet.is_keyframe = is_keyframe
    packet.pts = pts
    return packet
