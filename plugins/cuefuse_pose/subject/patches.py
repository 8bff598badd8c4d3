"""Small pictures that are cut from a frame, by which heads are compared."""

import cv2
import numpy as np


def square_mapping(middle: np.ndarray, span: float, side: int) -> np.ndarray:
    """The 2 × 3 map from a patch of `side` pixels to the upright square of `span` pixels about an (x, y)."""
    step = span / side
    return np.column_stack([step * np.eye(2), middle - step * side / 2])


def warped(image: np.ndarray, mapping: np.ndarray, side: int, interpolation: int = cv2.INTER_LINEAR) -> np.ndarray:
    """The patch of `side` pixels that a 2 × 3 `mapping` places in an image, whose edge is repeated outside it."""
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, mapping, (side, side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
