"""C3D, the binary format of optical capture systems."""

from pathlib import Path

import numpy as np

from cuefuse.errors import UnreadableFile
from cuefuse.signals import Skeleton
from cuefuse_mocap.readers.base import SkeletonReader, check_size, without_placeholders
from cuefuse_mocap.readers.c3d_format import C3dFile

# Lists of the points that are a model's outputs rather than places.
NOT_PLACES = ("ANGLES", "FORCES", "MOMENTS", "POWERS", "SCALARS", "REACTIONS")


class C3dReader(SkeletonReader):
    """C3D (.c3d): markers from an optical capture system.

    It knows the marker sets Plug-in Gait, Helen Hayes, IOR and CAST, and those of OpenSim's examples, Motive and
    Qualisys. Zeros and negative residuals are gaps. Analog data, events and model outputs are not read.

    A joint centre in the file, such as `LHJC`, is used as it is. Otherwise:

    - The hips lie at fixed proportions from the iliac spines, or else are placed from the trochanters.
    - A knee or ankle lies midway between its outer and inner marker, or else inward of the outer one. Without
      either, the knee is the pivot of the thigh's and the shank's clusters, and the ankle comes from heel and toe.
    - A shoulder lies below the acromion.
    - An elbow or wrist lies midway between its two markers, or at its only one.
    - The neck lies between C7 and the jugular notch or the acromia. The head is the middle of its markers.
    """

    suffixes = (".c3d",)

    def _duration(self, path: Path) -> float:
        file = C3dFile(path)
        return file.frames / file.rate

    def _read(self, path: Path) -> Skeleton:
        file = C3dFile(path)
        check_size(file.frames, file.count)
        names = _names(file.texts("LABELS")[: file.count], file.texts("DESCRIPTIONS"))
        outputs = {name for kind in NOT_PLACES for name in file.texts(kind)}
        kept = [place for place, name in enumerate(names) if name and name not in outputs]
        if not kept:
            raise UnreadableFile("it has no labelled markers.")
        points = without_placeholders(file.points(kept))
        skeleton = self._from_names(points, [names[place] for place in kept], np.arange(len(points)) / file.rate)
        # POINT:Y_SCREEN is meant to name the up axis, but programs write what they like there.
        return self._placed(skeleton, "z", "".join(file.texts("UNITS")[:1]))


def _names(labels: list[str], descriptions: list[str]) -> list[str]:
    """The labels. A repeat, as comes of cutting them to four letters, gives way to a description of its own."""
    names = list(labels)
    for place, (label, description) in enumerate(zip(labels, descriptions, strict=False)):
        if description and description != descriptions[labels.index(label)]:
            names[place] = description
    return names
