"""Models that a released version saved open in this one, and predict the same. `released/make.py` made them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import cuefuse
import studies
from cuefuse import Engine, ModelError
from studies import people, plugin

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).parent / "released"


def assert_as_released(engine, expected):
    for old, new in zip(expected, engine.predict_manifest(RELEASED / "inputs/manifest.csv"), strict=True):
        for lane, result in new.modalities.items():
            assert result.probabilities == pytest.approx(old["lanes"][lane], abs=1e-3), (new.id, lane, result.absent)
        assert new.probabilities == pytest.approx(old["fused"], abs=1e-3)
        assert (new.id, new.best, new.decision) == (old["id"], old["best"], old["decision"])


@pytest.mark.parametrize("family", ["", "-scikit-learn"])
@pytest.mark.parametrize("number", [1, 2])
def test_a_released_model_predicts_as_it_did_also_when_saved_again(number, family, tmp_path):
    path = RELEASED / f"format{number}{family}.model"
    expected = json.loads(path.with_suffix(".json").read_text())
    with zipfile.ZipFile(path) as archive:
        saved = json.loads(archive.read("index.json"))
    assert saved["format"] == number
    try:
        engine = Engine.load(path, jobs=0, cache=tmp_path / "cache")
    except ModelError as error:
        if family and "Install scikit-learn==" in str(error):
            pytest.skip(str(error))
        raise
    assert all(any(old["lanes"][lane] for old in expected) for lane in engine.lanes)
    assert engine.figures == saved["figures"] and (family or engine.describe()["lanes"]["voice"]["window"] == 1)
    assert_as_released(engine, expected)
    engine.save(tmp_path / "again")
    assert_as_released(Engine.load(tmp_path / "again", jobs=0, cache=tmp_path / "cache"), expected)


def test_a_model_of_format_3_from_before_sparse_words_still_opens(tmp_path):
    engine = studies.engine(tmp_path, studies.add_table(tmp_path, people(6))).fit()
    engine.save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as new, zipfile.ZipFile(tmp_path / "earlier", "w") as earlier:
        saved = json.loads(new.read("index.json"))
        for lane in saved["lanes"].values():
            del lane["sparse_words"]
        for name in new.namelist():
            earlier.writestr(name, json.dumps(saved) if name == "index.json" else new.read(name))
    inputs = {"table": cuefuse.Table({"x": 1.5, "noise": 0.0})}
    assert Engine.load(tmp_path / "earlier").predict(inputs).probabilities == engine.predict(inputs).probabilities


class Reader:
    gives, suffixes = cuefuse.Table, (".num",)

    def read(self, path):
        return cuefuse.Table({"x": float(path.read_text()) + getattr(self, "shift", 0)})


class Value:
    reads = cuefuse.Table

    def extract(self, signal):
        return cuefuse.Features({"x": signal.data.x.iloc[0] + getattr(self, "shift", 0)})


class Threshold:
    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        second = 1 / (1 + np.exp(-X[:, 0] - getattr(self, "shift", 0)))
        return np.column_stack([1 - second, second])

    def get_state(self):
        return {}

    def set_state(self, state): ...


def with_a_new_option(base):
    class Later(base):
        former_defaults = {"shift": 0.0}  # noqa: RUF012

        def __init__(self, shift: float = 1.0):
            self.shift = shift

    return Later


@pytest.mark.parametrize("kind", ["readers", "features", "classifiers"])
def test_an_option_that_a_component_gains_reaches_only_the_models_trained_since(tmp_path, kind):
    before = {"readers": Reader, "features": Value, "classifiers": Threshold}
    after = before | {kind: with_a_new_option(before[kind])}
    first, later = ([plugin(**{hook: {"toy": cls} for hook, cls in each.items()})] for each in (before, after))
    rows = studies.add_files(tmp_path, people(6), "x", ".num", lambda path, y, n: path.write_text(str(y + n / 20)))
    lanes, inputs = {"x": {"input": "x", "features": "toy", "classifier": "toy"}}, {"x": tmp_path / "x/0.num"}

    def answer_after_saving(trained_with):
        studies.engine(tmp_path, rows, lanes, trained_with).fit().save(tmp_path / "model")
        Engine.load(tmp_path / "model", later).save(tmp_path / "again")
        return Engine.load(tmp_path / "again", later).predict(inputs).modalities["x"].probabilities["truth"]

    assert answer_after_saving(first) == pytest.approx(0.5)
    assert answer_after_saving(later) == pytest.approx(0.731, abs=1e-3)
