"""The server-side state of one video in the editor. Each public method handles one of the requests in routes.py.

There are three layers of state. The files on disk are the Document. Each tab's edit state is a change to them, and is
autosaved until it is saved. The command line's flags are only the first edit of a tab, which Undo reverts.
"""

import secrets
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np

from shakefx.analysis.cut_overrides import apply_cut_overrides
from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.shot_analysis import analyze_composition, apply_cached_analysis
from shakefx.api.export import EXPORT_FORMATS
from shakefx.composition.composition import Composition, load_composition
from shakefx.editor import JsonObject, preview_images, preview_mesh
from shakefx.editor.background_jobs import BackgroundJobs
from shakefx.editor.controls import build_controls
from shakefx.editor.document import Document, SaveConflictError
from shakefx.editor.messages import format_message
from shakefx.editor.state_store import StateStore
from shakefx.editor.tab_state import EditState, TabState, build_tab_state
from shakefx.editor.tab_view import describe_tab, encode_base64
from shakefx.editor.waveform import PEAKS_PER_SECOND
from shakefx.errors import ShakefxError, UsageError
from shakefx.fileio.image_files import get_sequence_directory
from shakefx.formatting import format_count, format_time
from shakefx.project import sidecars
from shakefx.project.project import Project, Timeline, open_project
from shakefx.settings.detection_options import DETECTION_SOURCES
from shakefx.settings.event_fields import EVENT_FIELDS
from shakefx.settings.input_options import InputOptions
from shakefx.settings.presets import load_builtin_presets, load_settings
from shakefx.settings.shake_settings import Settings
from shakefx.settings.timecode import parse_clip_time

_FRAMES_PER_CHUNK = 30  # the page requests meshes in chunks
_MAX_TAB_COUNT = 8
_VIDEO_DETECTION_SOURCES = ("picture", "cuts")


