"""One recording's way from frames to a skeleton."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cuefuse.errors import NoSignal
from cuefuse.layouts import LAYOUTS, assemble
from cuefuse.signals import Skeleton, Subject, Video
from cuefuse_pose.bodies import BodyTracker
from cuefuse_pose.detection import LANDMARKS, Detection, in_picture
from cuefuse_pose.following import PersonTracker
from cuefuse_pose.frames import Frame, KeyFrames, Metronome, checked_frames
from cuefuse_pose.person import Person

if TYPE_CHECKING:
    from cuefuse_pose.face.mesh import MeshNetwork

# A frame is landmarks × (x, y, z, image x, image y, confidence).
NOBODY = np.full((LANDMARKS, 6), np.nan)


class GuidedSession:
    """Gives a frame of the subject's skeleton for each frame of video. They are held back until the next key frame.

    Args:
        key_step: Seconds between key frames. With 0, the body is found in every frame.
    """

    def __init__(self, tracker: BodyTracker, mesh: "MeshNetwork", min_confidence: float, key_step: float) -> None:
        # It needs LiteRT, which an unguided session on the other back end does not.
        from cuefuse_pose.head_turns import HeadTurns

        self._tracker = tracker
        self._turns = HeadTurns(mesh)
        self._min_confidence = min_confidence
        self._keys = KeyFrames(Metronome(key_step).is_due)
        self._seen = False

    def push(self, chunk: Video, subject: Subject) -> Skeleton | None:
        """Take the next frames of video, with the heads in each, and return those of the skeleton now known."""
        return self._follow(self._keys.push(chunk, subject))

    def finish(self) -> Skeleton | None:
        """Return the frames still held back. Raises `NoSignal` if the body was never seen."""
        rest = self._follow(self._keys.finish())
        if not self._seen:
            raise NoSignal("the subject's body is never seen")
        return rest

    def _follow(self, groups: Iterable[list[Frame]]) -> Skeleton | None:
        times, landmarks, angles = [], [], []
        for group in groups:
            for frame, body in zip(group, self._tracker.see(group), strict=True):
                self._seen = self._seen or body is not None
                times.append(frame.time)
                landmarks.append(_frame(body, frame.image) if body else NOBODY)
                angles.append(self._turns.see(frame.image, frame.time, frame.head, body))
        if not times:
            return None
        return replace(_skeleton(landmarks, times, self._min_confidence), head_angles=np.array(angles))


class UnguidedSession:
    """Gives a skeleton frame for each video frame. A newcomer's are held back until they prove to be a person."""

    def __init__(self, tracker: PersonTracker, min_confidence: float) -> None:
        self._tracker = tracker
        self._min_confidence = min_confidence
        self._times: list[float] = []
        self._frames: list[np.ndarray] = []
        # Whom the last frames held show, and how many they are.
        self._newcomer: Person | None = None
        self._unproven = 0

    def push(self, chunk: Video) -> Skeleton | None:
        """Take the next frames of video, and return those of the skeleton that are no longer held back."""
        for image, time in checked_frames(chunk):
            detection = self._tracker.see(image, time)
            chosen = self._tracker.chosen
            if chosen is not self._newcomer:
                self._frames[len(self._frames) - self._unproven :] = [NOBODY] * self._unproven
                self._newcomer, self._unproven = chosen, 0
            self._times.append(time)
            self._frames.append(_frame(detection, image) if detection else NOBODY)
            self._unproven = self._unproven + 1 if chosen and not self._tracker.settled else 0
        return self._release(len(self._frames) - self._unproven)

    def finish(self) -> Skeleton | None:
        """Return the frames still held back. Raises `NoSignal` if the person was never seen."""
        if not self._tracker.chosen:
            raise NoSignal(self._tracker.why_nobody())
        return self._release(len(self._frames))

    def _release(self, count: int) -> Skeleton | None:
        if not count:
            return None
        skeleton = _skeleton(self._frames[:count], self._times[:count], self._min_confidence)
        del self._frames[:count], self._times[:count]
        return skeleton


def _skeleton(frames: list[np.ndarray], times: list[float], min_confidence: float) -> Skeleton:
    landmarks = np.array(frames)
    # Joints are derived before any is hidden, and no gap is filled, so that each frame depends on itself alone.
    skeleton = assemble(
        landmarks[..., :3],
        LAYOUTS["mediapipe33"],
        np.array(times),
        confidence=landmarks[..., 5],
        image=landmarks[..., 3:5],
        max_gap=0,
        root_relative=True,
    )
    assert skeleton.confidence is not None and skeleton.image is not None
    unseen = (skeleton.confidence < min_confidence) | (skeleton.confidence == 0)
    skeleton.positions[unseen] = skeleton.image[unseen] = np.nan
    return skeleton


def _frame(detection: Detection, image: np.ndarray) -> np.ndarray:
    right, down, away = detection.world.T
    confidence = detection.visibility * in_picture(detection.pixels, image)
    return np.column_stack([right, away, -down, detection.pixels, confidence])
