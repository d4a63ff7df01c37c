"""Find the coding tools that an SPS allows through its profile and constraint flags (section A.2)."""

from typing import NamedTuple

from shakefx.media.smartrender.h264.parameter_sets import BASELINE_PROFILE, MAIN_PROFILE, X264_PROFILE_NAMES, Sps

# The meaning of constraint_setN_flag, by N.
_CONFORMS_TO_BASELINE = 0
_CONFORMS_TO_MAIN = 1
_CONFORMS_TO_EXTENDED = 2
_INTRA_ONLY = 3  # in the High profiles; in the others, it signals level 1b
_NO_B_SLICES = 5


class AllowedTools(NamedTuple):
    x264_profile: str  # determines weighted prediction and the 8x8 transform
    has_cabac: bool
    has_p_slices: bool
    has_b_slices: bool


def get_allowed_tools(sps: Sps) -> AllowedTools:
    """Return the tools that are common to every profile to which `sps` claims conformance."""
    constraint_sets = sps.constraint_sets
    profile_idc = sps.profile_idc
    if _CONFORMS_TO_BASELINE in constraint_sets:
        profile_idc = BASELINE_PROFILE
    elif constraint_sets & {_CONFORMS_TO_MAIN, _CONFORMS_TO_EXTENDED}:
        profile_idc = min(profile_idc, MAIN_PROFILE)
    is_intra_profile = sps.profile_idc > MAIN_PROFILE and _INTRA_ONLY in constraint_sets
    has_p_slices = sps.max_num_ref_frames > 0 and not is_intra_profile
    return AllowedTools(
        x264_profile=X264_PROFILE_NAMES[profile_idc],
        has_cabac=profile_idc != BASELINE_PROFILE and _CONFORMS_TO_EXTENDED not in constraint_sets,
        has_p_slices=has_p_slices,
        has_b_slices=has_p_slices and profile_idc != BASELINE_PROFILE and _NO_B_SLICES not in constraint_sets,
    )
