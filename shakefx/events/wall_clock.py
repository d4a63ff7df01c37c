"""Convert a log's wall-clock times to times in the video."""

from collections.abc import Sequence
from datetime import UTC, datetime

from shakefx.errors import ShakefxError
from shakefx.model import VideoInfo
from shakefx.settings.wall_clock import WallTime

_SECONDS_PER_DAY = 86_400


def compute_seconds_since_first(times: Sequence[WallTime], file_name: str) -> list[float]:
    """Return each of `times` as seconds after the first of them."""
    first = times[0]
    if len({(time.utc_offset_seconds is None, time.has_date) for time in times}) > 1:
        raise ShakefxError(
            f"Some times in {file_name} have a date or a time zone, and some do not. Use one format for all."
        )
    elapsed_times = [_to_utc_seconds(time) - first.local_seconds + (first.utc_offset_seconds or 0) for time in times]
    return elapsed_times if first.has_date else [_wrap_to_half_day(seconds) for seconds in elapsed_times]


def compute_seconds_since_start(
    times: Sequence[WallTime], start: WallTime, file_name: str, video_info: VideoInfo
) -> list[float]:
    """Return each of `times` as seconds after `start`, which is the time of the first frame.

    A `start` with no time zone is in that of the log, or in this computer's if only that puts an event in the video.
    """
    first = times[0]
    elapsed_times = compute_seconds_since_first(times, file_name)
    candidates = []
    for utc_offset_seconds in _list_start_utc_offsets(start, first):
        first_seconds = _to_utc_seconds(first) - (start.local_seconds - utc_offset_seconds)
        if not (first.has_date and start.has_date):
            first_seconds = _wrap_to_half_day(first_seconds)
        candidates.append([round(first_seconds + seconds, 6) for seconds in elapsed_times])
    return max(candidates, key=lambda video_times: any(map(video_info.contains_time, video_times)))


def _list_start_utc_offsets(start: WallTime, first: WallTime) -> list[int]:
    """Return the UTC offsets in seconds that `start` may have, in order of preference."""
    if first.utc_offset_seconds is None:
        return [0]
    if start.utc_offset_seconds is not None:
        return [start.utc_offset_seconds]
    local_offset = datetime.fromtimestamp(_to_utc_seconds(first), UTC).astimezone().utcoffset()
    return [first.utc_offset_seconds, round(local_offset.total_seconds()) if local_offset else 0]


def _to_utc_seconds(time: WallTime) -> float:
    return time.local_seconds - (time.utc_offset_seconds or 0)


def _wrap_to_half_day(seconds: float) -> float:
    """Wrap a difference between two times of day to at most 12 hours either way, so that a log can pass midnight."""
    return (seconds + _SECONDS_PER_DAY / 2) % _SECONDS_PER_DAY - _SECONDS_PER_DAY / 2
