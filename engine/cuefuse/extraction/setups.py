"""Features that an extractor measured another way in some recordings, as from the neck where it saw no hips.

Such values cannot be compared with the rest, and would tell a classifier how the person was recorded. A lane keeps to
its commonest way, and the others are unmeasured.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from cuefuse.extraction.measurement import Absent, Measurement
from cuefuse.extraction.plan import Use, Uses
from cuefuse.storage.shelf import Shelf

Setups = dict[str, dict[str, str]]
"""By extractor, its `Features.setup`: for each glob of features' names, the way in which those were measured."""


def usual_setups(rows: Sequence[Sequence[Use]]) -> Setups:
    """The ways that most of a lane's windows were measured."""
    tallies: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for use in (use for row in rows for use in row):
        for setup in use.result.setups if isinstance(use.result, Measurement) else ():
            for glob, way in setup.items():
                tallies[use.extractor.key, glob][way] += 1
    usual: Setups = {}
    for (extractor, glob), ways in tallies.items():
        usual.setdefault(extractor, {})[glob] = max(sorted(ways), key=ways.__getitem__)
    return usual


def in_setups(uses: Uses, setups: Mapping[str, Setups], shelf: Shelf | None = None) -> Uses:
    """`uses` with NaN for whatever was not measured in its lane's way."""
    kept = dict(uses)
    for lane, usual in setups.items():
        if usual and lane in uses:
            kept[lane] = [
                [_in_setup(use, usual.get(use.extractor.key, {}), shelf) for use in row] for row in uses[lane]
            ]
    return kept


def _in_setup(use: Use, usual: Mapping[str, str], shelf: Shelf | None) -> Use:
    found = use.result
    if not isinstance(found, Measurement):
        return use
    others = [[glob for glob, way in setup.items() if usual.get(glob, way) != way] for setup in found.setups]
    if not any(others):
        return use
    summaries = np.where([_matching(found.names, globs) for globs in others], np.nan, found.summaries)
    if np.isnan(summaries).all():
        window = next(number for number, globs in enumerate(others) if globs)
        glob = min(others[window], key=len)
        return replace(use, result=Absent(f"it is measured {found.setups[window][glob]}, and the lane {usual[glob]}"))
    frames = found.frames
    if frames is not None:
        unmeasured = np.repeat([_matching(found.columns, globs) for globs in others], found.steps, axis=0)
        frames = np.where(unmeasured, np.nan, np.asarray(frames))
    return replace(use, result=replace(found, summaries=summaries, frames=frames).on(shelf))


def _matching(names: Sequence[str], globs: Sequence[str]) -> list[bool]:
    return [any(fnmatchcase(name, glob) for glob in globs) for name in names]
