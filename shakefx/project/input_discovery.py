"""Expand files, directories and globs into a list of videos. Windows shells do not expand globs."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from shakefx.errors import ShakefxError
from shakefx.fileio.image_files import find_sequence_patterns
from shakefx.project.batch_manifest import BatchManifest
from shakefx.project.sidecars import (
    OUTPUT_SUFFIX,
    PREVIEW_SUFFIX,
    PathLike,
    get_settings_path,
    get_stem,
    is_video,
    list_event_files,
)

_SEQUENCE_OUTPUT_SUFFIX = ".mp4"
_WILDCARD_PATTERN = re.compile(r"[*?[]")


class InputVideo(NamedTuple):
    path: Path
    relative_path: Path  # to the directory that was searched


def find_videos(inputs: PathLike | Iterable[PathLike], includes_all_sequences: bool = False) -> list[InputVideo]:
    """List the videos and image sequences in `inputs`, without duplicates, hidden files or earlier outputs.

    A single file is always included. So is a missing file, whose job reports the error. A directory of numbered
    images may hold screenshots, so it counts only with `includes_all_sequences`, with a sidecar file, or if the
    search finds no video.
    """
    load_manifest = cache(BatchManifest)

    def is_earlier_output(path: Path) -> bool:
        if path.stem.endswith((OUTPUT_SUFFIX, PREVIEW_SUFFIX)):
            return True
        return any(load_manifest(directory).has_entry(path) for directory in Path(os.path.realpath(path)).parents)

    input_paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    videos_by_real_path: dict[str, InputVideo] = {}
    for input_path in input_paths:
        if input_path.is_dir() or _is_glob(input_path):
            for video in _search_for_videos(input_path, includes_all_sequences):
                if not is_earlier_output(video.path):
                    videos_by_real_path.setdefault(os.path.realpath(video.path), video)
        # Several files may be the shell's expansion of a glob, which also matches earlier outputs.
        elif len(input_paths) == 1 or not is_earlier_output(input_path):
            video = InputVideo(input_path, Path(get_stem(input_path) + input_path.suffix))
            videos_by_real_path.setdefault(os.path.realpath(input_path), video)
    if not videos_by_real_path:
        raise ShakefxError(f"There are no videos in {', '.join(map(str, input_paths))}.")
    return list(videos_by_real_path.values())


def _is_glob(path: Path) -> bool:
    return not path.exists() and _WILDCARD_PATTERN.search(str(path)) is not None


def _search_for_videos(directory_or_glob: Path, includes_all_sequences: bool) -> list[InputVideo]:
    if directory_or_glob.is_dir():
        root = directory_or_glob
        paths = [root, *root.rglob("*")]
    else:
        root = Path(*takewhile(lambda part: not _WILDCARD_PATTERN.search(part), directory_or_glob.parts))
        paths = [Path(match) for match in glob.glob(str(directory_or_glob), recursive=True)]  # noqa: PTH207
    videos = []
    sequences = []
    for path in sorted(paths):
        relative_path = path.relative_to(root)
        if any(part.startswith(".") for part in relative_path.parts):
            continue
        if is_video(path) and path.is_file():
            videos.append(InputVideo(path, relative_path))
        elif path.is_dir() and find_sequence_patterns(path):
            sequences.append(InputVideo(path, relative_path.parent / f"{get_stem(path)}{_SEQUENCE_OUTPUT_SUFFIX}"))
    if videos and not includes_all_sequences:
        sequences = [item for item in sequences if list_event_files(item.path) or get_settings_path(item.path).exists()]
    return sorted([*videos, *sequences])


def choose_output_paths(videos: Sequence[InputVideo]) -> list[Path]:
    """Return each video's path relative to the output directory. Paths that collide get their parent directories."""
    output_paths = [video.relative_path for video in videos]
    indices_by_name = defaultdict[str, list[int]](list)
    for index, path in enumerate(output_paths):
        indices_by_name[str(path).lower()].append(index)
    for indices in indices_by_name.values():
        if len(indices) > 1:
            unique_paths = _strip_common_directory([videos[index].path.resolve() for index in indices])
            for index, path in zip(indices, unique_paths, strict=True):
                output_paths[index] = path
    return output_paths


def _strip_common_directory(absolute_paths: Sequence[Path]) -> list[Path]:
    """Make the paths relative. If they are on several drives, each drive's name becomes a directory."""
    if len({path.anchor for path in absolute_paths}) > 1:
        return [Path(path.drive.strip(":\\"), *path.parts[1:]) for path in absolute_paths]
    common_directory = os.path.commonpath([path.parent for path in absolute_paths])
    return [path.relative_to(common_directory) for path in absolute_paths]
