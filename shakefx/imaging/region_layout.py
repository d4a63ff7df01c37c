"""Map the static regions of a frame onto its source and target planes. Many frames share one layout."""

from collections.abc import Callable, Sequence
from functools import partial

from shakefx.imaging import Mask, Plane
from shakefx.imaging.geometry import FrameGeometry, PlaneView
from shakefx.imaging.matte import HoleFiller, MatteBlender, build_matte, find_occupied_rects
from shakefx.model import StaticRegions


class RegionLayout:
    """The views of the active area, and the matte of the keep regions within it.

    Attributes:
        output_rect: The part of `active_area` that the target shows.
        has_static_pixels: Whether any pixel of the target is outside the active area or in a keep region.
    """

    def __init__(
        self,
        source_geometry: FrameGeometry,
        target_geometry: FrameGeometry,
        static_regions: StaticRegions,
        keep_mask: Mask | None = None,
        feather_px: float = 0,
    ) -> None:
        self.active_area = static_regions.active_area
        self.output_rect = self.active_area.intersect(target_geometry.display_rect) or self.active_area
        self.source_views = source_geometry.build_plane_views(self.active_area)
        self.target_views = target_geometry.build_plane_views(self.active_area)
        self._blenders: list[tuple[PlaneView, MatteBlender]] = []
        self._hole_fillers: list[tuple[PlaneView, HoleFiller]] = []
        if static_regions.has_keep_regions or keep_mask is not None:
            source_rect = source_geometry.display_rect
            matte = build_matte(static_regions, keep_mask, (source_rect.width, source_rect.height))
            rects = find_occupied_rects(matte)
            self._blenders = _map_grids(partial(MatteBlender, matte, rects, feather_px=feather_px), self.target_views)
            self._hole_fillers = _map_grids(partial(HoleFiller, matte, rects), self.source_views)
        is_target_filled = bool(self.target_views) and self.target_views[0].size == target_geometry.size
        self.has_static_pixels = not is_target_filled or bool(self._blenders)

    def get_scene_samples(self, planes: Sequence[Plane], view_index: int) -> Plane:
        """Return the samples of one source view, with its keep regions filled. This does not modify `planes`."""
        samples = self.source_views[view_index].get_samples(planes)
        if not self._hole_fillers:
            return samples
        _, hole_filler = self._hole_fillers[view_index]
        return hole_filler.fill_holes(samples)

    def save_regions(self, planes: Sequence[Plane]) -> list[list[Plane]]:
        return [blender.save(view.get_samples(planes)) for view, blender in self._blenders]

    def restore_regions(self, saved_samples: Sequence[Sequence[Plane]], planes: Sequence[Plane]) -> None:
        for (view, blender), saved in zip(self._blenders, saved_samples, strict=True):
            blender.restore(saved, view.get_samples(planes))


def _map_grids[T](build: Callable[[PlaneView], T], views: Sequence[PlaneView]) -> list[tuple[PlaneView, T]]:
    """Pair each of `views` with the result of `build`, which is called once for each sample grid."""
    view_by_grid = {view.grid_key: view for view in views}
    result_by_grid = {grid_key: build(view) for grid_key, view in view_by_grid.items()}
    return [(view, result_by_grid[view.grid_key]) for view in views]
