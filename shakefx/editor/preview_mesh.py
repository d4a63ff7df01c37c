"""Convert frame transforms to meshes of texture coordinates, so that the page needs no motion math to draw them."""

import base64

import numpy as np

from shakefx.composition.composition import Composition
from shakefx.editor import JsonObject
from shakefx.editor.frame_grid import FrameGrid
from shakefx.imaging.color_effects import compute_exposure
from shakefx.imaging.mesh_warp import MeshWarp
from shakefx.model import FrameTransform, Rect, StaticRegions
from shakefx.motion.impulses import CATCH_UP_SECONDS

MESH_COLUMN_COUNT = 65  # of vertices
MESH_ROW_COUNT = 41
_MAX_FREEZE_SECONDS = 5
_MAX_LAG_SECONDS = _MAX_FREEZE_SECONDS + CATCH_UP_SECONDS  # for how long hit-stop can display an earlier frame


def build_meshes(composition: Composition, output_range: range, grid: FrameGrid) -> list[JsonObject | None]:
    """Return a mesh for each frame in `output_range`, or None for one that the page draws unmodified."""
    frozen_indices = _find_frozen_indices(composition, output_range)
    builder = _MeshBuilder(composition, grid)
    transforms = composition.camera_track.iter_transforms(output_range)
    meshes: list[JsonObject | None] = []
    for output_index, transform in zip(output_range, transforms, strict=True):
        is_frozen = output_index in frozen_indices
        if is_frozen and not transform:
            transform = FrameTransform(np.eye(3).tolist(), output_index)
        meshes.append(builder.build_mesh(output_index, transform, is_frozen) if transform else None)
    return meshes


def _find_frozen_indices(composition: Composition, output_range: range) -> set[int]:
    """Return the output indices that hit-stop displays again, during `output_range` or after it."""
    if not any(event.freeze for event in composition.camera_track.events):
        return set()
    video_info = composition.video_info
    lookahead_stop = min(output_range.stop + round(_MAX_LAG_SECONDS * video_info.fps), video_info.frame_count)
    motion = composition.camera_track.evaluate(range(output_range.start, lookahead_stop))
    is_lagging = motion.displayed_index != motion.output_index
    return set(motion.displayed_index[is_lagging].tolist())


class _MeshBuilder:
    """Builds the meshes of one composition."""

    def __init__(self, composition: Composition, grid: FrameGrid) -> None:
        self._grid = grid
        self._composition = composition
        self._settings = composition.settings
        self._display_size = composition.video_info.display_size

    def build_mesh(self, output_index: int, transform: FrameTransform, is_frozen: bool) -> JsonObject:
        """Return what webgl-renderer.js draws a frame from. All lengths are fractions of the frame's size."""
        static_regions = self._composition.get_static_regions(output_index)
        active_area = static_regions.active_area
        section = self._composition.settings_by_section[transform.section_number]
        crop_rect = active_area.intersect(self._composition.get_crop_window(section)) or active_area
        warp = MeshWarp(np.array(transform.matrix), crop_rect, active_area, section.is_elastic)
        x = np.linspace(crop_rect.x, crop_rect.right, MESH_COLUMN_COUNT, dtype=np.float32)[None, :]
        y = np.linspace(crop_rect.y, crop_rect.bottom, MESH_ROW_COUNT, dtype=np.float32)[:, None]
        texture_coordinates = np.dstack(warp.map_to_source(x, y)) / self._display_size
        return {
            "textureCoordinates": base64.b64encode(texture_coordinates.astype("<f4").tobytes()).decode(),
            "cropRect": self._normalize_rect(crop_rect),
            "activeArea": self._normalize_rect(active_area),
            "edges": section.edges,
            "displayedIndex": self._grid.from_output_index(self._composition, transform.displayed_index),
            "isFrozen": is_frozen,
            "exposure": compute_exposure(transform.flash),
            "split": transform.split_px / self._display_size[0],
            "keepMaskKey": self._compute_keep_mask_key(static_regions),
        }

    def _normalize_rect(self, rect: Rect) -> list[float]:
        width, height = self._display_size
        return [rect.x / width, rect.y / height, rect.width / width, rect.height / height]

    def _compute_keep_mask_key(self, static_regions: StaticRegions) -> str | None:
        """Return the key under which the page caches the result of `encode_keep_mask`, or None if it needs none."""
        if not static_regions.has_keep_regions and self._composition.keep_mask is None:
            return None
        return str(hash((static_regions, tuple(self._settings.mask_paths))))
