"""Apply the settings about cuts to those that are detected."""

from collections.abc import Sequence

from shakefx.composition.composition import Composition
from shakefx.diagnostics import OptionName
from shakefx.errors import UsageError
from shakefx.formatting import format_time
from shakefx.settings.timecode import parse_clip_time

_REMOVE_CUT_TOLERANCE_SECONDS = 0.25


def resolve_stopping_cuts(composition: Composition, cut_source_indices: Sequence[int]) -> list[int]:
    """Return the output indices at which shakes stop, given the cuts that are detected so far."""
    return apply_cut_overrides(composition, cut_source_indices) if composition.settings.cuts == "stop" else []


def apply_cut_overrides(composition: Composition, cut_source_indices: Sequence[int]) -> list[int]:
    """Convert detected cuts to sorted output indices, and apply the `remove_cut` and `add_cut` settings."""
    source_info = composition.source.video_info
    output_info = composition.video_info
    cuts = {composition.frame_map.get_output_index(source_index) for source_index in cut_source_indices}
    for time_text in composition.settings.remove_cut:
        time = parse_clip_time(source_info, time_text, OptionName("remove-cut"))
        cuts = {cut for cut in cuts if abs(output_info.frame_times[cut] - time) > _REMOVE_CUT_TOLERANCE_SECONDS}
    for time_text in composition.settings.add_cut:
        time = parse_clip_time(source_info, time_text, OptionName("add-cut"))
        if not output_info.contains_time(time):
            raise UsageError(
                t"{OptionName('add-cut')} {time_text} is outside the video, "
                t"which ends at {format_time(output_info.duration)}.",
                field="add_cut",
            )
        cuts.add(output_info.find_nearest_frame(time))
    return sorted(cuts)
