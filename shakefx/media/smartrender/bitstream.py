"""Read and write the syntax elements of H.264 and HEVC headers, as strings of "0" and "1".

`u`, `ue` and `se` are the standards' descriptors u(n), ue(v) and se(v) (section 7.2 of both).
"""

import math
import re

from shakefx.media.nal import BitstreamError

_START_CODE_EMULATION = re.compile(rb"\x00\x00(?=[\x00-\x03]|\Z)")
_MAX_LEADING_ZERO_BITS = 32


def add_emulation_prevention(rbsp: bytes) -> bytes:
    return _START_CODE_EMULATION.sub(b"\x00\x00\x03", rbsp)


def remove_emulation_prevention(unit: bytes) -> bytes:
    return unit.replace(b"\x00\x00\x03", b"\x00\x00")


class BitReader:
    """Reads syntax elements by their names in the standard, and records their bits so that they can be rewritten."""

    def __init__(self, rbsp: bytes) -> None:
        self._bits = f"{int.from_bytes(rbsp):0{8 * len(rbsp)}b}" if rbsp else ""
        self.bit_offset = 0
        self.elements: list[tuple[str, str]] = []  # (name, bits), in the order of reading

    def u(self, name: str, bit_count: int) -> int:
        start = self.bit_offset
        self.bit_offset += bit_count
        if self.bit_offset > len(self._bits):
            raise BitstreamError(f"a header is truncated at {name}")
        element_bits = self._bits[start : self.bit_offset]
        self.elements.append((name, element_bits))
        return int(element_bits or "0", 2)

    def flag(self, name: str) -> bool:
        return bool(self.u(name, 1))

    def ue(self, name: str) -> int:
        leading_zero_bits = self._bits.find("1", self.bit_offset) - self.bit_offset
        if not 0 <= leading_zero_bits <= _MAX_LEADING_ZERO_BITS:
            raise BitstreamError(f"a header has an invalid Exp-Golomb code for {name}")
        return self.u(name, 2 * leading_zero_bits + 1) - 1

    def se(self, name: str) -> int:
        code_num = self.ue(name)
        return (code_num + 1) // 2 if code_num % 2 else -code_num // 2

    def get_remaining_bits(self) -> str:
        """Return the unread bits, up to and including rbsp_stop_one_bit."""
        return self._bits[self.bit_offset :].rstrip("0")

    def get_bits_since(self, bit_offset: int) -> str:
        return self._bits[bit_offset : self.bit_offset]

    def serialize_elements(self, **replacements: str) -> str:
        """Return the bits that have been read, with those of the elements named in `replacements` replaced."""
        return "".join(replacements.get(name, bits) for name, bits in self.elements)


def u(value: int, bit_count: int) -> str:
    """Return the low `bit_count` bits of `value`, so that counters such as frame_num wrap as the standards require."""
    return f"{value % 2**bit_count:0{bit_count}b}" if bit_count else ""


def ue(value: int) -> str:
    code = f"{value + 1:b}"
    return code.zfill(2 * len(code) - 1)


def se(value: int) -> str:
    return ue(2 * value - 1 if value > 0 else -2 * value)


def pack_bits(bits: str, alignment_bit: str = "0") -> bytes:
    bits += alignment_bit * (-len(bits) % 8)
    return int(bits or "0", 2).to_bytes(len(bits) // 8)


def replace_leading_bits(rbsp: bytes, old_bit_count: int, new_bits: str) -> bytes:
    """Replace the first `old_bit_count` bits of `rbsp` with `new_bits`, and realign its end.

    This shifts integers, because slice data is too long to convert to a string.
    """
    data_bit_count = 8 * len(rbsp) - old_bit_count
    data = int.from_bytes(rbsp) & ((1 << data_bit_count) - 1)
    if not data:
        raise BitstreamError("a slice has no data")
    stop_bit = data & -data
    alignment_bit_count = stop_bit.bit_length() - 1
    joined = (int(new_bits, 2) << data_bit_count | data) >> alignment_bit_count
    joined_bit_count = len(new_bits) + data_bit_count - alignment_bit_count
    return (joined << (-joined_bit_count % 8)).to_bytes(math.ceil(joined_bit_count / 8))
