"""Read the markers of Final Cut Pro's FCPXML.

A marker's time is local to its clip, so it is transformed through every level of nesting. All times are in seconds.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple
from xml.etree.ElementTree import Element

from shakefx.events.rows import MAX_EVENTS, ParsedEventFile, make_event_limit_error
from shakefx.formatting import quote_user_text
from shakefx.settings.timecode import parse_frame_rate

type _TimedMarkers = Iterator[tuple[Element, Fraction]]  # each marker with its time in the project

_RATIONAL_SECONDS = re.compile(r"(-?\d{1,18})(?:/(0*[1-9]\d{0,17}))?s")
_MARKER_TAGS = ("marker", "chapter-marker")
_MAX_CLIP_VISITS = 5 * MAX_EVENTS  # compound clips can reference each other in a cycle
_UNBOUNDED_DURATION = Fraction(10**9)
_TRANSITION_START = Fraction(3600)  # a transition's local start, which the file omits
# The multiples of the timeline's rate to which media is conformed, each with its relative tolerance:
# powers of two, then the two pulldown ratios.
_CONFORM_RATIOS = (
    *((Fraction(2) ** exponent, 0.05) for exponent in range(-2, 3)),
    (Fraction(4, 5), 0.002),
    (Fraction(2, 5), 0.002),
)


class _TimeTransform(NamedTuple):
    """The mapping from an element's local time to the project's time."""

    offset: Fraction
    scale: Fraction

    def to_project_time(self, local_time: Fraction) -> Fraction:
        return self.offset + self.scale * local_time


class _TimeRange(NamedTuple):
    """A range of the project's time."""

    start: Fraction
    end: Fraction


def parse_project(root: Element, event_file: ParsedEventFile) -> None:
    event_file.format_name = "Final Cut markers"
    sequences = root.findall(".//project/sequence")
    if len(sequences) != 1:
        raise ValueError(f"expected 1 project, found {len(sequences)}. Select one project, then File > Export XML.")
    event_file.start_seconds = float(_parse_time(sequences[0], "tcStart"))
    visible_markers = set()
    for marker, time in _MarkerCollector(root).visit_sequence(sequences[0]):
        visible_markers.add(marker)
        duration = _parse_time(marker, "duration")
        event_file.add_marker(float(time), float(duration), [marker.get("value"), marker.get("note")])
    markers = (element for element in root.iter() if element.tag in _MARKER_TAGS)
    event_file.warn_of_skipped_markers([marker.get("value", "") for marker in markers if marker not in visible_markers])


