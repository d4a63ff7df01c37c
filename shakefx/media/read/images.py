"""Decode the files of an image sequence or a still image to planar RGB, on several threads."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import av
from av.video.reformatter import Interpolation

from shakefx.concurrency import get_cpu_count, run_in_order
from shakefx.errors import ShakefxError
from shakefx.fileio.suffixes import IMAGE_CODEC_BY_SUFFIX
from shakefx.media import exr, hdr, pixel_formats
from shakefx.media.containers import build_read_error
from shakefx.media.read.packet_table import create_packet

_HEADER_BYTES = 32_768
_MAX_FILE_BYTES = 1_500_000_000
_MAX_PIXEL_COUNT = 16384**2  # so that a damaged header allocates no more
_PNG_SIGNATURE = b"\x89PNG"
_PNG_PREFIX_BYTES = 33  # the signature and the IHDR chunk
_SIGNATURES = {_PNG_SIGNATURE: "png", b"\xff\xd8": "mjpeg", b"II*": "tiff", b"MM\0*": "tiff", b"v/1\x01": "exr"}


class ImageHeader(NamedTuple):
    size: tuple[int, int]
    pixel_format: str


@dataclass(frozen=True, eq=False)
class ImageSource:
    """The files from which a source's frames are decoded.

    Attributes:
        paths: One for each frame, or a single one for a still image.
        first_number: The number in the first file's name.
        planar_format: The format of the decoded frames.
        file_format: The pixel format in which the first file is stored.
        keeps_highlights: Whether linear values above 1 are kept, by encoding them as PQ.
        is_transparent: Whether a sample of the frames has any pixel that is not opaque.
        has_transparent_border: Whether they show a cut-out, such as a logo.
        has_icc_profile: Whether the first file embeds one.
    """

    paths: Sequence[Path]
    first_number: int
    planar_format: str
    file_format: str
    keeps_highlights: bool
    is_transparent: bool = False
    has_transparent_border: bool = False
    has_icc_profile: bool = False

    @property
    def codec(self) -> str:
        return IMAGE_CODEC_BY_SUFFIX[self.paths[0].suffix.lower()]

    def get_path(self, source_index: int) -> Path:
        return self.paths[min(source_index, len(self.paths) - 1)]

    def decode_frames(self, source_indices: Sequence[int], thread_count: int) -> Generator[av.VideoFrame]:
        if len(self.paths) == 1:
            still = self.decode_frame(0)
            return (pixel_formats.copy_frame(still) for _ in source_indices)
        jobs = (partial(self.decode_frame, source_index) for source_index in source_indices)
        return run_in_order(jobs, thread_count or get_cpu_count())

    def decode_frame(self, source_index: int) -> av.VideoFrame:
        frame = decode_image(self.get_path(source_index))
        if self.codec == "exr":
            frame = exr.to_integer_frame(frame, self.keeps_highlights)
        frame.color_trc = pixel_formats.UNTAGGED
        frame.color_primaries = pixel_formats.UNTAGGED
        frame = frame.reformat(
            format=self.planar_format,
            src_color_range=pixel_formats.FULL_RANGE,
            dst_color_range=pixel_formats.FULL_RANGE,
            interpolation=Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT,
            threads=1,
        )
        pixel_formats.set_color_tags(frame, pixel_formats.SRGB_COLOR_TAGS)
        if self.keeps_highlights:
            frame.color_trc = hdr.PQ
        return frame


def decode_image(path: Path) -> av.VideoFrame:
    """Return the image in its own pixel format."""
    data = _read_file(path, _MAX_FILE_BYTES)
    with suppress(av.InvalidDataError, av.PatchWelcomeError, av.ArgumentError, av.UndefinedError):
        for frame in _create_decoder(path, data).decode(create_packet(data, True)):
            return frame
    raise _build_image_error(path)


def read_image_headers(paths: Iterable[Path]) -> Iterator[ImageHeader]:
    """Yield the header of each file. FFmpeg takes milliseconds for a PNG, so it reads only each distinct IHDR chunk."""
    headers_by_prefix: dict[bytes, ImageHeader] = {}
    for path in paths:
        prefix = _read_file(path, _PNG_PREFIX_BYTES)
        header = headers_by_prefix.get(prefix) or _read_image_header(path)
        if prefix.startswith(_PNG_SIGNATURE):
            headers_by_prefix[prefix] = header
        yield header


def _read_image_header(path: Path) -> ImageHeader:
    """Read as little of the file as its format allows."""
    for byte_count in (_HEADER_BYTES, _MAX_FILE_BYTES):
        data = _read_file(path, byte_count)
        decoder = _create_decoder(path, data)
        decoder.skip_frame = "ALL"
        with suppress(av.FFmpegError):
            decoder.decode(create_packet(data, True))
        if decoder.width and decoder.pix_fmt:
            return ImageHeader((decoder.width, decoder.height), decoder.pix_fmt)
    raise _build_image_error(path)


def _create_decoder(path: Path, data: bytes) -> av.VideoCodecContext:
    """Choose by the content, because a downloaded image often has the suffix of another format."""
    for signature, codec in _SIGNATURES.items():
        if data.startswith(signature) and (codec == "exr") == (path.suffix.lower() == ".exr"):
            decoder = av.Codec(codec, "r").create("video")
            decoder.thread_count = 1
            error_detection = "explode" if codec == "mjpeg" else "crccheck"  # JPEG's decoder would hide a truncation.
            decoder.options = {"max_pixels": str(_MAX_PIXEL_COUNT), "err_detect": error_detection}
            return decoder
    raise _build_image_error(path)


def _read_file(path: Path, max_byte_count: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(min(max_byte_count, path.stat().st_size))
    except OSError as error:
        raise build_read_error(path, error) from None


def _build_image_error(path: Path) -> ShakefxError:
    return ShakefxError(f"{path} is damaged, or is not a PNG, JPEG, TIFF or EXR image. Save or render it again.")
