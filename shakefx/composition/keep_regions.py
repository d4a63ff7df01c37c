"""Resolve the `keep` setting: rectangles to timed regions, and image files to one mask."""

from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.fileio.text import read_limited_file
from shakefx.formatting import format_time
from shakefx.model import TimedRegion, VideoInfo
from shakefx.settings.regions import HudBoxSpec, KeepRegionSpec, OverlaySpec
from shakefx.settings.shake_settings import Settings
from shakefx.settings.timecode import parse_clip_time

type Mask = NDArray[np.bool_]  # at the display size, and True where pixels stay static

_KEEP_OPTION = OptionName("keep")
_MASK_ASPECT_TOLERANCE = 0.02  # relative to the frame's aspect ratio
_MASK_THRESHOLD = 0.5  # from 0 for black or transparent to 1 for opaque white


def resolve_keep_regions(
    settings: Settings, spec_type: type[KeepRegionSpec], source_info: VideoInfo, output_info: VideoInfo
) -> list[TimedRegion]:
    """Resolve each rectangle in `settings.keep` that has exactly `spec_type` to frames of `output_info`."""
    specs = [spec for spec in settings.keep if isinstance(spec, KeepRegionSpec) and type(spec) is spec_type]
    return [resolve_keep_region(spec, source_info, output_info) for spec in specs]


def resolve_keep_region(spec: KeepRegionSpec, source_info: VideoInfo, output_info: VideoInfo) -> TimedRegion:
    width, height = output_info.display_size
    rect = spec.rect_spec.to_rect(output_info.display_size)
    if rect.width <= 0 or rect.height <= 0:
        raise UsageError(t"{_KEEP_OPTION} {spec} lies outside the {width:.0f}x{height:.0f} frame.", field="keep")
    if rect == (0, 0, width, height) and not (spec.start or spec.end or isinstance(spec, HudBoxSpec)):
        raise _make_full_coverage_error()
    return TimedRegion(rect, resolve_time_range(spec, _KEEP_OPTION, source_info, output_info))


def resolve_time_range(
    spec: KeepRegionSpec | OverlaySpec, option_name: OptionName, source_info: VideoInfo, output_info: VideoInfo
) -> range:
    """Return the output indices from the start to the end of `spec`, whose frame numbers are source indices."""
    duration = output_info.duration
    start_time = parse_clip_time(source_info, spec.start, option_name) if spec.start else 0
    end_time = parse_clip_time(source_info, spec.end, option_name) if spec.end else duration
    if start_time >= min(end_time, duration):
        raise UsageError(
            t"{option_name} {spec} must end after it starts, and start before {format_time(duration)}.",
            field="overlay" if isinstance(spec, OverlaySpec) else "keep",
        )
    stop_index = output_info.find_nearest_frame(end_time) if end_time < duration else output_info.frame_count
    return range(output_info.find_nearest_frame(start_time), stop_index)


def load_keep_mask(settings: Settings, display_size: tuple[float, float]) -> Mask | None:
    """Return the union of the mask files in `settings.keep`, or None if it names none."""
    masks = [_read_mask(path, display_size) for path in settings.mask_paths]
    if not masks:
        return None
    union: Mask = np.logical_or.reduce(masks)
    if union.all():
        raise _make_full_coverage_error()
    return union


def _read_mask(path: Path, display_size: tuple[float, float]) -> Mask:
    width, height = (max(round(length), 1) for length in display_size)
    file_bytes = np.frombuffer(read_limited_file(path), np.uint8)
    image = cv2.imdecode(file_bytes, cv2.IMREAD_UNCHANGED) if file_bytes.size else None
    if image is None:
        raise UsageError(f"The mask {path} is not an image. Save it as a PNG.", field="keep")
    image_height, image_width = image.shape[:2]
    if abs(image_width / image_height * height / width - 1) > _MASK_ASPECT_TOLERANCE:
        raise UsageError(
            f"The mask {path} is {image_width}x{image_height}, "
            f"but must have the aspect ratio of the {width}x{height} frame.",
            field="keep",
        )

    channels = np.atleast_3d(image).astype(np.float32) / (65535 if image.dtype == np.uint16 else 255)
    coverage = channels[:, :, :3].mean(axis=2)
    has_alpha = channels.shape[2] == 4
    if has_alpha:
        coverage *= channels[:, :, 3]
    mask: Mask = cv2.resize(coverage, (width, height)) > _MASK_THRESHOLD
    if not mask.any():
        raise UsageError(f"The mask {path} has no white pixels. Paint the regions to keep static white.", field="keep")
    return mask


def _make_full_coverage_error() -> UsageError:
    return UsageError(
        t"{_KEEP_OPTION} covers the whole frame, so nothing could shake. Give a smaller region.", field="keep"
    )
