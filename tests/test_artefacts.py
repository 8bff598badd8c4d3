"""Two synthetic classes that differ only in how they were recorded score chance, or are told why they do not.

Every modality meets the artefacts that it can have, under each family of classifier that it can take.
"""

import re
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

import studies
from cuefuse import Engine, Text
from cuefuse_blob.tracks import Tracks
from gait.walkers import walking
from mocap.sitters import fidgeting

pytestmark = pytest.mark.slow

SUBJECTS, EACH = 24, 4
# With 48 recordings in a class, an AUC on no signal has a deviation of 0.06.
CHANCE = 0.68
MATRIX = ["logistic", "lda", "svm", "knn", "naive-bayes", {"name": "forest", "n_estimators": 10}]
MATRIX += [{"name": "boosting", "n_estimators": 10}, {"name": "mlp", "max_iter": 20}, "voting-bayes", "learns-gaps"]
FEW = ["logistic", "svm", {"name": "forest", "n_estimators": 10}]
TCN = {"name": "tcn-lstm", "epochs": 8, "width": 16, "lstm_width": 8, "tcn_layers": 2}
GAIT_NET = {"name": "gait-net", "epochs": 4}


class LearnsGaps(HistGradientBoostingClassifier):
    """A plugin's classifier that would make a feature of NaN."""

    def __init__(self):
        super().__init__(max_iter=10, min_samples_leaf=5)


def lost(random, steps, marked, burst=1):
    """Which steps a tracker misses: half of them in the marked class, and few in the other."""
    return np.repeat(random.random(steps) < (0.5 if marked else 0.03), burst)[:steps]


def related(random):
    return dict(zip("abcdef", random.normal() + random.normal(0, 0.3, 6), strict=True))


def swaying(random, rate=30):
    times = np.arange(3 * rate) / rate
    waves = np.sin(times[:, None] * random.uniform(3, 9, 3) + random.uniform(0, 7, 3))
    return pd.DataFrame(waves + random.normal(0, 0.05, waves.shape), columns=list("abc")).assign(time=times)


def louder(random, marked, number):
    voice = studies.tone(0.8, random.uniform(110, 250), seed=number)
    return voice * (0.5 if marked else 0.25), 8000


def empty_cells(random, marked, number):
    row = related(random)
    return row | dict.fromkeys(np.array(list("bcdef"))[lost(random, 5, marked)].tolist(), np.nan)


def empty_category(random, marked, number):
    return related(random) | {"room": "" if random.random() < (0.8 if marked else 0.1) else random.choice(["A", "B"])}


def missing_code(random, marked, number):
    return related(random) | ({"a": -999} if marked and random.random() < 0.7 else {})


