"""Scan every NAL unit of an H.264 or HEVC source for splice points, and for metadata that re-encoding must keep."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from shakefx.media import nal
from shakefx.media.nal import BitstreamError, NalUnit
from shakefx.media.read.source import SourceMedia
from shakefx.media.smartrender import sei
from shakefx.media.smartrender.packets import iter_source_packets
from shakefx.media.smartrender.segments import EncodeSegment
from shakefx.media.smartrender.splice_points import SplicePointFinder, SplicePoints


class NalSyntax(NamedTuple):
    """How one codec identifies its NAL units."""

    get_nal_type: Callable[[NalUnit], int]
    parameter_set_types: Collection[int]
    sei_header: bytes  # the NAL unit header of an SEI unit
    dolby_vision_rpu_type: int
    dolby_vision_enhancement_layer_type: int


class NalScanResult(NamedTuple):
    syntax: NalSyntax
    splice_points: SplicePoints
    sei_by_frame: Mapping[int, Sequence[sei.SeiMessage]]  # by source index: what a re-encoded frame must keep
    persistent_sei: Mapping[int, sei.SeiMessage]  # the first message of each persistent payload type
    rpu_units_by_frame: Mapping[int, Sequence[bytes]]  # Dolby Vision metadata, by source index
    peak_kbps: float  # the highest bit rate of any one second

    def build_sei_units(self, segment: EncodeSegment, segment_index: int) -> list[bytes]:
        """Return the SEI units for a frame of `segment`. A duplicated frame does not repeat its captions."""
        source_index = segment.source_indices[segment_index]
        is_duplicate = segment_index > 0 and segment.source_indices[segment_index - 1] == source_index
        messages = [] if is_duplicate else list(self.sei_by_frame.get(source_index, ()))
        if segment_index in segment.keyframe_offsets:
            present_types = {message.payload_type for message in messages}
            messages += [
                message for message in self.persistent_sei.values() if message.payload_type not in present_types
            ]
        return sei.build_units(messages, self.syntax.sei_header)

    def get_rpu_units(self, segment: EncodeSegment, segment_index: int) -> Sequence[bytes]:
        """Return the Dolby Vision RPU that follows the slices of a frame of `segment`, if the source has one."""
        return self.rpu_units_by_frame.get(segment.source_indices[segment_index], ())


def scan_nal_units(
    source: SourceMedia,
    syntax: NalSyntax,
    extradata_units: Iterable[bytes],
    check_in_point: Callable[[int, Sequence[NalUnit]], bool],
) -> NalScanResult:
    """Read every video packet of `source`. Raise BitstreamError if the stream cannot be spliced.

    Args:
        extradata_units: The NAL units of the extradata. An in-band parameter set must repeat one of them.
        check_in_point: Given a keyframe's source index and NAL units, returns whether stream copy can resume there.
    """
    known_parameter_sets = {unit.rstrip(b"\0") for unit in extradata_units}
    sei_type = syntax.get_nal_type(syntax.sei_header)
    finder = SplicePointFinder()
    bytes_by_second = Counter[int]()
    sei_by_frame: dict[int, list[sei.SeiMessage]] = {}
    persistent_sei: dict[int, sei.SeiMessage] = {}
    rpu_units_by_frame: dict[int, list[bytes]] = {}
    with closing(iter_source_packets(source)) as packets:
        for source_index, packet in packets:
            units = nal.split_packet(memoryview(packet), source.extradata)
            is_random_access = source_index is not None and packet.is_keyframe and check_in_point(source_index, units)
            finder.add_packet(source_index, is_random_access)
            bytes_by_second[int(source.video_info.frame_times[source_index or 0])] += packet.size
            for unit in units:
                nal_type = syntax.get_nal_type(unit)
                if nal_type in syntax.parameter_set_types and bytes(unit).rstrip(b"\0") not in known_parameter_sets:
                    raise BitstreamError("its parameter sets change mid-stream")
                if nal_type == syntax.dolby_vision_enhancement_layer_type:
                    raise BitstreamError("it has a Dolby Vision enhancement layer")
                if nal_type == syntax.dolby_vision_rpu_type and source_index is not None:
                    rpu_units_by_frame.setdefault(source_index, []).append(bytes(unit))
                if nal_type != sei_type:
                    continue
                for message in sei.parse_messages(bytes(unit), syntax.sei_header):
                    if message.payload_type in sei.PERSISTENT_TYPES:
                        persistent_sei.setdefault(message.payload_type, message)
                    if message.payload_type in sei.PRESERVED_TYPES and source_index is not None:
                        sei_by_frame.setdefault(source_index, []).append(message)
    peak_kbps = max(bytes_by_second.values()) * 8 / 1000 / min(source.video_info.duration, 1)
    return NalScanResult(
        syntax=syntax,
        splice_points=finder.find_splice_points(),
        sei_by_frame=sei_by_frame,
        persistent_sei=persistent_sei,
        rpu_units_by_frame=rpu_units_by_frame,
        peak_kbps=peak_kbps,
    )
