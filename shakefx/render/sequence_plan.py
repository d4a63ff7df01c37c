"""Plan an image sequence: the name of each file, and which ones can be copied from the source's."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shakefx.composition.composition import Composition
from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.fileio.image_files import FilePattern
from shakefx.fileio.suffixes import IMAGE_CODEC_BY_SUFFIX
from shakefx.formatting import format_count
from shakefx.render.output_spec import OutputSpec


class SequencePlan(NamedTuple):
    paths: Sequence[Path]  # one for each frame that is written
    can_copy: bool  # whether the files have the source's format and geometry
    is_copied: NDArray[np.bool_]  # by output index. A cut may end a shake early, so that more are.
    warnings: Sequence[str]


def plan_sequence(
    composition: Composition, output_spec: OutputSpec, pattern: FilePattern, output_indices: Sequence[int]
) -> SequencePlan:
    source = composition.source
    images = source.images
    codec = IMAGE_CODEC_BY_SUFFIX[output_spec.suffix]
    if output_spec.max_bytes:
        raise UsageError(t"{OptionName('max-size')} does not apply to an image sequence. Omit it.")
    if images and images.keeps_highlights and composition.overlays:
        raise UsageError(t"{OptionName('overlay')} cannot be drawn on a linear EXR output. Write PNG or a video.")
    first_number = (images.first_number if images else 0) + output_indices[0]
    numbers = range(first_number, first_number + len(output_indices))
    keeps_geometry = output_spec.height is None and not composition.is_cropped
    can_copy = bool(images and images.codec == codec and keeps_geometry)

    warnings = []
    if source.has_audio and not images:
        warnings.append("Dropping the audio, because an image sequence cannot store it.")
    if codec == "mjpeg" and (images.is_transparent if images else source.video_info.pixel_layout.has_alpha):
        warnings.append("JPEG cannot store transparency, so the frames are drawn on black.")
    if other_paths := [file.path for file in pattern.list_files() if file.number not in numbers]:
        count = format_count(len(other_paths), "older frame")
        warnings.append(f"The output directory also has {count} with other numbers, such as {other_paths[0].name}.")
    is_copied = ~composition.build_modified_mask() & can_copy
    return SequencePlan([pattern.get_path(number) for number in numbers], can_copy, is_copied, warnings)
