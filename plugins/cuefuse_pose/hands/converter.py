"""The converter from `Video` and `Subject` to `Hands`."""

from functools import cached_property
from typing import TYPE_CHECKING

from cuefuse.signals import Hands, Subject, Video
from cuefuse.weights import Weights, fetch
from cuefuse_pose.citations import BLAZEPOSE, HAND_TRACKING
from cuefuse_pose.wheel import DETECTOR, DOWNLOADS, LANDMARKS, MEDIAPIPE

if TYPE_CHECKING:
    from cuefuse_pose.hands.search import HandNetworks
    from cuefuse_pose.hands.session import HandsSession

HAND = Weights(
    "hand_landmark_lite.tflite", "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6", MEDIAPIPE
)


class HandFinder:
    """The subject's left and right hand in a video, by the pose and hand networks, a few times a second."""

    reads, gives = (Video, Subject), Hands
    heavy = True
    cpu_per_second = 0.045  # On courtroom clips of 360p at 30 frames a second.
    downloads = DOWNLOADS
    weights = (DETECTOR, LANDMARKS, HAND)
    citations = (BLAZEPOSE, HAND_TRACKING)

    @cached_property
    def _networks(self) -> "HandNetworks":
        from cuefuse_pose.hands.search import HandNetworks

        return HandNetworks(*fetch(*self.weights))

    def session(self) -> "HandsSession":
        """Begin one recording. The weights are fetched if they are not on this machine."""
        from cuefuse_pose.hands.session import HandsSession

        return HandsSession(self._networks)
