"""Put all packets on one clock that starts at or after zero and never steps back.

Recordings that were joined end to end, and encoders that restarted, have several clocks. Each part is shifted so that
its video follows that of the part before. All streams of a part get the same offset, so they stay in sync.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shakefx.media.read.packet_table import PacketTable, get_ticks
from shakefx.media.timestamps import MAX_REORDER_DEPTH, NO_TIMESTAMP

_MAX_GAP_SECONDS = 10  # in an MPEG stream, FFmpeg also treats a longer gap as a discontinuity
_MAX_AUDIO_STEP_SECONDS = 0.25  # a smaller gap or overlap is the encoder's padding, or jitter
_MAX_KEYFRAME_REORDER_FRACTION = 0.1  # if more keyframes than this step back, their flags are wrong


class DemuxedStream(NamedTuple):
    table: PacketTable
    time_base: Fraction
    media_type: str

    def get_seconds(self) -> NDArray[np.float64]:
        """Return the start time of each packet."""
        return np.asarray(get_ticks(self.table) * float(self.time_base))

    def get_end_seconds(self) -> NDArray[np.float64]:
        return np.asarray((get_ticks(self.table) + self.table["duration"]) * float(self.time_base))


def find_discontinuities(video: DemuxedStream, audio_streams: Sequence[DemuxedStream], demuxer: str) -> list[int]:
    """Return the rows of the video's table at which a new clock starts."""
    if demuxer in ("mov", "avi"):  # they store durations, so their timestamps cannot step back
        return []
    rows = _find_backward_steps(video.table)
    if demuxer.startswith("mpeg"):
        rows += _find_forward_jumps(video, audio_streams)
    return sorted(set(rows))


def compute_offsets(
    streams: Mapping[int, DemuxedStream], video_index: int, discontinuities: Sequence[int], demuxer: str
) -> dict[int, NDArray[np.int64]]:
    """Return the ticks to add to the timestamps of each packet of each stream."""
    video = streams[video_index]
    join_positions = video.table["position"][list(discontinuities)]
    parts = {index: _assign_parts(stream, join_positions) for index, stream in streams.items()}
    audio_parts = [(stream, parts[index]) for index, stream in streams.items() if stream.media_type == "audio"]

    part_offsets_seconds = [_compute_start_offset(video, parts[video_index], audio_parts, demuxer)]
    for part in range(1, len(join_positions) + 1):
        step_seconds = _compute_overlap(video, parts[video_index], part)
        # Audio that outlasts its part's video is kept, and the last frame is extended to match.
        audio_overlaps = [_compute_overlap(stream, stream_parts, part) for stream, stream_parts in audio_parts]
        audio_step_seconds = max(audio_overlaps, default=-np.inf)
        if audio_step_seconds > step_seconds + _MAX_AUDIO_STEP_SECONDS:
            step_seconds = audio_step_seconds
        part_offsets_seconds.append(part_offsets_seconds[-1] + (step_seconds if np.isfinite(step_seconds) else 0))

    offsets = {}
    for index, stream in streams.items():
        ticks = np.round(np.array(part_offsets_seconds) / float(stream.time_base)).astype(np.int64)[parts[index]]
        if stream.media_type == "audio":
            ticks += _compute_audio_restarts(stream, ticks)
        offsets[index] = ticks
    return offsets


