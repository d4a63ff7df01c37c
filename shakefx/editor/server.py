"""The editor's HTTP server. It listens on the loopback interface, and accepts only requests from its own page."""

import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from flask import Flask, Response, abort, jsonify, request
from werkzeug.serving import make_server

from shakefx.diagnostics import OptionName
from shakefx.editor.messages import format_message
from shakefx.editor.routes import create_blueprint
from shakefx.editor.session import Session
from shakefx.errors import ShakefxError
from shakefx.project.project import Timeline
from shakefx.settings.input_options import InputOptions
from shakefx.settings.shake_settings import Settings

_HOST = "127.0.0.1"
_SHUTDOWN_POLL_SECONDS = 0.1
_MAX_REQUEST_BYTES = 50_000_000
_FORBIDDEN_MESSAGE = "This is not the URL of the running editor. Open the URL that 'shakefx edit' printed."
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",  # the URL contains the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@contextmanager
def serve_editor(
    video: Path, timeline: Timeline, settings: Settings, input_options: InputOptions | None = None, port: int = 0
) -> Iterator[str]:
    """Run the server until the `with` block exits, and yield the page's URL.

    If `port` is 0, the server uses the port of this video's previous run if that is free, and otherwise any free one.
    """
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    with closing(Session(video, timeline, settings, input_options)) as session:
        previous_port, token = session.state_store.load_address()
        with _create_listening_socket(port, previous_port) as listening_socket:
            _, port = listening_socket.getsockname()
            session.state_store.store_address(port, token)
            app = _create_app(session, port, token)
            app.logger.disabled = False
            with make_server(_HOST, port, app, threaded=True, fd=listening_socket.fileno()) as server:
                # On the main thread, Ctrl-C could close a connection that was just passed to a request thread.
                threading.Thread(target=server.serve_forever, args=[_SHUTDOWN_POLL_SECONDS], daemon=True).start()
                try:
                    yield f"http://{_HOST}:{port}/{token}/"
                finally:
                    server.shutdown()
            app.logger.disabled = True  # a request that is still in progress fails when the process exits


def _create_listening_socket(requested_port: int, previous_port: int) -> socket.socket:
    if previous_port and not requested_port:
        with suppress(OSError, OverflowError):
            return socket.create_server((_HOST, previous_port))
    try:
        return socket.create_server((_HOST, requested_port))
    except OSError as error:
        raise ShakefxError(
            t"Cannot use port {requested_port}: {error.strerror}. Choose another with {OptionName('port')}."
        ) from None


def _create_app(session: Session, port: int, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    allowed_hosts = {f"{host_name}:{port}" for host_name in (_HOST, "localhost")}

    @app.before_request
    def authorize_request() -> None:
        host = request.headers.get("Host")
        is_same_origin = request.headers.get("Origin") in (None, f"http://{host}")
        request_token = request.path.split("/")[1]
        has_valid_token = secrets.compare_digest(request_token.encode(), token.encode())
        if not (host in allowed_hosts and is_same_origin and has_valid_token):
            abort(403, _FORBIDDEN_MESSAGE)

    @app.after_request
    def add_security_headers(response: Response) -> Response:
        response.headers.update(_SECURITY_HEADERS)
        return response

    @app.errorhandler(ShakefxError)
    def handle_error(error: ShakefxError) -> tuple[Response, int]:
        return jsonify(error=format_message(error), code=error.diagnostic.code), 400

    app.register_blueprint(create_blueprint(session), url_prefix=f"/{token}")
    return app
