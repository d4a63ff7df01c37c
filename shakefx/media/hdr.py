"""Format HDR10 metadata for encoders, and tone-map HDR frames to SDR for GIFs and images.

Encoders ignore HDR10 side data on frames, so it is passed in their parameter strings.
"""

import struct
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Values of AVColorTransferCharacteristic.
PQ = 16
_HLG = 18
REFERENCE_WHITE_BY_TRANSFER = {PQ: 0.58, _HLG: 0.75}  # the signal level of 203 nits, from ITU-R BT.2408

_BT2020_PRIMARIES = 9
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_KNEE = 0.3  # relative to reference white. Light below it is unchanged, and all above is compressed into the rest.
_SDR_GAMMA = 2.4


class _MasteringDisplayUnits(NamedTuple):
    """How an encoder expects chromaticities and luminances to be written."""

    chromaticity_scale: int
    luminance_scale: int
    decimals: int


_SEI_UNITS = _MasteringDisplayUnits(chromaticity_scale=50_000, luminance_scale=10_000, decimals=0)
_DECIMAL_UNITS = _MasteringDisplayUnits(chromaticity_scale=1, luminance_scale=1, decimals=5)


def build_x264_params(side_data: Mapping[str, bytes]) -> list[str]:
    return _build_params(side_data, "mastering-display", "cll", _SEI_UNITS)


def build_x265_params(side_data: Mapping[str, bytes]) -> list[str]:
    return _build_params(side_data, "master-display", "max-cll", _SEI_UNITS)


def build_svt_params(side_data: Mapping[str, bytes]) -> list[str]:
    return _build_params(side_data, "mastering-display", "content-light", _DECIMAL_UNITS)


def _build_params(
    side_data: Mapping[str, bytes], display_key: str, light_level_key: str, units: _MasteringDisplayUnits
) -> list[str]:
    """Return a `key=value` string for each kind of HDR10 metadata that `side_data` has."""
    params = []
    if mastering_display := side_data.get("MASTERING_DISPLAY_METADATA"):
        params.append(f"{display_key}={_format_mastering_display(mastering_display, units)}")
    if light_level := side_data.get("CONTENT_LIGHT_LEVEL"):
        max_cll, max_fall = struct.unpack("2I", light_level)
        params.append(f"{light_level_key}={max_cll},{max_fall}")
    return params


def _format_mastering_display(metadata: bytes, units: _MasteringDisplayUnits) -> str:
    """Format an AVMasteringDisplayMetadata as `G(x,y)B(x,y)R(x,y)WP(x,y)L(max,min)`."""
    values = [numerator / (denominator or 1) for numerator, denominator in struct.iter_unpack("2i", metadata)]
    *coordinates, min_luminance, max_luminance, _flags = values

    def format_pair(first: float, second: float, scale: int) -> str:
        return f"({first * scale:.{units.decimals}f},{second * scale:.{units.decimals}f})"

    chromaticities = zip(coordinates[::2], coordinates[1::2], strict=True)
    red, green, blue, white = (format_pair(x, y, units.chromaticity_scale) for x, y in chromaticities)
    luminance = format_pair(max_luminance, min_luminance, units.luminance_scale)
    return f"G{green}B{blue}R{red}WP{white}L{luminance}"


def tone_map(rgba: NDArray[np.uint16], transfer: int, primaries: int) -> NDArray[np.uint8]:
    """Convert a PQ or HLG image to 8-bit BT.709. libswscale can too, but takes three seconds to build its tables."""
    linear = build_eotf_table(transfer)[rgba[..., :3]]
    if primaries == _BT2020_PRIMARIES:
        linear = np.maximum(linear @ _BT2020_TO_BT709.T, 0)
    # One gain for all three channels preserves the hue.
    red, green, blue = np.moveaxis(linear, -1, 0)
    excess = np.maximum(np.maximum(red, green), np.maximum(blue, _KNEE)) - _KNEE
    gain = (_KNEE + (1 - _KNEE) * excess / (excess + 1 - _KNEE)) / (_KNEE + excess)
    linear *= gain[..., None]
    sdr_rgba = (rgba >> 8).astype(np.uint8)
    sdr_rgba[..., :3] = 255 * linear ** (1 / _SDR_GAMMA) + 0.5
    return sdr_rgba


@cache
def build_eotf_table(transfer: int) -> NDArray[np.float32]:
    """Return the linear light of each 16-bit signal level, with reference white at 1. The constants are BT.2100's."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        linear = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        exponential_segment = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        linear = np.where(signal <= 0.5, signal**2 / 3, exponential_segment) ** 1.2
    return np.asarray(linear / np.interp(REFERENCE_WHITE_BY_TRANSFER[transfer], signal, linear), np.float32)


def encode_pq(linear: NDArray[np.float32]) -> NDArray[np.float32]:
    """Invert `build_eotf_table` for PQ. The result is a signal level, where 1 is the highest."""
    power = (linear / build_eotf_table(PQ)[-1]) ** 0.1593017578125
    return np.asarray(((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375, np.float32)
