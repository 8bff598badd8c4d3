"""Explaining one prediction, lane by lane."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cuefuse._explanation.moments import MAX_REPEATED_STEPS, Moments, moments_of
from cuefuse._explanation.result import TABLES, Explanation, table
from cuefuse._explanation.samples import ZERO_PROBABILITY, Sample, samples_of
from cuefuse._explanation.scale import Scale
from cuefuse._explanation.words import Words, words_of
from cuefuse._extraction.job import ExtractionJob
from cuefuse._extraction.lane_data import LaneData
from cuefuse._extraction.plan import measure_here
from cuefuse._learning.attribution import SERIES_BUDGET, Attribution, Budget, attribute
from cuefuse._model.model import Model
from cuefuse._model.prediction import Prediction
from cuefuse._study.baseline import with_baseline
from cuefuse._study.lanes import Lane
from cuefuse._study.recording import Recording, on_disk
from cuefuse.evidence import TINY


def explain(model: Model, inputs: Mapping[str, Any]) -> Explanation:
    """Predict one recording, and take the answer apart. Nothing is read or converted twice.

    Args:
        inputs: As `Engine.predict` takes them.
    """
    given = with_baseline(inputs, model.study.columns)
    with on_disk(given) as recordings:
        return replace(_explain(model, recordings), recording=given[0])


def _explain(model: Model, recordings: Sequence[Recording]) -> Explanation:
    lanes = model.study.lanes
    jobs = measure_here(lanes, recordings, keep=True)
    prediction = model.predict(jobs)[0]
    comparable, _ = model.comparable(jobs)
    rows: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
    methods = {}
    for lane in lanes:
        if absent := prediction.modalities[lane.name].absent:
            numbers = dict.fromkeys(("contribution", "typical", "unfused"), np.nan)
            tables = {"lanes": pd.DataFrame([numbers | {"note": f"It is absent: {absent}."}])}
        else:
            data = LaneData.assemble(lane, comparable[lane.name][:1], model.layouts[lane.name])
            tables, methods[lane.name] = _explain_lane(model, prediction, lane, data, jobs[lane.name][0])
        for name, own in tables.items():
            rows[name].append(own.assign(lane=lane.name))
    whole = {name: table(name, parts) for name, parts in rows.items()}
    return Explanation(prediction, **whole, methods=methods, recording=recordings[0], model=model)


def _explain_lane(
    model: Model, prediction: Prediction, lane: Lane, data: LaneData, jobs: Sequence[ExtractionJob]
) -> tuple[dict[str, pd.DataFrame], str]:
    """A lane's rows of each table, and how they were found."""
    classifier = model.classifiers[lane.name]
    results = prediction.modalities.values()
    own = np.array([[(result.probabilities or {}).get(name, np.nan) for name in model.classes] for result in results])
    place, best = list(prediction.modalities).index(lane.name), model.classes.index(str(prediction.best))
    scale_between = partial(Scale.of, model.fusion, own, place, best)

    samples = samples_of(classifier, data, jobs)
    floor = TINY if own[place].all() else ZERO_PROBABILITY
    found = attribute(classifier, data, np.arange(1), floor=floor, budget=_budget(data, samples))
    shares, typical = found.evidence[0], found.base[0]
    actual = typical + shares.sum(axis=0)
    scale = scale_between(typical, actual)
    features = _feature_rows(found, data, scale)
    contribution, unfused = prediction.modalities[lane.name].contribution or 0.0, float(actual @ scale.unfused)
    totals = {"contribution": contribution, "unfused": unfused}
    remainder = {"typical": contribution - features["contribution"].sum(), "note": _note(model, scale)}
    tables = {"features": features, "lanes": pd.DataFrame([totals | remainder])}
    methods = [f"Features: {found.method}."]

    by_name = dict(zip(found.names, shares, strict=True))
    words = words_of(samples, by_name)
    if words:
        tables["words"] = _word_rows(words, scale)
        methods.append(f"Words: {', '.join(dict.fromkeys(each.method for each in words))}.")
    if moments := moments_of(samples, words, by_name):
        whole = moments.evidence.sum(axis=0)
        tables["moments"] = _moment_rows(moments, scale_between(np.zeros_like(whole), whole), totals)
    methods.append(f"Moments: {moments.method or 'there is only one'}." if moments else "It has no clock.")
    return tables, " ".join(methods)


def _budget(data: LaneData, samples: Sequence[Sample]) -> Budget | None:
    """A classifier is asked about a long series once for each feature, since each time costs what predicting does."""
    if data.items is None or len(samples) > 1 or sum(part.steps for part in samples[0].parts) <= MAX_REPEATED_STEPS:
        return None
    features = {*data.sources, *(column for _, columns in data.layout.values() for column in columns)}
    return SERIES_BUDGET._replace(calls=min(len(features) + 1, SERIES_BUDGET.calls))


def _note(model: Model, scale: Scale) -> str | None:
    """Why a lane's contributions are zero, or are not to be read as odds that come true."""
    if not scale.fused.any():
        return "The fusion gives it no weight here."
    if not (model.fusion.calibrated and model.study.config.fusion.calibrate):
        return "It is not calibrated, so its log-odds may be too large or too small."
    return None


def _feature_rows(found: Attribution, data: LaneData, scale: Scale) -> pd.DataFrame:
    values = found.values[0]
    unnamed = np.isnan(values) & np.isin(found.names, [*data.layout, " + ".join(data.layout)])
    kinds = np.select([found.is_word, unnamed], ["word", "unnamed"], "feature")
    numbers = {"value": values, "low": found.low, "median": found.median, "high": found.high}
    return pd.DataFrame({"feature": found.names, "kind": kinds} | numbers | scale.columns(found.evidence[0]))


def _moment_rows(moments: Moments, scale: Scale, totals: Mapping[str, float]) -> pd.DataFrame:
    """The moments, which add up to the lane's `totals`. Calibration's lean towards a class holds at all times."""
    starts, stops = moments.limits.T
    shares = (stops - starts) / (stops - starts).sum()
    columns = {name: own + shares * (totals[name] - own.sum()) for name, own in scale.columns(moments.evidence).items()}
    return pd.DataFrame({"start": starts, "stop": stops, **columns})


def _word_rows(words: Sequence[Words], scale: Scale) -> pd.DataFrame:
    """A lane's words in order. Extractors that read the same text share its rows."""
    rows: dict[tuple[str, int, str], dict[str, Any]] = {}
    evidence: dict[tuple[str, int, str], Any] = {}
    for each in words:
        for number, part in each.parts.items():
            text = part.signal
            # A text without times serves every window, and is listed once.
            key = part.job.extractor.input, number if part.spans else 0, text.text
            starts, stops = (np.nan, np.nan) if text.starts is None else (text.starts, text.stops)
            times = {"start": starts + part.offset, "stop": stops + part.offset}
            rows[key] = {"word": text.words, **times, "speaker": text.speakers}
            evidence[key] = evidence.get(key, 0.0) + each.evidence[number]
    return pd.concat([pd.DataFrame(rows[key] | scale.columns(evidence[key])) for key in rows])
