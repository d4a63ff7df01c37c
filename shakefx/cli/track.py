from pathlib import Path
from typing import Any

import click
import cloup

import shakefx
from shakefx.cli import options
from shakefx.cli.command import Command
from shakefx.cli.output import print_diagnostics, print_json, print_stdout


@cloup.command("track", cls=Command)
@cloup.argument("video", type=options.PATH_TYPE)
@cloup.option_group(
    "Output", options.make_output_option("A .csv or .json table, or a .png or .svg plot. [default: print CSV]")
)
@options.image_input
@options.events
@options.settings
@options.overwrite
@options.quiet
@options.as_json
@options.version
def run_track(output: Path | None, quiet: bool, as_json: bool, **arguments: Any) -> None:
    """Print, save or plot the camera motion of each frame.

    \b
    Examples:
      shakefx track clip.mp4 --events hits.csv
      shakefx track clip.mp4 --preset punchy -o plot.png
    """
    if output == options.STANDARD_OUTPUT:
        output = None
    table = shakefx.track(output=output, **arguments)
    print_diagnostics(table.notes, table.warnings, quiet)
    if output is None:
        click.echo(table.to_json() if as_json else table.to_csv(), nl=False)
    elif as_json:
        print_json({"output": output, "frames": len(table.columns["frame"])})
    elif not quiet:
        print_stdout(f"Wrote {output}")
