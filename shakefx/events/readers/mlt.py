"""Read Shotcut's markers and Kdenlive's guides from their MLT projects."""

import json
from fractions import Fraction
from typing import Any
from xml.etree.ElementTree import Element

from shakefx.events.rows import ParsedEventFile
from shakefx.settings.timecode import parse_duration, parse_frame_rate

_DEFAULT_FPS = 25
_SEQUENCE_GUIDES = "kdenlive:sequenceproperties.guides"
_DOCUMENT_GUIDES = "kdenlive:docproperties.guides"


def parse_project(root: Element, event_file: ParsedEventFile) -> None:
    profile = root.find("profile")
    attributes = {} if profile is None else profile.attrib
    fps = parse_frame_rate(f"{attributes.get('frame_rate_num', _DEFAULT_FPS)}/{attributes.get('frame_rate_den', 1)}")
    if any(element.get("name", "").startswith("kdenlive:") for element in root.iter("property")):
        _parse_kdenlive_guides(root, fps, event_file)
    else:
        _parse_shotcut_markers(root, fps, event_file)


def _parse_shotcut_markers(root: Element, fps: Fraction, event_file: ParsedEventFile) -> None:
    event_file.format_name = "Shotcut markers"
    for marker in root.iterfind(".//properties[@name='shotcut:markers']/properties"):
        start_text = _get_property(marker, "start")
        start_seconds = _parse_seconds(start_text, fps)
        end_seconds = _parse_seconds(_get_property(marker, "end") or start_text, fps)
        event_file.add_marker(start_seconds, end_seconds - start_seconds, [_get_property(marker, "text")])


def _parse_kdenlive_guides(root: Element, fps: Fraction, event_file: ParsedEventFile) -> None:
    """Read the guides of the active sequence, or those of the document in an older project without sequences."""
    event_file.format_name = "Kdenlive guides"
    sequences = [tractor for tractor in root.iter("tractor") if _get_property(tractor, _SEQUENCE_GUIDES)]
    active_sequence = _find_active_sequence(root, sequences)
    sequence_guides = "" if active_sequence is None else _get_property(active_sequence, _SEQUENCE_GUIDES)
    for guide in _parse_marker_list(sequence_guides) or _parse_marker_list(_get_property(root, _DOCUMENT_GUIDES)):
        start_seconds = _parse_seconds(str(guide.get("pos", 0)), fps)
        duration_seconds = _parse_seconds(str(guide.get("duration", 0)), fps)
        event_file.add_marker(start_seconds, duration_seconds, [str(guide.get("comment", ""))])

    skipped_lists = [
        _get_property(sequence, _SEQUENCE_GUIDES) for sequence in sequences if sequence is not active_sequence
    ]
    skipped_lists += [element.text or "" for element in root.iterfind(".//property[@name='kdenlive:markers']")]
    skipped_markers = [marker for text in dict.fromkeys(skipped_lists) for marker in _parse_marker_list(text)]
    event_file.warn_of_skipped_markers(
        [str(marker.get("comment", "")) for marker in skipped_markers],
        "on clips or in other sequences, since only the active timeline's guides are read",
    )


def _find_active_sequence(root: Element, sequences: list[Element]) -> Element | None:
    """Return the sequence that was open when the project was saved, or else the last one."""
    active_id = _get_property(root, "kdenlive:docproperties.activetimeline")
    for sequence in sequences:
        if active_id in (sequence.get("id"), _get_property(sequence, "kdenlive:uuid")):
            return sequence
    return sequences[-1] if sequences else None


def _parse_marker_list(json_text: str) -> list[dict[str, Any]]:
    try:
        markers = json.loads(json_text or "[]")
    except ValueError:
        markers = None
    if not isinstance(markers, list) or not all(isinstance(marker, dict) for marker in markers):
        raise ValueError("the guides are not a JSON list of objects. Save the project again in Kdenlive.")
    return markers


def _get_property(parent: Element, name: str) -> str:
    return parent.findtext(f".//property[@name='{name}']", "").strip()


def _parse_seconds(text: str, fps: Fraction) -> float:
    """Parse an MLT time, which is a clock time, a timecode or a frame number."""
    return parse_duration(text if ":" in text else f"{text}f", fps)
