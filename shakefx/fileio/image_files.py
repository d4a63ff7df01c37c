"""Find the files of an input that consists of images: a directory, a pattern such as frame%05d.png, or one still."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from shakefx.errors import ShakefxError
from shakefx.fileio.suffixes import IMAGE_CODEC_BY_SUFFIX

MAX_IMAGE_COUNT = 1_000_000
# A printf field, or one number sign for each digit.
_PATTERN_NAME = re.compile(r"(?P<prefix>.*?)(?:%0?(?P<width>\d?)d|(?P<signs>#{2,}))(?P<ending>.*)", re.DOTALL)
_NUMBERED_NAME = re.compile(r"(?P<prefix>.*?)(?P<digits>[0-9]+)(?P<ending>[^0-9]*)", re.DOTALL)


class FilePattern(NamedTuple):
    """The names of a sequence: a number of at least `width` digits between `prefix` and `ending`."""

    directory: Path
    prefix: str
    width: int
    ending: str

    @classmethod
    def try_parse(cls, path: Path) -> FilePattern | None:
        match = _PATTERN_NAME.fullmatch(path.name)
        if not match or not has_image_suffix(path):
            return None
        return cls(path.parent, match["prefix"], len(match["signs"] or "") or int(match["width"] or 1), match["ending"])

    def get_path(self, number: int) -> Path:
        return self.directory / f"{self.prefix}{number:0{self.width}}{self.ending}"

    def list_files(self) -> list[NumberedFile]:
        """Return the files that exist, in numerical order, with any number of digits."""
        name_pattern = re.compile(f"{re.escape(self.prefix)}([0-9]+){re.escape(self.ending)}")
        matches = filter(None, map(name_pattern.fullmatch, _list_names(self.directory)))
        return sorted(NumberedFile(int(match[1]), self.directory / match[0]) for match in matches)

    def __str__(self) -> str:
        return str(self.directory / f"{self.prefix}%0{self.width}d{self.ending}")


class NumberedFile(NamedTuple):
    number: int
    path: Path


def has_image_suffix(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_CODEC_BY_SUFFIX


def get_sequence_directory(path: Path) -> Path | None:
    """Return the directory of the sequence that `path` names, or None if it names one file."""
    if path.is_dir():
        return path
    return path.parent if FilePattern.try_parse(path) and not path.exists() else None


def is_image_input(path: Path) -> bool:
    return has_image_suffix(path) or path.is_dir()


def find_sequence_patterns(directory: Path) -> list[FilePattern]:
    """Return the pattern of each group of several numbered images. A single one, such as logo2.png, is no sequence."""
    widths_by_affixes = defaultdict[tuple[str, str], list[int]](list)
    for name in _list_names(directory):
        if has_image_suffix(Path(name)) and (match := _NUMBERED_NAME.fullmatch(name)):
            widths_by_affixes[match["prefix"], match["ending"]].append(len(match["digits"]))
    return [
        FilePattern(directory, prefix, min(widths), ending)
        for (prefix, ending), widths in sorted(widths_by_affixes.items())
        if len(widths) > 1
    ]


def list_image_files(path: Path) -> list[NumberedFile]:
    """Return the frames of the input `path`. Raise ShakefxError unless they are one sequence without gaps."""
    if not get_sequence_directory(path):
        return [NumberedFile(0, path)]
    pattern = None if path.is_dir() else FilePattern.try_parse(path)
    files = (pattern or _choose_pattern(path)).list_files()
    if not files:
        raise ShakefxError(f"No file matches {path}.")
    if len(files) > MAX_IMAGE_COUNT:
        raise ShakefxError(f"{path} has {len(files):,} images, over the limit of {MAX_IMAGE_COUNT:,}. Split it.")
    _check_numbers(files)
    return files


def _choose_pattern(directory: Path) -> FilePattern:
    patterns = find_sequence_patterns(directory)
    if not patterns:
        raise ShakefxError(
            f"{directory} is a directory without numbered PNG, JPEG, TIFF or EXR images.",
            hint="For a directory of videos, run 'shakefx batch'.",
        )
    if len(patterns) > 1:
        names = " and ".join(map(str, patterns[:4]))
        raise ShakefxError(f"{directory} has {len(patterns)} image sequences: {names}. Give one of these patterns.")
    return patterns[0]


def _check_numbers(files: Sequence[NumberedFile]) -> None:
    for earlier, later in pairwise(files):
        if later.number == earlier.number:
            raise ShakefxError(f"{earlier.path} and {later.path.name} are both frame {later.number}. Remove one.")
        if later.number > earlier.number + 1:
            raise ShakefxError(
                f"Frame {earlier.number + 1} is missing between {earlier.path} and {later.path.name}. "
                "Render it again, or renumber the files."
            )


def _list_names(directory: Path) -> list[str]:
    """Omit hidden files, such as those that macOS writes beside each file on a foreign disk."""
    if not directory.is_dir():
        return []
    with os.scandir(directory) as entries:
        return [entry.name for entry in entries if not entry.name.startswith(".") and entry.is_file()]
