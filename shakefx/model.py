"""The plain values that pass between the packages.

Frames are numbered in two ways. A source index counts the input's frames. An output index also counts the duplicates
that fill a timestamp gap during a shake. Lengths are display pixels: after the source's rotation and pixel aspect.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal, NamedTuple, Self

type Matrix = Sequence[Sequence[float]]
type Outline = tuple[tuple[int, int], ...]  # the vertices of a polygon

LAYER_FIELDS = ("frequency", "decay", "max_offset", "max_roll", "max_yaw", "max_pitch")
MIN_GAP_SECONDS = 0.12  # a shorter timestamp gap is only a dropped frame or two
_MIN_NOTICEABLE_AUDIO_LEAD_SECONDS = 0.5


class Event(NamedTuple):
    """One hit, aligned to a frame. The editor creates thousands for each change, for which a dataclass is too slow.

    Attributes:
        frame: The index of the frame on which it starts.
        time: That frame's time in seconds.
        trauma: The trauma that it adds, from 0 to 1.
        duration: The seconds for which trauma stays at least at `trauma`.
        rate: The trauma that it adds in each second of `duration`.
        bounce: The amplitude in pixels of an offset that alternates on each frame.
        kick: The distance in pixels of a push in `direction`.
        direction: Degrees clockwise from right, or None if the hit states none.
        punch: A zoom impulse, as a fraction of the frame's size.
        freeze: The seconds of hit-stop.
        flash: The strength of a white flash, from 0 to 1.
        split: The offset in pixels of the red and blue channels.
        stop: Whether it ends every effect.
        label: Its label or kind.
        attack: The seconds in which `trauma` and `handheld` rise from 0, at the start of `duration`.
        release: The seconds in which they fall to 0 after `duration`, or None if trauma decays.
        handheld: The amount of drift that it adds, where 1 is 100%.
        frequency: The frequency of its layer. This and the next five are None where the settings apply.
        decay: The trauma that its layer loses per second.
        max_offset: Its layer's horizontal and vertical amplitude in pixels.
        max_roll: Its layer's roll amplitude in radians.
        max_yaw: Its layer's yaw amplitude in radians.
        max_pitch: Its layer's pitch amplitude in radians.
        has_explicit_flash: Whether its own row sets `flash`, and not its kind.
    """

    frame: int
    time: float
    trauma: float = 0.0
    duration: float = 0.0
    rate: float = 0.0
    bounce: float = 0.0
    kick: float = 0.0
    direction: float | None = None
    punch: float = 0.0
    freeze: float = 0.0
    flash: float = 0.0
    split: float = 0.0
    stop: bool = False
    label: str = ""
    attack: float = 0.0
    release: float | None = None
    handheld: float = 0.0
    frequency: float | None = None
    decay: float | None = None
    max_offset: tuple[float, float] | None = None
    max_roll: float | None = None
    max_yaw: float | None = None
    max_pitch: float | None = None
    has_explicit_flash: bool = False

    @property
    def has_envelope(self) -> bool:
        return self.attack > 0 or self.release is not None

    def get_layer_overrides(self) -> dict[str, Any]:
        """Return the parameters of its layer that it sets, by name."""
        return {name: value for name in LAYER_FIELDS if (value := getattr(self, name)) is not None}

    def get_sort_key(self) -> tuple[float, ...]:
        return self.time, self.trauma, self.bounce, self.duration


@dataclass(frozen=True, slots=True)
class FrameTransform:
    """How to draw one frame. Matrices map display pixels, from the top left corner, to their new positions."""

    matrix: Matrix
    displayed_index: int  # the output index of the frame to draw, which lags during hit-stop
    shutter_matrices: Sequence[Matrix] = ()  # at even steps while the shutter is open
    flash: float = 0.0
    split_px: float = 0.0
    speed_px: float = 0.0  # the distance that the fastest corner moves in one frame interval
    section_number: int = 0  # whose settings give the edges, the blur and the interpolation


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def area(self) -> float:
        return self.width * self.height

    def unite(self, other: Rect) -> Rect:
        """Return the bounding box of both."""
        x = min(self.x, other.x)
        y = min(self.y, other.y)
        return Rect(x, y, max(self.right, other.right) - x, max(self.bottom, other.bottom) - y)

    def intersect(self, other: Rect) -> Rect | None:
        x = max(self.x, other.x)
        y = max(self.y, other.y)
        width = min(self.right, other.right) - x
        height = min(self.bottom, other.bottom) - y
        return Rect(x, y, width, height) if width > 0 and height > 0 else None


class StaticRegions(NamedTuple):
    """The parts of one frame that do not move: the keep regions, and everything outside `active_area`."""

    active_area: Rect
    keep_regions: tuple[Rect, ...] = ()
    hud_outlines: tuple[Outline, ...] = ()

    @property
    def has_keep_regions(self) -> bool:
        return bool(self.keep_regions or self.hud_outlines)


class TimedRegion(NamedTuple):
    rect: Rect
    output_range: range


class HudRegion(NamedTuple):
    """One detected element or panel of a HUD."""

    rect: Rect  # its bounding box
    outlines: tuple[Outline, ...]  # none for a panel, which the active area excludes instead
    output_range: range


@dataclass(frozen=True)
class ShotAnalysis:
    """What the detectors found. All frame numbers are output indices."""

    cuts: Sequence[int] = ()  # the first frame of each new shot
    active_areas: Mapping[int, Rect] = field(default_factory=dict)  # for the frames that have bars
    hud_regions: Sequence[HudRegion] = ()


class Orientation(NamedTuple):
    """What a player does to the coded frame: swap the axes, then flip them."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False


