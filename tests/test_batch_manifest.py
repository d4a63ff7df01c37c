"""The batch manifest identifies a video by its content."""

import json
import os

import shakefx


def replace_content_keeping_size_and_mtime(video):
    status = video.stat()
    content = video.read_bytes()
    assert b"Lavf" in content
    video.write_bytes(content.replace(b"Lavf", b"Lavg"))
    os.utime(video, ns=(status.st_atime_ns, status.st_mtime_ns))


def run_batch(video, **options):
    return shakefx.batch([video], video.parent / "out", ["1=0.1"], **options)[0].status


def test_batch_renders_a_replaced_video_again_but_not_a_moved_one(clip, tmp_path):
    (tmp_path / "before").mkdir()
    video = clip.rename(tmp_path / "before" / clip.name)
    assert run_batch(video) == "done"
    video = video.parent.rename(tmp_path / "after") / video.name
    assert run_batch(video) == "up to date"
    replace_content_keeping_size_and_mtime(video)
    assert run_batch(video) == "done"


def test_batch_adds_the_fingerprint_to_an_older_manifest(clip, tmp_path):
    run_batch(clip)
    manifest_path = tmp_path / "out" / ".shakefx-batch.json"
    manifest = json.loads(manifest_path.read_text())
    del manifest["outputs"]["clip.shaken.mp4"]["fingerprint"]
    manifest_path.write_text(json.dumps(manifest))
    assert run_batch(clip, dry_run=True) == "up to date"
    assert json.loads(manifest_path.read_text()) == manifest
    assert run_batch(clip) == "up to date"
    replace_content_keeping_size_and_mtime(clip)
    assert run_batch(clip) == "done"
