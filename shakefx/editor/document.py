"""The files being edited: hits, read from any event file and saved as CSV, and settings, saved in clip.toml."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, TypedDict

from shakefx.composition.event_loader import read_event_file
from shakefx.diagnostics import OptionName
from shakefx.editor import JsonObject
from shakefx.editor.frame_grid import FrameGrid
from shakefx.editor.settings_file import SettingsFile
from shakefx.errors import ShakefxError, UsageError
from shakefx.events.columns import ColumnMapping
from shakefx.events.csv_editor import CsvEditor, RowEdit
from shakefx.events.event_builder import build_events
from shakefx.events.readers import parse_event_file
from shakefx.events.rows import RawEvent
from shakefx.fileio.atomic_write import write_bytes_atomically
from shakefx.fileio.text import read_limited_file, read_text_file
from shakefx.formatting import format_count
from shakefx.model import VideoInfo
from shakefx.project import sidecars
from shakefx.project.project import Project, Timeline
from shakefx.settings.event_fields import DURATION_FIELDS, EVENT_FIELDS
from shakefx.settings.event_options import EventReadOptions
from shakefx.settings.shake_settings import Settings
from shakefx.settings.timecode import parse_duration

LABEL_FIELDS = ("label", "name", "note")
_EMPTY_CSV = b"time,trauma\n"
_BOM_AND_BLANK_BYTES = b"\xef\xbb\xbf\xff\xfe\0 \r\n"  # in UTF-8 or UTF-16
_EMPTY_EDIT = RowEdit(None, {})


class EditorHit(TypedDict):
    """A hit as the page holds it. These keys are stored in autosaves."""

    id: int  # the row index, for a hit that was loaded from the file
    frame: int  # a grid index
    row: dict[str, str]  # the text of its event fields, labels and color


class SaveConflictError(ShakefxError):
    """Saving would overwrite a change that another program or tab has made."""


class _LoadedRow(NamedTuple):
    time: float
    cells: dict[str, str]


class _TrackedFile:
    """A file whose content is remembered, in order to detect a modification by another program."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._known_content = self._read_content()

    def is_modified(self) -> bool:
        """Return whether the content has changed. A deleted file does not count, since writing it loses nothing."""
        return self._read_content() not in (self._known_content, None)

    def write(self, content: bytes) -> None:
        if content != self._read_content():
            write_bytes_atomically(self.path, content, (), overwrite=True)
        self._known_content = content

    def _read_content(self) -> bytes | None:
        return read_limited_file(self.path) if self.path.is_file() else None


