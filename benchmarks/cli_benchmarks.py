"""Measure the cost of each command, quality and effect."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.editor_latency import measure_editor
from benchmarks.ffmpeg_baseline import FFMPEG, X264, load_analyzed_composition
from benchmarks.quality_metrics import score_our_output
from benchmarks.suite import SHORT_SECONDS, BenchmarkSuite
from benchmarks.timing import (
    SHAKEFX,
    Command,
    print_header,
    print_row,
    run_command,
    run_with_cold_cache,
    time_interleaved,
)

_HOUR_SECONDS = 3600
_EFFECT_FIELDS = {"bounce": "3", "kick": "20", "punch": "5%", "freeze": "80ms", "flash": "0.3", "split": "8"}
_EFFECT_FLAGS = (
    "--edges mirror",
    "--edges zoom",
    "--edges stretch",
    "--edges black",
    "--max-yaw 3deg --max-pitch 3deg",
    "--pixel-art 4",
    "--area 0,12%,100%,76%",
    "--keep 0,85%,100%,15%",
    "--keep auto",
    "--blur 180",
)
# For each feature: its command, the equivalent Python call, and the suffix of its output.
_FEATURES = (
    ("apply", "apply(video, events, output)", ".mp4"),
    ("apply --crop 9:16", "apply(video, events, output, settings=load_settings(crop='9:16'))", ".mp4"),
    ("apply --height 360 --fps 30", "apply(video, events, output, height=360, fps=30)", ".mp4"),
    ("preview --around 1", "preview(video, events, output, around=1)", ".gif"),
    ("export --for premiere", "export(video, events, output, program='premiere')", ".xml"),
    ("detect --from sound", "detect(video, output, listening=Listening(sources='sound'))", ".csv"),
    ("detect --from picture", "detect(video, output, listening=Listening(sources='picture'))", ".csv"),
)
_TIMED_CALL_SCRIPT = """import sys, time
from shakefx import *
video, events, output = sys.argv[1:]
start = time.perf_counter()
{call}
print(time.perf_counter() - start)"""


class CliBenchmarks(BenchmarkSuite):
    def run_features(self) -> None:
        small_video = self.media.transcode(self.video, ".mp4", "-t", SHORT_SECONDS, "-vf", "scale=-2:360", *X264)
        small_events = self.media.make_periodic_hits(SHORT_SECONDS, SHORT_SECONDS, "0.7", start=1)
        print_header("seconds", "4 s at 360p", "in Python", "the trailer", "in Python")
        for command, call, suffix in _FEATURES:
            seconds = []
            for video, events in ((small_video, small_events), (self.video, self.events)):
                event_options = [] if command.startswith("detect") else ["-e", events]
                output = self.media.make_path(suffix)
                seconds.append(run_command(*SHAKEFX, *command.split(), video, *event_options, "-qo", output).seconds)
                script = _TIMED_CALL_SCRIPT.format(call=call)
                output = self.media.make_path(suffix)
                seconds.append(float(run_with_cold_cache(sys.executable, "-c", script, video, events, output)))
            print_row(f"`{command}`", *(f"{value:.1f}" for value in seconds))

    def run_quality(self) -> None:
        video = self.make_loop(SHORT_SECONDS)
        events = self.media.make_periodic_hits(0.5, SHORT_SECONDS, "0.5")
        composition = load_analyzed_composition(video, events)
        output = self.media.make_path(".mp4")
        print_header("--quality", "seconds", "Mb/s", "PSNR, VMAF")
        for quality in ("draft", "standard", "high"):
            measurement = run_command(*SHAKEFX, "apply", video, "-e", events, "--quality", quality, "-qyo", output)
            megabit_rate = output.stat().st_size * 8e-6 / SHORT_SECONDS
            score = score_our_output(composition, output, quality)
            print_row(quality, f"{measurement.seconds:.1f}", f"{megabit_rate:.0f}", score)

    def run_effects(self) -> None:
        video = self.make_loop(SHORT_SECONDS)
        output = self.media.make_path(".mp4")

        def build_command(columns: str = "", cells: str = "", flags: str = "") -> Command:
            events = self.media.make_periodic_hits(0.5, SHORT_SECONDS, f"0.5{cells}", columns=f"time,trauma{columns}")
            return [*SHAKEFX, "apply", video, "-e", events, *flags.split(), "-qyo", output]

        commands = {
            f"`{name}` {value}": build_command(f",{name}", f",{value}") for name, value in _EFFECT_FIELDS.items()
        }
        commands |= {f"`{flags}`": build_command(flags=flags) for flags in _EFFECT_FLAGS}
        print_header("effect", "time over that of plain shake")
        for name, command in commands.items():
            plain_seconds, effect_seconds = time_interleaved(self.round_count, build_command(), command)
            print_row(name, f"{effect_seconds / plain_seconds:.2f}")

    def run_keep(self) -> None:
        command = [*SHAKEFX, "apply", self.video, "-e", self.events, "-qyo", self.media.directory / "keep.mp4"]
        plain_seconds, keep_seconds = time_interleaved(self.round_count, command, [*command, "--keep", "auto"])
        print_header("plain", "`--keep auto`", "ratio")
        print_row(f"{plain_seconds:.1f} s", f"{keep_seconds:.1f} s", f"{keep_seconds / plain_seconds:.2f}")

    def run_batch(self) -> None:
        input_directory = self.media.make_path("")
        input_directory.mkdir()
        template = self.media.transcode(self.video, ".mp4", "-t", 3, "-vf", "scale=-2:360", *X264)
        videos = [shutil.copy(template, input_directory / f"{number}.mp4") for number in range(50)]
        options = ["--hit", "1=0.7", "-q"]
        batch = run_command(*SHAKEFX, "batch", input_directory, *options, "--out-dir", self.media.make_path(""))
        start_time = time.perf_counter()
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(subprocess.check_call, ([*SHAKEFX, "apply", video, *options] for video in videos)))
        loop_seconds = time.perf_counter() - start_time
        print_header("50 clips of 3 s at 360p", "batch", "two apply loops", "speed")
        print_row("seconds", f"{batch.seconds:.1f}", f"{loop_seconds:.1f}", f"{loop_seconds / batch.seconds:.1f}x")

    def run_cores(self) -> None:
        """Time the same jobs on more and more of this machine's CPUs. It needs Linux's taskset."""
        cpus = sorted(os.sched_getaffinity(0))
        cpu_counts = [count for count in (1, 2, 4, 8, 16, 32) if count <= len(cpus)]
        dense_events = self.media.make_periodic_hits(0.5, self.duration, "0.5")
        jobs = {
            "the trailer": ["-e", self.events],
            "every frame shaking": ["-e", dense_events],
            "the same with `--crop 9:16`": ["-e", dense_events, "--crop", "9:16"],
        }
        output = self.media.make_path(".mp4")
        print_header("seconds by CPU count", *map(str, cpu_counts))
        for name, options in jobs.items():
            command = [*SHAKEFX, "apply", self.video, *options, "-qyo", output]
            commands = [["taskset", "-c", ",".join(map(str, cpus[:count])), *command] for count in cpu_counts]
            print_row(name, *(f"{seconds:.1f}" for seconds in time_interleaved(self.round_count, *commands)))

    def run_overheads(self) -> None:
        def print_measurement(name: str, *command: object) -> None:
            seconds, cpu_seconds, peak_megabytes = run_command(*command)
            print_row(name, f"{seconds:.1f}", f"{cpu_seconds:.1f}", f"{peak_megabytes:.0f}")

        output = self.media.make_path(".mp4")
        print_header("case", "seconds", "CPU seconds", "peak MB")
        print_row("`--help`", f"{time_interleaved(11, [*SHAKEFX, '--help'])[0]:.3f}", "", "")
        for loop_count in (1, 10):
            video = self.make_loop(loop_count * self.duration)
            events = self.media.make_periodic_hits(6, loop_count * self.duration, "0.3", start=1.5)
            name = f"`apply`, {loop_count} times the length"
            print_measurement(name, *SHAKEFX, "apply", video, "-e", events, "-qyo", output)

        small_options = ["-vf", "scale=-2:180", "-b:v", "100k", "-b:a", "32k", "-g", 120]
        video = self.media.make_loop(self.media.transcode(self.video, ".mp4", *small_options), 3 * _HOUR_SECONDS)
        events = self.media.make_periodic_hits(600, 3 * _HOUR_SECONDS, "0.6", start=9)
        print_measurement("`apply`, three hours at 180p", *SHAKEFX, "apply", video, "-e", events, "-qyo", output)
        print_measurement(
            "FFmpeg's remux of them", *FFMPEG, "-i", video, "-c", "copy", "-movflags", "+faststart", output
        )

    def run_track(self) -> None:
        video = self.media.make_path(".mp4")
        run_command(
            *FFMPEG, "-f", "lavfi", "-i", f"color=s=32x32:r=60:d={_HOUR_SECONDS}", "-preset", "ultrafast", video
        )
        events = self.media.make_periodic_hits(0.036, _HOUR_SECONDS, "0.03")
        measurement = run_command(*SHAKEFX, "track", video, "-e", events, "-q")
        print_header("case", "seconds", "peak MB")
        print_row(
            "`track`, 100,000 events in an hour", f"{measurement.seconds:.1f}", f"{measurement.peak_megabytes:.0f}"
        )

    def run_editor(self) -> None:
        small_video = self.media.transcode(self.video, ".mp4", "-vf", "scale=-2:180", "-b:v", "200k", "-g", 120)
        cases = (("2 minutes", self.video, 120, 100), ("an hour at 180p", small_video, _HOUR_SECONDS, 2000))
        print_header("editor", "a change in the frame", "in the timeline", "playback fps", "scrubbing fps")
        for name, video, seconds, hit_count in cases:
            events = self.media.make_periodic_hits(seconds / hit_count, seconds, "0.6")
            result = measure_editor(self.media.make_loop(video, seconds), events)
            print_row(
                f"{hit_count:,} hits on {name}",
                f"{result.frame_latency_ms:.0f} ms",
                f"{result.timeline_latency_ms:.0f} ms",
                f"{result.playback_fps:.0f}",
                f"{result.scrubbing_fps:.0f}",
            )
