"""Derive one strictly increasing PTS for each frame from the video's packets."""

from array import array
from dataclasses import dataclass
from fractions import Fraction

import av
import numpy as np
from numpy.typing import NDArray

from shakefx.media.read.frame_rate import estimate_frame_rate
from shakefx.media.read.packet_index import PacketIndex
from shakefx.media.read.packet_table import PacketTable
from shakefx.media.timestamps import MAX_REORDER_DEPTH, NO_TIMESTAMP, FrameTimestamps, make_increasing, to_fraction

_DEFAULT_FPS = Fraction(30)
_MAX_PLAUSIBLE_FPS = 240


@dataclass(frozen=True)
class FrameIndex:
    """A video's frames in presentation order."""

    timestamps: FrameTimestamps
    fps: Fraction
    has_reliable_pts: bool  # a decoded frame's PTS identifies it; otherwise frames are counted from the start
    reorder_depth: int
    undecodable_count: int  # of packets before the first frame that decodes
    repeated_frames: dict[int, int]  # from the source index of each empty packet to that of the frame it repeats


def build_frame_index(
    packet_index: PacketIndex, stream: av.VideoStream, demuxer: str, first_pts: int | None
) -> FrameIndex:
    """Sort the video's packets into presentation order, and derive their timestamps and frame rate.

    `first_pts` is the PTS of the first decoded frame, or None if the decoder does not output frames in PTS order.
    """
    table = packet_index.frame_packets
    has_only_dts = (table["pts"] == NO_TIMESTAMP).any() or (demuxer == "avi" and (table["pts"] != table["dts"]).any())
    if first_pts is not None and not has_only_dts:
        table = _drop_undecodable(table, first_pts)
    ticks = _get_dts(table) if has_only_dts else table["pts"]
    order = np.argsort(ticks, kind="stable")
    ticks = ticks[order]
    has_reliable_pts = bool(
        first_pts is not None
        and not has_only_dts
        and np.diff(ticks).all()
        and packet_index.join_packets["is_keyframe"].all()
    )

    subdivision, pts = _spread_duplicate_timestamps(ticks)
    time_base = to_fraction(stream.time_base) / subdivision
    declared_fps = to_fraction(stream.guessed_rate or _DEFAULT_FPS)
    fps = declared_fps if declared_fps <= _MAX_PLAUSIBLE_FPS else _DEFAULT_FPS
    if len(pts) > 1:
        fps = estimate_frame_rate(pts, time_base)
    interval_ticks = max(round(1 / (fps * time_base)), 1)
    last_duration = int(table["duration"][order[-1]]) * subdivision
    last_interval = min(pts[-1] - pts[-2], interval_ticks) if len(pts) > 1 else interval_ticks
    end_pts = pts[-1] + (last_duration if last_duration > last_interval / 2 else last_interval)
    if demuxer == "avi":  # empty chunks at the end extend the last frame, and FFmpeg skips them
        end_pts = max(end_pts, stream.frames * subdivision)
    return FrameIndex(
        timestamps=FrameTimestamps(time_base, pts, end_pts),
        fps=fps,
        has_reliable_pts=has_reliable_pts,
        reorder_depth=_measure_reorder_depth(table["pts"]) if has_reliable_pts else 0,
        undecodable_count=len(packet_index.frame_packets) - len(table),
        repeated_frames=_find_repeated_frames(table["size"][order]),
    )


def may_lack_pts(packet_index: PacketIndex, stream: av.VideoStream) -> bool:
    """Return whether the PTS may be a copy of the DTS, which some muxers store instead."""
    pts = packet_index.frame_packets["pts"]
    return bool(stream.codec_context.has_b_frames and (pts != NO_TIMESTAMP).all() and (np.diff(pts) >= 0).all())


def _drop_undecodable(table: PacketTable, first_pts: int) -> PacketTable:
    """Drop the frames before the first that decodes. They refer to a part of the stream that was trimmed off."""
    return table[table["pts"] >= first_pts] if (table["pts"] == first_pts).any() else table


def _get_dts(table: PacketTable) -> NDArray[np.int64]:
    """Return each packet's DTS. One that has none gets that of the one before, or of the first that has one."""
    is_known = table["dts"] != NO_TIMESTAMP
    first_dts = table["dts"][is_known][0] if is_known.any() else 0
    return np.maximum.accumulate(np.where(is_known, table["dts"], first_dts))


def _spread_duplicate_timestamps(ticks: NDArray[np.int64]) -> tuple[int, array[int]]:
    """Spread frames that share a timestamp over the time to the next one.

    Return the factor by which the time base must be refined for that, and the timestamps in the refined time base.
    """
    distinct_ticks, first_indices, counts = np.unique(ticks, return_index=True, return_counts=True)
    if len(distinct_ticks) in (1, len(ticks)):
        return 1, make_increasing(ticks)
    gaps = np.diff(distinct_ticks)
    median_interval = np.median(gaps / counts[:-1])
    intervals = np.minimum(np.append(gaps / counts[:-1], median_interval), median_interval)
    subdivision = int(counts.max()) if intervals.min() < 1 else 1
    duplicate_numbers = np.arange(len(ticks)) - np.repeat(first_indices, counts)
    delay_ticks = np.floor(duplicate_numbers * np.repeat(intervals, counts) * subdivision).astype(np.int64)
    return subdivision, make_increasing(ticks * subdivision + delay_ticks)


def _measure_reorder_depth(pts: NDArray[np.int64]) -> int:
    """Return the most frames that precede any frame in decoding order and follow it in presentation order."""
    depths = np.zeros(len(pts), np.int8)
    for distance in range(1, MAX_REORDER_DEPTH + 1):
        depths[distance:] += pts[:-distance] > pts[distance:]
    return int(depths.max())


def _find_repeated_frames(sizes: NDArray[np.int32]) -> dict[int, int]:
    """Map the index of each empty packet to that of the last coded frame. Theora codes a repeated frame that way."""
    coded_indices = np.maximum.accumulate(np.where(sizes > 0, np.arange(len(sizes)), 0))
    return {index: int(coded_indices[index]) for index in np.flatnonzero(sizes == 0).tolist()}
