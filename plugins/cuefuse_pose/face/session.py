"""One recording's way from frames to a face."""

import numpy as np

from cuefuse.errors import NoSignal
from cuefuse.signals import Face, Subject, Video
from cuefuse.signals.face import MESH_POINTS
from cuefuse_pose.face.angles import HeadPose
from cuefuse_pose.face.eyes import EyeNetwork
from cuefuse_pose.face.mesh import MeshNetwork, crop_around, is_on


class FaceSession:
    """Gives a frame of the face for each frame of video."""

    def __init__(self, meshes: MeshNetwork, eyes: EyeNetwork) -> None:
        self._meshes = meshes
        self._eyes = eyes
        self._mesh: np.ndarray | None = None
        self._seen = False

    def push(self, chunk: Video, subject: Subject) -> Face | None:
        """Take the next frames of video, with the subject's head in each, and return the face in them."""
        meshes = np.full((len(chunk), MESH_POINTS, 3), np.nan, np.float32)
        angles, eyes = np.full((len(chunk), 3), np.nan), np.full((len(chunk), 2, 3), np.nan)
        for frame, (image, head) in enumerate(zip(chunk, subject.heads, strict=True)):
            if self._mesh is not None:
                fit = self._meshes.fit_both_ways(image, crop_around(self._mesh))
                self._mesh = fit.mesh if fit.presence > 0 and is_on(fit.mesh, head) else None
            if self._mesh is None and np.isfinite(head).all():
                self._mesh = self._meshes.find(image, head)
            if self._mesh is not None:
                self._seen = True
                pose = HeadPose.of(self._mesh)
                meshes[frame], angles[frame] = self._mesh, pose.angles
                eyes[frame] = [self._eyes.measure(image, self._mesh, pose, side) for side in (0, 1)]
        return Face(chunk.times, meshes, angles, eyes[..., 0], eyes[..., 1:].mean(axis=1))

    def finish(self) -> Face | None:
        """Raise `NoSignal` if the face was never seen."""
        if not self._seen:
            raise NoSignal("the subject's face is never seen")
        return None
