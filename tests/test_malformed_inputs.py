"""Inputs whose parameters change in mid-stream, whose headers are wrong, or whose recording did not finish."""

import av
import numpy as np
import pytest
from assertions import measure_luma_errors
from helpers import (
    MEDIA,
    compute_checksums,
    decode_arrays,
    decode_frames,
    join_clips,
    make_clip,
    make_scrolling_frame,
    make_texture,
    needs_media,
    read_packets,
)

import shakefx
from shakefx import Encoding
from shakefx.media import pixel_formats

HITS = ["0.1=0.6"]


@pytest.fixture
def apply_to_sample(tmp_path):
    """Return a function that shakes a file of the `faults` directory, and returns the report."""

    def apply(name, hits=HITS, suffix=None, output_stem="out", **encoding):
        source = MEDIA / "faults" / name
        output = tmp_path / f"{output_stem}{suffix or source.suffix}"
        return shakefx.apply(source, hits, output, encoding=Encoding(**encoding), overwrite=True)

    return apply


def assert_pts_increase(frames):
    pts = [frame.pts for frame in frames]
    assert pts == sorted(set(pts))


@needs_media
@pytest.mark.parametrize("hit", ["0.1=0.6", "6=0.6"])
def test_second_sample_description_is_decoded_with_its_extradata(apply_to_sample, hit):
    report = apply_to_sample("two_descriptions.mp4", [hit])
    reference = apply_to_sample("two_descriptions.mp4", [hit], output_stem="reference", quality="lossless").output
    assert "change part-way" in report.reason
    assert measure_luma_errors(report.output, reference).max() < 3
    assert compute_checksums(reference)[-20:] == compute_checksums(report.video)[-20:]


def test_in_band_change_of_parameter_sets_and_color_range_is_decoded(tmp_path):
    limited_range_part = make_clip(tmp_path / "a.mp4", form="yuv420p", options={"g": "10"})
    full_range_part = make_clip(tmp_path / "b.mp4", form="yuvj420p", options={"g": "10", "coder": "cavlc"})
    source = join_clips(tmp_path / "in.mkv", [limited_range_part, full_range_part])
    output = shakefx.apply(source, ["1.8=0.01"]).output
    assert np.abs(np.array(decode_arrays(output), int) - make_texture()).mean(axis=(1, 2, 3)).max() < 6.5
    image_after_seek = shakefx.preview(source, [], tmp_path / "frame.png", frames="55").output
    assert np.abs(decode_arrays(image_after_seek)[0].astype(int) - make_texture()).mean() < 5


@needs_media
@pytest.mark.parametrize("name", ["low_level.mp4", "level_zero.mp4"])
@pytest.mark.slow
def test_wrong_level_does_not_lower_the_quality_of_spliced_segments(apply_to_sample, name):
    spliced = apply_to_sample(name)
    reencoded = apply_to_sample(name, output_stem="reencoded", reencode=True)
    reference = apply_to_sample(name, output_stem="reference", quality="lossless").output
    assert spliced.route == "splice"
    max_errors = 1.1 * measure_luma_errors(reencoded.output, reference) + 0.05
    assert (measure_luma_errors(spliced.output, reference) < max_errors).all()


@needs_media
@pytest.mark.parametrize(("name", "frame_count"), [("no_reorder_limit.mkv", 120), ("no_composition_offsets.mp4", 60)])
def test_undeclared_frame_reordering_keeps_every_frame_in_order(apply_to_sample, name, frame_count):
    report = apply_to_sample(name)
    frames = decode_frames(report.output)
    assert len(frames) == frame_count
    assert_pts_increase(frames)
    last_luma = frames[-1].to_ndarray(format="gray").astype(int)
    expected_luma = decode_frames(report.video)[-1].to_ndarray(format="gray")
    assert np.abs(last_luma - expected_luma).mean() < 2


@needs_media
def test_truncated_fragmented_mp4_keeps_every_frame_in_order(apply_to_sample):
    frames = decode_frames(apply_to_sample("crashed_fragmented.mp4").output)
    assert len(frames) == 153
    assert_pts_increase(frames)


@pytest.mark.parametrize(
    ("suffix", "muxer_options"),
    [(".flv", None), (".mkv", None), (".ts", None), (".mp4", {"movflags": "frag_keyframe+empty_moov"})],
)
def test_truncated_recording_keeps_every_complete_frame(tmp_path, suffix, muxer_options):
    video = make_clip(
        tmp_path / f"cut{suffix}",
        make_scrolling_frame,
        90,
        options={"g": "30", "bf": "0"},
        muxer=muxer_options,
        sound=np.zeros(3 * 48000),
    )
    with av.open(video) as container:
        positions = [packet.pos for packet in container.demux(video=0) if packet.size]
    truncated_size = (positions[60] + positions[61]) // 2 | 1  # odd, so that it is not at a TS packet boundary
    video.write_bytes(video.read_bytes()[:truncated_size])
    report = shakefx.apply(video, HITS)
    assert len(decode_frames(report.output)) == 60
    assert any("cut off at 0:02.0" in warning for warning in report.warnings)


@pytest.mark.parametrize("audio_codec", ["ac3", "aac", "libmp3lame", "mp2", "pcm_s16le"])
def test_avi_audio_keeps_its_timestamps(tmp_path, audio_codec):
    source = make_clip(
        tmp_path / "in.avi",
        lambda index: make_scrolling_frame(index, 96, 64),
        90,
        codec="mpeg4",
        sound=np.zeros(3 * 48000),
        sound_codec=audio_codec,
    )
    output = shakefx.apply(source, HITS).output
    expected_times = [time for time, _ in read_packets(source)]
    assert [time for time, _ in read_packets(output)] == pytest.approx(expected_times, abs=0.001)


@needs_media
def test_avi_ac3_audio_keeps_its_duration(apply_to_sample):
    last_packet_time, _ = read_packets(apply_to_sample("ac3.avi").output)[-1]
    assert last_packet_time == pytest.approx(5.98, abs=0.01)


@needs_media
@pytest.mark.parametrize("name", ["bt709_vp9.webm", "bt709_vp8.webm"])
def test_color_matrix_tagged_only_in_the_container_is_kept(apply_to_sample, name):
    with av.open(apply_to_sample(name).output) as container:
        assert container.streams.video[0].codec_context.colorspace == pixel_formats.BT709


@needs_media
def test_hdr10_plus_is_kept_by_a_splice_and_reported_lost_by_a_reencode(apply_to_sample):
    assert any("HDR10+" in warning for warning in apply_to_sample("hdr10plus.mp4", reencode=True).warnings)
    spliced = apply_to_sample("hdr10plus.mp4")
    assert spliced.route == "splice"
    assert spliced.warnings == []
    assert all("DYNAMIC_HDR_PLUS" in frame.side_data for frame in decode_frames(spliced.output))


@needs_media
def test_keyed_mp4_metadata_is_kept(apply_to_sample):
    with av.open(apply_to_sample("keyed_metadata.mp4").output) as container:
        assert container.metadata["creation_time"] == "2024-01-02T03:04:05.000000Z"
        assert container.metadata["com.android.version"] == "12"


@needs_media
def test_audio_packets_with_duplicate_timestamps_are_all_copied(apply_to_sample):
    report = apply_to_sample("repeated_audio_time.mkv", suffix=".mp4")
    assert [data for _, data in read_packets(report.output)] == [data for _, data in read_packets(report.video)]
