from typing import Any

import cloup

import shakefx
from shakefx.cli import options
from shakefx.cli.command import Command
from shakefx.cli.progress import show_progress
from shakefx.cli.report import print_report


@cloup.command("apply", cls=Command)
@cloup.argument("video", type=options.PATH_TYPE)
@cloup.option_group(
    "Output",
    options.make_output_option(
        "Output video, GIF, or pattern such as out/frame%05d.png. [default: clip.shaken.mp4 beside clip.mp4]"
    ),
    options.output_limits,
    options.profile,
    cloup.option("--from", "start", metavar="TIME", help="Trim the output to start here. Hits keep the input's times."),
    cloup.option("--to", "end", metavar="TIME", help="Trim the output to end here."),
)
@options.image_input
@options.events
@options.settings
@options.encoding
@options.common
def run_apply(quiet: bool, as_json: bool, **arguments: Any) -> None:
    """Write the shaken video.

    \b
    Examples:
      shakefx apply clip.mp4 --events hits.csv
      shakefx apply clip.mp4 --hit 1.5=0.7 --hit 0:04.9=explosion -o trailer.mp4
      shakefx apply clip.mp4 --events markers.edl --preset cinematic --dry-run
    """
    with show_progress(quiet or arguments["dry_run"]) as on_progress:
        report = shakefx.apply(**arguments, on_progress=on_progress)
    print_report(report, quiet, as_json)
