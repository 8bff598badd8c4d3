"""One recording's way from frames to a face."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from cuefuse.errors import NoSignal
from cuefuse.signals import Face, Subject, Video
from cuefuse.signals.face import MESH_POINTS
from cuefuse_pose.face.angles import HeadPose
from cuefuse_pose.face.eyes import EyeNetwork, EyeTracker
from cuefuse_pose.face.mesh import MeshNetwork
from cuefuse_pose.face.tracking import MeshTracker
from cuefuse_pose.face.visibility import Visibility, hidden_points
from cuefuse_pose.frames import Frame, KeyFrames

# The least seconds between key frames, on which the mesh is fitted. That is 12 to 15 a second at the usual frame rates,
# over twice the rate of syllables. At 10 a second, blinks and pitch agreed less well with OpenFace's.
KEY_STEP = 0.062


class _Sight(NamedTuple):
    """A face in one frame, and whether its left eye, right eye and mouth are seen."""

    mesh: np.ndarray
    pose: HeadPose
    seen: np.ndarray


class _Row(NamedTuple):
    """One frame of `Face`."""

    time: float
    mesh: np.ndarray = np.full((MESH_POINTS, 3), np.nan, np.float32)
    angles: np.ndarray = np.full(3, np.nan)
    eye_opening: np.ndarray = np.full(2, np.nan)
    gaze: np.ndarray = np.full(2, np.nan)


class FaceSession:
    """Gives a frame of the face for each frame of video. They are held back until the next key frame.

    The mesh is fitted in key frames, and interpolated between them unless it jumps. The eyes are watched in all.
    """

    def __init__(self, meshes: MeshNetwork, eyes: EyeNetwork) -> None:
        self._meshes = meshes
        self._eyes = eyes
        self._keys = KeyFrames(lambda time: time - self._key_time >= KEY_STEP)
        self._ever_seen = False
        self._begin(person=0)

    def push(self, chunk: Video, subject: Subject) -> Face | None:
        """Take the next frames of video, with the subject's head in each, and return those of the face now known."""
        return self._follow(self._keys.push(chunk, subject))

    def finish(self) -> Face | None:
        """Return the frames still held back. Raises `NoSignal` if the face was never seen."""
        rest = self._follow(self._keys.finish())
        if not self._ever_seen:
            raise NoSignal("the subject's face is never seen: it is turned away, covered or too small")
        return rest

    def _begin(self, person: int) -> None:
        self._person = person
        self._tracker = MeshTracker(self._meshes)
        self._eye_tracker = EyeTracker(self._eyes)
        self._visibility = Visibility()
        self._key: _Sight | None = None
        self._key_time = -np.inf

    def _follow(self, groups: Iterable[list[Frame]]) -> Face | None:
        rows = [row for group in groups for row in map(self._row, group, self._sights(group))]
        return Face(*map(np.array, zip(*rows, strict=True))) if rows else None

    def _sights(self, group: list[Frame]) -> list[_Sight | None]:
        """The face in the frames up to the next key frame."""
        *between, last = group
        if last.person != self._person:
            self._begin(last.person)
        before, since = self._key, self._key_time
        after = self._sight(last, self._tracker.see(last.image, last.time, last.head))
        self._key, self._key_time = after, last.time
        sights: list[_Sight | None] = []
        for frame in between:
            if before and after and self._tracker.steady:
                mesh = before.mesh + (frame.time - since) / (last.time - since) * (after.mesh - before.mesh)
                sights.append(_Sight(mesh, HeadPose.of(mesh), before.seen & after.seen))
            elif (before or after) and np.isfinite(frame.head).all():
                sights.append(self._sight(frame, self._meshes.find(frame.image, frame.head)))
            else:
                sights.append(None)
        return [*sights, after]

    def _sight(self, frame: Frame, mesh: np.ndarray | None) -> _Sight | None:
        if mesh is None:
            return None
        pose = HeadPose.of(mesh)
        seen = self._visibility.parts_seen(frame.image, mesh, pose)
        return _Sight(mesh, pose, seen) if seen.any() else None

    def _row(self, frame: Frame, sight: _Sight | None) -> _Row:
        if sight is None:
            return _Row(frame.time)
        self._ever_seen = True
        mesh = sight.mesh.astype(np.float32)
        # Where the far half is out of sight, so is the far eye.
        if not sight.seen.all():
            mesh[hidden_points(*sight)] = np.nan
        eyes = self._eye_tracker.see(frame.image, frame.time, *sight)
        left, right = eyes[:, 1:]
        # The mean of both eyes, or the one that is open and seen.
        gaze = (np.fmin(left, right) + np.fmax(left, right)) / 2
        return _Row(frame.time, mesh, sight.pose.angles, eyes[:, 0], gaze)
