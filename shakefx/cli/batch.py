from collections import Counter
from typing import Any

import cloup

import shakefx
from shakefx.cli import options
from shakefx.cli.command import Command
from shakefx.cli.output import print_diagnostics, print_json, print_stderr, print_stdout, print_table
from shakefx.cli.progress import show_progress
from shakefx.cli.report import format_summary
from shakefx.project.sidecars import OUTPUT_SUFFIX


@cloup.command("batch", cls=Command)
@cloup.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=options.PATH_TYPE)
@cloup.option_group(
    "Output",
    cloup.option("--out-dir", required=True, type=options.PATH_TYPE, metavar="DIRECTORY", help="Output directory."),
    cloup.option(
        "--suffix", default=OUTPUT_SUFFIX, metavar="TEXT", show_default=True, help="Text added to each file's stem."
    ),
    cloup.option("--format", metavar="TYPE", help="Output type, such as mp4 or gif. [default: that of each input]"),
    options.output_limits,
    options.profile,
)
@options.image_input
@options.events
@options.settings
@options.encoding
@cloup.option(
    "--jobs",
    type=cloup.IntRange(1, 256),
    metavar="N",
    help="Number of videos to render in parallel. The default depends on the CPU count.",
)
@options.common
def run_batch(quiet: bool, as_json: bool, **arguments: Any) -> int:
    """Shake many videos, and skip outputs that are up to date.

    Each INPUT is a file, a directory or a glob. Each video uses the event file with its name, unless --events gives
    one for all.

    \b
    Examples:
      shakefx batch clips/ --out-dir out/
      shakefx batch "clips/**/*.mov" --out-dir calm/ --preset reduced-motion
    """
    with show_progress(quiet or arguments["dry_run"]) as on_progress:
        items = shakefx.batch(**arguments, on_progress=on_progress, on_item=_print_failure)
    reports = [item.report for item in items if item.report]
    notes = [f"{report.video}: {note}" for report in reports for note in report.notes]
    warnings = [f"{report.video}: {warning}" for report in reports for warning in report.warnings]
    print_diagnostics(notes, warnings, quiet or as_json)
    status_counts = Counter(item.status for item in items)
    if as_json:
        print_json(items)
    elif not quiet:
        print_table(("status", "video", "result"), [(item.status, item.video, _format_result(item)) for item in items])
        totals = ", ".join(f"{count} {status}" for status, count in status_counts.items())
        print_stdout(f"\n{totals}.")
    return 1 if "failed" in status_counts else 0


def _print_failure(item: shakefx.BatchItem) -> None:
    if item.status == "failed":
        print_stderr(f"Failed: {item.video}: {item.error}")


def _format_result(item: shakefx.BatchItem) -> str:
    if item.error:
        return item.error
    if item.report:
        return f"{item.output} ({format_summary(item.report)})"
    return str(item.output)
