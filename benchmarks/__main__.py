"""Time shakefx beside FFmpeg. It needs ffmpeg 7 or later on the PATH."""

import argparse
import compileall
import subprocess
import tempfile
from pathlib import Path

import shakefx
from benchmarks.cli_benchmarks import CliBenchmarks
from benchmarks.ffmpeg_comparison import FfmpegComparison
from benchmarks.media_factory import MediaFactory
from benchmarks.recordings import compare_recordings

SUITES = {case: suite for suite in (FfmpegComparison, CliBenchmarks) for case in suite.list_cases()}
QUICK_CASES = ("trailer", "dense")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=SUITES, help="default: all, or none with --recordings")
    parser.add_argument("--footage", nargs=2, type=Path, metavar=("VIDEO", "EVENTS"), help="default: generated")
    parser.add_argument("--recordings", type=Path, metavar="DIRECTORY", help="also compare on each video in it")
    parser.add_argument("--quick", action="store_true", help=f"time once, and by default only {QUICK_CASES}")
    arguments = parser.parse_args()
    round_count = 1 if arguments.quick else 3
    default_cases = () if arguments.recordings else QUICK_CASES if arguments.quick else SUITES
    cases = arguments.cases or default_cases

    compileall.compile_dir(Path(shakefx.__file__).parent, quiet=1)  # as installing it does
    print(subprocess.check_output(["ffmpeg", "-version"], text=True).splitlines()[0])
    with tempfile.TemporaryDirectory() as directory:
        media = MediaFactory(Path(directory))
        if arguments.recordings:
            compare_recordings(arguments.recordings, media, round_count)
        if cases:
            video, events = arguments.footage or media.make_trailer()
            for case in cases:
                getattr(SUITES[case](video, events, media, round_count), f"run_{case}")()


main()
