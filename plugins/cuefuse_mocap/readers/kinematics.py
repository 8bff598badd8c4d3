"""Forward kinematics: from a rig's joint angles to its joints' positions."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

# Frames worked on at once, so that their rotations stay in the processor's cache.
BLOCK = 512


@dataclass
class Node:
    """A joint of a rig.

    Attributes:
        parent: The index of its parent, or -1 for a root.
        offset: Its position from the parent in the rest pose.
        shifts: Its position channels, each as an axis (0 to 2) and a column of the motion.
        turns: Its rotation channels likewise, in the order in which they apply.
    """

    name: str
    parent: int
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)
    shifts: list[tuple[int, int]] = field(default_factory=list)
    turns: list[tuple[int, int]] = field(default_factory=list)


def positions(nodes: Sequence[Node], motion: np.ndarray, wanted: Sequence[int]) -> np.ndarray:
    """Compute where the joints are in each frame.

    Args:
        nodes: The rig, with parents before their children.
        motion: Shape (frames, channels), with angles in degrees.
        wanted: The indices of the nodes to place.

    Returns:
        Shape (frames, wanted, 3), in the rig's units and axes.
    """
    needed = set(wanted)
    for place in range(len(nodes) - 1, -1, -1):
        if place in needed:
            needed.add(nodes[place].parent)
    order = sorted(needed - {-1})
    turning = sorted({nodes[place].parent for place in order} - {-1})
    relative = _shifts_are_relative(nodes, motion[len(motion) // 2])
    result = np.empty((len(motion), len(wanted), 3))
    for start in range(0, len(motion), BLOCK):
        channels = motion[start : start + BLOCK].T
        turned = _rotations({place: nodes[place].turns for place in turning}, channels)
        placed: dict[int, np.ndarray] = {}
        for place in order:
            node = nodes[place]
            step = np.empty((3, channels.shape[1]))
            step.T[:] = node.offset
            for axis, column in node.shifts:
                step[axis] = channels[column] + (node.offset[axis] if relative and node.parent >= 0 else 0)
            placed[place] = step
            if node.parent >= 0:
                placed[place] = placed[node.parent] + np.einsum("af,acf->cf", step, turned[node.parent])
                if place in turned:
                    turned[place] = np.einsum("abf,bcf->acf", turned[place], turned[node.parent])
        result[start : start + BLOCK] = np.array([placed[place] for place in wanted]).transpose(2, 0, 1)
    return result


def _shifts_are_relative(nodes: Sequence[Node], frame: np.ndarray) -> bool:
    """Most programs write a joint's whole offset in its position channels; some write only the change."""
    votes = 0
    for node in nodes:
        if node.parent >= 0 and node.shifts:
            as_whole = sum(abs(frame[column] - node.offset[axis]) for axis, column in node.shifts)
            as_change = sum(abs(frame[column]) for _, column in node.shifts)
            votes += int(as_change < as_whole) - int(as_whole < as_change)
    return votes > 0


def _rotations(turns: dict[int, list[tuple[int, int]]], channels: np.ndarray) -> dict[int, np.ndarray]:
    """Each joint's axes in its parent's frame, as axes × coordinates × frames. Joints of one order go together."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for place, own in turns.items():
        groups.setdefault(tuple(axis for axis, _ in own), []).append(place)
    rotations: dict[int, np.ndarray] = {}
    for order, places in groups.items():
        axes = np.zeros((3, len(places), 3, channels.shape[1]))
        for axis in range(3):
            axes[axis, :, axis] = 1
        for step, axis in enumerate(order):
            # One tangent of the half angle gives both sine and cosine, for a fraction of their cost.
            tangent = np.tan(channels[[turns[place][step][1] for place in places], None] * (np.pi / 360))
            twice = 2 / (1 + tangent * tangent)
            cosine, sine = twice - 1, twice * tangent
            first, second = axes[(axis + 1) % 3], axes[(axis + 2) % 3]
            first[:], second[:] = cosine * first + sine * second, cosine * second - sine * first
        rotations |= dict(zip(places, axes.swapaxes(0, 1), strict=True))
    return rotations
