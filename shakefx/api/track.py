"""Give the camera's motion as a table or a plot."""

from pathlib import Path

from shakefx.analysis.shot_analysis import analyze_composition
from shakefx.composition.composition import load_composition
from shakefx.errors import UsageError
from shakefx.exports.plot import plot_track
from shakefx.exports.track_table import TrackTable, build_track_columns
from shakefx.fileio.atomic_write import write_bytes_atomically
from shakefx.formatting import quote_user_text
from shakefx.project.project import EventSource, open_project
from shakefx.project.sidecars import PathLike
from shakefx.settings.input_options import InputOptions
from shakefx.settings.shake_settings import Settings

_TABLE_FORMATS = ("csv", "json")
_PLOT_FORMATS = ("png", "svg")


def track(
    video: PathLike,
    events: EventSource = None,
    output: PathLike | None = None,
    *,
    settings: Settings | None = None,
    input_fps: str | float | None = None,
    duration: str | float | None = None,
    soundtrack: PathLike | None = None,
    overwrite: bool = False,
) -> TrackTable:
    """Compute exactly the motion that `apply` renders.

    Args:
        video: The input: a video, a directory or pattern of images, or a still image.
        events: An event file, a list of hits such as "1.5=0.7" or {"time": 1.5, "trauma": 0.7}, or a `Timeline`.
            By default, the sidecar event file of `video`.
        output: A .csv or .json file for the table, or a .png or .svg file for a plot. By default, nothing is written.
        settings: From `load_settings`. They override those in the video's settings file.
        input_fps: The frame rate of an image sequence, or of a still image, for which it defaults to 60.
        duration: The seconds for which a still image is shown.
        soundtrack: An audio file that replaces the input's audio.
        overwrite: Whether to replace an existing output. An input is never replaced.

    Returns:
        A table with one row for each frame.

    Raises:
        UsageError: An option is invalid.
        EventFileError: The event file has invalid rows.
        ShakefxError: An input cannot be read, or the output cannot be written.
    """
    output_path = None if output is None else Path(output)
    output_format = output_path.suffix.lower().lstrip(".") if output_path else ""
    if output_path and output_format not in (*_TABLE_FORMATS, *_PLOT_FORMATS):
        name = quote_user_text(output_path.name)
        raise UsageError(f"Cannot write {name}. End the name in .csv, .json, .png or .svg.")
    input_options = InputOptions(input_fps, duration, soundtrack)
    project = open_project(video, events, settings, input_options=input_options)
    composition = analyze_composition(load_composition(project))
    table = TrackTable(
        columns=build_track_columns(composition.camera_track.all_samples),
        events=composition.camera_track.events,
        notes=[*composition.project.notes, *composition.notes],
        warnings=list(composition.warnings),
    )
    if output_path:
        if output_format in _PLOT_FORMATS:
            data = plot_track(table.columns, composition.camera_track, Path(video).name, output_format)
        else:
            data = (table.to_csv() if output_format == "csv" else table.to_json()).encode()
        write_bytes_atomically(output_path, data, composition.project.input_paths, overwrite)
    return table
