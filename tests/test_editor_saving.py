"""The files that the editor saves, and those that it refuses to overwrite."""

import base64

import pytest
from editor_client import make_edit_state, make_hit, start_editor
from helpers import list_files

import shakefx


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("# take 2\r\ntime_ms;Strength;Notes;owner\r\n512;0,5;-3 dB;Zoë\r\n# boss\r\n9000;1;later;\r\n", "cp1252"),
        ("time,trauma,intensity,label\n2,,0.9,bullet\n", "utf-8-sig"),
        ("time,trauma,owner\n", "utf-8"),
        ("time\ttrauma\tlabel\n1\t0.5\t爆発", "utf-16"),
        ('time,,x,x,y\n1.01,keep,"+1",-1e-05\n', "utf-8"),
    ],
)
def test_unedited_csv_previews_the_same_trauma_and_is_saved_byte_for_byte(clip, text, encoding):
    csv_path = clip.with_suffix(".csv")
    csv_path.write_bytes(text.encode(encoding))
    expected_levels = [255 * trauma for trauma in shakefx.track(clip).columns["trauma"]]
    with start_editor(clip) as client:
        encoded_levels = client.update_tab(client.get_saved_state())["traumaLevels"]
        assert client.save_files()["files"] == ["clip.csv"]
    assert list(base64.b64decode(encoded_levels)) == pytest.approx(expected_levels, abs=0.51)
    assert csv_path.read_bytes() == text.encode(encoding)


@pytest.mark.parametrize(
    ("original_text", "expected_text"),
    [
        (
            "# take 2\ntime_ms;Strength;Notes;owner\n512;0,5;-3 dB;Zoë\n# boss\n2000;parry;;me\n9000;1;later;\n",
            "# take 2\ntime_ms;Strength;Notes;owner\n512;0,5;-3 dB;Zoë\n1000;0,25;'=1+1;\n"
            "# boss\n2500;parry;;me\n9000;1;later;\n",
        ),
        (
            "frame,timecode,time,trauma\n15,00:00:00:15,0.5,1\n60,00:00:02:00,2,parry\n",
            "frame,timecode,time,trauma,label\n15,00:00:00:15,0.5,1\n30,00:00:01:00,1,0.25,'=1+1\n"
            "75,00:00:02:15,2.5,parry\n",
        ),
        ("0.5,1\n0:02,parry\n", "0.5,1\n1,0.25,'=1+1\n0:02.500,parry\n"),
    ],
)
def test_save_writes_only_changed_rows_in_the_existing_format(clip, original_text, expected_text):
    csv_path = clip.with_suffix(".csv")
    csv_path.write_text(original_text, encoding="utf-8")
    with start_editor(clip) as client:
        edit_state = client.get_saved_state()
        edit_state["hits"][1]["frame"] = 75
        edit_state["hits"].append(make_hit(30, trauma="0.25", label="=1+1"))
        client.save_files(edit_state)
    assert csv_path.read_text(encoding="utf-8") == expected_text
    events = shakefx.track(clip).events
    assert [event.frame for event in events] == [15, 30, 75]
    assert events[1].label == "=1+1"


def test_save_writes_a_new_file_instead_of_modifying_a_marker_export(clip, tmp_path):
    marker_text = "Name\tDescription\tIn\tOut\tDuration\tType\t\n"
    marker_text += "Marker 1\t0.6\t01:00:01:00\t01:00:01:10\t00:00:00:10\tComment\t\n"
    clip.with_suffix(".csv").write_text(marker_text, encoding="utf-16")
    expected_columns = shakefx.track(clip).columns
    with start_editor(clip) as client:
        assert client.save_files()["files"] == ["clip.hits.csv"]
    assert clip.with_suffix(".csv").read_text(encoding="utf-16") == marker_text
    assert shakefx.track(clip, tmp_path / "clip.hits.csv").columns == expected_columns
    assert shakefx.track(clip).columns == expected_columns


def test_settings_round_trip_through_clip_toml_and_preserve_its_comments(clip, tmp_path):
    original_toml = '# mine\nkeep = ["0,0,50,20"]  # the score\n'
    clip.with_suffix(".toml").write_text(original_toml)
    with start_editor(clip) as client:
        for _ in range(2):
            client.save_files(make_edit_state(make_hit(3), preset="punchy", decay="2", without=["flash"]))
    assert list_files(tmp_path) == ["clip.csv", "clip.mp4", "clip.toml"]
    assert clip.with_suffix(".toml").read_text().startswith(original_toml)

    with start_editor(clip) as client:
        control_values = client.update_tab(client.get_saved_state())["controlValues"]
        assert client.get_session_info()["initialPreset"] == "punchy"
    assert control_values["decay"] == "2"
    assert control_values["keep"] == ["0,0,50,20"]
    assert control_values["without"] == ["flash"]


def test_files_written_by_other_programs_are_not_overwritten(clip, tmp_path):
    output_path = tmp_path / "clip.shaken.mp4"
    csv_path = tmp_path / "clip.csv"
    edit_state = make_edit_state(make_hit(3))
    output_path.write_text("# mine")
    with start_editor(clip) as client:
        response = client.post_action("render-video", editState=edit_state, overwrite=False)
        assert response == {"existingFile": "clip.shaken.mp4"}
        csv_path.write_text("# mine")
        assert client.save_files(edit_state) == {"conflict": "clip.csv changed on disk."}
        assert client.save_files(edit_state, as_copy=True)["files"] == ["clip.copy.csv"]
    assert output_path.read_text() == "# mine"
    assert csv_path.read_text() == "# mine"


@pytest.mark.parametrize("hit", [make_hit(3, trauma="40"), make_hit(90)])
def test_save_rejects_an_invalid_hit(clip, tmp_path, hit):
    with start_editor(clip) as client:
        assert "error" in client.save_files(make_edit_state(hit))
    assert list_files(tmp_path) == ["clip.mp4"]


def test_save_rejects_a_stale_revision(clip):
    with start_editor(clip) as client:
        client.save_files()
        response = client.post_action("save-files", editState=make_edit_state(), revision=0, asCopy=False)
    assert "Another tab" in response["conflict"]


def test_file_with_only_out_of_range_hits_is_saved_and_reopens(clip):
    clip.with_suffix(".csv").write_text("time\n1\n50\n")
    with start_editor(clip) as client:
        client.save_files(make_edit_state())
    assert clip.with_suffix(".csv").read_text() == "time\n50\n"
    with start_editor(clip) as client:
        assert "1 hit outside the video" in client.get_session_info()["warnings"][-1]
