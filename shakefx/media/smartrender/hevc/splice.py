"""Splice HEVC. x265 is configured to match the source's SPS, and its slice headers are rewritten to conform to it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import av

from shakefx.diagnostics import Diagnostic
from shakefx.errors import ShakefxError
from shakefx.media import nal
from shakefx.media.nal import BitstreamError, HevcNalType, NalUnit, get_hevc_nal_type
from shakefx.media.read.packet_table import create_packet
from shakefx.media.read.source import Packet, SourceMedia
from shakefx.media.smartrender.hevc import nal_units
from shakefx.media.smartrender.hevc.parameter_sets import Sps, parse_sps
from shakefx.media.smartrender.hevc.pps import parse_pps, read_pps_id, replace_pps_ids
from shakefx.media.smartrender.hevc.slices import SliceHeaderRewriter, convert_cra_to_bla
from shakefx.media.smartrender.hevc.x265_params import build_pps_params, build_sps_params
from shakefx.media.smartrender.nal_scan import scan_nal_units
from shakefx.media.smartrender.segments import EncodeSegment, PacketRewriter
from shakefx.media.write.encode import Encoder, PacketIterator
from shakefx.media.write.encoder_selection import EncoderConfig

_PPS_IDS = range(64)


class HevcSplicer:
    name = "splice"
    reason = Diagnostic("the HEVC frames between the shakes can be stream-copied")
    verification_frame_count = 1
    always_rewrites_packets = True

    def __init__(self, source: SourceMedia, encoder_config: EncoderConfig) -> None:
        extradata_units = nal_units.parse_extradata(source.extradata)
        sps = _parse_only_sps(extradata_units)
        if not sps.sps_max_dec_pic_buffering_minus1:
            raise BitstreamError("its SPS allows no reference pictures")
        self._source = source
        self._scan = scan_nal_units(source, nal_units.SYNTAX, extradata_units, _check_in_point)
        self.splice_points = self._scan.splice_points

        x265_params = build_sps_params(sps, self.splice_points.reorder_delay, self._scan.peak_kbps)
        sps_config = replace(encoder_config, size=sps.tools.coded_size).with_options(
            {"x265-params": x265_params, "forced-idr": "1"}
        )
        source_pps_units = nal_units.filter_by_type(extradata_units, HevcNalType.PPS)
        shared_pps_config = _configure_for_pps(sps_config, sps, source_pps_units[0])
        self._encoder_config = shared_pps_config or sps_config
        encoder_sps, self._encoder_pps_unit = _probe_parameter_sets(self._encoder_config)
        if encoder_sps.tools != sps.tools:
            raise BitstreamError("x265 cannot match the block sizes and coding tools of its SPS")

        if shared_pps_config:
            segment_pps_unit = source_pps_units[0]
        else:
            pps_id = _find_unused_pps_id(source_pps_units)
            segment_pps_unit = replace_pps_ids(self._encoder_pps_unit, pps_id, sps.sps_seq_parameter_set_id)
            extradata_units.append(segment_pps_unit)
        self._slice_rewriter = SliceHeaderRewriter(
            encoder_sps=encoder_sps,
            encoder_pps=parse_pps(self._encoder_pps_unit),
            output_sps=sps,
            output_pps=parse_pps(segment_pps_unit),
        )
        # Firefox reads only the first PPS of hvcC, so any others are repeated at each keyframe.
        self._in_band_pps_units = nal_units.filter_by_type(extradata_units, HevcNalType.PPS)[1:]
        self.extradata = nal_units.build_hvcc(extradata_units, sps)

    def encode(self, segment: EncodeSegment, frames: Iterable[av.VideoFrame], thread_count: int) -> PacketIterator:
        encoder = Encoder(self._encoder_config.with_options({"x265-params": f"pools={thread_count}"}), thread_count)
        if self._encoder_pps_unit not in _get_extradata_units(encoder):
            raise BitstreamError("x265 changed its parameter sets between segments")
        keyframe_index = 0
        for packet in encoder.encode(frames, segment.keyframe_offsets):
            segment_index = packet.pts or 0
            output_units: list[bytes] = []
            if packet.is_keyframe:
                keyframe_index = segment_index
                output_units += self._in_band_pps_units
            output_units += self._scan.build_sei_units(segment, segment_index)
            for unit in filter(nal_units.is_slice, nal.split_annex_b(bytes(packet))):
                output_units.append(self._slice_rewriter.rewrite_slice(unit, segment_index - keyframe_index))
            output_units += self._scan.get_rpu_units(segment, segment_index)
            yield create_packet(nal.join_length_prefixed(output_units), packet.is_keyframe, segment_index)

    def create_packet_rewriter(self, start_index: int) -> PacketRewriter:
        """Return a function that copies a packet without the parameter sets that players read from hvcC."""
        is_first_after_segment = start_index > 0

        def rewrite_packet(packet: Packet) -> Packet:
            nonlocal is_first_after_segment
            units: list[NalUnit] = []
            for unit in nal.split_packet(memoryview(packet), self._source.extradata):
                nal_type = get_hevc_nal_type(unit)
                if is_first_after_segment and nal_type == HevcNalType.CRA:
                    units.append(convert_cra_to_bla(unit))
                elif nal_type not in nal_units.SYNTAX.parameter_set_types:
                    units.append(unit)
            is_first_after_segment = False
            if packet.is_keyframe:
                index = 1 if units and get_hevc_nal_type(units[0]) == HevcNalType.AUD else 0
                units[index:index] = self._in_band_pps_units
            return create_packet(nal.join_length_prefixed(units), packet.is_keyframe)

        return rewrite_packet


def _check_in_point(_source_index: int, units: Sequence[NalUnit]) -> bool:
    """Return whether stream copy can resume at a keyframe. Raise BitstreamError for a multi-layer stream."""
    if any(nal_units.has_nonzero_layer_id(unit) for unit in units):
        raise BitstreamError("it has more than one HEVC layer")
    return any(nal_units.is_irap(unit) for unit in units)


def _parse_only_sps(extradata_units: Sequence[bytes]) -> Sps:
    return parse_sps(nal_units.filter_by_type(extradata_units, HevcNalType.SPS)[0])


def _get_extradata_units(encoder: Encoder) -> list[bytes]:
    return nal_units.parse_extradata(encoder.context.extradata or b"")


def _probe_parameter_sets(config: EncoderConfig) -> tuple[Sps, bytes]:
    """Return the SPS and the PPS unit that x265 writes with `config`."""
    try:
        units = _get_extradata_units(Encoder(config, thread_count=1))
    except ShakefxError:
        raise BitstreamError("x265 cannot be opened with parameters that match it") from None
    return _parse_only_sps(units), nal_units.filter_by_type(units, HevcNalType.PPS)[0]


def _configure_for_pps(config: EncoderConfig, sps: Sps, pps_unit: bytes) -> EncoderConfig | None:
    """Return `config` changed so that its slices can refer to `pps_unit`, or None if x265 lacks a tool for that."""
    with suppress(BitstreamError):
        tools = parse_pps(pps_unit).tools
        matching_config = config.with_options({"x265-params": build_pps_params(tools, sps)})
        _, encoder_pps_unit = _probe_parameter_sets(matching_config)
        if parse_pps(encoder_pps_unit).tools == tools:
            return matching_config
    return None


def _find_unused_pps_id(pps_units: Sequence[bytes]) -> int:
    unused_ids = set(_PPS_IDS) - {read_pps_id(unit) for unit in pps_units}
    if not unused_ids:
        raise BitstreamError(f"it uses every PPS ID from 0 to {_PPS_IDS[-1]}")
    return min(unused_ids)
