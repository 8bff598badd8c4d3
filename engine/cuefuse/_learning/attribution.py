"""Each feature's share of a lane's evidence, for any classifier."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cuefuse._extraction.lane_data import FeatureNames, LaneData
from cuefuse._learning.attribution_exact import VOTE_FLOOR, linear_slopes, tree_shares
from cuefuse._learning.attribution_inputs import MatrixInputs, SeriesInputs, series_columns, series_means, series_of
from cuefuse._learning.lane_model import WINDOW_FLOOR, LaneModel, Targets
from cuefuse._learning.series_noise import texture_of, typical_texture
from cuefuse._learning.shapley import Coalitions
from cuefuse._learning.typical import Typical
from cuefuse.errors import CuefuseError
from cuefuse.evidence import TINY, balance, to_evidence
from cuefuse.features import Features, run_means


class Budget(NamedTuple):
    """The most that the classifier is asked for one recording: so many inputs, with so many `numbers` in all."""

    calls: int
    numbers: int


# Each is at most about a second for the built-in classifiers.
ROW_BUDGET, SERIES_BUDGET = Budget(calls=8192, numbers=20_000_000), Budget(calls=256, numbers=20_000_000)
# However long a recording is, each of its windows gets this many calls, which tell seven features apart.
MIN_CALLS = 16
# The numbers that a classifier is given at a time, which take 8 MB.
MAX_BATCH = 2**20
# More samples add little to a percentile. Series are read from disk, so fewer of them are taken.
MAX_TYPICAL_ROWS, MAX_TYPICAL_SERIES = 1000, 100
# A typical texture is a median over series. It needs this many of them, and gains nothing from more numbers than these.
MIN_TEXTURES, MAX_TEXTURE_NUMBERS = 12, 2**21
# The offsets of a classifier of series are means over about this many training samples, at this cost for each.
OFFSET_SAMPLES = 24
OFFSETS = Budget(calls=64, numbers=1_000_000)
# An offset counts from this many standard errors. Among some dozens of features, chance seldom reaches that.
MIN_OFFSET_ERRORS = 3

LINEAR, PATHS, WHOLE = "linear coefficients", "decision paths", "the lane as a whole"
EXACT, SAMPLED = "exact Shapley values", "sampled Shapley values"
BLOCKED = "sampled Shapley values, with the lesser features in blocks"


@dataclass(frozen=True)
class Attribution:
    """How a lane's evidence for some recordings divides among its features.

    Attributes:
        names: The features. All unnamed dimensions of an extractor are one, under its name. So is each word that the
            recordings have, each column of categories, and for a classifier of series each column of a series.
        is_word: Shape (features,). A word has no share in a recording that lacks it.
        values: Shape (recordings, features). Means over windows and time, and NaN where there is no single value.
        evidence: Shape (recordings, features, classes). Shares of the centred log-probabilities, in nats, against the
            typical training recording. They are zero for an unmeasured feature and for an absent lane.
        base: Shape (recordings, classes). With the shares it adds up to the lane's evidence.
        low, median, high: Shape (features,). The 5th, 50th and 95th percentiles in training, or NaN.
        method: How the shares were found.
    """

    names: list[str]
    is_word: np.ndarray
    values: np.ndarray
    evidence: np.ndarray
    base: np.ndarray
    low: np.ndarray
    median: np.ndarray
    high: np.ndarray
    method: str


class _Shares(NamedTuple):
    """One sample's features × seen classes, as shares of the `evidence` that its `probabilities` were taken to give."""

    shares: np.ndarray
    probabilities: np.ndarray
    evidence: np.ndarray

    def at(self, floor: float) -> np.ndarray:
        """The shares, scaled to the evidence that the probabilities give with this floor."""
        size = self.evidence @ self.evidence
        return self.shares * (to_evidence(self.probabilities, floor) @ self.evidence / size if size > TINY else 1)


Inputs = MatrixInputs | SeriesInputs


