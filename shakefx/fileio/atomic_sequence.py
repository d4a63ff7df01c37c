"""Write a set of files to a hidden directory and then rename them, so that a failure leaves an older set whole."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError
from shakefx.fileio.atomic_write import check_output_path, translate_write_errors

_STAGING_PREFIX = ".shakefx-frames-"
_BACKUP_SUFFIX = ".old"


def check_output_paths(output_paths: Sequence[Path], inputs: Iterable[Path], overwrite: bool) -> None:
    """Raise what `check_output_path` would for any of `output_paths`, except that their directory may be new."""
    existing_paths = [path for path in output_paths if path.exists()]
    input_identities = {_identify_file(path) for path in inputs if existing_paths and path.exists()}
    for path in existing_paths:
        if _identify_file(path) in input_identities:
            raise ShakefxError(
                t"The output {path} is one of the inputs. Choose another directory with {OptionName('output')}."
            )
    for path in existing_paths:
        check_output_path(path, (), overwrite)


@contextmanager
def atomic_write_all(output_paths: Sequence[Path]) -> Iterator[Path]:
    """Yield a directory in which to write files with the names of `output_paths`, which share one parent."""
    directory = output_paths[0].parent
    is_new_directory = not directory.exists()
    with translate_write_errors(directory):
        directory.mkdir(parents=True, exist_ok=True)
        staging_directory = Path(tempfile.mkdtemp(prefix=_STAGING_PREFIX, dir=directory))
        try:
            yield staging_directory
            _rename_all(staging_directory, output_paths)
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)
            if is_new_directory:
                with suppress(OSError):  # It is empty only after a failure.
                    directory.rmdir()


def _rename_all(staging_directory: Path, output_paths: Sequence[Path]) -> None:
    """Move each staged file to its output path. After an error or an interrupt, restore the older files."""
    try:
        for path in output_paths:
            if path.exists():
                path.rename(staging_directory / (path.name + _BACKUP_SUFFIX))
            (staging_directory / path.name).rename(path)
    except BaseException:
        for path in output_paths:
            backup_path = staging_directory / (path.name + _BACKUP_SUFFIX)
            if backup_path.exists():
                backup_path.replace(path)
            elif not (staging_directory / path.name).exists():
                path.unlink(missing_ok=True)
        raise


def _identify_file(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
