import json
import shutil
from collections import Counter

import pytest
from helpers import compute_checksums, list_files, make_clip, make_texture, spawn_cli

import shakefx


@pytest.fixture
def create_clips(tmp_path):
    """Return a function that creates small videos in clips/, each with its event file."""
    template = make_clip(tmp_path / "tiny.mp4", lambda _: make_texture(64, 64), 10)

    def create(*names):
        for video in (tmp_path / "clips" / f"{name}.mp4" for name in names):
            video.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(template, video)
            video.with_suffix(".csv").write_text("0.1,0.8")
        return tmp_path / "clips"

    return create


def run_batch(*arguments, **keywords):
    return {item.video.stem: item.status for item in shakefx.batch(*arguments, **keywords)}


def test_batch_continues_after_failed_items(cli, create_clips, tmp_path):
    directory = create_clips(*range(46), "a/twin", "b/twin", "damaged", "lonely")
    (directory / "damaged.mp4").write_bytes(b"x" * 99)
    (directory / "lonely.csv").unlink()
    result = cli("batch", "clips", "--out-dir", "out", "--json")
    items = json.loads(result.stdout)
    assert (result.exit_code, Counter(item["status"] for item in items)) == (1, {"done": 48, "failed": 2})
    result.assert_stderr_contains(1, "not a video", "no event file")
    assert {"a/twin.shaken.mp4", "b/twin.shaken.mp4", ".shakefx-batch.json"} < set(list_files(tmp_path / "out"))
    assert compute_checksums(tmp_path / "out" / "7.shaken.mp4") == compute_checksums(
        shakefx.apply(directory / "7.mp4").output
    )
    assert "48 up to date" in cli("batch", "clips", "--out-dir", "out").stdout


@pytest.mark.slow
def test_batch_after_an_interrupt_renders_only_missing_outputs(create_clips, tmp_path):
    def raise_interrupt(_):
        raise KeyboardInterrupt

    directory = create_clips(*range(40))
    output_directory = tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        shakefx.batch(directory, output_directory, jobs=1, on_item=raise_interrupt)
    finished = len(list(output_directory.glob("*.mp4")))
    assert 0 < finished == len(list_files(output_directory)) - 1 < 40
    assert Counter(run_batch(directory, output_directory).values()) == {"up to date": finished, "done": 40 - finished}


def test_batch_renders_only_changed_inputs_again(create_clips, tmp_path):
    directory = create_clips("same", "events", "video", "deleted", "edited")
    output_directory = tmp_path / "out"
    shakefx.batch(directory, output_directory)
    (directory / "events.csv").write_text("0.2,0.8")
    make_clip(directory / "video.mp4", frames=8)
    (output_directory / "deleted.shaken.mp4").unlink()
    (output_directory / "edited.shaken.mp4").write_text("mine now")
    expected = dict.fromkeys(("events", "video", "deleted"), "done") | {"same": "up to date", "edited": "failed"}
    assert run_batch(directory, output_directory) == expected
    assert (output_directory / "edited.shaken.mp4").read_text() == "mine now"
    assert set(
        run_batch(directory, output_directory, settings=shakefx.load_settings(seed=1), overwrite=True).values()
    ) == {"done"}


def test_batch_does_not_take_its_outputs_as_inputs(create_clips):
    directory = create_clips("a")
    for _ in range(2):
        shakefx.batch(directory, directory, ["0=1"], suffix="_s")
    assert list_files(directory) == [".shakefx-batch.json", "a.csv", "a.mp4", "a_s.mp4"]
    assert list(run_batch(directory, directory / "other")) == ["a"]
    assert "one of the inputs" in shakefx.batch(directory, directory, suffix="", overwrite=True)[0].error


def test_batch_does_not_replace_the_output_of_another_video(create_clips, tmp_path):
    directory = create_clips("a/twin", "b/twin")
    (directory / "b" / "twin.csv").write_text("0.2,0.5")
    assert [run_batch(directory / name, tmp_path / "out")["twin"] for name in "ab"] == ["done", "failed"]


def test_batch_keeps_directories_of_equally_named_videos(create_clips, tmp_path):
    directory = create_clips("a/twin", "b/twin")
    for inputs in (str(directory / "**" / "*.mp4"), list(directory.glob("*/*.mp4"))):
        outputs = {item.output for item in shakefx.batch(inputs, tmp_path / "out", dry_run=True)}
        assert outputs == {tmp_path / "out" / name / "twin.shaken.mp4" for name in "ab"}
    assert not (tmp_path / "out").exists()


def test_batch_reads_a_version_1_manifest(create_clips, tmp_path):
    directory = create_clips("a")
    output = tmp_path / "a.shaken.mp4"
    output.write_text("from an earlier batch")
    entry = {"video": "clips/a.mp4", "recipe": "0", "stamp": [output.stat().st_size, output.stat().st_mtime_ns]}
    (tmp_path / ".shakefx-batch.json").write_text(json.dumps({"version": 1, "outputs": {output.name: entry}}))
    assert run_batch(directory, tmp_path) == {"a": "done"}


@pytest.mark.slow
def test_concurrent_batches_share_one_manifest(create_clips, tmp_path):
    directory = create_clips(*(f"{name}/{name}{number}" for name in "ab" for number in range(12)))
    for process in [spawn_cli("batch", directory / name, "--out-dir", tmp_path / "out", "-q") for name in "ab"]:
        assert process.communicate()[1] == ""
    assert Counter(run_batch([directory / "a", directory / "b"], tmp_path / "out").values()) == {"up to date": 24}
