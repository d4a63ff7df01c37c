"""Resolve the `overlay` setting: open each file, and find the output frames on which it shows."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from shakefx.composition.keep_regions import resolve_time_range
from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.fileio.text import read_limited_file
from shakefx.media.read.probe import probe_media
from shakefx.media.read.source import SourceMedia
from shakefx.model import VideoInfo
from shakefx.settings.regions import OverlaySpec
from shakefx.settings.shake_settings import Settings

_OVERLAY_OPTION = OptionName("overlay")
_CACHED_FILE_COUNT = 8
_TIME_TOLERANCE_SECONDS = 0.001  # for the rounding of Matroska's and WebM's timestamps
_CONVERSION_BY_CHANNEL_COUNT = {1: cv2.COLOR_GRAY2RGBA, 3: cv2.COLOR_BGR2RGBA, 4: cv2.COLOR_BGRA2RGBA}


@dataclass(frozen=True, eq=False)
class Overlay:
    """An image or a video that is drawn on top of the output."""

    content: NDArray[np.uint8] | SourceMedia  # an image is RGBA, with straight alpha
    output_range: range
    start_time: float  # of the output, at which a video's first frame shows

    def find_frame_index(self, time: float) -> int:
        """Return the index of the overlay's frame that is on screen at the output's `time`."""
        if not isinstance(self.content, SourceMedia):
            return 0
        return bisect_right(self.content.video_info.frame_times, time - self.start_time + _TIME_TOLERANCE_SECONDS) - 1


def load_overlays(settings: Settings, source_info: VideoInfo, output_info: VideoInfo) -> list[Overlay]:
    return [_load_overlay(spec, source_info, output_info) for spec in settings.overlay]


def _load_overlay(spec: OverlaySpec, source_info: VideoInfo, output_info: VideoInfo) -> Overlay:
    output_range = resolve_time_range(spec, _OVERLAY_OPTION, source_info, output_info)
    start_time = output_info.frame_times[output_range.start]
    video = _open_content(spec.path, spec.path.stat().st_mtime_ns if spec.path.is_file() else 0)
    if not isinstance(video, SourceMedia):
        return Overlay(video, output_range, start_time)
    if not video.video_info.pixel_layout.has_alpha:
        raise UsageError(
            t"{_OVERLAY_OPTION} {spec.path} has no alpha channel, so it would hide the video. "
            t"Use a PNG, or a video with alpha, such as ProRes 4444 or VP9 in WebM.",
            field="overlay",
        )
    end_time = start_time + video.video_info.duration - _TIME_TOLERANCE_SECONDS
    stop_index = min(output_range.stop, bisect_left(output_info.frame_times, end_time))
    return Overlay(video, range(output_range.start, stop_index), start_time)


@lru_cache(_CACHED_FILE_COUNT)
def _open_content(path: Path, _mtime_ns: int) -> NDArray[np.uint8] | SourceMedia:
    """This is cached, because the editor loads the overlays again for every edit."""
    return _read_image(path) if path.suffix.lower() == ".png" else probe_media(path)


def _read_image(path: Path) -> NDArray[np.uint8]:
    file_bytes = np.frombuffer(read_limited_file(path), np.uint8)
    image = cv2.imdecode(file_bytes, cv2.IMREAD_UNCHANGED) if file_bytes.size else None
    if image is None:
        raise UsageError(f"The overlay {path} is not an image. Save it as a PNG.", field="overlay")
    if image.dtype == np.uint16:
        image = cv2.convertScaleAbs(image, alpha=255 / 65535)
    return np.asarray(cv2.cvtColor(image, _CONVERSION_BY_CHANNEL_COUNT[np.atleast_3d(image).shape[2]]), np.uint8)
