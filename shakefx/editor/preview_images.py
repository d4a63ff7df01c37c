"""Encode the images that the page draws over the video."""

from dataclasses import replace
from pathlib import Path

import cv2

from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.shot_analysis import analyze_as_if_shaken, analyze_composition
from shakefx.composition.composition import Composition
from shakefx.errors import UsageError
from shakefx.imaging import Array
from shakefx.imaging.matte import build_matte
from shakefx.media.pixel_formats import to_rgb
from shakefx.media.read.decode import decode_frames
from shakefx.media.read.source import SourceMedia
from shakefx.render.keep_tint import build_tint
from shakefx.render.output_spec import OutputSpec
from shakefx.render.output_writer import encode_image
from shakefx.render.plan import make_plan
from shakefx.settings.encoding import Encoding

_MAX_IMAGE_SIZE_PX = 960
_MIN_STILL_HEIGHT_PX = 2


def encode_still(composition: Composition, output_range: range, results: DetectorResults, height: int) -> bytes:
    """Render one frame as `apply` would, and return it as a JPEG that is at most `height` pixels high."""
    height = max(min(height, round(composition.crop_rect.height)), _MIN_STILL_HEIGHT_PX)
    composition = replace(composition, project=replace(composition.project, explicit_encoding={}))
    return encode_image(
        make_plan(composition, OutputSpec(Path("frame.jpg"), output_range, height), Encoding()), results
    )


def encode_keep_mask(composition: Composition, output_range: range, results: DetectorResults) -> bytes:
    """Return a PNG that is white in one frame's keep regions."""
    static_regions = analyze_composition(composition, output_range, results).get_static_regions(output_range.start)
    return _encode_png(build_matte(static_regions, composition.keep_mask, composition.video_info.display_size))


def encode_tint(composition: Composition, output_range: range, results: DetectorResults) -> bytes:
    """Return a PNG of the crop that tints what does not move in one frame, or would not if it shook."""
    is_modified = composition.camera_track.evaluate(output_range).is_modified[0]
    analyze = analyze_composition if is_modified else analyze_as_if_shaken
    static_regions = analyze(composition, output_range, results).get_static_regions(output_range.start)
    return _encode_png(cv2.cvtColor(build_tint(composition, static_regions), cv2.COLOR_RGBA2BGRA))


def encode_overlay(composition: Composition, output_range: range, overlay_index: int) -> bytes:
    if overlay_index >= len(composition.overlays):
        raise UsageError(f"There is no overlay {overlay_index}.")
    overlay = composition.overlays[overlay_index]
    content = overlay.content
    rgba: Array
    if isinstance(content, SourceMedia):
        frame_index = overlay.find_frame_index(composition.video_info.frame_times[output_range.start])
        (frame,) = decode_frames(content, [max(frame_index, 0)])
        rgba = to_rgb(frame, "rgba").to_ndarray()
    else:
        rgba = content
    return _encode_png(cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA))


def _encode_png(image: Array) -> bytes:
    scale = min(_MAX_IMAGE_SIZE_PX / max(image.shape[:2]), 1)
    _, png = cv2.imencode(".png", cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))
    return png.tobytes()