class Session:
    _saved_state: EditState
    _revision: int  # the number of saves

    def __init__(
        self, video_path: Path, timeline: Timeline, settings: Settings, input_options: InputOptions | None = None
    ) -> None:
        self._video_path = video_path
        self._initial_timeline = timeline
        self._initial_settings = settings
        self._input_options = input_options
        self.state_store = StateStore(video_path)
        self._save_lock = threading.Lock()
        self._tab_states: dict[str, TabState] = {}  # by tab ID, from least to most recently updated
        self._load_video()
        self._load_document()
        self.jobs = BackgroundJobs(self._source, self._detector_results)

    def close(self) -> None:
        self.jobs.close()

    def reload_files(self) -> None:
        """Read the files again. This changes the session ID, which makes every open tab reload."""
        if self._describe_video_change():
            self._load_video()
            self.jobs.close()
            self.jobs = BackgroundJobs(self._source, self._detector_results)
        self._load_document()

    def get_session_info(self) -> JsonObject:
        """Return everything that the page needs at startup."""
        document = self._document
        grid = document.grid
        flag_edits = document.flag_edits
        has_flags = bool(flag_edits["preset"] or flag_edits["options"])
        are_flags_saved = self.state_store.has_saved_flags(self._describe_flags()) and document.has_settings_file
        return {
            "videoName": self._source.path.absolute().name,
            "eventsFileName": document.events_path.name,
            "settingsFileName": sidecars.get_settings_path(self._video_path).name,
            "displaySize": grid.video_info.display_size,
            "duration": grid.video_info.duration,
            "frameTimes": encode_base64(np.array(grid.video_info.frame_times, "<f8")),
            "sourceIndices": encode_base64(np.array(grid.source_indices, "<i4")),
            "peaksPerSecond": PEAKS_PER_SECOND,
            "framesPerChunk": _FRAMES_PER_CHUNK,
            "meshSize": (preview_mesh.MESH_COLUMN_COUNT, preview_mesh.MESH_ROW_COUNT),
            "eventFields": EVENT_FIELDS,
            "controls": build_controls(),
            "disabledEffectsByPreset": {name: load_settings(name).without for name in load_builtin_presets()},
            "initialPreset": document.settings_file.preset.base_name,
            "initialSections": document.settings_file.list_sections(),
            "detectionSources": DETECTION_SOURCES if self._source.has_audio else _VIDEO_DETECTION_SOURCES,
            "minGapSeconds": document.project.listening.min_gap,
            "exportPrograms": list(EXPORT_FORMATS),
            "warnings": [format_message(warning) for warning in document.warnings],
            "work": self._saved_state,  # under the same key as in an autosave
            "flagEdits": flag_edits if has_flags and not are_flags_saved else None,
            "keysReplacedByFlags": document.settings_file.list_replaced_keys(flag_edits),
            "importedFile": document.imported_file,
            "sessionId": self._session_id,
            "revision": self._revision,
            "autosaveIds": self.state_store.list_autosave_ids(),
        }

    def get_status(self, tab_id: str) -> JsonObject:
        with self._save_lock:
            modified_names = self._document.list_modified_files()
        is_sequence = get_sequence_directory(self._video_path)  # which has too many files to poll
        return {
            "sessionId": self._session_id,
            "revision": self._revision,
            "modifiedFiles": modified_names,
            "videoChange": None if is_sequence else self._describe_video_change(),
            "hasAutosave": self.state_store.poll_autosave(tab_id),
            "tasks": dict(self.jobs.task_runner.statuses),
        }

    def update_tab(self, tab_id: str, edit_state: EditState, grid_index: int) -> JsonObject:
        """Set the edit state that a tab's later requests refer to, and return what the page displays for it.

        The mesh of the frame at `grid_index` uses only cached analysis, so that the response waits for no decoding.
        """
        tab_state = build_tab_state(edit_state, self._source, self._document)
        other_tabs = [(other_id, state) for other_id, state in self._tab_states.items() if other_id != tab_id]
        # Replaced and not mutated, because other request threads read it.
        self._tab_states = dict([*other_tabs, (tab_id, tab_state)][-_MAX_TAB_COUNT:])

        composition, mesh = self._build_mesh_without_decoding(tab_state.composition, grid_index)
        directory = sidecars.get_settings_path(self._video_path).absolute().parent
        tab_state = replace(tab_state, composition=composition)
        view = describe_tab(tab_state, self._document.grid, self._detector_results.get_known_cuts(), directory)
        return view | {"mesh": mesh}

    def build_draft_mesh(self, edit_state: EditState, grid_index: int) -> JsonObject | None:
        """Return one frame's mesh for `edit_state`, which has only the nearby hits. This changes no tab's state."""
        composition = build_tab_state(edit_state, self._source, self._document).composition
        _, mesh = self._build_mesh_without_decoding(composition, grid_index)
        return mesh

    def build_mesh_chunk(self, tab_id: str, chunk_index: int) -> list[JsonObject | None]:
        grid = self._document.grid
        composition, first_range = self._locate_frame(tab_id, chunk_index * _FRAMES_PER_CHUNK)
        grid_range = range(grid.video_info.frame_count)[chunk_index * _FRAMES_PER_CHUNK :][:_FRAMES_PER_CHUNK]
        output_indices = [grid.to_output_index(composition, grid_index) for grid_index in grid_range]
        output_range = range(first_range.start, output_indices[-1] + 1)
        composition = analyze_composition(composition, output_range, self._detector_results)
        meshes = preview_mesh.build_meshes(composition, output_range, grid)
        return [meshes[output_index - output_range.start] for output_index in output_indices]

    def render_still(self, tab_id: str, grid_index: int, height: int) -> bytes:
        self._check_video_file()
        return preview_images.encode_still(*self._locate_frame(tab_id, grid_index), self._detector_results, height)

    def render_keep_mask(self, tab_id: str, grid_index: int) -> bytes:
        return preview_images.encode_keep_mask(*self._locate_frame(tab_id, grid_index), self._detector_results)

    def render_tint(self, tab_id: str, grid_index: int) -> bytes:
        return preview_images.encode_tint(*self._locate_frame(tab_id, grid_index), self._detector_results)

    def render_overlay(self, tab_id: str, grid_index: int, overlay_index: int) -> bytes:
        return preview_images.encode_overlay(*self._locate_frame(tab_id, grid_index), overlay_index)

    def find_frame(self, time_text: str) -> int:
        """Return the grid index that is nearest to a time."""
        video_info = self._source.video_info
        time = parse_clip_time(video_info, time_text, "Go to")
        if not 0 <= time <= video_info.duration:
            duration = format_time(video_info.duration)
            raise UsageError(f"Go to: {time_text.strip()} is outside the video, which ends at {duration}.")
        return self._document.grid.find_index(time)

    def toggle_cut(self, tab_id: str, grid_index: int) -> JsonObject:
        """Return the `add_cut` and `remove_cut` options that invert whether there is a cut at `grid_index`."""
        composition, _ = self._locate_frame(tab_id, grid_index)
        video_info = self._source.video_info
        source_index = self._document.grid.source_indices[grid_index]

        def is_elsewhere(time_text: str) -> bool:
            return video_info.find_nearest_frame(parse_clip_time(video_info, time_text, "Cut")) != source_index

        added_times = list(filter(is_elsewhere, composition.settings.add_cut))
        removed_times = list(filter(is_elsewhere, composition.settings.remove_cut))
        was_removed = len(removed_times) < len(composition.settings.remove_cut)
        detected_cuts = self._detector_results.get_known_cuts()
        is_detected = source_index in detected_cuts
        is_cut = composition.frame_map.get_output_index(source_index) in apply_cut_overrides(composition, detected_cuts)
        time_text = f"{video_info.frame_times[source_index]:.3f}"
        if is_cut and is_detected:
            removed_times.append(time_text)
        elif not is_cut and not (is_detected and was_removed):
            added_times.append(time_text)
        return {"add_cut": added_times, "remove_cut": removed_times}

    def save_files(self, edit_state: EditState, revision: int, as_copy: bool = False) -> JsonObject:
        """Save the files, or return the reason under "conflict". `revision` is the one that the tab last saw."""
        settings = self._build_valid_project(edit_state).settings
        toml_text = self._document.settings_file.serialize(edit_state)
        with self._save_lock:
            if revision != self._revision and not as_copy:
                return {"conflict": "Another tab has saved since this one was opened."}
            try:
                paths = self._document.save(edit_state["hits"], settings, toml_text, as_copy)
            except SaveConflictError as error:
                return {"conflict": format_message(error)}
            if not as_copy:
                self._saved_state = edit_state
                self._revision = revision + 1
                self.state_store.store_saved_flags(self._describe_flags())
        return {"files": [path.name for path in paths], "revision": self._revision}

    def start_render(self, edit_state: EditState, overwrite: bool) -> JsonObject:
        self._check_video_file()
        return self.jobs.start_render(self._build_valid_project(edit_state), overwrite)

    def export_keyframes(self, edit_state: EditState, program: str, overwrite: bool) -> JsonObject:
        self._check_video_file()
        return self.jobs.export_keyframes(self._build_valid_project(edit_state), program, overwrite)

    def start_hit_detection(self, tab_id: str, detection_source: str) -> None:
        self._check_video_file()
        composition, _ = self._locate_frame(tab_id, 0)
        self.jobs.start_hit_detection(composition.project, detection_source, self._document.grid)

    def start_hud_detection(self, tab_id: str, grid_index: int) -> None:
        self._check_video_file()
        composition, _ = self._locate_frame(tab_id, grid_index)
        self.jobs.start_hud_detection(composition, self._document.grid.source_indices[grid_index])

    def _open_project(self, timeline: Timeline) -> Project:
        return open_project(self._video_path, timeline, self._initial_settings, input_options=self._input_options)

    def _load_video(self) -> None:
        self._source = load_composition(self._open_project(Timeline(hits=[]))).source
        self._video_stamp = sidecars.get_size_and_mtime(self._video_path)
        self._detector_results = DetectorResults(self._source)
        self._tab_states = {}

    def _load_document(self) -> None:
        timeline = self._initial_timeline
        if not timeline.files and not sidecars.list_event_files(self._video_path):
            timeline = replace(timeline, hits=[])
        self._document = Document(self._open_project(timeline), self._source.video_info)
        self._saved_state = {
            "hits": self._document.loaded_hits,
            "preset": "",
            "options": {},
            "sections": None,
        }
        self._session_id = secrets.token_hex(8)
        self._revision = 0

    def _describe_flags(self) -> str:
        overrides = self._initial_settings.overrides
        preset = overrides.preset and (overrides.preset.files[:1] or overrides.preset.base_name)
        return str((preset, self._document.flag_edits["options"]))

    def _describe_video_change(self) -> str | None:
        try:
            is_replaced = sidecars.get_size_and_mtime(self._video_path) != self._video_stamp
        except OSError, ShakefxError:
            return f"{self._video_path.name} was moved or deleted. Put it back, and reload."
        return f"{self._video_path.name} has changed on disk. Reload to use it." if is_replaced else None

    def _check_video_file(self) -> None:
        if message := self._describe_video_change():
            raise ShakefxError(message, code="video_changed")

    def _build_valid_project(self, edit_state: EditState) -> Project:
        """Return the project with all of `edit_state` applied, or raise ShakefxError if any field is invalid."""
        tab_state = build_tab_state(edit_state, self._source, self._document)
        if tab_state.errors:
            raise ShakefxError(
                f"Correct the {format_count(len(tab_state.errors), 'invalid field')} marked in red first."
            )
        return replace(tab_state.composition.project, timeline=self._document.build_timeline(edit_state["hits"]))

    def _build_mesh_without_decoding(
        self, composition: Composition, grid_index: int
    ) -> tuple[Composition, JsonObject | None]:
        """Return `composition` with the cached analysis, and the mesh of its frame at `grid_index`."""
        output_index = self._document.grid.to_output_index(composition, grid_index)
        output_range = range(output_index, output_index + 1)
        composition = apply_cached_analysis(composition, output_range, self._detector_results)
        (mesh,) = preview_mesh.build_meshes(composition, output_range, self._document.grid)
        return composition, mesh

    def _locate_frame(self, tab_id: str, grid_index: int) -> tuple[Composition, range]:
        """Return a tab's composition, and the range of the one output frame that is on screen at `grid_index`."""
        tab_state = self._tab_states.get(tab_id)
        if tab_state is None:
            raise UsageError("The server has discarded this idle tab's state. Make an edit, or reload the tab.")
        output_index = self._document.grid.to_output_index(tab_state.composition, grid_index)
        return tab_state.composition, range(output_index, output_index + 1)
