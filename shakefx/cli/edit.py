import contextlib
import time
from typing import Any

import cloup

from shakefx.cli import options
from shakefx.cli.command import Command
from shakefx.cli.output import print_stderr, print_stdout
from shakefx.concurrency import POLL_SECONDS
from shakefx.errors import UsageError
from shakefx.project.project import STANDARD_INPUT, Timeline


@cloup.command("edit", cls=Command)
@cloup.argument("video", type=options.PATH_TYPE)
@cloup.option_group(
    "Server",
    cloup.option(
        "--port",
        type=cloup.IntRange(0, 65535),
        default=0,
        metavar="N",
        help="Local port to listen on. The default is the video's previous port, or any free port.",
    ),
    cloup.option("--no-open", is_flag=True, help="Print the URL without opening a browser."),
)
@options.image_input
@options.events
@options.settings
@options.version
def run_edit(no_open: bool, events: Timeline, **arguments: Any) -> None:
    """Edit hits and settings in the browser.

    \b
    Examples:
      shakefx edit clip.mp4
      shakefx edit clip.mp4 --events markers.edl --preset punchy
    """
    import webbrowser

    from shakefx.editor.server import serve_editor

    if events.hits or STANDARD_INPUT in events.files:
        raise UsageError(
            "The editor cannot take hits from --hit or standard input. Give --events a file, or add hits in the page."
        )
    arguments["input_options"] = options.pop_input_options(arguments)
    with serve_editor(timeline=events, **arguments) as url, contextlib.suppress(KeyboardInterrupt):
        print_stderr("Press Ctrl-C to stop the editor, which is at:")
        print_stdout(url)
        if not no_open:
            webbrowser.open(url)
        while True:
            time.sleep(POLL_SECONDS)  # short, because on Windows no signal but Ctrl-C ends a sleep early
