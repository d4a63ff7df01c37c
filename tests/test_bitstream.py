"""Syntax elements survive a round trip, and the header parsers reject damaged input with BitstreamError."""

import pytest
from helpers import make_clip, read_packets
from hypothesis import given
from hypothesis import strategies as st
from splice_helpers import read_extradata, split_units

from shakefx.media.nal import LENGTH_FIELD_SIZE, BitstreamError, HevcNalType
from shakefx.media.smartrender import sei
from shakefx.media.smartrender.bitstream import (
    BitReader,
    add_emulation_prevention,
    pack_bits,
    remove_emulation_prevention,
    replace_leading_bits,
    u,
    ue,
)
from shakefx.media.smartrender.h264 import nal_units as h264
from shakefx.media.smartrender.h264 import parameter_sets as h264_sets
from shakefx.media.smartrender.h264 import slices
from shakefx.media.smartrender.hevc import nal_units as hevc
from shakefx.media.smartrender.hevc import parameter_sets as hevc_sets
from shakefx.media.smartrender.hevc.pps import parse_pps

MAX_CORRUPTED_BYTES = 128


@given(st.lists(st.tuples(st.integers(0, 2**32 - 2), st.integers(0, 32))))
def test_bit_reader_reads_back_unsigned_elements(elements):
    reader = BitReader(pack_bits("".join(ue(value) + u(value, bit_count) for value, bit_count in elements)))
    for value, bit_count in elements:
        assert reader.ue("exp_golomb") == value
        assert reader.u("fixed_length", bit_count) == value % 2**bit_count


@given(st.text("01", min_size=1), st.text("01"), st.text("01"))
def test_replace_leading_bits_realigns_the_data(new_bits, old_bits, data_bits):
    actual = replace_leading_bits(pack_bits(f"{old_bits}{data_bits}1"), len(old_bits), new_bits)
    assert actual == pack_bits(f"{new_bits}{data_bits}1")


def test_signed_exp_golomb_codes_alternate_in_sign():
    reader = BitReader(pack_bits("".join(map(ue, range(5)))))
    assert [reader.se("element") for _ in range(5)] == [0, 1, -1, 2, -2]


@given(st.lists(st.sampled_from([0, 0, 0, 1, 2, 3, 4, 255])).map(bytes))
def test_emulation_prevention_removes_start_codes_reversibly(rbsp):
    unit = add_emulation_prevention(rbsp)
    assert not any(bytes([0, 0, byte]) in unit for byte in (0, 1, 2))
    assert remove_emulation_prevention(unit) == rbsp


@pytest.fixture(scope="module")
def header_parsers(tmp_path_factory):
    """Map the name of each kind of header to its parser and a valid sample."""
    directory = tmp_path_factory.mktemp("headers")
    h264_path = make_clip(directory / "h264.mp4", frames=2)
    avcc = read_extradata(h264_path)
    sps_unit, pps_units = h264.parse_extradata(avcc)
    sps = h264_sets.parse_sps(sps_unit)
    pps_by_id = h264_sets.parse_pps_units(pps_units)
    _, p_frame_packet = read_packets(h264_path, "video")[1]
    hevc_options = {"preset": "ultrafast", "x265-params": "log-level=none"}
    hvcc = read_extradata(make_clip(directory / "hevc.mp4", frames=5, codec="libx265", options=hevc_options))
    hevc_units = hevc.parse_extradata(hvcc)
    return {
        "avcC": (h264.parse_extradata, avcc),
        "h264 sps": (h264_sets.parse_sps, sps_unit),
        "h264 pps": (lambda data: h264_sets.parse_pps_units([data]), pps_units[0]),
        "h264 slice": (lambda data: slices.parse_slice(data, sps, pps_by_id), p_frame_packet[LENGTH_FIELD_SIZE:]),
        "hvcC": (hevc.parse_extradata, hvcc),
        "hevc sps": (hevc_sets.parse_sps, hevc.filter_by_type(hevc_units, HevcNalType.SPS)[0]),
        "hevc pps": (parse_pps, hevc.filter_by_type(hevc_units, HevcNalType.PPS)[0]),
        "sei": (lambda data: list(sei.parse_messages(data, h264.SYNTAX.sei_header)), b"\x06\x04\x04abcd\x80"),
        "packet": (split_units, p_frame_packet),
    }


@pytest.mark.parametrize(
    ("name", "truncated_size", "expected_message"),
    [
        ("avcC", 4, "truncated"),
        ("h264 sps", 4, "seq_parameter_set_id"),
        ("h264 pps", 1, "pic_parameter_set_id"),
        ("h264 slice", 1, "first_mb_in_slice"),
        ("hvcC", 4, "truncated"),
        ("hevc sps", 4, "general_profile_compatibility_flags"),
        ("hevc pps", 1, "nal_unit_header"),
        ("sei", 4, "truncated"),
        ("packet", 4, "longer than its packet"),
    ],
)
def test_parser_raises_only_bitstream_error_for_damaged_header(header_parsers, name, truncated_size, expected_message):
    parse, sample = header_parsers[name]
    parse(sample)
    with pytest.raises(BitstreamError, match=expected_message):
        parse(sample[:truncated_size])

    error_count = 0
    for bit_index in range(8 * min(len(sample), MAX_CORRUPTED_BYTES)):
        byte_index, bit_in_byte = divmod(bit_index, 8)
        corrupted = bytearray(sample)
        corrupted[byte_index] ^= 0x80 >> bit_in_byte
        for data in (corrupted, corrupted[: byte_index + 1]):
            try:
                parse(bytes(data))
            except BitstreamError:
                error_count += 1
    assert error_count > 0
