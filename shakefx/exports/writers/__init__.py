"""The keyframe formats, with one module for each."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from shakefx.exports.keyframes import TransformAnimation
from shakefx.exports.writers import after_effects, blender, fcpxml, fusion, mlt, xmeml


class ExportFormat(NamedTuple):
    """How to write keyframes for one editor.

    Attributes:
        suffix: The file name suffix that the editor expects.
        serialize: Returns the text of the file.
        how_to_import: The instructions for the user.
        can_fill_edges: Whether the editor can fill the edges that a shake exposes.
        rest_key_count: The number of identity keyframes on each side of a shake.
        select_frame_rate: Returns the timeline's rate for a source's rate, if the format cannot state every rate.
        list_warnings: Returns warnings that are specific to the format.
    """

    suffix: str
    serialize: Callable[[TransformAnimation], str]
    how_to_import: str
    can_fill_edges: bool = False
    rest_key_count: int = 1
    select_frame_rate: Callable[[Fraction], Fraction] | None = None
    list_warnings: Callable[[TransformAnimation], list[str]] | None = None


EXPORT_FORMATS = {
    "after-effects": ExportFormat(
        suffix=".txt",
        serialize=after_effects.format_keyframe_data,
        how_to_import="Copy the file's text. In a composition of the clip's size, select the layer, "
        "go to its first frame, and paste.",
        rest_key_count=2,  # with one, the Bezier motion path would drift between shakes
    ),
    "premiere": ExportFormat(
        suffix=".xml",
        serialize=xmeml.format_sequence,
        how_to_import="In Premiere Pro, choose File > Import, and open the new sequence.",
        select_frame_rate=xmeml.select_frame_rate,
        list_warnings=xmeml.list_warnings,
    ),
    "resolve": ExportFormat(
        suffix=".setting",
        serialize=fusion.format_setting,
        how_to_import="Open the clip on the Fusion page, drag the file into the node editor, "
        "and connect it between MediaIn and MediaOut.",
        can_fill_edges=True,
    ),
    "final-cut": ExportFormat(
        suffix=".fcpxml",
        serialize=fcpxml.format_project,
        how_to_import="In Final Cut Pro, choose File > Import > XML.",
    ),
    "shotcut": ExportFormat(
        suffix=".mlt",
        serialize=mlt.format_project,
        how_to_import="In Shotcut, choose File > Open File, or Open MLT XML As Clip.",
        list_warnings=mlt.list_warnings,
    ),
    "kdenlive": ExportFormat(
        suffix=".mlt",
        serialize=mlt.format_project,
        how_to_import="In Kdenlive, choose Project > Add Clip or Folder, and use it as the clip.",
        list_warnings=mlt.list_warnings,
    ),
    "blender": ExportFormat(
        suffix=".py",
        serialize=blender.format_script,
        how_to_import="Select the strip, or have an active camera. Open the file in the Text Editor, and run it.",
    ),
}
