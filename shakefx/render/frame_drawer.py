"""Draw one output frame of a composition from its decoded source frames."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import av

from shakefx.composition.composition import Composition
from shakefx.imaging import alpha
from shakefx.imaging.compositor import Compositor
from shakefx.imaging.downscale import Downscaler
from shakefx.imaging.geometry import FrameGeometry
from shakefx.media.pixel_formats import allocate_frame_like, copy_frame, get_plane_views
from shakefx.model import FrameTransform, StaticRegions
from shakefx.render.overlay_reader import OverlayFrame
from shakefx.settings.encoding import CubicPolicy
from shakefx.settings.shake_settings import Settings


class FrameInputs(NamedTuple):
    """Everything on which one output frame depends."""

    transform: FrameTransform | None  # None if the frame is not modified
    static_regions: StaticRegions
    live_frame: av.VideoFrame
    frozen_frame: av.VideoFrame | None  # during hit-stop
    is_live_frame_shared: bool  # with another output frame or panel, so that it must not be drawn on
    overlay_frames: Sequence[OverlayFrame]
    section_number: int


class _Section(NamedTuple):
    """What draws the frames of one section, each of which may have its own crop."""

    compositor: Compositor
    downscaler: Downscaler | None
    output_geometry: FrameGeometry


class FrameDrawer:
    """It has no state, so several threads may draw at once.

    Args:
        composition: Gives the geometry and the settings.
        cubic_policy: When to interpolate with a cubic filter.
        panel_size: The size of the upright frames to draw, or None for the source's stored geometry.
    """

    def __init__(self, composition: Composition, cubic_policy: CubicPolicy, panel_size: tuple[int, int] | None) -> None:
        video_info = composition.video_info
        self._is_upright = panel_size is not None
        self._is_rgb = video_info.pixel_layout.family == "gbr"
        self._color_matrix = composition.source.codec_parameters.color_matrix
        self._has_rgb_alpha = self._is_rgb and video_info.pixel_layout.has_alpha
        self._sections = [
            _build_section(composition, settings, cubic_policy, panel_size)
            for settings in composition.settings_by_section
        ]
        self.output_geometry = self._sections[0].output_geometry

    def draw_frame(self, inputs: FrameInputs) -> av.VideoFrame:
        compositor, downscaler, _ = self._sections[inputs.section_number]
        is_resampled = bool(inputs.transform or downscaler or not compositor.is_in_place)
        extends_colors = self._has_rgb_alpha and is_resampled
        live_frame = self._prefilter_frame(inputs.live_frame, downscaler, extends_colors)
        if not compositor.is_in_place:
            output_frame = allocate_frame_like(live_frame, self.output_geometry.size, self._color_matrix)
        elif inputs.is_live_frame_shared and live_frame is inputs.live_frame:
            output_frame = copy_frame(live_frame)
        else:
            output_frame = live_frame

        if inputs.transform:
            output_frame.make_writable()
            frozen_planes = None
            if inputs.frozen_frame:
                frozen_planes = get_plane_views(self._prefilter_frame(inputs.frozen_frame, downscaler, extends_colors))
            compositor.draw(
                transform=inputs.transform,
                static_regions=inputs.static_regions,
                input_planes=get_plane_views(live_frame),
                frozen_planes=frozen_planes,
                output_planes=get_plane_views(output_frame),
            )
        elif not compositor.is_in_place:
            compositor.copy_untransformed(get_plane_views(live_frame), get_plane_views(output_frame))
        for overlay_frame in inputs.overlay_frames:
            output_frame.make_writable()
            overlay_frame.image.blend_onto(get_plane_views(output_frame))
        if self._is_upright:
            output_frame.apply_cropping(unaligned=True)
            if not self._is_rgb:  # Players guess an untagged matrix from the frame size.
                output_frame.colorspace = self._color_matrix
        return output_frame

    def _prefilter_frame(
        self, frame: av.VideoFrame, downscaler: Downscaler | None, extends_colors: bool
    ) -> av.VideoFrame:
        if extends_colors and alpha.has_invisible_pixels(get_plane_views(frame)):
            frame = copy_frame(frame)
            alpha.extend_visible_colors(get_plane_views(frame))
        if not downscaler:
            return frame
        downscaled_frame = allocate_frame_like(frame, downscaler.geometry.size, self._color_matrix)
        downscaler.downscale(get_plane_views(frame), get_plane_views(downscaled_frame))
        return downscaled_frame


def _build_section(
    composition: Composition, settings: Settings, cubic_policy: CubicPolicy, panel_size: tuple[int, int] | None
) -> _Section:
    video_info = composition.video_info
    if not panel_size:
        geometry = FrameGeometry.from_coded_frame(video_info, video_info.stored_size, video_info.pixel_layout)
        return _Section(Compositor(geometry, geometry, settings, composition.keep_mask, cubic_policy), None, geometry)
    pixel_layout = replace(video_info.pixel_layout, is_interlaced=False)
    output_geometry = FrameGeometry.from_display_rect(composition.get_crop_window(settings), panel_size, pixel_layout)
    is_fast = cubic_policy == "never" or bool(composition.settings.pixel_art)
    downscaler = Downscaler(video_info, output_geometry, is_fast=is_fast)
    compositor = Compositor(downscaler.geometry, output_geometry, settings, composition.keep_mask, cubic_policy)
    return _Section(compositor, None if downscaler.is_identity else downscaler, output_geometry)
