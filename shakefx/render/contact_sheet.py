"""Encode a range as one image: a single frame, or a contact sheet of several."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from shakefx.composition.composition import Composition
from shakefx.composition.frame_range import PADDING_SECONDS
from shakefx.formatting import format_time
from shakefx.imaging import Plane
from shakefx.render.output_spec import OutputSpec

_MAX_FRAME_COUNT = 12
_MAX_HIT_FRAME_COUNT = 6
_MIN_DISPLACEMENT_FRACTION = 0.1  # of the peak. The tail of a shake is invisible in a thumbnail.
_SHEET_WIDTH_PX = 1920
_GAP_PX = 8
_MAX_NORMAL_ASPECT = 2.5  # Wider thumbnails, such as side-by-side panels, get two columns.
_BACKGROUND_BGR = (26, 22, 21)
_TEXT_BGR = (236, 232, 232)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_CAPTION_PX_PER_FONT_SCALE = 55
_CAPTION_MARGIN_PX = 4
_MIN_FONT_SCALE = 0.1


def select_frames(composition: Composition, output_range: range) -> list[int]:
    """Return the sheet's output indices: the hits, other frames that move, and the range's first for comparison."""
    if len(output_range) <= _MAX_FRAME_COUNT:
        return list(output_range)
    motion = composition.camera_track.evaluate(output_range)
    if not motion.is_modified.any():
        return _sample_evenly(output_range, _MAX_FRAME_COUNT)

    hits = [event for event in composition.camera_track.events if event.frame in output_range]
    # A range that was selected around a hit starts PADDING_SECONDS before it.
    previewed_hit_indices = {
        hit.frame
        for hit in hits
        if composition.video_info.find_nearest_frame(hit.time - PADDING_SECONDS) == output_range.start
    }
    min_displacement_px = _MIN_DISPLACEMENT_FRACTION * motion.max_displacement_px.max()
    is_prominent = motion.is_modified & (motion.max_displacement_px >= min_displacement_px)
    candidates_by_priority = [
        (sorted(previewed_hit_indices), _MAX_FRAME_COUNT),
        (sorted({hit.frame for hit in hits}), _MAX_HIT_FRAME_COUNT),
        ([output_range.start], _MAX_FRAME_COUNT),
        (motion.output_index[is_prominent].tolist(), _MAX_FRAME_COUNT),
        (motion.output_index[motion.is_modified].tolist(), _MAX_FRAME_COUNT),
    ]
    selected_indices: list[int] = []
    for candidate_indices, max_count in candidates_by_priority:
        unselected_indices = [index for index in candidate_indices if index not in selected_indices]
        selected_indices += _sample_evenly(unselected_indices, max_count - len(selected_indices))
    return sorted(selected_indices)


def _sample_evenly(output_indices: Sequence[int], max_count: int) -> list[int]:
    sample_count = max(min(len(output_indices), max_count), 0)
    return [output_indices[round(position)] for position in np.linspace(0, len(output_indices) - 1, sample_count)]


def apply_default_height(composition: Composition, output_spec: OutputSpec, frame_count: int) -> OutputSpec:
    """Return `output_spec` with a height at which a sheet of `frame_count` frames fits a screen, unless it has one."""
    if frame_count == 1 or output_spec.height:
        return output_spec
    crop_rect = composition.crop_rect
    aspect = output_spec.panel_count * crop_rect.width / crop_rect.height
    thumbnail_width = _SHEET_WIDTH_PX / _choose_column_count(frame_count, aspect) - _GAP_PX
    return replace(output_spec, height=round(min(thumbnail_width / aspect, crop_rect.height)))


def encode_sheet(
    images: Sequence[Plane], composition: Composition, output_indices: Sequence[int], suffix: str
) -> bytes:
    """Encode BGR `images` of one size as the image format of `suffix`. A single image gets no border or caption."""
    sheet = images[0] if len(images) == 1 else _draw_sheet(images, _format_captions(composition, output_indices))
    _, file_bytes = cv2.imencode(suffix, sheet)
    return file_bytes.tobytes()


def _format_captions(composition: Composition, output_indices: Sequence[int]) -> list[str]:
    source_indices = composition.frame_map.source_indices
    frame_times = composition.video_info.frame_times
    traumas = composition.camera_track.evaluate_trauma()
    return [
        f"frame {source_indices[index]}   {format_time(frame_times[index])}   trauma {traumas[index]:.2f}"
        for index in output_indices
    ]


def _draw_sheet(images: Sequence[Plane], captions: Sequence[str]) -> Plane:
    height, width = images[0].shape[:2]
    column_count = _choose_column_count(len(images), width / height)
    row_count = math.ceil(len(images) / column_count)
    caption_height = max(width // 16, 22) if width < 1000 else 34
    cell_width = width + _GAP_PX
    cell_height = height + caption_height + _GAP_PX
    sheet = np.empty((row_count * cell_height + _GAP_PX, column_count * cell_width + _GAP_PX, 3), np.uint8)
    sheet[:] = _BACKGROUND_BGR
    for cell_index, (image, caption) in enumerate(zip(images, captions, strict=True)):
        row, column = divmod(cell_index, column_count)
        x = _GAP_PX + column * cell_width
        y = _GAP_PX + row * cell_height
        sheet[y : y + height, x : x + width] = image
        (unscaled_text_width, _), _ = cv2.getTextSize(caption, _FONT, fontScale=1, thickness=1)
        max_font_scale = (width - 2 * _CAPTION_MARGIN_PX) / unscaled_text_width
        font_scale = max(min(caption_height / _CAPTION_PX_PER_FONT_SCALE, max_font_scale), _MIN_FONT_SCALE)
        origin = (x + _CAPTION_MARGIN_PX, y + height + caption_height * 2 // 3)
        cv2.putText(sheet, caption, origin, _FONT, font_scale, _TEXT_BGR, thickness=1, lineType=cv2.LINE_AA)
    return sheet


def _choose_column_count(frame_count: int, aspect: float) -> int:
    if aspect > _MAX_NORMAL_ASPECT:
        return min(frame_count, 2)
    is_portrait = aspect < 1
    return min(frame_count, 6 if is_portrait else 4)
