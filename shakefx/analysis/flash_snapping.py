"""Move hits that were detected in the audio to the flash that belongs to them.

A game starts a sound up to three frames before it draws the muzzle flash. Only the frames around the hits are decoded.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import groupby

from shakefx.detectors import Array, flashes
from shakefx.detectors.candidates import HitCandidate
from shakefx.detectors.thumbnails import make_thumbnail
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.decode import decode_frames
from shakefx.media.read.source import SourceMedia

_MAX_SNAP_SECONDS = 0.1
_FLASH_SENSITIVITY = 0.85  # The sound is evidence already, so a faint flash is enough.


def find_flashes_near(
    source: SourceMedia, hits: Sequence[HitCandidate], on_position: Callable[[float], None]
) -> list[HitCandidate]:
    """Return the flashes to which `hits` could snap. `on_position` takes the time of each decoded frame."""
    frame_times = source.video_info.frame_times
    fps = float(source.video_info.fps)
    indices: set[int] = set()
    for hit in hits:
        start = bisect_left(frame_times, hit.time - _MAX_SNAP_SECONDS) - flashes.get_history_length(fps)
        stop = bisect_right(frame_times, hit.time + _MAX_SNAP_SECONDS + flashes.RISE_SECONDS)
        indices.update(range(max(start, 0), stop))
    source_indices = sorted(indices)
    found: list[HitCandidate] = []
    with closing(decode_frames(source, source_indices, skip_loop_filter=True)) as frames:

        def iter_thumbnails(times: Sequence[float]) -> Iterator[Array]:
            for time, frame in zip(times, frames, strict=False):
                on_position(time)
                yield make_thumbnail(get_plane_views(frame), source.video_info.pixel_layout, flashes.THUMBNAIL_SIZE)

        for _, run in groupby(enumerate(source_indices), lambda pair: pair[1] - pair[0]):  # of consecutive frames
            times = [frame_times[source_index] for _, source_index in run]
            brightening = flashes.measure_brightening(iter_thumbnails(times), fps)
            found += flashes.detect_flashes(brightening, times, fps, _FLASH_SENSITIVITY).values()
    return found


def snap_to_flashes(hits: Sequence[HitCandidate], nearby_flashes: Sequence[HitCandidate]) -> list[HitCandidate]:
    """Move each of `hits` to the strongest of the ascending `nearby_flashes` that starts within 0.1 s of it."""
    flash_times = [flash.time for flash in nearby_flashes]
    snapped_hits = []
    for hit in hits:
        start = bisect_left(flash_times, hit.time - _MAX_SNAP_SECONDS)
        stop = bisect_right(flash_times, hit.time + _MAX_SNAP_SECONDS)
        flash = max(nearby_flashes[start:stop], key=lambda flash: flash.strength, default=hit)
        snapped_hits.append(hit._replace(time=flash.time))
    return snapped_hits
