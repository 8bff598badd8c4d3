"""Synthetic bodies, built bone by bone, and a synthetic study in the design of Poppe et al."""

import numpy as np

import studies
from cuefuse import Skeleton
from cuefuse.geometry import BODY, INDEX, PARENTS, STANDARD
from cuefuse.layouts import LAYOUTS

BONES = np.array([np.zeros(3), *(STANDARD[INDEX[j]] - STANDARD[INDEX[parent]] for j, parent in PARENTS.items())])
LENGTHS = np.linalg.norm(BONES, axis=1)
SEATED = {"knee": (1, 0, 0), "hand": (1, 0, -0.3)}


def joined(bones):
    """Positions from frames × `BODY` × 3 bones."""
    positions = bones.copy()
    for joint, parent in PARENTS.items():
        positions[:, INDEX[joint]] += positions[:, INDEX[parent]]
    return positions


def posed(times, **directions):
    """The standard body with the bones that end at these joints pointing elsewhere."""
    bones = np.tile(BONES, (len(times), 1, 1))
    for joint, direction in directions.items():
        towards = np.asarray(direction, dtype=float)
        bones[:, INDEX[joint]] = LENGTHS[INDEX[joint]] * towards / np.linalg.norm(towards, axis=-1, keepdims=True)
    return Skeleton(joined(bones), BODY, times)


def fidgeting(times, seed=0, lengths=1.0, **vigour):
    """A seated body whose every bone sways smoothly, those that end at the named joints by so many times more."""
    random = np.random.default_rng(seed)
    rest = np.array([SEATED.get(j.partition("_")[2], bone) for j, bone in zip(BODY, BONES, strict=True)])
    rest[1:] /= np.linalg.norm(rest[1:], axis=1, keepdims=True)
    loose = np.array([[0.15 if j.endswith(("elbow", "hand")) else 0.04] for j in BODY])
    reach = loose * random.lognormal(0, 0.15, rest.shape) * [[vigour.get(joint, 1)] for joint in BODY]
    speeds, phases = random.uniform(1, 3, rest.shape), random.uniform(0, 7, rest.shape)
    bones = rest + random.normal(0, loose / 2, rest.shape) + reach * np.sin(times[:, None, None] * speeds + phases)
    bones *= (LENGTHS * lengths)[:, None] / np.linalg.norm(bones, axis=2, keepdims=True)
    return Skeleton(joined(bones), BODY, times)


def without(skeleton, *endings):
    kept = [number for number, joint in enumerate(skeleton.joints) if not joint.endswith(endings)]
    return Skeleton(skeleton.positions[:, kept], [skeleton.joints[number] for number in kept], skeleton.times)


def interviews(folder, pairs, seconds, rate, vigour=lambda lying, task: 2.0 if lying else 1.0):
    """Rows and a lane. Each interviewee lies or not in two tasks, which shows only in the left forearm's `vigour`."""
    rows, order = [], [INDEX[joint] for joint in LAYOUTS["xsens23"]]
    for pair in range(pairs):
        for task in ("game", "wallet"):
            name, lying = f"{pair}_{task}", pair % 2
            body = fidgeting(np.arange(seconds * rate) / rate, len(rows), left_hand=vigour(lying, task))
            np.save(folder / f"{name}.npy", (body.positions[:, order] + (0, 0, 0.5)).astype(np.float32))
            about = {"id": name, "subject": f"s{pair}", "pair": f"p{pair}", "task": task}
            rows.append(about | {"label": studies.CLASSES[1 - lying], "body": f"{name}.npy"})
    return rows, {"kind": "body", "input": "body", "reader": {"layout": "xsens23", "rate": rate, "up": "z"}}