class _MarkerCollector:
    """Traverses a project, and yields the markers that are visible in its timeline."""

    def __init__(self, root: Element) -> None:
        self._compound_clips = {media.get("id"): media.find("sequence") for media in root.iterfind("resources/media")}
        self._frame_durations = {
            video_format.get("id"): _parse_time(video_format, "frameDuration") for video_format in root.iter("format")
        }
        self._visit_count = 0

    def visit_sequence(self, sequence: Element) -> _TimedMarkers:
        start = _parse_time(sequence, "tcStart")
        visible_range = _TimeRange(start, start + _parse_time(sequence, "duration", _UNBOUNDED_DURATION))
        identity = _TimeTransform(offset=Fraction(0), scale=Fraction(1))
        return self._visit_storyline(sequence, identity, visible_range, frame_duration=Fraction(0))

    def _visit_storyline(
        self, parent: Element, transform: _TimeTransform, visible_range: _TimeRange, frame_duration: Fraction
    ) -> _TimedMarkers:
        """Yield the markers of the clips that `parent` contains."""
        frame_duration = self._frame_durations.get(parent.get("format", "")) or frame_duration
        for clip in parent:
            if "lane" not in clip.attrib or parent.tag in ("sequence", "spine"):
                start = transform.to_project_time(_parse_time(clip, "offset"))
                yield from self._visit_clip(clip, start, transform.scale, visible_range, frame_duration)

    def _visit_clip(
        self, clip: Element, start: Fraction, scale: Fraction, visible_range: _TimeRange, frame_duration: Fraction
    ) -> _TimedMarkers:
        """Yield the markers of `clip`, which starts at the project time `start`. `scale` is that of its parent."""
        self._visit_count += 1
        if self._visit_count > _MAX_CLIP_VISITS:
            raise make_event_limit_error()
        if clip.get("enabled") == "0":
            return
        if clip.tag == "spine":
            yield from self._visit_storyline(clip, _TimeTransform(start, scale), visible_range, frame_duration)
            return
        if clip.tag == "audition" and len(clip):
            active_clip = clip[0]
            yield from self._visit_clip(active_clip, start, scale, visible_range, frame_duration)
            return
        if "duration" not in clip.attrib:
            return
        end = start + scale * _parse_time(clip, "duration")
        clip_range = _TimeRange(max(visible_range.start, min(start, end)), min(visible_range.end, max(start, end)))
        clip_scale = scale * _compute_conform_scale(clip, frame_duration)
        local_start = _parse_time(clip, "start", _TRANSITION_START if clip.tag == "transition" else Fraction(0))
        transform = _TimeTransform(start - clip_scale * local_start, clip_scale)
        for child in clip:
            marker_time = transform.to_project_time(_parse_time(child, "start")) if child.tag in _MARKER_TAGS else None
            if marker_time is not None and clip_range.start <= marker_time < clip_range.end:
                yield child, marker_time
            elif "lane" in child.attrib:  # a connected clip is neither trimmed nor retimed with its parent
                child_start = transform.to_project_time(_parse_time(child, "offset"))
                yield from self._visit_clip(child, child_start, scale, visible_range, frame_duration)
        contents = self._compound_clips.get(clip.get("ref")) if clip.tag == "ref-clip" else clip
        if contents is not None and (content_transform := _apply_time_map(clip, transform)):
            yield from self._visit_storyline(contents, content_transform, clip_range, frame_duration)


def _compute_conform_scale(clip: Element, frame_duration: Fraction) -> Fraction:
    """Return the factor by which rate conforming stretches `clip`.

    Final Cut plays media of a similar rate frame for frame, so 25 fps runs slow on a 24 fps timeline.
    """
    conform = clip.find("conform-rate")
    if conform is None or conform.get("scaleEnabled") == "0" or not frame_duration or not conform.get("srcFrameRate"):
        return Fraction(1)
    media_fps = parse_frame_rate(conform.get("srcFrameRate", ""))
    timeline_fps = 1 / frame_duration
    for ratio, tolerance in _CONFORM_RATIOS:
        scale = media_fps / (timeline_fps * ratio)
        if abs(scale - 1) < tolerance:
            return scale
    return Fraction(1)


def _apply_time_map(clip: Element, transform: _TimeTransform) -> _TimeTransform | None:
    """Return the transform for the contents of a retimed clip, or None if its speed is not constant and nonzero.

    The clip's own markers do not need it, since their times are already retimed.
    """
    points = [(_parse_time(point, "time"), _parse_time(point, "value")) for point in clip.iterfind("timeMap/timept")]
    if not points:
        return transform
    first_time, first_value = points[0]
    last_time, last_value = points[-1]
    if len(points) != 2 or first_value == last_value:
        return None
    stretch = (last_time - first_time) / (last_value - first_value)
    return _TimeTransform(transform.to_project_time(first_time - stretch * first_value), transform.scale * stretch)


def _parse_time(element: Element, attribute: str, default: Fraction = Fraction(0)) -> Fraction:
    if (text := element.get(attribute)) is None:
        return default
    if not (match := _RATIONAL_SECONDS.fullmatch(text)):
        raise ValueError(
            f"the {attribute} {quote_user_text(text)} of a {element.tag} is not a time such as 1001/30000s. "
            "Export the project again."
        )
    return Fraction(int(match[1]), int(match[2] or 1))
