"""The networks that find people: BlazeFace (Bazarevsky et al., "BlazeFace: Sub-millisecond Neural Face Detection on
Mobile GPUs") for near and for far faces, and BlazePose for those whose face is not seen."""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse_pose.anchors import anchor_grid, merged_boxes
from cuefuse_pose.blazepose import BlazePose
from cuefuse_pose.detection import NOSE, Crop, Detection, in_picture
from cuefuse_pose.networks import LiteRtNetwork
from cuefuse_pose.subject.sighting import Sighting

# The detectors' grids and the least probability of a face, as in MediaPipe's graphs.
ANCHORS = {"near": anchor_grid([(16, 2), (8, 6)]), "far": anchor_grid([(48, 1)])}
MIN_SCORE = 0.5


class Detectors:
    """The four networks, given as TFLite files. Each is loaded when first used, once for each thread."""

    def __init__(self, near: Path, far: Path, body_detector: Path, body_landmarks: Path) -> None:
        self._faces = {"near": near, "far": far}
        self._bodies = (body_detector, body_landmarks)
        self._loaded = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Detectors, (*self._faces.values(), *self._bodies)

    def faces(self, reach: str, image: np.ndarray, time: float, region: Crop) -> list[Sighting]:
        """The faces in a region, the surest first.

        Args:
            reach: "near" for faces of more than a fifth of the region, or "far" for those down to a twenty-fifth.
            image: RGB, shape (height, width, 3).
            time: Seconds.
            region: Where to look.
        """
        if not hasattr(self._loaded, reach):
            setattr(self._loaded, reach, LiteRtNetwork(self._faces[reach], (0, 1), darkest=-1, repeats=False))
        network = getattr(self._loaded, reach)
        boxes, logits = network(image, region)
        found = []
        for score, points in merged_boxes(boxes, logits, ANCHORS[reach], network.side, MIN_SCORE):
            size = points[1, 1] * region.side
            pixels = region.placed(np.delete(points, 1, axis=0))
            if size > 0 and in_picture(pixels[0], image):
                found.append(Sighting.of_face(image, time, score, size, pixels))
        return found

    def bodies(self, image: np.ndarray, time: float, regions: Sequence[Crop]) -> list[Sighting]:
        """The bodies in these regions, some perhaps twice."""
        return _sightings(image, time, self._pose(image, time).within(regions))

    def body_at(self, image: np.ndarray, time: float, crop: Crop) -> list[Sighting]:
        """The body that a crop fits, if there is one."""
        return _sightings(image, time, [self._pose(image, time).at(crop)])

    def _pose(self, image: np.ndarray, time: float) -> BlazePose:
        if not hasattr(self._loaded, "pose"):
            self._loaded.pose = BlazePose(*self._bodies)
        pose: BlazePose = self._loaded.pose
        pose.show(image, time)
        return pose


def _sightings(image: np.ndarray, time: float, bodies: Iterable[Detection | None]) -> list[Sighting]:
    return [Sighting.of_body(image, time, body) for body in bodies if body and in_picture(body.pixels[NOSE], image)]
