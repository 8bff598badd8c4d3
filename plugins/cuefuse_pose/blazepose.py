"""The default back end: BlazePose's two networks (Bazarevsky et al., "BlazePose: On-device Real-time Body Pose
tracking"), decoded with the settings of MediaPipe's own graph."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from cuefuse.compiling import compiled
from cuefuse_pose.anchors import anchor_grid, merged_boxes, sigmoid
from cuefuse_pose.detection import HIPS, LANDMARKS, SHOULDERS, Crop, Detection
from cuefuse_pose.networks import LiteRtNetwork

# The detector's grids, as cells a side and anchors a cell.
ANCHORS = anchor_grid([(28, 2), (14, 2), (7, 6)])
# The least probability for a detection, for a person being in a crop, and for a heat map's peak.
LIKELY = 0.5
# The landmark network's outputs: points, presence, heat maps and world points. The one left out is a
# segmentation mask, which takes two fifths of its time.
WITHOUT_MASK = (0, 1, 3, 4)
# The two points after the landmarks are those of `Detection.axis`.
POINTS = LANDMARKS + 2
# A point moves to the centre of mass of the heat map within this many cells of it.
HEAT_REACH = 4
# Presence alone lets furniture and mixtures of two people pass. The mean of this many highest peaks, as many as a
# face has landmarks, is about 0.5 for the one, 0.6 for the other, and above 0.75 for a person.
PEAKS, CLEAR = 11, 0.68
# The network may call a hand visible that it has only guessed at, as in a close-up, but its peak is then below 0.45.
# So a limb's landmark is no more visible than its peak over this, the usual peak of one in plain view.
PLAIN_PEAK = 0.85
LIMBS = np.setdiff1d(np.arange(max(SHOULDERS) + 1, LANDMARKS), HIPS)


class BlazePose:
    """A `Finder` that runs the detector and the landmark network, given as TFLite files, on LiteRT."""

    smoothed = False

    def __init__(self, detector: Path, landmarks: Path) -> None:
        self._detector_file = detector
        self._landmarks = LiteRtNetwork(landmarks, WITHOUT_MASK, darkest=0, repeats=True)

    @cached_property
    def _detector(self) -> LiteRtNetwork:
        # Those who know where the head is may never need it.
        return LiteRtNetwork(self._detector_file, (0, 1), darkest=-1, repeats=False)

    def show(self, image: np.ndarray, time: float, people: int = 1) -> None:
        """Take the next frame."""
        self._image = image

    def at(self, crop: Crop) -> Detection | None:
        """Run the landmark network on a crop. None if it does not clearly hold a person."""
        raw, presence, heat, metres = self._landmarks(self._image, crop)
        if not presence[0] > LIKELY:
            return None
        # Each point is x, y, z, and the logits of visibility and presence.
        points = raw.reshape(-1, 5)[:POINTS].astype(float)
        places, peaks = refined(points[:, :2] / self._landmarks.side, heat)
        if np.sort(peaks[:LANDMARKS])[-PEAKS:].sum() < PEAKS * CLEAR:
            return None
        pixels = crop.placed(places)
        world = metres.reshape(-1, 3)[:LANDMARKS].astype(float)
        world[:, :2] = world[:, :2] @ crop.turn().T
        visibility = sigmoid(points[:LANDMARKS, 3])
        visibility[LIMBS] = np.minimum(visibility[LIMBS], peaks[LIMBS] / PLAIN_PEAK)
        return Detection(pixels[:LANDMARKS], world, visibility, pixels[LANDMARKS:])

    def within(self, regions: Sequence[Crop]) -> Iterator[Detection]:
        """Run the detector on each region, and the landmark network on each person whom it finds."""
        for region in regions:
            for axis in detected_axes(self._detector.side, *self._detector(self._image, region)):
                detection = self.at(Crop.around(region.placed(axis)))
                if detection:
                    yield detection


def detected_axes(side: int, boxes: np.ndarray, logits: np.ndarray) -> list[np.ndarray]:
    """Each person's axis in fractions of the input, the surest first, by weighted non-maximum suppression.

    Args:
        side: Pixels of the input.
        boxes: Anchors × (the face's centre and size, then key points), in pixels of the input from the anchor.
        logits: Anchors × 1.
    """
    return [points[2:4] for _, points in merged_boxes(boxes, logits, ANCHORS, side, LIKELY)]


@compiled
def refined(points: np.ndarray, heat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points × 2 moved to their peaks in the heat maps, and those peaks' heights as probabilities.

    Args:
        points: In fractions of the crop.
        heat: Logits, rows × columns × points.
    """
    side = len(heat)
    moved, peaks = np.empty((len(points), 2)), np.empty(len(points))
    for point in range(len(points)):
        column, row = int(points[point, 0] * side), int(points[point, 1] * side)
        peak = total = across = down = 0.0
        for y in range(max(row - HEAT_REACH, 0), min(row + HEAT_REACH + 1, side)):
            for x in range(max(column - HEAT_REACH, 0), min(column + HEAT_REACH + 1, side)):
                mass = 1 / (1 + math.exp(-heat[y, x, point]))
                peak = max(peak, mass)
                total += mass
                across += mass * x
                down += mass * y
        peaked = peak >= LIKELY and 0 <= column < side and 0 <= row < side
        moved[point, 0] = across / (total * side) if peaked else points[point, 0]
        moved[point, 1] = down / (total * side) if peaked else points[point, 1]
        peaks[point] = peak
    return moved, peaks