def attribute(
    model: LaneModel, data: LaneData, recordings: np.ndarray, *, floor: float = TINY, budget: Budget | None = None
) -> Attribution:
    """Divide a lane's evidence among its features. The same input always gives the same shares.

    Args:
        model: The lane's fitted classifier.
        data: The lane's features.
        recordings: The numbers of those to explain.
        floor: The lane's evidence is `to_evidence(model.predict(data, recordings), floor)`.
        budget: What a classifier without an exact method may be asked. By default, enough for an explanation.
    """
    recordings = np.asarray(recordings)
    probabilities = model.predict(data, recordings)
    total = to_evidence(probabilities, floor)
    samples, wild = model.usable(data, recordings)
    if model.estimator is None or not len(samples) or _passes_scores(model, data):
        return _whole(data, total)
    inputs = (MatrixInputs if data.items is None else SeriesInputs)(model, data, samples, wild)
    budget = budget or (ROW_BUDGET if data.items is None else SERIES_BUDGET)
    present, firsts, windows = np.unique(data.owner[samples], return_index=True, return_counts=True)
    owners = np.repeat(np.arange(len(present)), windows)
    found = _sample_shares(model, inputs, windows[owners], budget)
    if found is None:
        return _whole(data, total)
    method, by_sample = found

    # A recording's shares and values are the means over its windows.
    features = inputs.features
    shares = np.zeros((len(present), len(features.names), model.size))
    for owner, own in zip(owners, by_sample, strict=True):
        shares[owner][:, model.seen] += own.at(max(floor, WINDOW_FLOOR) if windows[owner] > 1 else floor)
    shares /= windows[:, None, None]
    values = np.where(features.shown >= 0, run_means(inputs.values, firsts)[:, features.shown], np.nan)

    # Words that no recording has are not listed, and a recording without the lane gets no shares.
    listed = np.flatnonzero(~features.is_word | np.nan_to_num(values).any(axis=0) | shares.any(axis=(0, 2)))
    places = np.minimum(np.searchsorted(present, recordings), len(present) - 1)
    measured = present[places] == recordings
    evidence = np.where(measured[:, None, None], shares[:, listed][places], 0)
    low, median, high = _training_percentiles(model, inputs)[:, listed]
    return Attribution(
        names=[features.names[number] for number in listed],
        is_word=features.is_word[listed],
        values=np.where(measured[:, None], values[:, listed][places], np.nan),
        evidence=evidence,
        base=total - evidence.sum(axis=1),
        low=low,
        median=median,
        high=high,
        method=method,
    )


def _sample_shares(
    model: LaneModel, inputs: Inputs, windows: np.ndarray, budget: Budget
) -> tuple[str, Iterable[_Shares]] | None:
    """The best method that the classifier allows, and each sample's shares. None if it refuses every method."""
    # An old model knows no typical values. Most classifiers take a gap for one, and the others get zero.
    for unknown in (np.nan,) if model.typical else (np.nan, 0.0):
        with suppress(CuefuseError):  # A classifier may refuse what no recording could give.
            return _exact(model, inputs) or _shapley(model, inputs, windows, budget, unknown)
    return None


def _training_percentiles(model: LaneModel, inputs: Inputs) -> np.ndarray:
    """Shape (3, features): each feature's low, median and high value in training, or NaN where it has none."""
    features = inputs.features
    if not (model.typical and model.typical.mean.size):
        return np.full((3, len(features.names)), np.nan)
    known = np.where((features.shown >= 0) & ~features.is_word, inputs.known[features.shown], -1)
    return np.where(known >= 0, model.typical.percentiles[:, known], np.nan)


def learn_typical(
    model: LaneModel, data: LaneData, recordings: np.ndarray, targets: Targets, *, offsets: bool = True
) -> None:
    """Give a fitted model the `typical` values of its training `recordings`.

    Mere noise is no typical recording: against it, a class that is known by the lack of a cue would owe nothing to
    that cue. So with `offsets`, a classifier of series also learns each feature's mean share, which is taken off.
    """
    if model.estimator is None or _passes_scores(model, data):
        return
    samples = data.samples(recordings)
    owner, learnt = data.owner[samples], model.preprocessor
    y = np.unique(targets.y[owner], return_inverse=True)[1]
    some = _of_each_class(y, MAX_TYPICAL_ROWS if data.items is None else MAX_TYPICAL_SERIES)
    samples, owner, y = samples[some], owner[some], y[some]
    rows, summaries = learnt.rows(data, samples), data.matrix[samples]
    summaries[:, learnt.columns] = rows[:, : len(learnt.columns)]
    blocks = [summaries, rows[:, len(learnt.columns) :]]
    if data.items is not None:
        means, texture = _series_statistics([data.items[sample] for sample in samples], data.layout)
        blocks.append(means)
    weights = balance(y, 1 / np.bincount(owner)[owner])
    model.typical = Typical.of(np.hstack(blocks), y, weights)
    if learnt.sparse_words:
        weighted = replace(learnt.sparse_words, components=None).transform(data, samples, rows)
        model.typical = model.typical.with_words(weighted[:, rows.shape[1] :], y, weights)
    if data.items is None:
        return
    model.typical = replace(model.typical, texture=texture)
    if not offsets:
        return
    few = _of_each_class(y, OFFSET_SAMPLES)
    inputs = SeriesInputs(model, data, samples[few], np.zeros((len(few), summaries.shape[1]), dtype=bool))
    with suppress(CuefuseError):
        _, found = _shapley(model, inputs, np.ones(len(few), dtype=int), OFFSETS, np.nan)
        means = _clear_means(np.array([own.shares for own in found]), y[few])
        features = zip(inputs.features.names, inputs.features.is_word, means, strict=True)
        model.typical = replace(model.typical, offsets={name: mean for name, word, mean in features if not word})


