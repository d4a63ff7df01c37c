"""Write the file that a RenderPlan describes: a video, a GIF, an image or an image sequence."""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from shakefx.analysis.detector_results import DetectorResults
from shakefx.analysis.shot_analysis import analyze_as_if_shaken
from shakefx.concurrency import NEVER_CANCELLED, CancellationToken, Prefetcher
from shakefx.diagnostics import Diagnostic
from shakefx.media import pixel_formats
from shakefx.media.nal import BitstreamError
from shakefx.media.smartrender.spliced_stream import SplicedStream
from shakefx.media.smartrender.verify import verify_splice
from shakefx.media.write import gif, mux
from shakefx.media.write.encode import EncodedStream
from shakefx.media.write.frame_metadata import FrameMetadata
from shakefx.media.write.passthrough import PassthroughOptions
from shakefx.media.write.properties import Conversion, list_lost_properties
from shakefx.media.write.verify import MuxError
from shakefx.model import ProgressCallback
from shakefx.render import contact_sheet
from shakefx.render.frame_renderer import FrameRenderer, RenderContext, render_frames
from shakefx.render.output_format import convert_frames
from shakefx.render.plan import RenderPlan, VideoOutputPlan
from shakefx.render.report import Report
from shakefx.render.sequence_writer import write_sequence

_DRAW_PREFETCH_FRAME_COUNT = 3


@dataclass(frozen=True)
class OutputWriter:
    """Writes plans for one source to `path`, each in place of the last. For a sequence, it is a directory."""

    path: Path
    results: DetectorResults
    on_progress: ProgressCallback
    cancellation: CancellationToken
    thread_count: int

    def write_plan(self, plan: RenderPlan) -> Report:
        context = _create_context(plan, self.results, self.cancellation)
        if plan.video:
            return self._write_video(plan, plan.video, context)
        if plan.sequence:
            return write_sequence(plan, plan.sequence, context, self.path, self.thread_count, self.on_progress)
        if plan.output_spec.is_gif:
            gif.write_gif(
                path=self.path,
                render_frames=partial(render_frames, context, plan.output_indices, self.thread_count),
                timestamps=plan.timestamps,
                loop_count=gif.read_loop_count(plan.composition.source),
                color_count=plan.output_spec.palette_size,
                on_progress=self.on_progress,
            )
        else:
            self.path.write_bytes(encode_image(plan, self.results))
        return plan.report

    def _write_video(self, plan: RenderPlan, video_plan: VideoOutputPlan, context: RenderContext) -> Report:
        """Splice if the plan has segments. If it has none, or the spliced output is invalid, re-encode all frames."""
        source = plan.composition.source
        report = plan.report
        container_format = video_plan.container_format
        segment_plan = video_plan.segment_plan
        conversion = Conversion(source, container_format, video_plan.encoder_config, copies_packets=bool(segment_plan))
        if segment_plan:
            open_renderer = partial(FrameRenderer, context)
            try:
                stream = SplicedStream(
                    source, container_format, segment_plan, open_renderer, plan.timestamps, self.thread_count
                )
                output = mux.write_video(conversion, self.path, stream, video_plan.passthrough, self.on_progress)
                written_plan = stream.written_plan
                if verify_splice(source, output, written_plan, open_renderer, self.thread_count):
                    return replace(report, frames_copied=report.frames - written_plan.encoded_frame_count)
                failure = "its decoded frames differ from the expected ones"
            except BitstreamError as error:
                failure = str(error)
            except MuxError:
                failure = "the container rejected the copied packets"
            conversion = replace(conversion, copies_packets=False)
            report = replace(
                report,
                route="reencode",
                reason=Diagnostic(t"the spliced output failed verification: {failure}"),
                frames_copied=0,
                warnings=list(dict.fromkeys([*report.warnings, *list_lost_properties(conversion)])),
            )
        self._reencode_all_frames(plan, conversion, video_plan.passthrough, context)
        return report

    def _reencode_all_frames(
        self, plan: RenderPlan, conversion: Conversion, passthrough: PassthroughOptions, context: RenderContext
    ) -> None:
        metadata = None
        if not (plan.output_spec.is_for_playback or conversion.source.images):
            source_indices = plan.composition.frame_map.source_indices[list(plan.output_indices)].tolist()
            metadata = FrameMetadata(source_indices, conversion.encoder_config.codec, conversion.keeps_dolby_vision)
        on_decode = metadata.collect_from if metadata else None
        is_repeating = plan.output_spec.has_constant_rate
        distinct_indices = list(dict.fromkeys(plan.output_indices)) if is_repeating else plan.output_indices
        frames = render_frames(context, distinct_indices, self.thread_count, on_decode)
        source_white = conversion.source.video_info.pixel_layout.reference_white
        tone_maps = source_white < conversion.encoder_config.codec_parameters.pixel_layout.reference_white
        with closing(Prefetcher(frames, _DRAW_PREFETCH_FRAME_COUNT)) as prefetched_frames:
            converted_frames = convert_frames(prefetched_frames, plan.output_indices, tone_maps, self.thread_count)
            stream = EncodedStream(conversion, converted_frames, plan.timestamps, self.thread_count, metadata)
            mux.write_video(conversion, self.path, stream, passthrough, self.on_progress)


def encode_image(plan: RenderPlan, results: DetectorResults) -> bytes:
    """Return the content of an image file with one frame, or with a contact sheet of several."""
    frames = render_frames(_create_context(plan, results, NEVER_CANCELLED), plan.output_indices)
    images = [pixel_formats.to_rgb(frame, "bgr24").to_ndarray() for frame in frames]
    return contact_sheet.encode_sheet(images, plan.composition, plan.output_indices, plan.output_spec.suffix)


def _create_context(plan: RenderPlan, results: DetectorResults, cancellation: CancellationToken) -> RenderContext:
    tinted_composition = None
    if plan.output_spec.tints_static_regions:
        output_range = plan.output_spec.get_output_range(plan.composition)
        tinted_composition = analyze_as_if_shaken(plan.composition, output_range, results)
    return RenderContext(
        composition=plan.composition,
        results=results,
        cubic_policy=plan.cubic_policy,
        panel_size=plan.panel_size,
        panels=plan.output_spec.panels,
        tinted_composition=tinted_composition,
        cancellation=cancellation,
    )
