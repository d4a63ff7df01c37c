"""Plan a render: everything that is decided before a frame is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from shakefx.composition.composition import Composition
from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import UsageError
from shakefx.media.containers import ContainerFormat, get_container_format
from shakefx.media.smartrender.registry import SpliceUnavailableError, find_splicer
from shakefx.media.smartrender.segments import SegmentPlan, Splicer, plan_segments
from shakefx.media.timestamps import FrameTimestamps
from shakefx.media.write import properties
from shakefx.media.write.encode import can_open_encoder
from shakefx.media.write.encoder_presets import build_padding_options
from shakefx.media.write.encoder_selection import EncoderConfig, describe_encoder_losses
from shakefx.media.write.passthrough import PassthroughOptions
from shakefx.media.write.properties import Conversion
from shakefx.render import contact_sheet
from shakefx.render.encoder_plan import EncoderPlanner
from shakefx.render.frame_selection import select_frames
from shakefx.render.output_format import get_output_parameters
from shakefx.render.output_spec import GIF_SUFFIX, OutputSpec
from shakefx.render.report import Report, build_report
from shakefx.render.sequence_plan import SequencePlan, plan_sequence
from shakefx.render.stream_plan import plan_other_streams
from shakefx.settings.encoding import AUTO_ENCODER, CubicPolicy, Encoding


class Route(NamedTuple):
    """How the video stream is written."""

    splicer: Splicer | None  # None to re-encode all frames
    reason: Diagnostic  # as in Report


@dataclass(frozen=True)
class VideoOutputPlan:
    container_format: ContainerFormat
    encoder_config: EncoderConfig
    passthrough: PassthroughOptions
    segment_plan: SegmentPlan | None  # None to re-encode all frames


@dataclass(frozen=True)
class RenderPlan:
    composition: Composition
    output_spec: OutputSpec
    encoding: Encoding
    report: Report
    output_indices: Sequence[int]  # of the frames to write
    timestamps: FrameTimestamps
    panel_size: tuple[int, int] | None  # of each upright panel, or None for the source's stored geometry
    cubic_policy: CubicPolicy
    video: VideoOutputPlan | None = None  # None for a GIF or images
    sequence: SequencePlan | None = None

    @property
    def duration_seconds(self) -> float:
        return float(self.timestamps.get_seconds(len(self.timestamps)) - self.timestamps.get_seconds(0))


def make_plan(composition: Composition, output_spec: OutputSpec, encoding: Encoding) -> RenderPlan:
    """Plan one output. Unless `composition` is analyzed, its segments and its report assume that there is no cut."""
    if output_spec.is_video:
        return _plan_video(composition, output_spec, encoding)
    return _plan_gif_or_image(composition, output_spec, encoding)


def _plan_video(composition: Composition, output_spec: OutputSpec, encoding: Encoding) -> RenderPlan:
    source = composition.source
    container_format = get_container_format(output_spec.path, GIF_SUFFIX)
    output_indices, timestamps = select_frames(composition, output_spec, container_format)
    frame_count = len(output_indices)
    panel_size = _compute_video_panel_size(composition, output_spec, container_format)
    parameters = get_output_parameters(source, output_spec, container_format, panel_size, encoding)
    planner = EncoderPlanner(source, parameters, container_format, frame_count, output_spec.video_bit_rate)
    is_encoder_auto = encoding.encoder == AUTO_ENCODER
    if is_encoder_auto:
        encoding = replace(encoding, encoder=planner.find_hardware_encoder(encoding))

    encoder_config = planner.configure_encoder(encoding)
    keeps_format = parameters == source.codec_parameters and not (panel_size or output_spec.video_bit_rate)
    has_all_frames = frame_count == composition.video_info.frame_count and not output_spec.has_constant_rate
    if keeps_format and has_all_frames and not source.images:
        route = _choose_route(composition, container_format, encoder_config, encoding)
    else:
        route = Route(None, _describe_format_change(composition, output_spec, container_format))
    if route.splicer is None and not (encoding.encoder or encoding.options or can_open_encoder(encoder_config)):
        encoder_config = planner.configure_encoder(encoding, excluded_names=[encoder_config.name])
    if output_spec.has_constant_bit_rate:
        encoder_config = encoder_config.with_options(build_padding_options(encoder_config.name, encoder_config.options))
    conversion = Conversion(source, container_format, encoder_config, copies_packets=route.splicer is not None)
    if not conversion.keeps_dolby_vision:
        properties.check_base_layer(source)
    passthrough, stream_warnings, audio_conversions = plan_other_streams(conversion, output_spec, timestamps)

    report = build_report(composition, output_spec)
    notes, warnings = _describe_conversion(conversion, output_spec, encoding)
    if is_encoder_auto and encoding.encoder:
        notes.append(f"Using the hardware encoder {encoder_config.name}.")
    elif is_encoder_auto:
        notes.append(f"No hardware encoder is available for this output: using {encoder_config.name}.")
    report = replace(
        report,
        frames=frame_count,
        reason=route.reason,
        encoder=encoder_config.name,
        conversions=[*output_spec.conversions, *audio_conversions],
        notes=[*report.notes, *notes],
        warnings=[*report.warnings, *warnings, *stream_warnings],
    )
    segment_plan = None
    if route.splicer is not None:
        is_modified = composition.build_modified_mask()
        segment_plan = plan_segments(route.splicer, is_modified, composition.frame_map.source_indices)
        report = replace(report, route=route.splicer.name, frames_copied=frame_count - segment_plan.encoded_frame_count)
    return RenderPlan(
        composition=composition,
        output_spec=output_spec,
        encoding=encoding,
        report=report,
        output_indices=output_indices,
        timestamps=timestamps,
        panel_size=panel_size,
        cubic_policy=encoding.cubic_policy,
        video=VideoOutputPlan(
            container_format=container_format,
            encoder_config=encoder_config,
            passthrough=passthrough,
            segment_plan=segment_plan,
        ),
    )


def _plan_gif_or_image(composition: Composition, output_spec: OutputSpec, encoding: Encoding) -> RenderPlan:
    output_kind = "a GIF" if output_spec.is_gif else "an image sequence" if output_spec.sequence_pattern else "an image"
    properties.check_base_layer(composition.source)
    # An encoder in a settings file is for video outputs, so only an explicit one is an error.
    explicit_encoding = composition.project.explicit_encoding
    if any(getattr(encoding, name) for name in ("encoder", "options") if name in explicit_encoding):
        raise UsageError(
            t"The output is {output_kind}, which has a fixed encoder. "
            t"Omit {OptionName('encoder')} and {OptionName('encoder-option')}."
        )
    report = replace(
        build_report(composition, output_spec),
        encoder=output_spec.suffix.lstrip("."),
        reason=Diagnostic(f"the output is {output_kind}", code="implied"),
    )
    output_indices, timestamps = select_frames(composition, output_spec, None)
    sequence = None
    if pattern := output_spec.sequence_pattern:
        sequence = plan_sequence(composition, output_spec, pattern, output_indices)
        report = replace(
            report,
            frames=len(output_indices),
            frames_copied=int(sequence.is_copied[list(output_indices)].sum()),
            route="replace" if sequence.can_copy else "reencode",
            warnings=[*report.warnings, *sequence.warnings],
        )
    elif output_spec.is_image:
        output_indices = contact_sheet.select_frames(composition, output_spec.get_output_range(composition))
        output_spec = contact_sheet.apply_default_height(composition, output_spec, len(output_indices))
    elif composition.source.has_audio and not output_spec.is_preview:
        report = replace(report, warnings=[*report.warnings, "Dropping the audio, because a GIF cannot store it."])
    panel_size = output_spec.compute_panel_size(composition)
    is_downscaled = panel_size is not None and panel_size[1] < composition.video_info.display_size[1] - 1
    return RenderPlan(
        composition=composition,
        output_spec=output_spec,
        encoding=encoding,
        report=report,
        output_indices=output_indices,
        timestamps=timestamps,
        panel_size=panel_size,
        cubic_policy="always" if is_downscaled else "when slow",  # Any blur is visible in a downscaled image.
        sequence=sequence,
    )


def _compute_video_panel_size(
    composition: Composition, output_spec: OutputSpec, container_format: ContainerFormat
) -> tuple[int, int] | None:
    if properties.must_rotate_pixels(composition.source, container_format):
        output_spec = replace(output_spec, is_for_playback=True)
    return output_spec.compute_panel_size(composition)


def _choose_route(
    composition: Composition, container_format: ContainerFormat, encoder_config: EncoderConfig, encoding: Encoding
) -> Route:
    """Choose the route for an output that has the source's format and all of its frames."""
    conversion = Conversion(composition.source, container_format, encoder_config, copies_packets=True)
    if obstacle := properties.find_stream_copy_obstacle(conversion):
        return Route(None, Diagnostic(obstacle))
    try:
        splicer = find_splicer(composition.source, container_format, encoder_config, encoding)
    except SpliceUnavailableError as error:
        return Route(None, error.diagnostic)
    return Route(splicer, Diagnostic(splicer.reason))


