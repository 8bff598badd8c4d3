"""What an extractor's summary would be without some stretches, by the cheapest way that the extractor allows."""

import math
import re
from collections.abc import Sequence

import numpy as np

from cuefuse._explanation.samples import Change, Part, count_changes
from cuefuse._explanation.stretches import USUAL_SECONDS, Stretches, places
from cuefuse._registry.abilities import can_join
from cuefuse.features import Features, pool
from cuefuse.signals.timed import duration

# An extractor measures a whole sample again for each run that is left out, unless that takes more CPU seconds than
# this by what it declares, or makes more seconds of signal than the runs of a minute's recording do.
MAX_CPU_SECONDS, MAX_SIGNAL_SECONDS = 0.5, 15_000
# A summary is the pooling of its series if they agree this closely, relative to their size. A series may be float32.
POOLING_TOLERANCE = 1e-5

POOLED = "pooling the series without each stretch"
REPEATED = "measuring again without each stretch"
ALONE = "measuring each stretch alone"

_POOLED_NAME = re.compile(r"(.+)_(mean|std)(?:_(\d+))?")


def without_runs(part: Part, stretches: Stretches, runs: np.ndarray, seconds: float) -> tuple[list[Change], str]:
    """For each of `runs`, how the part's summary and counts change if it is left out. Also how that was found.

    Args:
        runs: Shape (runs, stretches). Which stretches lie in each.
        seconds: How long all the recording's samples are together.
    """
    pooled = _from_series(part, stretches, runs)
    if pooled is not None:
        return pooled, POOLED
    work = seconds * len(runs)
    if can_join(part.signal) and work <= MAX_SIGNAL_SECONDS and part.cost * work <= MAX_CPU_SECONDS:
        found = list(part.extract(_without(part, *limits) for limits in stretches.limits(runs)))
        # An extractor that needs an unbroken signal, or one of a certain length, fails on most.
        if 2 * found.count(None) < len(found):
            summary = part.summary
            changes = [
                Change(part.ordered(each.summary) - summary, count_changes(part.counts, each.counts))
                if each
                else Change()
                for each in found
            ]
            return changes, REPEATED
    return _from_stretches_alone(part, stretches, runs), ALONE


def _without(part: Part, start: float, stop: float) -> object:
    """The part's signal without these seconds of the recording's clock. The rest keeps its times."""
    signal = part.signal
    sides = signal.cut(-math.inf, start - part.offset), signal.cut(stop - part.offset, math.inf)
    kept = [side for side in sides if duration(side) > 0]
    return type(signal).join(kept) if len(kept) > 1 else (kept or sides)[0]


def _from_series(part: Part, stretches: Stretches, runs: np.ndarray) -> list[Change] | None:
    """The exact changes of a summary that is its series' means and deviations, or None for any other."""
    if part.series is None or part.counts or not part.names:
        return None
    frames, times = part.series
    columns = {name: place for place, name in enumerate(part.found.columns)}
    named = [match for match in map(_POOLED_NAME.fullmatch, part.names) if match and match[1] in columns]
    if len(named) < len(part.names):
        return None
    shares = max(int(match[3] or 1) for match in named)
    if not 0 < shares <= len(frames):
        return None
    pooled = part.ordered(pool(frames, part.found.columns, shares))
    if not np.allclose(pooled, part.summary, rtol=POOLING_TOLERANCE, atol=0, equal_nan=True):
        return None

    # A first run that hides nothing gives the summary as it is.
    hidden = np.vstack([np.zeros(len(stretches)), runs])
    pieces = zip(np.array_split(frames, shares), np.array_split(places(stretches.starts, times), shares), strict=True)
    centre = np.nan_to_num(frames[(~np.isnan(frames)).argmax(axis=0), np.arange(len(columns))]).astype(float)
    sums = np.stack([_power_sums(values - centre, stretch, len(stretches)) for values, stretch in pieces])
    gone = np.einsum("rs,pksc->pkrc", hidden, sums)
    kept = sums.sum(axis=2, keepdims=True) - gone
    with np.errstate(invalid="ignore", divide="ignore"):
        # Hidden steps become like the rest of the series, so that each share keeps its own steps.
        rest = kept.sum(axis=0) / kept[:, 0].sum(axis=0)
        totals = kept + gone[:, :1] * rest
        means = totals[:, 1] / totals[:, 0]
        deviations = np.sqrt(np.maximum(totals[:, 2] / totals[:, 0] - np.square(means), 0))
    statistics = {"mean": means, "std": deviations}
    values = np.column_stack([statistics[match[2]][int(match[3] or 1) - 1, :, columns[match[1]]] for match in named])
    return [Change(row) for row in values[1:] - values[0]]


def _power_sums(values: np.ndarray, stretch: np.ndarray, count: int) -> np.ndarray:
    """Shape (3, stretches, columns): how many of `values` each stretch has, their sum, and that of their squares."""
    sums = np.zeros((3, count, values.shape[1]))
    for number in np.unique(stretch):
        own = values[stretch == number]
        sums[:, number] = (~np.isnan(own)).sum(axis=0), np.nansum(own, axis=0), np.nansum(np.square(own), axis=0)
    return sums


def _from_stretches_alone(part: Part, stretches: Stretches, runs: np.ndarray) -> list[Change]:
    """Estimates that cost one more pass over the signal. They take a summary for the mean of its stretches' own."""
    # Short stretches are measured together, since a summary of a fraction of a second means little.
    size = max(round(USUAL_SECONDS / np.median(stretches.stops - stretches.starts)), 1)
    group = np.arange(len(stretches)) // min(size, len(stretches) // 2)
    limits = stretches.limits([group == number for number in range(group[-1] + 1)])
    found = list(part.extract(part.signal.cut(start - part.offset, stop - part.offset) for start, stop in limits))
    words = list(part.counts)
    values = np.array([_values(part, words, features) for features in found])[group]
    weights = stretches.shares[:, None] * ~np.isnan(values)
    weighted = weights * np.nan_to_num(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        changes = (~runs @ weighted) / (~runs @ weights) - weighted.sum(axis=0) / weights.sum(axis=0)
    summaries, counts = np.hsplit(np.nan_to_num(changes), [len(part.names)])
    return [
        Change(row, dict(zip(words, own, strict=True))) for row, own in zip(summaries, counts.tolist(), strict=True)
    ]


def _values(part: Part, words: Sequence[str], features: Features | None) -> np.ndarray:
    """The summary and the counts of `words` side by side, all NaN without `features`."""
    if features is None:
        return np.full(len(part.names) + len(words), np.nan)
    return np.concatenate([part.ordered(features.summary), [features.counts.get(word, 0.0) for word in words]])
