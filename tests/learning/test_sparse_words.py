"""Words reach a classifier as a sparse matrix of TF-IDF, learnt inside the fold. The texts are synthetic."""

from collections import Counter
from typing import ClassVar

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import cuefuse
import studies
from cuefuse import Engine, Features, Text
from studies import people, plugin

pytestmark = pytest.mark.slow


def spoken(subjects=12, each=6, telling=0.15, vocabulary=300, length=40):
    """Rows whose text has random words, of which the share `telling` are their class's own."""
    random, rows = np.random.default_rng(0), people(subjects, each)
    for row in rows:
        words = [f"w{number}" for number in random.integers(vocabulary, size=length)]
        words = [f"{row['label']}{random.integers(3)}" if random.random() < telling else word for word in words]
        row["said"] = Text(" ".join(words))
    return rows


def engine(rows, plugins=(), **lane):
    config = {"manifest": rows, "modalities": {"text": {"input": "said"} | lane}, "evaluation": {"folds": 4}}
    return Engine.from_config(config, plugins=plugins, jobs=0)


class Spy:
    takes_sparse = True
    fits: ClassVar = []

    def fit(self, X, y, feature_names, recordings):
        self.fits.append((X, feature_names, recordings))

    def predict_proba(self, X):
        return np.full((X.shape[0], 2), 0.5)


def test_every_fit_gets_scikit_learns_tf_idf_of_its_own_rows_and_of_all_shared_words():
    rows = spoken(vocabulary=3000, length=300)
    Spy.fits.clear()
    engine(rows, [plugin(classifiers={"spy": Spy})], classifier="spy").evaluate()
    assert max(len(names) for _, names, _ in Spy.fits) > 2000
    for X, names, recordings in Spy.fits[::4]:
        texts = [rows[number]["said"].words for number in recordings]
        counts = np.array([list(map(Counter(words).__getitem__, names)) for words in texts])
        assert sparse.issparse(X) and counts.any(axis=0).all()
        np.testing.assert_allclose(X.toarray(), TfidfTransformer().fit_transform(np.sqrt(counts)).toarray())


class Tagged(KNeighborsClassifier):
    def __init__(self):
        super().__init__()


class Rewritten(LogisticRegression):
    def __init__(self):
        super().__init__()

    def fit(self, X, y):
        return super().fit(np.sqrt(np.asarray(X, dtype=float)), y)


@pytest.mark.parametrize("name", ["logistic", "svm", "tree", "lda", "tagged", "rewritten"])
def test_classifiers_learn_from_words_with_or_without_sparse_input_and_are_saved(name, tmp_path):
    rows, plugins = spoken(telling=0.3, vocabulary=40), [plugin(classifiers={"tagged": Tagged, "rewritten": Rewritten})]
    trained = engine(rows[:48], plugins, classifier=name).fit()
    trained.save(tmp_path / "model")
    loaded = Engine.load(tmp_path / "model", plugins)
    before, after = ([each.predict({"said": row["said"]}) for row in rows[48:]] for each in (trained, loaded))
    assert [found.probabilities for found in before] == [found.probabilities for found in after]
    assert np.mean([found.best == row["label"] for found, row in zip(after, rows[48:], strict=True)]) > 0.8
    assert np.isfinite(list(loaded.predict({"said": Text("wholly unknown")}).probabilities.values())).all()


def dense_extractor(rows, columns, effect):
    """Columns in large units, with gaps. Each tells the class by `effect` deviations."""
    random = np.random.default_rng(1)
    values = {}
    for row in rows:
        own = 1000 * random.normal(effect * studies.CLASSES.index(row["label"]), size=columns)
        values[row["said"]] = np.where(random.random(columns) < 0.05, np.nan, own)

    class Dense:
        reads = cuefuse.Text

        def extract(self, signal):
            return Features({f"x{number}": value for number, value in enumerate(values[signal])})

    return plugin(features={"dense": Dense})


@pytest.mark.parametrize(("telling", "columns", "effect"), [(0.15, 400, 0), (0, 3, 1.5)])
def test_neither_words_nor_dense_features_drown_the_other(telling, columns, effect):
    rows = spoken(subjects=20, telling=telling, vocabulary=1000)
    results = engine(rows, [dense_extractor(rows, columns, effect)], features=["words", "dense"]).evaluate()
    assert results.metrics["modalities"]["text"]["auc"] > 0.9


@pytest.mark.parametrize(("telling", "columns", "effect"), [(0.15, 28, 0), (0, 3, 1.5)])
def test_nor_do_they_for_a_classifier_without_sparse_input_whose_model_is_saved(telling, columns, effect, tmp_path):
    rows = spoken(subjects=30, telling=telling, vocabulary=1000)
    plugins = [dense_extractor(rows, columns, effect)]
    trained = engine(rows[:120], plugins, features=["words", "dense"], classifier="naive-bayes").fit()
    trained.save(tmp_path / "model")
    loaded = Engine.load(tmp_path / "model", plugins)
    before, after = ([each.predict({"said": row["said"]}) for row in rows[120:]] for each in (trained, loaded))
    assert [found.probabilities for found in before] == [found.probabilities for found in after]
    assert np.mean([found.best == row["label"] for found, row in zip(after, rows[120:], strict=True)]) > 0.75


def test_the_same_words_from_everyone_are_no_evidence():
    rows = [row | {"said": Text("the same words")} for row in people(8, 4)]
    assert engine(rows).evaluate().metrics["fused"]["auc"] == 0.5


def test_a_words_row_of_the_cue_table_is_that_of_the_same_values_as_a_column():
    class Column:
        reads = cuefuse.Text

        def extract(self, signal):
            if not signal.words:
                raise cuefuse.NoSignal("no words")
            return Features({"column": np.sqrt(signal.words.count("truth0") / len(signal.words))})

    rows = spoken(vocabulary=10)
    rows[3]["said"] = Text("")
    results = engine(rows, [plugin(features={"column": Column})], features=["words", "column"]).evaluate()
    cues = {cue.pop("feature"): cue for cue in results.metrics["cues"]["text"]}
    assert cues["truth0"]["effect"] == pytest.approx(cues["column"]["effect"])
    assert cues["truth0"]["p"] == pytest.approx(cues["column"]["p"])


@pytest.mark.parametrize("message", ["See you there!", "Hello!\n\nJust the person that I wanted to speak with today."])
def test_messages_taken_for_paths_get_one_short_error_whose_remedy_works(message):
    rows = [row | {"said": f"{row['label']} {message}"} for row in people(8, 4)]
    with pytest.raises(cuefuse.InputError, match='text = "said"') as error:
        engine(rows).evaluate()
    assert len(str(error.value).splitlines()) == 2
    config = {"manifest": rows, "columns": {"said": {"text": "said"}}, "modalities": {"text": {"input": "said"}}}
    assert Engine.from_config(config, jobs=0).evaluate().metrics["fused"]["auc"] == 1
