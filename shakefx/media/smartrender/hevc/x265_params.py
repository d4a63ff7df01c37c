"""Build the x265 parameters with which its slices are valid under a source's parameter sets."""

from collections.abc import Mapping

from shakefx.media.smartrender.hevc.parameter_sets import Sps
from shakefx.media.smartrender.hevc.pps import PpsTools

# These restrict x265 to the slice headers that SliceHeaderRewriter supports.
_BASE_PARAMS = "ref=1:b-pyramid=0:weightp=0:weightb=0:sao=0:scenecut=0:keyint=-1:min-keyint=1:open-gop=0:info=0"
_MAX_B_FRAME_COUNT = 3
_MIN_RD_LEVEL_FOR_TSKIP = 3  # x265 disables tskip below it
# MaxBR of the Main tier and of the High tier, by general_level_idc (table A.8).
_MAX_KBPS_BY_LEVEL = {
    30: (128, 128),
    60: (1_500, 1_500),
    63: (3_000, 3_000),
    90: (6_000, 6_000),
    93: (10_000, 10_000),
    120: (12_000, 30_000),
    123: (20_000, 50_000),
    150: (25_000, 100_000),
    153: (40_000, 160_000),
    156: (60_000, 240_000),
    180: (60_000, 240_000),
    183: (120_000, 480_000),
    186: (240_000, 800_000),
}


def build_sps_params(sps: Sps, reorder_delay: int, peak_kbps: float) -> str:
    """Return the x265-params that match `sps`. `reorder_delay` and `peak_kbps` are measured in the source."""
    tools = sps.tools
    max_kbps = _choose_max_kbps(sps, peak_kbps)
    params = {
        "ctu": 2**tools.ctb_log2_size,
        "min-cu-size": 2**tools.min_cb_log2_size,
        "max-tu-size": 2**tools.max_tb_log2_size,
        "tu-inter-depth": tools.max_transform_hierarchy_depth_inter + 1,
        "tu-intra-depth": tools.max_transform_hierarchy_depth_intra + 1,
        "scaling-list": "default" if tools.scaling_list_enabled_flag else "off",
        "amp": int(tools.amp_enabled_flag),
        "rect": int(tools.amp_enabled_flag),  # x265 disables amp without it
        "temporal-mvp": int(tools.sps_temporal_mvp_enabled_flag),
        "strong-intra-smoothing": int(tools.strong_intra_smoothing_enabled_flag),
        "bframes": _choose_b_frame_count(sps, reorder_delay),
        "vbv-maxrate": max_kbps,
        "vbv-bufsize": max_kbps,
    }
    return f"{_BASE_PARAMS}:{_format_params(params)}"


def build_pps_params(tools: PpsTools, sps: Sps) -> str:
    """Return the x265-params that request a PPS with `tools`."""
    offsets = tools.deblocking_offsets
    params = {
        "signhide": int(tools.sign_data_hiding_enabled_flag),
        "constrained-intra": int(tools.constrained_intra_pred_flag),
        "tskip": int(tools.transform_skip_enabled_flag),
        "qg-size": 2**sps.tools.ctb_log2_size >> (tools.diff_cu_qp_delta_depth or 0),
        "cbqpoffs": tools.pps_cb_qp_offset,
        "crqpoffs": tools.pps_cr_qp_offset,
        "wpp": int(tools.entropy_coding_sync_enabled_flag),
        "deblock": "false" if offsets is None else f"{offsets.pps_tc_offset_div2},{offsets.pps_beta_offset_div2}",
    }
    if tools.transform_skip_enabled_flag:
        params["rd"] = _MIN_RD_LEVEL_FOR_TSKIP
    return _format_params(params)


def _choose_b_frame_count(sps: Sps, reorder_delay: int) -> int:
    if not (reorder_delay and sps.sps_max_num_reorder_pics and sps.sps_max_dec_pic_buffering_minus1 > 1):
        return 0
    return min(_MAX_B_FRAME_COUNT, sps.sps_max_latency_pictures or _MAX_B_FRAME_COUNT)


def _choose_max_kbps(sps: Sps, peak_kbps: float) -> int:
    """Return the bit rate limit of the source's level and tier, or `peak_kbps` if the source exceeds that limit."""
    main_tier_kbps, high_tier_kbps = _MAX_KBPS_BY_LEVEL.get(sps.general_level_idc, max(_MAX_KBPS_BY_LEVEL.values()))
    level_kbps = high_tier_kbps if sps.general_tier_flag else main_tier_kbps
    return round(max(level_kbps, peak_kbps))


def _format_params(params: Mapping[str, object]) -> str:
    return ":".join(f"{name}={value}" for name, value in params.items())
