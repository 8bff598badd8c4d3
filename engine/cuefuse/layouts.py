"""From whatever joints a source has to a whole `Skeleton`: named joint orders, derived joints and short gaps."""

from collections.abc import Sequence
from functools import reduce
from typing import Literal

import numpy as np

from cuefuse.signals.skeleton import JOINTS, Skeleton

SIDES = ("left", "right")
# Stands in a layout for a point somewhere between pelvis and neck.
ON_SPINE = "spine"
# How far from pelvis to neck each spine joint lies, and each clavicle from neck to shoulder, in Xsens's body model.
SPINE = {"l5": 0.21, "l3": 0.40, "t12": 0.58, "t8": 0.75}
CLAVICLE = 0.2
# Seconds. A straight line across more than this would miss most of the swing of a leg.
MAX_GAP = 0.25
# A worse way to place a joint is taken only where the better is seen in less than this share of as many frames.
MIN_SEEN_SHARE = 0.8

Layout = tuple[str | None, ...]


def _layout(text: str) -> Layout:
    """Names between spaces; `<` and `>` stand for left and right, and `-` for a point that is not kept."""
    names = text.replace("<", "left_").replace(">", "right_").split()
    return tuple(None if name == "-" else name for name in names)


_KINECT_LEGS = "<hip <knee <foot <toe >hip >knee >foot >toe"
_OPENPOSE_ARMS = "nose neck >shoulder >elbow >hand <shoulder <elbow <hand"
_OPENPOSE_REST = ">hip >knee >foot <hip <knee <foot >eye <eye >ear <ear"
_COCO = "nose <eye >eye <ear >ear <shoulder >shoulder <elbow >elbow <hand >hand <hip >hip <knee >knee <foot >foot"
# Its point 17 is the top of the head, so the head's centre is derived.
_HALPE = f"{_COCO} - neck pelvis <toe >toe - - <heel >heel"
_FEET = "<toe - <heel >toe - >heel"
# 68 points of the face, and 21 of each hand, left first, of which the 13th is the middle finger's tip.
_FACE_AND_HANDS = "- " * 68 + "".join(f"{'- ' * 12}{side}fingertip {'- ' * 8}" for side in "<>")

LayoutName = Literal[
    "kinect20",
    "kinect25",
    "mediapipe33",
    "coco17",
    "coco18",
    "coco133",
    "body25",
    "body25b",
    "halpe26",
    "halpe136",
    "h36m17",
    "gait16",
    "xsens23",
]
LAYOUTS: dict[str, Layout] = {
    "kinect20": _layout(
        f"pelvis spine neck head <shoulder <elbow <hand <fingertip >shoulder >elbow >hand >fingertip {_KINECT_LEGS}"
    ),
    "kinect25": _layout(
        "pelvis spine - head <shoulder <elbow <hand - >shoulder >elbow >hand - "
        f"{_KINECT_LEGS} neck <fingertip - >fingertip -"
    ),
    "mediapipe33": _layout(
        "nose - <eye - - >eye - <ear >ear - - <shoulder >shoulder <elbow >elbow <hand >hand - - "
        "<fingertip >fingertip - - <hip >hip <knee >knee <foot >foot <heel >heel <toe >toe"
    ),
    "coco17": _layout(_COCO),
    "coco18": _layout(f"{_OPENPOSE_ARMS} {_OPENPOSE_REST}"),
    "body25": _layout(f"{_OPENPOSE_ARMS} pelvis {_OPENPOSE_REST} {_FEET}"),
    # Its points 17 and 18 are the top of the neck and of the head. As in BODY_25, the neck is between the shoulders.
    "body25b": _layout(f"{_COCO} - - {_FEET}"),
    "halpe26": _layout(_HALPE),
    "halpe136": _layout(f"{_HALPE} {_FACE_AND_HANDS}"),
    "coco133": _layout(f"{_COCO} {_FEET} {_FACE_AND_HANDS}"),
    "h36m17": _layout(
        "pelvis >hip >knee >foot <hip <knee <foot spine neck nose head <shoulder <elbow <hand >shoulder >elbow >hand"
    ),
    "gait16": _layout(
        "pelvis spine neck head <shoulder <elbow <hand >shoulder >elbow >hand <hip <knee <foot >hip >knee >foot"
    ),
    "xsens23": _layout(
        "pelvis l5 l3 t12 t8 neck head >clavicle >shoulder >elbow >hand <clavicle <shoulder <elbow <hand "
        ">hip >knee >foot >toe <hip <knee <foot <toe"
    ),
}

# A joint that the source lacks is the mean of one of these sets, the best first.
_MEANS: dict[str, list[tuple[str, ...]]] = {
    "pelvis": [("left_hip", "right_hip")],
    "neck": [("left_shoulder", "right_shoulder")],
    "head": [("left_ear", "right_ear"), ("left_eye", "right_eye"), ("nose",), ("left_ear",), ("right_ear",)],
}

# Each joint as frames × (x, y, z, [image x, image y], [confidence]).
_Body = dict[str, np.ndarray]


