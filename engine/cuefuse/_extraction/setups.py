"""Features that an extractor measured another way in some recordings, as from the neck where it saw no hips.

Such values cannot be compared with the rest, and would tell a classifier how the person was recorded. A lane keeps to
its commonest way, and the others are unmeasured.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain

import numpy as np

from cuefuse._extraction.job import ExtractionJob, JobsByLane
from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._files.array_store import ArrayStore

Setups = dict[str, dict[str, str]]
"""By extractor, its `Features.setup`: for each glob of features' names, the way in which those were measured."""


def usual_setups(rows: Sequence[Sequence[ExtractionJob]]) -> Setups:
    """The ways that most of a lane's windows were measured."""
    tallies: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for job in chain.from_iterable(rows):
        for setup in job.result.setups if isinstance(job.result, Measurement) else ():
            for glob, way in setup.items():
                tallies[job.extractor.key, glob][way] += 1
    usual: Setups = {}
    for (extractor, glob), ways in tallies.items():
        usual.setdefault(extractor, {})[glob] = max(sorted(ways), key=ways.__getitem__)
    return usual


def in_setups(jobs: JobsByLane, setups: Mapping[str, Setups], store: ArrayStore | None = None) -> JobsByLane:
    """`jobs` with NaN for whatever was not measured in its lane's way."""
    kept = dict(jobs)
    for lane, usual in setups.items():
        if usual and lane in jobs:
            kept[lane] = [
                [_in_setup(job, usual.get(job.extractor.key, {}), store) for job in row] for row in jobs[lane]
            ]
    return kept


def _in_setup(job: ExtractionJob, usual: Mapping[str, str], store: ArrayStore | None) -> ExtractionJob:
    found = job.result
    if not isinstance(found, Measurement):
        return job
    others = [[glob for glob, way in setup.items() if usual.get(glob, way) != way] for setup in found.setups]
    if not any(others):
        return job
    summaries = np.where([_matching(found.names, globs) for globs in others], np.nan, found.summaries)
    if np.isnan(summaries).all():
        window = next(number for number, globs in enumerate(others) if globs)
        glob = min(others[window], key=len)
        return replace(job, result=Absent(f"it is measured {found.setups[window][glob]}, and the lane {usual[glob]}"))
    frames = found.frames
    if frames is not None:
        unmeasured = np.repeat([_matching(found.columns, globs) for globs in others], found.steps, axis=0)
        frames = np.where(unmeasured, np.nan, np.asarray(frames))
    return replace(job, result=replace(found, summaries=summaries, frames=frames).on(store))


def _matching(names: Sequence[str], globs: Sequence[str]) -> list[bool]:
    return [any(fnmatchcase(name, glob) for glob in globs) for name in names]
