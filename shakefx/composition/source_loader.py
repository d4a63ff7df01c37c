"""Probe a project's input, which is a video, an image sequence or a still image, and attach its soundtrack."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from shakefx.diagnostics import Diagnostic, OptionName
from shakefx.errors import ShakefxError, UsageError
from shakefx.fileio.image_files import get_sequence_directory, is_image_input, list_image_files
from shakefx.media.read.image_probe import probe_images
from shakefx.media.read.probe import probe_media
from shakefx.media.read.soundtrack import attach_soundtrack
from shakefx.media.read.source import SourceMedia
from shakefx.project import sidecars
from shakefx.project.project import Project, override_settings

_STILL_FPS = Fraction(60)
# A cut-out has no edge to hide, and its empty border is not a letterbox.
_CUT_OUT_SETTINGS = {"area": "full", "edges": "black"}
_FPS_OPTION = OptionName("input-fps")
_DURATION_OPTION = OptionName("duration")


def load_source(project: Project, keeps_highlights: bool = False) -> SourceMedia:
    """Probe `project.video`. `keeps_highlights` is for an EXR output, and is described in ImageSource."""
    is_images = is_image_input(project.video)
    source = _probe_image_input(project, keeps_highlights) if is_images else probe_media(project.video)
    source = replace(source, notes=[*source.notes, *_describe_unused_options(project, source)])
    if soundtrack := project.input_options.soundtrack:
        return attach_soundtrack(source, Path(soundtrack))
    wav_paths = sidecars.list_sequence_audio_files(project.video)
    if len(wav_paths) == 1:
        source = attach_soundtrack(source, wav_paths[0])
        return replace(source, notes=[*source.notes, f"Using {wav_paths[0]} as the soundtrack."])
    if wav_paths:
        names = " and ".join(path.name for path in wav_paths)
        warning = Diagnostic(
            t"{names} are all beside the images, so none is used. Choose with {OptionName('soundtrack')}."
        )
        return replace(source, warnings=[*source.warnings, warning])
    return source


def adapt_to_source(project: Project, source: SourceMedia) -> Project:
    """Return `project` with the defaults for a logo, if its source is one. Settings that the user gave still apply."""
    if not (source.images and source.images.has_transparent_border):
        return project
    overrides = project.settings.overrides
    explicit_names = {*overrides.options, *project.sidecar_preset.values}
    defaults = {name: value for name, value in _CUT_OUT_SETTINGS.items() if name not in explicit_names}
    return override_settings(project, None, defaults)


def _describe_unused_options(project: Project, source: SourceMedia) -> list[str]:
    options = project.input_options
    notes: list[str] = []
    if options.input_fps and not source.images:
        notes.append(Diagnostic(t"{_FPS_OPTION} applies only to images, so the video keeps its frame rate."))
    if options.duration and (get_sequence_directory(project.video) or not source.images):
        notes.append(Diagnostic(t"{_DURATION_OPTION} applies only to a still image. To trim, use {OptionName('to')}."))
    return notes


def _probe_image_input(project: Project, keeps_highlights: bool) -> SourceMedia:
    path = project.video
    options = project.input_options
    files = list_image_files(path)
    if get_sequence_directory(path):
        if not options.input_fps:
            raise UsageError(t"{path} is an image sequence, which has no frame rate. Give {_FPS_OPTION}, such as 60.")
        return probe_images(path, files, Fraction(options.input_fps), len(files), keeps_highlights)
    if not path.is_file():
        raise ShakefxError(f"There is no file {path}.")
    if not options.duration:
        raise UsageError(
            t"{path} is a still image. Give {_DURATION_OPTION} in seconds.",
            hint="For an image sequence, give its directory, or a pattern such as frame%05d.png.",
        )
    fps = Fraction(options.input_fps or _STILL_FPS)
    return probe_images(path, files, fps, max(round(float(options.duration) * fps), 1), keeps_highlights)


def choose_default_output_path(project: Project, source: SourceMedia) -> Path:
    """Return clip.shaken.mov for clip.mov, unless a profile needs an MP4, or transparent images need a MOV."""
    path = sidecars.get_default_output_path(project.video)
    if project.output_options.profile:
        return path.with_suffix(".mp4")
    return path.with_suffix(".mov") if source.images and source.images.is_transparent else path
