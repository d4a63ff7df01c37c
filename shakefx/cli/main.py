"""Set up the process, run a command, and convert its errors to exit codes."""

import contextlib
import ctypes
import gc
import io
import json
import os
import sys
from pathlib import Path
from typing import NoReturn

import click
import cloup

from shakefx.cli import options
from shakefx.cli.apply import run_apply
from shakefx.cli.batch import run_batch
from shakefx.cli.detect import run_detect
from shakefx.cli.edit import run_edit
from shakefx.cli.export import run_export
from shakefx.cli.interrupts import ignore_interrupts, install_interrupt_handlers
from shakefx.cli.output import print_stderr
from shakefx.cli.presets import run_presets
from shakefx.cli.preview import run_preview
from shakefx.cli.track import run_track
from shakefx.concurrency import translate_thread_errors
from shakefx.errors import ShakefxError, UsageError

# By default, idle threads of these libraries busy-wait on cores that the decoder and the encoder need.
THREAD_POOL_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN": "0",
    "OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER": "0",
}
_MALLOC_OPTIONS = {  # by the parameter numbers of glibc's malloc.h
    -8: 1,  # M_ARENA_MAX
    -3: 4_000_000,  # M_MMAP_THRESHOLD: above a 1080p frame, and below an array for each frame of a long video
    -1: 32_000_000,  # M_TRIM_THRESHOLD
}
_EXIT_FAILURE = 1
_EXIT_USAGE = 2
_EXIT_INTERRUPTED = 130
_STDOUT_DESCRIPTOR = 1


@cloup.group(
    cls=cloup.Group,
    commands=[run_apply, run_preview, run_batch, run_export, run_track, run_detect, run_edit, run_presets],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=options.TRAUMA_HELP,
)
@options.version
def shakefx() -> None:
    """Add game-camera shake to a video from a timeline of hits.

    \b
    Examples:
      shakefx apply clip.mp4 --events hits.csv
      shakefx preview clip.mp4 --hit 1.5=explosion --open
      shakefx detect clips/ && shakefx batch clips/ --out-dir out/
    """


def main() -> NoReturn:
    gc.set_threshold(100_000)  # importing creates many objects and no garbage
    for name, value in THREAD_POOL_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    _configure_malloc()
    _prepare_standard_streams()
    install_interrupt_handlers()
    exit_code = run_cli(sys.argv[1:])
    ignore_interrupts()  # the job is over, and an exception during shutdown would print a traceback
    gc.freeze()  # a last collection would add 40 ms to every command
    sys.exit(exit_code)


def run_cli(arguments: list[str]) -> int:
    """Run the command in `arguments`, print any error, and return the exit code."""
    try:
        with translate_thread_errors():
            exit_code = shakefx.main(arguments, "shakefx", standalone_mode=False, windows_expand_args=False)
        sys.stdout.flush()
    except click.ClickException as error:
        with contextlib.suppress(OSError):
            error.show()
        _print_json_error(error.format_message(), arguments)
        return error.exit_code
    except click.Abort, KeyboardInterrupt:
        return report_interrupt(arguments)
    except ShakefxError as error:
        _print_error(str(error), arguments)
        return _EXIT_USAGE if isinstance(error, UsageError) else _EXIT_FAILURE
    except MemoryError:
        _print_error("There is not enough memory. Close other programs, or use a smaller video.", arguments)
        return _EXIT_FAILURE
    except OSError as error:
        _print_os_error(error, arguments)
        return _EXIT_FAILURE
    return exit_code or 0


def report_interrupt(arguments: list[str]) -> int:
    """Print that the command was interrupted, and return the exit code."""
    message = "Interrupted. No unfinished file was left."
    print_stderr(message)
    _print_json_error(message, arguments)
    return _EXIT_INTERRUPTED


def _print_os_error(error: OSError, arguments: list[str]) -> None:
    try:
        _print_error(str(error), arguments)
        sys.stdout.flush()
    except OSError:  # stdout itself is unwritable, and Python would report that again when it flushes on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT_DESCRIPTOR)


def _print_error(message: str, arguments: list[str]) -> None:
    print_stderr(f"Error: {message}")
    _print_json_error(message, arguments)


def _print_json_error(message: str, arguments: list[str]) -> None:
    if "--json" in arguments:  # the error may be that they could not be parsed
        click.echo(json.dumps({"error": message}))


def _configure_malloc() -> None:
    """Make glibc return freed memory, which is otherwise a third of the total for a long video."""
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError):  # musl has no mallopt
            for parameter, value in _MALLOC_OPTIONS.items():
                ctypes.CDLL(None).mallopt(parameter, value)


def _prepare_standard_streams() -> None:
    """Escape unencodable output, and open the null device for each closed stream.

    Otherwise the next file to be opened would get the closed stream's descriptor.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
