"""Build sources with a given GOP structure, and inspect the bitstreams of spliced outputs."""

import subprocess
import zlib

import av
import numpy as np
from helpers import decode_frames, make_clip, make_scrolling_frame, read_packets
from programs import require_program

from shakefx.media import nal
from shakefx.media.nal import H264NalType, HevcNalType, get_h264_nal_type, get_hevc_nal_type
from shakefx.media.pixel_formats import get_plane_views
from shakefx.media.read.packet_table import create_packet
from shakefx.media.smartrender import sei
from shakefx.media.smartrender.h264 import nal_units as h264
from shakefx.media.smartrender.h264.parameter_sets import parse_sps
from shakefx.media.smartrender.hevc import nal_units as hevc

SOURCE_FRAME_COUNT = 120
SOURCE_SIZE = (160, 90)  # the height needs cropping in both H.264 and HEVC
# The x264-params or x265-params of each source.
SOURCE_PARAMS = {
    "b-pyramid": "keyint=30:bframes=5:b-adapt=0:b-pyramid=normal:ref=4",
    "no b-frames": "keyint=30:bframes=0",
    "slices": "keyint=30:slices=4",
    "open gop": "keyint=30:open-gop=1:bframes=3:b-adapt=0",
    "intra refresh": "keyint=20:intra-refresh=1",
    "hrd": "keyint=30:nal-hrd=vbr:pic-struct=1:vbv-maxrate=3000:vbv-bufsize=3000",
    "variable rate": "keyint=30",
    "one keyframe": "keyint=infinite",
    "main cavlc": "keyint=30:cabac=0:8x8dct=0",
    "in-band headers": "keyint=30:repeat-headers=1:aud=1",
    "short gop": "keyint=2:bframes=0",
    "baseline": "keyint=30:cabac=0:8x8dct=0:bframes=0:weightp=0",
    "all intra": "keyint=1",
    "open gop, weighted": "keyint=30:open-gop=1:bframes=5:b-adapt=0:ref=5:weightp=2:slices=2",
    "open gop, no pyramid": "keyint=30:open-gop=1:bframes=3:b-adapt=0:b-pyramid=0:ref=3",
    "10 bits": "keyint=30",
    "hevc": "keyint=30:open-gop=0",
    "hevc open gop": "keyint=30:bframes=3:b-adapt=0",
    "hevc, 10 bits": "keyint=30:ctu=32:scaling-list=default:tu-inter-depth=2:strong-intra-smoothing=0",
    "hevc no b-frames": "keyint=30:bframes=0:ref=1:ctu=32:min-cu-size=16:temporal-mvp=0:sao=0:repeat-headers=1",
    "hevc amp": "keyint=30:ctu=32:rect=1:amp=1:tu-inter-depth=3:tu-intra-depth=3:temporal-layers=2:log2-max-poc-lsb=6",
    "vp9": "",
}


def make_source_frame(index):
    return make_scrolling_frame(index, *SOURCE_SIZE)


def make_source(directory, name, suffix=".mp4"):
    """Encode the source that SOURCE_PARAMS calls `name`."""
    params = f"{SOURCE_PARAMS[name]}:scenecut=0"
    if name == "vp9":
        codec = "libvpx-vp9"
        options = {"g": "30", "keyint_min": "30", "cpu-used": "5", "crf": "20", "b": "0"}
    elif name.startswith("hevc"):
        codec = "libx265"
        options = {"preset": "superfast", "x265-params": f"{params}:log-level=none"}
    else:
        codec = "libx264"
        options = {"x264-params": params}
    timestamps_ms = None
    if name == "variable rate":
        timestamps_ms = np.cumsum(np.random.default_rng(0).choice([20, 33, 50], SOURCE_FRAME_COUNT)).tolist()
    return make_clip(
        directory / f"in{suffix}",
        make_source_frame,
        SOURCE_FRAME_COUNT,
        codec=codec,
        form="yuv420p10le" if "10 bits" in name else "yuv420p",
        options=options,
        stamps=timestamps_ms,
    )