def _describe_format_change(
    composition: Composition, output_spec: OutputSpec, container_format: ContainerFormat
) -> Diagnostic:
    """Return the reason that the output's format or frames differ from the source's, which prevents stream copy."""
    if composition.source.images:
        return Diagnostic("the input consists of images", code="implied")
    if output_spec.conversions:
        return Diagnostic(f"the {output_spec.profile} profile requires a conversion", code="implied")
    if output_spec.is_trim:
        return Diagnostic("the output is trimmed")
    if output_spec.excerpt_range:
        source_range = composition.frame_map.to_source_range(output_spec.excerpt_range)
        return Diagnostic(f"the output is a preview of frames {source_range.start}:{source_range.stop}", code="implied")
    if output_spec.video_bit_rate:
        return Diagnostic(t"{OptionName('max-size')} requires a lower bit rate")
    if properties.must_rotate_pixels(composition.source, container_format):
        return Diagnostic(f"{container_format.muxer} cannot store a rotation, so the pixels are rotated")
    return Diagnostic("the frame size or frame rate changes")


def _describe_conversion(
    conversion: Conversion, output_spec: OutputSpec, encoding: Encoding
) -> tuple[list[str], list[str]]:
    """Return the notes and the warnings about the video stream."""
    notes: list[str] = []
    warnings = describe_encoder_losses(conversion.encoder_config, conversion.copies_packets)
    if conversion.encoder_config.is_reduced_for_playback:
        message = (
            t"Writing 8-bit 4:2:0, which plays everywhere. "
            t"To keep the bit depth and chroma resolution, give {OptionName('pixel-format')}."
        )
        notes.append(Diagnostic(message, field="pixel_format"))
    if output_spec.is_preview or output_spec.conversions:  # Neither is expected to keep the source's properties.
        return notes, warnings
    if not (conversion.keeps_codec or encoding.encoder or conversion.source.images):
        is_expected = not conversion.container_format.is_playable_video_codec(conversion.source.codec_parameters.codec)
        (notes if is_expected else warnings).append(properties.describe_codec_change(conversion))
    return notes, [*warnings, *properties.list_lost_properties(conversion)]
