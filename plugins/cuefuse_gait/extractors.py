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
    """The normalised positions of 16 joints in walking, as a series."""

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
