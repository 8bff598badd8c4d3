"""The converter from `Video` and `Subject` to `Face`."""

from functools import cached_property
from typing import TYPE_CHECKING

from cuefuse.signals import Face, Subject, Video
from cuefuse.weights import Weights, fetch
from cuefuse_pose.citations import FACE_MESH, PUPIL_TRACKING
from cuefuse_pose.wheel import DOWNLOADS, MEDIAPIPE, MESH

if TYPE_CHECKING:
    from cuefuse_pose.face.eyes import EyeNetwork
    from cuefuse_pose.face.mesh import MeshNetwork
    from cuefuse_pose.face.session import FaceSession

IRIS = Weights("iris_landmark.tflite", "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f", MEDIAPIPE)


class FaceMesh:
    """The subject's face in a video: MediaPipe's mesh, the head's angles, the lids and the gaze."""

    reads, gives = (Video, Subject), Face
    heavy = True
    cpu_per_second = 0.04  # On 360p at 30 frames a second, without decoding.
    downloads = DOWNLOADS
    weights = (MESH, IRIS)
    citations = (FACE_MESH, PUPIL_TRACKING)

    @cached_property
    def _networks(self) -> tuple["MeshNetwork", "EyeNetwork"]:
        from cuefuse_pose.face.eyes import EyeNetwork
        from cuefuse_pose.face.mesh import MeshNetwork

        mesh, iris = fetch(*self.weights)
        return MeshNetwork(mesh), EyeNetwork(iris)

    def preload(self) -> object:
        """Load the networks now, unless they are loaded."""
        return self._networks

    def session(self) -> "FaceSession":
        """Begin one recording. The weights are fetched if they are not on this machine."""
        from cuefuse_pose.face.session import FaceSession

        return FaceSession(*self._networks)
