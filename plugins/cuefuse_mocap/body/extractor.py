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

    Args:
        rate: Frames a second at which the cues are taken.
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
