"""The options of the video encoder."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from shakefx.formatting import quote_user_text
from shakefx.settings import units
from shakefx.settings.schema import OptionGroup, declare_option

QUALITIES = ("draft", "standard", "high", "lossless")

# When a shaken frame is resampled with a cubic filter, not a linear one. "when slow" refers to the camera's speed.
type CubicPolicy = Literal["never", "when slow", "always"]

AUTO_ENCODER = "auto"
_CUBIC_POLICY_BY_QUALITY: dict[str, CubicPolicy] = {
    "draft": "never",
    "standard": "when slow",
    "high": "always",
    "lossless": "when slow",
}


def _parse_encoder_option(text: str) -> tuple[str, str]:
    """Parse KEY=VALUE. The key may be spelled as for the ffmpeg program: -b:v is b."""
    key, separator, value = text.partition("=")
    if not separator:
        raise ValueError(f"{quote_user_text(text)} is not KEY=VALUE. Write one like crf=16.")
    return key.strip().removeprefix("-").removesuffix(":v"), value.strip()


def _combine_encoder_options(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    options: dict[str, str] = {}
    for key, value in pairs:
        if key in options:
            raise ValueError(f"{quote_user_text(key)} is given twice. Keep one.")
        options[key] = value
    return options


@dataclass(frozen=True)
class Encoding(OptionGroup):
    """How the output is encoded. An argument that is passed overrides the video's settings file.

    Args:
        quality: "draft", "standard", "high" or "lossless". The default is "standard".
        encoder: The name of an FFmpeg encoder. None chooses a software encoder for the source's codec and the
            output's container. "auto" prefers a hardware encoder for the same codec.
        options: Options for that encoder, such as `{"crf": "16"}`.
        reencode: Whether to re-encode all frames, instead of stream-copying those that do not change.
        pixel_format: The name of an FFmpeg pixel format for the output. None chooses one for the source's.

    Raises:
        UsageError: A value is invalid. The encoder, its options and the pixel format are checked only by a render.
    """

    quality: str = declare_option(
        "standard",
        units.make_choice_parser(*QUALITIES),
        "|".join(QUALITIES),
        "Encoding quality of the re-encoded frames.",
    )
    encoder: str | None = declare_option(
        None,
        str,
        "NAME",
        "FFmpeg video encoder, such as h264_nvenc, or auto for the first hardware encoder that opens.",
    )
    options: Mapping[str, str] = declare_option(
        None,
        _parse_encoder_option,
        "KEY=VALUE",
        "Option for the video encoder, such as crf=16.",
        combine_values=_combine_encoder_options,
        key="encoder-option",
    )
    reencode: bool = declare_option(
        "false", units.parse_bool, "", "Re-encode all frames, instead of stream-copying those that do not change."
    )
    pixel_format: str | None = declare_option(
        None, str, "NAME", "FFmpeg pixel format of the output, such as yuv422p10le."
    )

    @property
    def is_lossless(self) -> bool:
        return self.quality == "lossless"

    @property
    def cubic_policy(self) -> CubicPolicy:
        return _CUBIC_POLICY_BY_QUALITY[self.quality]
