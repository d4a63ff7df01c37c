"""The cases that are timed beside FFmpeg."""

import sys
from pathlib import Path

from benchmarks.ffmpeg_baseline import (
    FFMPEG,
    PRORES,
    VP9,
    X264,
    X265,
    build_perspective_filter,
    get_our_encoder_options,
    load_analyzed_composition,
    write_filter_script,
)
from benchmarks.quality_metrics import score_ffmpeg_output, score_our_output
from benchmarks.suite import SHORT_SECONDS, BenchmarkSuite
from benchmarks.timing import SHAKEFX, Command, print_header, print_row, run_command, time_interleaved

_NO_SHAKE = "our encoder settings, and no shake"  # the lower bound for a frame that shakes
_ONE_SECOND_GOP = ["-g", "60", "-keyint_min", "60", "-sc_threshold", "0"]
_CLIP_SECONDS = 2 * SHORT_SECONDS
_SEQUENCE_SECONDS = 2.5
_PNG = ["-compression_level", "2", "-pred", "up"]
_YUV420 = ["-pix_fmt", "yuv420p"]
# For each format: its suffix, the options that create it, and those with which FFmpeg re-encodes it.
_FORMATS = {
    "Baseline": (".mp4", ["-preset", "ultrafast"], X264),
    "all-intra": (".mp4", ["-preset", "veryfast", "-g", "1"], X264),
    "open GOP": (".mp4", [*X264, "-x264-params", "open-gop=1"], X264),
    "TS": (".ts", X264, X264),
    "HEVC, open GOP": (".mp4", X265, X265),
    "VP9": (".webm", VP9, VP9),
    "ProRes": (".mov", PRORES, PRORES),
}


def build_ffmpeg_command(video: Path, shake_filter: str, encoder_options: list[str], output: Path) -> Command:
    filter_options = write_filter_script(shake_filter, output.with_suffix(".filter"))
    return [*FFMPEG, "-i", video, *filter_options, *encoder_options, "-fps_mode", "passthrough", "-c:a", "copy", output]


