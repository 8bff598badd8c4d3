"""Another system's class probabilities as features."""

from typing import ClassVar, Literal

import numpy as np

from cuefuse.errors import InputError, NoSignal, listing
from cuefuse.features import Features
from cuefuse.signals import Table
from cuefuse_tables.trackers import one_face

PREFIX = "p_"


class Scores:
    """Another system's class probabilities, from columns `p_<class>` or `<class>`; rows are averaged.

    Args:
        face: Which `face_id` to follow where there are several, "longest" for the one seen most, or "all".
    """

    reads = Table
    quick = True
    former_defaults: ClassVar = {"face": "all"}

    def __init__(self, face: int | Literal["longest", "all"] | None = None) -> None:
        self.face = face

    def extract(self, signal: Table) -> Features:
        """Give the mean of each column of probabilities over the recording's rows, as the summary."""
        # One conversion of the whole row costs a tenth of selecting its columns in pandas.
        cells = signal.data.to_numpy(na_value=np.nan)
        headings = signal.data.columns.tolist()
        kinds = [cells.dtype] * len(headings) if cells.dtype.kind == "f" else signal.data.dtypes.tolist()
        numbers = {str(name): place for place, name in enumerate(headings) if kinds[place].kind in "fiub"}
        names = [name for name in numbers if name.lower().startswith(PREFIX)] or list(numbers)
        if not names:
            raise InputError(
                f"None of the table's columns ({listing(signal.data.columns)}) holds probabilities. "
                "Give it a column p_<class> for each class."
            )
        frames = cells[:, [numbers[name] for name in names]].astype(np.float64)
        if self.face != "all" and "face_id" in headings:
            frames = frames[one_face(cells[:, headings.index("face_id")], np.ones(len(frames), dtype=bool), self.face)]
        seen = np.isfinite(frames)
        if not seen.any():
            raise NoSignal("the table gives no scores here")
        # A mean could hide a bad value among good ones, so the worst goes on for the classifier to refuse.
        with np.errstate(invalid="ignore"):
            means = frames.sum(axis=0, where=seen) / seen.sum(axis=0)
        low, high = np.fmin.reduce(frames), np.fmax.reduce(frames)
        scores = np.where(low < 0, low, np.where(high > 1, high, means))
        return Features(dict(zip(names, scores.tolist(), strict=True)))