@dataclass(frozen=True)
class PixelLayout:
    """How color is stored in a frame's planes. Alpha, if any, is the last plane."""

    family: Literal["yuv", "gbr", "gray"] = "yuv"
    bit_depth: int = 8
    has_alpha: bool = False
    subsampling: tuple[int, int] = (2, 2)
    chroma_siting: tuple[float, float] = (0.0, 0.5)  # a chroma sample's position among its luma samples, 0 to 1
    is_full_range: bool = False
    luma_coefficients: tuple[float, float] = (0.2126, 0.0722)  # Kr and Kb
    reference_white: float = 1.0  # as a signal level, which HDR puts below the peak
    is_interlaced: bool = False

    @property
    def black_level(self) -> int:
        return 0 if self.is_full_range else 16 << (self.bit_depth - 8)

    @property
    def white_level(self) -> int:
        peak = (1 << self.bit_depth) - 1 if self.is_full_range else 235 << (self.bit_depth - 8)
        return round(self.black_level + (peak - self.black_level) * self.reference_white)

    @property
    def neutral_chroma(self) -> int:
        return 128 << (self.bit_depth - 8)


@dataclass(frozen=True)
class VideoInfo:
    """A video's frame times and display geometry. Times are seconds from the first frame."""

    frame_times: Sequence[float]  # preferably an array.array, which numpy reads without a copy
    duration: float
    fps: Fraction
    stored_size: tuple[int, int]
    pixel_aspect: Fraction = Fraction(1)
    orientation: Orientation = Orientation()
    pixel_layout: PixelLayout = PixelLayout()
    timecode: str | None = None
    audio_lead_seconds: float = 0.0  # by which the audio starts before the first frame

    @property
    def frame_count(self) -> int:
        return len(self.frame_times)

    @property
    def display_size(self) -> tuple[float, float]:
        return self.to_display_axes(*self.stored_size)

    @property
    def starts_after_audio(self) -> bool:
        return self.audio_lead_seconds > _MIN_NOTICEABLE_AUDIO_LEAD_SECONDS

    def to_display_axes(self, x: float, y: float) -> tuple[float, float]:
        """Convert a size from stored pixels to display pixels."""
        x *= float(self.pixel_aspect)
        return (y, x) if self.orientation.transpose else (x, y)

    def contains_time(self, time: float) -> bool:
        return -0.5 / float(self.fps) <= time < self.duration

    def get_frame_time(self, index: int) -> float:
        """Return the start time of a frame. Past either end of the video, frames continue at the nominal rate."""
        if index < 0:
            return index / float(self.fps)
        if index >= self.frame_count:
            return self.duration + (index - self.frame_count) / float(self.fps)
        return self.frame_times[index]

    def find_nearest_frame(self, time: float) -> int:
        """Return the index of the frame whose timestamp is nearest to `time`. A tie goes to the later one."""
        next_index = bisect_left(self.frame_times, time)
        if next_index in (0, self.frame_count):
            return max(next_index - 1, 0)
        is_previous_nearer = time - self.frame_times[next_index - 1] < self.frame_times[next_index] - time - 1e-9
        return next_index - 1 if is_previous_nearer else next_index

    def count_gap_frames(self, index: int) -> int:
        """Return how many duplicates at the nominal rate would fill the timestamp gap after a frame, if it has one."""
        duration = self.get_frame_time(index + 1) - self.frame_times[index]
        interval_count = round(duration * float(self.fps))
        return interval_count - 1 if duration >= MIN_GAP_SECONDS and interval_count > 2 else 0

    def snap_to_frame(self, time: float) -> tuple[int, float]:
        """Return the index and the time of the frame on which a hit at `time` starts.

        In a timestamp gap, these are the index of the frame before the gap, and the time of its nearest duplicate.
        """
        index = max(bisect_left(self.frame_times, time) - 1, 0)
        duplicate_number = round((time - self.frame_times[index]) * float(self.fps))
        duplicate_count = self.count_gap_frames(index) if duplicate_number > 0 else 0
        is_last_frame = index == self.frame_count - 1
        if duplicate_count and (duplicate_number <= duplicate_count or is_last_frame):
            return index, self.frame_times[index] + min(duplicate_number, duplicate_count) / float(self.fps)
        index = self.find_nearest_frame(time)
        return index, self.frame_times[index]


class _ProgressCounts(NamedTuple):
    done: int
    total: int


class Progress(_ProgressCounts):
    """How far a job is. It unpacks as `(done, total)`.

    Attributes:
        done: The work that is done, which never decreases.
        total: All of the work, in frames for a render.
        phase: What the job is doing, such as "Analyzing" or "Rendering".
    """

    phase = "Rendering"

    def __new__(cls, done: int, total: int, phase: str = phase) -> Self:
        progress = super().__new__(cls, done, total)
        progress.phase = phase
        return progress


# Called on the job's own thread. An exception that it raises cancels the job.
type ProgressCallback = Callable[[Progress], None]
