"""A joint without markers of its own, from clusters of markers on the segments that it joins."""

import numpy as np

from cuefuse.geometry import unit

# The weight of the guess against the agreement of the segments. In a walk, the squared angle by which a knee
# bends is some ten times this, and that by which it twists about half, so the guess only counts along the axis.
PULL = 0.01


def pivot(upper: list[np.ndarray], lower: list[np.ndarray], guess: np.ndarray) -> np.ndarray:
    """Find the point that stays put in two rigid clusters (SCoRE; Ehrig, Taylor, Duda and Heller, 2006).

    Args:
        upper, lower: The markers on the segments above and below the joint, each of shape (frames, 3).
        guess: A rough track of the joint. A hinge leaves the point free along its axis, and there it stays near this.

    Returns:
        The joint's track, shape (frames, 3). It is NaN unless each cluster has three markers.
    """
    if min(len(upper), len(lower)) < 3:
        return np.full_like(guess, np.nan)
    a, axes_a = _pose(upper)
    b, axes_b = _pose(lower)
    seen = np.isfinite(axes_a + axes_b + guess[..., None]).all(axis=(1, 2))
    if not seen.any():
        return np.full_like(guess, np.nan)
    # The unknowns are the joint's coordinates in each cluster's own frame.
    apart = np.concatenate([axes_a, -axes_b], axis=2)
    middle = np.concatenate([axes_a, axes_b], axis=2) / 2
    design = np.concatenate([apart[seen], PULL**0.5 * middle[seen]]).reshape(-1, 6)
    wanted = np.concatenate([(b - a)[seen], PULL**0.5 * (guess - (a + b) / 2)[seen]]).ravel()
    return (a + b) / 2 + middle @ np.linalg.lstsq(design, wanted)[0]


def _pose(cluster: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Origin (frames × 3) and axes (the columns of frames × 3 × 3) of a cluster's three best-seen markers."""
    first, second, third = sorted(cluster, key=lambda track: np.isnan(track).sum())[:3]
    along = second - first
    normal = np.cross(along, third - first)
    return first, np.stack([unit(along), unit(np.cross(normal, along)), unit(normal)], axis=2)
