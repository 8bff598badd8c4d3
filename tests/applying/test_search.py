"""A lane's `search`."""

from typing import ClassVar

import numpy as np
import pytest

import cuefuse
import studies
from cuefuse import Engine, InputError
from cuefuse._report.methods import paragraph
from studies import add_table, lane, people, plugin

COLUMNS = [["noise"], ["x"]]


@pytest.mark.slow
def test_each_fold_finds_the_telling_features_and_the_model_keeps_them(tmp_path):
    rows = add_table(tmp_path, people(20), effect=3)
    engine = studies.engine(tmp_path, rows, {"t": lane(search={"include": COLUMNS, "classifier": {"C": [0.1, 1]}})})
    evaluation = engine.evaluate()
    tried = evaluation.metrics["search"]["t"]
    assert [each["settings"] for each in tried] == [
        {"include": i, "classifier.C": c} for i in COLUMNS for c in (0.1, 1)
    ]
    assert sum(each["chosen"] for each in tried[2:]) == 5 and evaluation.metrics["fused"]["auc"] > 0.9
    evaluation.write(tmp_path / "out")
    assert "chosen among 4 candidates" in (tmp_path / "out/report.html").read_text()

    engine.fit().save(tmp_path / "model")
    loaded, row = Engine.load(tmp_path / "model"), {"table": {"x": 4.0}}
    assert loaded.figures["chosen"]["t"]["include"] == ["x"]
    assert loaded.predict(row) == engine.predict(row) and loaded.predict(row).best == "truth"
    assert engine.evaluate().metrics["search"] == evaluation.metrics["search"]


@pytest.mark.slow
def test_searching_noise_finds_nothing_where_picking_the_best_afterwards_would(tmp_path):
    nested, picked = [], []
    for seed in range(4):
        random = np.random.default_rng(seed)
        rows = add_table(
            tmp_path, people(20), features=lambda _, r=random: dict(zip("abcdefghij", r.random(10), strict=True))
        )
        lanes = {name: lane(features={"name": "columns", "include": [name]}) for name in "abcdefghij"}
        lanes["searched"] = lane(search={"include": [[name] for name in lanes]})
        found = studies.engine(tmp_path, rows, lanes, fusion={"rule": "mean", "calibrate": False}).fit().figures
        nested.append(found["modalities"].pop("searched")["auc"])
        picked.append(max(figures["auc"] for figures in found["modalities"].values()))
    assert np.mean(nested) < 0.57 < np.mean(picked)


class Spy:
    """Its one feature is the subject's number."""

    calls: ClassVar = []

    def __init__(self, knob: int = 0):
        self.knob = knob

    def fit(self, X, y):
        self.trained, self.asked = set(X[:, 0]), False

    def predict_proba(self, X):
        # The first answer is the one that is scored. For later ones, reliance hides features behind typical values.
        if not self.asked:
            self.calls.append((self.trained, set(X[:, 0])))
        self.asked = True
        return np.full((len(X), 2), 0.5)


def test_a_search_never_sees_the_subjects_that_its_fold_tests(tmp_path):
    rows = add_table(tmp_path, people(12), features=lambda row: {"who": int(row["subject"][1:])})
    lanes = {"t": lane(features={"name": "columns", "include": ["who"]}, classifier="spy", search={"knob": [1, 2]})}
    studies.engine(tmp_path, rows, lanes, [plugin(classifiers={"spy": Spy})]).evaluate()
    # Each fit is two candidates in three folds, then the winner.
    assert len(Spy.calls) == 15 * 7
    for first in range(0, len(Spy.calls), 7):
        *inner, (trained, tested) = Spy.calls[first : first + 7]
        assert not trained & tested
        assert all(not kept & held and kept | held == trained for kept, held in inner)


@pytest.mark.slow
def test_whole_components_windows_and_reader_options_are_searched(tmp_path):
    rows = studies.add_audio(tmp_path, people(6))
    search = {
        "classifier": ["lda", "logistic"],
        "C": [1, 2],
        "mfcc.rate": [4000],
        "window": [0.25],
        "reader.channel": [1],
    }
    voice = {"input": "audio", "features": "mfcc", "search": search}
    engine = studies.engine(tmp_path, rows, {"voice": voice}, evaluation={"folds": 2}).fit()
    tried = [each["settings"] for each in engine.figures["search"]["voice"]]
    assert [(each["classifier"], each.get("C")) for each in tried] == [("lda", None), ("logistic", 1), ("logistic", 2)]
    assert engine.window == 0.25
    assert engine.predict({"audio": cuefuse.Waveform(studies.tone(0.5, 355), 8000)}).best == "truth"


@pytest.mark.parametrize(
    ("search", "message"),
    [
        ({"c": [1]}, "no option 'c'"),
        ({"C": 1}, "search.C: give a list"),
        ({"C": [1, -1]}, "C = -1"),
        ({"window": [-1]}, "search.window"),
        ({"reader.shet": ["a"]}, "Did you mean 'sheet'"),
        ({"C": list(range(1, 22)), "include": [[str(n)] for n in range(10)]}, "210 combinations"),
    ],
)
def test_a_wrong_search_is_refused_before_any_work(search, message):
    with pytest.raises(InputError, match=message):
        Engine.from_config({"modalities": {"t": lane(search=search)}})


@pytest.mark.slow
def test_the_methods_name_every_candidate_and_the_rows_left_out(tmp_path):
    random = np.random.default_rng(0)
    rows = [row | {"table": (random.normal(size=4), 1)} for row in people(6)]
    lanes = {"t": lane(search={"classifier": ["lda", {"name": "knn"}], "window": [False, 1, 2]})}
    config = {"modalities": lanes, "evaluation": {"folds": 2}, "labels": {"ignore": "practice"}}
    evaluation = Engine.from_config(config, jobs=0, cache=False).evaluate([*rows, {"label": "practice"}])
    assert "left out beforehand: 1 labelled practice." in paragraph(evaluation)
    assert "classifier: lda or knn; evidence averaged over windows of 1 or 2 s, or none" in paragraph(evaluation)