def _series_statistics(items: Sequence[Features], layout: FeatureNames) -> tuple[np.ndarray, np.ndarray]:
    """Samples × columns of means over time, and the typical texture. Each series is read once, and not kept."""
    means, numbers = np.empty((len(items), len(series_columns(layout)))), 0
    textures: list[np.ndarray] = []
    # In a shuffled order, the series that fit the limit are of every class and subject alike.
    for place in np.random.default_rng(0).permutation(len(items)):
        series = series_of(items[place], layout)
        means[place] = series_means(series)
        if numbers < MAX_TEXTURE_NUMBERS or len(textures) < MIN_TEXTURES:
            textures.append(np.hstack([texture_of(frames) for frames in series]))
            numbers += sum(frames.size for frames in series)
    return means, typical_texture(textures)


def _clear_means(shares: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean of samples × features × classes, with classes weighing the same. It is zero where it may be chance."""
    members = [shares[y == number] for number in np.unique(y)]
    means = np.mean([own.mean(axis=0) for own in members], axis=0)
    variances = sum(own.var(axis=0) / max(len(own) - 1, 1) for own in members) / len(members) ** 2
    clear = np.square(means).sum(axis=1) >= MIN_OFFSET_ERRORS**2 * np.sum(variances, axis=1)
    return means * clear[:, None]


def _of_each_class(y: np.ndarray, most: int) -> np.ndarray:
    """Ascending places of about `most` samples, spread evenly through each class. All, where there are no more."""
    if len(y) <= most:
        return np.arange(len(y))
    classes = np.unique(y)
    each = max(most // len(classes), 1)
    members = [np.flatnonzero(y == number) for number in classes]
    return np.unique(np.concatenate([own[(2 * np.arange(each) + 1) * len(own) // (2 * each)] for own in members]))


def _passes_scores(model: LaneModel, data: LaneData) -> bool:
    """Whether the features are another system's scores, which mean nothing one by one."""
    return model.spec.abilities.absolute and model.spec.abilities.takes_features and not series_columns(data.layout)


def _whole(data: LaneData, total: np.ndarray) -> Attribution:
    """All the evidence as one feature, named after the lane's extractors."""
    unknown, values = np.full(1, np.nan), np.full((len(total), 1), np.nan)
    names, is_word = [" + ".join(data.layout)], np.zeros(1, dtype=bool)
    return Attribution(names, is_word, values, total[:, None], np.zeros_like(total), unknown, unknown, unknown, WHOLE)


def _exact(model: LaneModel, inputs: Inputs) -> tuple[str, Iterator[_Shares]] | None:
    """The method's name and each sample's shares, for a linear model or a mean of trees."""
    if not isinstance(inputs, MatrixInputs):
        return None
    return _linear(model, inputs) or _paths(model, inputs)


def _linear(model: LaneModel, inputs: MatrixInputs) -> tuple[str, Iterator[_Shares]] | None:
    if not (model.typical and hasattr(model.estimator, "coef_")):
        return None
    mean = inputs.wordless(inputs.references(many=False, unknown=np.nan))
    rows = np.where(np.isnan(inputs.rows), mean, inputs.rows)
    # Halfway to the mean, a saturated row still shows whether the classifier is what it seems.
    draws = inputs.references(many=True, unknown=np.nan)
    probes = inputs.matrix(np.vstack([mean, rows, (rows + mean) / 2, draws]))
    answers = model.ask(probes)
    slopes = linear_slopes(model.estimator, probes, answers)
    if slopes is None:
        return None
    by_column, start = inputs.slopes(slopes), to_evidence(answers[0])
    shares = (inputs.features.total(change[:, None] * by_column) for change in rows - mean)
    return LINEAR, (
        _Shares(own, answer, start + own.sum(axis=0))
        for own, answer in zip(shares, answers[1 : len(rows) + 1], strict=True)
    )


def _paths(model: LaneModel, inputs: MatrixInputs) -> tuple[str, Iterator[_Shares]] | None:
    estimator, words = model.estimator, model.preprocessor.sparse_words
    condensed = words is not None and words.components is not None
    if condensed or not (hasattr(estimator, "delegate") or hasattr(estimator, "decision_path")):
        return None
    matrix = inputs.matrix(inputs.filled(inputs.rows))
    probabilities = model.ask(matrix)
    by_class = tree_shares(estimator, matrix, probabilities)
    if by_class is None:
        return None
    logs = np.stack([own[:, inputs.places].toarray() for own in by_class], axis=2)
    logs -= logs.mean(axis=2, keepdims=True)
    return PATHS, (
        _Shares(_of_players(inputs, sample, logs[sample]), own, to_evidence(own, VOTE_FLOOR))
        for sample, own in enumerate(probabilities)
    )


def _of_players(inputs: MatrixInputs, sample: int, shares: np.ndarray) -> np.ndarray:
    """Features × classes from columns × classes, with nothing for gaps and absent words."""
    totals = inputs.features.total(shares)
    return totals * np.isin(np.arange(len(totals)), inputs.players(sample))[:, None]


def _shapley(
    model: LaneModel, inputs: Inputs, windows: np.ndarray, budget: Budget, unknown: float
) -> tuple[str, list[_Shares]]:
    """The method's name and each sample's shares. `windows` is, per sample, how many its recording has."""
    names = inputs.features.names
    single, draws = (inputs.references(many, unknown) for many in (False, True))
    offsets = np.zeros((len(names), len(model.seen)))
    if model.typical and model.typical.offsets:
        offsets = np.array([model.typical.offsets.get(name, own) for name, own in zip(names, offsets, strict=True)])
    found, waiting, batches, numbers, exact, blocked = [], [], [], 0, True, False
    for sample, count in enumerate(windows):
        players, size = inputs.players(sample), inputs.size(sample)
        calls = max(min(budget.calls, budget.numbers // max(size, 1)) // count, MIN_CALLS)
        pairs_of_orders = calls // (2 * (len(players) + 1))
        references = draws[:pairs_of_orders] if pairs_of_orders >= inputs.min_draws else single
        # Orders differ between recordings, so that none favours a feature throughout, but not between runs.
        values = np.nan_to_num(inputs.values[sample])
        random = np.random.default_rng(zlib.crc32(values[values != 0].astype(np.float32).tobytes()))
        coalitions = Coalitions.within(calls, inputs.priority(sample)[players], len(references), random)
        kept = np.zeros((len(coalitions.kept), len(names)), dtype=bool)
        kept[:, players] = coalitions.kept
        batches.append(inputs.mixed(sample, kept, references, coalitions.reference, random))
        waiting.append((players, coalitions))
        numbers += size * len(kept)
        exact &= coalitions.exact
        blocked |= len(np.unique(coalitions.block)) < len(players)
        if numbers >= MAX_BATCH or sample == len(windows) - 1:
            answers = np.split(inputs.ask(batches), np.cumsum([len(batch) for batch in batches])[:-1])  # type: ignore[arg-type]
            found += [_solved(*own, answer, offsets) for own, answer in zip(waiting, answers, strict=True)]
            waiting, batches, numbers = [], [], 0
    return EXACT if exact else BLOCKED if blocked else SAMPLED, found


def _solved(players: np.ndarray, coalitions: Coalitions, answers: np.ndarray, offsets: np.ndarray) -> _Shares:
    # A flat zero would make whichever feature tips the last vote outweigh all the others.
    floor = TINY if answers.all() else answers[answers > 0].min()
    values = to_evidence(answers, floor)
    shares = np.zeros_like(offsets)
    shares[players] = coalitions.shares(values) - offsets[players]
    return _Shares(shares, answers[-1], values[-1])
