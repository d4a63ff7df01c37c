"""Add to a finished MP4 or MOV file what FFmpeg's muxer cannot write: data tracks, and Dolby Vision's box in MOV.

The `moov` box precedes the media data, so it must not grow. The muxer reserves the space as padding in the name of the
video track's handler, which is removed here.
"""

import copy
import io
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from shakefx.media.containers import MOVIE_TIMESCALE, build_read_error
from shakefx.media.dolby_vision import DolbyVisionConfig
from shakefx.media.mp4_boxes import BOX_HEADER, Box, read_moov
from shakefx.media.read.source import SourceMedia

_PADDING_CHARACTER = "\x1f"
_HANDLER_NAME_OFFSET = 24
_TABLE_OFFSET = 8  # the entries of a table box follow its version, flags and entry count
_SAMPLE_SIZES_OFFSET = 12  # in `stsz`, which also has a uniform sample size
_SAMPLE_FORMAT = slice(12, 16)  # of the first entry in `stsd`
_LARGE_HEADER = struct.Struct(">I4sQ")
_STBL = "mdia/minf/stbl"
_MALFORMED_BOX_ERRORS = (ValueError, IndexError, ZeroDivisionError, OverflowError, struct.error)


class DataTrack(NamedTuple):
    """A timed metadata track of the source, such as a camera's telemetry."""

    trak: Box  # with 64-bit chunk offsets, and durations in the output's movie timescale
    chunks: Sequence[range]  # byte offsets in the source


@dataclass(frozen=True)
class Mp4Additions:
    """The boxes to add to one output."""

    data_tracks: Sequence[DataTrack]
    dolby_vision: DolbyVisionConfig | None

    def get_padding(self) -> str:
        """Return the text to append to the video track's handler name. It is empty if there is nothing to add."""
        boxes = [track.trak for track in self.data_tracks]
        if self.dolby_vision:
            boxes.append(_build_config_box(self.dolby_vision))
        total_size = sum(len(box.serialize()) for box in boxes)
        return _PADDING_CHARACTER * (total_size + BOX_HEADER.size) if boxes else ""

    def write_boxes(
        self, source_path: Path, output_path: Path, trak_indices: Mapping[int, int], video_trak_index: int
    ) -> None:
        """Edit the output in place. `trak_indices` maps the source's track IDs to the output's `trak` indices."""
        padding = self.get_padding()
        if not padding:
            return
        with output_path.open("r+b") as file:
            moov, moov_range = read_moov(file)
            traks = moov.find_all("trak")
            output_id_by_source_id = {
                source_id: _get_field_after_dates(traks[index].find("tkhd"))
                for source_id, index in trak_indices.items()
            }
            for hdlr in moov.find_all("trak/mdia/hdlr"):  # a timecode track takes the video track's name
                if hdlr.payload.removesuffix(b"\0").endswith(padding.encode()):
                    _remove_padding(hdlr, len(padding))
            if self.dolby_vision:
                stsd = traks[video_trak_index].find(f"{_STBL}/stsd")
                _extend_sample_entry(stsd, _build_config_box(self.dolby_vision))
            for track in self.data_tracks:
                trak = copy.deepcopy(track.trak)
                chunk_offsets = _append_chunks(source_path, track.chunks, file)
                trak.find(f"{_STBL}/co64").payload = _pack_offsets(chunk_offsets)
                _add_trak(moov, trak, output_id_by_source_id)
            free_size = len(moov_range) - len(moov.serialize())
            moov.children.append(Box(b"free", bytes(free_size)))
            file.seek(moov_range.start - BOX_HEADER.size)
            file.write(moov.serialize())


