"""A Final Cut Pro 7 XML sequence, which Premiere Pro imports.

Center is in fractions of the source's width and height before rotation, with y down. Rotation is clockwise.
The importer ignores the source's display matrix, so the Rotation parameter includes it.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple
from xml.etree.ElementTree import Element

from shakefx.exports.keyframes import FRAME_RATE_TOLERANCE, Keyframe, TransformAnimation, format_number
from shakefx.exports.writers.xml_builder import build_element, build_leaves, serialize_document

_NTSC_FACTOR = Fraction(1000, 1001)
_STANDARD_TIMEBASES = (24, 25, 30, 50, 60)
_MAX_DROPPED_FRAME_FRACTION = 0.01
_AUDIO_BIT_DEPTH = 16
_VIDEO_CLIP_ID = "video"


class _AudioTrack(NamedTuple):
    """One channel. Premiere joins two adjacent "exploded" tracks into one stereo track."""

    clip_id: str
    source_channel_number: int  # from 1, across all of the file's audio streams
    exploded_index: int
    exploded_count: int


def select_frame_rate(source_fps: Fraction) -> Fraction:
    """Select the sequence's rate. The format can state only an integer timebase, or 1000/1001 of one."""
    for fps in (Fraction(round(source_fps)), round(source_fps / _NTSC_FACTOR) * _NTSC_FACTOR):
        if math.isclose(fps, source_fps, rel_tol=FRAME_RATE_TOLERANCE):
            return fps
    min_fps = source_fps * (1 - _MAX_DROPPED_FRAME_FRACTION)
    for timebase in _STANDARD_TIMEBASES:
        if timebase >= min_fps:
            return Fraction(timebase)
    return Fraction(round(source_fps))


def format_sequence(animation: TransformAnimation) -> str:
    audio_tracks = _list_audio_tracks(animation)
    motion_filter = build_element("filter", _build_motion_effect(animation))
    clip = _build_clip(animation, _VIDEO_CLIP_ID, _build_file(animation), motion_filter, *_build_links(audio_tracks))
    video_format = build_element("format", _build_video_characteristics(animation, animation.width, animation.height))
    media = build_element("media", build_element("video", video_format, build_element("track", clip)))
    if audio_tracks:
        audio_format = build_element("format", _build_audio_characteristics(animation.audio_streams[0].sample_rate))
        tracks = [_build_audio_track(animation, track, _build_links(audio_tracks)) for track in audio_tracks]
        media.append(build_element("audio", *build_leaves(numOutputChannels=2), audio_format, *tracks))
    header_fields = build_leaves(name=f"{animation.clip_name} shaken", duration=animation.frame_count)
    sequence = build_element(
        "sequence", *header_fields, _build_rate(animation), media, id="sequence", explodedTracks="true"
    )
    return serialize_document(build_element("xmeml", sequence, version=4), "<!DOCTYPE xmeml>")


def _list_audio_tracks(animation: TransformAnimation) -> list[_AudioTrack]:
    """List one track for a mono stream, and two for the front channels of any other."""
    tracks = []
    first_channel_number = 1
    for stream in animation.audio_streams:
        exploded_count = min(stream.channel_count, 2)
        for exploded_index in range(exploded_count):
            channel_number = first_channel_number + exploded_index
            tracks.append(_AudioTrack(f"audio-{channel_number}", channel_number, exploded_index, exploded_count))
        first_channel_number += stream.channel_count
    return tracks


def _build_audio_track(animation: TransformAnimation, track: _AudioTrack, links: list[Element]) -> Element:
    is_stereo = track.exploded_count == 2
    source_track = build_element(
        "sourcetrack", *build_leaves(mediatype="audio", trackindex=track.source_channel_number)
    )
    clip = _build_clip(animation, track.clip_id, build_element("file", id="file"), source_track, *links)
    clip.set("premiereChannelType", "stereo" if is_stereo else "mono")
    output_channel = build_leaves(outputchannelindex=track.exploded_index + 1) if is_stereo else []
    return build_element(
        "track",
        clip,
        *output_channel,
        currentExplodedTrackIndex=track.exploded_index,
        totalExplodedTrackCount=track.exploded_count,
        premiereTrackType="Stereo" if is_stereo else "Mono",
    )


