"""One recording's way from frames to a skeleton."""

import numpy as np

from cuefuse.errors import InputError, NoSignal
from cuefuse.layouts import LAYOUTS, assemble
from cuefuse.signals import Skeleton, Video
from cuefuse_pose.detection import LANDMARKS, Detection, in_picture
from cuefuse_pose.following import PersonTracker
from cuefuse_pose.person import Person

# A frame is landmarks × (x, y, z, image x, image y, confidence).
NOBODY = np.full((LANDMARKS, 6), np.nan)


class PoseSession:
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
        for image, time in zip(chunk, chunk.times.tolist(), strict=True):
            if image.dtype != np.uint8 or image.shape[2:] != (3,):
                raise InputError(
                    f"A frame must be RGB, height × width × 3 of uint8, not {image.shape} of {image.dtype}."
                )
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
        frames, times = np.array(self._frames[:count]), np.array(self._times[:count])
        del self._frames[:count], self._times[:count]
        # Joints are derived before any is hidden, and no gap is filled, so that each frame depends on itself alone.
        skeleton = assemble(
            frames[..., :3],
            LAYOUTS["mediapipe33"],
            times,
            confidence=frames[..., 5],
            image=frames[..., 3:5],
            max_gap=0,
            root_relative=True,
        )
        assert skeleton.confidence is not None and skeleton.image is not None
        unseen = (skeleton.confidence < self._min_confidence) | (skeleton.confidence == 0)
        skeleton.positions[unseen] = skeleton.image[unseen] = np.nan
        return skeleton


def _frame(detection: Detection, image: np.ndarray) -> np.ndarray:
    right, down, away = detection.world.T
    confidence = detection.visibility * in_picture(detection.pixels, image)
    return np.column_stack([right, away, -down, detection.pixels, confidence])
