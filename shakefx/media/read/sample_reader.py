"""Read an MP4's video packets by their byte positions.

FFmpeg parses the whole index each time that it opens an MP4, which takes 0.15 s and 100 MB for three hours. A render
decodes hundreds of ranges, so it uses the table from the first pass instead.
"""

from collections.abc import Generator
from pathlib import Path

from shakefx.errors import ShakefxError
from shakefx.media.containers import build_read_error
from shakefx.media.read.packet_table import Packet, PacketTable, create_packet

_ROW_BATCH_SIZE = 256


def iter_samples(path: Path, table: PacketTable) -> Generator[Packet]:
    """Yield a packet for each row of `table`, with its timestamps but no stream."""
    try:
        with path.open("rb") as file:
            for start in range(0, len(table), _ROW_BATCH_SIZE):
                rows = table[start : start + _ROW_BATCH_SIZE][["position", "size", "pts", "dts", "is_keyframe"]]
                for position, size, pts, dts, is_keyframe in rows.tolist():
                    file.seek(position)
                    data = file.read(size)
                    if len(data) < size:
                        raise ShakefxError(f"{path} became shorter during the job. Try again.")
                    packet = create_packet(data, is_keyframe, pts)
                    packet.dts = dts
                    yield packet
    except OSError as error:
        raise build_read_error(path, error) from None
