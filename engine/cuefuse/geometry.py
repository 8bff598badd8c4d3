"""Skeleton geometry that plugins share: resampling in true time, limb scaling, the body's frame and angles.

Positions have shape (frames, 23, 3): the joints of `BODY`, in metres with Z up. NaN marks an unseen joint, and makes
NaN only of the results that depend on that joint.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress
from typing import Literal, Self

import numpy as np

from cuefuse.layouts import SPINE, assemble
from cuefuse.signals import JOINTS, Skeleton
from cuefuse.signals.timed import INSTANT, elapsed, is_gap, step

# Each joint's parent, and its place (forward, left, up) in round figures for a standing adult of 1.7 m.
_TRUNK = {
    "pelvis": ("", (0, 0, 0)),
    "l5": ("pelvis", (0, 0, 0.10)),
    "l3": ("l5", (0, 0, 0.20)),
    "t12": ("l3", (0, 0, 0.30)),
    "t8": ("t12", (0, 0, 0.40)),
    "neck": ("t8", (0, 0, 0.52)),
    "head": ("neck", (0, 0, 0.64)),
}
_LEFT = {
    "clavicle": ("t8", (0, 0.03, 0.48)),
    "shoulder": ("clavicle", (0, 0.18, 0.48)),
    "elbow": ("shoulder", (0, 0.18, 0.18)),
    "hand": ("elbow", (0, 0.18, -0.07)),
    "hip": ("pelvis", (0, 0.09, 0)),
    "knee": ("hip", (0, 0.09, -0.42)),
    "foot": ("knee", (0, 0.09, -0.83)),
    "toe": ("foot", (0.15, 0.09, -0.89)),
}


def _limbs(side: str, sign: int) -> dict[str, tuple[str, tuple[float, float, float]]]:
    """The entries of `_LEFT` for one side, where `sign` is 1 on the left and −1 on the right."""
    limbs = {}
    for joint, (parent, (forward, left, up)) in _LEFT.items():
        own_parent = f"{side}_{parent}" if parent in _LEFT else parent
        limbs[f"{side}_{joint}"] = (own_parent, (forward, sign * left, up))
    return limbs


_TREE = _TRUNK | _limbs("left", 1) | _limbs("right", -1)
BODY = tuple(_TREE)
"""The 23 joints of the standard body, each after its parent."""
INDEX = {joint: number for number, joint in enumerate(BODY)}
"""Each joint's place in `BODY`."""
PARENTS = {joint: parent for joint, (parent, _) in _TREE.items() if parent}
"""Each joint's parent. The pelvis has none."""
STANDARD = np.array([place for _, place in _TREE.values()], dtype=float)
"""Shape (23, 3). The standing pose, as (forward, left, up) in metres from the pelvis."""
STANDARD.flags.writeable = False

# The distance across these joints hardly changes, so a bone that skips them still has a standard length.
_STIFF = frozenset({*SPINE, "left_clavicle", "right_clavicle"})
_DERIVED = [INDEX[joint] for joint in ("pelvis", "neck", "head", *_STIFF)]
_WITH_FACE = (*BODY, *(joint for joint in JOINTS if joint not in BODY))
_OWN_PARENTS = np.array([INDEX[parent] for parent in PARENTS.values()])
# Metres below which two joints are one point, as where a rig has bones of no length.
COINCIDENT = 1e-3
# Frames that are resampled at once, so that they stay in the processor's cache.
BLOCK_FRAMES = 512

Root = Literal["auto", "pelvis", "neck"]


def from_zero(skeleton: Skeleton) -> tuple[float, Skeleton]:
    """Restart the clock of `skeleton` at zero, so that no measure depends on where its clock began.

    Returns:
        The seconds of its first frame, or zero if it has none, and the skeleton with times since then.
    """
    start = float(skeleton.times[0]) if len(skeleton.times) else 0.0
    return start, replace(skeleton, times=elapsed(skeleton.times))


