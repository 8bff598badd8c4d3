"""The variables of a .mat file of versions 5 to 7, as *MAT-File Format* by MathWorks lays them out.

SciPy's `loadmat` is not used because one damaged byte can crash it, and the process with it, and because it unpacks
whatever a file asks for.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from cuefuse.errors import InputError, UnreadableFile
from cuefuse.sheets.decoding import MAX_BYTES, contents

HEADER_BYTES, VERSION_7_3 = 128, 0x0200
# Unpacked bytes that any file may have, and beyond those, for each of its own: the same as for a zip.
ALWAYS_BYTES, MAX_RATIO = 2**24, 200
# Qualisys's structs are 4 deep and hold a few hundred arrays. NumPy allows 32 axes in any of its versions.
MAX_DEPTH, MAX_ARRAYS, MAX_AXES = 16, 100_000, 32
# Longer text is no list of names.
MAX_TEXT = 2**16
# The types of a data element, and the classes of an array.
NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
UINT16, MATRIX, COMPRESSED, UTF16, UTF32 = 4, 14, 15, 17, 18
CELL, STRUCT, CHAR, NUMERIC = 1, 2, 4, range(6, 16)
COMPLEX = 0x800

_Element = tuple[int, memoryview]


def read_mat(path: Path) -> dict[str, np.ndarray]:
    """Read the arrays of real numbers and of text, by names such as `take.markers` and `trials(2)`.

    A cell array of strings becomes one array of text. Objects, tables and sparse arrays are left out.
    """
    raw = memoryview(contents(path))
    order = {b"IM": "<", b"MI": ">"}.get(bytes(raw[HEADER_BYTES - 2 : HEADER_BYTES]))
    if not order:
        raise UnreadableFile("it is no MATLAB file of version 5 to 7. Save it in MATLAB with save(name, '-v7').")
    if struct.unpack_from(f"{order}H", raw, HEADER_BYTES - 4)[0] == VERSION_7_3:
        raise InputError("it is a MATLAB file of version 7.3, which is HDF5. Save it again with save(name, '-v7').")
    parser = _MatParser(order, min(max(ALWAYS_BYTES, MAX_RATIO * len(raw)), MAX_BYTES))
    variables: dict[str, np.ndarray] = {}
    try:
        for kind, data in parser.elements(raw[HEADER_BYTES:]):
            variables |= parser.arrays(parser.unpacked(data) if kind == COMPRESSED else (kind, data), "", 0)
    except InputError:
        raise
    except (ValueError, LookupError, StopIteration, struct.error, zlib.error) as error:
        raise UnreadableFile("it is not a whole MATLAB file: it is damaged or cut short.") from error
    return variables


class _MatParser:
    """Walks the data elements, within limits on what they unpack to."""

    def __init__(self, order: str, most_bytes: int) -> None:
        self._order, self._bytes_left, self._arrays_left = order, most_bytes, MAX_ARRAYS

    def elements(self, data: memoryview) -> Iterator[_Element]:
        place = 0
        while place < len(data):
            kind, size = struct.unpack_from(f"{self._order}II", data, place)
            if kind >> 16:  # Up to four bytes share the tag's eight.
                yield kind & 0xFFFF, data[place + 4 : place + 8][: kind >> 16]
                place += 8
            elif place + 8 + size > len(data):
                raise ValueError("an element is cut short")
            else:
                yield kind, data[place + 8 : place + 8 + size]
                place += 8 + size + (0 if kind == COMPRESSED else -size % 8)

    def unpacked(self, data: memoryview) -> _Element:
        stream = zlib.decompressobj()
        whole = stream.decompress(data, self._bytes_left + 1)
        self._bytes_left -= len(whole)
        if self._bytes_left < 0:
            raise InputError(
                f"it unpacks to more than {MAX_RATIO} times its size or {MAX_BYTES / 2**30:g} GiB, which is the limit. "
                "Save the positions alone."
            )
        if not stream.eof:
            raise ValueError("an element is cut short")
        return next(self.elements(memoryview(whole)))

    def arrays(self, element: _Element, name: str, depth: int) -> dict[str, np.ndarray]:
        """The arrays in one variable, field or cell. Only a variable has a name of its own."""
        self._arrays_left -= 1
        if depth > MAX_DEPTH or self._arrays_left < 0:
            raise InputError(
                f"it holds more than {MAX_ARRAYS:,} arrays, or nests them more than {MAX_DEPTH} deep. "
                "Save the positions alone."
            )
        if element[0] != MATRIX or not element[1]:
            return {}
        parts = self.elements(element[1])
        flags = int(self._integers(next(parts))[0])
        kind = flags & 0xFF
        if kind not in (CELL, STRUCT, CHAR, *NUMERIC) or flags & COMPLEX:
            return {}
        shape = self._integers(next(parts))[:MAX_AXES].tolist()
        name += _name(next(parts)[1])
        if kind in NUMERIC:
            return {name: self._numbers(next(parts)).reshape(shape, order="F")}
        if kind == CHAR:
            return self._text(next(parts), name, shape[0])
        fields = [""] if kind == CELL else self._fields(next(parts), next(parts))
        found: dict[str, np.ndarray] = {}
        count = math.prod(shape)
        for place, part in enumerate(islice(parts, MAX_ARRAYS + 1) if fields else ()):
            index = f"({place // len(fields) + 1})" if count > 1 else ""
            found |= self.arrays(part, f"{name}{index}{fields[place % len(fields)]}", depth + 1)
        if kind == CELL and found and all(cell.dtype.kind == "O" and cell.size == 1 for cell in found.values()):
            return {name: np.concatenate(list(found.values()))}
        return found

    def _numbers(self, element: _Element) -> np.ndarray:
        return np.frombuffer(element[1], self._order + NUMBERS[element[0]])

    def _integers(self, element: _Element) -> np.ndarray:
        return np.frombuffer(element[1], f"{self._order}u4")

    def _fields(self, width: _Element, names: _Element) -> list[str]:
        step = int(self._integers(width)[0])
        starts = range(0, len(names[1]), max(step, 1))[:MAX_ARRAYS]
        return [f".{_name(names[1][start : start + step])}" for start in starts]

    def _text(self, element: _Element, name: str, rows: int) -> dict[str, np.ndarray]:
        """A string for each row. The characters are stored column by column."""
        kind, data = element
        if len(data) > MAX_TEXT or rows > len(data):
            return {name: np.array([""], dtype=object)}
        ending = "le" if self._order == "<" else "be"
        encoding = {UINT16: f"utf-16-{ending}", UTF16: f"utf-16-{ending}", UTF32: f"utf-32-{ending}"}.get(kind, "utf-8")
        text = bytes(data).decode(encoding, "replace")
        return {name: np.array([text[row::rows].strip() for row in range(rows)] or [""], dtype=object)}


def _name(data: memoryview) -> str:
    """MATLAB's names have at most 63 characters."""
    return bytes(data[:64]).partition(b"\0")[0].decode("latin-1")
