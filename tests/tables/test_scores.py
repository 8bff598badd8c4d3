import json

import numpy as np
import pytest

from cuefuse import InputError, NoSignal
from cuefuse_tables.passthrough import Passthrough
from cuefuse_tables.scores import Scores


@pytest.fixture
def passed(table):
    def passed(text, classes=("lie", "truth"), **options):
        X = [Scores().extract(table(text).select("a"))]
        loaded = Passthrough(**options)
        loaded.set_state(json.loads(json.dumps(Passthrough(**options).fit(X, [0], classes).get_state())))
        return loaded.predict_proba(X)[0]

    return passed


@pytest.mark.parametrize(
    "text",
    [
        "id,p_truth,p_lie\na,0.2,0.8\n",
        "id,Truth,LIE,age\na,0.2,0.8,41\n",
        "id,p_truth\na,0.2\n",
        "id,lie\na,80%\n",
        "time,lie\n0,0.7\n1,\n2,0.9\n",
        "id,subject,label,repeat,fold,best,decision,p_lie,p_truth,voice.p_lie,voice.p_truth\n"
        "a,s,lie,0,3,lie,,0.7,0.3,,\na,s,lie,1,2,lie,lie,0.9,0.1,0.4,0.6\n",
    ],
)
def test_columns_are_matched_to_classes(passed, text):
    np.testing.assert_allclose(passed(text), [0.8, 0.2])


def test_the_other_systems_priors_are_divided_out(passed):
    text = "id,x,y,z\na,0.6,0.3,0.1\n"
    np.testing.assert_allclose(passed(text, "xyz", priors={"X": 6, "y": 3, "z": 1}), 1 / 3)
    with pytest.raises(InputError, match="priors must name each"):
        passed(text, "xyz", priors={"x": 6})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,score\na,0.8\n", "no column for the class lie, truth"),
        ("id,note\na,fine\n", "holds probabilities"),
        ("id,lie\na,80\n", "lie = 80 are not probabilities"),
        ("id,lie,truth\na,0.9,0.9\n", "not probabilities"),
        ("time,lie\n0,-1\n1,2\n", "not probabilities"),
        ("id,p_lie,p_honest,p_unsure\na,0.2,0.3,0.5\n", "only one is named after a class"),
    ],
)
def test_bad_scores_are_refused(passed, text, message):
    with pytest.raises(InputError, match=message):
        passed(text)


def test_empty_scores_are_no_signal(passed):
    with pytest.raises(NoSignal):
        passed("id,fold,p_lie\na,1,\nb,1,0.5\n")
