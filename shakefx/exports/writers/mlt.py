"""An MLT project with Shotcut's Size, Position & Rotate filter. Position is in pixels, and rotation is clockwise."""

from fractions import Fraction
from xml.etree.ElementTree import Element

from shakefx.exports.keyframes import Keyframe, TransformAnimation, format_number
from shakefx.exports.writers.xml_builder import ILLEGAL_CHARACTERS, build_element, serialize_document

_MAX_SD_HEIGHT = 576


def format_project(animation: TransformAnimation) -> str:
    in_out = {"in_": 0, "out": animation.frame_count - 1}
    length = str(animation.frame_count)

    black_properties = _build_properties({"resource": "0", "mlt_service": "color", "length": length})
    black_producer = build_element("producer", *black_properties, id="black")
    background_playlist = build_element("playlist", build_element("entry", producer="black", **in_out), id="background")

    resource = animation.video_path.as_posix().replace("?", "\\?")
    clip_properties = _build_properties({"resource": resource, "mlt_service": "avformat", "length": length})
    affine_filter = build_element("filter", *_build_filter_properties(animation), **in_out)
    clip_producer = build_element("producer", *clip_properties, affine_filter, id="clip", **in_out)
    clip_entry = build_element("entry", producer="clip", **in_out)
    clip_playlist = build_element("playlist", *_build_properties({"shotcut:video": "1"}), clip_entry, id="track")

    tractor = build_element(
        "tractor",
        *_build_properties({"shotcut": "1"}),
        build_element("track", producer="background"),
        build_element("track", producer="track"),
        id="timeline",
        **in_out,
    )
    root = build_element(
        "mlt",
        _build_profile(animation),
        black_producer,
        background_playlist,
        clip_producer,
        clip_playlist,
        tractor,
        LC_NUMERIC="C",
        title=animation.clip_name,
    )
    return serialize_document(root)


def list_warnings(animation: TransformAnimation) -> list[str]:
    """Warn of a path that XML cannot store. MLT does not accept percent-encoding."""
    if match := ILLEGAL_CHARACTERS.search(animation.video_path.as_posix()):
        return [
            f"The video's path contains {match[0]!a}, which XML cannot store, so the editor will not find the video. "
            "Relink it there, or rename it and export again."
        ]
    return []


def _build_profile(animation: TransformAnimation) -> Element:
    display_aspect = Fraction(animation.width, animation.height)
    return build_element(
        "profile",
        width=animation.width,
        height=animation.height,
        progressive=1,
        sample_aspect_num=1,
        sample_aspect_den=1,
        display_aspect_num=display_aspect.numerator,
        display_aspect_den=display_aspect.denominator,
        frame_rate_num=animation.fps.numerator,
        frame_rate_den=animation.fps.denominator,
        colorspace=709 if animation.height > _MAX_SD_HEIGHT else 601,
    )


def _build_filter_properties(animation: TransformAnimation) -> list[Element]:
    rect_keys = [f"{key.frame_index}={_format_rect(key, animation)}" for key in animation.keyframes]
    rotation_keys = [f"{key.frame_index}={format_number(key.roll_degrees)}" for key in animation.keyframes]
    value_by_name = {
        "mlt_service": "affine",
        "shotcut:filter": "affineSizePosition",
        "background": "color:#00000000",
        "transition.rect": ";".join(rect_keys),
        "transition.fix_rotate_x": ";".join(rotation_keys),
        "transition.fill": "1",
        "transition.distort": "0",
        "transition.halign": "center",
        "transition.valign": "middle",
        "transition.threads": "0",
    }
    return _build_properties(value_by_name)


def _format_rect(key: Keyframe, animation: TransformAnimation) -> str:
    width = key.zoom * animation.width
    height = key.zoom * animation.height
    left = key.x_px + (animation.width - width) / 2
    top = key.y_px + (animation.height - height) / 2
    opacity = 1
    return " ".join(map(format_number, (left, top, width, height, opacity)))


def _build_properties(value_by_name: dict[str, str]) -> list[Element]:
    return [build_element("property", value, name=name) for name, value in value_by_name.items()]
