"""Find a file's incomplete packets, and tell the end of an unfinished recording from damage."""

import zlib
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from shakefx.errors import ShakefxError
from shakefx.formatting import format_time
from shakefx.media.containers import build_corrupt_input_error, discard_other_streams, get_demuxer_name, open_input
from shakefx.media.read import file_structure
from shakefx.media.read.discontinuities import DemuxedStream
from shakefx.media.read.packet_table import iter_positioned_packets

_MAX_FRAMING_SIZE = 256  # more bytes than any container puts between two packets
_MAX_DURATION_ERROR_SECONDS = 0.15
_CORRUPT_FLAG_LEAD = 3  # FFmpeg flags a continuity error on a PES packet up to this many before it
_TIMESTAMP_TOLERANCE_SECONDS = 0.002
_MAX_AVI_LENGTH_ERROR_FRAMES = 1.5
_DECODER_PADDING = bytes(64)  # AV_INPUT_BUFFER_PADDING_SIZE
_TRAILING_GARBAGE = bytes(8) + bytes(range(255, 127, -1))
_JOIN_HINT = "To do so, run: ffmpeg -f concat -i LIST -c:v libx264 -crf 16 joined.mp4"


class IntegrityChecker:
    """Checks the packet tables of one file. `check_file` sets the attributes.

    Attributes:
        is_incomplete: By stream index, a flag for each row of its packet table.
        is_truncated: Whether the file ends before the recording did.
        warnings: Messages about defects that do not prevent rendering.
    """

    def __init__(
        self, path: Path, container: InputContainer, video: av.VideoStream, streams: Mapping[int, DemuxedStream]
    ) -> None:
        self._path = path
        self._container = container
        self._demuxer = get_demuxer_name(container)
        self._video_stream = video
        self._video = streams[video.index]
        self._streams = streams
        self.is_incomplete = {index: np.zeros(len(stream.table), bool) for index, stream in streams.items()}
        self.is_truncated = False
        self.warnings: list[str] = []

    def check_file(self, discontinuities: Sequence[int], has_demuxer_failed: bool) -> None:
        """Raise ShakefxError on damage. `discontinuities` are the video rows at which a joined part starts."""
        file_size = self._path.stat().st_size
        if has_demuxer_failed and not self._has_index_past_end(file_size):
            raise build_corrupt_input_error(self._path, self._get_seconds_at(file_size))
        self._check_joins(discontinuities)
        if self._demuxer == "mpegts":
            self._check_transport_stream(discontinuities)
        else:
            self._check_corrupt_packets()
            self._check_skipped_bytes()
            self.is_truncated |= self._is_shorter_than_declared()
        if self.is_truncated and not self._is_crash_safe():
            raise build_corrupt_input_error(self._path, self._get_seconds_at(file_size), "is cut off")

    def _check_joins(self, discontinuities: Sequence[int]) -> None:
        tables = [stream.table for stream in self._streams.values()]
        read_end = max(int((table["position"] + table["size"]).max()) for table in tables)
        if file_structure.has_unread_part(self._path, self._demuxer, read_end):
            raise ShakefxError(
                f"{self._path} has another file appended at {format_time(self._get_seconds_at(read_end))}, which its "
                "container does not allow. Join the parts by re-encoding them.",
                hint=_JOIN_HINT,
            )
        if self._demuxer != "matroska":
            return
        extradata = self._video_stream.codec_context.extradata or b""
        for position in self._video.table["position"][list(discontinuities)].tolist():
            if file_structure.has_other_matroska_header(self._path, position, extradata):
                raise ShakefxError(
                    f"{self._path} has a part with other codec parameters appended at "
                    f"{format_time(self._get_seconds_at(position))}. Join the parts by re-encoding them.",
                    hint=_JOIN_HINT,
                )

    def _check_corrupt_packets(self) -> None:
        """Accept packets that the demuxer flags as corrupt only at the end of the file."""
        tables = {index: stream.table for index, stream in self._streams.items()}
        positions = np.concatenate([table["position"][table["is_corrupt"]] for table in tables.values()])
        if not positions.size:
            return
        end_position = int(positions.min())
        for index, table in tables.items():
            if (~table["is_corrupt"] & (table["position"] > end_position)).any():
                raise build_corrupt_input_error(self._path, self._get_seconds_at(end_position))
            self.is_incomplete[index] = table["is_corrupt"].copy()
        self.is_truncated = True

    def _check_skipped_bytes(self) -> None:
        """Find where the Matroska or FLV demuxer skipped data that it could not parse."""
        has_alpha = any(key.lower() == "alpha_mode" for key in self._video_stream.metadata)
        if self._demuxer not in ("matroska", "flv") or has_alpha:  # alpha is stored between the packets
            return
        streams = self._streams.values()
        positions = np.concatenate([stream.table["position"] for stream in streams])
        order = np.argsort(positions, kind="stable")
        positions = positions[order]
        sizes = np.concatenate([stream.table["size"] for stream in streams])[order]
        seconds = np.concatenate([stream.get_seconds() for stream in streams])[order]
        max_end_seconds = np.maximum.accumulate(np.concatenate([stream.get_end_seconds() for stream in streams])[order])
        block_starts = np.searchsorted(positions, positions)  # laced packets share a position
        cumulative_sizes = np.cumsum(sizes, dtype=np.int64)
        read_ends = positions + cumulative_sizes - cumulative_sizes[block_starts] + sizes[block_starts]
        has_byte_gap = (read_ends[:-1] < positions[1:] - _MAX_FRAMING_SIZE) & (positions[:-1] > 0)
        has_time_gap = seconds[1:] > max_end_seconds[:-1] + _TIMESTAMP_TOLERANCE_SECONDS
        if (skip_indices := np.flatnonzero(has_byte_gap & has_time_gap)).size:
            raise build_corrupt_input_error(self._path, self._get_seconds_at(int(positions[skip_indices[0] + 1])))

    def _check_transport_stream(self, discontinuities: Sequence[int]) -> None:
        """Check the end of each part, since a transport stream declares neither its own length nor a frame's."""
        video_table = self._video.table
        join_positions = video_table["position"][list(discontinuities)]
        for index, stream in self._streams.items():
            self._check_continuity(stream, join_positions)
            last_pes = stream.table[stream.table["position"] == stream.table["position"][-1]]
            if stream is not self._video and last_pes["is_corrupt"].any():
                self.is_incomplete[index][-1] = True  # the earlier frames of a truncated PES packet are complete
                self.is_truncated = True
        for start, stop in pairwise([0, *discontinuities, len(video_table)]):
            if not self._is_last_frame_complete(start, stop):
                self.is_incomplete[self._video_stream.index][stop - 1] = True
                self.is_truncated |= stop == len(video_table)

    def _check_continuity(self, stream: DemuxedStream, join_positions: NDArray[np.int64]) -> None:
        """Accept a continuity error just before a keyframe: joining files causes one, and loses nothing."""
        positions = np.append(np.unique(stream.table["position"]), np.iinfo(np.int64).max)
        keyframe_positions = self._video.table["position"][self._video.table["is_keyframe"]]
        for position in np.unique(stream.table["position"][stream.table["is_corrupt"]]).tolist():
            limit_index = np.searchsorted(positions, position) + _CORRUPT_FLAG_LEAD
            limit = positions[min(limit_index, len(positions) - 1)]
            is_at_end = limit == positions[-1]
            is_at_join = ((position < join_positions) & (join_positions <= limit)).any()
            if is_at_end or is_at_join:
                continue
            if not ((position < keyframe_positions) & (keyframe_positions <= limit)).any():
                raise build_corrupt_input_error(self._path, self._get_seconds_at(position))
            if not self.warnings:
                time = format_time(self._get_seconds_at(position))
                self.warnings.append(f"{self._path} has a continuity error at {time}: it was joined, or lost data.")

    def _is_last_frame_complete(self, start: int, stop: int) -> bool:
        """Return whether the last video packet of the rows from `start` to `stop` is complete."""
        table = self._video.table[start:stop]
        last_position = int(table["position"][-1])
        if file_structure.ends_with_stuffing(self._path, last_position):
            return True
        # A leading B-frame of an open GOP cannot be decoded from that GOP's keyframe, which has a later PTS.
        is_entry_point = table["is_keyframe"] & (table["pts"] <= table["pts"][-1])
        first_position = int(table["position"][is_entry_point].max(initial=table["position"][0]))
        with open_input(self._path) as container:
            discard_other_streams(container, self._video_stream.index)
            container.seek(first_position, unsupported_byte_offset=True)
            packets = []
            for packet, position in iter_positioned_packets(container.demux(self._video_stream.index)):
                if position > last_position:
                    break
                packets.append(bytes(packet))
        checksums = self._decode_checksums(packets)
        if checksums is None:
            return False
        if self._video_stream.codec_context.name == "h264":
            return True
        # Other decoders may not report a truncated frame. But appended bytes change the output only if it is truncated.
        padded_packets = [*packets[:-1], b"".join(packets[-1:]) + _TRAILING_GARBAGE]
        return self._decode_checksums(padded_packets) == checksums

    def _decode_checksums(self, packets: Sequence[bytes]) -> list[int] | None:
        """Return the checksum of each decoded frame, or None if the decoder reports an error."""
        decoder = av.Codec(self._video_stream.codec_context.name, "r").create("video")
        decoder.extradata = self._video_stream.codec_context.extradata
        decoder.thread_count = 1  # frame threads hide errors
        checksums = []
        try:
            for data in (*packets, None):
                for frame in decoder.decode(None if data is None else av.Packet(data + _DECODER_PADDING)):
                    if frame.is_corrupt:
                        return None
                    checksums.append(zlib.crc32(frame.to_ndarray(format="gray").tobytes()))
        except av.FFmpegError:
            return None
        return checksums

    def _has_index_past_end(self, file_size: int) -> bool:
        streams = self._container.streams if self._demuxer == "mov" else ()
        return any(entry.pos + entry.size > file_size for stream in streams for entry in stream.index_entries)

    def _is_shorter_than_declared(self) -> bool:
        if self._demuxer == "mov":
            return len(self._video.table) < sum(1 for entry in self._video_stream.index_entries if entry.size)
        end_seconds = max(float(stream.get_end_seconds().max()) for stream in self._streams.values())
        if self._demuxer == "avi":
            declared_seconds = (self._video_stream.frames - _MAX_AVI_LENGTH_ERROR_FRAMES) * float(self._video.time_base)
        elif self._demuxer in ("matroska", "flv"):
            declared_seconds = (self._container.duration or 0) / av.time_base - _MAX_DURATION_ERROR_SECONDS
        else:
            return False
        return end_seconds < declared_seconds and not file_structure.is_finalized(self._path, self._demuxer)

    def _is_crash_safe(self) -> bool:
        """Return whether the container survives a crash of the recorder. Any other was truncated after writing."""
        stream = self._video_stream
        is_fragmented = self._demuxer == "mov" and stream.frames < len(stream.index_entries)
        return is_fragmented or self._demuxer in ("flv", "matroska", "mpegts")

    def _get_seconds_at(self, position: int) -> float:
        """Return the seconds of video that precede byte `position`."""
        end_seconds = self._video.get_end_seconds()[self._video.table["position"] < position]
        start_seconds = (self._video_stream.start_time or 0) * float(self._video.time_base)
        return float(end_seconds.max(initial=start_seconds) - start_seconds)
