"""Plot a track table: each layer's trauma with the events, and below it a panel for each axis of motion."""

import io
import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from shakefx.formatting import replace_unprintable
from shakefx.model import Event
from shakefx.motion.camera_track import CameraTrack
from shakefx.motion.layers import BASE_LAYER_NAME

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TEXT_COLOR = "#e8e8ec"
BACKGROUND_COLOR = "#15161a"
GRID_COLOR = "#3a3c45"
ORANGE = "#ff8a4c"
BLUE = "#5cc8ff"
GREEN = "#9be28c"
_LAYER_COLORS = (ORANGE, BLUE, GREEN, "#d79bff", "#ffe066", "#ff7aa8", "#6fe3d2", "#b8b8c4")

_STYLE: dict[Any, Any] = {
    "figure.facecolor": BACKGROUND_COLOR,
    "axes.facecolor": BACKGROUND_COLOR,
    "savefig.facecolor": BACKGROUND_COLOR,
    "text.color": TEXT_COLOR,
    "axes.labelcolor": TEXT_COLOR,
    "xtick.color": TEXT_COLOR,
    "ytick.color": TEXT_COLOR,
    "axes.edgecolor": GRID_COLOR,
    "text.parse_math": False,  # labels are the user's text
}
_MAX_LABEL_COUNT = 60
_MAX_LABEL_LENGTH = 24
_LABEL_HEIGHTS = (1.24, 1.14, 1.04)  # on the trauma axis, used in turn so that adjacent labels do not overlap


class _Panel(NamedTuple):
    column_name: str
    label: str
    color: str


_REQUIRED_PANELS = (
    _Panel("x_px", "x (px)", BLUE),
    _Panel("y_px", "y (px)", BLUE),
    _Panel("roll_deg", "roll (°)", GREEN),
)
# Each of these is omitted if its column is constant.
_OPTIONAL_PANELS = (
    _Panel("yaw_deg", "yaw (°)", GREEN),
    _Panel("pitch_deg", "pitch (°)", GREEN),
    _Panel("zoom", "zoom", ORANGE),
)


def plot_track(
    columns: Mapping[str, Sequence[float]], camera_track: CameraTrack, title: str, image_format: str
) -> bytes:
    """Return an image file in `image_format`, such as "png" or "svg". `columns` are those of a TrackTable."""
    import matplotlib
    from matplotlib.figure import Figure

    panels = [*_REQUIRED_PANELS, *(panel for panel in _OPTIONAL_PANELS if len(set(columns[panel.column_name])) > 1)]
    times = columns["time"]
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # A label may be in a script that the font lacks.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure(figsize=(12, 3 + 1.2 * len(panels)), dpi=110, layout="constrained")
        height_ratios = [2] + [1] * len(panels)
        trauma_axes, *motion_axes = figure.subplots(len(panels) + 1, sharex=True, height_ratios=height_ratios)
        _draw_layers(trauma_axes, times, camera_track)
        trauma_axes.set(ylabel="trauma", ylim=(0, 1.32), yticks=[0, 0.5, 1], xlim=(0, max(times[-1], 0.01)))
        trauma_axes.set_title(replace_unprintable(title, " "), loc="left", fontsize=11)
        for axes, panel in zip(motion_axes, panels, strict=True):
            axes.plot(times, columns[panel.column_name], color=panel.color, linewidth=0.9)
            axes.set_ylabel(panel.label)
        motion_axes[-1].set_xlabel("seconds")
        for axes in (trauma_axes, *motion_axes):
            axes.spines[["top", "right"]].set_visible(False)
        if len(camera_track.events) <= _MAX_LABEL_COUNT:
            _draw_event_labels(trauma_axes, camera_track.events)
        image_file = io.BytesIO()
        figure.savefig(image_file, format=image_format)
    return image_file.getvalue()


def _draw_layers(axes: Axes, times: Sequence[float], camera_track: CameraTrack) -> None:
    """Draw the trauma of each layer. If there are more layers than colors, the last color shows the rest's maximum."""
    names = [replace_unprintable(layer.name, " ") for layer in camera_track.layers]
    if len(names) > len(_LAYER_COLORS):
        last_index = len(_LAYER_COLORS) - 1
        names[last_index:] = [f"{len(names) - last_index:,} more layers"]
    layer_indices, output_indices, values = camera_track.evaluate_layer_traumas()
    traumas = np.zeros((len(names), len(times)))
    np.maximum.at(traumas, (np.minimum(layer_indices, len(names) - 1), output_indices), values)
    for name, trauma, color in zip(names, traumas, _LAYER_COLORS, strict=False):
        axes.fill_between(times, trauma, color=color, alpha=0.25, linewidth=0, label=name)
        axes.plot(times, np.where(np.convolve(trauma, [1, 1, 1])[1:-1] > 0, trauma, np.nan), color=color, linewidth=1.4)
    if names not in ([], [BASE_LAYER_NAME]):
        axes.figure.legend(loc="outside lower center", ncols=3, fontsize=8, frameon=False)


def _draw_event_labels(axes: Axes, events: Sequence[Event]) -> None:
    for index, event in enumerate(events):
        height = _LABEL_HEIGHTS[index % len(_LABEL_HEIGHTS)]
        axes.vlines(event.time, 0, height + 0.05, color=GRID_COLOR, linewidth=0.8, zorder=0)
        text = replace_unprintable(event.label, " ")[:_MAX_LABEL_LENGTH] or f"{event.trauma:.2g}"
        axes.annotate(
            text, xy=(event.time, height), xytext=(3, 0), textcoords="offset points", fontsize=8, in_layout=False
        )
