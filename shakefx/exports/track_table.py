"""The camera track as a table with one row for each output frame."""

import json
from dataclasses import dataclass

import numpy as np

from shakefx.model import Event
from shakefx.motion.motion_samples import MotionSamples


@dataclass(frozen=True)
class TrackTable:
    """The motion that `apply` renders.

    Attributes:
        columns: Maps each column name to its values, one for each output frame.
        events: The events that cause the motion.
        notes: Messages about the choices that were made.
        warnings: Messages about probable mistakes in the input.
    """

    columns: dict[str, list[float]]
    events: list[Event]
    notes: list[str]
    warnings: list[str]

    def to_csv(self) -> str:
        """Return the table as CSV, with a header row."""
        rows = (",".join(map(str, row)) for row in zip(*self.columns.values(), strict=True))
        return "\n".join([",".join(self.columns), *rows, ""])

    def to_json(self) -> str:
        """Return the table as a JSON array, with one object on each line."""
        rows = [dict(zip(self.columns, row, strict=True)) for row in zip(*self.columns.values(), strict=True)]
        return json.dumps(rows).replace("}, {", "},\n {") + "\n"


def build_track_columns(samples: MotionSamples) -> dict[str, list[float]]:
    """Return `samples` as the columns of a TrackTable."""
    offset = samples.offset
    return {
        "frame": samples.output_index.tolist(),
        "time": _round_values(samples.time, decimals=6),
        "trauma": _round_values(np.minimum(samples.trauma, 1)),
        # The zoom is applied last, so it also magnifies the offset.
        "x_px": _round_values(offset.x * samples.zoom),
        "y_px": _round_values(offset.y * samples.zoom),
        "roll_deg": _round_values(np.degrees(offset.roll)),
        "zoom": _round_values(samples.zoom, decimals=6),
        "yaw_deg": _round_values(np.degrees(offset.yaw)),
        "pitch_deg": _round_values(np.degrees(offset.pitch)),
        "flash": _round_values(samples.flash),
        "split_px": _round_values(samples.split_px),
        "source_frame": samples.displayed_index.tolist(),
    }


def _round_values(values: np.ndarray, decimals: int = 4) -> list[float]:
    # Adding 0.0 turns -0.0 into 0.0.
    return (values.round(decimals) + 0.0).tolist()  # type: ignore[no-any-return]
