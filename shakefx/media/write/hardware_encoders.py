"""List the hardware encoders, and give each its options for constant quality."""

import platform

import av

# In order of preference. Media Foundation is omitted, because it falls back to a software encoder without notice.
_VENDORS = ("nvenc", "videotoolbox", "qsv", "amf")
_QUANTIZER_BY_QUALITY = {"draft": 28, "standard": 22, "high": 17}  # on the scale of H.264
_AMF_AV1_QUANTIZER_SCALE = 4  # its range is 0 to 255
_VIDEOTOOLBOX_PERCENT_BY_QUALITY = {"draft": 50, "standard": 65, "high": 80}
_QP_TO_LAMBDA = 118  # FFmpeg's FF_QP2LAMBDA


def list_hardware_encoders(codec: str) -> list[str]:
    """Return the hardware encoders for `codec` in this build of FFmpeg. The machine may have none of their devices."""
    names = [f"{codec}_{vendor}" for vendor in _VENDORS]
    return [name for name in names if name in av.codecs_available]


def build_constant_quality_options(encoder_name: str, quality: str) -> dict[str, str]:
    """Return the options for `quality`, or none unless this is a hardware encoder with a constant-quality mode."""
    codec, _, vendor = encoder_name.partition("_")
    if codec not in ("h264", "hevc", "av1"):
        return {}
    quantizer = _QUANTIZER_BY_QUALITY[quality]
    match vendor:
        case "nvenc":
            return {"rc": "vbr", "cq": str(quantizer), "b": "0"}
        case "qsv":
            return {"global_quality": str(quantizer), "b": "0"}
        case "amf":
            qp = str(quantizer * _AMF_AV1_QUANTIZER_SCALE if codec == "av1" else quantizer)
            return {"rc": "cqp", "qp_i": qp, "qp_p": qp} | ({} if codec == "hevc" else {"qp_b": qp})
        case "videotoolbox" if platform.machine() == "arm64":  # An Intel Mac takes only a bit rate.
            global_quality = _VIDEOTOOLBOX_PERCENT_BY_QUALITY[quality] * _QP_TO_LAMBDA
            return {"flags": "+qscale", "global_quality": str(global_quality)}
        case _:
            return {}