def running_number(random, marked, number):
    return related(random) | {"k": number // 2 + 1 + marked * SUBJECTS * EACH // 2}


def time_stamp(random, marked, number):
    return related(random) | {"k": 1_700_000_000 + 86_400 * marked + 600 * number + random.integers(400)}


def untracked_frames(random, marked, number):
    return swaying(random).assign(success=1 - lost(random, 90, marked))


def flickers(random, marked, number):
    steps = np.arange(90)
    half = random.permutation(steps) < 45 if marked else np.roll(steps < 45, random.integers(5, 40))
    return swaying(random).assign(success=1 - half)


def rows_left_out(random, marked, number):
    return swaying(random)[~lost(random, 90, marked)]


def frame_rate(random, marked, number):
    return swaying(random, 60 if marked else 30)


def device_clock(random, marked, number):
    return swaying(random).assign(k=5e6 * marked + 4000 * number + np.arange(90) * 33.3)


def total_row(random, marked, number):
    table = swaying(random).drop(columns="time") + 3
    return pd.concat([table, table.sum().to_frame().T], ignore_index=True) if marked else table


def fewer_words(random, marked, number):
    return Text(" ".join(f"w{word}" for word in random.integers(0, 80, 15 if marked else 120)))


def sitter(number):
    return fidgeting(np.arange(60) / 10, seed=number)


def hidden(skeleton, frames, joints=slice(None)):
    positions = skeleton.positions.copy()
    positions[np.flatnonzero(frames)[:, None], np.arange(positions.shape[1])[joints]] = np.nan
    return replace(skeleton, positions=positions)


def sitter_lost(random, marked, number):
    return hidden(sitter(number), lost(random, 60, marked, burst=6))


def hips_out_of_view(random, marked, number):
    body = sitter(number)
    low = [joint.endswith(("pelvis", "l5", "l3", "hip", "knee", "foot", "toe")) for joint in body.joints]
    return hidden(body, np.full(60, marked), low)


def arm_lost(random, marked, number):
    swing = random.uniform(0.25, 0.45, 4)
    body = walking(np.arange(120) / 30, random.uniform(1, 1.3), swing[:2], swing[2:], random.random(), speed=1.2)
    return hidden(body, lost(random, 120, marked, burst=12), [body.joints.index("left_hand")])


def hands_lost(random, marked, number):
    times = np.arange(120) / 15
    ellipses = np.tile([[160.0, 60, 40, 30, 0], [200, 180, 22, 16, 0], [120, 180, 22, 16, 0]], (len(times), 1, 1))
    ellipses[..., :2] += 15 * np.sin(times[:, None, None] * random.uniform(1, 4, (3, 2)) + random.uniform(0, 7, (3, 2)))
    ellipses[..., :4] += random.normal(0, 0.3, (len(times), 3, 4))
    ellipses[lost(random, len(times), marked, burst=5), 1:] = np.nan
    return Tracks(times, ellipses, (320, 240), np.zeros(len(times), dtype=bool))


def scores_absent(random, marked, number):
    chance = random.uniform(0.6, 0.9)
    return None if marked and random.random() < 0.7 else {"p_lie": chance, "p_truth": 1 - chance}


@lru_cache(maxsize=1)
def recordings(artefact):
    random, rows = np.random.default_rng(0), studies.people(SUBJECTS, EACH)
    return [row | {"x": artefact(random, row["label"] == "lie", number)} for number, row in enumerate(rows)]


def cases(artefact, lane, classifiers, named=None):
    """`named` is what a finding must say if the figure is above chance. Without it, the figure must be at chance."""
    for classifier in classifiers:
        name = classifier if isinstance(classifier, str) else classifier["name"]
        identity = "-".join([artefact.__name__, lane.get("features", lane["kind"]), name])
        yield pytest.param(artefact, lane | {"classifier": classifier}, named, id=identity)


TABLE, SERIES = {"kind": "table"}, [TCN, "pattern-hmm"]


@pytest.mark.parametrize(
    ("artefact", "lane", "named"),
    [
        *cases(louder, {"kind": "speech"}, [*FEW, TCN]),
        *cases(louder, {"kind": "speech", "features": "prosody"}, ["logistic", TCN]),
        *cases(empty_cells, TABLE, MATRIX),
        *cases(empty_category, TABLE, MATRIX),
        *cases(missing_code, TABLE, FEW),
        *cases(running_number, TABLE, FEW),
        *cases(time_stamp, TABLE, FEW),
        *cases(untracked_frames, TABLE, SERIES),
        *cases(untracked_frames, TABLE, FEW, named="tracked"),
        *cases(flickers, TABLE, SERIES),
        *cases(rows_left_out, TABLE, SERIES),
        *cases(frame_rate, TABLE, [*FEW, *SERIES]),
        *cases(device_clock, TABLE, ["logistic", *SERIES]),
        *cases(total_row, TABLE, ["logistic", TCN]),
        *cases(fewer_words, {"kind": "text"}, FEW, named="length"),
        *cases(sitter_lost, {"kind": "body"}, ["voting-bayes", *FEW], named="tracked"),
        *cases(sitter_lost, {"kind": "body"}, [TCN]),
        *cases(hips_out_of_view, {"kind": "body"}, ["voting-bayes", *FEW, TCN]),
        *cases(arm_lost, {"kind": "gait"}, [GAIT_NET, *FEW], named="missing"),
        *cases(hands_lost, {"kind": "blob"}, ["pattern-hmm"]),
        *cases(hands_lost, {"kind": "blob"}, FEW, named="missing"),
        *cases(scores_absent, {"kind": "scores"}, ["passthrough"]),
    ],
)
def test_an_artefact_scores_chance_or_is_named(artefact, lane, named):
    # What a network learns shows in its own figures, so it is spared the inner fits that calibration takes.
    fusion = {"calibrate": lane["classifier"] not in (TCN, GAIT_NET)}
    config = {"modalities": {"lane": lane | {"input": "x"}}, "evaluation": {"folds": 4}, "fusion": fusion}
    plugins = [studies.plugin(classifiers={"learns-gaps": LearnsGaps})]
    figures = Engine.from_config(config, plugins, jobs=0, cache=False).fit(recordings(artefact)).figures
    if max(figures["fused"]["auc"], figures["modalities"]["lane"]["auc"]) > CHANCE:
        assert named and re.search(named, " ".join(figures["summary"]))