def ticks(times: np.ndarray, rate: float, origin: float | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Choose regular times at which to resample, outside the source's gaps.

    Args:
        times: Shape (frames,). The source's seconds.
        rate: Ticks a second.
        origin: The seconds from which the ticks lie whole steps apart. By default, half a step after zero.

    Returns:
        The seconds of each tick, and the number of gaps before it, both of shape (ticks,). A source that is too
        short to hold a tick gives the time of its middle frame.
    """
    if not len(times):
        return times, np.zeros(0, dtype=int)
    gaps = np.flatnonzero(is_gap(np.diff(times), step(times)))
    phase = 0.5 if origin is None else origin * rate
    # The numbers of the first and last tick in each stretch between gaps.
    firsts = np.ceil((times[np.append(0, gaps + 1)] - INSTANT) * rate - phase)
    lasts = np.floor((times[np.append(gaps, -1)] + INSTANT) * rate - phase)
    counts = (lasts - firsts + 1).astype(int)
    stretch = np.repeat(np.arange(len(counts)), counts)
    if not len(stretch):
        return times[[len(times) // 2]], np.zeros(1, dtype=int)
    earlier = counts.cumsum() - counts
    numbers = np.arange(len(stretch)) + (firsts - earlier)[stretch]
    return (numbers + phase) / rate, stretch


def resample(skeleton: Skeleton, times: np.ndarray) -> np.ndarray:
    """Interpolate a skeleton linearly, as the joints of `BODY`.

    Args:
        skeleton: The source, with any joints. Those that it lacks are derived where they can be, or else are NaN.
        times: Shape (frames,). Seconds on the skeleton's clock, as from `ticks`.

    Returns:
        Positions of shape (frames, 23, 3), in metres.
    """
    source = skeleton.times
    before = np.maximum(np.searchsorted(source, times + INSTANT) - 1, 0)
    # A time that falls on a frame needs no other, so a neighbour's NaN does not reach it.
    after = np.minimum(before + (times - source[before] > INSTANT), len(source) - 1)
    share = (times - source[before]) / np.maximum(source[after] - source[before], INSTANT)
    positions = np.full((len(times), len(_WITH_FACE), 3), np.nan)
    longest = np.full(len(PARENTS), np.nan)
    for start in range(0, len(times), BLOCK_FRAMES):
        rows = slice(start, start + BLOCK_FRAMES)
        first, last = skeleton.positions[before[rows]], skeleton.positions[after[rows]]
        block = positions[rows]
        with np.errstate(invalid="ignore"):
            block[:, _places(skeleton.joints)] = first + share[rows, None, None] * (last - first)
            block[~np.isfinite(block[..., 0] + block[..., 1] + block[..., 2])] = np.nan
        bone_lengths = length(block[:, 1 : len(BODY)] - block[:, _OWN_PARENTS])
        longest = np.fmax(longest, np.fmax.reduce(bone_lengths))
    return _completed(positions, times, longest)


@lru_cache(maxsize=64)
def _places(joints: tuple[str, ...]) -> np.ndarray:
    return np.array([_WITH_FACE.index(joint) for joint in joints], dtype=int)


def _completed(positions: np.ndarray, times: np.ndarray, longest: np.ndarray) -> np.ndarray:
    """Derive the joints of `BODY` that are lacking, or that end a bone whose `longest` length is nothing."""
    for number in np.flatnonzero(longest < COINCIDENT):
        joint = BODY[number + 1]
        spare = PARENTS[joint] if PARENTS[joint] in _STIFF and joint not in _STIFF else joint
        positions[:, INDEX[spare]] = np.nan
    seen = ~np.isnan(positions[:, :, 0]).all(axis=0)
    if seen.any() and not seen[_DERIVED].all():
        whole = assemble(positions[:, seen], list(compress(_WITH_FACE, seen)), times, max_gap=0)
        positions[:, _places(whole.joints)] = whole.positions
    return positions[:, : len(BODY)]


@dataclass(frozen=True)
class StandardBody:
    """A body's poses with its bones at standard lengths.

    Each joint hangs from its nearest ancestor that is mostly seen with it, the same one in every frame. Where that
    skips a joint that bends, or the source is flat, lengths are instead scaled by one factor for the whole body.

    Attributes:
        root: The pelvis, or the neck for a body whose pelvis is mostly unseen.
        parents: For each joint, the index of the one that it hangs from; the root's is its own.
        bones: Shape (frames, 23, 3), in metres. The vector from each joint's parent to the joint.
        bridged: Shape (23,). Whether each joint's bone skips a joint that bends.
    """

    root: str
    parents: tuple[int, ...]
    bones: np.ndarray
    bridged: np.ndarray

    @classmethod
    def of(cls, positions: np.ndarray, flat: bool = False, root: Root = "auto") -> Self:
        """Scale a body's bones to standard lengths, and keep their directions.

        Args:
            positions: Shape (frames, 23, 3), as from `resample`.
            flat: Whether the source had no depth, so that a bone's length depends on its direction.
            root: The joint that the body hangs from. "auto" takes the pelvis, unless that is mostly unseen.
        """
        seen = (~np.isnan(positions[:, :, 0])).astype(float)
        together = seen.T @ seen
        accompanies = 2 * together > together.diagonal()
        name, parents, standard = _hang(accompanies.tobytes(), root)
        bones = positions - positions[:, parents]
        lengths = length(bones)
        with np.errstate(invalid="ignore", divide="ignore"):
            factors = standard / np.where(lengths < COINCIDENT, np.nan, lengths)
        loose = np.isnan(standard) | flat
        loose[INDEX[name]] = False
        if together.diagonal()[loose].any():
            # The median passes over the bones that a flat view foreshortens.
            known = factors[~np.isnan(factors)]
            factors[:, loose] = np.median(known) if len(known) else np.nan
        return cls(name, parents, bones * factors[:, :, None], np.isnan(standard))

    def between(self, starts: Sequence[str], ends: Sequence[str]) -> np.ndarray:
        """Find the vectors between pairs of joints.

        Args:
            starts: The name of each pair's first joint.
            ends: The name of each pair's second joint.

        Returns:
            Shape (frames, pairs, 3), in metres. NaN only where a bone on the way from start to end is unseen.
        """
        paths = _paths(self.parents, tuple(starts), tuple(ends))
        unseen = np.isnan(self.bones)
        vectors = paths @ np.where(unseen, 0, self.bones)
        vectors[unseen[:, :, 0] @ np.abs(paths).T > 0] = np.nan
        return vectors

    @property
    def positions(self) -> np.ndarray:
        """The joints in metres from the root, with shape (frames, 23, 3)."""
        return self.between((self.root,) * len(BODY), BODY)


@lru_cache(maxsize=1024)
def _hang(accompanies: bytes, wanted: Root) -> tuple[str, tuple[int, ...], np.ndarray]:
    """Root, parents, and each bone's standard length or NaN. `accompanies[a, b]`: a is mostly seen when b is."""
    table = np.frombuffer(accompanies, dtype=bool).reshape(len(BODY), -1)
    pelvis, neck = INDEX["pelvis"], INDEX["neck"]
    root = wanted
    if root == "auto":
        root = "neck" if table[neck, neck] and not table[pelvis, neck] else "pelvis"
    parents, lengths = [], []
    for own, joint in enumerate(BODY):
        line = _ancestors(joint, root)
        skipped = next((n for n, name in enumerate(line) if table[INDEX[name], own]), len(line) - 1)
        parents.append(INDEX[line[skipped]] if line else own)
        rigid = line and _STIFF.issuperset(line[:skipped])
        lengths.append(length(STANDARD[own] - STANDARD[parents[-1]]) if rigid else np.nan)
    return root, tuple(parents), np.array(lengths)


def _ancestors(joint: str, root: str) -> list[str]:
    """What a joint may hang from, nearest first. Without a clavicle, an arm hangs from the neck."""
    line: list[str] = []
    while joint != root:
        by_neck = joint == "pelvis" or (joint.endswith("clavicle") and bool(line or root == "neck"))
        joint = "neck" if by_neck else PARENTS[joint]
        line.append(joint)
    return line


@lru_cache(maxsize=1024)
def _paths(parents: tuple[int, ...], starts: tuple[str, ...], ends: tuple[str, ...]) -> np.ndarray:
    """Pairs × bones: 1 or −1 for each bone on the way from start to end."""
    from_root = np.zeros((len(BODY), len(BODY)))
    for joint in range(len(BODY)):
        bone = joint
        while parents[bone] != bone:
            from_root[joint, bone] = 1
            bone = parents[bone]
    return from_root[[INDEX[joint] for joint in ends]] - from_root[[INDEX[joint] for joint in starts]]


def length(vectors: np.ndarray) -> np.ndarray:
    """Return the Euclidean lengths of `vectors` of shape (..., 3), with shape (...)."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale `vectors` of shape (..., 3) to length one. A vector of length zero becomes NaN."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return vectors / length(vectors)[..., None]


def angle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Measure the angles between pairs of vectors.

    Args:
        first: Shape (..., 3).
        second: The same shape, or one that broadcasts with it.

    Returns:
        Shape (...), in degrees from 0 to 180. NaN where either vector has no length.
    """
    first, second = unit(first), unit(second)
    # Unlike the arc cosine, this stays exact near 0 and 180.
    return np.degrees(2 * np.arctan2(length(first - second), length(first + second)))


def mirrored(positions: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Reflect each pose in a plane through the origin. The joints keep their order, so left and right are not swapped.

    Args:
        positions: Shape (frames, joints, 3).
        across: Shape (frames, 3). The normal of each frame's plane, such as the vector from hip to hip.

    Returns:
        The shape and unit of `positions`.
    """
    normal = unit(across)
    return positions - 2 * (positions @ normal[:, :, None]) * normal[:, None]


def in_body_frame(positions: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Turn each pose about the vertical, so that its coordinates are (forward, left, up).

    Args:
        positions: Shape (frames, joints, 3), with Z up.
        across: Shape (frames, 3). A vector that points to the person's left, such as from right hip to left hip.

    Returns:
        The shape and unit of `positions`. NaN in a frame where `across` is unseen or vertical.
    """
    left = unit(across * (1, 1, 0))
    up = np.broadcast_to((0.0, 0.0, 1.0), left.shape)
    return positions @ np.stack([np.cross(left, up), left, up], axis=2)
