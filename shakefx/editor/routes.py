"""The editor's HTTP routes, and the schemas of their JSON request bodies."""

import json
from pathlib import Path
from typing import TypedDict, cast

from flask import Blueprint, Response, abort, jsonify, request, send_file

from shakefx.editor import JsonObject
from shakefx.editor.json_validation import validate_json
from shakefx.editor.session import Session
from shakefx.editor.tab_state import EditState
from shakefx.errors import UsageError

_STATIC_PATHS_BY_NAME = {path.name: path for path in Path(__file__).with_name("static").iterdir()}
_MIME_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


class _EmptyBody(TypedDict):
    pass


class _TabBody(TypedDict):
    tabId: str


class _FrameBody(_TabBody):
    frameIndex: int


class _UpdateTabBody(_FrameBody):
    editState: EditState


class _DraftMeshBody(TypedDict):
    editState: EditState
    frameIndex: int


class _MeshChunkBody(_TabBody):
    chunkIndex: int


class _AutosaveBody(_TabBody):
    autosave: JsonObject | None


class _DiscardAutosaveBody(_TabBody):
    ownerId: str


class _DetectHitsBody(_TabBody):
    detectionSource: str


class _FindFrameBody(TypedDict):
    timeText: str


class _SaveBody(TypedDict):
    editState: EditState
    revision: int
    asCopy: bool


class _RenderBody(TypedDict):
    editState: EditState
    overwrite: bool


class _ExportBody(TypedDict):
    editState: EditState
    program: str
    overwrite: bool


class _CancelTaskBody(TypedDict):
    taskName: str


def create_blueprint(session: Session) -> Blueprint:
    blueprint = Blueprint("editor", __name__)
    _add_file_routes(blueprint, session)
    _add_editing_routes(blueprint, session)
    _add_job_routes(blueprint, session)
    return blueprint


def _add_file_routes(blueprint: Blueprint, session: Session) -> None:
    @blueprint.get("/")
    @blueprint.get("/<file_name>")
    def get_static_file(file_name: str = "index.html") -> Response:
        if file_name not in _STATIC_PATHS_BY_NAME:
            abort(404)
        path = _STATIC_PATHS_BY_NAME[file_name]
        return send_file(path, _MIME_TYPES[path.suffix])

    @blueprint.get("/video")
    def get_video() -> Response:
        if not session.jobs.playback_path.is_file():
            abort(404)
        return send_file(session.jobs.playback_path, "video/mp4", download_name="video")

    @blueprint.get("/peaks")
    def get_peaks() -> Response:
        return Response(session.jobs.waveform_peaks, mimetype="application/octet-stream")

    @blueprint.get("/still/<tab_id>/<int:grid_index>/<int:height>")
    def get_still(tab_id: str, grid_index: int, height: int) -> Response:
        return Response(session.render_still(tab_id, grid_index, height), mimetype="image/jpeg")

    @blueprint.get("/keep-mask/<tab_id>/<int:grid_index>")
    def get_keep_mask(tab_id: str, grid_index: int) -> Response:
        return Response(session.render_keep_mask(tab_id, grid_index), mimetype="image/png")

    @blueprint.get("/tint/<tab_id>/<int:grid_index>")
    def get_tint(tab_id: str, grid_index: int) -> Response:
        return Response(session.render_tint(tab_id, grid_index), mimetype="image/png")

    @blueprint.get("/overlay/<tab_id>/<int:grid_index>/<int:overlay_index>")
    def get_overlay(tab_id: str, grid_index: int, overlay_index: int) -> Response:
        return Response(session.render_overlay(tab_id, grid_index, overlay_index), mimetype="image/png")


