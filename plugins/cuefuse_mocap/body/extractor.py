"""The `body-cues` extractor."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from cuefuse import Features, NoSignal, Skeleton, geometry
from cuefuse_mocap.body import cues
from cuefuse_mocap.body.catalogue import COLUMNS, FEATURES
from cuefuse_mocap.body.descriptions import DESCRIPTIONS
from cuefuse_mocap.citations import BODILY_CUES

if TYPE_CHECKING:
    from cuefuse.sections import LaneView, Section

# Frames a second beyond which resampling would only fill memory: the fastest suits record 240.
MAX_RATE = 240


class BodyCues:
    """Movement, joint angles, distances and symmetry, as 335 features (Poppe et al.).

    Each frame gives 67 cues. Their `mean`, `min`, `max`, `range` and `std` are the features.

    - `movement_<joint>` (22): metres moved since the frame before. The joints are `l5`, `l3`, `t12`, `t8`, `neck`,
      `head`, and on each side `clavicle`, `shoulder`, `elbow`, `hand`, `hip`, `knee`, `foot` and `toe`.
    - `movement_<total>` (8): the sum over `head_and_neck`, `torso`, each arm, each leg, `upper_body` or `full_body`.
    - `angle_<joint>`, `angle_average` (10): degrees between the bones on either side of the neck, shoulders, elbows,
      hips and knees. Straight is 0.
    - `distance_<joint>_to_<joint>`, `distance_average` (12): metres from the head to each elbow, from each hand to
      the other elbow and to its own knee, from the pelvis to each foot, and between the hands, knees and feet.
    - `symmetry_<joint>`, `symmetry_average` (15): metres from a joint's mirror image to its counterpart. The mirror
      goes through the root, at right angles to the line of the hips.

    A cue is NaN in the frames that lack a joint which it needs, and the statistics skip those frames. Without hips,
    the neck is the root and the shoulders set the mirror. The cues of the torso and the full body, and the three
    averages, are then NaN. In a flat skeleton, symmetry is measured only from the front or back. A recording of a
    single frame gives posture only.

    Args:
        rate: Frames a second at which the cues are taken. Raise it for brief, fast actions.
        root: What positions are relative to; "auto" is the pelvis, or the neck where that is mostly unseen.
        analyses: Whether the report has the paper's analyses.
        task: A manifest column; the analyses then train on each of its values and test on each.
    """

    reads = Skeleton
    citations = BODILY_CUES
    feature_descriptions = DESCRIPTIONS

    def __init__(
        self,
        rate: Annotated[float, Field(gt=0, le=MAX_RATE)] = 5.0,
        root: geometry.Root = "auto",
        analyses: bool = True,
        task: str | None = None,
    ) -> None:
        self.rate = rate
        self.root = root
        self.analyses = analyses
        self.task = task

    def extract(self, signal: Skeleton) -> Features:
        """Measure the cues on a body of standard size, in metres and degrees.

        Returns:
            A series of shape (frames, 67) at `rate`, and a summary with five statistics of each of its columns.

        Raises:
            NoSignal: If too few joints are in view for any cue.
        """
        if not len(signal.times):
            raise NoSignal("the skeleton has no frames")
        start, signal = geometry.from_zero(signal)
        # Counting from the first frame hits the source's own frames where its rate allows. Between two frames,
        # interpolation would smooth a slow source and leave a fast one as it is.
        times, stretch = geometry.ticks(signal.times, self.rate, origin=0)
        body = geometry.StandardBody.of(geometry.resample(signal, times), signal.flat, self.root)
        frames = cues.series(body, stretch, signal.flat)
        if np.isnan(frames).all():
            raise NoSignal("too few joints are in view to measure any body cue")
        summary = cues.summaries(frames, np.zeros(1, dtype=int))[0]
        named = dict(zip(FEATURES, summary.tolist(), strict=True))
        setup = dict.fromkeys(("movement_*", "symmetry_*"), f"from the {body.root}")
        setup["*"] = "in a flat picture" if signal.flat else "in three dimensions"
        return Features(named, frames, times=start + times, columns=COLUMNS, setup=setup)

    def report_section(self, view: "LaneView") -> "Section | None":
        """The paper's analyses of the lane, unless `analyses` is off."""
        if not self.analyses:
            return None
        from cuefuse_mocap.body.section import section

        return section(view)
