"""C3D, the binary format of optical capture systems, read by ezc3d."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.errors import UnreadableFile
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.base import SkeletonReader, check_size, without_placeholders
from cuefuse_mocap.readers.clock import checked_rate

# From the format's specification: bytes in a block, the header's second byte, and the most parameter blocks.
BLOCK, MAGIC, MOST_BLOCKS = 512, 0x50, 255
# Lists of the points that are a model's outputs rather than places.
NOT_PLACES = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


class C3dReader(SkeletonReader):
    """C3D (.c3d): markers from an optical capture system."""

    suffixes = (".c3d",)
    # ezc3d can crash on damage that `_check_parameters` does not see.
    heavy = True

    def _read(self, path: Path) -> Skeleton:
        import ezc3d

        _check_parameters(path)
        try:
            file = ezc3d.c3d(str(path))
        except (OSError, ValueError, RuntimeError, LookupError, MemoryError) as error:
            raise UnreadableFile(f"it is not a whole C3D file ({error}).") from error
        group = file["parameters"]["POINT"]
        points = file["data"]["points"][:3].T
        check_size(*points.shape[:2])
        names = _names(group)[: points.shape[1]]
        if not names:
            raise UnreadableFile("its markers have no labels.")
        outputs = {name for kind in NOT_PLACES for name in _texts(group, kind)}
        kept = [place for place, name in enumerate(names) if name not in outputs] or list(range(len(names)))
        times = np.arange(len(points)) / checked_rate(file["header"]["points"]["frame_rate"])
        skeleton = self._from_names(without_placeholders(points[:, kept]), [names[i] for i in kept], times)
        # POINT:Y_SCREEN is meant to name the up axis, but programs write what they like there.
        return self._placed(skeleton, "z", "".join(_texts(group, "UNITS")[:1]))


def _texts(group: Any, name: str) -> list[str]:
    """A parameter's texts. Beyond 255 they go on in NAME2, NAME3 and so on."""
    texts: list[str] = []
    key, part = name, 1
    while key in group:
        texts += map(str, group[key]["value"])
        part += 1
        key = f"{name}{part}"
    return texts


def _names(group: Any) -> list[str]:
    """The labels. A repeat, as comes of cutting them to four letters, gives way to a description of its own."""
    labels, descriptions = _texts(group, "LABELS"), dict(enumerate(_texts(group, "DESCRIPTIONS")))
    names = list(labels)
    for place, label in enumerate(labels):
        if descriptions.get(place) and descriptions[place] != descriptions.get(labels.index(label)):
            names[place] = descriptions[place]
    return names


def _check_parameters(path: Path) -> None:
    """Refuse a file whose parameters claim more bytes than there are, before ezc3d allocates them."""
    with path.open("rb") as file:
        head = file.read(2 * MOST_BLOCKS * BLOCK).lstrip(b"\0")
    if len(head) < BLOCK or head[1] != MAGIC:
        raise UnreadableFile("it is not a C3D file.")
    place = (head[0] - 1) * BLOCK + 4
    try:
        while letters := abs(struct.unpack_from("b", head, place)[0]):
            link = place + 2 + letters
            step, kind, dimensions = struct.unpack_from("<HbB", head, link)
            is_parameter = struct.unpack_from("b", head, place + 1)[0] > 0
            sizes = [max(size, 1) for size in head[link + 4 : link + 4 + dimensions]]
            if is_parameter and abs(kind) * math.prod(sizes) > MOST_BLOCKS * BLOCK:
                raise UnreadableFile("its parameters are damaged.")
            if not step:
                break
            place = link + step
    except struct.error as error:
        raise UnreadableFile("its parameters are cut short or damaged.") from error
