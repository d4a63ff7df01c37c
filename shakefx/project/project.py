"""Open a project: a video with its events and all of its options, where the caller's override the settings file's."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.fileio.image_files import list_image_files
from shakefx.project import sidecars
from shakefx.project.sidecars import PathLike
from shakefx.settings.detection_options import Listening
from shakefx.settings.encoding import Encoding
from shakefx.settings.event_options import EventReadOptions, FieldMapping
from shakefx.settings.input_options import InputOptions
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.presets import DEFAULT_PRESET, build_settings, get_preset_values, load_preset, switch_preset
from shakefx.settings.schema import OptionGroup
from shakefx.settings.shake_settings import Preset, Settings, SettingsOverrides

STANDARD_INPUT = Path("-")
_STANDARD_INPUT_DEVICE = Path("/dev/stdin")  # on POSIX, it resolves to a redirected file

type HitSpec = str | Mapping[str, object]


@dataclass(frozen=True, kw_only=True)
class Timeline(EventReadOptions):
    """The events of a video, and how to read them. An option that is passed overrides the video's settings file.

    With neither `file` nor `hits`, the event file beside the video is used. A time is seconds, or text such as
    "1:02.5" or "90f".

    Args:
        file: The path of an event file, or several paths. "-" is standard input.
        hits: Single hits. Each is text such as "1.5=0.7", or a mapping from an event file's columns to values.
        offset: A time that is added to every event. It may be negative.
        only: Keep only the events whose label or color contains one of these texts.
        start_timecode: The timecode of the video's first frame.
        timeline_fps: The frame rate at which the file's markers count frames.
        field: Mappings from a log's columns to event fields, each "NAME=COLUMN" or "NAME=COLUMN:LOW..HIGH".
        where: Filters for a log's rows, each "COLUMN=VALUE".
        started: The wall-clock date and time of the video's first frame.
        first_at: The time in the video of the first hit that passes the filters.

    Raises:
        UsageError: A value is invalid, `field` maps one name twice, or both `started` and `first_at` are passed.
    """

    file: PathLike | Sequence[PathLike] | None = None
    hits: Sequence[HitSpec] | None = None
    # Set by `open_project`: the options for each file that the settings file's options do not apply to.
    reading_overrides: Mapping[Path, EventReadOptions] | None = None
    # Set by `open_project`: the event file beside the video, if `hits` replace it.
    ignored_sidecar: Path | None = None

    def get_read_options(self, path: Path) -> EventReadOptions:
        return (self.reading_overrides or {}).get(path, self)

    @property
    def files(self) -> list[Path]:
        if isinstance(self.file, str | os.PathLike):
            return [Path(self.file)]
        return [Path(file) for file in self.file or ()]


type EventSource = Timeline | PathLike | Sequence[HitSpec] | None


@dataclass(frozen=True)
class Project:
    """A video with its events and its merged options."""

    video: Path
    settings: Settings
    timeline: Timeline
    encoding: Encoding
    listening: Listening
    settings_file: Path | None = None  # clip.toml beside clip.mp4, if it exists
    warnings: Sequence[str] = field(default_factory=list)
    sidecar_preset: Preset = DEFAULT_PRESET  # the content of `settings_file`
    output_options: OutputOptions = field(default_factory=OutputOptions)
    input_options: InputOptions = field(default_factory=InputOptions)
    explicit_encoding: Mapping[str, object] = field(default_factory=dict)  # the Encoding fields that the caller set
    explicit_input_options: Mapping[str, object] = field(default_factory=dict)
    start_time: float = field(default_factory=time.perf_counter, compare=False)

    @property
    def notes(self) -> list[str]:
        return [f"Using the settings in {self.settings_file}."] if self.settings_file else []

    @property
    def input_paths(self) -> list[Path]:
        """The files that an output must never replace."""
        optional_files = [path for path in (self.settings_file, self.listening.audio) if path]
        explicit_preset = self.settings.overrides.preset or DEFAULT_PRESET
        preset_files = [*self.sidecar_preset.files, *explicit_preset.files]
        event_files = [
            _STANDARD_INPUT_DEVICE if path == STANDARD_INPUT else sidecars.get_document_path(path)
            for path in self.timeline.files
        ]
        video_files = [file.path for file in list_image_files(self.video)]
        return [
            *video_files,
            *self.audio_paths,
            *optional_files,
            *preset_files,
            *event_files,
            *self.settings.file_paths,
        ]

    @property
    def audio_paths(self) -> list[Path]:
        """The soundtrack that was given, or else the candidates for it."""
        soundtrack = self.input_options.soundtrack
        return [Path(soundtrack)] if soundtrack else sidecars.list_sequence_audio_files(self.video)


def open_project(
    video: PathLike,
    events: EventSource = None,
    settings: Settings | None = None,
    encoding: Encoding | None = None,
    listening: Listening | None = None,
    output_options: OutputOptions | None = None,
    input_options: InputOptions | None = None,
) -> Project:
    """Find the video's sidecar files, and merge the options that the caller set over those in its settings file."""
    video = Path(video)
    settings_path = sidecars.get_settings_path(video)
    settings_file = settings_path if settings_path.is_file() else None
    sidecar_preset = load_preset(str(settings_file)) if settings_file else DEFAULT_PRESET
    overrides = settings.overrides if settings else SettingsOverrides()
    preset = switch_preset(sidecar_preset, overrides.preset)

    timeline = to_timeline(events)
    merged_settings = build_settings(preset, overrides)
    merged_input_options = InputOptions(**_merge_options(InputOptions, preset, input_options))
    merged_output_options = OutputOptions(**_merge_options(OutputOptions, preset, output_options))
    needs_events = not (merged_settings.has_handheld or merged_settings.overlay)
    event_files, warnings = _find_event_files(timeline, video, needs_events)
    return Project(
        video=video,
        timeline=_build_timeline(timeline, event_files, video, preset),
        settings=merged_settings,
        encoding=Encoding(**_merge_options(Encoding, preset, encoding)),
        listening=Listening(**_merge_options(Listening, preset, listening)),
        output_options=merged_output_options,
        input_options=merged_input_options,
        settings_file=settings_file,
        warnings=warnings,
        sidecar_preset=sidecar_preset,
        explicit_encoding=encoding.get_explicit_values() if encoding else {},
        explicit_input_options=input_options.get_explicit_values() if input_options else {},
    )


