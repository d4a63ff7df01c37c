"""Write an image sequence. A frame that does not change is copied from its file, and the others are encoded."""

import shutil
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import av

from shakefx.concurrency import run_in_order
from shakefx.fileio.suffixes import IMAGE_CODEC_BY_SUFFIX
from shakefx.media.write.images import encode_image_frame
from shakefx.model import Progress, ProgressCallback
from shakefx.render.frame_renderer import FrameRenderer, RenderContext
from shakefx.render.plan import RenderPlan
from shakefx.render.report import Report
from shakefx.render.sequence_plan import SequencePlan


def write_sequence(
    plan: RenderPlan,
    sequence: SequencePlan,
    context: RenderContext,
    directory: Path,
    thread_count: int,
    on_progress: ProgressCallback,
) -> Report:
    """Write each frame to `directory`, under the name that it has in `sequence`."""
    images = plan.composition.source.images
    codec = IMAGE_CODEC_BY_SUFFIX[plan.output_spec.suffix]
    path_by_index = {
        index: directory / path.name for index, path in zip(plan.output_indices, sequence.paths, strict=True)
    }
    candidates = [index for index in plan.output_indices if not sequence.is_copied[index]]
    encoded_indices: set[int] = set()

    def write_frame(output_index: int, frame: av.VideoFrame) -> None:
        path_by_index[output_index].write_bytes(encode_image_frame(frame, codec, images))

    def iter_jobs() -> Iterator[Callable[[], object]]:
        if candidates:
            for output_index, frame in _render_modified_frames(context, candidates, sequence.can_copy, thread_count):
                encoded_indices.add(output_index)
                yield partial(write_frame, output_index, frame)
        for output_index, path in path_by_index.items():
            if images and output_index not in encoded_indices:
                yield partial(shutil.copyfile, images.get_path(output_index), path)

    with closing(run_in_order(iter_jobs(), thread_count)) as results:
        for done_count, _ in enumerate(results, 1):
            on_progress(Progress(done_count, len(path_by_index)))
    return replace(plan.report, frames_copied=len(path_by_index) - len(encoded_indices))


def _render_modified_frames(
    context: RenderContext, candidates: list[int], can_copy: bool, thread_count: int
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yield the output index and the frame of each of `candidates`, except those to which a cut restores the source."""
    pending_indices = deque[int]()
    with closing(FrameRenderer(context, candidates, thread_count)) as renderer:

        def select_indices() -> Iterator[int]:
            for output_index in candidates:
                if not can_copy or renderer.is_modified(range(output_index, output_index + 1)):
                    pending_indices.append(output_index)
                    yield output_index

        with closing(renderer.iter_frames(select_indices())) as frames:
            for frame in frames:
                yield pending_indices.popleft(), frame
