"""The paper's seven gestures, as rules on the pose. Lengths are metres on an adult of 1.7 m.

A rule gives where it holds and where it could be judged. A limit on an axis that a picture lacks is passed.
"""

import numpy as np

from cuefuse import Skeleton
from cuefuse.geometry import angle
from cuefuse.signals.timed import runs
from cuefuse_gait.series import median, smoothed
from cuefuse_gait.spans import GESTURES, GestureSpan, find_spans
from cuefuse_gait.upper_body import RATE, UpperBody, along_forearm

# Boxes of (forward, left, up), the least and the most. Left is outward for a pocket.
# The chest and belly, 12 cm deep and 34 cm wide, with room for a hand upon them.
TORSO = (0, -0.17, -0.38), (0.2, 0.17, 0)
# Midway between the wrists of crossed arms, as trackers misplace the hidden one: from the waist to the ears, and no
# further out than an upper arm and a hand's breadth.
FOLD = (0, -0.3, -0.38), (0.4, 0.3, 0.22)
# A phone is held near the midline, between waist and shoulders, at up to a forearm and hand from the body.
READING = (0.2, -0.17, -0.35), (0.5, 0.17, 0.05)
# The wrist from its hip joint. It lies at the pocket's mouth, where a hanging one is 7 cm lower.
POCKET = (-0.12, -0.03, -0.03), (0.17, 0.14, 0.12)
# Degrees of bend at the elbow: more than a hanging arm's, and less than with a hand on the hip.
POCKET_BEND = 25, 70
# Knuckles from the nose, with a finger (8 cm) on the lips or an eye; and from the middle of the skull, which lies
# `SKULL` above the ears and is 10 cm in radius. The hair begins `BROW` above the ears, and just behind them.
FACE_REACH, HAIR_REACH, SKULL, BROW, BEHIND = 0.13, 0.15, 0.04, 0.08, -0.03
# Folded hands overlap by more than half a hand's width; clasped or clapping ones only meet.
CROSSED = 0.05
# Knuckles closer than this are busy with each other.
TOGETHER = 0.15
# Metres a second, relative to the trunk, below which a hand rests; in a walk it swings at about one.
RESTING = 0.25
# Degrees. The eyes alone cover about 30 to either side; the nose lies 15 below the ears in a level head.
TURNED, BOWED = 30, 30
# Seconds that a touch or a glance, a fold, and a lasting posture must hold, and the longest lapse within one.
BRIEF, FOLDED, LASTING, LAPSE = 0.3, 0.5, 1.0, 0.2
# A gesture that is never found counts as absent only if it could be judged in this share of the frames in view.
JUDGED = 0.5


def gesture_spans(skeleton: Skeleton) -> list[GestureSpan]:
    """Detect the seven gestures in a skeleton from video or motion capture.

    Returns:
        A dict for each occurrence, in order of time: `gesture`, `start` and `stop` in seconds, and `count`.

    Raises:
        NoSignal: If nobody is in view.
    """
    body = UpperBody.of(skeleton)
    return find_spans(body.times, gesture_series(body))


