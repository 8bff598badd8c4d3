"""A lane's evidence, shared among the moments of the recording by hiding them in turn."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cuefuse._explanation.losses import losses_of
from cuefuse._explanation.samples import Change, Changes, Part, Sample
from cuefuse._explanation.stretches import Stretches, divided, groups, places, stretch_seconds
from cuefuse._explanation.summaries import without_runs
from cuefuse._explanation.words import Words
from cuefuse._extraction.items import TimedFrames
from cuefuse._extraction.lane_data import LaneData
from cuefuse._learning.attribution_names import feature_names
from cuefuse.errors import CuefuseError
from cuefuse.signals import Text
from cuefuse.signals.timed import INSTANT, between, merged

# The steps up to which a classifier of series gets a whole sample again for each run that is hidden. It is a minute of
# video, or 20 s of speech. Of a longer sample it gets each stretch alone, which takes as long as one prediction.
MAX_REPEATED_STEPS = 2000
# A column of a series is hidden if it has this share of the evidence that the foremost has. Hiding the others too
# shows mostly how a network has learnt their noise.
MIN_COLUMN_SHARE = 0.5


@dataclass(frozen=True)
class Moments:
    """Shares of a lane's evidence over time.

    Attributes:
        limits: Shape (moments, 2). The seconds at which each starts and stops, in order.
        evidence: Shape (moments, classes).
        method: How they were found, in words.
    """

    limits: np.ndarray
    evidence: np.ndarray
    method: str


def moments_of(samples: Sequence[Sample], words: Sequence[Words], features: Mapping[str, np.ndarray]) -> Moments | None:
    """The moments of a lane's `samples`, or None without a clock.

    Args:
        words: Those that have times count where they were said.
        features: By name, each feature's evidence, shape (classes,).
    """
    spans = [merged(span for part in sample.parts for span in part.spans) for sample in samples]
    seconds = sum(stop - start for own in spans for start, stop in own)
    if not seconds:
        return None
    timed = [each for each in words if each.fixes_moments]
    settled = {each.key for each in timed}
    methods = dict.fromkeys(["the words said in each stretch"] if timed else [])
    columns = _main_columns(samples[0].data, features)
    all_pieces, all_shares = [], []
    for sample, own in zip(samples, spans, strict=True):
        pieces = _measured(divided(own, stretch_seconds(seconds)), sample.parts)
        if not len(pieces):
            continue
        lengths, group = pieces[:, 1] - pieces[:, 0], groups(len(pieces))
        parts = [part for part in sample.parts if part.spans and part.key not in settled]
        if parts and len(pieces) > 1:
            whole, leads, used = _leads(sample, parts, Stretches.of(pieces, group), seconds, columns)
            methods |= dict.fromkeys(used)
            shares = leads[group] * lengths[:, None] / lengths.sum()
        else:
            (whole,) = sample.evidence([])
            shares = np.zeros((len(pieces), len(whole)))
        for each in timed:
            times, evidence = each.said_in(sample.number)
            np.add.at(shares, places(pieces[:, 0], times), len(samples) * evidence)
        # What no stretch accounts for holds throughout the sample.
        shares += np.outer(lengths / lengths.sum(), whole - shares.sum(axis=0))
        all_pieces.append(pieces)
        all_shares.append(shares / len(samples))
    if len(samples) > 1:
        methods = {"each window's own answer": None} | methods
    return Moments(*_joined(np.vstack(all_pieces), np.vstack(all_shares)), ", ".join(methods))


def _main_columns(data: LaneData, features: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """By extractor, which columns of its series have most of the evidence. All do where that is not known."""
    sizes = {
        key: np.array([np.linalg.norm(features.get(name, 0.0)) for name in feature_names(key, columns)])
        for key, (_, columns) in data.layout.items()
    }
    foremost = max(own.max(initial=0.0) for own in sizes.values())
    return {key: own >= MIN_COLUMN_SHARE * foremost for key, own in sizes.items()}


def _measured(pieces: np.ndarray, parts: Sequence[Part]) -> np.ndarray:
    """Without those of the pieces in which the lane measured nothing, or only other people spoke."""
    kept = np.zeros(len(pieces), dtype=bool)
    for part in parts:
        if part.series:
            frames, times = part.series
            kept[places(pieces[:, 0], times[~np.isnan(frames).all(axis=1)])] = True
            continue
        own = np.zeros(len(pieces), dtype=bool)
        for start, stop in part.spans:
            own |= (pieces[:, 0] < stop) & (pieces[:, 1] > start)
        if part.spans and isinstance(part.signal, Text) and part.signal.times is not None:
            others = np.array(part.signal.interruptions) + part.offset
            others = others[(others >= part.spans[0][0]) & (others < part.spans[-1][1])]
            own[places(pieces[:, 0], others)] = False
            own[places(pieces[:, 0], part.signal.times + part.offset)] = True
        kept |= own
    return pieces[kept] if kept.any() else pieces


def _leads(
    sample: Sample, parts: Sequence[Part], stretches: Stretches, seconds: float, columns: Mapping[str, np.ndarray]
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The sample's evidence, how much more each stretch has for its length than the sample, and the methods used."""
    runs, run_of = np.unique(stretches.runs, axis=0, return_inverse=True)
    hidden = (runs @ stretches.shares)[:, None]
    copies: list[dict[str, Change]] = [{} for _ in runs]
    methods = []
    for part in parts:
        if part.names or part.counts:
            changes, method = without_runs(part, stretches, runs, seconds)
            methods.append(method)
            for copy, change in zip(copies, changes, strict=True):
                copy[part.key] = change

    series = [part for part in parts if part.found.frames is not None] if sample.data.items else []
    if sum(part.steps for part in series) > MAX_REPEATED_STEPS:
        # A classifier may refuse a series of another length.
        with suppress(CuefuseError):
            singles = [copies[run] for run in run_of[: len(stretches)]]
            evidence = sample.evidence(_alone(series, stretches, singles))
            alone = evidence[1:] - stretches.shares @ evidence[1:]
            leads = (runs * stretches.shares) @ alone / hidden
            return evidence[0], stretches.weights.T @ leads[run_of], [*methods, "classifying each stretch alone"]
    for part in series:
        flatten = _Flattener(part, columns[part.key])
        for copy, limits in zip(copies, stretches.limits(runs), strict=True):
            copy[part.key] = replace(copy.get(part.key, Change()), series=partial(flatten, *limits))
    if series:
        methods.append("classifying the series with its main columns flattened in each stretch")
    whole, losses = losses_of(sample, copies)
    # As in the jackknife. Where evidence is a mean over time, this is exactly the run's own less the sample's.
    leads = losses * (1 - hidden) / hidden
    return whole, stretches.weights.T @ leads[run_of], methods