class Document:
    """A project's event file and settings file.

    Each save applies the edits to the files as they were first loaded, so an edit that was undone changes no byte.

    Attributes:
        loaded_hits: The event file's hits that lie within the video.
        imported_file: The "name" and the "hits" of the event file that was given, if the hits that an earlier run
            saved from such a file were loaded in its place.
        flag_edits: The edits that the command line's flags make.
        warnings: The warnings from loading the files.
    """

    def __init__(self, project: Project, video_info: VideoInfo) -> None:
        event_paths = project.timeline.files
        if len(event_paths) > 1:
            raise UsageError(
                t"The editor opens one event file, but got {len(event_paths)}. Give {OptionName('events')} once."
            )
        self.project = project
        self.grid = FrameGrid(video_info)
        self._video_info = video_info
        self._video_path = project.video
        self.warnings = list(project.warnings)
        self._loaded_rows: list[_LoadedRow] = []
        self._csv_editor: CsvEditor | None = None  # only for a file that can be edited in place
        self.imported_file: JsonObject | None = None
        event_path = next(iter(event_paths), None)
        if event_path:
            self._load_event_file(event_path, project.timeline)
        events_path = self._choose_events_path(event_path)
        if events_path != event_path and events_path.exists():
            if event_path:
                self.imported_file = {"name": event_path.name, "hits": self._list_hits()}
            self.warnings = []
            self._load_event_file(events_path, Timeline())
        elif event_path and not self._csv_editor and sidecars.is_editor_file(event_path, project.video):
            self._load_event_file(event_path, Timeline())  # Its hits have the read options applied already.
        self.loaded_hits = self._list_hits()
        self._grid_indices_by_id = {hit["id"]: hit["frame"] for hit in self.loaded_hits}
        if out_of_range_count := len(self._loaded_rows) - len(self.loaded_hits):
            self.warnings.append(
                f"{format_count(out_of_range_count, 'hit')} outside the video cannot be shown. Saving keeps them."
            )

        self._events_file = _TrackedFile(events_path)
        self._settings_file = _TrackedFile(sidecars.get_settings_path(project.video))
        settings_text = read_text_file(self._settings_file.path) if project.settings_file else ""
        self.settings_file = SettingsFile(self._settings_file.path, settings_text)
        self.flag_edits = self.settings_file.convert_flags(project)

    @property
    def has_settings_file(self) -> bool:
        return self._settings_file.path.is_file()

    @property
    def events_path(self) -> Path:
        """The file in which the hits are saved."""
        return self._events_file.path

    def build_timeline(self, hits: Sequence[EditorHit]) -> Timeline:
        """Return a timeline with the same events as the file that saving `hits` would write."""
        return Timeline(hits=[{"time": f"{self.grid.get_time(hit['frame']):.6f}", **hit["row"]} for hit in hits])

    def list_modified_files(self) -> list[str]:
        """Return the names of the files that another program has modified since they were loaded or saved."""
        return [file.path.name for file in (self._events_file, self._settings_file) if file.is_modified()]

    def save(self, hits: Sequence[EditorHit], settings: Settings, toml_text: str, as_copy: bool) -> list[Path]:
        """Save to the project's files, or with `as_copy` to new ones, and return their paths."""
        csv_content = self._serialize_hits(hits, settings)
        if as_copy:
            contents_by_file = {self._track_new_file(".copy.csv"): csv_content}
            if toml_text:
                contents_by_file[self._track_new_file(".copy.toml")] = toml_text.encode()
        elif modified_names := self.list_modified_files():
            raise SaveConflictError(f"{' and '.join(modified_names)} changed on disk.")
        else:
            contents_by_file = {self._events_file: csv_content}
            settings_path = self._settings_file.path
            current_toml = read_text_file(settings_path) if settings_path.is_file() else ""
            if toml_text != current_toml:
                contents_by_file[self._settings_file] = toml_text.encode()
        for file, content in contents_by_file.items():
            file.write(content)
        return [file.path for file in contents_by_file]

    def _load_event_file(self, path: Path, timeline: Timeline) -> None:
        parsed_file = read_event_file(path, timeline)
        result = build_events(parsed_file, str(path), self._video_info, self.project.settings, timeline)
        self.warnings += result.warnings
        is_editable_in_place = (
            parsed_file.is_csv
            and path.suffix.lower() in (".csv", ".tsv")
            and result.fps == self._video_info.fps
            and _has_default_read_options(timeline)
        )
        if is_editable_in_place:
            self._csv_editor = CsvEditor(read_limited_file(path), parsed_file.encoding, result.rows, self._video_info)
        self._loaded_rows = [
            _LoadedRow(time, _extract_editable_cells(row, result.fps, is_editable_in_place))
            for row, time in result.rows
        ]

    def _list_hits(self) -> list[EditorHit]:
        return [
            {"id": row_index, "frame": self.grid.find_index(row.time), "row": row.cells}
            for row_index, row in enumerate(self._loaded_rows)
            if self._video_info.contains_time(row.time)
        ]

    def _choose_events_path(self, loaded_path: Path | None) -> Path:
        project = self.project
        if loaded_path and (self._csv_editor or sidecars.is_editor_file(loaded_path, project.video)):
            return loaded_path
        # Stored read options, such as an offset, apply to clip.csv and would move the saved hits a second time.
        has_stored_options = not project.sidecar_preset.values.keys().isdisjoint(EventReadOptions.get_option_specs())
        needs_editor_suffix = loaded_path or has_stored_options or not _has_default_read_options(project.timeline)
        return sidecars.get_sidecar_path(
            project.video, sidecars.EDITOR_EVENTS_SUFFIX if needs_editor_suffix else ".csv"
        )

    def _track_new_file(self, suffix: str) -> _TrackedFile:
        return _TrackedFile(_find_unused_path(self._video_path, suffix))

    def _serialize_hits(self, hits: Sequence[EditorHit], settings: Settings) -> bytes:
        content = self._edit_loaded_csv(self._csv_editor, hits) if self._csv_editor else self._build_new_csv(hits)
        if not content.strip(_BOM_AND_BLANK_BYTES):  # the file had no header, and its last hit was deleted
            return _EMPTY_CSV
        self._verify_round_trip(content, hits, settings)
        return content

    def _edit_loaded_csv(self, csv_editor: CsvEditor, hits: Sequence[EditorHit]) -> bytes:
        hits_by_id = {hit["id"]: hit for hit in hits}
        edits_by_row_index: dict[int, RowEdit | None] = {}  # None deletes the row
        for row_index in self._grid_indices_by_id:
            edit = self._compute_row_edit(hits_by_id[row_index]) if row_index in hits_by_id else None
            if edit != _EMPTY_EDIT:
                edits_by_row_index[row_index] = edit
        new_hits = [hit for hit in hits if hit["id"] not in self._grid_indices_by_id]
        new_rows = [RowEdit(self.grid.get_time(hit["frame"]), hit["row"]) for hit in new_hits]
        return csv_editor.apply_edits(edits_by_row_index, new_rows)

    def _build_new_csv(self, hits: Sequence[EditorHit]) -> bytes:
        rows = [RowEdit(self.grid.get_time(hit["frame"]), hit["row"]) for hit in hits]
        rows += [RowEdit(time, cells) for time, cells in self._loaded_rows if not self._video_info.contains_time(time)]
        return CsvEditor(_EMPTY_CSV, "utf_8", [], self._video_info).apply_edits({}, rows)

    def _compute_row_edit(self, hit: EditorHit) -> RowEdit:
        loaded_row = self._loaded_rows[hit["id"]]
        changed_cells = {}
        for name in (*EVENT_FIELDS, "label"):
            text = hit["row"].get(name, "")
            if text != loaded_row.cells.get(name, ""):
                changed_cells[name] = text
        is_moved = hit["frame"] != self._grid_indices_by_id[hit["id"]]
        # A row that starts before the video is loaded at time 0, with a shorter duration than the file has.
        if is_moved and loaded_row.cells.get("duration") and loaded_row.time == 0:
            changed_cells["duration"] = hit["row"].get("duration", "")
        return RowEdit(self.grid.get_time(hit["frame"]) if is_moved else None, changed_cells)

    def _verify_round_trip(self, content: bytes, hits: Sequence[EditorHit], settings: Settings) -> None:
        """Raise ShakefxError unless parsing `content` gives an event on the frame of each hit."""
        file_name = self.events_path.name
        read_options = EventReadOptions()
        parsed_file = parse_event_file(content, file_name, read_options)
        events = build_events(parsed_file, file_name, self._video_info, settings, read_options).events
        if sorted(self.grid.find_index(event.time) for event in events) != sorted(hit["frame"] for hit in hits):
            raise ShakefxError(
                f"Nothing was saved, because the hits in {file_name} would be read back on other frames. "
                "Add a header line to the file."
            )


