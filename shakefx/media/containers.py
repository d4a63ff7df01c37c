"""Describe the container formats that can be written, and open files with FFmpeg restricted to the named file."""

import io
import re
import stat
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
from av.container import InputContainer, OutputContainer

from shakefx.diagnostics import OptionName
from shakefx.errors import ShakefxError, UsageError
from shakefx.fileio.suffixes import READABLE_VIDEO_SUFFIXES
from shakefx.formatting import format_time, quote_user_text

# Of MP4 and MOV. Track start times are rounded to it, and FFmpeg's default of 1,000 would desynchronize them.
MOVIE_TIMESCALE = 90_000

# Playlist demuxers are excluded, because they make FFmpeg open other files.
_ALLOWED_DEMUXERS = (
    "mov,matroska,mpegts,mpeg,avi,flv,asf,ogg,mxf,gif,nut,ivf,yuv4mpegpipe,dv,wav,mp3,flac,aiff,aac,w64,caf"
)


@dataclass(frozen=True)
class ContainerFormat:
    """An output format. Each `_pattern` is a regular expression for the codec names that players accept in it."""

    muxer: str
    video_pattern: str
    audio_pattern: str
    subtitle_pattern: str = ""
    data_pattern: str = ""
    playable_video_pattern: str = ".*"  # the subset of `video_pattern` that is written without an explicit encoder
    audio_encoder: str = "aac"  # for audio that must be transcoded

    @property
    def is_mp4(self) -> bool:
        """Whether it is MP4 or MOV, which share a muxer."""
        return self.muxer in ("mp4", "mov")

    @property
    def demuxer(self) -> str:
        return {"mp4": "mov", "webm": "matroska"}.get(self.muxer, self.muxer)

    def supports_codec(self, media_type: str, codec: str) -> bool:
        """Return whether players accept `codec` in this format, and FFmpeg can mux it."""
        patterns = {
            "video": self.video_pattern,
            "audio": self.audio_pattern,
            "subtitle": self.subtitle_pattern,
            "data": self.data_pattern,
        }
        return bool(codec and re.fullmatch(patterns.get(media_type, ""), codec)) and _can_mux(self.muxer, codec)

    def is_playable_video_codec(self, codec: str) -> bool:
        """Return whether `codec` is supported, and also widely playable, in this format."""
        return self.supports_codec("video", codec) and bool(re.fullmatch(self.playable_video_pattern, codec))


@cache
def _can_mux(muxer: str, codec: str) -> bool:
    with av.open(io.BytesIO(), "w", format=muxer) as output:
        # The MPEG-TS muxer does not declare its codecs.
        return muxer == "mpegts" or av.Codec(codec, "r").name in output.supported_codecs


_MP4 = ContainerFormat(
    muxer="mp4",
    video_pattern="h264|hevc|av1|vp9|mpeg4|mpeg2video|mjpeg",
    audio_pattern="aac|mp3|e?ac3|alac|flac|opus",
    subtitle_pattern="mov_text",
    playable_video_pattern="h264|hevc|av1|vp9",  # browsers do not decode the others
)
_MPEG_TS = ContainerFormat(
    muxer="mpegts",
    video_pattern="h264|hevc|mpeg2video",
    audio_pattern="aac.*|mp[23]|e?ac3|opus|dts",
    subtitle_pattern="dvb_.*",
    data_pattern="klv|timed_id3",
)
CONTAINER_FORMATS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": ContainerFormat(
        muxer="mov",
        video_pattern="(?!vp[89]|av1|ffv1|gif|theora|wmv).*",
        audio_pattern="aac|mp3|e?ac3|alac|pcm_[sfu].*",
        subtitle_pattern="mov_text",
    ),
    ".mkv": ContainerFormat(
        muxer="matroska",
        video_pattern="(?!gif|rawvideo).*",
        audio_pattern="(?!pcm_bluray|pcm_dvd).*",
        subtitle_pattern="(?!mov_text|eia_608).*",
    ),
    ".webm": ContainerFormat(
        muxer="webm",
        video_pattern="vp[89]|av1",
        audio_pattern="opus|vorbis",
        subtitle_pattern="webvtt",
        audio_encoder="libopus",
    ),
    ".avi": ContainerFormat(
        muxer="avi",
        video_pattern="(?!hevc|av1|gif|qtrle).*",
        audio_pattern="mp[23]|ac3|pcm_.*le|pcm_u8",
        audio_encoder="libmp3lame",
    ),
    ".flv": ContainerFormat(muxer="flv", video_pattern="h264", audio_pattern="aac|mp3"),
    ".ts": _MPEG_TS,
    ".mts": _MPEG_TS,
    ".m2ts": _MPEG_TS,
}


