"""No figure flatters: subjects never straddle a split, and priors and absence are no evidence."""

from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import studies
from cuefuse import InputError
from studies import add_table, lane, people, plugin


def uneven():
    """Subjects of one class each and very different sizes, where holding one out shifts the prior most."""
    sizes = [9, 1, 2, 5, 1, 3, 1, 1, 4, 2, 1, 2]
    return [
        {"id": f"r{subject}_{take}", "subject": f"s{subject}", "label": studies.CLASSES[subject % 3 == 0]}
        for subject, size in enumerate(sizes)
        for take in range(size)
    ]


@pytest.mark.slow
@pytest.mark.parametrize("folds", [5, 10, "each"])
def test_constant_features_score_exactly_a_half(tmp_path, folds):
    rows = add_table(tmp_path, uneven(), features=lambda row: {"x": 0.1, "y": 7})
    studies.add_files(tmp_path, rows, "text", ".txt", lambda path, *_: path.write_text("no comment"))
    studies.add_files(tmp_path, rows, "series", ".csv", lambda path, *_: path.write_text("x\n1\n1\n1\n"))
    lanes = {name: lane(classifier=name) for name in ("logistic", "forest", "bare")}
    lanes |= {"words": lane("text"), "network": lane("series", classifier="tcn-lstm")}
    plugins = [plugin(classifiers={"bare": KNeighborsClassifier})]
    metrics = studies.engine(tmp_path, rows, lanes, plugins, evaluation={"folds": folds}).evaluate().metrics
    assert {found["auc"] for found in (*metrics["modalities"].values(), metrics["fused"])} == {0.5}


@pytest.mark.slow
def test_a_classifier_that_learns_only_the_prior_scores_a_half(tmp_path):
    from sklearn.dummy import DummyClassifier

    class Unweighted(DummyClassifier):
        def fit(self, X, y):
            return super().fit(X, y)

    plugins = [plugin(classifiers={"weighted": DummyClassifier, "unweighted": Unweighted})]
    lanes = {name: lane(classifier=name) for name in ("weighted", "unweighted")}
    engine = studies.engine(tmp_path, add_table(tmp_path, uneven()), lanes, plugins, evaluation={"folds": "each"})
    metrics = engine.evaluate().metrics
    assert {found["auc"] for found in (*metrics["modalities"].values(), metrics["fused"])} == {0.5}


@pytest.mark.slow
def test_features_that_identify_the_subject_score_at_chance_unless_the_split_leaks(tmp_path):
    random = np.random.default_rng(0)
    rows = people(100, each=4)
    labels = dict(zip((f"s{n}" for n in range(100)), random.permutation(["lie", "truth"] * 50), strict=True))
    faces = {subject: random.normal(size=6) for subject in labels}
    rows = [row | {"label": labels[row["subject"]]} for row in rows]
    add_table(
        tmp_path,
        rows,
        features=lambda row: dict(zip("abcdef", random.normal(faces[row["subject"]], 0.01), strict=True)),
    )
    lanes = {"t": lane(classifier={"name": "knn", "n_neighbors": 1})}
    honest, leaky = (
        studies.engine(tmp_path, rows, lanes, evaluation={"group": group}).evaluate().metrics
        for group in ("subject", "id")
    )
    # With 50 subjects a class, chance has a standard error of 0.06.
    assert abs(honest["fused"]["auc"] - 0.5) < 0.15 and not honest["leaking"]
    assert leaky["fused"]["auc"] > 0.9 and leaky["leaking"]


@pytest.fixture
def spied(tmp_path):
    """Makes engines whose classifier logs the subjects of each fit and of what that fit then predicts."""
    log = []

    class Spy:
        def __init__(self, random_state=None):
            self.random_state = random_state

        def fit(self, X, y, groups):
            assert len(set(zip(groups, X[:, 0], strict=True))) == len(set(groups)) == len(set(X[:, 0]))
            log.append({"trained": set(X[:, 0]), "tested": set(), "seed": self.random_state})
            self.entry = log[-1]

        def predict_proba(self, X):
            # The first answer is the one that is scored. For later ones, reliance hides features behind typical values.
            self.entry["tested"] = self.entry["tested"] or set(X[:, 0])
            return np.full((len(X), 2), 0.5)

    rows = add_table(tmp_path, people(12), features=lambda row: {"who": row["subject"][1:]})
    lanes = {"t": lane(features={"name": "columns", "include": ["who"]}, classifier="spy")}
    plugins = [plugin(classifiers={"spy": Spy})]
    return log, lambda **sections: studies.engine(tmp_path, rows, lanes, plugins, **sections)


@pytest.mark.slow
@pytest.mark.parametrize("folds", [2, 3, 5, "each"])
def test_no_subject_is_on_both_sides_of_any_split(spied, folds):
    log, make = spied
    engine = make(evaluation={"folds": folds, "repeats": 2})
    engine.evaluate()
    assert all(fit["tested"] for fit in log)
    assert any(len(fit["trained"]) < max(len(other["trained"]) for other in log) - 1 for fit in log), "no inner fit"
    engine.fit()
    assert not any(fit["trained"] & fit["tested"] for fit in log)
    assert len(log[-1]["trained"]) == 12


