"""Supply the images of a composition's overlays, for ascending output frames."""

from collections.abc import Sequence
from functools import cached_property

import av

from shakefx.composition.overlays import Overlay
from shakefx.imaging import Array
from shakefx.imaging.geometry import FrameGeometry
from shakefx.imaging.overlay import OverlayImage
from shakefx.media import pixel_formats
from shakefx.media.read.decode import FrameIterator, decode_frames
from shakefx.media.read.source import SourceMedia
from shakefx.model import VideoInfo


class OverlayFrame:
    """One frame of an overlay. It is converted on first use, and so on a drawing thread."""

    def __init__(self, content: Array | av.VideoFrame, geometry: FrameGeometry) -> None:
        self._content = content
        self._geometry = geometry

    @cached_property
    def image(self) -> OverlayImage:
        content = self._content
        rgba = pixel_formats.to_rgb(content, "rgba").to_ndarray() if isinstance(content, av.VideoFrame) else content
        return OverlayImage(rgba, self._geometry)


class OverlayReader:
    """Reads the frames of `overlay` that show on `output_indices`, for an output with `geometry`."""

    def __init__(
        self, overlay: Overlay, video_info: VideoInfo, output_indices: Sequence[int], geometry: FrameGeometry
    ) -> None:
        self._overlay = overlay
        self._frame_times = video_info.frame_times
        self._geometry = geometry
        self._frame_index = -1
        self._frame: OverlayFrame | None = None
        self._decoded_frames: FrameIterator | None = None
        if isinstance(overlay.content, SourceMedia):
            times = (self._frame_times[index] for index in output_indices if index in overlay.output_range)
            frame_indices = sorted(set(map(overlay.find_frame_index, times)))
            self._frame_indices = iter(frame_indices)
            self._decoded_frames = decode_frames(overlay.content, frame_indices)
        else:
            self._frame = OverlayFrame(overlay.content, geometry)

    def get_frame(self, output_index: int) -> OverlayFrame | None:
        if output_index not in self._overlay.output_range:
            return None
        required_index = self._overlay.find_frame_index(self._frame_times[output_index])
        while self._decoded_frames and self._frame_index < required_index:
            self._frame_index = next(self._frame_indices)
            self._frame = OverlayFrame(next(self._decoded_frames), self._geometry)
        return self._frame

    def close(self) -> None:
        if self._decoded_frames:
            self._decoded_frames.close()
