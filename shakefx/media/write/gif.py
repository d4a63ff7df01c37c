"""Write a GIF in two passes: one generates a palette for all frames, and one encodes them with it."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path

import av
import av.filter
import numpy as np

from shakefx.concurrency import Prefetcher
from shakefx.media import pixel_formats
from shakefx.media.containers import open_output
from shakefx.media.read.decode import FrameIterator
from shakefx.media.read.source import SourceMedia
from shakefx.media.timestamps import FrameTimestamps
from shakefx.model import Progress, ProgressCallback

MAX_FPS = 50  # browsers slow down a GIF that has a higher frame rate
_TIME_BASE = Fraction(1, 100)
_MIN_FRAME_TICKS = _TIME_BASE.denominator // MAX_FPS
_MAX_CACHE_BYTES = 200_000_000  # frames that fit are rendered once, and others once for each pass
_BGRA_PIXEL_BYTES = 4
_PREFETCH_DEPTH = 3
_LOOP_FOREVER = 0
_NO_LOOP = -1
_LOOP_EXTENSION = b"NETSCAPE2.0\x03\x01"  # followed by the 16-bit loop count
_LOOP_EXTENSION_SEARCH_BYTES = 4096


def read_loop_count(source: SourceMedia) -> int:
    """Return how often a GIF source repeats, as the muxer's `loop` option. Any other source repeats forever."""
    if source.demuxer != "gif":
        return _LOOP_FOREVER
    with source.path.open("rb") as file:
        _, extension, payload = file.read(_LOOP_EXTENSION_SEARCH_BYTES).partition(_LOOP_EXTENSION)
    return int.from_bytes(payload[:2], "little") if extension else _NO_LOOP


def write_gif(
    path: Path,
    render_frames: Callable[[], FrameIterator],
    timestamps: FrameTimestamps,
    loop_count: int,
    color_count: int,
    on_progress: ProgressCallback,
) -> None:
    """Write the GIF at `path`. `render_frames` is called a second time if the frames are too large to cache."""
    frame_count = len(timestamps)
    frame_pts = _compute_frame_pts(timestamps)
    last_duration = frame_pts[-1] - frame_pts[-2]
    palette, cached_frames = _generate_palette(render_frames(), frame_count, color_count, on_progress)

    with open_output(path, "gif", {"loop": str(loop_count)}) as output:
        frames = (frame for frame in cached_frames) if cached_frames else render_frames()
        with closing(Prefetcher(frames, _PREFETCH_DEPTH)) as prefetched_frames:
            stream = output.add_stream("gif")
            assert isinstance(stream, av.VideoStream)
            graph = av.filter.Graph()
            for index, frame in enumerate(prefetched_frames):
                frame = _convert_to_bgra(frame, frame_pts[index])
                if index == 0:
                    _configure_stream(stream, frame)
                    frame_input = _configure_paletteuse(graph, frame, palette, color_count)
                frame_input.push(frame)
                _mux_packets(output, stream.encode(graph.vpull()), last_duration)
                on_progress(Progress((frame_count + index + 1) // 2, frame_count))
            _mux_packets(output, stream.encode(None), last_duration)


def _compute_frame_pts(timestamps: FrameTimestamps) -> list[int]:
    """Return the start of each frame and the end of the last in the GIF's time base, from 0 and within MAX_FPS."""
    start_seconds = timestamps.get_seconds(0)
    frame_pts = [
        round((timestamps.get_seconds(index) - start_seconds) / _TIME_BASE) for index in range(len(timestamps) + 1)
    ]
    for index in range(1, len(frame_pts)):
        frame_pts[index] = max(frame_pts[index], frame_pts[index - 1] + _MIN_FRAME_TICKS)
    return frame_pts


def _generate_palette(
    frames: FrameIterator, frame_count: int, color_count: int, on_progress: ProgressCallback
) -> tuple[av.VideoFrame, list[av.VideoFrame]]:
    """Return the palette, and all frames in BGRA if they fit in the cache, or else no frames."""
    graph = av.filter.Graph()
    cached_frames = []
    with closing(Prefetcher(frames, _PREFETCH_DEPTH)) as prefetched_frames:
        for index, frame in enumerate(prefetched_frames):
            frame = _convert_to_bgra(frame, index)
            if index == 0:
                frame_input = _add_buffer_source(graph, frame)
                palettegen = graph.add("palettegen", f"max_colors={color_count}")
                graph.link_nodes(frame_input, palettegen, graph.add("buffersink")).configure()
            graph.vpush(frame)
            # There is no palette yet, but the graph queues every frame until it is asked for output.
            with suppress(BlockingIOError):
                graph.vpull()
            if _BGRA_PIXEL_BYTES * frame.width * frame.height * frame_count < _MAX_CACHE_BYTES:
                cached_frames.append(frame)
            on_progress(Progress(index // 2, frame_count))
    graph.vpush(None)
    palette = graph.vpull()
    palette.pts = 0
    return palette, cached_frames


def _configure_stream(stream: av.VideoStream, template: av.VideoFrame) -> None:
    context = stream.codec_context
    context.width = template.width
    context.height = template.height
    context.pix_fmt = "pal8"
    context.time_base = _TIME_BASE
    stream.time_base = _TIME_BASE


def _configure_paletteuse(
    graph: av.filter.Graph, template: av.VideoFrame, palette: av.VideoFrame, color_count: int
) -> av.filter.context.FilterContext:
    """Make `graph` map frames like `template` to `palette`, and return its input for those frames."""
    used_color_count = len(np.unique(palette.to_ndarray().reshape(-1, _BGRA_PIXEL_BYTES), axis=0))
    has_exact_colors = used_color_count < color_count - 1
    # An ordered dither is stable from frame to frame, whereas error diffusion flickers.
    paletteuse = graph.add("paletteuse", "dither=none" if has_exact_colors else "dither=bayer:bayer_scale=4")
    frame_input = _add_buffer_source(graph, template)
    palette_input = _add_buffer_source(graph, palette)
    frame_input.link_to(paletteuse, 0, 0)
    palette_input.link_to(paletteuse, 0, 1)
    paletteuse.link_to(graph.add("buffersink"))
    graph.configure()
    palette_input.push(palette)
    palette_input.push(None)
    return frame_input


def _convert_to_bgra(frame: av.VideoFrame, pts: int) -> av.VideoFrame:
    if frame.format.name != "bgra":
        frame = pixel_formats.to_rgb(frame, "bgra")
    frame.pts = pts
    frame.time_base = _TIME_BASE
    return frame


def _add_buffer_source(graph: av.filter.Graph, template: av.VideoFrame) -> av.filter.context.FilterContext:
    return graph.add_buffer(width=template.width, height=template.height, format=template.format, time_base=_TIME_BASE)


def _mux_packets(
    output: av.container.OutputContainer, packets: Sequence[av.Packet[av.VideoStream]], last_duration: int
) -> None:
    for packet in packets:
        packet.duration = last_duration  # the muxer reads it only for the last frame
        output.mux_one(packet)
