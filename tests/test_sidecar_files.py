"""Which event file beside a video is used, and which options apply to it."""

import os
import shutil

import pytest
from helpers import read_csv

import shakefx
from shakefx.editor.session import Session

LOSSLESSCUT_PROJECT = "{version: 2, cutSegments: [{start: 1, name: 'explosion'}]}"
MLT_PROJECT = """<mlt><profile frame_rate_num="30" frame_rate_den="1"/><tractor><properties name="shotcut:markers">
<properties name="0"><property name="text">explosion</property><property name="start">00:00:01.000</property>
<property name="end">00:00:01.000</property></properties></properties></tractor></mlt>"""


def get_hit_frames(video, events=None):
    return [event.frame for event in shakefx.track(video, events).events]


def get_editor_hit_frames(video):
    session = Session(video, shakefx.Timeline(), shakefx.load_settings())
    try:
        return [hit["frame"] for hit in session.get_session_info()["work"]["hits"]]
    finally:
        session.close()


@pytest.mark.parametrize(
    ("name", "text", "expected_frames"),
    [
        ("clip.llc", LOSSLESSCUT_PROJECT, [30]),
        ("clip-proj.llc", LOSSLESSCUT_PROJECT, [30]),
        ("clip.mlt", MLT_PROJECT, [30]),
        ("clip.xml", MLT_PROJECT, [30]),
        ("clip.beats", "0.5\t1\n1.0\t2\n1.5\t3\n", [15, 30, 45]),
    ],
    ids=["llc", "proj.llc", "mlt", "xml", "beats"],
)
def test_every_command_finds_the_same_sidecar(cli, clip, tmp_path, name, text, expected_frames):
    (tmp_path / name).write_text(text)
    assert get_hit_frames(clip) == get_editor_hit_frames(clip) == expected_frames
    cli("detect", ".").assert_stderr_contains(0, name)
    cli("detect", clip, "-y").assert_stderr_contains(1, name)
    assert not (tmp_path / "clip.csv").exists()


def test_camera_xml_is_not_a_sidecar(cli, clip, tmp_path):
    (tmp_path / "clip.xml").write_text("<NonRealTimeMeta><Duration value='90'/></NonRealTimeMeta>")
    cli("track", clip).assert_stderr_contains(1, "no event file")
    assert get_editor_hit_frames(clip) == []
    (tmp_path / "clip-proj.llc").write_text(LOSSLESSCUT_PROJECT)
    assert get_hit_frames(clip) == [30]
    (tmp_path / "clip.llc").write_text(LOSSLESSCUT_PROJECT.replace("start: 1", "start: 2"))
    assert get_hit_frames(clip) == [60]


def test_stored_event_options_apply_to_all_but_this_videos_editor_files(clip, tmp_path):
    clip.with_suffix(".toml").write_text('offset = 0.5\nwhere = ["who=boss"]')
    (tmp_path / "other").mkdir()
    shutil.copy(clip, tmp_path / "clip-3.mp4")
    expected_frames = {
        "boss.hits.csv": [45],
        "other/clip.hits.csv": [45],
        "clip-3.hits.csv": [45],
        "clip.hits.csv": [30, 60],
        "clip-2.hits.csv": [30, 60],
    }
    for name in expected_frames:
        (tmp_path / name).write_text("time,who\n1,boss\n2,player\n")
    assert {name: get_hit_frames(clip, tmp_path / name) for name in expected_frames} == expected_frames
    both_files = shakefx.Timeline(file=[tmp_path / "clip.hits.csv", tmp_path / "boss.hits.csv"])
    assert get_hit_frames(clip, both_files) == [30, 45, 60]


@pytest.mark.parametrize("command", [["track"], ["apply", "--dry-run"], ["export", "--for", "blender", "--dry-run"]])
def test_hit_flag_names_the_sidecar_that_it_replaces(cli, clip, tmp_path, command):
    (tmp_path / "clip.csv").write_text("2,0.5")
    cli(*command, "clip.mp4", "--hit", "1").assert_stderr_contains(0, "Ignored clip.csv", "--events clip.csv")
    assert "Ignored" not in cli(*command, "clip.mp4", "--hit", "1", "--events", "clip.csv").stderr


def test_new_editor_hits_are_not_moved_by_a_stored_offset(clip):
    clip.with_suffix(".toml").write_text('offset = "0.5"')
    session = Session(clip, shakefx.Timeline(), shakefx.load_settings())
    try:
        session.save_files(
            {
                "hits": [{"id": -1, "frame": 30, "row": {"trauma": "0.5"}}],
                "preset": "",
                "options": {},
                "sections": None,
            },
            0,
        )
    finally:
        session.close()
    assert get_hit_frames(clip) == [30]


def test_editor_file_takes_precedence_over_a_newer_event_file(cli, clip, tmp_path):
    (tmp_path / "clip.hits.csv").write_text("1,0.5")
    (tmp_path / "clip.csv").write_text("2,0.5")
    os.utime(tmp_path / "clip.hits.csv", (1e9, 1e9))
    result = cli("track", clip)
    result.assert_stderr_contains(0, "clip.csv is newer")
    assert read_csv(result.stdout)[30]["trauma"] == 0.5
