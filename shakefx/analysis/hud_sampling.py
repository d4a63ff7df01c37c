"""Decode the window of frames around each shake in which a HUD is detected."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from typing import NamedTuple

from shakefx.analysis.active_areas import to_active_area
from shakefx.concurrency import Prefetcher
from shakefx.detectors import Array
from shakefx.detectors.hud.samples import SAMPLES_PER_SECOND, Pair, PairBuilder
from shakefx.detectors.hud.thumbnails import get_thumbnail_scale, make_hud_thumbnail, make_small_image
from shakefx.detectors.hud.window import Snapshot, Window
from shakefx.detectors.letterbox import measure_bars
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.decode import decode_frames
from shakefx.media.read.source import SourceMedia
from shakefx.model import Rect, VideoInfo

_MIN_UNFILTERED_BITS_PER_PIXEL = 0.06  # At a lower bit rate, the edges of blocks would count as static edges.
_PREFETCH_FRAME_COUNT = 12
_SHAKE_FRAMES_PER_SECOND = 30  # in which to find when an element appears. Most others need no decoding.


class Context(NamedTuple):
    """The seconds before and after a shake that its window includes."""

    min_before: float
    max_before: float  # if that needs no earlier keyframe than `min_before` does
    after: float
    min_total: float  # including the shake


def iter_windows(
    source: SourceMedia,
    shake_ranges: Sequence[range],
    context: Context,
    maps_every_pair: bool,
    on_frame: Callable[[], None],
) -> Iterator[Window]:
    """Yield the window of each of the ascending `shake_ranges`, in one pass. A window does not depend on the others."""
    video_info = source.video_info
    second_length = max(round(video_info.fps), 1)
    shake_stride = max(int(video_info.fps / _SHAKE_FRAMES_PER_SECOND + 0.1), 1)
    select_samples = cache(partial(_select_samples, source, context))
    stride = select_samples(shake_ranges[0]).step

    def select_shake_frames(shake_range: range) -> list[int]:
        return [index for index in shake_range if index % shake_stride == 0] + select_snapshots(shake_range)

    def select_snapshots(shake_range: range) -> list[int]:
        return [*shake_range[:-1:second_length], shake_range[-1]]

    sample_indices = {index for shake_range in shake_ranges for index in select_samples(shake_range)}
    snapshot_indices = {index for shake_range in shake_ranges for index in select_snapshots(shake_range)}
    source_indices = sorted(sample_indices.union(*map(select_shake_frames, shake_ranges)))
    pending_ranges = deque(shake_ranges)
    pair_builder = PairBuilder(maps_every_pair)
    pairs: list[Pair] = []
    small_images: dict[int, Array] = {}
    snapshots: dict[int, Snapshot] = {}
    skip_loop_filter = source.codec_parameters.bits_per_pixel >= _MIN_UNFILTERED_BITS_PER_PIXEL
    decoded_frames = decode_frames(source, source_indices, skip_loop_filter=skip_loop_filter)
    with closing(Prefetcher(decoded_frames, _PREFETCH_FRAME_COUNT)) as frames:
        for source_index, frame in zip(source_indices, frames, strict=True):
            on_frame()
            planes = get_plane_views(frame)
            get_image = cache(partial(make_hud_thumbnail, planes, video_info))
            small_images[source_index] = make_small_image(planes, video_info)
            if source_index in snapshot_indices:
                snapshots[source_index] = Snapshot(get_image(), _measure_active_area(planes, video_info))
            if source_index in sample_indices:
                if source_index - stride not in sample_indices:
                    pair_builder = PairBuilder(maps_every_pair)
                if pair := pair_builder.add_sample(source_index, get_image, small_images[source_index]):
                    pairs.append(pair)

            while pending_ranges and source_index >= max(select_samples(pending_ranges[0])[-1], pending_ranges[0][-1]):
                shake_range = pending_ranges.popleft()
                samples = select_samples(shake_range)
                yield Window(
                    shake_range=shake_range,
                    pairs=[pair for pair in pairs if pair.first_index in samples and pair.last_index in samples],
                    small_images={
                        index: small_images[index] for index in (*samples, *select_shake_frames(shake_range))
                    },
                    snapshots={index: snapshots[index] for index in select_snapshots(shake_range)},
                )
                pairs = [pair for pair in pairs if pair.first_index >= samples.start]
                small_images = {index: small for index, small in small_images.items() if index >= samples.start}
                snapshots = {index: snapshot for index, snapshot in snapshots.items() if index >= samples.start}


def _select_samples(source: SourceMedia, context: Context, shake_range: range) -> range:
    video_info = source.video_info
    stride = max(round(video_info.fps / SAMPLES_PER_SECOND), 1)
    min_before, max_before, after, min_total = (round(seconds * video_info.fps) for seconds in context)
    start = max(shake_range.start - max_before, source.find_keyframe_before(shake_range.start - min_before))
    stop = min(max(shake_range.stop + after, start + min_total), video_info.frame_count)
    start = max(min(start, stop - min_total), 0)  # at the end of the video
    return range(math.ceil(start / stride) * stride, stop, stride)


def _measure_active_area(planes: Sequence[Array], video_info: VideoInfo) -> Rect:
    active_area = to_active_area(video_info, measure_bars(planes, video_info.pixel_layout).bars)
    return Rect(*(round(length * get_thumbnail_scale(video_info)) for length in active_area))