def find_overlapping_audio(table: PacketTable, offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Mark the packets after a join that play mostly before the previous part's end, and would delay all the rest."""
    starts = get_ticks(table) + offsets
    midpoints = starts + table["duration"] // 2
    is_overlapping = np.zeros(len(table), bool)
    join_rows = (np.flatnonzero(np.diff(offsets)) + 1).tolist()
    for start, stop in pairwise([*join_rows, len(table)]):
        previous_end = starts[start - 1] + table["duration"][start - 1]
        is_overlapping[start:stop] = midpoints[start:stop] < previous_end
    return is_overlapping


def _find_backward_steps(table: PacketTable) -> list[int]:
    """Return the rows at which the PTS steps back further than reordering explains.

    Reordering spans at most MAX_REORDER_DEPTH packets, and never makes a keyframe precede an earlier packet.
    """
    ticks = get_ticks(table)
    is_keyframe = table["is_keyframe"] & (table["pts"] != NO_TIMESTAMP)
    if is_keyframe.all() and np.mean(np.diff(ticks, prepend=ticks[0]) < 0) > _MAX_KEYFRAME_REORDER_FRACTION:
        is_keyframe[:] = False  # the muxer flags every packet, B-frames too
    rows = []
    recent_pts = deque[int](maxlen=MAX_REORDER_DEPTH + 1)
    for row, (pts, is_keyframe_row) in enumerate(zip(ticks.tolist(), is_keyframe.tolist(), strict=True)):
        is_before_window = len(recent_pts) == recent_pts.maxlen and pts < min(recent_pts)
        if is_before_window or (is_keyframe_row and pts < max(recent_pts, default=pts)):
            rows.append(row)
            recent_pts.clear()
        recent_pts.append(pts)
    return rows


def _find_forward_jumps(video: DemuxedStream, audio_streams: Sequence[DemuxedStream]) -> list[int]:
    """Return the rows of keyframes after a long gap. A gap in which audio continues is only dropped frames."""
    seconds = video.get_seconds()
    rows = []
    for row in (np.flatnonzero(np.diff(seconds) > _MAX_GAP_SECONDS) + 1).tolist():
        midpoint_seconds = (seconds[row - 1] + seconds[row]) / 2
        has_audio = any((np.abs(stream.get_seconds() - midpoint_seconds) < 1).any() for stream in audio_streams)
        if video.table["is_keyframe"][row] and not has_audio:
            rows.append(row)
    return rows


def _assign_parts(stream: DemuxedStream, join_positions: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the index of the part that each packet belongs to."""
    positions = stream.table["position"]
    parts = np.searchsorted(join_positions, positions, side="right")
    if stream.media_type != "audio" or not join_positions.size:
        return parts
    # A part's first audio packet may precede its first frame in the file, so audio changes part at its own jump.
    seconds = stream.get_seconds()
    gaps = seconds[1:] - stream.get_end_seconds()[:-1]
    jump_rows = np.flatnonzero((np.diff(seconds) < 0) | (gaps > _MAX_AUDIO_STEP_SECONDS)) + 1
    jumps_by_join: dict[int, list[tuple[int, int]]] = {}
    for row in jump_rows.tolist():
        distances = np.abs(join_positions - positions[row])
        jumps_by_join.setdefault(int(distances.argmin()), []).append((int(distances.min()), row))
    parts[:] = parts[0]
    for join_index, candidates in sorted(jumps_by_join.items()):
        _, nearest_row = min(candidates)
        parts[nearest_row:] = join_index + 1
    return parts


def _compute_start_offset(
    video: DemuxedStream,
    video_parts: NDArray[np.int64],
    audio_parts: Sequence[tuple[DemuxedStream, NDArray[np.int64]]],
    demuxer: str,
) -> float:
    """Return the seconds that bring a negative start to zero. FFmpeg reports a start before a 33-bit wrap as one."""
    is_displayed = (video_parts == 0) & ~video.table["is_discard"] & (video.table["pts"] != NO_TIMESTAMP)
    start_seconds = float(video.get_seconds()[is_displayed].min(initial=0))
    if start_seconds < 0 and demuxer != "mov":  # an MP4 edit list hides audio before zero
        audio_starts = [float(stream.get_seconds()[0]) for stream, _ in audio_parts]
        start_seconds = min([start_seconds, *audio_starts])
    return -start_seconds


def _compute_overlap(stream: DemuxedStream, parts: NDArray[np.int64], part: int) -> float:
    """Return the seconds by which the previous part ends after `part` starts, or -inf if either is empty."""
    first_row, row, stop_row = np.searchsorted(parts, [part - 1, part, part + 1])
    if row in (first_row, stop_row):
        return -np.inf
    previous = stream._replace(table=stream.table[first_row:row])
    current = stream._replace(table=stream.table[row:stop_row])
    seconds = np.sort(previous.get_seconds())
    interval = np.median(np.diff(seconds)) if len(seconds) > 1 else float(stream.time_base)
    end_seconds = max(previous.get_end_seconds().max(), seconds[-1] + interval)
    return float(end_seconds - current.get_seconds().min())


def _compute_audio_restarts(stream: DemuxedStream, offsets: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the further ticks to add where the audio's clock steps back and the video's does not."""
    starts = get_ticks(stream.table) + offsets
    overlaps = starts[:-1] + stream.table["duration"][:-1] - starts[1:]
    is_restart = np.diff(starts) * float(stream.time_base) < -2 * _MAX_AUDIO_STEP_SECONDS
    return np.concatenate([[0], np.cumsum(np.where(is_restart, overlaps, 0))])