def read_data_tracks(source: SourceMedia) -> dict[int, DataTrack]:
    """Return the data tracks that can be copied, by stream index. The muxer writes timecode and chapters itself."""
    stream_indices = [stream.stream_index for stream in source.other_streams if stream.media_type == "data"]
    if not stream_indices or source.demuxer != "mov" or source.is_truncated:
        return {}
    with source.open_video() as container:
        stream_index_by_id = {container.streams[index].id: index for index in stream_indices}
    try:
        with source.path.open("rb") as file:
            moov, _ = read_moov(file)
            file_size = file.seek(0, io.SEEK_END)
        if moov.find_all("mvex"):  # the samples of a fragmented file are not listed in its moov box
            return {}
        chapter_ids = {track_id for box in moov.find_all("trak/tref/chap") for track_id in _unpack_ids(box)}
        timescale_ratio = Fraction(MOVIE_TIMESCALE, _get_field_after_dates(moov.find("mvhd")))
        tracks = {}
        for trak in moov.find_all("trak"):
            track_id = _get_field_after_dates(trak.find("tkhd"))
            is_timecode = trak.find(f"{_STBL}/stsd").payload[_SAMPLE_FORMAT] == b"tmcd"
            if track_id in stream_index_by_id and track_id not in chapter_ids and not is_timecode:
                tracks[stream_index_by_id[track_id]] = _build_data_track(trak, timescale_ratio, file_size)
    except OSError as error:
        raise build_read_error(source.path, error) from None
    except _MALFORMED_BOX_ERRORS:  # the caller warns of each track that is not kept
        return {}
    return tracks


def _build_data_track(trak: Box, timescale_ratio: Fraction, file_size: int) -> DataTrack:
    stbl = trak.find(_STBL)
    offset_box = (stbl.find_all("co64") or stbl.find_all("stco"))[0]
    chunk_count = _get_entry_count(offset_box)
    offset_dtype = ">u8" if offset_box.type == b"co64" else ">u4"
    offsets = np.frombuffer(offset_box.payload, offset_dtype, chunk_count, _TABLE_OFFSET).tolist()
    sizes = _get_chunk_sizes(stbl, chunk_count)
    chunks = [range(offset, offset + size) for offset, size in zip(offsets, sizes, strict=True)]
    if sum(sizes) > file_size or any(chunk.stop > file_size for chunk in chunks):
        raise ValueError(f"a chunk ends after the file's {file_size} bytes")
    offset_box.type = b"co64"
    offset_box.payload = _pack_offsets(offsets)
    _rescale_durations(trak, timescale_ratio)
    return DataTrack(trak, chunks)


def _get_chunk_sizes(stbl: Box, chunk_count: int) -> list[int]:
    """Return the size in bytes of each chunk."""
    stsc = stbl.find("stsc")
    # Each row is a run of chunks: first_chunk (from 1), samples_per_chunk, sample_description_index.
    runs = np.frombuffer(stsc.payload, ">u4", 3 * _get_entry_count(stsc), _TABLE_OFFSET).reshape(-1, 3).astype(np.int64)
    run_indices = np.searchsorted(runs[:, 0], np.arange(1, chunk_count + 1), "right") - 1
    sample_counts = runs[run_indices, 1]
    stsz = stbl.find("stsz").payload
    uniform_size, sample_count = struct.unpack_from(">II", stsz, 4)
    if uniform_size:
        return [chunk_sample_count * uniform_size for chunk_sample_count in sample_counts.tolist()]
    sample_sizes = np.frombuffer(stsz, ">u4", sample_count, _SAMPLE_SIZES_OFFSET)
    sample_ends = np.cumulative_sum(sample_sizes, dtype=np.int64, include_initial=True)
    chunk_ends = sample_ends[np.cumulative_sum(sample_counts, include_initial=True)]
    return [int(size) for size in np.diff(chunk_ends)]


def _rescale_durations(trak: Box, timescale_ratio: Fraction) -> None:
    """Multiply the durations that count in the movie's timescale: the track's, and each edit's."""
    tkhd = trak.find("tkhd")
    duration_offset = 28 if _has_64_bit_times(tkhd) else 20
    _rescale_field(tkhd, duration_offset, timescale_ratio)
    for elst in trak.find_all("edts/elst"):
        entry_size = 20 if _has_64_bit_times(elst) else 12
        for offset in range(_TABLE_OFFSET, len(elst.payload), entry_size):
            _rescale_field(elst, offset, timescale_ratio)


