"""Export the shake as keyframes for a video editor."""

from dataclasses import dataclass, replace
from pathlib import Path

from shakefx.analysis.shot_analysis import analyze_composition
from shakefx.composition.composition import load_composition
from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import UsageError
from shakefx.exports.keyframe_builder import build_animation, list_unsupported_effects
from shakefx.exports.keyframes import resample_keyframes
from shakefx.exports.writers import EXPORT_FORMATS as EXPORT_FORMATS
from shakefx.fileio.atomic_write import check_output_path, write_bytes_atomically
from shakefx.formatting import quote_user_text, suggest_choice
from shakefx.project import sidecars
from shakefx.project.project import EventSource, Project, open_project
from shakefx.project.sidecars import PathLike
from shakefx.settings.input_options import InputOptions
from shakefx.settings.shake_settings import Settings


@dataclass(frozen=True)
class Export:
    """The result of `export`.

    Attributes:
        output: The file that was written, or would be.
        program: The program that it is for.
        keys: The number of keyframes.
        how_to_import: Instructions for that program.
        written: Whether the file was written, which a dry run does not.
        notes: Sentences for the user about automatic decisions.
        warnings: Sentences for the user about what the keyframes cannot represent.
    """

    output: Path
    program: str
    keys: int
    how_to_import: str
    written: bool
    notes: list[str]
    warnings: list[str]


def export(
    video: PathLike,
    events: EventSource = None,
    output: PathLike | None = None,
    *,
    program: str,
    settings: Settings | None = None,
    input_fps: str | float | None = None,
    duration: str | float | None = None,
    soundtrack: PathLike | None = None,
    overwrite: bool = False,
    dry_run: bool = False,
) -> Export:
    """Write the shake as keyframes for the timeline of a video editor.

    Args:
        video: The input: a video, a directory or pattern of images, or a still image.
        events: An event file, a list of hits such as "1.5=0.7" or {"time": 1.5, "trauma": 0.7}, or a `Timeline`.
            By default, the sidecar event file of `video`.
        output: The file to write. By default, a name such as clip.premiere.xml beside clip.mp4.
        program: after-effects, premiere, resolve, final-cut, shotcut, kdenlive or blender.
        settings: From `load_settings`. They override those in the video's settings file.
        input_fps: The frame rate of an image sequence, or of a still image, for which it defaults to 60.
        duration: The seconds for which a still image is shown.
        soundtrack: An audio file that replaces the input's audio.
        overwrite: Whether to replace an existing output. An input is never replaced.
        dry_run: Whether to return the plan without writing anything.

    Returns:
        The file, and how to import it.

    Raises:
        UsageError: An option is invalid.
        EventFileError: The event file has invalid rows.
        ShakefxError: An input cannot be read, or the output cannot be written.
    """
    input_options = InputOptions(input_fps, duration, soundtrack)
    project = open_project(video, events, settings, input_options=input_options)
    output_path = get_default_export_path(project.video, program) if output is None else Path(output)
    return export_project(project, program, output_path, overwrite, dry_run)


def get_default_export_path(video: Path, program: str) -> Path:
    program = _parse_program(program)
    return sidecars.get_sidecar_path(video, f".{program}{EXPORT_FORMATS[program].suffix}")


def export_project(project: Project, program: str, output_path: Path, overwrite: bool, dry_run: bool = False) -> Export:
    """Run `export` for a project that is already open."""
    program = _parse_program(program)
    export_format = EXPORT_FORMATS[program]
    if owner := sidecars.find_sidecar_owner(output_path, project.video):
        raise UsageError(
            t"{output_path.name} would be read as a sidecar file of {owner.name}. "
            t"Choose another name with {OptionName('output')}."
        )
    check_output_path(output_path, project.input_paths, overwrite or dry_run)

    full_frame_settings = replace(project.settings, crop=None, keep=(), overlay=())
    sections = [
        section._replace(settings=replace(section.settings, crop=None)) for section in project.settings.sections
    ]
    full_frame_settings = replace(full_frame_settings, sections=tuple(sections))
    composition = analyze_composition(load_composition(replace(project, settings=full_frame_settings)))
    animation = build_animation(composition, export_format.can_fill_edges, export_format.rest_key_count)
    if export_format.select_frame_rate:
        fps = export_format.select_frame_rate(animation.fps)
        animation = resample_keyframes(animation, fps, export_format.rest_key_count)

    notes = [*project.notes, *composition.notes]
    if project.settings.edges != "zoom" and any(keyframe.edge_zoom > 1 for keyframe in animation.keyframes):
        edges = OptionName("edges")
        notes.append(
            Diagnostic(t"The keyframes zoom in to hide the edges, as {edges} zoom does. {edges} black avoids that.")
        )
    warnings = list(composition.warnings)
    if export_format.list_warnings:
        warnings += export_format.list_warnings(animation)
    if output_path.suffix.lower() != export_format.suffix:
        warnings.append(f"{program} expects the name to end in {export_format.suffix}, not {output_path.suffix}.")
    if composition.source.images:
        warnings.append(f"The input consists of images. After the import, link the clip to them in {program}.")
    framing = [name for name in ("keep", "crop", "overlay") if getattr(project.settings, name)]
    if omitted := [*list_unsupported_effects(composition, export_format.can_fill_edges), *framing]:
        message = f"Keyframes cannot represent: {', '.join(omitted)}."
        warnings.append(Diagnostic(message, hint="'shakefx apply' renders them.", code="effects_not_exported"))

    if not dry_run:
        data = export_format.serialize(animation).encode(errors="replace")
        write_bytes_atomically(output_path, data, project.input_paths, overwrite)
    return Export(
        output=output_path,
        program=program,
        keys=len(animation.keyframes),
        how_to_import=export_format.how_to_import,
        written=not dry_run,
        notes=notes,
        warnings=warnings,
    )


def _parse_program(text: str) -> str:
    program = text.strip().lower()
    if program not in EXPORT_FORMATS:
        suggestion = suggest_choice(text, EXPORT_FORMATS)
        raise UsageError(t"{OptionName('for')}: {quote_user_text(text)} is not a supported program. {suggestion}")
    return program
