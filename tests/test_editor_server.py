"""The editor's server: access control, request validation, messages, tab state and shutdown."""

import contextlib
import json
import subprocess
import sys
import time

import pytest
from editor_client import EditorClient, make_edit_state, make_hit, start_editor
from helpers import make_clip

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.editor.messages import format_message
from shakefx.errors import UsageError

# Runs the command line, and raises SIGINT while its first connection is passed to a thread, as on a slow machine.
INTERRUPTED_SERVER_SCRIPT = """
import signal, socketserver, time
from shakefx.cli.main import main
from shakefx.editor.session import Session

def interrupt_after(method):
    def call_method(*arguments):
        method(*arguments)
        signal.raise_signal(signal.SIGINT)
    return call_method

def add_delay(method, seconds):
    def call_method(*arguments):
        time.sleep(seconds)
        method(*arguments)
    return call_method

socketserver.ThreadingMixIn.process_request = interrupt_after(socketserver.ThreadingMixIn.process_request)
socketserver.BaseServer.finish_request = add_delay(socketserver.BaseServer.finish_request, 0.1)
Session.close = add_delay(Session.close, 0.3)  # so that the process outlives the request
main()
"""


@pytest.fixture
def client(clip):
    with start_editor(clip) as client:
        yield client


def wait_for_task(client, task_name):
    while "progress" in (status := client.post_action("get-status", tabId="a")["tasks"][task_name]):
        time.sleep(0.02)
    return status


def test_server_accepts_only_requests_from_its_own_page(client):
    origin = client.url.rsplit("/", 2)[0]
    assert client.send_request().status == 200
    assert client.send_request("api/get-session-info", "{}", Origin=origin).status == 200
    assert client.send_request("video", Range="bytes=4-7") == (206, b"ftyp")
    for path in ("/", "/video", "/wrong/", "/wrong/video"):
        assert client.send_request(path).status == 403
    for headers in ({"Host": "other.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}):
        assert client.send_request("video", **headers).status == 403
        assert client.send_request("api/get-session-info", "{}", **headers).status == 403
    for path in ("clip.mp4", "../server.py", "..%2fserver.py", "static/main.js"):
        assert client.send_request(path).status == 404


def test_malformed_request_body_gets_status_400_and_names_the_value(client):
    valid_body = {"tabId": "a", "frameIndex": 0, "editState": make_edit_state()}
    changes_by_expected_error = {
        "body has the unknown key 'frame'": {"frame": 0},
        "body.frameIndex must be an integer, but is a boolean": {"frameIndex": True},
        "body.editState lacks the key 'preset'": {"editState": {}},
        "body.editState.hits[0].row.trauma must be a string": {"editState": make_edit_state(make_hit(3, trauma=1))},
        "options.decay must be a string or an array, but is null": {"editState": make_edit_state(decay=None)},
        "Unknown setting 'decai'. Did you mean 'decay'?": {"editState": make_edit_state(decai="1")},
        "Frame 90 is out of range: expected 0 to 89": {"frameIndex": 90},
    }
    bodies_by_expected_error = {"body is not valid JSON": "{", "body must be an object, but is an array": "[]"}
    for expected_error, changes in changes_by_expected_error.items():
        bodies_by_expected_error[expected_error] = json.dumps(valid_body | changes)

    assert client.send_request("api/update-tab", json.dumps(valid_body)).status == 200
    for expected_error, body in bodies_by_expected_error.items():
        response = client.send_request("api/update-tab", body)
        assert response.status == 400
        assert expected_error in json.loads(response.body)["error"]


def test_format_message_replaces_option_names_and_leaves_plain_text_unchanged():
    assert format_message(UsageError(t"Reduce {OptionName('max-offset')}.")) == "Reduce Max offset."
    assert format_message(Diagnostic("Cannot read --a.csv.", hint="Check it.")) == "Cannot read --a.csv. Check it."
    assert format_message("Cannot read --a.csv.") == "Cannot read --a.csv."


def test_messages_name_controls_instead_of_flags_and_commands(tmp_path):
    static_silent_video = make_clip(tmp_path / "clip.mp4")
    edit_state = make_edit_state(make_hit(3, flash="0.5"))
    with start_editor(static_silent_video) as client:
        setting_errors = client.update_tab(make_edit_state(decay="x", crop="0,0,999,999"))["errors"]
        client.post_action("detect-hud", tabId="a", frameIndex=0)
        (hud_warning,) = wait_for_task(client, "hud")["result"]["warnings"]
        client.post_action("detect-hits", tabId="a", detectionSource="sound")
        audio_error = wait_for_task(client, "hits")["error"]
        export_result = client.post_action("export-keyframes", editState=edit_state, program="blender", overwrite=False)

    setting_messages = [error["message"] for error in setting_errors]
    assert [error["field"] for error in setting_errors] == ["decay", "crop"]
    assert setting_messages[0].startswith("Decay")
    assert hud_warning.endswith("Mark it with Draw HUD box.")
    assert audio_error.endswith("Suggest hits from the picture instead.")
    assert "Use Render to get all effects." in export_result["message"]
    for message in (*setting_messages, hud_warning, audio_error, export_result["message"]):
        assert "--" not in message
        assert "'shakefx " not in message


def test_each_tab_renders_its_own_edit_state(client):
    client.update_tab(make_edit_state(make_hit(3, trauma="1")), "a", source_index=3)
    shaken_still = client.send_request("still/a/3/180")
    client.update_tab(make_edit_state(), "b", source_index=3)
    assert client.send_request("still/a/3/180") == shaken_still
    assert client.send_request("still/b/3/180") != shaken_still


def test_interrupt_during_a_request_prints_no_traceback(clip):
    command = [sys.executable, "-c", INTERRUPTED_SERVER_SCRIPT, "edit", "--no-open", clip]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        with contextlib.suppress(ConnectionError):
            EditorClient(process.stdout.readline().strip()).send_request()
        _, stderr = process.communicate()
    assert stderr == "Press Ctrl-C to stop the editor, which is at:\n"
    assert process.returncode == 0
