"""Create the videos and event files that are timed."""

import itertools
from pathlib import Path

from benchmarks.ffmpeg_baseline import FFMPEG
from benchmarks.timing import run_command

_SAMPLE = Path(__file__).parent.parent / "samples" / "clip.mp4"
_TRAILER_SECONDS = 24
_TRAILER_HITS = "time,trauma\n1.5,0.25\n1.8,0.25\n5,0.7\n9.3,0.4\n9.6,0.4\n15,1\n19.5,0.25\n21,0.6\n"


class MediaFactory:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._file_numbers = itertools.count()

    def make_path(self, suffix: str) -> Path:
        return self.directory / f"{next(self._file_numbers)}{suffix}"

    def make_trailer(self) -> tuple[Path, Path]:
        """Return the sample as a 1080p60 capture, with grain to make it as costly as a 3D game, and its events."""
        options = ["-vf", "scale=-2:1080,noise=c0s=4:c0f=t", "-preset", "veryfast", "-b:v", "10M", "-g", "120"]
        events = self.make_path(".csv")
        events.write_text(_TRAILER_HITS)
        return self.transcode(self.make_loop(_SAMPLE, _TRAILER_SECONDS), ".mp4", *options), events

    def transcode(self, video: Path, suffix: str, *options: object) -> Path:
        path = self.make_path(suffix)
        run_command(*FFMPEG, "-i", video, *options, path)
        return path

    def make_loop(self, video: Path, seconds: float) -> Path:
        path = self.make_path(".mp4")
        run_command(*FFMPEG, "-stream_loop", -1, "-i", video, "-t", seconds, "-c", "copy", path)
        return path

    def make_periodic_hits(
        self, interval: float, duration: float, cells: str, start: float = 0, columns: str = "time,trauma"
    ) -> Path:
        """Write an event file with a row of `cells` every `interval` seconds."""
        times = [start + interval * number for number in range(int(duration / interval) + 1)]
        rows = [f"{time:.4f},{cells}" for time in times if time < duration - 0.01]
        path = self.make_path(".csv")
        path.write_text("\n".join([columns, *rows]))
        return path