def override_settings(project: Project, preset: Preset | None, options: Mapping[str, object]) -> Project:
    """Return `project` with the settings that it would have if `preset` and `options` had been passed last."""
    previous_overrides = project.settings.overrides
    overrides = SettingsOverrides(preset or previous_overrides.preset, {**previous_overrides.options, **options})
    merged_preset = switch_preset(project.sidecar_preset, overrides.preset)
    return replace(project, settings=build_settings(merged_preset, overrides))


def replace_sidecar_preset(project: Project, preset: Preset) -> Project:
    """Return `project` with only the options of `preset`, as if that were its settings file. Its input is unchanged."""
    return replace(
        project,
        sidecar_preset=preset,
        settings=build_settings(preset, SettingsOverrides()),
        encoding=Encoding(**get_preset_values(preset, Encoding)),
        output_options=OutputOptions(**get_preset_values(preset, OutputOptions)),
    )


def to_timeline(events: EventSource) -> Timeline:
    if isinstance(events, Timeline):
        return events
    if events is None or isinstance(events, str | os.PathLike):
        return Timeline(file=events)
    return Timeline(hits=events)


def _merge_options(group: type[OptionGroup], preset: Preset, explicit_options: OptionGroup | None) -> dict[str, Any]:
    explicit_values = explicit_options.get_explicit_values() if explicit_options else {}
    return get_preset_values(preset, group) | explicit_values


def _find_event_files(timeline: Timeline, video: Path, needs_events: bool) -> tuple[list[Path], list[str]]:
    """Return the files of `timeline`, or the video's sidecar if it has no events, and warnings about that choice."""
    paths = timeline.files
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise UsageError(t"{OptionName('events')} names one file twice, which would double its hits. Give it once.")
    uses_sidecar = not paths and timeline.hits is None and sidecars.is_existing_input(video)
    if uses_sidecar and (needs_events or sidecars.list_event_files(video)):
        list_image_files(video)  # so that a directory without a sequence is reported as that
        sidecar, warnings = sidecars.choose_event_file(video)
        return [sidecar], warnings
    return paths, []


def _build_timeline(timeline: Timeline, event_files: list[Path], video: Path, preset: Preset) -> Timeline:
    """Return the caller's `timeline` with `event_files`, merged over the event options of `preset`."""
    # The editor saves hits with the stored options already applied, so only the caller's apply to its files.
    editor_files = [path for path in event_files if sidecars.is_editor_file(path, video)]
    if event_files and editor_files == event_files:
        return replace(timeline, file=event_files)

    options = _merge_options(EventReadOptions, preset, timeline)
    if timeline.started or timeline.first_at is not None:  # they are exclusive, so either overrides both stored keys
        options["started"] = timeline.started
        options["first_at"] = timeline.first_at
    # A field mapping overrides only the stored mapping for the same field.
    mapped_names = {mapping.name for mapping in timeline.field_mappings}
    stored_mappings = [
        text for text in preset.values.get("field", ()) if FieldMapping.parse(text).name not in mapped_names
    ]
    options["field"] = (*timeline.field, *stored_mappings)

    ignored_sidecars = sidecars.list_event_files(video) if timeline.hits and not event_files else []
    return Timeline(
        **options,
        file=event_files,
        hits=timeline.hits,
        reading_overrides=dict.fromkeys(editor_files, timeline) or None,
        ignored_sidecar=ignored_sidecars[0] if ignored_sidecars else None,
    )