def _rescale_field(box: Box, offset: int, timescale_ratio: Fraction) -> None:
    size = 8 if _has_64_bit_times(box) else 4
    value = round(int.from_bytes(box.payload[offset : offset + size]) * timescale_ratio)
    _replace_bytes(box, offset, min(value, 256**size - 1).to_bytes(size))


def _append_chunks(source_path: Path, chunks: Sequence[range], file: BinaryIO) -> list[int]:
    """Copy `chunks` into a new `mdat` box at the end of `file`, and return their offsets there."""
    file.seek(0, io.SEEK_END)
    file.write(_LARGE_HEADER.pack(1, b"mdat", _LARGE_HEADER.size + sum(len(chunk) for chunk in chunks)))
    offsets = []
    for data in _read_chunks(source_path, chunks):
        offsets.append(file.tell())
        file.write(data)
    return offsets


def _read_chunks(path: Path, chunks: Sequence[range]) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            for chunk in chunks:
                file.seek(chunk.start)
                yield file.read(len(chunk))
    except OSError as error:
        raise build_read_error(path, error) from None


def _add_trak(moov: Box, trak: Box, output_id_by_source_id: Mapping[int, int]) -> None:
    """Give `trak` the next track ID, point its references at the output's tracks, and add it after them."""
    last_trak = moov.find_all("trak")[-1]
    track_id = _get_field_after_dates(last_trak.find("tkhd")) + 1
    tkhd = trak.find("tkhd")
    _replace_bytes(tkhd, _get_offset_after_dates(tkhd), track_id.to_bytes(4))
    mvhd = moov.find("mvhd")
    _replace_bytes(mvhd, len(mvhd.payload) - 4, (track_id + 1).to_bytes(4))  # next_track_ID
    for tref in trak.find_all("tref"):
        for reference in tref.children:
            output_ids = [
                output_id_by_source_id[source_id]
                for source_id in _unpack_ids(reference)
                if source_id in output_id_by_source_id
            ]
            reference.payload = b"".join(output_id.to_bytes(4) for output_id in output_ids)
    moov.children.insert(moov.children.index(last_trak) + 1, trak)


def _remove_padding(hdlr: Box, padding_size: int) -> None:
    name = hdlr.payload[_HANDLER_NAME_OFFSET:]
    if name.endswith(b"\0"):
        name = name[: -padding_size - 1] + b"\0"
    else:  # MOV stores a Pascal string
        text = name[1:-padding_size]
        name = bytes([min(len(text), 255)]) + text
    hdlr.payload = hdlr.payload[:_HANDLER_NAME_OFFSET] + name


def _build_config_box(config: DolbyVisionConfig) -> Box:
    return Box(config.box_type, config.build_record())


def _extend_sample_entry(stsd: Box, child: Box) -> None:
    """Append `child` to the only sample entry of `stsd`, and update the entry's size."""
    stsd.payload += child.serialize()
    _replace_bytes(stsd, _TABLE_OFFSET, (len(stsd.payload) - _TABLE_OFFSET).to_bytes(4))


def _has_64_bit_times(box: Box) -> bool:
    version = box.payload[0]
    return version != 0


def _get_entry_count(table: Box) -> int:
    return int.from_bytes(table.payload[4:_TABLE_OFFSET])


def _get_offset_after_dates(header: Box) -> int:
    return 20 if _has_64_bit_times(header) else 12


def _get_field_after_dates(header: Box) -> int:
    """Return the timescale of an `mvhd` box, or the track ID of a `tkhd` box."""
    offset = _get_offset_after_dates(header)
    return int.from_bytes(header.payload[offset : offset + 4])


def _replace_bytes(box: Box, offset: int, data: bytes) -> None:
    box.payload = box.payload[:offset] + data + box.payload[offset + len(data) :]


def _unpack_ids(reference: Box) -> list[int]:
    return [track_id for (track_id,) in struct.iter_unpack(">I", reference.payload)]


def _pack_offsets(offsets: Sequence[int]) -> bytes:
    return struct.pack(f">II{len(offsets)}Q", 0, len(offsets), *offsets)