def _alone(series: Sequence[Part], stretches: Stretches, singles: Sequence[Changes]) -> list[Changes]:
    """Copies that hold only one stretch each. `singles` has the changes of the summaries without that stretch."""
    copies: list[Changes] = []
    for start, stop, share, without in zip(stretches.starts, stretches.stops, stretches.shares, singles, strict=True):
        copy = {key: change.times((share - 1) / share) for key, change in without.items()}
        for part in series:
            copy[part.key] = replace(copy.get(part.key, Change()), series=partial(_only, part, start, stop))
        copies.append(copy)
    return copies


def _steps(part: Part, start: float, stop: float, series: TimedFrames) -> slice:
    """The steps within these seconds of the recording's clock. Those without times share the part's evenly."""
    frames, times = series
    if times is not None:
        return between(times + part.offset, start, stop)
    limits = np.array(part.spans)
    elapsed = [(np.clip(time, limits[:, 0], limits[:, 1]) - limits[:, 0]).sum() for time in (start, stop, np.inf)]
    return slice(round(len(frames) * elapsed[0] / elapsed[2]), round(len(frames) * elapsed[1] / elapsed[2]))


def _only(part: Part, start: float, stop: float, series: TimedFrames) -> TimedFrames:
    frames, times = series
    steps = _steps(part, start, stop, series)
    return (frames[steps], None if times is None else times[steps]) if steps.stop > steps.start else series


class _Flattener:
    """Puts the medians of some `columns` in the place of a run's values. The series keeps its length and its gaps."""

    def __init__(self, part: Part, columns: np.ndarray) -> None:
        self._part, self._columns = part, columns
        self._medians: np.ndarray | None = None

    def __call__(self, start: float, stop: float, series: TimedFrames) -> TimedFrames:
        frames, times = series
        if self._medians is None:
            self._medians = np.nanmedian(np.where(np.isnan(frames).all(axis=0), 0, frames), axis=0)
        steps, flattened = _steps(self._part, start, stop, series), frames.copy()
        flattened[steps] = np.where(self._columns & ~np.isnan(frames[steps]), self._medians, frames[steps])
        return flattened, times


def _joined(pieces: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring pieces as one where there are too many, and their shares. None is joined across a gap."""
    after_gap = pieces[1:, 0] > pieces[:-1, 1] + INSTANT
    firsts = np.flatnonzero([True, *(after_gap | (np.diff(groups(len(pieces))) > 0))])
    limits = np.column_stack([pieces[firsts, 0], np.maximum.reduceat(pieces[:, 1], firsts)])
    return limits, np.add.reduceat(shares, firsts)
