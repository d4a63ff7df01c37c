"""Read the user's files with a size limit, and detect the encoding of their text."""

import codecs
import locale
import re
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from shakefx.errors import ShakefxError

_MAX_FILE_BYTES = 50_000_000
_BOM = "\N{ZERO WIDTH NO-BREAK SPACE}"
_ZERO_WIDTH_CHARACTERS = "\N{ZERO WIDTH SPACE}" + _BOM
_END_OF_FILE_PADDING = "\0\x1a"  # NUL, and the DOS end-of-file character


class TextCodec(NamedTuple):
    """How a file's text is encoded, so that an edited text can be saved in the same way."""

    encoding: str
    bom: bytes = b""

    def encode(self, text: str) -> bytes:
        """Encode `text`, or fall back to UTF-8 if this codec lacks one of its characters.

        The fallback has a byte order mark, without which Excel does not read UTF-8.
        """
        with suppress(UnicodeEncodeError):
            return self.bom + text.encode(self.encoding)
        return text.encode("utf-8-sig", errors="replace")


class DecodedText(NamedTuple):
    text: str  # without the byte order mark
    codec: TextCodec


_BOM_CODECS = (
    TextCodec("utf_8", codecs.BOM_UTF8),
    TextCodec("utf_16_le", codecs.BOM_UTF16_LE),
    TextCodec("utf_16_be", codecs.BOM_UTF16_BE),
)


def read_limited_stream(stream: BinaryIO, file_name: str) -> bytes:
    data = stream.read(_MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise ShakefxError(
            f"{file_name} exceeds the size limit of {_MAX_FILE_BYTES // 1_000_000} MB. Split it into smaller files."
        )
    return data


def read_limited_file(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return read_limited_stream(stream, str(path))
    except OSError as error:
        raise ShakefxError(f"Cannot read {path}: {error.strerror}.") from None


def read_text_file(path: Path) -> str:
    return decode_text(read_limited_file(path), str(path)).text


def decode_text(data: bytes, file_name: str, encoding: str | None = None) -> DecodedText:
    """Decode `data`, and detect its encoding unless `encoding` is given."""
    encoding = encoding or _detect_encoding(data, file_name)
    for codec in _BOM_CODECS:
        if data.startswith(codec.bom) and codec.encoding.startswith(encoding):
            return DecodedText(data.removeprefix(codec.bom).decode(codec.encoding), codec)
    text = data.decode(encoding)
    # ASCII text is no evidence for `encoding`, so a non-ASCII edit of it must take the fallback of TextCodec.encode.
    return DecodedText(text, TextCodec("ascii" if text.isascii() else encoding))


def normalize_text(text: str) -> str:
    """Convert all line endings to LF, and remove repeated byte order marks and end-of-file padding."""
    return re.sub(r"\r\r?\n?", "\n", text).lstrip(_BOM).rstrip(_END_OF_FILE_PADDING)


def strip_invisible(text: str) -> str:
    """Strip whitespace, then zero-width spaces and the byte order marks that concatenating files leaves."""
    return text.strip().strip(_ZERO_WIDTH_CHARACTERS)


def _detect_encoding(data: bytes, file_name: str) -> str:
    import charset_normalizer

    # With all encodings allowed, short Windows files are detected as Big5. Excel saves CSV in the system's code page.
    encodings = ["utf_8", "utf_16", "cp1252", locale.getencoding()]
    best_match = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=1.0).best()
    if best_match is None:
        raise ShakefxError(f"{file_name} is not a text file. Save it as UTF-8 text.")
    return best_match.encoding