def gesture_series(body: UpperBody) -> np.ndarray:
    """Apply each gesture's rule to every frame.

    Returns:
        Shape (frames, `GESTURES`): 1 during a gesture (for pockets, the number of hands), 0 outside it, and NaN where
        the joints that it needs are unseen.
    """
    hands, head = body.knuckles, body.head
    seen = _seen(hands)
    resting = _speed(body.wrists) < RESTING

    above, ahead = (hands - head)[..., 2], (hands - head)[..., 0]
    hair = (_distance(hands, head + np.array([0, 0, SKULL])) < HAIR_REACH) & ((above > BROW) | (ahead < BEHIND))
    face = (_distance(hands, body.nose) < FACE_REACH) & ~hair
    # Crossed arms hide the fingers, so the hands are taken to go on along the forearms.
    overlap = np.diff(along_forearm(body.elbows, body.wrists)[..., 1])[:, 0]
    folded = (overlap > CROSSED) & _inside(body.wrists.mean(axis=1), FOLD)
    free = ~face & ~folded[:, None] & resting
    phone = _inside(hands, READING) & free & (body.pitch > BOWED)[:, None]
    shirt = _inside(hands, TORSO) & free & ~phone & ~(_distance(hands, hands[:, ::-1]) < TOGETHER)
    # Talking hands pause before the chest all the time, and a view from the front cannot tell that from a touch.
    in_depth = ~np.isnan(hands[..., 0])
    turn = np.abs(body.yaw - median(body.yaw))

    def held(holds: np.ndarray, judged: np.ndarray, seconds: float) -> np.ndarray:
        return np.where(_held(holds, body.stretch, seconds), 1, np.where(judged, 0, np.nan))

    # One hand in view is enough for these: the other would hardly be hidden if it were at the face or the chest.
    one = seen[:, 0] | seen[:, 1]
    in_pocket, judged = _pockets(body)
    pockets = np.column_stack([held((in_pocket & resting)[:, side], judged[:, side], LASTING) for side in (0, 1)])
    series = {
        "hands_in_pockets": np.fmax(pockets.sum(axis=1), np.where((pockets == 1).any(axis=1), 1, np.nan)),
        "looking_around": held(turn > TURNED, ~np.isnan(turn), BRIEF),
        "touching_face": held(face.any(axis=1), one & _seen(head)[:, 0], BRIEF),
        "touching_shirt": held((shirt & in_depth).any(axis=1), in_depth.any(axis=1), BRIEF),
        "touching_hair": held(hair.any(axis=1), one & _seen(head)[:, 0], BRIEF),
        "hands_folded": held(folded, ~np.isnan(overlap), FOLDED),
        "looking_at_phone": held(phone.any(axis=1), one & ~np.isnan(body.pitch), LASTING),
    }
    return np.column_stack([series[gesture] for gesture in GESTURES])


def gesture_features(body: UpperBody, series: np.ndarray) -> dict[str, float]:
    """The paper's seven numbers, from what `gesture_series` gave.

    Returns:
        By gesture: 1 if it occurs (for pockets, the most hands at once), 0 if not, and NaN if too few frames tell.
    """
    most = np.fmax.reduce(series)
    in_view = _seen(body.shoulders).any(axis=1).sum()
    known = (most > 0) | (np.sum(~np.isnan(series), axis=0) >= JUDGED * in_view)
    return dict(zip(GESTURES, np.where(known, most, np.nan).tolist(), strict=True))


def hands_seen(body: UpperBody) -> np.ndarray:
    """How many hands are in view in each frame, shape (frames,)."""
    return _seen(body.knuckles).sum(axis=1)


def _pockets(body: UpperBody) -> tuple[np.ndarray, np.ndarray]:
    """Frames × (left, right): whether the arm lies as with its hand in a pocket, and whether that can be told."""
    wrists = (body.wrists - body.hips) * [[1, 1, 1], [1, -1, 1]]
    bend = angle(np.nan_to_num(body.elbows - body.shoulders), np.nan_to_num(body.wrists - body.elbows))
    return _inside(wrists, POCKET) & (POCKET_BEND[0] < bend) & (bend < POCKET_BEND[1]), _seen(wrists) & ~np.isnan(bend)


def _seen(points: np.ndarray) -> np.ndarray:
    return ~np.isnan(points[..., 2])


def _inside(points: np.ndarray, box: tuple[tuple[float, ...], tuple[float, ...]]) -> np.ndarray:
    return _seen(points) & ~((points < box[0]) | (points > box[1])).any(axis=-1)


def _distance(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Euclidean distance, along those axes that are seen."""
    offsets = points - others
    return np.where(_seen(offsets), np.sqrt(np.nansum(offsets**2, axis=-1)), np.nan)


def _speed(points: np.ndarray) -> np.ndarray:
    """Metres a second, smoothed over a frame against a tracker's jitter."""
    steady = smoothed(points, 1)
    return _distance(steady, np.concatenate([steady[:1], steady[:-1]])) * RATE


def _held(holds: np.ndarray, stretch: np.ndarray, seconds: float) -> np.ndarray:
    """The runs of `holds`, joined over short lapses but not over gaps in the clock, that hold for `seconds` in all."""
    kept = []
    for own in np.split(holds, np.flatnonzero(np.diff(stretch)) + 1):
        joined = own.copy()
        for first, end in runs(~own):
            joined[first:end] = first > 0 and end < len(own) and end - first <= LAPSE * RATE
        for first, end in runs(joined):
            joined[first:end] = own[first:end].sum() >= seconds * RATE
        kept.append(joined)
    return np.concatenate(kept)
