"""Choose the splicer for a source, or give the reason that it cannot be stream-copied."""

from collections.abc import Callable

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError
from shakefx.media.containers import ContainerFormat
from shakefx.media.nal import BitstreamError
from shakefx.media.read.source import SourceMedia
from shakefx.media.smartrender.h264.splice import H264Splicer
from shakefx.media.smartrender.hevc.splice import HevcSplicer
from shakefx.media.smartrender.intra_only import IntraOnlySplicer
from shakefx.media.smartrender.segments import Splicer
from shakefx.media.smartrender.vp9 import Vp9Splicer
from shakefx.media.write.encoder_selection import EncoderConfig
from shakefx.settings.encoding import Encoding

_DEMUXERS_WITH_PTS = {"mov", "matroska", "flv", "mpegts"}  # these containers store a PTS for each packet
_SPLICERS_BY_ENCODER: dict[str, Callable[[SourceMedia, EncoderConfig], Splicer]] = {
    "libx264": H264Splicer,
    "libx265": HevcSplicer,
    "libvpx-vp9": Vp9Splicer,
    "prores_aw": IntraOnlySplicer,
    "prores_ks": IntraOnlySplicer,
    "dnxhd": IntraOnlySplicer,
    "mjpeg": IntraOnlySplicer,
}


class SpliceUnavailableError(ShakefxError):
    """No packet can be stream-copied. The message is the reason, as a lower-case clause."""


def find_splicer(
    source: SourceMedia, container_format: ContainerFormat, encoder_config: EncoderConfig, encoding: Encoding
) -> Splicer:
    """Return a splicer for `source`, which may scan all of its packets, or raise SpliceUnavailableError."""
    _check_encoding_options(encoding)
    _check_formats(source, container_format, encoder_config)
    if source.has_changing_extradata:
        raise SpliceUnavailableError("the input's codec parameters change part-way")
    if not source.has_reliable_pts:
        raise SpliceUnavailableError("the input's presentation timestamps are unreliable")
    try:
        return _SPLICERS_BY_ENCODER[encoder_config.name](source, encoder_config)
    except BitstreamError as error:
        raise SpliceUnavailableError(t"the input cannot be spliced: {error}") from None


def _check_encoding_options(encoding: Encoding) -> None:
    if encoding.reencode:
        raise SpliceUnavailableError(t"{OptionName('reencode')} was given")
    if encoding.is_lossless:
        raise SpliceUnavailableError(t"{OptionName('quality')} lossless was given")
    if encoding.options:
        raise SpliceUnavailableError(t"{OptionName('encoder-option')} was given")


def _check_formats(source: SourceMedia, container_format: ContainerFormat, encoder_config: EncoderConfig) -> None:
    source_codec = source.codec_parameters.codec
    source_pixel_format = source.codec_parameters.pixel_format
    if encoder_config.codec != source_codec:
        raise SpliceUnavailableError(f"the codec changes from {source_codec} to {encoder_config.codec}")
    # AVI stores one frame for each tick in decode order, which suffices if every frame is a keyframe.
    is_avi_to_avi = source.demuxer == container_format.demuxer == "avi" and not source.repeated_frames
    if not (is_avi_to_avi and _SPLICERS_BY_ENCODER.get(encoder_config.name) is IntraOnlySplicer):
        if source.demuxer not in _DEMUXERS_WITH_PTS:
            raise SpliceUnavailableError(f"stream copy is not supported for {source.demuxer.upper()} input")
        if container_format.demuxer not in _DEMUXERS_WITH_PTS:
            raise SpliceUnavailableError(f"stream copy is not supported for {container_format.muxer.upper()} output")
    if encoder_config.name not in _SPLICERS_BY_ENCODER:
        raise SpliceUnavailableError(f"stream copy is not supported with the {encoder_config.name} encoder")
    # FFmpeg decodes ProRes 4444 to 12 bits, but encodes it from 10.
    if encoder_config.pixel_format != source_pixel_format.replace("12le", "10le"):
        raise SpliceUnavailableError(
            f"the pixel format changes from {source_pixel_format} to {encoder_config.pixel_format}"
        )
