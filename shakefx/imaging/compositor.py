"""Draw one frame: cut out the keep regions, blur, warp and split the scene, blend the regions back, and flash."""

import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from shakefx.imaging import Array, Mask, Matrix, Plane
from shakefx.imaging.color_effects import apply_flash, apply_rgb_split
from shakefx.imaging.geometry import FrameGeometry, PlaneView
from shakefx.imaging.mesh_warp import MeshWarp
from shakefx.imaging.motion_blur import apply_motion_blur
from shakefx.imaging.region_layout import RegionLayout
from shakefx.imaging.warp import pad_plane, warp_plane
from shakefx.model import FrameTransform, Rect, StaticRegions
from shakefx.settings.encoding import CubicPolicy
from shakefx.settings.shake_settings import Settings

# Cubic interpolation retains fine detail that linear blurs, at up to five times the cost. That detail is visible only
# below this speed, which is a fraction of the shorter side per frame (4 px at 1080p).
_MAX_CUBIC_SPEED_FRACTION = 0.0037
_MIN_BLUR_LENGTH_PX = 1


class _BandMap(NamedTuple):
    """A `cv2.remap` map for one band of a plane that does not move rigidly."""

    rows: slice
    columns: slice
    source_coordinates: Array


class Compositor:
    """Draws frames of one geometry onto frames of another. A result never depends on an earlier call.

    Attributes:
        is_in_place: Whether the geometries are equivalent, so that the input planes can also be the output planes.
    """

    def __init__(
        self,
        source_geometry: FrameGeometry,
        target_geometry: FrameGeometry,
        settings: Settings,
        keep_mask: Mask | None,
        cubic_policy: CubicPolicy,
    ) -> None:
        source_rect = source_geometry.display_rect
        target_rect = target_geometry.display_rect
        self.is_in_place = source_geometry.is_equivalent(target_geometry)
        self._settings = settings
        self._cubic_policy = cubic_policy
        self._pixel_layout = target_geometry.pixel_layout
        self._max_cubic_speed_px = _MAX_CUBIC_SPEED_FRACTION * min(target_rect.width, target_rect.height)
        build_layout = partial(RegionLayout, source_geometry, target_geometry)
        feather_px = settings.get_feather_px((source_rect.width, source_rect.height))
        self._full_frame_layout = build_layout(StaticRegions(source_rect))
        self._has_bars = source_rect.unite(target_rect).area > source_rect.area + source_rect.width + source_rect.height
        self._whole_target_views = target_geometry.build_plane_views(target_rect)
        self._get_layout = lru_cache(4)(partial(build_layout, keep_mask=keep_mask, feather_px=feather_px))
        self._layout_lock = threading.Lock()

    def copy_untransformed(self, input_planes: Sequence[Plane], output_planes: Sequence[Plane]) -> None:
        """Convert a frame to the target geometry, without any effect."""
        if self.is_in_place:
            return
        for view in self._whole_target_views if self._has_bars else ():
            view.get_samples(output_planes)[:] = view.black_level
        layout = self._full_frame_layout
        for source_view, target_view in zip(layout.source_views, layout.target_views, strict=True):
            warp_plane(
                source=source_view.get_samples(input_planes),
                source_to_target=target_view.display_to_sample @ source_view.sample_to_display,
                target=target_view.get_samples(output_planes),
                interpolation=self._choose_interpolation(0, target_view),
            )
        self._clamp_to_bit_depth(layout, output_planes)

    def draw(
        self,
        transform: FrameTransform,
        static_regions: StaticRegions,
        input_planes: Sequence[Plane],
        frozen_planes: Sequence[Plane] | None,
        output_planes: Sequence[Plane],
    ) -> None:
        """Draw one frame onto `output_planes`, which must be `input_planes` if `is_in_place`.

        During hit-stop, `transform` applies to `frozen_planes`, and the static regions still come from `input_planes`.
        """
        with self._layout_lock:  # so that the threads which draw consecutive frames do not each build it
            layout = self._get_layout(static_regions)
        if layout.has_static_pixels:
            self.copy_untransformed(input_planes, output_planes)
        if not (layout.source_views and layout.target_views):
            return
        blur_length_px = transform.speed_px * self._settings.blur / 360
        is_blurred = bool(transform.shutter_matrices) and blur_length_px > _MIN_BLUR_LENGTH_PX
        saved_samples = layout.save_regions(output_planes)
        self._warp_planes(transform, layout, frozen_planes or input_planes, output_planes, is_blurred)
        if transform.split_px:
            apply_rgb_split(output_planes, layout.target_views, self._pixel_layout, transform.split_px)
        self._clamp_to_bit_depth(layout, output_planes)
        layout.restore_regions(saved_samples, output_planes)
        if transform.flash:  # A matte includes some scenery, which would otherwise show as an unflashed patch.
            apply_flash(output_planes, layout.target_views, self._pixel_layout, transform.flash)

    def _warp_planes(
        self,
        transform: FrameTransform,
        layout: RegionLayout,
        input_planes: Sequence[Plane],
        output_planes: Sequence[Plane],
        is_blurred: bool,
    ) -> None:
        """Warp each plane rigidly, then redraw the bands that the mesh warp distorts."""
        matrix = np.array(transform.matrix)
        shutter_matrices = np.array(transform.shutter_matrices) if is_blurred else matrix[None]
        mesh_warp = MeshWarp(matrix, layout.output_rect, layout.active_area, self._settings.is_elastic)
        bands = mesh_warp.get_nonrigid_bands()
        band_maps_by_grid: dict[tuple[bool, int], list[_BandMap]] = {}
        for view_index, target_view in enumerate(layout.target_views):
            source_view = layout.source_views[view_index]
            source = layout.get_scene_samples(input_planes, view_index)
            source, display_to_source = pad_plane(
                source, source_view, shutter_matrices, layout.output_rect, self._settings.edges
            )
            if is_blurred:
                source, display_to_source = apply_motion_blur(source, display_to_source, shutter_matrices)
                interpolation = cv2.INTER_LINEAR
            else:
                interpolation = self._choose_interpolation(transform.speed_px, target_view)
            target = target_view.get_samples(output_planes)
            source_to_target = target_view.display_to_sample @ matrix @ np.linalg.inv(display_to_source)
            warp_plane(source, source_to_target, target, interpolation)

            grid_key = target_view.grid_key
            if grid_key not in band_maps_by_grid:
                band_maps_by_grid[grid_key] = _build_band_maps(mesh_warp, bands, target_view, display_to_source)
            for rows, columns, source_coordinates in band_maps_by_grid[grid_key]:
                cv2.remap(source, source_coordinates, None, interpolation, target[rows, columns], cv2.BORDER_REPLICATE)

    def _clamp_to_bit_depth(self, layout: RegionLayout, planes: Sequence[Plane]) -> None:
        """Clamp the overshoot of cubic interpolation and the RGB split, where the sample type does not saturate."""
        bit_depth = self._pixel_layout.bit_depth
        if 8 < bit_depth < 16:
            for view in layout.target_views:
                samples = view.get_samples(planes)
                np.minimum(samples, 2**bit_depth - 1, out=samples)

    def _choose_interpolation(self, speed_px: float, view: PlaneView) -> int:
        if self._settings.pixel_art:
            return cv2.INTER_NEAREST
        is_detail_visible = speed_px < self._max_cubic_speed_px and not view.is_chroma
        if self._cubic_policy == "always" or (self._cubic_policy == "when slow" and is_detail_visible):
            return cv2.INTER_CUBIC
        return cv2.INTER_LINEAR


def _build_band_maps(
    mesh_warp: MeshWarp, bands: Sequence[Rect], target_view: PlaneView, display_to_source: Matrix
) -> list[_BandMap]:
    band_maps = []
    for band in bands:
        rows, columns = target_view.get_slices(band)
        if rows.start < rows.stop and columns.start < columns.stop:
            source_coordinates = mesh_warp.build_sample_map(target_view, rows, columns, display_to_source)
            band_maps.append(_BandMap(rows, columns, source_coordinates))
    return band_maps
