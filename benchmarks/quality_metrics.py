"""Score the luma of an output's shaken frames against the same tool's lossless render."""

import json
import math
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from benchmarks.ffmpeg_baseline import FFMPEG, write_filter_script
from shakefx.analysis.detector_results import DetectorResults
from shakefx.composition.composition import Composition
from shakefx.concurrency import get_cpu_count
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.decode import decode_frames
from shakefx.media.read.probe import probe_media
from shakefx.ranges import find_runs
from shakefx.render.frame_renderer import RenderContext, render_frames
from shakefx.settings.encoding import Encoding

_MAX_SCORED_FRAME_COUNT = 240  # from the first that shakes
_VMAF_FRAME_INTERVAL = 5

type LumaPair = list[np.ndarray]  # the lossy plane, then the reference


class QualityScore(NamedTuple):
    psnr: float
    vmaf: float | None

    def __str__(self) -> str:
        return f"{self.psnr:.1f} dB" if self.vmaf is None else f"{self.psnr:.1f} dB, {self.vmaf:.1f}"


def score_our_output(
    composition: Composition, output: Path, quality: str = "standard", includes_vmaf: bool = True
) -> QualityScore:
    runs = _select_shaken_runs(composition)
    context = RenderContext(composition, DetectorResults(composition.source), Encoding(quality).cubic_policy)
    frames = render_frames(context, [index for run in runs for index in run])
    return _score_output((get_plane_views(frame)[0] for frame in frames), output, runs, includes_vmaf)


def score_ffmpeg_output(
    composition: Composition, output: Path, shake_filter: str, includes_vmaf: bool = True
) -> QualityScore:
    source = composition.source
    runs = _select_shaken_runs(composition)
    selection = "+".join(f"between(n,{run[0]},{run[-1]})" for run in runs)
    graph = f"{shake_filter},select='{selection}',format={source.codec_parameters.pixel_format},extractplanes=y"
    command = [*FFMPEG, "-i", source.path, *write_filter_script(graph, output.with_suffix(".txt"))]
    command += ["-fps_mode", "passthrough", "-frames:v", str(sum(map(len, runs))), "-f", "rawvideo", "-"]
    sample_type = np.dtype(np.uint8 if source.video_info.pixel_layout.bit_depth == 8 else np.uint16)
    width, height = source.video_info.stored_size

    def iter_reference_planes() -> Iterator[np.ndarray]:
        with subprocess.Popen(command, stdout=subprocess.PIPE) as ffmpeg:
            while data := ffmpeg.stdout.read(width * height * sample_type.itemsize):
                yield np.frombuffer(data, sample_type).reshape(height, width)

    return _score_output(iter_reference_planes(), output, runs, includes_vmaf)


def _select_shaken_runs(composition: Composition) -> list[range]:
    is_modified = composition.camera_track.summary.is_modified
    return find_runs(is_modified & (is_modified.cumsum() <= _MAX_SCORED_FRAME_COUNT))


def _score_output(
    reference_planes: Iterable[np.ndarray], output: Path, runs: Sequence[range], includes_vmaf: bool
) -> QualityScore:
    written = probe_media(output)
    bit_depth = written.video_info.pixel_layout.bit_depth
    lossy_planes = (get_plane_views(frame)[0] for run in runs for frame in decode_frames(written, run))
    squared_errors = []

    def iter_8_bit_pairs() -> Iterator[LumaPair]:
        for pair in zip(lossy_planes, reference_planes, strict=True):
            squared_errors.append(cv2.norm(*pair, cv2.NORM_L2SQR) / pair[0].size)
            yield [cv2.convertScaleAbs(plane, alpha=2 ** (8 - bit_depth)) for plane in pair]

    vmaf = None
    if includes_vmaf:
        vmaf = _compute_vmaf(iter_8_bit_pairs(), written.codec_parameters.size)
    else:
        for _ in iter_8_bit_pairs():
            pass
    return QualityScore(10 * math.log10((2**bit_depth - 1) ** 2 / np.mean(squared_errors)), vmaf)


def _compute_vmaf(pairs: Iterable[LumaPair], size: tuple[int, int]) -> float:
    with tempfile.TemporaryDirectory() as directory:
        log_path = Path(directory) / "vmaf.json"
        _write_vmaf_log(pairs, size, log_path)
        return json.loads(log_path.read_bytes())["pooled_metrics"]["vmaf"]["mean"]


def _write_vmaf_log(pairs: Iterable[LumaPair], size: tuple[int, int], log_path: Path) -> None:
    """Run the libvmaf filter. It writes its log when its graph is freed, on return."""
    width, height = size
    graph = av.filter.Graph()
    options = f"log_fmt=json:log_path={log_path}:n_subsample={_VMAF_FRAME_INTERVAL}:n_threads={get_cpu_count()}"
    vmaf_filter = graph.add("libvmaf", options)
    buffers = [graph.add_buffer(width=width, height=height, format="yuv420p", time_base=Fraction(1)) for _ in range(2)]
    for input_index, buffer in enumerate(buffers):
        buffer.link_to(vmaf_filter, 0, input_index)
    sink = graph.add("buffersink")
    vmaf_filter.link_to(sink)
    graph.configure()
    for frame_index, pair in enumerate(pairs):
        for buffer, luma in zip(buffers, pair, strict=True):
            frame = av.VideoFrame(width, height, "yuv420p")
            get_plane_views(frame)[0][:] = luma
            frame.pts = frame_index
            buffer.push(frame)
        if frame_index:  # the filter delays one pair
            sink.pull()
