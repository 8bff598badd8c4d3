"""Another system's class probabilities as features."""

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.features import Features
from cuefuse.signals import Table
from cuefuse_tables.columns import Columns
from cuefuse_tables.roles import is_feature

PREFIX = "p_"


class Scores:
    """Another system's class probabilities, from columns `p_<class>` or `<class>`; rows are averaged."""

    reads = Table

    def extract(self, signal: Table) -> Features:
        data = signal.data
        numeric = [str(name) for name, kind in data.dtypes.items() if kind.kind in "fiub"]
        names = [name for name in numeric if name.lower().startswith(PREFIX)]
        names = names or list(filter(is_feature, numeric))
        if not names:
            raise InputError(
                f"None of the table's columns ({listing(data.columns)}) holds probabilities. "
                "Give it a column p_<class> for each class."
            )
        frames = Columns(include=names).extract(Table(data, series=True)).frames
        assert frames is not None
        # A mean could hide a bad value among good ones, so the worst goes on for the classifier to refuse.
        seen = ~np.isnan(frames)
        with np.errstate(invalid="ignore"):
            means = frames.sum(axis=0, where=seen) / seen.sum(axis=0)
        low, high = np.fmin.reduce(frames), np.fmax.reduce(frames)
        scores = np.where(low < 0, low, np.where(high > 1, high, means))
        return Features(dict(zip(names, scores.tolist(), strict=True)))
