"""Record which outputs in a directory a batch wrote, and from which inputs, so that a later batch can skip them."""

import hashlib
import json
import os
import tempfile
from pathlib import Path

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError
from shakefx.fileio.atomic_write import write_bytes_atomically
from shakefx.fileio.fingerprint import compute_content_fingerprint, compute_digest
from shakefx.fileio.text import read_limited_file
from shakefx.project.project import Project, Timeline
from shakefx.project.sidecars import get_document_path, get_size_and_mtime, is_video
from shakefx.settings.encoding import Encoding
from shakefx.settings.input_options import InputOptions
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.presets import is_explicit_kind, load_settings

_MANIFEST_NAME = ".shakefx-batch.json"
_MANIFEST_VERSION = 1


def compute_recipe_digest(project: Project) -> str:
    """Hash every input and option that determines the project's output."""
    timeline = project.timeline
    settings = project.settings
    file_identities = [_identify_file(get_document_path(path)) for path in (*timeline.files, *settings.file_paths)]
    file_identities += map(get_size_and_mtime, filter(Path.is_file, project.audio_paths))
    groups_with_defaults = [
        (settings, load_settings()),
        (timeline, Timeline()),
        (project.encoding, Encoding()),
        (project.output_options, OutputOptions()),
        (project.input_options, InputOptions()),
    ]
    # Defaults are omitted, so that an option added in a later release does not invalidate existing outputs.
    non_default_options = {
        name: getattr(group, name)
        for group, defaults in groups_with_defaults
        for name in group.get_option_specs()
        if getattr(group, name) != getattr(defaults, name)
    }
    if settings.sections:
        non_default_options["sections"] = [
            (section.spec.start, section.spec.end, section.settings) for section in settings.sections
        ]
    # A built-in kind that is newer than the manifest's format is omitted for the same reason.
    kinds = {name: fields for name, fields in settings.kinds.items() if not is_explicit_kind(name, fields)}
    return compute_digest(get_size_and_mtime(project.video), file_identities, timeline.hits, kinds, non_default_options)


def compute_source_fingerprint(project: Project) -> str:
    """Hash the content of the videos that `compute_recipe_digest` identifies only by size and mtime."""
    videos = [project.video, *filter(is_video, project.timeline.files)]
    return compute_digest(*map(compute_content_fingerprint, videos))


def _identify_file(path: Path) -> object:
    """Return the size and mtime of a video, or the hash of any other file."""
    if is_video(path) and path.is_file():
        return get_size_and_mtime(path)
    return hashlib.sha256(read_limited_file(path)).hexdigest()


class BatchManifest:
    """The manifest of one output directory, which has an entry for each output."""

    def __init__(self, directory: Path) -> None:
        self._directory = Path(os.path.realpath(directory))
        self._path = directory / _MANIFEST_NAME
        self._entries = self._read_entries()

    def has_entry(self, output: Path) -> bool:
        return self._to_key(output) in self._entries

    def has_written(self, output: Path, video: Path) -> bool:
        """Return whether a batch wrote `output` from `video`, and it has not been modified since."""
        return self._get_valid_entry(output).get("video") == self._to_key(video)

    def is_current(self, output: Path, project: Project) -> bool:
        """Return whether `output` is up to date. An entry without a fingerprint is compared by its recipe alone."""
        entry = self._get_valid_entry(output)
        if entry.get("recipe") != compute_recipe_digest(project):
            return False
        return "fingerprint" not in entry or entry["fingerprint"] == compute_source_fingerprint(project)

    def has_fingerprint(self, output: Path) -> bool:
        return "fingerprint" in self._get_valid_entry(output)

    def add_entry(self, output: Path, video: Path, recipe: str, fingerprint: str) -> None:
        """Save an entry for `output`, with the results of `compute_recipe_digest` and `compute_source_fingerprint`."""
        from filelock import FileLock  # slow to import

        entry: dict[str, object] = {
            "video": self._to_key(video),
            "recipe": recipe,
            "fingerprint": fingerprint,
            "stamp": get_size_and_mtime(output),
        }
        # Other threads and other batches may write to the same directory.
        lock_name = f"shakefx-{compute_digest(self._directory, Path.home())[:16]}.lock"
        with FileLock(Path(tempfile.gettempdir()) / lock_name):
            self._entries = self._read_entries() | {self._to_key(output): entry}
            text = json.dumps({"version": _MANIFEST_VERSION, "outputs": self._entries}, indent=1)
            write_bytes_atomically(self._path, text.encode(), (), overwrite=True)

    def _get_valid_entry(self, output: Path) -> dict[str, object]:
        """Return the entry for `output`, or an empty one if the file is missing or was modified."""
        entry = self._entries.get(self._to_key(output), {})
        return entry if output.is_file() and entry.get("stamp") == get_size_and_mtime(output) else {}

    def _to_key(self, path: Path) -> str:
        """Return `path` relative to the output directory if both are on one drive, so that they can be moved."""
        path = Path(os.path.realpath(path))
        if path.anchor == self._directory.anchor:
            path = Path(os.path.relpath(path, self._directory))
        return path.as_posix()

    def _read_entries(self) -> dict[str, dict[str, object]]:
        if not self._path.exists():
            return {}
        try:
            manifest = json.loads(self._path.read_bytes())
            if manifest["version"] > _MANIFEST_VERSION:
                raise ShakefxError(
                    t"{self._path} is from a newer shakefx. Upgrade, or use another {OptionName('out-dir')}."
                )
            return {str(key): dict(entry) for key, entry in manifest["outputs"].items()}
        except ValueError, KeyError, TypeError, AttributeError:
            raise ShakefxError(
                t"{self._path} is damaged. Delete it, and add {OptionName('overwrite')} to render the outputs again."
            ) from None
