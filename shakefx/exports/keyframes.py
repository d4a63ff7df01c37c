"""The keyframes from which every writer starts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from shakefx.formatting import replace_unprintable

FRAME_RATE_TOLERANCE = 1e-5  # relative. It accepts 29.97 as 30000/1001.


class Keyframe(NamedTuple):
    """The transform of one frame: a zoom and a rotation about its center, and then a translation."""

    frame_index: int  # from 0, at a constant frame rate
    x_px: float = 0.0  # to the right
    y_px: float = 0.0  # downward
    roll_degrees: float = 0.0  # clockwise
    zoom: float = 1.0
    edge_zoom: float = 1.0  # the factor of `zoom` that only hides the edges


class AudioStreamInfo(NamedTuple):
    channel_count: int
    sample_rate: int


@dataclass(frozen=True)
class TransformAnimation:
    """Keyframes, with the properties of the video that they animate. `width` and `height` are in display pixels."""

    video_path: Path
    width: int
    height: int
    fps: Fraction
    frame_count: int
    start_timecode_frames: int
    audio_streams: Sequence[AudioStreamInfo]
    rotation_degrees: int  # clockwise, from the display matrix
    is_mirrored: bool  # horizontally, before that rotation
    edge_mode: str
    keyframes: Sequence[Keyframe]

    @property
    def clip_name(self) -> str:
        """The stem of `video_path`, without the characters that XML cannot store."""
        return replace_unprintable(self.video_path.stem, " ")

    @property
    def unrotated_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.rotation_degrees % 180 else (self.width, self.height)


def resample_keyframes(animation: TransformAnimation, fps: Fraction, rest_key_count: int) -> TransformAnimation:
    """Convert to a timeline at `fps`. Each of its frames gets the keyframe of the source frame that it displays."""
    if math.isclose(fps, animation.fps, rel_tol=FRAME_RATE_TOLERANCE):
        return replace(animation, fps=fps)
    fps_ratio = fps / animation.fps
    moving_keys = []
    for key in animation.keyframes:
        is_at_rest = key == Keyframe(key.frame_index)
        if not is_at_rest:
            start_index = math.ceil(key.frame_index * fps_ratio)
            stop_index = math.ceil((key.frame_index + 1) * fps_ratio)
            moving_keys += [key._replace(frame_index=index) for index in range(start_index, stop_index)]
    frame_count = max(round(animation.frame_count * fps_ratio), 1)
    keys = add_rest_keys(moving_keys, frame_count, rest_key_count)
    return replace(animation, fps=fps, frame_count=frame_count, keyframes=keys)


def add_rest_keys(moving_keys: Sequence[Keyframe], frame_count: int, rest_key_count: int) -> list[Keyframe]:
    """Return `moving_keys` with `rest_key_count` identity keyframes on each side of each shake, and one on frame 0."""
    key_by_index = {key.frame_index: key for key in moving_keys}
    offsets = range(-rest_key_count, rest_key_count + 1)
    keyed_indices = {0} | {index + offset for index in key_by_index for offset in offsets}
    return [key_by_index.get(index, Keyframe(index)) for index in sorted(keyed_indices) if 0 <= index < frame_count]


def format_number(value: float, decimals: int = 4) -> str:
    """Format `value` without an exponent or a negative zero, which some editors misread."""
    return f"{round(value, decimals) + 0.0:.{decimals}f}".rstrip("0").rstrip(".")
