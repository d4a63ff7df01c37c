"""Compare with FFmpeg's usual command on each video in a directory, with a hit of 0.5 every 4 s."""

import statistics
from pathlib import Path
from typing import NamedTuple

from benchmarks.ffmpeg_baseline import PRORES, VP9, X264, X265, build_perspective_filter, load_analyzed_composition
from benchmarks.ffmpeg_comparison import build_ffmpeg_command
from benchmarks.media_factory import MediaFactory
from benchmarks.quality_metrics import score_ffmpeg_output, score_our_output
from benchmarks.timing import SHAKEFX, print_header, print_row, time_interleaved
from shakefx.media.read.probe import probe_media
from shakefx.project.input_discovery import find_videos

_MIN_SECONDS = 5  # the time of a shorter video is mostly that of starting Python
_ENCODER_OPTIONS = {"h264": X264, "hevc": X265, "vp9": VP9, "prores": PRORES}


class _Comparison(NamedTuple):
    speed_ratio: float
    size_ratio: float
    psnr_difference: float


def compare_recordings(directory: Path, media: MediaFactory, round_count: int) -> None:
    print_header("video", "FFmpeg", "shakefx", "our speed", "our size", "our PSNR", "FFmpeg's PSNR")
    comparisons = []
    for video in find_videos(directory):
        source = probe_media(video.path)
        encoder_options = _ENCODER_OPTIONS.get(source.codec_parameters.codec)
        if encoder_options and source.video_info.duration >= _MIN_SECONDS:
            events = media.make_periodic_hits(4, source.video_info.duration, "0.5", start=1)
            comparisons.append(_compare_recording(video.path, events, encoder_options, media, round_count))
    if not comparisons:
        raise SystemExit(f"{directory} has no video of {_MIN_SECONDS} s or more in {', '.join(_ENCODER_OPTIONS)}.")
    speeds, sizes, psnr_differences = zip(*comparisons, strict=True)
    medians = map(statistics.median, (speeds, sizes, psnr_differences))
    worst = (min(speeds), max(sizes), min(psnr_differences))
    for name, (speed, size, psnr_difference) in (("median", medians), ("worst", worst)):
        print_row(name, "", "", f"{speed:.2f}x", f"{size:.2f}", f"{psnr_difference:+.1f} dB", "")


def _compare_recording(
    video: Path, events: Path, encoder_options: list[str], media: MediaFactory, round_count: int
) -> _Comparison:
    composition = load_analyzed_composition(video, events)
    our_output = media.make_path(video.suffix)
    ffmpeg_output = media.make_path(video.suffix)
    shake_filter = build_perspective_filter(composition, range(len(composition.source.timestamps)))
    our_seconds, ffmpeg_seconds = time_interleaved(
        round_count,
        [*SHAKEFX, "apply", video, "-e", events, "-qyo", our_output],
        build_ffmpeg_command(video, shake_filter, encoder_options, ffmpeg_output),
    )
    our_score = score_our_output(composition, our_output, includes_vmaf=False)
    ffmpeg_score = score_ffmpeg_output(composition, ffmpeg_output, shake_filter, includes_vmaf=False)
    comparison = _Comparison(
        speed_ratio=ffmpeg_seconds / our_seconds,
        size_ratio=our_output.stat().st_size / ffmpeg_output.stat().st_size,
        psnr_difference=our_score.psnr - ffmpeg_score.psnr,
    )
    print_row(
        video.name,
        f"{ffmpeg_seconds:.1f} s",
        f"{our_seconds:.1f} s",
        f"{comparison.speed_ratio:.2f}x",
        f"{comparison.size_ratio:.2f}",
        our_score,
        ffmpeg_score,
    )
    return comparison