def assemble(
    positions: np.ndarray,
    joints: Sequence[str | None],
    times: np.ndarray,
    *,
    confidence: np.ndarray | None = None,
    image: np.ndarray | None = None,
    max_gap: float = MAX_GAP,
    flat: bool = False,
    root_relative: bool = False,
) -> Skeleton:
    """Make a skeleton from tracked points: fill short gaps, and derive pelvis, neck, head, spine and clavicles.

    Which joints it has depends on `joints` alone. Units and axes are left as they are.

    Args:
        positions: Shape (frames, points, 3), NaN where unseen.
        joints: For each point a name from `JOINTS`, `ON_SPINE`, or None to leave it out; see `LAYOUTS`.
        times: Shape (frames,). The seconds of each frame.
        confidence: Shape (frames, points), from 0 to 1. A derived joint is as sure as the least sure of its sources.
        image: Shape (frames, points, 2), in pixels. They are filled and derived as the positions are.
        max_gap: The most seconds between two sightings of a point that a straight line may bridge.
        flat: Whether the source had no depth.
        root_relative: Whether the source did not follow the body through the room.
    """
    points = fill_gaps(positions, times, max_gap)
    if image is not None:
        points = np.concatenate([points, fill_gaps(image, times, max_gap)], axis=2)
    rated = confidence is not None
    if confidence is not None:
        points = np.concatenate([points, np.nan_to_num(confidence)[..., None]], axis=2)
    body = {name: points[:, i] for i, name in enumerate(joints) if name and name != ON_SPINE}
    for name, sets in _MEANS.items():
        known = [names for names in sets if body.keys() >= set(names)]
        if name not in body and known:
            midpoints = [_between(body[names[0]], body[names[-1]], 0.5, rated) for names in known]
            body[name] = best_seen(*midpoints)
    if body.keys() >= {"pelvis", "neck"} and not body.keys() >= SPINE.keys():
        way = [points[:, i] for i, name in enumerate(joints) if name == ON_SPINE or name in SPINE]
        body = _spine(body["pelvis"], way, body["neck"], rated) | body
    for side in SIDES:
        if body.keys() >= {"neck", f"{side}_shoulder"} and f"{side}_clavicle" not in body:
            body[f"{side}_clavicle"] = _between(body["neck"], body[f"{side}_shoulder"], CLAVICLE, rated)
    # Unknown names are kept for `Skeleton` to refuse.
    names = (*(name for name in JOINTS if name in body), *(body.keys() - set(JOINTS)))
    whole = np.stack([body[name] for name in names], axis=1)
    pixels = None if image is None else whole[..., 3:5]
    confidences = whole[..., -1] if rated else None
    return Skeleton(whole[..., :3], names, times, confidences, pixels, flat, root_relative)


def fill_gaps(points: np.ndarray, times: np.ndarray, max_gap: float = MAX_GAP) -> np.ndarray:
    """Bridge each point's short gaps with straight lines.

    Args:
        points: Shape (frames, points, coordinates). A point is unseen if any of its coordinates is not finite.
        times: Shape (frames,). The seconds of each frame.
        max_gap: The most seconds between two sightings that are bridged.

    Returns:
        The same shape, with NaN in every coordinate of a point that is still unseen. Without gaps, `points` itself.
    """
    if np.isfinite(points).all():
        return points
    filled = np.array(points, dtype=np.float64)
    # NumPy is slow to reduce along a last axis of three.
    whole = reduce(np.logical_and, np.isfinite(filled).transpose(2, 1, 0))
    for place in np.flatnonzero(~whole.all(axis=1)):
        track = filled[:, place]
        visible = whole[place]
        track[~visible] = np.nan
        seen, unseen = np.flatnonzero(visible), np.flatnonzero(~visible)
        if len(seen):
            unseen = unseen[(seen[0] < unseen) & (unseen < seen[-1])]
            following = np.searchsorted(seen, unseen)
            short = unseen[times[seen[following]] - times[seen[following - 1]] <= max_gap]
            for values in track.T:
                values[short] = np.interp(times[short], times[seen], values[seen])
    return filled


def best_seen(*tracks: np.ndarray) -> np.ndarray:
    """Choose among estimates of one point. One serves throughout, since changing would look like movement.

    Args:
        tracks: The estimates, the best first. Each has shape (frames, coordinates), with NaN where it is unseen.

    Returns:
        The first that is seen about as often as any.
    """
    counts = [np.isfinite(track[:, 0]).sum() for track in tracks]
    enough = MIN_SEEN_SHARE * max(counts)
    return next(track for track, count in zip(tracks, counts, strict=True) if count >= enough)


def _between(start: np.ndarray, end: np.ndarray, share: float, rated: bool) -> np.ndarray:
    """The point at this share of the way. If `rated`, its last coordinate is the lower of the two confidences."""
    point = start + share * (end - start)
    if rated:
        point[:, -1] = np.minimum(start[:, -1], end[:, -1])
    return point


def _spine(pelvis: np.ndarray, way: list[np.ndarray], neck: np.ndarray, rated: bool) -> _Body:
    """The joints of `SPINE` along the line from pelvis to neck that passes through the points of `way`."""
    trunk = _distance(pelvis, neck)
    way = [point for point in way if 0 < _distance(pelvis, point) < trunk]
    line = [pelvis, *sorted(way, key=lambda point: _distance(pelvis, point)), neck]
    lengths = np.cumsum([0, *map(_distance, line, line[1:])]) if way else np.arange(2)
    places = np.interp(list(SPINE.values()), lengths / lengths[-1], np.arange(len(line)))
    return {
        name: _between(line[int(place)], line[int(place) + 1], place % 1, rated)
        for name, place in zip(SPINE, places, strict=True)
    }


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    """The mean distance between two points, or zero where they are never seen together."""
    offsets = a[:, :3] - b[:, :3]
    distances = np.sqrt(np.einsum("fc,fc->f", offsets, offsets))
    seen = distances[np.isfinite(distances)]
    return float(seen.sum() / max(len(seen), 1))
