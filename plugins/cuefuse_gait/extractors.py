"""The `gait`, `gestures` and `poses` extractors."""

from typing import TYPE_CHECKING

import numpy as np

from cuefuse import Features, Skeleton
from cuefuse_gait import descriptions, gestures, walk
from cuefuse_gait.citations import LIARS_WALK
from cuefuse_gait.measures import gait_features
from cuefuse_gait.spans import GESTURES, GestureSpan
from cuefuse_gait.upper_body import UpperBody

if TYPE_CHECKING:
    from cuefuse.sections import LaneView, Section

# Frames a second of `poses`. Nearly all of a walk's power lies below half of this.
POSE_RATE = 15


class _Reported:
    """An extractor that can write the lane's section of the report."""

    reads = Skeleton
    name: str
    citations = LIARS_WALK

    def __init__(self, report: bool = True) -> None:
        self.report = report

    def report_section(self, view: "LaneView") -> "Section | None":
        """Gesture frequencies and principal components, unless another component of the lane gives them."""
        from cuefuse_gait.section import section

        return section(view, self.name)


class Gait(_Reported):
    """Posture and movement in walking, as 29 features.

    Each is a mean over the frames of walking in which its joints are seen, and NaN if there are none. Lengths are in
    statures, with the leg taken as 0.491 of one. Angles are in degrees, and times in seconds.

    - `volume`: the box around the 16 joints. It is NaN for a flat source.
    - `neck_angle`: at the neck, between the shoulders.
    - `left_shoulder_angle`, `right_shoulder_angle`: at that shoulder, between the neck and the other shoulder.
    - `back_angle`, `head_angle`: at the neck, between the spine and straight down, and between the spine and the head.
    - `<joint>_distance`: from the pelvis to each hand and foot.
    - `stride_length`: the greatest distance between the feet in a cycle, as a median over cycles. Gait labs would
      call this a step. It is NaN for a flat view from the front.
    - `hands_area`, `feet_area`: the triangles of hands and neck, and of feet and pelvis.
    - `<joint>_speed`, `<joint>_acceleration`, `<joint>_jerk`: of the head, hands and feet, relative to the pelvis.
    - `cycle_time`: the mean length of a cycle.

    A cycle counts if it lasts 0.5 to 3.5 s, within a factor of 1.3 of its neighbours. Both feet must swing and pass
    within 35 cm of each other, and the pelvis must be 0.35 statures above the lower foot. This rules out standing,
    kicking and sitting. About 1.2 cycles are enough, and without any the lane is absent.

    Video from the side may hide the far hand. `reader = {min_confidence = 0}` takes the pose network's guess at it.

    Args:
        report: Whether the report has the section on gait and gestures.
    """

    name = "gait"
    feature_descriptions = descriptions.GAIT

    def extract(self, signal: Skeleton) -> Features:
        """Measure the 29 features, in statures, degrees and seconds. Raises `NoSignal` where nobody walks."""
        return Features(gait_features(walk.Walk.of(signal)))


class Gestures(_Reported):
    """Seven gestures of the hands and head, and when each occurs.

    Each is a rule on the pose, with distances for an adult of 1.7 m that are scaled to the person. A video is judged
    in its picture, because its depth cannot tell a touch from a raised hand. A pose must be held for 0.3 s, unless
    another time is given here.

    - `hands_in_pockets`: a wrist rests just above its hip for 1 s, with the elbow bent by 25° to 70°. It counts 0, 1
      or 2 hands, and needs the hips and both arms.
    - `looking_around`: the face is turned over 30° from its usual direction on the trunk. The turn comes from the
      face mesh of a video, or else from the ears and nose.
    - `touching_face`: the knuckles are within 13 cm of the nose.
    - `touching_shirt`: a hand rests on the chest or belly, away from the other. It is not judged in a picture from
      the front or back.
    - `touching_hair`: the knuckles are at the skull, above the brow or behind the ears.
    - `hands_folded`: the forearms are crossed before the trunk for 0.5 s. Clasped hands do not count. It is not
      judged in a picture from the side.
    - `looking_at_phone`: a hand rests before the chest for 1 s, and the head is bowed.

    A recording's feature is 1 if the gesture is found. It is 0 if the gesture is not found and at least half of the
    frames in view could be judged. Otherwise it is NaN. The series has a column for each gesture, and `hands_seen`.

    Args:
        report: Whether the report has the section on gait and gestures.
    """

    name = "gestures"
    draws = Skeleton
    feature_descriptions = descriptions.GESTURES
    _drawn: tuple[Skeleton, list[GestureSpan]] | None = None

    def extract(self, signal: Skeleton) -> Features:
        """Detect the gestures.

        Returns:
            A summary of whether each gesture occurs, and a series of shape (frames, 8) at 15 frames a second:
            a column for each gesture, and `hands_seen`.
        """
        body = UpperBody.of(signal)
        series = gestures.gesture_series(body)
        frames = np.column_stack([series, gestures.hands_seen(body)])
        summary = gestures.gesture_features(body, series)
        return Features(summary, frames, times=body.times, columns=(*GESTURES, "hands_seen"))

    def draw(self, signal: Skeleton, image: np.ndarray, time: float, scale: float) -> None:
        """Label an RGB frame of a preview, in place, with the gestures under way at `time` seconds."""
        from cuefuse_gait.labels import write_gestures

        if self._drawn is None or self._drawn[0] is not signal:
            nobody = np.isnan(signal.positions).all()
            self._drawn = (signal, [] if nobody else gestures.gesture_spans(signal))
        write_gestures(image, [span for span in self._drawn[1] if span["start"] <= time < span["stop"]])


class Poses:
    """The normalised positions of 16 joints in walking, as a series.

    The joints are `pelvis`, `spine`, `neck`, `head`, and the left and right `shoulder`, `elbow`, `hand`, `hip`, `knee`
    and `foot`. The columns are `<joint>_x` (forward), `_y` (left) and `_z` (up), in statures from the pelvis, at 15
    frames a second. Heading and size are averaged over about a second, so the pelvis keeps its twist. A flat source
    has NaN for the axis that it cannot see.
    """

    reads = Skeleton
    citations = LIARS_WALK
    feature_descriptions = descriptions.POSES

    def extract(self, signal: Skeleton) -> Features:
        """Take the poses of the frames in which the person walks. Raises `NoSignal` where nobody does.

        Returns:
            A series of shape (frames, 48) at `POSE_RATE`: each joint's (forward, left, up) from the pelvis, in
            statures. The axis that a flat source cannot see is NaN.
        """
        found = walk.Walk.of(signal)
        # Each pose is the mean of the frames in one step, which also takes out jitter.
        ticks, firsts, counts = np.unique(np.floor(found.times * POSE_RATE), return_index=True, return_counts=True)
        poses = np.add.reduceat(found.poses, firsts) / counts[:, None, None]
        if found.blind is not None:
            poses[..., found.blind] = np.nan
        kept = np.logical_and.reduceat(found.walking, firsts)
        frames = poses[kept].reshape(-1, len(walk.COLUMNS)).astype(np.float32)
        return Features(frames=frames, times=found.start + (ticks[kept] + 0.5) / POSE_RATE, columns=walk.COLUMNS)
