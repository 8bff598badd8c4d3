"""Telling which packets of interlaced H.264 hold only the second field of a frame.

A camcorder may code a frame's two fields as two pictures. FFmpeg then gives a packet for each, with a timestamp or
without, and decodes one frame from the pair. Only the slice headers tell which packets those are (ITU-T H.264, 7.3).
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import av

# The types of NAL unit that matter here.
SLICE, IDR_SLICE, SEQUENCE_PARAMETERS = 1, 5, 7
# The profiles whose sequence parameters also state the chroma format, bit depths and scaling lists.
HIGH_PROFILES = (44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244)
# Bytes of a unit that are read: enough for sequence parameters with scaling lists, and for the start of a slice.
MAX_PARAMETER_BYTES, MAX_SLICE_BYTES = 1024, 24
START_CODE = b"\0\0\1"


class Field(NamedTuple):
    """A picture of every other line. The two fields of a frame differ only in which is the `bottom` one."""

    frame_number: int
    is_reference: bool
    bottom: bool


class FieldPairs:
    """Follows the packets of an H.264 track, as they are stored. `header` is the codec's extra data."""

    def __init__(self, header: bytes) -> None:
        # Where pictures may be fields: the bits of a slice header before its frame number, and those of that number.
        self._layout: tuple[int, int] | None = None
        self._unpaired: Field | None = None
        # MP4 and Matroska put a length before each unit, and the first sequence parameters at byte 8 of the header.
        has_lengths = len(header) > 8 and header[0] == 1
        self._length_bytes = (header[4] & 3) + 1 if has_lengths else 0
        for start in [8] if has_lengths else _after_start_codes(header):
            self._read_unit(header, start)

    def is_second_field(self, packet: av.Packet) -> bool:
        """Take the next packet, and tell whether it only completes the frame of the one before."""
        if self._layout is None and not packet.is_keyframe:
            return False
        content = bytes(packet)
        starts = _after_lengths(content, self._length_bytes) if self._length_bytes else _after_start_codes(content)
        completes = [self._read_unit(content, start) for start in starts]
        return True in completes and False not in completes

    def _read_unit(self, content: bytes, start: int) -> bool | None:
        """Whether the picture that begins with this unit is a second field, or None if none begins."""
        # Damage is for the decoder to notice.
        with suppress(ValueError, IndexError):
            kind, is_reference = content[start] & 0b11111, bool(content[start] & 0b1100000)
            if kind == SEQUENCE_PARAMETERS:
                self._layout = _slice_layout(_Bits(content[start + 1 : start + MAX_PARAMETER_BYTES]))
            elif kind in (SLICE, IDR_SLICE) and self._layout:
                bits = _Bits(content[start + 1 : start + MAX_SLICE_BYTES])
                first_macroblock = bits.golomb()
                if first_macroblock == 0:
                    return self._pair(_field(bits, is_reference, *self._layout))
        return None

    def _pair(self, field: Field | None) -> bool:
        second = field is not None and self._unpaired == field._replace(bottom=not field.bottom)
        self._unpaired = None if second else field
        return second


def _after_start_codes(content: bytes) -> Iterator[int]:
    place = content.find(START_CODE)
    while place >= 0:
        yield place + len(START_CODE)
        place = content.find(START_CODE, place + len(START_CODE))


def _after_lengths(content: bytes, length_bytes: int) -> Iterator[int]:
    place = length_bytes
    while place < len(content):
        yield place
        place += int.from_bytes(content[place - length_bytes : place]) + length_bytes


class _Bits:
    """A unit's bits in turn. Reading past their end raises ValueError."""

    def __init__(self, content: bytes) -> None:
        # An encoder puts a 3 after two zeros, lest they be taken for a start code.
        self._bits = "".join(f"{byte:08b}" for byte in content.replace(b"\0\0\3", b"\0\0"))
        self._place = 0

    def take(self, count: int) -> int:
        self._place += count
        return int(self._bits[self._place - count : self._place], 2) if count else 0

    def golomb(self) -> int:
        zeros = self._bits.index("1", self._place) - self._place
        return self.take(2 * zeros + 1) - 1

    def skip_golombs(self, count: int) -> None:
        for _ in range(count):
            self.golomb()


def _field(bits: _Bits, is_reference: bool, plane_bits: int, number_bits: int) -> Field | None:
    """From a slice header after its first value. None for a whole frame."""
    bits.skip_golombs(2)  # The slice's type, and its picture parameters.
    bits.take(plane_bits)
    frame_number = bits.take(number_bits)
    is_field = bits.take(1)
    return Field(frame_number, is_reference, bool(bits.take(1))) if is_field else None


def _slice_layout(bits: _Bits) -> tuple[int, int] | None:
    """From sequence parameters: the bits of a slice's colour plane and frame number, or None if it has no fields."""
    profile = bits.take(8)
    bits.take(16)  # Constraints and level.
    bits.golomb()  # The number of these parameters.
    plane_bits = 0
    if profile in HIGH_PROFILES:
        full_chroma = bits.golomb() == 3
        plane_bits = 2 * bits.take(1) if full_chroma else 0
        bits.skip_golombs(2)  # Bit depths.
        bits.take(1)  # Lossless coding.
        if bits.take(1):
            _skip_scaling_lists(bits, 12 if full_chroma else 8)
    number_bits = bits.golomb() + 4
    order_type = bits.golomb()
    if order_type == 0:
        bits.golomb()
    elif order_type == 1:
        bits.take(1)
        bits.skip_golombs(2)
        bits.skip_golombs(bits.golomb())
    bits.golomb()  # Reference frames.
    bits.take(1)  # Gaps in frame numbers.
    bits.skip_golombs(2)  # Width and height.
    only_frames = bits.take(1)
    return None if only_frames else (plane_bits, number_bits)


def _skip_scaling_lists(bits: _Bits, count: int) -> None:
    for number in range(count):
        is_present = bits.take(1)
        scale = 8
        for _ in range(is_present * (16 if number < 6 else 64)):
            code = bits.golomb()
            scale += (code + 1) // 2 if code % 2 else -code // 2
            if scale % 256 == 0:
                break
