"""An HTTP client that sends the editor's server the same requests as its page."""

import http.client
import json
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

import shakefx
from shakefx.editor.server import serve_editor


class HttpResponse(NamedTuple):
    status: int
    body: bytes


class EditorClient:
    def __init__(self, url):
        self.url = url

    def send_request(self, path="", body=None, **headers):
        """Send a POST if there is a `body`, and otherwise a GET. A relative `path` is appended to the editor's URL."""
        url = urlsplit(self.url)
        method = "GET" if body is None else "POST"
        absolute_path = path if path.startswith("/") else url.path + path
        with closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.request(method, absolute_path, body, {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            return HttpResponse(response.status, response.read())

    def post_action(self, action, **body):
        return json.loads(self.send_request(f"api/{action}", json.dumps(body)).body)

    def get_session_info(self):
        return self.post_action("get-session-info")

    def get_saved_state(self):
        return self.get_session_info()["work"]

    def update_tab(self, edit_state, tab_id="a", source_index=0):
        return self.post_action("update-tab", tabId=tab_id, editState=edit_state, frameIndex=source_index)

    def save_files(self, edit_state=None, as_copy=False):
        """Save `edit_state`, or else the unedited state, at the current revision."""
        session_info = self.get_session_info()
        edit_state = edit_state or session_info["work"]
        return self.post_action("save-files", editState=edit_state, revision=session_info["revision"], asCopy=as_copy)


@contextmanager
def start_editor(video_path, **options):
    """Yield a client of a server in this process, which starts faster than `shakefx edit`."""
    with serve_editor(video_path, shakefx.Timeline(), shakefx.load_settings(**options)) as url:
        yield EditorClient(url)


def make_hit(source_index, **row):
    return {"id": 1000 + source_index, "frame": source_index, "row": row}


def make_edit_state(*hits, preset="", **options):
    return {"hits": list(hits), "preset": preset, "options": options, "sections": None}
