"""The lookup table of skin probability, and its adaptation to one person in one light.

A table is 32 × 32 × 32 probabilities over Y, Cr and Cb. Its cells are half as wide in chroma as those of an RGB table
of that size, which dark skin needs: it lies within a few levels of grey.
"""

from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter

from cuefuse.errors import InputError, UnreadableFile
from cuefuse.npy import open_npy
from cuefuse_blob.ellipses import Ellipse

DEFAULT_TABLE = Path(__file__).with_name("skin_table.npy")
# Pixels on the longer side of the pictures that are searched and tracked.
SIDE = 320
CELLS = (32, 32, 32)
# From and to, in Y, Cr and Cb. No skin lies outside.
RANGES = (0, 256, 98, 226, 50, 178)
# Deviations, in cells, by which colours are spread. A hand may be lit more or less than the face, but has its hue.
FACE_SPREAD, SCENE_SPREAD = (2.0, 0.7, 0.7), (0.7, 0.5, 0.5)
# A face of one even colour is spread further, up to this, since compression tints small hands with what is around them.
MIN_SPREAD = (2.5, 1.4, 1.4)
# The offline table is never trusted beyond this, so that a face can overrule it.
DOUBT = 0.05
# The share of the face's axes that is sampled, which keeps out hair and background.
CORE = 0.8
# However common its colour is in the scene, the median pixel of the face gets at least these odds of being skin.
FACE_ODDS = 4.0
# The share of the face's commonest colour that a colour needs to have even odds in a scene without it.
RARITY = 0.01


def load_table(path: Path | None = None) -> np.ndarray:
    """Load a table of skin probabilities, shape `CELLS`, from 0 to 1.

    Args:
        path: A file that `cuefuse_blob.training` wrote. The default is the table from the UCI pixels.
    """
    remedy = "Make one with `python -m cuefuse_blob.training`."
    try:
        table = open_npy(path or DEFAULT_TABLE)
    except UnreadableFile as error:
        raise InputError(f"Cannot read the skin table {path}. {remedy}") from error
    if table.shape != CELLS or table.dtype != np.uint8:
        raise InputError(f"{path} is not a skin table: it holds {table.shape} of {table.dtype}. {remedy}")
    return np.array(table, dtype=np.float32) / 255


def colours(image: np.ndarray) -> np.ndarray:
    """Convert an RGB image of uint8 to YCrCb, the table's colour space."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)


def small_picture(image: np.ndarray) -> np.ndarray:
    """An RGB image as YCrCb of at most `SIDE` pixels a side.

    Each pixel averages only four of the image's. That is enough for blobs, and averaging them all would take a third
    of the time of tracking 720p.
    """
    scale = min(SIDE / max(image.shape[:2]), 1)
    return colours(cv2.resize(image, [max(round(length * scale), 1) for length in image.shape[1::-1]]))


def histogram(picture: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """How many of a YCrCb picture's pixels, among those of the uint8 mask, fall in each cell."""
    return cv2.calcHist([picture], [0, 1, 2], mask, CELLS, RANGES)


def look_up(table: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """The probability of each pixel of a YCrCb picture, from 0 to 255, averaged with its neighbours'."""
    cells = cv2.Mat(table, wrap_channels=False)
    return cv2.blur(cv2.calcBackProject([picture], [0, 1, 2], cells, RANGES, 255), (3, 3))


def skin_mask(probability: np.ndarray) -> np.ndarray:
    """255 where `look_up` finds skin more likely than not, else 0."""
    return cv2.threshold(probability, 127, 255, cv2.THRESH_BINARY)[1]


def adapt(table: np.ndarray, picture: np.ndarray, face: Ellipse) -> np.ndarray:
    """Adapt a skin table to one person in one light. A colour gains by being commoner in the face than in the scene.

    Args:
        table: The general probabilities, shape `CELLS`.
        picture: YCrCb, shape (height, width, 3).
        face: Where the person's face is in it.

    Returns:
        New probabilities of the same shape.
    """
    core = face.scaled(CORE).mask(picture.shape)
    counts = histogram(picture, core)
    if not counts.any():
        return table
    own = cv2.meanStdDev(picture, mask=core)[1][:, 0] * CELLS / np.diff(RANGES)[::2]
    spread = np.sqrt(np.maximum(np.square(FACE_SPREAD), np.square(MIN_SPREAD) - own**2))
    in_face = gaussian_filter(counts / counts.sum(), spread)
    in_scene = gaussian_filter(histogram(picture) / core.size, SCENE_SPREAD)
    prior = np.clip(table, DOUBT, 1 - DOUBT)
    odds = np.sqrt(prior / (1 - prior)) * in_face / (in_scene + RARITY * in_face.max())
    seen = counts > 0
    typical = np.quantile(odds[seen], 0.5, weights=counts[seen], method="inverted_cdf")
    odds *= max(1, FACE_ODDS / typical)
    return (odds / (1 + odds)).astype(np.float32)
