"""One recording's way from frames to a skeleton."""

import numpy as np

from cuefuse.errors import InputError, NoSignal
from cuefuse.layouts import LAYOUTS, assemble
from cuefuse.signals import Skeleton, Video
from cuefuse_pose.following import PersonTracker
from cuefuse_pose.person import Person
from cuefuse_pose.sighting import LANDMARKS, Detection, in_picture

# A frame is landmarks × (x, y, z, image x, image y, confidence).
NOBODY = np.full((LANDMARKS, 6), np.nan)


class PoseSession:
    """Gives a skeleton frame for each video frame. A newcomer's are held back until they prove to be a person."""

    def __init__(self, follower: PersonTracker, min_confidence: float) -> None:
        self._follower, self._min_confidence = follower, min_confidence
        self._times: list[float] = []
        self._frames: list[np.ndarray] = []
        # Whom the last frames held show, and how many they are.
        self._newcomer: Person | None = None
        self._unproven = 0

    def push(self, chunk: Video) -> Skeleton | None:
        for image, time in zip(chunk, chunk.times.tolist(), strict=True):
            if image.dtype != np.uint8 or image.shape[2:] != (3,):
                raise InputError(
                    f"A frame must be RGB, height × width × 3 of uint8, not {image.shape} of {image.dtype}."
                )
            sighting = self._follower.see(image, time)
            chosen = self._follower.chosen
            if chosen is not self._newcomer:
                self._frames[len(self._frames) - self._unproven :] = [NOBODY] * self._unproven
                self._newcomer, self._unproven = chosen, 0
            self._times.append(time)
            self._frames.append(_frame(sighting, image) if sighting else NOBODY)
            self._unproven = self._unproven + 1 if chosen and not self._follower.settled else 0
        return self._release(len(self._frames) - self._unproven)

    def finish(self) -> Skeleton | None:
        if not self._follower.chosen:
            raise NoSignal(self._follower.why_nobody())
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


def _frame(sighting: Detection, image: np.ndarray) -> np.ndarray:
    right, down, away = sighting.world.T
    confidence = sighting.visibility * in_picture(sighting.pixels, image)
    return np.column_stack([right, away, -down, sighting.pixels, confidence])
