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
    """The subject's face in a video: MediaPipe's mesh, the head's angles, the lids and the gaze.

    The mesh is fitted up to 16 times a second and interpolated in between, so a stream's rows come up to 0.07 s late.
    The eyes are watched up to about 30 times a second, and measured whenever they look different.

    Angles are from the line between the lens and the head, so a person who faces the lens has none anywhere in the
    picture. Gaze is an estimate from an average eyeball, with no calibration.

    What is not seen is NaN:

    - the mesh below the nose, if the mouth is covered;
    - an eye's opening, lids and brow, if it is covered;
    - the gaze, if the eyes are closed or the face is under 50 pixels wide, and under 35 pixels the eyes' opening too;
    - the far eye at a yaw of over 45°, and over 55° the far half of the mesh;
    - everything, for a full profile, a head from behind, or with both eyes and the mouth covered.

    A part counts as covered when its pixels look neither as they did before nor like lids or lips. Fingers that hide
    only a corner of the mouth go unnoticed, and a cover that is there from the first frame is missed more often.
    """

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
