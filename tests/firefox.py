"""Play videos in headless Firefox, through a page on localhost that posts back what it displayed."""

import json
import os
import shutil
import subprocess
import threading
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import SimpleQueue

import psutil

TIMEOUT_SECONDS = 240  # reached only if Firefox hangs or crashes
DISABLED_PREFERENCES = (
    "app.normandy.enabled",
    "app.update.auto",
    "app.update.checkInstallTime",
    "browser.aboutwelcome.enabled",
    "browser.newtabpage.enabled",
    "browser.newtab.preload",
    "browser.preonboarding.enabled",
    "browser.region.update.enabled",
    "browser.safebrowsing.blockedURIs.enabled",
    "browser.safebrowsing.downloads.enabled",
    "browser.safebrowsing.malware.enabled",
    "browser.safebrowsing.phishing.enabled",
    "browser.search.update",
    "browser.shell.checkDefaultBrowser",
    "browser.topsites.contile.enabled",
    "datareporting.healthreport.uploadEnabled",
    "datareporting.policy.dataSubmissionEnabled",
    "datareporting.usage.uploadEnabled",
    "dom.push.connection.enabled",
    "extensions.getAddons.cache.enabled",
    "extensions.systemAddon.update.enabled",
    "extensions.update.enabled",
    "media.gmp-manager.updateEnabled",
    "media.suspend-background-video.enabled",
    "network.captive-portal-service.enabled",
    "network.connectivity-service.enabled",
    "network.proxy.allow_bypass",
    "network.proxy.failover_direct",
)


class PlayerRequestHandler(SimpleHTTPRequestHandler):
    def do_POST(self):
        if self.path != "/results":
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(HTTPStatus.NO_CONTENT)
        self.end_headers()
        self.server.results.put(json.loads(body))


def write_firefox_profile(profile_directory, port):
    """Disable background networking. The test's server is also the proxy, so any remaining request ends there."""
    preferences = dict.fromkeys(DISABLED_PREFERENCES, False) | {
        "app.update.timerFirstInterval": 10_000 * TIMEOUT_SECONDS,  # in milliseconds; starts every periodic check
        "browser.region.network.url": "",
        "browser.startup.homepage_override.mstone": "ignore",
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        "media.autoplay.default": 0,  # allowed
        "media.gmp-manager.url": "data:,",
        "network.dns.disablePrefetch": True,
        "network.trr.mode": 5,  # no DNS over HTTPS
        "network.proxy.type": 1,  # manual
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": port,
    }
    profile_directory.mkdir()
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile_directory / "user.js").write_text("".join(lines), encoding="utf-8")


def kill_process_tree(process):
    """Kill `process` and its descendants. Some distributions start Firefox from a script that forwards no signal."""
    for descendant in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            descendant.kill()
    process.kill()
    process.wait()


def play_in_firefox(executable, directory, file_names, fps, frame_indices):
    """Play each file of `directory` in `file_names` to its end, then seek to each of `frame_indices`.

    Return a dictionary for each file name: "error" is a message or None, and "screenshots" holds base64 PNGs.
    """
    shutil.copy(Path(__file__).with_name("firefox_player.html"), directory / "index.html")
    job = {"names": file_names, "fps": fps, "frameIndices": frame_indices}
    (directory / "job.json").write_text(json.dumps(job), encoding="utf-8")
    profile_directory = directory / "profile"
    # Release builds ignore services.settings.server without the second variable.
    environment = os.environ | {"HOME": str(profile_directory), "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(PlayerRequestHandler, directory=directory)) as server:
        server.results = SimpleQueue()
        write_firefox_profile(profile_directory, server.server_port)
        url = f"http://127.0.0.1:{server.server_port}/"
        command = [executable, "--headless", "--no-remote", "--profile", profile_directory, url]
        process = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            return server.results.get(timeout=TIMEOUT_SECONDS)
        finally:
            kill_process_tree(process)
            server.shutdown()