def _add_editing_routes(blueprint: Blueprint, session: Session) -> None:
    @blueprint.post("/api/get-session-info")
    def get_session_info() -> Response:
        _parse_body(_EmptyBody)
        return jsonify(session.get_session_info())

    @blueprint.post("/api/get-status")
    def get_status() -> Response:
        return jsonify(session.get_status(_parse_body(_TabBody)["tabId"]))

    @blueprint.post("/api/reload-files")
    def reload_files() -> Response:
        _parse_body(_EmptyBody)
        session.reload_files()
        return jsonify(None)

    @blueprint.post("/api/update-tab")
    def update_tab() -> Response:
        body = _parse_body(_UpdateTabBody)
        return jsonify(session.update_tab(body["tabId"], body["editState"], body["frameIndex"]))

    @blueprint.post("/api/get-draft-mesh")
    def get_draft_mesh() -> Response:
        body = _parse_body(_DraftMeshBody)
        return jsonify(session.build_draft_mesh(body["editState"], body["frameIndex"]))

    @blueprint.post("/api/get-meshes")
    def get_meshes() -> Response:
        body = _parse_body(_MeshChunkBody)
        return jsonify(session.build_mesh_chunk(body["tabId"], body["chunkIndex"]))

    @blueprint.post("/api/find-frame")
    def find_frame() -> Response:
        body = _parse_body(_FindFrameBody)
        return jsonify(session.find_frame(body["timeText"]))

    @blueprint.post("/api/toggle-cut")
    def toggle_cut() -> Response:
        body = _parse_body(_FrameBody)
        return jsonify(session.toggle_cut(body["tabId"], body["frameIndex"]))

    @blueprint.post("/api/store-autosave")
    def store_autosave() -> Response:
        body = _parse_body(_AutosaveBody)
        return jsonify(session.state_store.store_autosave(body["tabId"], body["autosave"]))

    @blueprint.post("/api/load-autosave")
    def load_autosave() -> Response:
        return jsonify(session.state_store.load_autosave(_parse_body(_TabBody)["tabId"]))

    @blueprint.post("/api/discard-autosave")
    def discard_autosave() -> Response:
        body = _parse_body(_DiscardAutosaveBody)
        session.state_store.discard_autosave(body["tabId"], body["ownerId"])
        return jsonify(None)

    @blueprint.post("/api/save-files")
    def save_files() -> Response:
        body = _parse_body(_SaveBody)
        return jsonify(session.save_files(body["editState"], body["revision"], body["asCopy"]))


def _add_job_routes(blueprint: Blueprint, session: Session) -> None:
    @blueprint.post("/api/render-video")
    def render_video() -> Response:
        body = _parse_body(_RenderBody)
        return jsonify(session.start_render(body["editState"], body["overwrite"]))

    @blueprint.post("/api/export-keyframes")
    def export_keyframes() -> Response:
        body = _parse_body(_ExportBody)
        return jsonify(session.export_keyframes(body["editState"], body["program"], body["overwrite"]))

    @blueprint.post("/api/detect-hits")
    def detect_hits() -> Response:
        body = _parse_body(_DetectHitsBody)
        session.start_hit_detection(body["tabId"], body["detectionSource"])
        return jsonify(None)

    @blueprint.post("/api/detect-hud")
    def detect_hud() -> Response:
        body = _parse_body(_FrameBody)
        session.start_hud_detection(body["tabId"], body["frameIndex"])
        return jsonify(None)

    @blueprint.post("/api/detect-cuts")
    def detect_cuts() -> Response:
        _parse_body(_EmptyBody)
        session.jobs.start_cut_detection()
        return jsonify(None)

    @blueprint.post("/api/write-webm-proxy")
    def write_webm_proxy() -> Response:
        """Start writing a proxy for a browser that cannot decode H.264."""
        _parse_body(_EmptyBody)
        session.jobs.start_proxy(".webm")
        return jsonify(None)

    @blueprint.post("/api/cancel-task")
    def cancel_task() -> Response:
        body = _parse_body(_CancelTaskBody)
        session.jobs.task_runner.cancel_task(body["taskName"])
        return jsonify(None)


def _parse_body[Body](schema: type[Body]) -> Body:
    """Return the current request's JSON body, or raise UsageError if it does not match `schema`."""
    if not request.is_json:
        raise UsageError("Invalid request: Content-Type must be application/json.")
    try:
        body = json.loads(request.get_data())
    except ValueError as error:
        raise UsageError(f"Invalid request: body is not valid JSON: {error}.") from None
    validate_json(body, schema, "body")
    return cast(Body, body)
