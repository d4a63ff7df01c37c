"""Specify one output: its frames, size, frame rate and format."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from shakefx.composition.composition import Composition
from shakefx.errors import UsageError
from shakefx.fileio.image_files import FilePattern, has_image_suffix
from shakefx.media.containers import get_container_format
from shakefx.model import Rect
from shakefx.settings.output_options import OutputOptions
from shakefx.settings.regions import AspectRatio

GIF_SUFFIX = ".gif"
IMAGE_SUFFIXES = (".png", ".jpg")
_COMMON_ASPECT_RATIOS = (AspectRatio(9, 16), AspectRatio(4, 5), AspectRatio(1, 1), AspectRatio(16, 9))


class Panel(NamedTuple):
    """One of the videos in a side-by-side comparison."""

    composition: Composition
    label: str = ""


@dataclass(frozen=True)
class OutputSpec:
    """One file to write.

    Attributes:
        path: Its suffix selects the format.
        excerpt_range: The output indices to write, or None for the whole video. An excerpt starts at time 0, and has
            only video and audio streams.
        height: In pixels, or None for the height of the crop.
        max_fps: The frame rate to which a faster video is resampled.
        panels: The compositions to draw side by side, in place of the main one.
        is_for_playback: Whether to write upright frames in a format that any player supports, and not in the source's.
        tints_static_regions: Whether to tint the keep regions, and what is outside the active area.
        max_bytes: The size limit of the file.
        can_scale_down: Whether a GIF's height may be reduced to meet a size limit.
        palette_size: The number of colors in a GIF.
        video_bit_rate: In bits per second, or None to encode at constant quality.
        audio_bit_rate: In bits per second for each track, or None to copy the audio where possible.
        sequence_pattern: The names of the files, if `path` stands for an image sequence.
        is_trim: Whether `excerpt_range` is written with the other streams and the metadata, as the whole video is.
        profile: The name of the delivery profile, which decides the attributes that follow.
        conversions: What the profile changes, for the report.
        has_constant_rate: Whether frames are also duplicated, so that the rate is exactly `max_fps`.
        has_constant_bit_rate: Whether the stream is padded to `video_bit_rate`.
    """

    path: Path
    excerpt_range: range | None = None
    height: int | None = None
    max_fps: Fraction | None = None
    panels: Sequence[Panel] = ()
    is_for_playback: bool = False
    max_bytes: int | None = None
    can_scale_down: bool = False
    palette_size: int = 256
    video_bit_rate: int | None = None
    audio_bit_rate: int | None = None
    tints_static_regions: bool = False
    sequence_pattern: FilePattern | None = None
    is_trim: bool = False
    profile: str | None = None
    conversions: tuple[str, ...] = ()
    has_constant_rate: bool = False
    has_constant_bit_rate: bool = False

    @property
    def is_preview(self) -> bool:
        return bool(self.excerpt_range) and not self.is_trim

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_gif(self) -> bool:
        return self.suffix == GIF_SUFFIX

    @property
    def is_image(self) -> bool:
        return self.suffix in IMAGE_SUFFIXES and not self.sequence_pattern

    @property
    def is_video(self) -> bool:
        return not (self.is_gif or self.is_image or self.sequence_pattern)

    @property
    def panel_count(self) -> int:
        return max(len(self.panels), 1)

    def get_output_range(self, composition: Composition) -> range:
        return self.excerpt_range or composition.output_range

    def compute_panel_size(self, composition: Composition) -> tuple[int, int] | None:
        """Return the width and height of one upright panel, or None if frames keep the source's stored geometry."""
        crop_rect = composition.crop_rect
        if self.height is None and not composition.is_cropped and not self.panels:
            if self.is_video and not self.is_for_playback:
                return None
            return max(round(crop_rect.width), 1), max(round(crop_rect.height), 1)
        height = self.height or crop_rect.height
        crop = composition.settings.crop
        # A rectangle is rounded to pixels, so prefer the ratio that it stands for.
        ratios = [crop] if isinstance(crop, AspectRatio) else _COMMON_ASPECT_RATIOS if crop else ()
        shapes = [ratio for ratio in ratios if self.height and _has_aspect_ratio(crop_rect, ratio)]
        shape: AspectRatio | Rect = shapes[0] if shapes else crop_rect
        return _round_to_even(height * shape.width / shape.height), _round_to_even(height)


def make_video_output_spec(path: Path, output_options: OutputOptions) -> OutputSpec:
    """Specify the whole video as a video file, a GIF or an image sequence. Raise UsageError for any other `path`."""
    output_spec = OutputSpec(
        path=path,
        height=output_options.height,
        max_fps=output_options.max_fps,
        max_bytes=output_options.max_bytes,
        sequence_pattern=FilePattern.try_parse(path),
        profile=output_options.profile,
    )
    if has_image_suffix(path) and not output_spec.sequence_pattern:
        raise UsageError(
            f"Cannot write a video to the single image {path.name}. Give a pattern, such as frame%05d{path.suffix}.",
            hint="For one frame, run 'shakefx preview'.",
        )
    if output_spec.is_video:
        get_container_format(path, GIF_SUFFIX)
    return output_spec


def _has_aspect_ratio(rect: Rect, ratio: AspectRatio) -> bool:
    scale = max(rect.width / ratio.width, rect.height / ratio.height)
    return max(scale * ratio.width - rect.width, scale * ratio.height - rect.height) <= 2


def _round_to_even(length_px: float) -> int:
    return max(round(length_px / 2), 1) * 2
