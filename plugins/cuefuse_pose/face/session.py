"""One recording's way from frames to a face."""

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

# The least seconds between key frames, on which the mesh is fitted. That is 12 to 15 a second at the usual frame rates,
# over twice the rate of syllables. The mesh is interpolated between them, but the eyes are watched in those frames too.
KEY_STEP = 0.062


class _Frame(NamedTuple):
    image: np.ndarray
    time: float
    head: np.ndarray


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
    """Gives a frame of the face for each frame of video. Those after a key frame are held back until the next."""

    def __init__(self, meshes: MeshNetwork, eyes: EyeNetwork) -> None:
        self._meshes = meshes
        self._eyes = eyes
        self._waiting: list[_Frame] = []
        self._rows: list[_Row] = []
        self._ever_seen = False
        self._begin(person=0)

    def push(self, chunk: Video, subject: Subject) -> Face | None:
        """Take the next frames of video, with the subject's head in each, and return those of the face now known."""
        for image, time, head, person in zip(chunk, chunk.times.tolist(), subject.heads, subject.person, strict=True):
            if person != self._person:
                self._catch_up()
                self._begin(person)
            self._waiting.append(_Frame(image, time, head))
            if time - self._key_time >= KEY_STEP:
                self._catch_up()
        return self._release()

    def finish(self) -> Face | None:
        """Return the frames still held back. Raises `NoSignal` if the face was never seen."""
        self._catch_up()
        if not self._ever_seen:
            raise NoSignal("the subject's face is never seen: it is turned away, covered or too small")
        return self._release()

    def _begin(self, person: int) -> None:
        self._person = person
        self._tracker = MeshTracker(self._meshes)
        self._eye_tracker = EyeTracker(self._eyes)
        self._visibility = Visibility()
        self._key: _Sight | None = None
        self._key_time = -np.inf

    def _catch_up(self) -> None:
        """Make the latest frame a key frame, and fill in those before it."""
        if not self._waiting:
            return
        *between, last = self._waiting
        key = self._sight(last, self._tracker.see(*last))
        for frame in between:
            sight = None
            if self._key and key and self._tracker.steady:
                share = (frame.time - self._key_time) / (last.time - self._key_time)
                mesh = self._key.mesh + share * (key.mesh - self._key.mesh)
                sight = _Sight(mesh, HeadPose.of(mesh), self._key.seen & key.seen)
            elif (self._key or key) and np.isfinite(frame.head).all():
                sight = self._sight(frame, self._meshes.find(frame.image, frame.head))
            self._add(frame, sight)
        self._add(last, key)
        self._waiting, self._key, self._key_time = [], key, last.time

    def _sight(self, frame: _Frame, mesh: np.ndarray | None) -> _Sight | None:
        if mesh is None:
            return None
        pose = HeadPose.of(mesh)
        seen = self._visibility.parts_seen(frame.image, mesh, pose)
        return _Sight(mesh, pose, seen) if seen.any() else None

    def _add(self, frame: _Frame, sight: _Sight | None) -> None:
        if sight is None:
            self._rows.append(_Row(frame.time))
            return
        self._ever_seen = True
        mesh = sight.mesh.astype(np.float32)
        # Where the far half is out of sight, so is the far eye.
        if not sight.seen.all():
            mesh[hidden_points(*sight)] = np.nan
        eyes = self._eye_tracker.see(frame.image, frame.time, *sight)
        left, right = eyes[:, 1:]
        # The mean of both eyes, or the one that is open and seen.
        gaze = (np.fmin(left, right) + np.fmax(left, right)) / 2
        self._rows.append(_Row(frame.time, mesh, sight.pose.angles, eyes[:, 0], gaze))

    def _release(self) -> Face | None:
        rows, self._rows = self._rows, []
        return Face(*map(np.array, zip(*rows, strict=True))) if rows else None
