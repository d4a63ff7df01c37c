"""Print the Report of a render or a dry run."""

import shakefx
from shakefx.cli.output import print_diagnostics, print_json, print_stdout, print_table
from shakefx.diagnostics import Diagnostic
from shakefx.formatting import format_count, format_size, format_time


def print_report(report: shakefx.Report, quiet: bool, as_json: bool) -> None:
    print_diagnostics(report.notes, report.warnings, quiet or as_json)
    if as_json:
        print_json(report)
    elif not report.written:
        _print_plan(report)
    elif not quiet:
        print_stdout(f"Wrote {report.output} ({format_size(report.size)}) in {report.seconds:.1f} s.")
        print_stdout(f"{format_summary(report)}.")
        if report.route == "reencode" and Diagnostic(report.reason).code != "implied":
            print_stdout(f"Re-encoded all frames: {report.reason}.")


def format_summary(report: shakefx.Report) -> str:
    clauses = [_format_frame_counts(report)]
    if report.hits:  # a batch's reports omit them
        clauses.append(format_count(len(report.hits), "event"))
    if report.cuts:
        clauses.append(f"shake ended by {format_count(len(report.cuts), 'cut')}")
    if areas := list(dict.fromkeys(entry.area for entry in report.active_areas)):
        detail = f"active area {areas[0]}" if len(areas) == 1 else format_count(len(areas), "active area")
        clauses.append(f"{'bars and panels' if report.hud else 'black bars'} kept still ({detail})")
    if report.hud:
        clauses.append(f"{format_count(len(report.hud), 'HUD region')} kept still")
    if report.conversions:
        clauses.append(f"converted {', '.join(report.conversions)}")
    if report.settings_file:
        clauses.append(f"with the settings in {report.settings_file.name}")
    return "; ".join(clauses)


def _format_frame_counts(report: shakefx.Report) -> str:
    """Return "1,800 frames: 543 shaken, 457 re-encoded unchanged, 800 copied"."""
    counts = [f"{report.frames_shaken:,} shaken"]
    unchanged_count = report.frames - report.frames_shaken - report.frames_copied
    if unchanged_count > 0:
        counts.append(f"{unchanged_count:,} re-encoded unchanged")
    if report.route != "reencode":
        counts.append(f"{report.frames_copied:,} copied")
    return f"{format_count(report.frames, 'frame')}: {', '.join(counts)}"


def _print_plan(report: shakefx.Report) -> None:
    rows = [
        (
            number,
            format_time(hit.time),
            hit.frame,
            f"{hit.trauma:.2f}",
            f"{hit.peak_px} px",
            hit.layer,
            hit.section,
            hit.label,
        )
        for number, hit in enumerate(report.hits, 1)
    ]
    print_table(("event", "time", "frame", "trauma", "peak", "layer", "section", "label"), rows)
    print_stdout(f"\n{format_summary(report)}.")
    if report.cuts:
        cut_list = ", ".join(f"{format_time(cut.time)} (frame {cut.frame})" for cut in report.cuts)
        print_stdout(f"Cuts that end a shake: {cut_list}.")
    for entry in report.active_areas:
        time_range = f"{format_time(entry.start_time)} to {format_time(entry.end_time)}"
        print_stdout(f"Active area from {time_range}: --area {entry.area}")
    if report.hud:
        keep_flags = " ".join(f"--keep {region}" for region in report.hud)
        print_stdout(f"Detected HUD: {keep_flags}")
    print_stdout(f"Route: {report.route}, because {report.reason}.")
    print_stdout(f"Encoder: {report.encoder}")
    print_stdout(f"Would write {report.output}")
