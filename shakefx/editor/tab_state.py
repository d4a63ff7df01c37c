"""Build a composition from one tab's edit state. An invalid hit or setting is skipped and reported."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NotRequired, TypedDict

from shakefx.composition.composition import Composition, build_composition, validate_settings
from shakefx.composition.event_loader import LoadedEvents
from shakefx.composition.frame_map import FrameMap
from shakefx.composition.keep_regions import load_keep_mask
from shakefx.composition.overlays import load_overlays
from shakefx.editor.controls import OPTION_GROUP_BY_NAME
from shakefx.editor.document import LABEL_FIELDS, Document, EditorHit
from shakefx.editor.messages import format_message
from shakefx.editor.settings_file import SettingsEdits
from shakefx.errors import ShakefxError, UsageError
from shakefx.events.event_fields import EventFields, parse_event_fields
from shakefx.events.rows import RawEvent, SourceLocation
from shakefx.formatting import quote_user_text, suggest_choice
from shakefx.media.read.source import SourceMedia
from shakefx.model import Event, VideoInfo
from shakefx.project.project import Project
from shakefx.settings.presets import load_builtin_presets
from shakefx.settings.sections import build_settings_timeline


class EditState(SettingsEdits):
    """Everything that a tab can edit. These keys are stored in autosaves."""

    hits: list[EditorHit]


class FieldError(TypedDict):
    field: str | None
    message: str
    hitId: NotRequired[int]  # absent for a setting


@dataclass(frozen=True)
class TabState:
    composition: Composition
    errors: list[FieldError]
    events_by_hit_id: dict[int, Event]
    kinds_by_hit_id: dict[int, str]  # for the hits that have one


def build_tab_state(edit_state: EditState, source: SourceMedia, document: Document) -> TabState:
    video_info = source.video_info
    project, errors = _apply_setting_edits(edit_state, document, video_info)
    reference_length_px = project.settings.get_reference_length(video_info.display_size)
    timeline = build_settings_timeline(project.settings, video_info)
    events_by_hit_id = {}
    kinds_by_hit_id = {}
    fields_cache: dict[tuple[object, ...], EventFields] = {}
    for hit in edit_state["hits"]:
        time = document.grid.get_time(hit["frame"])
        cache_key = (timeline.find_section_number(time), *hit["row"].items())
        if cache_key not in fields_cache:
            raw_event = _to_raw_event(hit["row"])
            fields_cache[cache_key] = parse_event_fields(
                raw_event, project.settings, video_info.fps, reference_length_px, timeline.get_settings(time)
            )
        fields = fields_cache[cache_key]
        for error in fields.errors:
            errors.append({"hitId": hit["id"], "field": error.field, "message": format_message(error)})
        if fields.kind:
            kinds_by_hit_id[hit["id"]] = fields.kind
        if not fields.errors:
            source_index = document.grid.source_indices[hit["frame"]]
            events_by_hit_id[hit["id"]] = Event(source_index, time, label=fields.label, **fields.values)
    composition = build_composition_with_events(
        project, source, events_by_hit_id.values(), document.grid.constant_frame_map
    )
    return TabState(composition, errors, events_by_hit_id, kinds_by_hit_id)


def build_composition_with_events(
    project: Project, source: SourceMedia, events: Iterable[Event], frame_map: FrameMap | None = None
) -> Composition:
    """Build a composition that has `events` instead of those of the project's timeline."""
    return build_composition(project, source, LoadedEvents(sorted(events, key=Event.get_sort_key), [], []), frame_map)


def _to_raw_event(row: Mapping[str, str]) -> RawEvent:
    cells = {name: text.strip() for name, text in row.items() if text.strip()}
    labels = [cells[name] for name in LABEL_FIELDS if name in cells]
    return RawEvent(SourceLocation("hit"), cells, labels)


def _validate_name(name: str, valid_names: Iterable[str], noun: str) -> None:
    if name not in valid_names:
        raise UsageError(f"Unknown {noun} {quote_user_text(name)}. {suggest_choice(name, valid_names)}")


def _apply_setting_edits(
    edits: SettingsEdits, document: Document, video_info: VideoInfo
) -> tuple[Project, list[FieldError]]:
    """Return the project with those of `edits` that are valid, and an error for each of the others."""
    for name in edits["options"]:
        _validate_name(name, OPTION_GROUP_BY_NAME, "setting")
    if edits["preset"]:
        _validate_name(edits["preset"], [*load_builtin_presets(), document.flag_edits["preset"]], "preset")

    def apply_edits(candidate: SettingsEdits) -> Project:
        for name, value in candidate["options"].items():  # so that an error names the control, and not the file
            OPTION_GROUP_BY_NAME[name].parse_option(name, value or None)
        project = document.settings_file.build_project(document.project, candidate)
        validate_settings(project.settings, video_info)
        build_settings_timeline(project.settings, video_info)
        load_keep_mask(project.settings, video_info.display_size)
        load_overlays(project.settings, video_info, video_info)
        return replace(project, warnings=[])

    with suppress(ShakefxError):
        return apply_edits(edits), []
    # Add the edits one at a time, to find those that are invalid.
    valid_edits: SettingsEdits = {"preset": "", "options": {}, "sections": None}
    project = document.settings_file.build_project(document.project, valid_edits)
    errors: list[FieldError] = []
    for name in ("preset", *edits["options"], "sections"):
        candidate = valid_edits.copy()
        if name == "preset":
            candidate["preset"] = edits["preset"]
        elif name == "sections":
            candidate["sections"] = edits["sections"]
        else:
            candidate["options"] = {**valid_edits["options"], name: edits["options"][name]}
        try:
            project = apply_edits(candidate)
            valid_edits = candidate
        except ShakefxError as error:
            errors.append({"field": name, "message": format_message(error)})
    return project, errors
