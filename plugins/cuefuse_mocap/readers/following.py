"""Following people through frames whose detections come in no fixed order."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

# A detection continues a track within this share of the body's extent from where the track was heading.
REACH = 0.35
# Seconds that a person may be unseen and still be taken for the same.
MEMORY = 2.0
# Seconds of a track from which its velocity is taken.
RECENT = 0.3
# Fewer keypoints than this are more often furniture than a person.
MIN_POINTS = 4


@dataclass
class PersonTrack:
    """One person, followed through the frames.

    Attributes:
        frames: The numbers of the frames in which they are seen.
        poses: For each of those, shape (keypoints, 3): x and y in pixels, and a confidence.
        prominence: Their extent times their total confidence, summed over frames.
        extent: The longer side of the box around them, in pixels.
        velocity: Pixels a frame, as (x, y).
    """

    frames: list[int] = field(default_factory=list)
    poses: list[np.ndarray] = field(default_factory=list)
    prominence: float = 0.0
    extent: float = 0.0
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))

    def add(self, frame: int, pose: np.ndarray, rate: float) -> None:
        """Continue the track with a pose of shape (keypoints, 3). `rate` is frames a second."""
        if self.frames:
            earlier = max(len(self.frames) - 1 - int(RECENT * rate), 0)
            moves = _offsets(pose, self.poses[earlier])
            if len(moves):
                self.velocity = moves.sum(axis=0) / len(moves) / (frame - self.frames[earlier])
        self.frames.append(frame)
        self.poses.append(pose)
        extent = max((np.fmax.reduce(pose) - np.fmin.reduce(pose))[:2].tolist())
        # A body that is half hidden has not shrunk.
        self.extent = max(extent, (self.extent + extent) / 2)
        self.prominence += extent * pose[:, 2].sum()

    def distance(self, frame: int, pose: np.ndarray) -> float:
        """How far a detection is from where this person should be, in body extents."""
        offsets = _offsets(pose, self.poses[-1]) - self.velocity * (frame - self.frames[-1])
        if not (len(offsets) and self.extent):
            return np.inf
        return float(np.hypot(offsets[:, 0], offsets[:, 1]).sum()) / len(offsets) / self.extent


def _offsets(pose: np.ndarray, other: np.ndarray) -> np.ndarray:
    offsets = pose[:, :2] - other[:, :2]
    return offsets[np.isfinite(offsets[:, 0])]


def follow(detections: Sequence[tuple[int, Sequence[np.ndarray]]], rate: float) -> list[PersonTrack]:
    """Everyone's track, the most prominent (large, clear and long in view) first.

    Args:
        detections: Each frame's number, ascending, and its people as keypoints × 3, with x and y NaN where unseen.
        rate: Frames a second.
    """
    tracks: list[PersonTrack] = []
    active: list[PersonTrack] = []
    for frame, people in detections:
        poses = [pose for pose in people if np.isfinite(pose[:, 0]).sum() >= MIN_POINTS]
        active = [track for track in active if frame - track.frames[-1] <= max(MEMORY * rate, 1)]
        distances = np.array([[min(track.distance(frame, pose), REACH) for track in active] for pose in poses], ndmin=2)
        pairs = zip(*linear_sum_assignment(distances), strict=True)
        owners = {row: active[column] for row, column in pairs if distances[row, column] < REACH}
        for row, pose in enumerate(poses):
            if row not in owners:
                owners[row] = PersonTrack()
                tracks.append(owners[row])
                active.append(owners[row])
            owners[row].add(frame, pose, rate)
    return sorted(tracks, key=lambda track: -track.prominence)
