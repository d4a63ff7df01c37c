from typing import Any

import cloup

import shakefx
from shakefx.cli import options
from shakefx.cli.command import Command
from shakefx.cli.output import print_diagnostics, print_json, print_stdout
from shakefx.formatting import format_count


@cloup.command("export", cls=Command)
@cloup.argument("video", type=options.PATH_TYPE)
@cloup.option_group(
    "Output",
    cloup.option(
        "--for",
        "program",
        required=True,
        metavar="PROGRAM",
        help="Application to export for: after-effects, premiere, resolve, final-cut, shotcut, kdenlive or blender.",
    ),
    options.make_output_option("Keyframe file. [default: beside the video, such as clip.premiere.xml]"),
)
@options.image_input
@options.events
@options.settings
@options.common
def run_export(quiet: bool, as_json: bool, **arguments: Any) -> None:
    """Export the shake as keyframes for a video editor.

    \b
    Examples:
      shakefx export clip.mp4 --events hits.csv --for premiere
      shakefx export clip.mp4 --for after-effects --preset punchy -o shake.txt
    """
    result = shakefx.export(**arguments)
    print_diagnostics(result.notes, result.warnings, quiet or as_json)
    if as_json:
        print_json(result)
    elif not quiet:
        verb = "Wrote" if result.written else "Would write"
        print_stdout(f"{verb} {result.output}: {format_count(result.keys, 'keyframe')}.")
        print_stdout(result.how_to_import)
