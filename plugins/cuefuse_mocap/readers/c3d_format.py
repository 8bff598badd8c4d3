"""The bytes of a C3D file, as *The C3D File Format* by Motion Lab Systems lays them out. Only points are read.

ezc3d is not used because a file with damaged or missing analog parameters can crash it, and the process with it.
"""

import math
import struct
from pathlib import Path

import numpy as np

from cuefuse.errors import UnreadableFile
from cuefuse_mocap.readers.clock import checked_rate

# Bytes in a block, the header's second byte, and the most blocks before the parameters and in them.
BLOCK, MAGIC, MAX_BLOCKS = 512, 0x50, 255
# Processors whose numbers differ from Intel's.
DEC, MIPS = 85, 86
# The last frame that the header's 16 bits can number.
LAST_FRAME = 2**16 - 1
# A parameter's type is the bytes in each of its values, or this for text.
TEXT = -1


class C3dFile:
    """A C3D file's header and POINT parameters. Raises `UnreadableFile` if they are damaged.

    Attributes:
        frames: The number of frames.
        count: Points in each frame.
        rate: Frames a second.
    """

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            raw = file.read(2 * MAX_BLOCKS * BLOCK)
        head = raw.lstrip(b"\0")
        section = head[(head[0] - 1) * BLOCK :] if len(head) > BLOCK and head[1] == MAGIC else b""
        if len(section) < 4:
            raise UnreadableFile("it is not a whole C3D file.")
        self._path = path
        self._processor = section[3]
        self._order = ">" if self._processor == MIPS else "<"
        self._point = _group(section, b"POINT", self._order)
        count, analogs, first, last, start = struct.unpack_from(f"{self._order}4H6xH", head, 2)
        scale, _, rate = self._floats(np.frombuffer(head, f"{self._order}u4", 3, 12)).tolist()
        # The header only holds copies of these.
        self.count = int(self._number("USED", count))
        self.rate = checked_rate(self._number("RATE", rate))
        self._scale = self._number("SCALE", scale)
        self._word = np.dtype(self._order + ("i2" if self._scale > 0 else "u4"))
        self._words = 4 * self.count + analogs
        self._start = len(raw) - len(head) + (start - 1) * BLOCK
        held = (path.stat().st_size - self._start) // max(self._words * self._word.itemsize, 1)
        stated = last - first + 1
        is_overrun = first + held - 1 > LAST_FRAME
        if is_overrun or last == LAST_FRAME:
            # The header's 16 bits may have stuck or wrapped round, so the parameters count before them.
            counted = self._long_count(_group(section, b"TRIAL", self._order))
            if 0 < counted <= held:
                stated, is_overrun = counted, False
        if start < 2 or self.count < 0 or held < max(stated - 1, 0):
            raise UnreadableFile(f"it is cut short or damaged: it should hold {stated:,} frames.")
        self._is_overrun = is_overrun
        self.frames = held if is_overrun else max(min(stated, held), 0)

    def points(self, places: list[int]) -> np.ndarray:
        """Read the points with the indices `places`.

        Returns:
            Shape (frames, places, 3), in the file's unit. NaN where a negative residual marks a point as unseen.
        """
        words: np.ndarray = np.memmap(self._path, self._word, "r", self._start, (self.frames, self._words))
        # Beyond the frames that a header can count, only zeros tell where the last block's padding begins.
        padding = BLOCK if len(words) > LAST_FRAME else (BLOCK - 1) // max(words[:1].nbytes, 1)
        while self._is_overrun and len(words) > max(self.frames - padding, 1) and not words[-1].any():
            words = words[:-1]
        chosen = np.asarray(words[:, : 4 * self.count]).reshape(len(words), -1, 4)[:, places]
        values = chosen * self._scale if self._scale > 0 else self._floats(chosen)
        return np.where(values[..., 3:] < 0, np.nan, values[..., :3])

    def texts(self, name: str) -> list[str]:
        """The strings of a POINT parameter, such as "LABELS". Beyond 255 they go on in NAME2, NAME3 and so on."""
        texts: list[str] = []
        key, part = name, 1
        while key in self._point and self._point[key][0] == TEXT:
            _, shape, raw = self._point[key]
            width = max([1, *shape[:1]])
            texts += (raw[i : i + width].decode(errors="replace").strip("\0 ") for i in range(0, len(raw), width))
            part += 1
            key = f"{name}{part}"
        return texts

    def _long_count(self, trial: dict[str, tuple[int, bytes, bytes]]) -> int:
        """The number of frames by the parameters of the groups TRIAL and POINT, or 0 if they do not tell."""
        start, end = (self._values(trial, name, 2) for name in ("ACTUAL_START_FIELD", "ACTUAL_END_FIELD"))
        # Each is two 16-bit words, the low one first.
        if start and end and end[1]:
            return int(end[0] - start[0] + (end[1] - start[1]) * 2**16 + 1)
        return int(self._number("LONG_FRAMES", 0))

    def _number(self, name: str, default: float) -> float:
        """A numeric POINT parameter, or `default` if it is missing, zero or not finite."""
        return next(filter(None, self._values(self._point, name, 1)), default)

    def _values(self, group: dict[str, tuple[int, bytes, bytes]], name: str, count: int) -> list[float]:
        """The first `count` numbers of a parameter, or none if it lacks so many finite ones."""
        kind, _, raw = group.get(name, (TEXT, b"", b""))
        if kind not in (2, 4) or len(raw) < count * kind:
            return []
        words = np.frombuffer(raw, f"{self._order}u{kind}", count)
        values = words.astype(np.float64) if kind == 2 else self._floats(words)
        return values.tolist() if np.isfinite(values).all() else []

    def _floats(self, words: np.ndarray) -> np.ndarray:
        """Decode 32-bit words as the file's processor wrote floats."""
        bits = words.astype(np.uint32)
        # DEC's floats have their halves swapped, and an exponent that is two too high.
        is_dec = self._processor == DEC
        with np.errstate(invalid="ignore"):
            values = ((bits << 16) | (bits >> 16) if is_dec else bits).view(np.float32).astype(np.float64)
        return values / 4 if is_dec else values


def _group(section: bytes, wanted: bytes, order: str) -> dict[str, tuple[int, bytes, bytes]]:
    """Type, shape and bytes of each parameter in one group. They are a linked list, which ends where it breaks."""
    groups: dict[int, dict[str, tuple[int, bytes, bytes]]] = {}
    place, number = 4, 0
    while place + 2 < len(section):
        letters, group = struct.unpack_from("bb", section, place)
        link = place + 2 + abs(letters)
        if not letters or link + 4 > len(section):
            break
        name = section[place + 2 : link].upper()
        step, kind, dimensions = struct.unpack_from(f"{order}HbB", section, link)
        if group < 0:
            number = -group if name == wanted else number
        else:
            shape, start = section[link + 4 : link + 4 + dimensions], link + 4 + dimensions
            end = min(start + abs(kind) * math.prod(shape), link + step if step else len(section))
            groups.setdefault(group, {})[name.decode("latin-1")] = kind, shape, section[start:end]
        place = link + step if step else len(section)
    return groups.get(number, {})
