"""The sequence that is exported for Premiere Pro has the source's audio, orientation and timing."""

from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import make_clip, make_texture

import shakefx
from shakefx import load_settings


def export_premiere(video, hits=("0.1=1",)):
    """Return the exported sequence element, and the warnings."""
    result = shakefx.export(video, list(hits), program="premiere")
    return ElementTree.parse(result.output).find("sequence"), result.warnings


def read_keyframes(sequence, parameter_id, value_path):
    """Map the frame index of each keyframe to its value."""
    keys = sequence.iterfind(f".//parameter[parameterid='{parameter_id}']/keyframe")
    return {int(key.findtext("when")): float(key.findtext(value_path)) for key in keys}


@pytest.mark.parametrize(("channel_count", "track_types"), [(1, ["Mono"]), (2, ["Stereo"] * 2), (6, ["Stereo"] * 2)])
def test_premiere_audio_is_linked_to_the_video(tmp_path, channel_count, track_types):
    video = make_clip(tmp_path / "in.mp4", sound=np.zeros((channel_count, 44100)), rate=44100)
    sequence, _ = export_premiere(video)
    tracks = sequence.findall("media/audio/track")
    assert [track.get("premiereTrackType") for track in tracks] == track_types
    assert [track.findtext(".//sourcetrack/trackindex") for track in tracks] == ["1", "2"][: len(tracks)]
    assert sequence.findtext(".//file//channelcount") == str(channel_count)
    assert sequence.findtext(".//file//samplerate") == "44100"
    clip_ids = [clip.get("id") for clip in sequence.iter("clipitem")]
    for clip in sequence.iter("clipitem"):
        assert [link.findtext("linkclipref") for link in clip.iter("link")] == clip_ids


@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_premiere_rotates_the_source_upright(tmp_path, degrees, is_mirrored):
    cosine = round(np.cos(np.radians(degrees)))
    sine = round(np.sin(np.radians(degrees)))
    x_sign = -1 if is_mirrored else 1
    video = make_clip(tmp_path / "in.mp4", frames=8, display=(x_sign * cosine, x_sign * sine, -sine, cosine))
    sequence, warnings = export_premiere(video)
    columns = shakefx.track(video, ["0.1=1"], settings=load_settings(edges="zoom")).columns
    assert sequence.findtext(".//file//width") == "320"
    assert sequence.findtext(".//format//width") == ("180" if sine else "320")
    rotation = read_keyframes(sequence, "rotation", "value")
    assert [rotation[0], rotation[3]] == pytest.approx([degrees, degrees + columns["roll_deg"][3]], abs=1e-3)
    assert 320 * read_keyframes(sequence, "center", "value/horiz")[3] == pytest.approx(columns["x_px"][3], abs=1e-3)
    assert any("Horizontal Flip" in warning for warning in warnings) == is_mirrored


@pytest.mark.parametrize("fps", ["57.3", "60.3", "12.5", "143.6", "14000/1001", "29.97", "48"])
def test_premiere_keyframes_do_not_drift_at_any_frame_rate(tmp_path, fps):
    fps = Fraction(fps)
    video = make_clip(tmp_path / "in.mp4", lambda _: make_texture(64, 48), 400, fps)
    sequence, _ = export_premiere(video, ["380f=1"])
    sequence_fps = Fraction(sequence.findtext("rate/timebase"))
    if sequence.findtext("rate/ntsc") == "TRUE":
        sequence_fps *= Fraction(1000, 1001)
    assert int(sequence.findtext("duration")) == pytest.approx(400 / fps * sequence_fps, abs=0.5)
    columns = shakefx.track(video, ["380f=1"], settings=load_settings(edges="zoom")).columns
    rotation = read_keyframes(sequence, "rotation", "value")
    expected = [columns["roll_deg"][int(index * fps / sequence_fps + 0.001)] for index in rotation]
    assert any(expected)
    assert list(rotation.values()) == pytest.approx(expected, abs=1e-3)
