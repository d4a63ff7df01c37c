"""FCPXML. Position is in percent of the frame's height, with y up, and rotation is counterclockwise."""

from collections.abc import Callable
from fractions import Fraction
from xml.etree.ElementTree import Element

from shakefx.exports.keyframes import Keyframe, TransformAnimation, format_number
from shakefx.exports.writers.xml_builder import build_element, serialize_document

_FORMAT_ID = "r1"
_ASSET_ID = "r2"


def format_project(animation: TransformAnimation) -> str:
    fps = animation.fps
    duration = _format_time(animation.frame_count, fps)
    clip_attributes = {
        "name": animation.clip_name,
        "start": _format_time(animation.start_timecode_frames, fps),
        "duration": duration,
    }
    video_format = build_element(
        "format", id=_FORMAT_ID, frameDuration=_format_time(1, fps), width=animation.width, height=animation.height
    )
    asset = build_element(
        "asset",
        build_element("media-rep", kind="original-media", src=animation.video_path.as_uri()),
        id=_ASSET_ID,
        format=_FORMAT_ID,
        hasVideo=1,
        hasAudio=1 if animation.audio_streams else 0,
        **clip_attributes,
    )
    resources = build_element("resources", video_format, asset)

    clip = build_element("asset-clip", _build_transform(animation), ref=_ASSET_ID, offset="0s", **clip_attributes)
    spine = build_element("spine", clip)
    sequence = build_element("sequence", spine, format=_FORMAT_ID, duration=duration, tcStart="0s")
    project = build_element("project", sequence, name=f"{animation.clip_name} shaken")
    library = build_element("library", build_element("event", project, name="shakefx"))
    return serialize_document(build_element("fcpxml", resources, library, version="1.9"), "<!DOCTYPE fcpxml>")


def _build_transform(animation: TransformAnimation) -> Element:
    unit_px = animation.height / 100

    def build_parameter(name: str, format_value: Callable[[Keyframe], str], **key_attributes: str) -> Element:
        keyframe_animation = build_element("keyframeAnimation")
        for key in animation.keyframes:
            # A clip's local time starts at its timecode.
            time = _format_time(animation.start_timecode_frames + key.frame_index, animation.fps)
            keyframe_animation.append(build_element("keyframe", time=time, value=format_value(key), **key_attributes))
        return build_element("param", keyframe_animation, name=name)

    def format_position(key: Keyframe) -> str:
        return f"{format_number(key.x_px / unit_px, 6)} {format_number(-key.y_px / unit_px, 6)}"

    def format_scale(key: Keyframe) -> str:
        return f"{format_number(key.zoom, 6)} {format_number(key.zoom, 6)}"

    def format_rotation(key: Keyframe) -> str:
        return format_number(-key.roll_degrees)

    return build_element(
        "adjust-transform",
        build_parameter("position", format_position),  # which does not accept a `curve`
        build_parameter("scale", format_scale, curve="linear"),
        build_parameter("rotation", format_rotation, curve="linear"),
    )


def _format_time(frame_count: int, fps: Fraction) -> str:
    """Format the duration of `frame_count` frames as rational seconds."""
    return f"{frame_count * fps.denominator}/{fps.numerator}s" if frame_count else "0s"