def _has_default_read_options(timeline: Timeline) -> bool:
    defaults = EventReadOptions()
    return all(getattr(timeline, name) == getattr(defaults, name) for name in EventReadOptions.get_option_specs())


def _find_unused_path(video_path: Path, suffix: str) -> Path:
    """Return the first of clip.csv, clip-2.csv, clip-3.csv and so on, with `suffix` for .csv, that does not exist."""
    numbered_suffixes = (suffix if number == 1 else f"-{number}{suffix}" for number in itertools.count(1))
    paths = (sidecars.get_sidecar_path(video_path, numbered_suffix) for numbered_suffix in numbered_suffixes)
    return next(path for path in paths if not path.exists())


def _extract_editable_cells(row: RawEvent, fps: Fraction, is_edited_in_place: bool) -> dict[str, str]:
    """Return the cells of an EditorHit for a row of a file whose timecodes count at `fps`."""
    cells = {name: row.cells[name] for name in (*EVENT_FIELDS, "colour") if row.cells.get(name)}
    if not is_edited_in_place or "end" in row.cells:
        for name in cells.keys() & DURATION_FIELDS:
            if cells[name].endswith("%"):  # an attack that is relative to the duration
                continue
            seconds = round(parse_duration(cells[name], fps), 9)
            cells[name] = f"{seconds:.12g}"
    labels = list(row.labels)
    # The page edits the first label. In a file that is edited in place, that is a fixed column, which may be empty.
    if is_edited_in_place and row.raw_values:
        column_index = next(iter(ColumnMapping(row.column_names).label_indices), None)
        if column_index is not None and (column_index >= len(row.raw_values) or not row.raw_values[column_index]):
            labels.insert(0, "")
    return cells | {name: label for name, label in zip(LABEL_FIELDS, labels, strict=False) if label}
