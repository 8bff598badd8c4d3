"""Movement, joint angles, joint distances and symmetry in each frame, and their statistics over windows."""

from functools import cache

import numpy as np

from cuefuse import geometry
from cuefuse.geometry import INDEX, STANDARD, StandardBody, length
from cuefuse_mocap.body.catalogue import COUNTERPARTS, HINGES, MOVING, OPTIONAL, PAIRS, PART_OF, TOTALS

# Metres or degrees below which a value is rounding error, which a classifier would scale up into a feature.
NEGLIGIBLE = 1e-6
# A flat view shows symmetry only from the front or back: where the shoulders are at least this share of their
# standard width, which is the cosine of a turn of about 50 degrees.
FACING = 0.65

_SHOULDERS = [INDEX["left_shoulder"], INDEX["right_shoulder"]]
_HIPS = [INDEX["left_hip"], INDEX["right_hip"]]
_HINGES = [INDEX[joint] for joint in HINGES]
_HINGE_ENDS = [INDEX[joint] for joint in HINGES.values()]
_LEFTS = [INDEX[joint] for joint in COUNTERPARTS]
_RIGHTS = [INDEX[joint] for joint in COUNTERPARTS.values()]
_AVERAGED = [number for number, joint in enumerate(COUNTERPARTS) if not joint.endswith(OPTIONAL)]
_STARTS, _ENDS = zip(*PAIRS, strict=True)


def series(body: StandardBody, stretch: np.ndarray, flat: bool) -> np.ndarray:
    """Measure the 67 cues in each frame.

    Args:
        body: The poses, with bones of standard length.
        stretch: Shape (frames,). Frames with the same number follow each other without a gap in the clock.
        flat: Whether the poses are a picture's, without depth.

    Returns:
        Shape (frames, `COLUMNS`): angles in degrees and all else in metres, with NaN where a joint is unseen.
    """
    positions = body.positions
    if body.root != "pelvis":
        positions[:, INDEX[body.root]] = np.nan  # It is still and symmetric by definition, not by measurement.
    angles = geometry.angle(body.bones[:, _HINGES], body.bones[:, _HINGE_ENDS])
    angles[:, body.bridged[_HINGES] | body.bridged[_HINGE_ENDS]] = np.nan
    distances = length(body.between(_STARTS, _ENDS))
    symmetry = _symmetry(positions, body.root, flat)
    blocks = [_movement(positions, stretch, body.root)]
    for block, averaged in ((angles, angles), (distances, distances), (symmetry, symmetry[:, _AVERAGED])):
        blocks += [block, averaged.sum(axis=1, keepdims=True) / averaged.shape[1]]
    return _cleaned(np.hstack(blocks))


def _movement(positions: np.ndarray, stretch: np.ndarray, root: str) -> np.ndarray:
    """Metres since the frame before, for each joint and then each total."""
    joints = np.full((len(positions), len(MOVING)), np.nan)
    joints[1:] = length(positions[1:, 1:] - positions[:-1, 1:])
    joints[1:][stretch[1:] != stretch[:-1]] = np.nan
    members = _members(root)
    unseen = np.isnan(joints)
    totals = np.where(unseen, 0, joints) @ members
    # A total of only the joints in view would jump whenever one came or went.
    totals[(unseen @ members > 0) | ~members.any(axis=0)] = np.nan
    return np.hstack([joints, totals])


@cache
def _members(root: str) -> np.ndarray:
    """`MOVING` × `TOTALS`: 1 where a total counts a joint. Seen from the neck, the torso does not move."""

    def counts(joint: str) -> bool:
        return not joint.endswith(OPTIONAL) and (root == "pelvis" or (joint != root and PART_OF[joint] != "torso"))

    return np.array([[counts(j) and PART_OF[j] in parts for parts in TOTALS.values()] for j in MOVING], dtype=float)


def _symmetry(positions: np.ndarray, root: str, flat: bool) -> np.ndarray:
    """Metres from each joint's mirror image to its counterpart. The shoulders stand in for unseen hips."""
    shoulders = positions[:, _SHOULDERS[0]] - positions[:, _SHOULDERS[1]]
    hips = positions[:, _HIPS[0]] - positions[:, _HIPS[1]]
    by_hips = root == "pelvis" and 2 * np.isfinite(hips).sum() > np.isfinite(shoulders).sum()
    across = hips if by_hips else shoulders
    if flat:
        across[~(length(shoulders) >= FACING * length(np.subtract(*STANDARD[_SHOULDERS])))] = np.nan
    return length(geometry.mirrored(positions[:, _LEFTS], across) - positions[:, _RIGHTS])


def summaries(frames: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """The mean, minimum, maximum, range and standard deviation of each cue in each window, skipping NaN.

    Args:
        frames: Shape (frames, `COLUMNS`).
        firsts: The first frame of each window, ascending. A window ends where the next begins.

    Returns:
        Shape (windows, `FEATURES`). Range and deviation are NaN with fewer than two values.
    """
    seen = frames == frames  # False for NaN.
    counts = np.add.reduceat(seen, firsts, dtype=float)
    low, high = np.fmin.reduceat(frames, firsts), np.fmax.reduceat(frames, firsts)
    with np.errstate(invalid="ignore"):
        mean = np.add.reduceat(np.where(seen, frames, 0), firsts) / counts
        centres = mean if len(firsts) == 1 else np.repeat(mean, np.diff(firsts, append=len(frames)), axis=0)
        deviation = np.sqrt(np.add.reduceat(np.where(seen, frames - centres, 0) ** 2, firsts) / counts)
    table = np.stack([mean, low, high, high - low, deviation], axis=2)
    table[counts < 2, 3:] = np.nan
    return _cleaned(table.reshape(len(firsts), -1))


def _cleaned(values: np.ndarray) -> np.ndarray:
    values[values < NEGLIGIBLE] = 0
    return values