def _build_links(audio_tracks: list[_AudioTrack]) -> list[Element]:
    def build_link(clip_id: str, media_type: str, track_number: int) -> Element:
        fields = build_leaves(linkclipref=clip_id, mediatype=media_type, trackindex=track_number, clipindex=1)
        return build_element("link", *fields)

    audio_links = [
        build_link(track.clip_id, "audio", track_number) for track_number, track in enumerate(audio_tracks, 1)
    ]
    return [build_link(_VIDEO_CLIP_ID, "video", 1), *audio_links] if audio_links else []


def _build_rate(animation: TransformAnimation) -> Element:
    is_ntsc = animation.fps.denominator != 1
    timebase = round(animation.fps / _NTSC_FACTOR) if is_ntsc else animation.fps.numerator
    return build_element("rate", *build_leaves(timebase=timebase, ntsc="TRUE" if is_ntsc else "FALSE"))


def _build_video_characteristics(animation: TransformAnimation, width: int, height: int) -> Element:
    fields = build_leaves(width=width, height=height, pixelaspectratio="square", fielddominance="none")
    return build_element("samplecharacteristics", _build_rate(animation), *fields)


def _build_audio_characteristics(sample_rate: int) -> Element:
    return build_element("samplecharacteristics", *build_leaves(depth=_AUDIO_BIT_DEPTH, samplerate=sample_rate))


def _build_file(animation: TransformAnimation) -> Element:
    url = animation.video_path.as_uri().replace("file:///", "file://localhost/")
    media = build_element(
        "media", build_element("video", _build_video_characteristics(animation, *animation.unrotated_size))
    )
    for stream in animation.audio_streams:
        characteristics = _build_audio_characteristics(stream.sample_rate)
        media.append(build_element("audio", characteristics, *build_leaves(channelcount=stream.channel_count)))
    header_fields = build_leaves(name=animation.clip_name + animation.video_path.suffix, pathurl=url)
    return build_element(
        "file", *header_fields, _build_rate(animation), *build_leaves(duration=animation.frame_count), media, id="file"
    )


def _build_clip(animation: TransformAnimation, clip_id: str, *content: Element) -> Element:
    header_fields = build_leaves(name=animation.clip_name, enabled="TRUE", duration=animation.frame_count)
    range_fields = build_leaves(start=0, end=animation.frame_count, in_=0, out=animation.frame_count)
    return build_element("clipitem", *header_fields, _build_rate(animation), *range_fields, *content, id=clip_id)


def _build_motion_effect(animation: TransformAnimation) -> Element:
    width, height = animation.unrotated_size

    def build_parameter(name: str, build_value: Callable[[Keyframe], Element], **limits: int) -> Element:
        keys = [
            build_element("keyframe", build_element("when", key.frame_index), build_value(key))
            for key in animation.keyframes
        ]
        header_fields = build_leaves(parameterid=name.lower(), name=name, **limits)
        return build_element("parameter", *header_fields, build_value(Keyframe(0)), *keys, authoringApp="PremierePro")

    def build_scale(key: Keyframe) -> Element:
        return build_element("value", format_number(100 * key.zoom))

    def build_rotation(key: Keyframe) -> Element:
        return build_element("value", format_number(animation.rotation_degrees + key.roll_degrees))

    def build_center(key: Keyframe) -> Element:
        return build_element(
            "value", *build_leaves(horiz=format_number(key.x_px / width, 7), vert=format_number(key.y_px / height, 7))
        )

    return build_element(
        "effect",
        *build_leaves(
            name="Basic Motion", effectid="basic", effectcategory="motion", effecttype="motion", mediatype="video"
        ),
        build_parameter("Scale", build_scale, valuemin=0, valuemax=1000),
        build_parameter("Rotation", build_rotation, valuemin=-8640, valuemax=8640),
        build_parameter("Center", build_center),
    )


def list_warnings(animation: TransformAnimation) -> list[str]:
    """Warn of a display matrix that needs a manual step in Premiere."""
    warnings = []
    if animation.rotation_degrees:
        warnings.append(
            f"The Rotation keys include the source's display rotation of {animation.rotation_degrees} degrees. "
            "If Premiere applies that rotation too, cancel it with a Transform effect."
        )
    if animation.is_mirrored:
        warnings.append(
            "The source's display matrix mirrors the frame, which the Motion effect cannot do. "
            "Add the Horizontal Flip effect."
        )
    return warnings
