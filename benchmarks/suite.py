"""The base of a group of cases. Each method of a group that is named run_NAME prints the table of the case NAME."""

from pathlib import Path

from benchmarks.media_factory import MediaFactory
from shakefx.media.read.probe import probe_media

SHORT_SECONDS = 4  # of video, for the cases that have many rows


class BenchmarkSuite:
    def __init__(self, video: Path, events: Path, media: MediaFactory, round_count: int) -> None:
        self.video = video
        self.events = events
        self.media = media
        self.round_count = round_count
        self.duration = probe_media(video).video_info.duration

    @classmethod
    def list_cases(cls) -> list[str]:
        return [name.removeprefix("run_") for name in vars(cls) if name.startswith("run_")]

    def make_loop(self, seconds: float) -> Path:
        return self.media.make_loop(self.video, seconds)
