"""Metrics, intervals, cue tests, folds and shuffles, each against something independent."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from cuefuse._evaluation.cues import cue_table
from cuefuse._evaluation.permutation import shuffled
from cuefuse._evaluation.scoring import Scorer
from cuefuse._learning import metrics
from cuefuse._learning.splitter import Splitter
from cuefuse._study.labels import Labels
from simulated import CLASSES, Simulated


def labels_of(y, subjects, classes=CLASSES):
    return Labels(classes, None, y, subjects, subjects)


def test_two_perfect_results_may_still_differ_on_people_who_were_not_seen():
    y = np.arange(12) % 2
    sure, surer = (np.eye(2)[y][None] * (1 - 2 * doubt) + doubt for doubt in (0.2, 0.1))
    scorer = Scorer(labels_of(y, np.arange(12) // 2), 0)
    missed = stats.binomtest(0, 6).proportion_ci().high
    assert scorer.difference(sure, surer)["intervals"]["auc"] == pytest.approx([-missed, missed])
    assert scorer.difference(sure, sure)["intervals"]["auc"] == [0, 0]


@pytest.mark.slow
@given(seed=st.integers(0, 1000), size=st.integers(2, 5), tied=st.booleans())
def test_weighted_figures_agree_with_scikit_learn(seed, size, tied):
    random = np.random.default_rng(seed)
    y, weights = np.arange(40) % size, random.integers(1, 4, 40).astype(float)
    chances = random.dirichlet(np.ones(size), 40)[random.integers(6, size=40) if tied else slice(None)]
    given = chances, y, weights[:, None]
    ours = {name: value[0] for name, value in (metrics.success(*given) | metrics.quality(*given, None)).items()}
    best, score, given = chances.argmax(axis=1), chances if size > 2 else chances[:, 1], {"sample_weight": weights}
    del ours["calibration_error"]
    assert ours == pytest.approx(
        {
            "accuracy": sk.accuracy_score(y, best, **given),
            "balanced_accuracy": sk.balanced_accuracy_score(y, best, **given),
            "f1": sk.f1_score(y, best, average="macro", **given),
            "auc": sk.roc_auc_score(y, score, multi_class="ovr", **given),
            "log_loss": sk.log_loss(y, chances, **given),
            "brier": sk.brier_score_loss(y, score, **given),
        }
    )


def test_calibration_error_and_f1_of_the_positive_class():
    chances, y = np.array([[0.95, 0.05]] * 4 + [[0.35, 0.65]] * 6), np.array([0, 0, 0, 1, 1, 1, 1, 1, 1, 1])
    figures = metrics.success(chances, y, np.ones((10, 1))) | metrics.quality(chances, y, np.ones((10, 1)), 0)
    assert figures["calibration_error"][0] == pytest.approx(0.4 * 0.2 + 0.6 * 0.35)
    assert figures["f1"][0] == pytest.approx(6 / 7)


def test_auc_within_subjects_ignores_differences_between_them():
    study = Simulated.draw(np.random.default_rng(0), 12, [0.8], each=6, within=True)
    y = np.where(study.subjects < 3, 1, study.y)
    chances = study.chances()[:, 0]
    own = [sk.roc_auc_score(y[study.subjects == s], chances[study.subjects == s, 1]) for s in range(3, 12)]
    figures = Scorer(labels_of(y, study.subjects), 0).score(chances[None], within=True)
    assert figures["within_subject_auc"] == pytest.approx(np.mean(own))


def test_figures_are_taken_per_repeat_then_averaged():
    study = Simulated.draw(np.random.default_rng(0), 50, [1.0, 0.3])
    repeats = study.chances([1, 5]).transpose(1, 0, 2)
    expected = np.mean([sk.roc_auc_score(study.y, chances[:, 1]) for chances in repeats])
    assert Scorer(labels_of(study.y, study.subjects), 0).score(repeats)["auc"] == pytest.approx(expected)


def test_intervals_follow_subjects_not_recordings():
    study, copies = Simulated.draw(np.random.default_rng(0), 30, [1.0]), np.repeat(np.arange(30), 10)
    once = Scorer(labels_of(study.y, study.subjects), 0).score(study.chances()[None, :, 0])
    tenfold = Scorer(labels_of(study.y[copies], copies), 0).score(study.chances()[None, copies, 0])
    assert tenfold["intervals"]["auc"] == pytest.approx(once["intervals"]["auc"])


def test_a_small_study_without_errors_is_not_certain():
    y = np.arange(8) % 2
    figures = Scorer(labels_of(y, np.arange(8)), 0).score(np.eye(2)[None, y])
    assert figures["accuracy"] == figures["intervals"]["accuracy"][1] == 1
    assert figures["intervals"]["accuracy"][0] < 0.7


def test_a_difference_is_paired_on_the_recordings_that_both_cover():
    study = Simulated.draw(np.random.default_rng(0), 100, [1.0, 0.9], correlation=0.98)
    first, second = study.chances().transpose(1, 0, 2).copy()
    second[:30] = np.nan
    found = Scorer(labels_of(study.y, study.subjects), 0).difference(first[None], second[None])
    areas = [sk.roc_auc_score(study.y[30:], chances[30:, 1]) for chances in (first, second)]
    assert (found["n"], found["auc"]) == (70, pytest.approx(areas[0] - areas[1]))
    assert np.ptp(found["intervals"]["auc"]) < 0.12


@pytest.mark.parametrize(
    ("within", "test"), [(False, lambda a, b: stats.ttest_ind(a, b, equal_var=False)), (True, stats.ttest_rel)]
)
def test_cues_are_tested_on_subjects_means(within, test):
    study = Simulated.draw(np.random.default_rng(0), 30, [1.5, 0.4, 0.0], each=4, within=within)
    values = np.column_stack([study.cues, np.full(120, 0.1)])
    table = cue_table(values, ["strong", "weak", "none", "constant"], labels_of(study.y, study.subjects))
    a, b = (
        np.array([study.cues[rows].mean(axis=0) for s in range(30) if (rows := (study.subjects == s) & side).any()])
        for side in (study.y == 0, study.y == 1)
    )
    expected = np.sort(test(a, b).pvalue)
    assert [row["p"] for row in table] == pytest.approx(expected)
    assert [row["p_corrected"] for row in table] == pytest.approx(
        np.minimum(np.maximum.accumulate(expected * [3, 2, 1]), 1)
    )
    top, cohen = table[0], (a.mean(0) - b.mean(0)) / np.sqrt((a.var(0, ddof=1) + b.var(0, ddof=1)) / 2)
    assert (top["feature"], top["class"], top["subjects"]) == ("strong", "lie", 30)
    assert top["low"] < top["effect"] == pytest.approx(cohen[0], rel=0.03)
    assert top["high"] < 0


@pytest.mark.slow
@given(seed=st.integers(0, 1000), people=st.integers(2, 30), count=st.integers(2, 14), part=st.booleans())
def test_no_group_is_on_both_sides_of_any_split(seed, people, count, part):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(people), random.integers(1, 6, people))
    y = random.integers(3, size=len(groups))
    trainable, testable = random.random((2, len(y))) < (0.6 if part else 1)
    trainable[0] = testable[-1] = True
    folds = Splitter(groups, trainable, testable, count, 2, seed).folds(y, inner=True)
    for fold in folds:
        assert trainable[fold.train].all()
        assert testable[fold.test].all()
        assert not set(groups[fold.train]) & set(groups[fold.test])
        for train, test in fold.inner:
            assert sorted([*train, *test]) == fold.train.tolist()
            assert not set(groups[train]) & set(groups[test])
        tested = sorted(row for _, test in fold.inner for row in test)
        assert tested in ([], fold.train.tolist())
    if not part:
        assert sorted(row for fold in folds if fold.repeat for row in fold.test) == list(range(len(y)))
        assert len(folds) == 2 * min(count, people)


def test_folds_mix_classes_alike_and_differ_between_repeats():
    y, everyone = (np.arange(100) < 20).astype(int), np.ones(100, dtype=bool)
    folds = Splitter(np.arange(100), everyone, everyone, 5, 2, 0).folds(y, inner=False)
    assert {tuple(np.bincount(y[fold.test])) for fold in folds} == {(16, 4)}
    assert len({fold.test.tobytes() for fold in folds}) == 10


def shuffles(y, people, units=None):
    people = np.array(people)
    units = people if units is None else np.array(units)
    return {tuple(shuffled(np.array(y), people, units, np.random.default_rng(seed)).tolist()) for seed in range(60)}


def test_shuffles_keep_the_design():
    assert shuffles([0, 0, 1, 1, 1], [0, 0, 1, 2, 2]) == {(0, 0, 1, 1, 1), (1, 1, 0, 1, 1), (1, 1, 1, 0, 0)}
    assert shuffles([0, 1, 1, 1], [0, 0, 1, 1]) == {(0, 1, 1, 1), (1, 0, 1, 1)}
    pairs = shuffles([0, 0, 1, 0, 1], [0, 0, 1, 2, 3], units=[0, 0, 0, 1, 1])
    assert pairs == {(*first, *second) for first in ((0, 0, 1), (1, 1, 0)) for second in ((0, 1), (1, 0))}


def test_rare_codes_in_a_small_class_are_not_taken_for_cues():
    y, alarms = (np.arange(100) < 10).astype(int), 0
    for seed in range(40):
        codes = (np.random.default_rng(seed).random((100, 40)) < 0.2).astype(float)
        alarms += cue_table(codes, list(map(str, range(40))), labels_of(y, np.arange(100)))[0]["p_corrected"] < 0.05
    assert alarms <= 3


def test_intervals_hold_with_two_subjects_in_a_class():
    y, misses = (np.arange(40) < 2).astype(int), 0
    for seed in range(40):
        chances = np.random.default_rng(seed).dirichlet([1, 1], (1, 40))
        low, high = Scorer(labels_of(y, np.arange(40)), 0).score(chances)["intervals"]["auc"]
        misses += not low <= 0.5 <= high
    assert misses <= 2


def test_an_effect_among_many_classes_is_in_deviations_of_single_classes():
    y, subjects = np.tile(np.arange(20), 30), np.repeat(np.arange(30), 20)
    values = np.random.default_rng(0).normal(size=(600, 1)) + 2 * (y == 3)[:, None]
    top = cue_table(values, ["cue"], labels_of(y, subjects, tuple(map(str, range(20)))))[0]
    assert (top["class"], top["effect"]) == ("3", pytest.approx(2, abs=0.35))
