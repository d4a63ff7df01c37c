"""Choose an H.264 level (table A-1). Some phones declare a level far below the one that their streams need."""

from typing import NamedTuple

from shakefx.media.smartrender.h264.parameter_sets import HIGH_PROFILE, Sps

_MAX_DPB_FRAMES = 16
_PIXELS_PER_MB = 16 * 16
_SHAKE_BITS_PER_PIXEL = 0.4  # what a high-amplitude shake can need
_PEAK_HEADROOM_RATIO = 2
_MAX_COMPATIBLE_KBPS = 50_000  # a higher bit rate needs a level that some players reject


class Level(NamedTuple):
    level_idc: int
    max_mbps: int  # macroblocks per second
    max_fs: int  # macroblocks per frame
    max_dpb_mbs: int
    max_br: int  # kbit/s, in the Main profile
    max_cpb: int  # kbit, in the Main profile


_LEVELS = [
    Level(10, 1_485, 99, 396, 64, 175),
    Level(11, 3_000, 396, 900, 192, 500),
    Level(12, 6_000, 396, 2_376, 384, 1_000),
    Level(13, 11_880, 396, 2_376, 768, 2_000),
    Level(20, 11_880, 396, 2_376, 2_000, 2_000),
    Level(21, 19_800, 792, 4_752, 4_000, 4_000),
    Level(22, 20_250, 1_620, 8_100, 4_000, 4_000),
    Level(30, 40_500, 1_620, 8_100, 10_000, 10_000),
    Level(31, 108_000, 3_600, 18_000, 14_000, 14_000),
    Level(32, 216_000, 5_120, 20_480, 20_000, 20_000),
    Level(40, 245_760, 8_192, 32_768, 20_000, 25_000),
    Level(41, 245_760, 8_192, 32_768, 50_000, 62_500),
    Level(42, 522_240, 8_704, 34_816, 50_000, 62_500),
    Level(50, 589_824, 22_080, 110_400, 135_000, 135_000),
    Level(51, 983_040, 36_864, 184_320, 240_000, 240_000),
    Level(52, 2_073_600, 36_864, 184_320, 240_000, 240_000),
    Level(60, 4_177_920, 139_264, 696_320, 240_000, 240_000),
    Level(61, 8_355_840, 139_264, 696_320, 480_000, 480_000),
    Level(62, 16_711_680, 139_264, 696_320, 800_000, 800_000),
]


def choose_level(sps: Sps, fps: float, peak_kbps: float) -> Level:
    """Return the lowest level, from the declared one up, that fits the source and the bit rate of its segments."""
    mb_count = sps.pic_size_in_mbs
    shake_kbps = _SHAKE_BITS_PER_PIXEL * _PIXELS_PER_MB * mb_count * fps / 1000
    preferred_kbps = max(_PEAK_HEADROOM_RATIO * peak_kbps, shake_kbps)
    required_kbps = max(min(preferred_kbps, _MAX_COMPATIBLE_KBPS), peak_kbps)
    required_dpb_frames = sps.vui.max_dec_frame_buffering or sps.max_num_ref_frames
    for level in _LEVELS:
        if (
            level.level_idc >= sps.level_idc
            and mb_count <= level.max_fs
            and mb_count * fps <= level.max_mbps
            and required_dpb_frames <= get_max_dpb_frames(level, sps)
            and required_kbps <= scale_limit_for_profile(level.max_br, sps)
        ):
            return level
    return _LEVELS[-1]


def get_max_dpb_frames(level: Level, sps: Sps) -> int:
    return min(level.max_dpb_mbs // sps.pic_size_in_mbs, _MAX_DPB_FRAMES)


def scale_limit_for_profile(main_profile_limit: int, sps: Sps) -> int:
    """Scale MaxBR or MaxCPB to the profile of `sps`. The High profiles allow at least 1.25 times as much as Main."""
    return main_profile_limit * 5 // 4 if sps.profile_idc >= HIGH_PROFILE else main_profile_limit
