from typing import Any

import click
import cloup

import shakefx
from shakefx.cli import options
from shakefx.cli.command import Command
from shakefx.cli.output import print_stderr
from shakefx.cli.progress import show_progress
from shakefx.cli.report import print_report


@cloup.command("preview", cls=Command)
@cloup.argument("video", type=options.PATH_TYPE)
@cloup.option_group(
    "Range",
    cloup.option("--frames", metavar="FIRST:END", help="Range of source frames, counted from 0. END is exclusive."),
    cloup.option("--from", "start", metavar="TIME", help="Start time."),
    cloup.option("--to", "end", metavar="TIME", help="End time."),
    cloup.option("--around", type=int, metavar="N", help="Render the shake of the Nth event. [default: 1]"),
    help="Use one of --frames, --from and --to, or --around.",
)
@cloup.option_group(
    "Output",
    options.make_output_option("Output video, .gif, .png or .jpg. [default: clip.preview.mp4 beside clip.mp4]"),
    cloup.option("--compare", is_flag=True, help="Show the original and the shaken video side by side."),
    cloup.option("--show-keep", is_flag=True, help="Tint what does not move: keep regions, bars and panels."),
    cloup.option(
        "--versus", multiple=True, metavar="PRESET", help="Add a panel that uses this preset or TOML file. Repeatable."
    ),
    cloup.option("--open", "should_open", is_flag=True, help="Open the output in the default application."),
    options.output_limits,
)
@options.image_input
@options.events
@options.settings
@options.preview_encoding
@options.common
def run_preview(quiet: bool, as_json: bool, should_open: bool, **arguments: Any) -> None:
    """Render one range quickly, as a video, a GIF or an image.

    \b
    Examples:
      shakefx preview clip.mp4 --around 3 --height 540 --decay 1.5 --open -y
      shakefx preview clip.mp4 --from 4.5 --to 6.5 --compare -o compare.gif
      shakefx preview clip.mp4 --frames 120:132 -o sheet.png
    """
    with show_progress(quiet or arguments["dry_run"]) as on_progress:
        report = shakefx.preview(**arguments, on_progress=on_progress)
    print_report(report, quiet, as_json)
    if should_open and report.written:
        exit_code = click.launch(str(report.output.absolute()))
        if exit_code:
            print_stderr(f"Warning: Found no application to open {report.output}.")
