"""The converter from `Video` to `Skeleton`."""

from collections.abc import Mapping
from functools import cached_property
from importlib.util import find_spec
from types import MappingProxyType
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from cuefuse.errors import PluginError
from cuefuse.signals import Skeleton, Subject, Video
from cuefuse.weights import Weights, fetch
from cuefuse_pose.citations import BLAZEPOSE, FACE_MESH
from cuefuse_pose.wheel import DETECTOR, DOWNLOADS, LANDMARKS, MESH, require_litert

if TYPE_CHECKING:
    from cuefuse_pose.detection import Finder
    from cuefuse_pose.face.mesh import MeshNetwork
    from cuefuse_pose.session import GuidedSession, UnguidedSession

# Unguided, everyone before the chosen person is followed too, at the cost of one more pass of the network a frame.
MAX_PERSON = 10

ZeroToOne = Annotated[float, Field(ge=0, le=1)]


class Pose:
    """The subject's skeleton in a video, by BlazePose.

    There is a frame for each frame of video, all NaN where the person is unseen. `positions` are metres from between
    the hips: X to the picture's right, Y away from the camera and Z to the picture's top. `image` is in pixels of the
    upright picture. `confidence` is the probability that a joint is visible, and 0 outside the picture. `head_angles`
    are from the face mesh ten times a second, and NaN for a face under 20 pixels high.

    While every visible joint is slow, the network runs ten times a second and the frames between are interpolated, so
    a stream's frames come up to 0.1 s late. Joints are steadied by MediaPipe's one-euro filters, in true time.

    Args:
        person: Whom to follow if it is not `guided`; otherwise this goes to the converter that finds the subject.
            People are numbered as they come into view, and from the largest where they do so together. A point
            `[x, y]`, in fractions of the picture from its top left, means whoever is there first.
        min_confidence: A joint that the network is less sure of seeing is NaN.
        backend: What runs the networks: LiteRT, or the MediaPipe library.
        guided: Take the body of the video's `Subject`, whom all its lanes follow. Otherwise it searches for itself
            in every frame, as models of formats 1 and 2 do. It then tells people apart by their course and colours,
            may confuse two who are dressed alike, holds a newcomer's frames back for half a second, and gives no
            `head_angles`.
    """

    reads, gives = (Video, Subject), Skeleton
    heavy = True
    cpu_per_second = 0.19  # By bench_costs.py, on 360p at 30 frames a second, with decoding.
    downloads = DOWNLOADS
    weights = (DETECTOR, LANDMARKS, MESH)
    former_defaults = MappingProxyType({"guided": False})
    citations: ClassVar = {"*": BLAZEPOSE, "face_landmark*": FACE_MESH}

    def __init__(
        self,
        person: Annotated[int, Field(ge=1, le=MAX_PERSON)] | tuple[ZeroToOne, ZeroToOne] = 1,
        min_confidence: ZeroToOne = 0.5,
        backend: Literal["litert", "mediapipe"] = "litert",
        guided: bool = True,
    ) -> None:
        self.person = person
        self.min_confidence = min_confidence
        self.backend = backend
        self.guided = guided

    @staticmethod
    def needs(options: Mapping[str, Any]) -> tuple[type, ...]:
        """The signals that it takes with these options."""
        return (Video, Subject) if options["guided"] else (Video,)

    @staticmethod
    def unused_weights(options: Mapping[str, Any]) -> tuple[Weights, ...]:
        """The mesh serves only the `head_angles` of a guided skeleton."""
        return () if options["guided"] else (MESH,)

    def check_libraries(self) -> None:
        """Raise `PluginError` if a library that it runs on is not installed."""
        if self.backend == "litert" or self.guided:
            require_litert()
        if self.backend == "mediapipe" and find_spec("mediapipe") is None:
            raise PluginError(
                "This back end of the converter 'pose' needs the package mediapipe. "
                'Install it with `pip install "cuefuse[mediapipe]"`.'
            )

    def session(self) -> "GuidedSession | UnguidedSession":
        """Begin one recording. The weights are fetched if they are not on this machine."""
        self.check_libraries()
        from cuefuse_pose.bodies import KEY_STEP, BodyTracker
        from cuefuse_pose.following import PersonTracker
        from cuefuse_pose.session import GuidedSession, UnguidedSession

        if not self.guided:
            return UnguidedSession(PersonTracker(self._finder(self.person), self.person), self.min_confidence)
        # The MediaPipe library follows people itself, and so must be shown every frame in order.
        key_step = KEY_STEP if self.backend == "litert" else 0
        return GuidedSession(BodyTracker(self._finder(1)), self._mesh_network, self.min_confidence, key_step)

    def _finder(self, person: int | tuple[float, float]) -> "Finder":
        if self.backend == "litert":
            return self._blazepose
        from cuefuse_pose.landmarker import Landmarker

        # The library follows people itself, so each recording needs its own.
        return Landmarker(person, *fetch(DETECTOR, LANDMARKS))

    @cached_property
    def _blazepose(self) -> "Finder":
        from cuefuse_pose.blazepose import BlazePose

        return BlazePose(*fetch(DETECTOR, LANDMARKS))

    @cached_property
    def _mesh_network(self) -> "MeshNetwork":
        from cuefuse_pose.face.mesh import MeshNetwork

        return MeshNetwork(*fetch(MESH))
