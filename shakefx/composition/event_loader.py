"""Load a Timeline's events: from event files, standard input, a video's chapters, and hits given as arguments."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from shakefx.diagnostics import Diagnostic, OptionName, join_messages
from shakefx.errors import EventFileError, ShakefxError, UsageError
from shakefx.events.event_builder import EventBuildResult, build_events
from shakefx.events.range_warnings import describe_late_video, describe_out_of_range_events
from shakefx.events.readers import chapters, json_events, parse_event_file
from shakefx.events.rows import ParsedEventFile, SourceLocation
from shakefx.fileio.text import read_limited_file, read_limited_stream
from shakefx.formatting import format_count, quote_user_text
from shakefx.media.read.probe import read_chapters
from shakefx.model import Event, VideoInfo
from shakefx.motion.ordering import sort_events
from shakefx.project import sidecars
from shakefx.project.project import STANDARD_INPUT, HitSpec, Timeline
from shakefx.settings.event_options import EventReadOptions
from shakefx.settings.shake_settings import Settings

_HIT_OPTION = OptionName("hit")


@dataclass(frozen=True)
class LoadedEvents:
    events: list[Event]  # sorted, with source indices
    notes: list[str]
    warnings: list[str]


def load_events(timeline: Timeline, video_info: VideoInfo, settings: Settings) -> LoadedEvents:
    """Read every source of events in `timeline`, and align the events to the frames of `video_info`."""
    results: list[EventBuildResult] = []
    notes: list[str] = []
    warnings: list[str] = []
    has_rows = False
    for path in timeline.files:
        file_name = _get_display_name(path)
        read_options = timeline.get_read_options(path)
        event_file = read_event_file(path, read_options)
        results.append(build_events(event_file, file_name, video_info, settings, read_options))
        if not event_file.is_native:
            notes.append(f"Read {file_name} as {event_file.format_name}.")
        if event_file.rows:
            has_rows = True
        else:
            warnings.append(f"{file_name} has no events.")
    if timeline.only and has_rows and not any(result.rows for result in results):
        file_names = " or ".join(map(_get_display_name, timeline.files))
        filter_texts = " or ".join(map(quote_user_text, timeline.only))
        raise ShakefxError(f"No event in {file_names} has {filter_texts} in its label or color.", field="only")

    if timeline.hits:
        results.append(_build_hit_events(timeline.hits, video_info, settings, timeline))
    if sidecar_path := timeline.ignored_sidecar:
        message = t"Ignored {sidecar_path}, because {_HIT_OPTION} was given."
        notes.append(Diagnostic(message, hint=t"To use both, add {OptionName('events')} {sidecar_path}."))

    events = sort_events(event for result in results for event in result.events)
    notes += [note for result in results for note in result.notes]
    warnings += [warning for result in results for warning in result.warnings]
    if default_trauma_count := sum(result.default_trauma_count for result in results):
        notes.append(
            f"Using the default trauma of {settings.default_trauma:g} "
            f"for {format_count(default_trauma_count, 'event')} with no strength."
        )
    if out_of_range_times := [time for result in results for time in result.out_of_range_times]:
        warnings.append(describe_out_of_range_events(out_of_range_times, len(events), video_info, timeline.started))
    elif video_info.starts_after_audio and events and timeline.offset == Timeline().offset:
        notes.append(describe_late_video(video_info))
    return LoadedEvents(events, notes, warnings)


def read_event_file(path: Path, read_options: EventReadOptions) -> ParsedEventFile:
    """Parse the rows at `path`, which may also be STANDARD_INPUT or a video with chapters."""
    if path == STANDARD_INPUT:
        name = "Standard input"
        return parse_event_file(read_limited_stream(sys.stdin.buffer, name), name, read_options)
    if sidecars.is_video(path):
        return chapters.parse_chapters(read_chapters(path))
    return parse_event_file(read_limited_file(sidecars.get_document_path(path)), str(path), read_options)


def _get_display_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else str(path)


def _build_hit_events(
    hits: Sequence[HitSpec], video_info: VideoInfo, settings: Settings, timeline: Timeline
) -> EventBuildResult:
    located_hits: list[tuple[SourceLocation, object]] = []
    for hit_number, hit in enumerate(hits, 1):
        if isinstance(hit, str):
            time, _, trauma = hit.partition("=")
            location = SourceLocation(Diagnostic(t"{_HIT_OPTION} {hit}"))
            located_hits.append((location, {"time": time, "trauma": trauma}))
        else:
            located_hits.append((SourceLocation("hit", hit_number), hit))
    # The options that filter a file's rows, or that align a log's clock, do not apply to explicit hits.
    read_options = EventReadOptions(
        offset=timeline.offset, start_timecode=timeline.start_timecode, timeline_fps=timeline.timeline_fps
    )
    try:
        parsed_hits = json_events.parse_objects(located_hits, read_options)
        return build_events(parsed_hits, Diagnostic(t"{_HIT_OPTION}"), video_info, settings, read_options)
    except EventFileError as error:
        raise UsageError(join_messages("\n", error.problems)) from None