def remux_video(input_path, output_path, rewrite_data=bytes, trimmed_frame_count=0):
    """Copy the video stream, passing each packet through `rewrite_data`, which returns its new bytes.

    The first `trimmed_frame_count` frames get negative timestamps, as after `ffmpeg -ss -c copy`.
    """
    with av.open(input_path) as source, av.open(output_path, "w") as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if not packet.size:
                continue
            offset_pts = trimmed_frame_count * packet.duration
            output_packet = create_packet(rewrite_data(packet), packet.is_keyframe, packet.pts - offset_pts)
            output_packet.stream = stream
            output_packet.dts = packet.dts - offset_pts
            output_packet.duration = packet.duration
            output_packet.time_base = packet.time_base
            output.mux(output_packet)
    return output_path


def read_extradata(path):
    with av.open(path) as container:
        return container.streams.video[0].codec_context.extradata


def split_units(packet):
    return [bytes(unit) for unit in nal.split_length_prefixed(memoryview(packet))]


def read_units_by_packet(path):
    """Return the NAL units of each video packet, in decode order."""
    return [split_units(data) for _, data in read_packets(path, "video")]


def collect_sei_payload_types(units, syntax):
    sei_type = syntax.get_nal_type(syntax.sei_header)
    sei_units = [unit for unit in units if syntax.get_nal_type(unit) == sei_type]
    return {message.payload_type for unit in sei_units for message in sei.parse_messages(unit, syntax.sei_header)}


def assert_valid_h264(output, source):
    """Assert that `output` has one SPS, with the profile of `source`, and neither requires nor has timing SEI."""
    sps_unit, _ = h264.parse_extradata(read_extradata(output))
    source_sps_unit, _ = h264.parse_extradata(read_extradata(source))
    units = [unit for packet_units in read_units_by_packet(output) for unit in packet_units]
    assert {unit for unit in units if get_h264_nal_type(unit) == H264NalType.SPS} <= {sps_unit}
    sps = parse_sps(sps_unit)
    assert not sps.vui.requires_timing_sei
    assert sps.profile_idc == parse_sps(source_sps_unit).profile_idc
    timing_types = {sei.PayloadType.BUFFERING_PERIOD, sei.PayloadType.PIC_TIMING}
    assert not collect_sei_payload_types(units, h264.SYNTAX) & timing_types


def assert_valid_hevc(output, source):
    """Assert that `output` is hvc1, and that libde265, which shares no code with FFmpeg, decodes the same frames."""
    with av.open(output) as container:
        assert container.streams.video[0].codec_context.codec_tag == "hvc1"
    pps_units = hevc.filter_by_type(hevc.parse_extradata(read_extradata(output)), HevcNalType.PPS)
    units = [unit for packet_units in read_units_by_packet(output) for unit in packet_units]
    in_band_parameter_sets = {unit for unit in units if get_hevc_nal_type(unit) in hevc.SYNTAX.parameter_set_types}
    assert in_band_parameter_sets == set(pps_units[1:])
    output_pairs = _decode_with_both_decoders(output, output.parent)
    if all(ffmpeg_checksum == libde265_checksum for ffmpeg_checksum, libde265_checksum in output_pairs):
        assert len(output_pairs) == len(decode_frames(source))
        return
    # Debian's libde265 decodes the leading pictures of an open GOP wrongly. The decoders may therefore differ on a
    # copied frame, but only as they do on the source's frame at the same index.
    source_pairs = _decode_with_both_decoders(source, output.parent)
    mismatched_indices = [
        index
        for index, (output_pair, source_pair) in enumerate(zip(output_pairs, source_pairs, strict=True))
        if output_pair[0] != output_pair[1] and output_pair != source_pair
    ]
    assert mismatched_indices == []


def _decode_with_both_decoders(path, scratch_directory):
    """Return the checksums from FFmpeg and from libde265 for each frame."""
    executable = require_program("libde265-dec265")
    raw_frames = [b"".join(plane.tobytes() for plane in get_plane_views(frame)) for frame in decode_frames(path)]
    raw_path = scratch_directory / "raw.yuv"
    stream_path = remux_video(path, scratch_directory / "raw.hevc")
    subprocess.run([executable, "-q", "-o", raw_path, stream_path], check=True, capture_output=True)
    with raw_path.open("rb") as raw_file:
        pairs = [(zlib.crc32(raw_frame), zlib.crc32(raw_file.read(len(raw_frame)))) for raw_frame in raw_frames]
        assert raw_file.read(1) == b""
    return pairs
