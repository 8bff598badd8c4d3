"""Telling apart two faces whose colours are much alike, as close-ups before one wall are.

Small pictures of the heads are aligned by the face mesh, and compared by their colours and by the directions of their
edges. That recognises nobody. It only shows that two heads which are turned the same way are plainly unlike.
"""

import math
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from cuefuse.signals.face import EYE_CORNERS
from cuefuse_pose.appearance import Wardrobe
from cuefuse_pose.subject.patches import square_mapping, warped
from cuefuse_pose.subject.sighting import Sighting

# A portrait has this many pixels a side, which span this many faces.
SIDE, SPAN = 128, 2.6
# A face of fewer pixels shows too little, and one that is turned further away is aligned badly.
MIN_SIZE, MIN_FACING = 40, 0.5
# The limits below were set on five of the ten actors of `emotion-av`, so that no actor is taken for two.
# Colours that are this alike are one person's, and the faces are not compared.
SAME_COLOURS = 0.97
# Portraits are compared if the heads point within this many degrees of each other.
MAX_TURN = 15
# Portraits are of one person if they correlate this much: as a whole, or in the face alone, which no wall changes.
SAME_HEAD, SAME_FACE = 0.78, 0.75
# It takes this many unlike portraits to make a stranger, and no like one, since a hand may hide the face in some.
MIN_UNLIKE = 4
# Points of the mesh: the upper lip, the foot of the nose and the mouth's corners; the cheeks' edges; brow and chin.
MOUTH, CHEEKS, BROW_AND_CHIN = [0, 2, 61, 291], [234, 454], [10, 152]
# The distance between the eyes over that from the eyes to `MOUTH`.
ASPECT = 1.1
# Edges are counted in this many directions.
DIRECTIONS = 12

MeshFinder = Callable[[np.ndarray, np.ndarray], np.ndarray | None]


class Window(NamedTuple):
    """A square on a face: its side and how far its middle is below the eyes, in eye distances; its pixels and cells."""

    span: float
    drop: float
    pixels: int
    cells: int


HEAD, FACE = Window(4.4, 0.0, 64, 8), Window(2.0, 0.3, 48, 12)


class Verdict(Enum):
    """What portraits say of whether two people are one."""

    SAME = auto()
    OTHER = auto()
    UNCLEAR = auto()


class Features(NamedTuple):
    """The unit vector along which a head points, and cells × channels of its patterns, NaN outside the picture."""

    direction: np.ndarray
    colours: np.ndarray
    outline: np.ndarray
    face: np.ndarray


