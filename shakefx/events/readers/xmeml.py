"""Read the markers of Premiere Pro's XML export (xmeml).

Times count frames. A sequence, its clips and its nested sequences each have their own markers.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from shakefx.events.rows import MAX_EVENTS, ParsedEventFile, make_event_limit_error
from shakefx.settings import units

_STARTS_IN_TRANSITION = -1  # a clip's <start> if the preceding transition defines it
_MAX_CLIP_VISITS = MAX_EVENTS  # sequences can reference each other in a cycle
_NTSC_RATE_DIVISOR = 1.001


class _Marker(NamedTuple):
    start_seconds: float
    duration_seconds: float
    labels: tuple[str, str]


def parse_project(root: Element, event_file: ParsedEventFile) -> None:
    event_file.format_name = "Premiere XML"
    sequences = list(root.iter("sequence"))
    nested_ids = {sequence.get("id") for sequence in root.iterfind(".//clipitem/sequence")}
    top_level_sequences = [
        sequence for sequence in sequences if len(sequence) and (sequence.get("id") or "") not in nested_ids
    ]
    if len(top_level_sequences) != 1:
        raise ValueError(
            f"expected 1 sequence, found {len(top_level_sequences)}. "
            "Select one, then File > Export > Final Cut Pro XML."
        )
    definitions = {sequence.get("id"): sequence for sequence in sequences if sequence.find("media") is not None}
    # A set, since a clip's video and each of its audio tracks all have its markers.
    visible_markers = {
        marker._replace(start_seconds=round(marker.start_seconds, 6))
        for marker in _MarkerCollector(definitions).visit_sequence(top_level_sequences[0])
    }
    for marker in sorted(visible_markers):
        event_file.add_marker(marker.start_seconds, marker.duration_seconds, marker.labels)
    visible_labels = {marker.labels for marker in visible_markers}
    event_file.warn_of_skipped_markers(
        [element.findtext("name", "") for element in root.iter("marker") if _get_labels(element) not in visible_labels]
    )


class _MarkerCollector:
    """Traverses a sequence, and yields the markers that are visible in it, at their times in that sequence."""

    def __init__(self, sequences_by_id: Mapping[str | None, Element]) -> None:
        self._sequences_by_id = sequences_by_id
        self._visit_count = 0

    def visit_sequence(self, sequence: Element) -> Iterator[_Marker]:
        fps = _parse_fps(sequence, default=0)
        if not fps:
            raise ValueError("the sequence has no frame rate. Export it again.")
        yield from _iter_child_markers(sequence, fps)
        for track in filter(_is_enabled, sequence.iterfind("media/*/track")):
            transition_start_frame = 0.0
            for item in track:
                if item.tag == "transitionitem":
                    transition_start_frame = _parse_number(item, "start")
                elif item.tag in ("clipitem", "generatoritem") and _is_enabled(item):
                    start_frame = _parse_number(item, "start")
                    if start_frame == _STARTS_IN_TRANSITION:
                        start_frame = transition_start_frame
                    yield from self._visit_clip(item, start_frame / fps, fps)

    def _visit_clip(self, clip: Element, start_seconds: float, sequence_fps: float) -> Iterator[_Marker]:
        self._visit_count += 1
        if self._visit_count > _MAX_CLIP_VISITS:
            raise make_event_limit_error()
        fps = _parse_fps(clip, default=sequence_fps)
        in_seconds = _parse_number(clip, "in") / fps
        out_seconds = _parse_number(clip, "out") / fps
        markers = list(_iter_child_markers(clip, fps))
        nested_sequence = clip.find("sequence")
        if nested_sequence is not None and nested_sequence.get("id") in self._sequences_by_id:
            markers += self.visit_sequence(self._sequences_by_id[nested_sequence.get("id")])
        for marker in markers:
            if in_seconds <= marker.start_seconds < out_seconds:
                yield marker._replace(start_seconds=start_seconds + marker.start_seconds - in_seconds)


def _iter_child_markers(parent: Element, fps: float) -> Iterator[_Marker]:
    for element in parent.iterfind("marker"):
        in_frame = _parse_number(element, "in")
        frame_count = max(_parse_number(element, "out") - in_frame, 0)
        yield _Marker(in_frame / fps, frame_count / fps, _get_labels(element))


def _get_labels(marker: Element) -> tuple[str, str]:
    return marker.findtext("name", "").strip(), marker.findtext("comment", "").strip()


def _parse_fps(element: Element, default: float) -> float:
    timebase = _parse_number(element, "rate/timebase")
    is_ntsc = element.findtext("rate/ntsc", "").upper() == "TRUE"
    return (timebase / _NTSC_RATE_DIVISOR if is_ntsc else timebase) or default


def _is_enabled(element: Element) -> bool:
    return element.findtext("enabled", "").upper() != "FALSE"


def _parse_number(element: Element, path: str) -> float:
    return units.parse_number(element.findtext(path) or "0")
