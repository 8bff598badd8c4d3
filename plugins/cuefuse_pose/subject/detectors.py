"""The networks that find people: BlazeFace (Bazarevsky et al., "BlazeFace: Sub-millisecond Neural Face Detection on
Mobile GPUs") for near and for far faces, and BlazePose for those whose face is not seen."""

import math
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse_pose.anchors import anchor_grid, merged_boxes
from cuefuse_pose.blazepose import ANCHORS as BODY_ANCHORS
from cuefuse_pose.blazepose import BlazePose
from cuefuse_pose.detection import NOSE, Crop, in_picture
from cuefuse_pose.face.mesh import MeshNetwork
from cuefuse_pose.networks import LiteRtNetwork
from cuefuse_pose.subject.sighting import Sighting

# The detectors' grids and the least probability of a detection, as in MediaPipe's graphs.
ANCHORS = {"near": anchor_grid([(16, 2), (8, 6)]), "far": anchor_grid([(48, 1)]), "body": BODY_ANCHORS}
MIN_SCORE = 0.5


class Detectors:
    """The five networks, given as TFLite files. Each is loaded when first used, once for each thread."""

    def __init__(self, near: Path, far: Path, body_detector: Path, body_landmarks: Path, mesh: Path) -> None:
        self._files = {"near": near, "far": far, "body": body_detector, "landmarks": body_landmarks, "mesh": mesh}
        self._loaded = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Detectors, tuple(self._files.values())

    def faces(self, reach: str, image: np.ndarray, time: float, region: Crop) -> list[Sighting]:
        """The faces in a region, the surest first.

        Args:
            reach: "near" for faces of more than a fifth of the region, or "far" for those down to a twenty-fifth.
            image: RGB, shape (height, width, 3).
            time: Seconds.
            region: Where to look.
        """
        found = []
        for score, points in self._detect(reach, image, region):
            size = points[1, 1] * region.side
            pixels = region.placed(np.delete(points, 1, axis=0))
            if size > 0 and in_picture(pixels[0], image):
                found.append(Sighting.of_face(image, time, score, size, pixels))
        return found

    def bodies(self, image: np.ndarray, time: float, region: Crop, known: Sequence[Sighting]) -> list[Sighting]:
        """The bodies in a region. The landmark network is spared those whose heads are `known`."""
        found = []
        for _, points in self._detect("body", image, region):
            # The box is the face's, and the first two key points are the body's axis.
            pixels = region.placed(points)
            if not any(math.dist(pixels[0], each.place) < each.size for each in known):
                found += self.body_at(image, time, Crop.around(pixels[2:4]))
        return found

    def body_at(self, image: np.ndarray, time: float, crop: Crop) -> list[Sighting]:
        """The body that a crop fits, if there is one whose head is in the picture."""
        if not hasattr(self._loaded, "pose"):
            self._loaded.pose = BlazePose(self._files["body"], self._files["landmarks"])
        self._loaded.pose.show(image, time)
        body = self._loaded.pose.at(crop)
        return [Sighting.of_body(image, time, body)] if body and in_picture(body.pixels[NOSE], image) else []

    def mesh(self, image: np.ndarray, head: np.ndarray) -> np.ndarray | None:
        """Points × 3 pixels of the face mesh on a head (x, y, size, roll), or None if it shows no face."""
        if not hasattr(self._loaded, "mesh"):
            self._loaded.mesh = MeshNetwork(self._files["mesh"])
        network: MeshNetwork = self._loaded.mesh
        return network.find(image, head)

    def _detect(self, name: str, image: np.ndarray, region: Crop) -> list[tuple[float, np.ndarray]]:
        if not hasattr(self._loaded, name):
            setattr(self._loaded, name, LiteRtNetwork(self._files[name], (0, 1), darkest=-1, repeats=False))
        network = getattr(self._loaded, name)
        boxes, logits = network(image, region)
        return merged_boxes(boxes, logits, ANCHORS[name], network.side, MIN_SCORE)
