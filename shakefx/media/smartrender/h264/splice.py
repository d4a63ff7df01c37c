"""Splice H.264. The whole output has one SPS, the source's, and x264's slice headers are rewritten to conform to it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import av

from shakefx.diagnostics import Diagnostic
from shakefx.errors import ShakefxError
from shakefx.media import nal
from shakefx.media.nal import BitstreamError, H264NalType, NalUnit, get_h264_nal_type
from shakefx.media.read.packet_table import create_packet
from shakefx.media.read.source import Packet, SourceMedia
from shakefx.media.smartrender import sei
from shakefx.media.smartrender.h264 import levels, nal_units, parameter_sets, slices
from shakefx.media.smartrender.h264.open_gop import OpenGopRewriter
from shakefx.media.smartrender.h264.profiles import get_allowed_tools
from shakefx.media.smartrender.nal_scan import scan_nal_units
from shakefx.media.smartrender.segments import EncodeSegment, PacketRewriter
from shakefx.media.write.encode import Encoder, PacketIterator
from shakefx.media.write.encoder_presets import build_unmodified_zones, get_no_b_frame_options, has_low_bit_rate
from shakefx.media.write.encoder_selection import EncoderConfig

# With these, x264's pictures are valid under any SPS, and its PPS is the same in every segment.
_BASE_X264_PARAMS = "ref=1:scenecut=0:stitchable=1:aud=0"
_RAMP_ZONE_FRAME_COUNT = 4
_RAMP_BIT_RATE_FACTORS = (2.3, 1.7, 1.3)  # for each zone, from the end of a segment backward
_SPS_IDS = range(32)
_SEGMENT_IDR_PIC_IDS = range(6)
_OPEN_GOP_IDR_PIC_IDS = (6, 7)
_OPEN_GOP_VERIFICATION_FRAME_COUNT = 12  # after these, no picture from before a recovery point is still a reference
_POC_STEP_PER_FRAME = 2

# What a pyramid of three B-frames needs.
_B_PYRAMID_REF_FRAME_COUNT = 4
_B_PYRAMID_REORDER_DEPTH = 2
_B_PYRAMID_POC_BITS = 5
_B_PYRAMID_FRAME_COUNT = 3  # A longer pyramid needs one more POC bit.


class H264Splicer:
    name = "splice"
    reason = Diagnostic("the H.264 frames between the shakes can be stream-copied")
    always_rewrites_packets = False

    def __init__(self, source: SourceMedia, encoder_config: EncoderConfig) -> None:
        sps_unit, pps_units = nal_units.parse_extradata(source.extradata)
        self._source = source
        self._sps = parameter_sets.parse_sps(sps_unit)
        self._pps_by_id = parameter_sets.parse_pps_units(pps_units)
        self._allowed_tools = get_allowed_tools(self._sps)

        # By source index. The scan fills these through _check_in_point.
        self._source_idr_pic_ids: dict[int, int] = {}
        self._recovery_slices: dict[int, slices.Slice] = {}
        self._scan = scan_nal_units(source, nal_units.SYNTAX, [sps_unit, *pps_units], self._check_in_point)
        self.splice_points = self._scan.splice_points
        self.verification_frame_count = _OPEN_GOP_VERIFICATION_FRAME_COUNT if self._recovery_slices else 1
        has_only_keyframes = len(self.splice_points.in_points) == len(source.timestamps)
        self._is_intra_only = has_only_keyframes or not self._allowed_tools.has_p_slices

        level = levels.choose_level(self._sps, float(source.video_info.fps), self._scan.peak_kbps)
        self._encoder_config = self._configure_encoder(encoder_config, level)
        self._encoder_extradata = _probe_encoder_extradata(self._encoder_config)
        encoder_sps_unit, (encoder_pps_unit,) = nal_units.parse_extradata(self._encoder_extradata)
        self._encoder_sps = parameter_sets.parse_sps(encoder_sps_unit)
        self._encoder_pps_by_id = parameter_sets.parse_pps_units([encoder_pps_unit])
        if self._encoder_sps.picture_format != self._sps.picture_format:
            raise BitstreamError("x264 cannot match its cropping or its pixel format")

        output_sps_unit = self._rewrite_sps_limits(sps_unit, level)
        segment_pps_unit = parameter_sets.replace_sps_id(encoder_pps_unit, self._sps.seq_parameter_set_id)
        self._output_parameter_sets = [output_sps_unit, *pps_units, segment_pps_unit]
        self.extradata = nal_units.build_avcc(output_sps_unit, [*pps_units, segment_pps_unit])

    def encode(self, segment: EncodeSegment, frames: Iterable[av.VideoFrame], thread_count: int) -> PacketIterator:
        encoder = Encoder(self._encoder_config.with_options(self._build_zone_options(segment)), thread_count)
        if encoder.context.extradata != self._encoder_extradata:
            raise BitstreamError("x264 changed its parameter sets between segments")
        frame_num = 0
        keyframe_index = 0
        for packet in encoder.encode(frames, segment.keyframe_offsets):
            segment_index = packet.pts or 0
            idr_pic_id = None
            output_units: list[bytes] = []
            if packet.is_keyframe:
                frame_num = 0
                keyframe_index = segment_index
                idr_pic_id = self._choose_idr_pic_id(segment, segment_index)
                output_units += self._output_parameter_sets
            output_units += self._scan.build_sei_units(segment, segment_index)
            for unit in filter(nal_units.is_slice, nal.split_annex_b(bytes(packet))):
                coded_slice = replace(
                    slices.parse_slice(unit, self._encoder_sps, self._encoder_pps_by_id),
                    frame_num=frame_num,
                    idr_pic_id=idr_pic_id,
                    pic_order_cnt_lsb=_POC_STEP_PER_FRAME * (segment_index - keyframe_index),
                )
                output_units.append(slices.serialize_slice(coded_slice, self._sps))
            output_units += self._scan.get_rpu_units(segment, segment_index)
            if coded_slice.nal_ref_idc:
                frame_num += 1
            yield create_packet(nal.join_length_prefixed(output_units), packet.is_keyframe, segment_index)

    def create_packet_rewriter(self, start_index: int) -> PacketRewriter:
        open_gop_rewriter = None
        if start_index > 0 and start_index in self._recovery_slices:
            next_idr_pic_id = self._source_idr_pic_ids.get(start_index + 1)
            idr_pic_id = next(pic_id for pic_id in _OPEN_GOP_IDR_PIC_IDS if pic_id != next_idr_pic_id)
            open_gop_rewriter = OpenGopRewriter(self._recovery_slices[start_index], self._sps, idr_pic_id)

        def rewrite_packet(packet: Packet) -> Packet:
            nonlocal open_gop_rewriter
            units = self._select_copied_units(packet)
            if any(get_h264_nal_type(unit) == H264NalType.IDR_SLICE for unit in units):
                open_gop_rewriter = None
            if open_gop_rewriter:
                units = [self._renumber_if_slice(unit, open_gop_rewriter) for unit in units]
            return create_packet(nal.join_length_prefixed(units), packet.is_keyframe)

        return rewrite_packet

    def _renumber_if_slice(self, unit: NalUnit, rewriter: OpenGopRewriter) -> NalUnit:
        if not nal_units.is_slice(unit):
            return unit
        coded_slice = slices.parse_slice(bytes(unit), self._sps, self._pps_by_id)
        return slices.serialize_slice(rewriter.renumber_slice(coded_slice), self._sps)

    def _select_copied_units(self, packet: Packet) -> list[NalUnit]:
        """Return the NAL units of `packet` without timing SEI, and with the output's parameter sets in a keyframe."""
        sei_header = nal_units.SYNTAX.sei_header
        units: list[NalUnit] = []
        for unit in nal.split_packet(memoryview(packet), self._source.extradata):
            nal_type = get_h264_nal_type(unit)
            if nal_type == H264NalType.SEI and self._sps.vui.requires_timing_sei:
                messages = sei.parse_messages(bytes(unit), sei_header)
                copied_messages = [message for message in messages if message.payload_type not in sei.TIMING_TYPES]
                units += sei.build_units(copied_messages, sei_header)
            elif nal_type not in nal_units.SYNTAX.parameter_set_types:
                units.append(unit)
        if packet.is_keyframe:
            index = 1 if units and get_h264_nal_type(units[0]) == H264NalType.AUD else 0
            units[index:index] = self._output_parameter_sets
        return units

    def _check_in_point(self, source_index: int, units: Sequence[NalUnit]) -> bool:
        """Return whether stream copy can resume at a keyframe, and record its idr_pic_id or its recovery slice."""
        headers = (bytes(unit[: slices.MAX_HEADER_BYTES]) for unit in units if nal_units.is_slice(unit))
        try:
            coded_slices = [slices.parse_slice(header, self._sps, self._pps_by_id) for header in headers]
        except BitstreamError:
            return False
        is_intra_reference = all(
            coded_slice.slice_type == slices.I_SLICE and coded_slice.nal_ref_idc for coded_slice in coded_slices
        )
        if not (coded_slices and is_intra_reference):
            return False
        first_slice = coded_slices[0]
        if first_slice.idr_pic_id is not None:
            self._source_idr_pic_ids[source_index] = first_slice.idr_pic_id
            return True
        # In CAVLC, a slice header of another length would misalign any I_PCM macroblocks.
        is_cabac = all(pps.entropy_coding_mode_flag for pps in self._pps_by_id.values())
        if is_cabac and _has_immediate_recovery_point(units):
            self._recovery_slices[source_index] = replace(first_slice, rbsp=b"")
        return source_index in self._recovery_slices

    def _rewrite_sps_limits(self, sps_unit: bytes, level: levels.Level) -> bytes:
        """Raise max_num_reorder_frames to the measured reorder depth, and set max_dec_frame_buffering to match.

        If these VUI elements are absent or too small, decoders underestimate the reorder delay and drop frames.
        """
        sps = self._sps
        reorder_frames = max(sps.vui.max_num_reorder_frames or 0, self._source.reorder_depth)
        if reorder_frames == sps.vui.max_num_reorder_frames and sps.vui.max_dec_frame_buffering:
            dpb_frames = sps.vui.max_dec_frame_buffering
        else:
            dpb_frames = min(sps.max_num_ref_frames + reorder_frames, levels.get_max_dpb_frames(level, sps))
        return parameter_sets.rewrite_sps(
            sps_unit,
            level_idc=level.level_idc,
            max_num_reorder_frames=reorder_frames,
            max_dec_frame_buffering=max(dpb_frames, reorder_frames),
        )

    def _configure_encoder(self, config: EncoderConfig, level: levels.Level) -> EncoderConfig:
        """Return `config` restricted to what the source's SPS and `level` allow."""
        sps = self._sps
        unused_ids = set(_SPS_IDS) - self._pps_by_id.keys()
        if not unused_ids:
            raise BitstreamError(f"it uses every PPS ID from 0 to {_SPS_IDS[-1]}")
        x264_params = [
            _BASE_X264_PARAMS,
            f"sps-id={min(unused_ids)}",  # x264 gives its PPS this ID too
            f"level={level.level_idc}",
            # In CAVLC, a rewritten slice header would misalign I_PCM macroblocks. x264 writes none below subme 6.
            f"cabac={int(self._allowed_tools.has_cabac)}",
            "keyint=1" if self._is_intra_only else "keyint=infinite",
        ]
        if self._allowed_tools.has_b_slices and self._can_use_b_pyramid():
            # So that x264 marks references as unused as a decoder of the source's SPS does.
            x264_params.append(f"dpb-size={sps.max_num_ref_frames}")
            if sps.log2_max_pic_order_cnt_lsb == _B_PYRAMID_POC_BITS and "bf" in config.options:
                config = config.with_options({"bf": str(min(int(config.options["bf"]), _B_PYRAMID_FRAME_COUNT))})
        else:
            config = config.with_options(get_no_b_frame_options(config.options) | {"weightp": "0"})
        if "crf" in config.options:
            x264_params.append(f"vbv-maxrate={levels.scale_limit_for_profile(level.max_br, sps)}")
            x264_params.append(f"vbv-bufsize={levels.scale_limit_for_profile(level.max_cpb, sps)}")
        return config.with_options(
            {"profile": self._allowed_tools.x264_profile, "forced-idr": "1", "x264-params": ":".join(x264_params)}
        )

    def _can_use_b_pyramid(self) -> bool:
        sps = self._sps
        return (
            sps.max_num_ref_frames >= _B_PYRAMID_REF_FRAME_COUNT
            and min(self.splice_points.reorder_delay, self._source.reorder_depth) >= _B_PYRAMID_REORDER_DEPTH
            and 2**sps.log2_max_frame_num > 2 * sps.max_num_ref_frames + 1
            and sps.log2_max_pic_order_cnt_lsb >= _B_PYRAMID_POC_BITS
            and sps.direct_8x8_inference_flag
        )

    def _choose_idr_pic_id(self, segment: EncodeSegment, segment_index: int) -> int:
        """Return an idr_pic_id that differs from that of any adjacent IDR picture, as the standard requires.

        Re-encoded neighbors differ by the parity of their output indices.
        """
        source_index = segment.source_indices[segment_index]
        neighbor_indices = (source_index - 1, source_index + 1)
        neighbor_ids = {self._source_idr_pic_ids.get(index) for index in neighbor_indices}
        parity = segment.output_range[segment_index] % 2
        return next(pic_id for pic_id in _SEGMENT_IDR_PIC_IDS[parity::2] if pic_id not in neighbor_ids)

    def _build_zone_options(self, segment: EncodeSegment) -> dict[str, str]:
        zones = build_unmodified_zones(self._encoder_config.options, segment.unmodified_runs)
        zones += self._build_ramp_zones(segment)
        return {"x264-params": f"zones={'/'.join(zones)}"} if zones else {}

    def _build_ramp_zones(self, segment: EncodeSegment) -> list[str]:
        """Raise the bit rate toward the end of `segment`, so that fine detail does not jump when copying resumes."""
        if not segment.is_followed_by_copy or self._is_intra_only or has_low_bit_rate(self._source.codec_parameters):
            return []
        zone_stops = range(len(segment.output_range), 0, -_RAMP_ZONE_FRAME_COUNT)
        return [
            f"{max(stop - _RAMP_ZONE_FRAME_COUNT, 0)},{stop - 1},b={factor}"
            for stop, factor in zip(zone_stops, _RAMP_BIT_RATE_FACTORS, strict=False)
        ]


def _probe_encoder_extradata(config: EncoderConfig) -> bytes:
    try:
        return Encoder(config, thread_count=1).context.extradata or b""
    except ShakefxError:
        raise BitstreamError("x264 cannot be opened with parameters that match it") from None


def _has_immediate_recovery_point(units: Sequence[NalUnit]) -> bool:
    """Return whether `units` have a recovery point SEI message whose recovery_frame_cnt is 0."""
    for unit in units:
        if get_h264_nal_type(unit) == H264NalType.SEI:
            for payload_type, payload in sei.parse_messages(bytes(unit), nal_units.SYNTAX.sei_header):
                if payload_type == sei.PayloadType.RECOVERY_POINT:
                    return payload >= b"\x80"  # it is the first element, and ue(0) is a single 1 bit
    return False
