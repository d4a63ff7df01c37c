"""Persist a video's editor state between runs: the server's address, the saved flags, and each tab's autosave."""

import json
import os
import re
import secrets
import time
from contextlib import suppress
from pathlib import Path

import platformdirs

from shakefx.editor import JsonObject
from shakefx.errors import ShakefxError, UsageError
from shakefx.fileio.atomic_write import write_bytes_atomically
from shakefx.fileio.fingerprint import compute_digest
from shakefx.formatting import quote_user_text

_DIRECTORY_NAME_LENGTH = 24
_ADDRESS_FILE_NAME = "address"
_FLAGS_FILE_NAME = "flags"
_POLL_TIMEOUT_SECONDS = 3
_TOKEN_SIZE_BYTES = 18
_TAB_ID_PATTERN = re.compile(r"[\w-]{1,64}")
_AUTOSAVE_KEYS = {"work", "saved"}  # autosave-merge.js describes them


class StateStore:
    """One video's subdirectory of the user's state directory."""

    def __init__(self, video_path: Path) -> None:
        directory_name = compute_digest(os.path.realpath(video_path))[:_DIRECTORY_NAME_LENGTH]
        self._directory = platformdirs.user_state_path("shakefx", appauthor=False) / directory_name
        self._poll_times: dict[str, tuple[float, float]] = {}  # the first and the last of each tab

    def load_address(self) -> tuple[int, str]:
        """Return the previous run's port and token, with which an open tab reconnects, or else 0 and a new token."""
        address = _read_json(self._directory / _ADDRESS_FILE_NAME)
        port = address.get("port")
        token = address.get("token")
        if not isinstance(port, int):
            port = 0
        if not isinstance(token, str):
            token = secrets.token_urlsafe(_TOKEN_SIZE_BYTES)
        return port, token

    def store_address(self, port: int, token: str) -> None:
        self._write_json(self._directory / _ADDRESS_FILE_NAME, {"port": port, "token": token})

    def store_autosave(self, tab_id: str, autosave: JsonObject | None) -> bool:
        """Write a tab's autosave, or delete it if `autosave` is None. Return False if it cannot be written."""
        path = self._get_autosave_path(tab_id)
        if autosave is not None:
            return self._write_json(path, autosave)
        with suppress(OSError):
            path.unlink()
        return True

    def list_autosave_ids(self) -> list[str]:
        return [path.stem for path in self._directory.glob("*.json") if _TAB_ID_PATTERN.fullmatch(path.stem)]

    def load_autosave(self, tab_id: str) -> JsonObject | None:
        """Return a tab's autosave with its ID and the file's modification time, or None if it has no valid one."""
        path = self._get_autosave_path(tab_id)
        autosave = _read_json(path)
        with suppress(OSError):
            if autosave.keys() >= _AUTOSAVE_KEYS:
                return autosave | {"tabId": tab_id, "mtimeSeconds": path.stat().st_mtime}
        return None

    def poll_autosave(self, tab_id: str) -> bool:
        """Record that a tab is open, and return whether it has an autosave."""
        has_autosave = self._get_autosave_path(tab_id).is_file()
        now = time.monotonic()
        first_time, _ = self._poll_times.get(tab_id, (now, now))
        self._poll_times[tab_id] = first_time, now
        return has_autosave

    def discard_autosave(self, tab_id: str, owner_id: str) -> None:
        """Delete the autosave of the tab `owner_id`, unless that is still open beside the tab `tab_id`."""
        first_time, _ = self._poll_times.get(tab_id, (0, 0))
        _, owner_last_time = self._poll_times.get(owner_id, (0, 0))
        if owner_last_time <= max(first_time, time.monotonic() - _POLL_TIMEOUT_SECONDS):
            self.store_autosave(owner_id, None)

    def store_saved_flags(self, description: str) -> None:
        """Remember that the settings file has been saved with these flags, which a restart must not apply again."""
        self._write_json(self._directory / _FLAGS_FILE_NAME, {"flags": description})

    def has_saved_flags(self, description: str) -> bool:
        return _read_json(self._directory / _FLAGS_FILE_NAME).get("flags") == description

    def _get_autosave_path(self, tab_id: str) -> Path:
        if not _TAB_ID_PATTERN.fullmatch(tab_id):
            raise UsageError(
                f"Invalid tab ID {quote_user_text(tab_id)}: expected 1 to 64 letters, digits, hyphens or underscores."
            )
        return self._directory / f"{tab_id}.json"

    def _write_json(self, path: Path, value: JsonObject) -> bool:
        try:
            self._directory.mkdir(0o700, parents=True, exist_ok=True)
            write_bytes_atomically(path, json.dumps(value).encode(), (), overwrite=True)
        except OSError, ShakefxError:
            return False
        return True


def _read_json(path: Path) -> JsonObject:
    """Return the JSON object in a file, or an empty one if the file is missing or invalid."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}
