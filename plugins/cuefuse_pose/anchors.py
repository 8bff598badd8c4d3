"""Decoding the outputs of MediaPipe's single-shot detectors, which give a box and key points at every anchor."""

import math
from collections.abc import Sequence

import numpy as np

# Boxes that share more than this of their union are one, as in MediaPipe's graphs.
SAME_BOX = 0.3


def anchor_grid(grids: Sequence[tuple[int, int]]) -> np.ndarray:
    """Anchors × 2, in fractions of the input, for grids given as cells a side and anchors a cell."""
    middles = [(np.indices((cells, cells)).T.reshape(-1, 2) + 0.5) / cells for cells, _ in grids]
    return np.concatenate([np.repeat(points, each, axis=0) for points, (_, each) in zip(middles, grids, strict=True)])


def merged_boxes(
    boxes: np.ndarray, logits: np.ndarray, anchors: np.ndarray, side: int, min_score: float
) -> list[tuple[float, np.ndarray]]:
    """Weighted non-maximum suppression.

    Args:
        boxes: Anchors × (centre, size, then key points), in pixels of the input from the anchor.
        logits: Anchors × 1.
        anchors: From `anchor_grid`.
        side: Pixels of the input.
        min_score: The least probability of a box that counts.

    Returns:
        Each object's probability and its (2 + key points) × 2 centre, size and key points, in fractions of the input.
        The surest comes first.
    """
    kept = np.flatnonzero(logits[:, 0] >= math.log(min_score / (1 - min_score)))
    kept = kept[np.argsort(-logits[kept, 0], kind="stable")]
    # In single precision, as for released models: tracking magnifies any change in rounding.
    scores = sigmoid(logits[kept, 0]).astype(float)
    points = boxes[kept].reshape(len(kept), boxes.shape[1] // 2, 2) / side + anchors[kept, None]
    points[:, 1] -= anchors[kept]
    objects = []
    while len(points):
        centres, sizes = points[:, 0], points[:, 1]
        lows, highs = centres - sizes / 2, centres + sizes / 2
        shared = (np.minimum(highs, highs[0]) - np.maximum(lows, lows[0])).clip(0).prod(axis=1)
        same = shared > SAME_BOX * (sizes.prod(axis=1) + sizes[0].prod() - shared)
        same[0] = True
        weights = scores[same, None, None]
        objects.append((float(scores[0]), (points[same] * weights).sum(axis=0) / weights.sum()))
        points, scores = points[~same], scores[~same]
    return objects


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """Probabilities from log-odds, at their precision and without overflow."""
    return 0.5 + 0.5 * np.tanh(0.5 * logits)
