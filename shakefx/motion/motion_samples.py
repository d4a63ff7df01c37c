"""The camera's motion on a range of frames."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shakefx.motion import BoolArray, FloatArray, IntArray
from shakefx.motion.camera import Camera, CameraOffset


@dataclass(frozen=True)
class MotionSamples:
    """Arrays with one value for each frame of a range."""

    output_index: IntArray
    time: FloatArray
    trauma: FloatArray  # the sum over the layers, which may exceed 1
    offset: CameraOffset
    zoom: FloatArray
    displayed_index: IntArray  # the output index of the frame to draw, which lags during hit-stop
    flash: FloatArray
    split_px: FloatArray
    max_displacement_px: FloatArray  # of the corner that is farthest from its rest position
    section_number: IntArray  # whose settings give the edges, the blur, the pixel art and the field of view
    camera: Camera

    @cached_property
    def matrices(self) -> FloatArray:
        return self.camera.build_matrices(self.offset, self.zoom)

    @property
    def is_modified(self) -> BoolArray:
        has_effect = self.max_displacement_px + self.flash + self.split_px > 0
        is_modified: BoolArray = has_effect | (self.displayed_index != self.output_index)
        return is_modified


class MotionSummary(NamedTuple):
    """The arrays of MotionSamples that planning needs, which take a tenth of the memory."""

    max_displacement_px: FloatArray
    is_modified: BoolArray
