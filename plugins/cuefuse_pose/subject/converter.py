"""The converter from `Video` to `Subject`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from cuefuse.signals import Subject, Video
from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse.weights import Weights, fetch
from cuefuse_pose.citations import BLAZEFACE, BLAZEPOSE, FACE_MESH
from cuefuse_pose.converter import ZeroToOne
from cuefuse_pose.wheel import DETECTOR, DOWNLOADS, LANDMARKS, MEDIAPIPE, MESH, require_litert

if TYPE_CHECKING:
    from cuefuse_pose.subject.detectors import Detectors
    from cuefuse_pose.subject.session import SubjectSession

NEAR_FACES = Weights(
    "face_detection_short_range.tflite", "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8", MEDIAPIPE
)
FAR_FACES = Weights(
    "face_detection_full_range_sparse.tflite",
    "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1",
    MEDIAPIPE,
)


class SubjectFinder:
    """The people in a video, numbered, and which of them is the subject.

    The guess favours whoever faces the camera, is central and stays in view during the first two seconds. A larger
    face counts for more only up to a fifth of the picture's height, so an interviewer near the camera gains little.
    At the end of a file, somebody as prominent who was in view twice as long replaces the guess, and the video is
    decoded again. The guess is for the whole file, whatever a row's `start`.

    Each head is looked for five times a second, or less often while it does not move, and is interpolated in between.
    The whole picture is searched about once a second, and closely at each cut and about every eight seconds. Both are
    three times rarer while only the known people move. A live stream lags by up to two seconds while a newcomer is
    being judged, and otherwise by less than one.

    A face that never moves is taken for a picture on the wall, unless nobody else is there and the video is framed on
    it or lasts at most two seconds. Beside a large face, a person whose face is hidden may be missed. A cut to a
    similar person is missed more often if their face is under 40 pixels, turned another way or shown for under a
    second, or if the picture dissolves.

    Args:
        person: Whom to follow; by default a guess. People are numbered as they come into view, and from the largest
            where they do so together. A point `[x, y]`, in fractions of the picture from its top left, means whoever
            is there first.
    """

    reads, gives = Video, Subject
    heavy = True
    cpu_per_second = 0.02  # By bench_subject.py, on 360p at 30 frames a second, without decoding.
    downloads = DOWNLOADS
    weights = (NEAR_FACES, FAR_FACES, DETECTOR, LANDMARKS, MESH)
    citations = (BLAZEFACE, BLAZEPOSE, FACE_MESH)

    def __init__(
        self, person: Annotated[int, Field(ge=1, le=MAX_PEOPLE)] | tuple[ZeroToOne, ZeroToOne] | None = None
    ) -> None:
        self.person = person
        self._detectors: Detectors | None = None

    def check_libraries(self) -> None:
        """Raise `PluginError` if a library that it runs on is not installed."""
        require_litert()

    def session(self) -> "SubjectSession":
        """Begin one recording. The weights are fetched if they are not on this machine."""
        require_litert()
        from cuefuse_pose.subject.detectors import Detectors
        from cuefuse_pose.subject.session import SubjectSession

        self._detectors = self._detectors or Detectors(*fetch(*self.weights))
        return SubjectSession(self._detectors, self.person)

    def revise(self, subject: Subject) -> Subject | None:
        """Correct the guess for a whole video that only opens on somebody else. Returns None if the guess stands."""
        from cuefuse_pose.subject.choice import in_hindsight

        if not subject.guessed.any():
            return None
        person = in_hindsight(subject)
        return None if person == subject.person[-1] else replace(subject, person=np.full_like(subject.person, person))
