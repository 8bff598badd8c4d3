"""The features that the lanes relied on, in synthetic studies whose cues are known."""

import numpy as np
import pytest

import studies

pytestmark = pytest.mark.slow


def study(folder, effect, seed=0, subjects=16, each=4, one_label=False, classes=2, **sections):
    """Twenty features with subject effects, of which `f7` tells the class."""
    random = np.random.default_rng(seed)
    rows = studies.people(subjects, each, classes)
    habits = {row["subject"]: random.normal(size=20) for row in rows}
    for number, row in enumerate(rows if one_label else ()):
        row["label"] = studies.CLASSES[number // each % 2]

    def features(row):
        values = habits[row["subject"]] + random.normal(size=20)
        values[7] += effect * studies.CLASSES.index(row["label"])
        return {f"f{number}": value for number, value in enumerate(values)}

    studies.add_table(folder, rows, features=features)
    return studies.engine(folder, rows, **sections)


def stable(evaluation):
    return evaluation.reliance.query("stable")["feature"].tolist()


@pytest.mark.parametrize(("classifier", "classes"), [("logistic", 2), ("svm", 2), ("tree", 2), ("lda", 3)])
def test_the_planted_feature_is_on_top_and_alone_stable(tmp_path, classifier, classes):
    lanes = {"table": studies.lane(classifier=classifier)}
    evaluation = study(tmp_path, 4, classes=classes, each=2 * classes, lanes=lanes).evaluate()
    assert stable(evaluation) == ["f7"]
    assert evaluation.metrics["reliance"]["table"]["features"][0]["feature"] == "f7"
    assert evaluation.reliance["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize("one_label", [False, True])
def test_without_signal_folds_agree_on_features_but_none_is_stable(tmp_path, one_label):
    for seed in range(3):
        evaluation = study(tmp_path, 0, seed, one_label=one_label).evaluate()
        assert evaluation.reliance["top_folds"].max() >= 0.8
        assert not stable(evaluation)


def test_a_leaking_split_makes_no_feature_stable(tmp_path):
    evaluation = study(tmp_path, 4, evaluation={"group": "id"}).evaluate()
    assert evaluation.metrics["leaking"]
    assert not stable(evaluation)


def test_fitting_first_changes_nothing_and_a_model_carries_no_reliance(tmp_path):
    engine = study(tmp_path, 4)
    engine.fit()
    assert "reliance" not in engine.figures
    assert engine.evaluate().reliance.equals(study(tmp_path, 4).evaluate().reliance)


def test_a_large_study_is_sampled(tmp_path):
    evaluation = study(tmp_path, 2, subjects=110, each=4).evaluate()
    assert evaluation.metrics["reliance"]["table"]["recordings"] == 400
    assert stable(evaluation) == ["f7"]


def test_the_report_and_its_table_name_the_feature(tmp_path):
    study(tmp_path, 4).evaluate().write(tmp_path / "out")
    first = studies.read_csv(tmp_path / "out" / "reliance.csv")[0]
    assert (first["lane"], first["feature"]) == ("table", "f7")
    section = (tmp_path / "out" / "report.html").read_text().partition('id="reliance"')[2].partition("</section>")[0]
    assert "<b>1</b> of 20 features is stable" in section