def test_the_number_of_fits(spied):
    log, make = spied
    make(fusion={"calibrate": False}).evaluate()
    assert len(log) == 5
    engine = make()
    engine.evaluate()
    assert len(log) == 5 + 15
    engine.fit()
    assert len(log) == 5 + 15 + 1


def test_seeds_differ_by_fold_and_follow_the_studys(spied):
    log, make = spied
    for seed in (0, 0, 1):
        make(seed=seed, fusion={"calibrate": False}).evaluate()
    first, again, other = ([fit["seed"] for fit in log[start : start + 5]] for start in (0, 5, 10))
    assert first == again and len({*first, *other}) == 10


def test_fit_does_not_reuse_an_evaluation_of_other_data(tmp_path):
    rows = add_table(tmp_path, people(), effect=0)
    engine = studies.engine(tmp_path, rows)
    before = engine.evaluate().metrics["fused"]["auc"]
    add_table(tmp_path, rows, effect=20)
    assert before < 1 and engine.fit().figures["fused"]["auc"] == 1


def test_the_vocabulary_is_learnt_inside_the_fold(tmp_path):
    seen = []

    class Spy:
        def fit(self, X, y, groups, feature_names):
            seen.append((set(groups), feature_names))

        def predict_proba(self, X):
            return np.full((len(X), 2), 0.5)

    def write(path, label, n):
        path.write_text(f"{studies.CLASSES[label]} own{n // 2} pair{n // 4}")

    rows, lanes = studies.add_files(tmp_path, people(6), "text", ".txt", write), {"t": lane("text", classifier="spy")}
    studies.engine(tmp_path, rows, lanes, [plugin(classifiers={"spy": Spy})]).evaluate()
    assert seen
    for groups, words in seen:
        assert set(words) == {"lie", "truth"} | {f"pair{n}" for n in range(3) if {2 * n, 2 * n + 1} <= groups}


def test_figures_are_those_of_the_predictions_for_any_number_of_classes(tmp_path):
    rows = add_table(tmp_path, people(8, each=3, classes=3), effect=1)
    found = studies.engine(tmp_path, rows, evaluation={"repeats": 2}).evaluate()
    columns = [f"p_{name}" for name in sorted(studies.CLASSES)]
    repeats = [table for _, table in found.predictions.groupby("repeat")]
    auc = np.mean([roc_auc_score(table.label, table[columns], multi_class="ovr") for table in repeats])
    accuracy = np.mean([(table.best == table.label).mean() for table in repeats])
    assert [found.metrics["fused"][name] for name in ("auc", "accuracy", "n")] == pytest.approx([auc, accuracy, 24])


def test_fewer_groups_than_folds_leaves_one_out(tmp_path):
    found = studies.engine(tmp_path, add_table(tmp_path, people(3)), evaluation={"folds": 10}).evaluate()
    assert Counter(found.predictions.fold) == {0: 2, 1: 2, 2: 2}


def test_a_class_held_by_one_subject_works_where_it_can_and_else_says_why(tmp_path):
    rows = people(6)
    rows[0]["label"] = "other"
    metrics = studies.engine(tmp_path, add_table(tmp_path, rows)).evaluate().metrics
    assert metrics["fused"]["n"] == 12 and any(
        "No training recording has the label other" in w for w in metrics["warnings"]
    )
    engine = studies.engine(tmp_path, [row for row in rows if row["label"] != "lie"])
    with pytest.raises(InputError, match="No split can both train and test on 'other'"):
        engine.evaluate()
    assert "not cross-validated" in engine.fit().figures["warnings"][0]


def test_an_inner_fold_may_lack_a_class(tmp_path):
    rows = [row | {"label": "truth" if row["subject"] in ("s0", "s1") else "lie"} for row in people(6)]
    found = studies.engine(tmp_path, add_table(tmp_path, rows, effect=9), evaluation={"folds": "each"}).evaluate()
    assert found.metrics["modalities"]["table"]["auc"] == 1
    np.testing.assert_allclose(found.predictions.p_lie + found.predictions.p_truth, 1)


def test_a_lane_absent_for_most_of_one_class_is_no_evidence_and_is_flagged(tmp_path):
    rows = add_table(tmp_path, people(20), features=lambda row: {"x": 1})
    add_table(tmp_path, rows, "patchy", features=lambda row: {"x": 1})
    for row in rows[6::2]:
        row["patchy"] = ""
    found = studies.engine(tmp_path, rows, {"full": lane(), "patchy": lane("patchy")}).evaluate()
    assert set(found.predictions.p_lie) == {0.5}
    assert found.metrics["modalities"]["patchy"]["n"] == 23
    assert any("patchy" in warning for warning in found.metrics["warnings"])


def test_a_study_with_every_lane_absent_says_why(tmp_path):
    rows = studies.add_files(tmp_path, people(4), "text", ".txt", lambda path, *_: path.write_text("..."))
    with pytest.raises(InputError, match=r"(?s)Every lane is absent.*no words"):
        studies.engine(tmp_path, rows, {"t": lane("text")}).evaluate()
