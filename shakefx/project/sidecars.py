"""Find a video's sidecar files: those in its directory that have its stem, such as clip.csv for clip.mp4."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import ShakefxError
from shakefx.fileio.image_files import get_sequence_directory, list_image_files
from shakefx.fileio.suffixes import READABLE_VIDEO_SUFFIXES, WRITABLE_VIDEO_SUFFIXES

type PathLike = str | os.PathLike[str]

EDITOR_EVENTS_SUFFIX = ".hits.csv"  # the editor saves here if it must not modify the original event file
# These are added to a video's stem to name its outputs.
OUTPUT_SUFFIX = ".shaken"
PREVIEW_SUFFIX = ".preview"

_SETTINGS_SUFFIX = ".toml"
_EVENT_SUFFIXES = (".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".edl", ".fcpxml", ".fcpxmld")
# Project files are often beside a video for other reasons, so they rank below event files.
_PROJECT_SUFFIXES = (".otio", ".beats", ".llc", ".mlt", ".kdenlive", ".xml")
_AUTOSAVE_SUFFIXES = ("-proj.llc",)  # LosslessCut writes this automatically, so it ranks last

_TIMELINE_XML_ROOT_PATTERN = re.compile(rb"<(fcpxml|xmeml|mlt)\b")
_XML_PROBE_BYTES = 65_536


def get_sidecar_path(video: Path, suffix: str) -> Path:
    """An image sequence is named after its directory: shot.csv is beside shot/."""
    if directory := get_sequence_directory(video):
        named_directory = directory.resolve() if directory.name in ("", "..") else directory
        return named_directory.parent / f"{named_directory.name}{suffix}"
    return video.parent / f"{video.stem}{suffix}"


def get_stem(video: Path) -> str:
    """Return the name with which each sidecar file of `video` starts."""
    return get_sidecar_path(video, _SETTINGS_SUFFIX).stem


def is_existing_input(video: Path) -> bool:
    return (get_sequence_directory(video) or video).exists()


def list_sequence_audio_files(video: Path) -> list[Path]:
    """Return the WAV files among the images of a sequence, or else the one that is named after its directory."""
    directory = get_sequence_directory(video)
    if not directory:
        return []
    wav_paths = sorted(directory.glob("[!.]*.wav", case_sensitive=False))
    return wav_paths or _list_existing_sidecars(video, [".wav"])


def get_settings_path(video: Path) -> Path:
    return get_sidecar_path(video, _SETTINGS_SUFFIX)


def get_default_output_path(video: Path, suffix: str = OUTPUT_SUFFIX) -> Path:
    """Return clip.shaken.mov for clip.mov. If the video's container cannot be written, the output is an MP4."""
    extension = video.suffix if video.suffix.lower() in WRITABLE_VIDEO_SUFFIXES and not video.is_dir() else ".mp4"
    return get_sidecar_path(video, suffix + extension)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in READABLE_VIDEO_SUFFIXES


def list_event_files(video: Path) -> list[Path]:
    """Find the video's sidecar event files: the editor's, then those of the highest rank that has any."""
    editor_files = _list_existing_sidecars(video, [EDITOR_EVENTS_SUFFIX])
    for suffixes in (_EVENT_SUFFIXES, _PROJECT_SUFFIXES, _AUTOSAVE_SUFFIXES):
        if sidecars := [path for path in _list_existing_sidecars(video, suffixes) if not _is_unrelated_xml(path)]:
            return editor_files + sidecars
    return editor_files


def _is_unrelated_xml(path: Path) -> bool:
    """Detect XML that is not a timeline, such as the metadata that a camera writes beside each video."""
    if path.suffix.lower() != ".xml":
        return False
    try:
        with path.open("rb") as file:
            header = file.read(_XML_PROBE_BYTES)
    except OSError:
        return False  # the event reader reports the error
    return not _TIMELINE_XML_ROOT_PATTERN.search(header.replace(b"\0", b""))  # UTF-16 pads ASCII with NUL bytes


def _list_existing_sidecars(video: Path, suffixes: Iterable[str]) -> list[Path]:
    """Return at most one file for each of `suffixes`, which may be in lower or upper case."""
    paths = []
    for suffix in suffixes:
        for path in (get_sidecar_path(video, suffix), get_sidecar_path(video, suffix.upper())):
            if path.exists():
                paths.append(path)
                break
    return paths


def is_editor_file(path: Path, video: Path) -> bool:
    """Check whether the editor saves this video's hits at `path`: clip.hits.csv, or clip-2.hits.csv if that exists."""
    pattern = rf"{re.escape(get_stem(video))}(?P<suffix>(?P<number>-\d+)?{re.escape(EDITOR_EVENTS_SUFFIX)})"
    match = re.fullmatch(pattern, path.name, re.IGNORECASE)
    if not match:
        return False
    expected_path = get_sidecar_path(video, match["suffix"])
    if not (path.exists() and expected_path.exists() and path.samefile(expected_path)):
        return False
    return not (match["number"] and find_sidecar_owner(path, video))  # clip-2.hits.csv may belong to clip-2.mp4


def choose_event_file(video: Path) -> tuple[Path, list[str]]:
    """Return the video's event file, and a warning for each newer file that the editor's file takes precedence over."""
    paths = list_event_files(video)
    events_option = OptionName("events")
    if not paths:
        raise ShakefxError(
            t"There is no event file beside {video}. Create {get_sidecar_path(video, '.csv').name}, "
            t"or give {events_option} FILE or {OptionName('hit')} 1.5=0.7.",
            hint="To find the hits automatically, run 'shakefx detect'.",
        )
    chosen_path, *other_paths = paths
    if other_paths and not is_editor_file(chosen_path, video):
        names = " and ".join(path.name for path in paths)
        raise ShakefxError(t"{names} are both beside {video.name}. Choose with {events_option}, or move one.")
    warnings: list[str] = [
        Diagnostic(
            t"{path.name} is newer than {chosen_path.name}, which is used. "
            t"To use it, give {events_option} or delete {chosen_path.name}."
        )
        for path in other_paths
        if get_document_path(path).stat().st_mtime > chosen_path.stat().st_mtime
    ]
    return chosen_path, warnings


def find_sidecar_owner(path: Path, video: Path) -> Path | None:
    """Return the video, `video` or another, for which a file at `path` would be the event file or settings file."""
    for suffix in (EDITOR_EVENTS_SUFFIX, *_EVENT_SUFFIXES, *_PROJECT_SUFFIXES, *_AUTOSAVE_SUFFIXES, _SETTINGS_SUFFIX):
        if path.name.lower().endswith(suffix):
            stem = path.name[: -len(suffix)]
            for video_suffix in (video.suffix, *READABLE_VIDEO_SUFFIXES):
                candidate = path.parent / (stem + video_suffix)
                if candidate.is_file():
                    return candidate
    return None


def get_document_path(path: Path) -> Path:
    """Return the file to read for `path`. A Final Cut Pro bundle (.fcpxmld) is a directory."""
    return path / "Info.fcpxml" if path.suffix.lower() == ".fcpxmld" else path


def get_size_and_mtime(path: Path) -> list[int]:
    """Return values that change when the file does, without reading it. Unlike a tuple, a list survives JSON."""
    statuses = [file.path.stat() for file in list_image_files(path)]  # Any other file counts as one image.
    return [sum(status.st_size for status in statuses), max(status.st_mtime_ns for status in statuses)]
