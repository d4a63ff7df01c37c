"""Index a file's packets, and normalize their timestamps. Every later stage sees only the normalized ones."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from shakefx.errors import ShakefxError
from shakefx.media.containers import get_demuxer_name
from shakefx.media.read.discontinuities import (
    DemuxedStream,
    compute_offsets,
    find_discontinuities,
    find_overlapping_audio,
)
from shakefx.media.read.integrity import IntegrityChecker
from shakefx.media.read.normalizer import PacketId, PacketNormalizer, TimestampOffset
from shakefx.media.read.packet_table import PacketTable, read_packet_tables
from shakefx.media.read.sequence_header import SequenceHeaderTracker
from shakefx.media.read.source import SeekPoint
from shakefx.media.timestamps import NO_TIMESTAMP, to_fraction

_MAX_JITTER_SECONDS = 0.05


@dataclass(frozen=True)
class PacketIndex:
    """The result of one demux pass, with normalized timestamps. The keys of each mapping are stream indices."""

    frame_packets: PacketTable  # the video packets that are displayed
    packet_count: int  # of the video stream, including those that are hidden or excluded
    hidden_count: int  # of video packets that are decoded, but not displayed
    seek_points: Sequence[SeekPoint]
    new_header_points: Sequence[SeekPoint]  # the keyframes with a sequence header that did not occur before
    size_bytes: Counter[int]
    spans_seconds: Mapping[int, tuple[float, float]]  # each stream's start and end
    payload_seconds: Mapping[int, float]  # the sum of each stream's packet durations, regardless of timestamps
    gap_seconds: Mapping[int, float]  # the total of the gaps in each audio stream
    normalizer: PacketNormalizer
    join_packets: PacketTable  # the first video packet after each discontinuity
    is_truncated: bool
    warnings: Sequence[str]


def build_packet_index(container: InputContainer, video: av.VideoStream, path: Path) -> PacketIndex:
    """Demux all of `container`. Raise ShakefxError if it is damaged."""
    demuxer = get_demuxer_name(container)
    header_tracker = SequenceHeaderTracker(video)
    tables, has_demuxer_failed = read_packet_tables(container, header_tracker.add_packet)
    if video.index not in tables:
        raise build_no_frames_error(path)
    streams = {
        index: DemuxedStream(table, to_fraction(container.streams[index].time_base), container.streams[index].type)
        for index, table in tables.items()
    }
    audio_streams = {index: stream for index, stream in streams.items() if stream.media_type == "audio"}

    discontinuities = find_discontinuities(streams[video.index], list(audio_streams.values()), demuxer)
    integrity = IntegrityChecker(path, container, video, streams)
    integrity.check_file(discontinuities, has_demuxer_failed)
    offsets = compute_offsets(streams, video.index, discontinuities, demuxer)
    is_excluded = integrity.is_incomplete
    for index in audio_streams:
        is_excluded[index] |= find_overlapping_audio(tables[index], offsets[index])
    normalizer = _build_normalizer(tables, offsets, is_excluded)

    size_bytes = Counter[int]()
    spans_seconds = {}
    payload_seconds = {}
    for index, stream in streams.items():
        _add_offsets(stream.table, offsets[index])
        is_included = ~is_excluded[index] & (stream.table["size"] > 0)
        if is_included.any():
            seconds = stream.get_seconds()[is_included]
            size_bytes[index] = int(stream.table["size"][is_included].sum(dtype=np.int64))
            spans_seconds[index] = float(seconds[0]), float(stream.get_end_seconds()[is_included].max())
            payload_seconds[index] = float(stream.table["duration"][is_included].sum() * stream.time_base)

    table = tables[video.index]
    is_included = ~is_excluded[video.index]
    is_hidden = table["is_discard"].copy()
    if demuxer == "matroska":  # a leading picture of a trimmed open GOP lies before zero, and gets no PTS
        is_hidden |= table["pts"] == NO_TIMESTAMP
    seek_points = {
        row: _build_seek_point(table, row, extradata)
        for row, extradata in header_tracker.extradata_by_row.items()
        if is_included[row]
    }
    return PacketIndex(
        frame_packets=table[is_included & ~is_hidden],
        packet_count=len(table),
        hidden_count=int((is_included & is_hidden).sum()),
        seek_points=sorted(seek_points.values()),
        new_header_points=[seek_points[row] for row in header_tracker.new_header_rows if row in seek_points],
        size_bytes=size_bytes,
        spans_seconds=spans_seconds,
        payload_seconds=payload_seconds,
        gap_seconds={index: _sum_gaps(stream) for index, stream in audio_streams.items()},
        normalizer=normalizer,
        join_packets=table[discontinuities],
        is_truncated=integrity.is_truncated,
        warnings=integrity.warnings,
    )


def build_no_frames_error(path: Path) -> ShakefxError:
    return ShakefxError(f"{path} has no decodable video frame. Copy or export it again.")


def _build_normalizer(
    tables: Mapping[int, PacketTable],
    offsets: Mapping[int, NDArray[np.int64]],
    is_excluded: Mapping[int, NDArray[np.bool_]],
) -> PacketNormalizer:
    offset_changes = {}
    excluded_packets = set[PacketId]()
    for index, table in tables.items():
        if offsets[index].any():
            rows = [0, *(np.flatnonzero(np.diff(offsets[index])) + 1)]
            offset_changes[index] = [
                TimestampOffset(int(table["position"][row]), int(offsets[index][row])) for row in rows
            ]
        excluded_packets |= {
            PacketId(index, int(row["position"]), int(row["pts"])) for row in table[is_excluded[index]]
        }
    return PacketNormalizer(offset_changes, frozenset(excluded_packets))


def _sum_gaps(stream: DemuxedStream) -> float:
    """Return the total seconds between the end of each packet and the start of the next, ignoring jitter."""
    gaps = stream.get_seconds()[1:] - stream.get_end_seconds()[:-1]
    is_gap = (gaps > _MAX_JITTER_SECONDS) & (stream.table["duration"][:-1] > 0)
    return float(gaps[is_gap].sum())


def _add_offsets(table: PacketTable, offsets: NDArray[np.int64]) -> None:
    for column in ("pts", "dts"):
        table[column] += np.where(table[column] == NO_TIMESTAMP, 0, offsets)


def _build_seek_point(table: PacketTable, row_index: int, extradata: bytes) -> SeekPoint:
    row = table[row_index]
    dts = row["pts"] if row["dts"] == NO_TIMESTAMP else row["dts"]
    return SeekPoint(
        pts=int(row["pts"]), dts=int(dts), position=int(row["position"]), extradata=extradata, row_index=row_index
    )