def get_container_format(output_path: Path, *other_suffixes: str) -> ContainerFormat:
    """Return the format for the suffix of `output_path`, or raise a UsageError that also lists `other_suffixes`."""
    suffix = output_path.suffix.lower()
    if suffix not in CONTAINER_FORMATS:
        suffixes = ", ".join([*CONTAINER_FORMATS, *other_suffixes])
        raise UsageError(
            f"Cannot write {quote_user_text(output_path.name)}: unsupported file extension. Use one of: {suffixes}."
        )
    return CONTAINER_FORMATS[suffix]


def open_input(path: Path, skip_stream_probing: bool = False) -> InputContainer:
    """Open `path` for demuxing.

    Unless `skip_stream_probing` is set, FFmpeg decodes a frame of each stream to find what the header omits.
    """
    options = {"format_whitelist": _ALLOWED_DEMUXERS, "protocol_whitelist": "file"}
    if skip_stream_probing:
        options |= {"codec_whitelist": "none", "probesize": "32"}
    try:
        _check_file(path)
        return av.open(f"file:{path.absolute()}", container_options=options)
    except OSError as error:
        raise build_read_error(path, error) from None
    except av.FFmpegError:
        if path.suffix.lower() not in READABLE_VIDEO_SUFFIXES:
            raise ShakefxError(
                f"{path} is not a video.", hint=t"Pass an event file with {OptionName('events')}."
            ) from None
        raise ShakefxError(
            f"{path} is not a video, or was truncated before its index was written. "
            "Copy or export it again, or repair an unfinished recording with untrunc."
        ) from None


def open_placeholder_input() -> InputContainer:
    """Open a container with one video stream and no metadata, which stands for that of images when muxing."""
    return av.open(io.BytesIO(b"YUV4MPEG2 W2 H2 F1:1 Cmono\nFRAME\n\0\0\0\0"), "r", format="yuv4mpegpipe")


def _check_file(path: Path) -> None:
    try:
        status = path.stat()
    except FileNotFoundError, NotADirectoryError, ValueError:  # ValueError: a name with a null character
        raise ShakefxError(f"There is no file {path}.") from None
    if not stat.S_ISREG(status.st_mode):
        raise ShakefxError(f"{path} is not a file.")
    if not status.st_size:
        raise ShakefxError(f"{path} is empty.")


def open_output(path: Path, muxer: str, options: dict[str, str] | None = None) -> OutputContainer:
    return av.open(f"file:{path.absolute()}", "w", format=muxer, container_options=options)


def get_demuxer_name(container: InputContainer) -> str:
    """Return the first of the demuxer's names, such as "mov" for "mov,mp4,m4a"."""
    return container.format.name.partition(",")[0]


def discard_other_streams(container: InputContainer, *stream_indices: int) -> None:
    """Make the demuxer skip the packets of all streams but `stream_indices`."""
    for stream in container.streams:
        if stream.index not in stream_indices:
            stream.discard = av.stream.Discard.all


def build_read_error(path: Path, error: OSError) -> ShakefxError:
    return ShakefxError(f"Cannot read {path}: {(error.strerror or str(error)).lower()}.")


def build_corrupt_input_error(path: Path, seconds: float, problem: str = "is damaged") -> ShakefxError:
    """Return the error "`path` `problem` at `seconds`", in which `seconds` counts from the first frame."""
    return ShakefxError(
        f"{path} {problem} at {format_time(max(seconds, 0))}. Copy or export it again.",
        hint="To recover the readable part, run: ffmpeg -i VIDEO -c:v libx264 -crf 16 repaired.mp4",
    )
