"""Fuzz the parsers of event files, settings files, or H.264 and HEVC headers, with coverage guidance from atheris.

    python tests/fuzz.py events|settings|headers CORPUS -max_total_time=60 -timeout=5 -rss_limit_mb=1000

CORPUS is a directory of seed inputs. For events, -only_ascii=1 spends the time in our code, and not in encoding
detection.
"""

import sys
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from event_helpers import DEFAULT_VIDEO_INFO, parse_events

from shakefx import ShakefxError, load_settings
from shakefx.media import nal
from shakefx.media.smartrender import sei
from shakefx.media.smartrender.h264 import levels, nal_units, parameter_sets, slices
from shakefx.media.smartrender.h264.open_gop import OpenGopRewriter
from shakefx.media.smartrender.hevc import nal_units as hevc_units
from shakefx.media.smartrender.hevc import parameter_sets as hevc_parameter_sets
from shakefx.media.smartrender.hevc.pps import parse_pps
from shakefx.motion.camera_track import CameraTrack
from shakefx.settings.presets import build_settings, parse_preset
from shakefx.settings.sections import build_settings_timeline
from shakefx.settings.shake_settings import SettingsOverrides

PACKET_SEPARATOR = b"||||"  # in an input, between a stream's extradata and one of its packets
H264_SEI_HEADER = bytes([nal.H264NalType.SEI])


def fuzz_events(data):
    with suppress(ShakefxError):
        evaluate_motion(data, load_settings())


def fuzz_settings(data):
    with suppress(ShakefxError):
        preset = parse_preset(data.decode("ascii", "replace"), Path("clip.toml"))
        evaluate_motion(b"1,explosion\n2,rumble", build_settings(preset, SettingsOverrides(None, {})))


def evaluate_motion(event_data, settings):
    events = parse_events(event_data, settings=settings)
    timeline = build_settings_timeline(settings, DEFAULT_VIDEO_INFO)
    samples = CameraTrack(events, DEFAULT_VIDEO_INFO, timeline).evaluate(range(180))
    assert np.isfinite(samples.matrices).all()


def fuzz_headers(data):
    extradata, _, packet = data.partition(PACKET_SEPARATOR)
    with suppress(nal.BitstreamError):
        rewrite_h264(extradata, packet)
    with suppress(nal.BitstreamError):
        rewrite_hevc(extradata)


def rewrite_h264(extradata, packet):
    sps_unit, pps_units = nal_units.parse_extradata(extradata)
    sps = parameter_sets.parse_sps(sps_unit)
    pps_by_id = parameter_sets.parse_pps_units(pps_units)
    level = levels.choose_level(sps, fps=60, peak_kbps=1)
    new_sps_unit = parameter_sets.rewrite_sps(
        sps_unit, level.level_idc, max_num_reorder_frames=2, max_dec_frame_buffering=4
    )
    nal_units.build_avcc(new_sps_unit, pps_units)
    gop_rewriter = None
    for unit in nal.split_packet(memoryview(packet), extradata):
        if nal.get_h264_nal_type(unit) == nal.H264NalType.SEI:
            sei.build_units(list(sei.parse_messages(bytes(unit), H264_SEI_HEADER)), H264_SEI_HEADER)
        else:
            coded_slice = slices.parse_slice(bytes(unit), sps, pps_by_id)
            gop_rewriter = gop_rewriter or OpenGopRewriter(coded_slice, sps, idr_pic_id=0)
            slices.serialize_slice(gop_rewriter.renumber_slice(coded_slice), sps)


def rewrite_hevc(extradata):
    header_units = hevc_units.parse_extradata(extradata)
    sps = hevc_parameter_sets.parse_sps(hevc_units.filter_by_type(header_units, nal.HevcNalType.SPS)[0])
    hevc_units.build_hvcc(header_units, sps)
    parse_pps(hevc_units.filter_by_type(header_units, nal.HevcNalType.PPS)[0])


def instrument_package():
    """Instrument the functions and methods of every shakefx module that is imported."""
    for module_name, module in list(sys.modules.items()):
        if not module_name.startswith("shakefx."):
            continue
        for value in vars(module).values():
            members = vars(value).values() if isinstance(value, type) else [value]
            for member in members:
                if hasattr(member, "__code__") and member.__module__ == module_name:
                    atheris.instrument_func(member)


if __name__ == "__main__":
    program, target_name, *fuzzer_arguments = sys.argv
    instrument_package()
    targets = {"events": fuzz_events, "settings": fuzz_settings, "headers": fuzz_headers}
    atheris.Setup([program, *fuzzer_arguments], targets[target_name])
    atheris.Fuzz()