class Portrait:
    """A small picture of a head. It costs next to nothing until it is compared.

    Args:
        sighting: Of a face that `suits`.
        image: The RGB frame that it is in.
        find_mesh: Gives the face mesh, or None, for an image and a head (x, y, size, roll).
    """

    def __init__(self, sighting: Sighting, image: np.ndarray, find_mesh: MeshFinder) -> None:
        self.sighting = sighting
        self._find_mesh = find_mesh
        self._mapping = square_mapping(sighting.place, SPAN * sighting.size, SIDE)
        self._picture = warped(image, self._mapping, SIDE)
        self._frame_size = (image.shape[1], image.shape[0])

    @staticmethod
    def suits(sighting: Sighting) -> bool:
        """Whether a face is large and frontal enough for a portrait."""
        return sighting.size >= MIN_SIZE and sighting.facing >= MIN_FACING

    @cached_property
    def features(self) -> Features | None:
        """What is compared, or None if the mesh does not fit."""
        mesh = self._find_mesh(self._picture, np.array([SIDE / 2, SIDE / 2, SIDE / SPAN, self.sighting.head[3]]))
        if mesh is None:
            return None
        head, head_seen = self._aligned(mesh, HEAD)
        face, face_seen = self._aligned(mesh, FACE)
        colours = cv2.resize(head, (2 * HEAD.cells,) * 2, interpolation=cv2.INTER_AREA)
        return Features(
            _direction(mesh),
            np.where(head_seen.repeat(2, axis=0).repeat(2, axis=1), colours, np.nan),
            np.where(head_seen, _edges(head, HEAD), np.nan),
            np.where(face_seen, _edges(face, FACE), np.nan),
        )

    def _aligned(self, mesh: np.ndarray, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The window's image, with eyes and mouth in fixed places, and which of its cells are in the frame."""
        left, right = (mesh[list(corners), :2].mean(axis=0) for corners in EYE_CORNERS)
        eyes = (left + right) / 2
        down = mesh[MOUTH, :2].mean(axis=0) - eyes
        axes = window.span * np.column_stack([left - right, ASPECT * down])
        corner = eyes + window.drop * down - axes.sum(axis=1) / 2
        steps = (np.arange(window.cells) + 0.5) / window.cells
        cells = np.stack(np.meshgrid(steps, steps), axis=-1) @ axes.T + corner
        in_frame = cells @ self._mapping[:, :2] + self._mapping[:, 2]
        seen = ((in_frame >= 0) & (in_frame < self._frame_size)).all(axis=-1, keepdims=True)
        return warped(self._picture, np.column_stack([axes / window.pixels, corner]), window.pixels), seen


def compare(known: Sequence[Portrait], new: Sequence[Portrait]) -> Verdict:
    """Whether new portraits are of the person in the known ones. Neither may be empty."""
    wardrobes = [Wardrobe(each.sighting.look) for each in known]
    colours = [max(wardrobe.likeness(each.sighting.look)[0] for wardrobe in wardrobes) for each in new]
    if np.median(colours) >= SAME_COLOURS:
        return Verdict.SAME
    unlike = 0
    for portrait in new:
        matches = [_match(each.features, portrait.features) for each in known]
        if Verdict.SAME in matches:
            return Verdict.SAME
        unlike += Verdict.OTHER in matches
    return Verdict.OTHER if unlike >= MIN_UNLIKE else Verdict.UNCLEAR


def _match(one: Features | None, other: Features | None) -> Verdict:
    if one is None or other is None:
        return Verdict.UNCLEAR
    face = _correlation(one.face, other.face)
    head = (face + _correlation(one.colours, other.colours) + _correlation(one.outline, other.outline)) / 3
    if head >= SAME_HEAD or face >= SAME_FACE:
        return Verdict.SAME
    return Verdict.OTHER if one.direction @ other.direction > math.cos(math.radians(MAX_TURN)) else Verdict.UNCLEAR


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Over the cells that both have. It is 1 if there are none, since nothing is then seen to differ."""
    both = np.isfinite(one + other)
    if not both.any():
        return 1.0
    one, other = one[both] - one[both].mean(), other[both] - other[both].mean()
    return float(one @ other / max(np.linalg.norm(one) * np.linalg.norm(other), 1e-9))


def _direction(mesh: np.ndarray) -> np.ndarray:
    """Where the face points, once its roll is undone."""
    across, down = (mesh[last] - mesh[first] for first, last in (CHEEKS, BROW_AND_CHIN))
    x, y, z = np.cross(across, down)
    roll = math.atan2(across[1], across[0])
    cos, sin = math.cos(roll), math.sin(roll)
    return np.array([cos * x + sin * y, cos * y - sin * x, z]) / math.hypot(x, y, z)


def _edges(image: np.ndarray, window: Window) -> np.ndarray:
    """Cells × cells × `DIRECTIONS`: histograms of oriented gradients, each normalised for contrast."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32), (0, 0), 0.8)
    strength, angle = cv2.cartToPolar(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    directions = np.linspace(0, math.tau, DIRECTIONS, endpoint=False, dtype=np.float32)
    # The power shares each gradient among the nearest directions only.
    votes = strength[..., None] * np.maximum(np.cos(angle[..., None] - directions), 0) ** 6
    step = window.pixels // window.cells
    cells = cv2.GaussianBlur(votes, (0, 0), step / 2)[step // 2 :: step, step // 2 :: step]
    contrast = np.linalg.norm(cells, axis=-1, keepdims=True)
    # Half the mean contrast is added, so that the noise of a plain wall makes no edges.
    return np.sqrt(cells / np.maximum(contrast + contrast.mean() / 2, 1e-9))