class FfmpegComparison(BenchmarkSuite):
    def run_trailer(self) -> None:
        self._compare("trailer", self.video, self.events)

    def run_dense(self) -> None:
        events = self.media.make_periodic_hits(0.5, _CLIP_SECONDS, "0.5")
        self._compare("every frame shaking", self.make_loop(_CLIP_SECONDS), events)

    def run_long(self) -> None:
        events = self.media.make_periodic_hits(30, 300, "0.6", start=15)
        self._compare("5 minutes", self.make_loop(300), events, includes_strongest=False, round_count=1)

    def run_formats(self) -> None:
        """Compare with FFmpeg in the same codec, since shakefx keeps the source's."""
        common_options = ["-t", _CLIP_SECONDS, "-vf", "scale=-2:720", "-an", *_ONE_SECOND_GOP]
        events = self.media.make_periodic_hits(4, _CLIP_SECONDS, "0.7", start=1.5)
        for name, (suffix, source_options, encoder_options) in _FORMATS.items():
            video = self.media.transcode(self.video, suffix, *common_options, *source_options)
            self._compare(name, video, events, encoder_options, includes_strongest=False)

    def run_sequence(self) -> None:
        """Shake a fifth of a PNG sequence. FFmpeg gets our PNG settings, which are faster than its defaults."""
        directory = self.media.make_path("")
        directory.mkdir()
        pattern = directory / "%05d.png"
        run_command(*FFMPEG, "-i", self.video, "-t", _SEQUENCE_SECONDS, "-r", 60, *_PNG, pattern)
        directory.with_suffix(".toml").write_text("input-fps = 60")
        events = self.media.make_periodic_hits(_SEQUENCE_SECONDS, _SEQUENCE_SECONDS, "0.45", start=1)
        composition = load_analyzed_composition(directory, events)
        shake_filter = build_perspective_filter(composition, composition.output_range)
        filter_options = write_filter_script(shake_filter, self.media.make_path(".txt"))
        shaken_fraction = composition.camera_track.summary.is_modified.mean()
        print_header(f"a PNG sequence, {shaken_fraction:.0%} shaken", "FFmpeg", "shakefx", "our speed")
        for name, suffix, options in (("to PNG", "-%05d.png", _PNG), ("to H.264", ".mp4", [*X264, *_YUV420])):
            ffmpeg_seconds, our_seconds = time_interleaved(
                self.round_count,
                [*FFMPEG, "-framerate", 60, "-i", pattern, *filter_options, *options, self.media.make_path(suffix)],
                [*SHAKEFX, "apply", directory, "-e", events, "-qyo", self.media.make_path(suffix)],
            )
            print_row(name, f"{ffmpeg_seconds:.1f} s", f"{our_seconds:.1f} s", f"{ffmpeg_seconds / our_seconds:.2f}x")

    def run_preview(self) -> None:
        output = self.media.make_path(".mp4")
        long_video = self.make_loop(600)

        def build_preview_command(video: Path, start: float, hit_offsets: list[float]) -> Command:
            command = [*SHAKEFX, "preview", video, "--from", start, "--to", start + 2, "--height", 540, "-qyo", output]
            for offset in hit_offsets:
                command += ["--hit", f"{start + offset}=0.7"]
            return command

        range_options = ["-ss", 1, "-t", 2, "-i", self.video]
        import_command = [sys.executable, "-c", "import av, click, cv2"]
        decode_command = [*FFMPEG, *range_options, "-an", "-f", "null", "-"]
        print_header("2 s preview at 540p", "FFmpeg", "shakefx", "ratio", "after 10 minutes", "imports and decoding")
        for name, hit_offsets in (("one hit", [0.3]), ("a hit every 0.5 s", [0, 0.5, 1, 1.5])):
            composition = load_analyzed_composition(self.video, [f"{1 + offset}=0.7" for offset in hit_offsets])
            video_info = composition.source.video_info
            output_range = range(video_info.find_nearest_frame(1), video_info.find_nearest_frame(3))
            shake_filter = build_perspective_filter(composition, output_range, 540 / video_info.display_size[1])
            filter_options = write_filter_script(f"scale=-2:540,{shake_filter}", self.media.make_path(".txt"))
            ffmpeg_seconds, early_seconds, late_seconds, *minimum_seconds = time_interleaved(
                self.round_count + 2,
                [*FFMPEG, *range_options, *filter_options, *X264, "-c:a", "copy", output],
                build_preview_command(self.video, 1, hit_offsets),
                build_preview_command(long_video, 597, hit_offsets),
                import_command,
                decode_command,
            )
            print_row(
                name,
                f"{ffmpeg_seconds:.2f} s",
                f"{early_seconds:.2f} s",
                f"{early_seconds / ffmpeg_seconds:.2f}",
                f"{late_seconds:.2f} s",
                f"{sum(minimum_seconds):.2f} s",
            )

    def _compare(
        self,
        name: str,
        video: Path,
        events: Path,
        encoder_options: list[str] = X264,
        includes_strongest: bool = True,
        round_count: int | None = None,
    ) -> None:
        composition = load_analyzed_composition(video, events)
        our_output = self.media.make_path(video.suffix)
        all_frames = range(len(composition.source.timestamps))
        baselines = {"usual": (build_perspective_filter(composition, all_frames), encoder_options)}
        if includes_strongest:
            our_options = get_our_encoder_options(composition, our_output)
            linear_filter = build_perspective_filter(composition, all_frames, interpolation="linear")
            baselines["strongest"] = (linear_filter, our_options)
            if composition.camera_track.summary.is_modified.mean() > 0.9:
                baselines[_NO_SHAKE] = ("null", our_options)
        outputs = {baseline: self.media.make_path(video.suffix) for baseline in baselines}
        our_seconds, *baseline_seconds = time_interleaved(
            round_count or self.round_count,
            [*SHAKEFX, "apply", video, "-e", events, "-qyo", our_output],
            *(build_ffmpeg_command(video, *baselines[baseline], output) for baseline, output in outputs.items()),
        )

        print_header(name, "seconds", "our speed", "PSNR, VMAF", "our size")
        print_row("shakefx", f"{our_seconds:.1f}", "", score_our_output(composition, our_output), "")
        for (baseline, output), seconds in zip(outputs.items(), baseline_seconds, strict=True):
            shake_filter, _ = baselines[baseline]
            score = score_ffmpeg_output(composition, output, shake_filter)
            size_ratio = our_output.stat().st_size / output.stat().st_size
            print_row(baseline, f"{seconds:.1f}", f"{seconds / our_seconds:.2f}x", score, f"{size_ratio:.2f}")
