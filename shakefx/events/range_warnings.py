"""Describe the events that are outside the video, with the likely causes."""

from collections.abc import Sequence

from shakefx.diagnostics import Diagnostic, Message, OptionName, join_messages
from shakefx.errors import ShakefxError
from shakefx.formatting import format_count, format_time
from shakefx.model import VideoInfo

_MIN_OVERSHOOT_FOR_MILLISECONDS = 5  # the latest time, as a multiple of the video's duration
_USUAL_TIMELINE_START_SECONDS = 3600  # 01:00:00:00


def describe_out_of_range_events(
    times: Sequence[float], in_range_count: int, video_info: VideoInfo, started: str | None
) -> Diagnostic:
    """Return a warning for the events at `times`, or raise ShakefxError if `in_range_count` is 0.

    `times` are in seconds from the first frame, and `started` is the value of that option.
    """
    earliest = min(times)
    latest = max(times)
    time_range = format_time(earliest) if earliest == latest else f"{format_time(earliest)} to {format_time(latest)}"
    mismatch = f"at {time_range}, but the video runs from 0:00.000 to {format_time(video_info.duration)}"
    causes: Sequence[Message]
    if started:
        causes = [t"Check that this video's first frame is at {started}, as {OptionName('started')} says."]
    else:
        causes = _find_likely_causes(times, in_range_count, video_info)
    if not in_range_count:
        raise ShakefxError(join_messages(" ", [f"Every event is outside the video: they are {mismatch}.", *causes]))
    return join_messages(" ", [f"Skipped {format_count(len(times), 'event')} {mismatch}.", *causes])


def describe_late_video(video_info: VideoInfo) -> Diagnostic:
    lead_seconds = video_info.audio_lead_seconds
    return Diagnostic(
        t"The video starts {lead_seconds:.3g} s after the audio, and times count from the first frame. "
        t"For times as a player shows them, add {OptionName('offset')}=-{lead_seconds:.3f}."
    )


def _find_likely_causes(times: Sequence[float], in_range_count: int, video_info: VideoInfo) -> list[Message]:
    earliest = min(times)
    latest = max(times)
    duration = video_info.duration
    if video_info.starts_after_audio and earliest > 0 and earliest - video_info.audio_lead_seconds < duration:
        return [describe_late_video(video_info)]
    causes: list[Message] = []
    if earliest > 0 and len(times) > in_range_count:
        if latest < video_info.frame_count and all(abs(time - round(time)) < 1e-6 for time in times):
            causes.append("If they are frame numbers, name the column 'frame' or write 90f.")
        if latest / 1000 < duration < latest / _MIN_OVERSHOOT_FOR_MILLISECONDS:
            causes.append("If they are milliseconds, name the column 'time_ms' or write 1500ms.")
    would_fit_if_shifted = not in_range_count and latest - earliest < duration
    if would_fit_if_shifted and (not causes or earliest >= _USUAL_TIMELINE_START_SECONDS):
        causes.append(
            t"If the timeline does not start at 0, set {OptionName('start-timecode')} or {OptionName('offset')}."
        )
    return causes
