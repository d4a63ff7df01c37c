"""Quantize the camera's offset to the steps of pixel art."""

import numpy as np

from shakefx.model import VideoInfo
from shakefx.motion import BoolArray, FloatArray
from shakefx.motion.camera import CameraOffset


def compute_step_px(video_info: VideoInfo, pixel_art: int) -> tuple[float, float]:
    """Return the step on the display axes, or zeros for none. It is doubled where it would split a chroma sample."""
    stored_steps = (float(np.lcm(pixel_art, factor)) for factor in video_info.pixel_layout.subsampling)
    return video_info.to_display_axes(*stored_steps)


def snap_length(length_px: FloatArray, step_px: FloatArray) -> FloatArray:
    """Round each length to its step, unless that is 0."""
    return np.where(step_px > 0, np.round(length_px / np.where(step_px > 0, step_px, 1)) * step_px, length_px)


def snap_to_steps(offset: CameraOffset, step_px: FloatArray, is_hit: BoolArray, bounce_px: FloatArray) -> CameraOffset:
    """Return `offset` in whole steps and with no rotation, in the samples whose `step_px` is not 0.

    `step_px` is indexed by (axis, sample). `is_hit` marks the samples on which a hit starts.
    """
    has_step = step_px[0] > 0
    exact_steps = np.array([offset.x, offset.y]) / np.where(has_step, step_px, 1)
    rounded_steps = exact_steps.round()
    # Rounding alone would remove weak hits and small bounces, so each moves by at least one step.
    for index in np.flatnonzero(is_hit & ~rounded_steps.any(axis=0)):
        axis = np.abs(exact_steps[:, index]).argmax()
        rounded_steps[axis, index] = np.copysign(1, exact_steps[axis, index])
    x, y = np.where(rounded_steps == 0, np.sign(bounce_px), rounded_steps) * step_px
    snapped_channels = (x, y, 0.0, 0.0, 0.0)
    return CameraOffset(*(np.where(has_step, new, old) for new, old in zip(snapped_channels, offset, strict=True)))
