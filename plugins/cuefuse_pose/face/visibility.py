"""Which parts of a face are really seen. The network draws eyes and lips on whatever covers them."""

import cv2
import numpy as np

from cuefuse.signals.face import EYE_CORNERS, MESH_POINTS
from cuefuse_pose.detection import in_picture
from cuefuse_pose.face.angles import STABLE_POINTS, HeadPose
from cuefuse_pose.face.mesh import OPPOSITE

# Degrees of yaw at which the nose hides the far eye, and at which the far half of the face is out of sight.
MAX_EYE_YAW, MAX_CHEEK_YAW = 45.0, 55.0
# The thresholds lie between what 84 faces gave when bare, and with a photograph of a hand pasted on them.
# A part is seen while its pattern of colour correlates this well with its own in the frames before.
MIN_LIKENESS = 0.25
# Otherwise it needs as much contrast as it had, within these bounds. Contrast is the logarithm of how much darker the
# lids or the lips' seam are than the skin beside them, plus a share of how much redder the lips are.
FAINT_CONTRAST, CLEAR_CONTRAST, RED_SHARE = 0.1, 0.35, 0.5
# How much of the remembered pattern and contrast each sight replaces, so that they span about two seconds.
MEMORY_GAIN = 0.03
# Lips differ from skin more in hue than in brightness, but hue varies about this many times less over a face.
REDNESS_WEIGHT = 4.0
# Added to levels of 0 to 255 before the logarithm, so that noise in black counts for little.
BLACK_LEVEL = 8.0
# Millimetres about an eye's middle that hold its lids and brow.
EYE_REACH = 30.0
# The mesh's number for the foot of the nose, and millimetres below it at which the mouth's region begins.
NOSE_FOOT, BELOW_NOSE = 2, 4.0


def _both_sides(points: list[int]) -> np.ndarray:
    return np.union1d(points, OPPOSITE[points])


# The mesh's numbers for a part's dark line, for the skin beside it, and for the rest of its region; then the lips.
_RIGHT_EYE = (
    [161, 160, 159, 158, 157, 144, 145, 153],
    [229, 230, 231, 119, 118],
    [33, 133, 30, 29, 27, 28, 56, 24, 23, 22, 26, 110, 225, 224, 223, 222, 46, 53, 52, 65, 190, 130, 247, 7, 155],
)
_MOUTH = (
    [13, 14, 82, 87, 81, 178, 80, 88, 191, 95, 78, 62, 76],
    [164, 167, 165, 92, 186, 57, 43, 106, 182, 83, 18],
    [11, 72, 73, 74, 16, 85, 180, 90, 0, 37, 39, 40, 17, 84, 181, 91, 61, 206, 216, 212, 202, 204, 194, 201, 200],
    [11, 72, 73, 74, 16, 85, 180, 90],
)


class _Part:
    """An eye or the mouth, and how it has looked."""

    def __init__(self, dark: np.ndarray, skin: np.ndarray, rest: np.ndarray, lips: np.ndarray | None = None) -> None:
        self.dark = dark
        # The dark line is left out of the pattern, since blinks and speech change it.
        self._region = np.concatenate([skin, rest])
        self._weights = np.zeros((2, MESH_POINTS))
        self._weights[0, dark], self._weights[0, skin] = -1 / len(dark), 1 / len(skin)
        if lips is not None:
            self._weights[1, lips], self._weights[1, skin] = RED_SHARE / len(lips), -RED_SHARE / len(skin)
        self._pattern: np.ndarray | None = None
        self._contrast = 0.0

    def is_seen(self, colours: np.ndarray) -> bool:
        """`colours` has shape (2, points): the brightness and the redness at each point of the mesh."""
        contrast = float(np.vdot(colours, self._weights))
        region = colours.take(self._region, axis=1)
        pattern = _unit((region - region.sum(axis=1, keepdims=True) / len(self._region)).ravel())
        familiar = self._pattern is not None and pattern @ self._pattern >= MIN_LIKENESS
        if not familiar and contrast < min(max(self._contrast, FAINT_CONTRAST), CLEAR_CONTRAST):
            return False
        if self._pattern is None:
            self._pattern, self._contrast = pattern, contrast
        self._pattern = _unit(self._pattern + MEMORY_GAIN * (pattern - self._pattern))
        self._contrast += MEMORY_GAIN * (contrast - self._contrast)
        return True


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(vector @ vector) ** 0.5, 1e-6)


class Visibility:
    """Tells whether the picture shows one person's eyes and mouth where the mesh has them."""

    def __init__(self) -> None:
        self._parts = (
            _Part(*(OPPOSITE[points] for points in _RIGHT_EYE)),
            _Part(*map(np.array, _RIGHT_EYE)),
            _Part(*map(_both_sides, _MOUTH)),
        )

    def parts_seen(self, image: np.ndarray, mesh: np.ndarray, pose: HeadPose) -> np.ndarray:
        """Whether the left eye, the right eye and the mouth are seen in the next frame, with shape (3,)."""
        places = mesh[None, :, :2].astype(np.float32)
        levels = cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
        red, green, _ = np.log(levels + BLACK_LEVEL).T
        colours = np.array([green, REDNESS_WEIGHT * (red - green)])
        inside = in_picture(mesh, image)
        yaw = pose.angles[0]
        facing = (yaw < MAX_EYE_YAW, yaw > -MAX_EYE_YAW, True)
        return np.array(
            [
                faces and inside[part.dark].all() and part.is_seen(colours)
                for part, faces in zip(self._parts, facing, strict=True)
            ]
        )


def hidden_points(mesh: np.ndarray, pose: HeadPose, seen: np.ndarray) -> np.ndarray:
    """Which points of a mesh are out of sight, given `Visibility.parts_seen`. The shape is (points,)."""
    shape = (mesh - mesh[NOSE_FOOT]) @ pose.rotation / pose.scale
    hidden = np.zeros(len(mesh), bool) if seen[2] else shape[:, 1] > BELOW_NOSE
    for corners, is_seen in zip(EYE_CORNERS, seen[:2], strict=True):
        if not is_seen:
            hidden |= np.linalg.norm(shape - shape[corners, :].mean(axis=0), axis=1) < EYE_REACH
    # These are placed by the head as a whole, as the eyes' corners are behind dark glasses.
    hidden[STABLE_POINTS] = False
    yaw = pose.angles[0]
    if abs(yaw) > MAX_CHEEK_YAW:
        hidden |= np.sign(yaw) * (shape[:, 0] - shape[OPPOSITE, 0]) > 0
    return hidden
