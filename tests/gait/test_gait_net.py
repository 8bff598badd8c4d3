import json
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

import cuefuse
import studies
from cuefuse import Features, training
from cuefuse.errors import InputError
from cuefuse.geometry import INDEX
from cuefuse_gait.extractors import Gait, Gestures, Poses
from cuefuse_gait.gait_net import GaitNet, halving
from cuefuse_gait.inputs import NetworkInputs, opposites
from cuefuse_gait.pictures import principal_components
from cuefuse_gait.section import section
from gait import walkers

ROOT = Path(__file__).parents[2]
EXTRACTORS = {"gait": Gait(), "gestures": Gestures(), "poses": Poses()}
Y = np.arange(24) % 2
QUICK = {"name": "gait-net", "epochs": 8}


def walk(number):
    """Odd ones hurry, with the right hand at the face."""
    random, hurried = np.random.default_rng(number), number % 2
    cycle, swing = random.normal(1.3 - 0.3 * hurried, 0.03), random.uniform(0.3, 0.4, 2)
    skeleton = walkers.walking(np.arange(90) / 30, cycle, swing, phase=random.random(), knees=1)
    if hurried:
        skeleton.positions[:, [INDEX["right_elbow"], INDEX["right_hand"]]] = [(0.2, -0.15, 1.18), (0.16, -0.04, 1.42)]
    return skeleton


def measured(skeleton, names=EXTRACTORS):
    return Features.combine({name: EXTRACTORS[name].extract(skeleton) for name in names})


@pytest.fixture(scope="module")
def X():
    return [measured(walk(number)) for number in range(len(Y))]


@pytest.mark.slow
@pytest.mark.parametrize("names", [c for n in (1, 2, 3) for c in combinations(EXTRACTORS, n)], ids="+".join)
def test_any_subset_of_the_feature_groups_learns(X, names):
    some = [Features.combine({name: features.parts[name] for name in names}) for features in X]
    assert (GaitNet(epochs=15).fit(some[:16], Y[:16]).predict(some[16:]) == Y[16:]).all()


def test_mirroring_features_is_measuring_the_mirrored_walk(X):
    inputs = NetworkInputs.fit(X, mirror=True, unit_range=False)
    (plain, mirror), expected = inputs(X[1]), inputs(measured(walkers.mirrored(walk(1))))[0]
    np.testing.assert_allclose(mirror.series, expected.series, atol=1e-4)
    np.testing.assert_allclose(mirror.summary, expected.summary, atol=1e-4)
    assert np.abs(mirror.summary - plain.summary).max() > 1
    assert opposites(["Left pocket", "leftover", "right pocket", "left_only", "rightover"]) == [2, 1, 0, 3, 4]


@pytest.mark.slow
def test_only_training_recordings_are_mirrored_and_shifted(X, monkeypatch):
    seen, train = {True: [], False: []}, training.train

    def watched(make, *arguments, **options):
        def hooked():
            network = make()
            network.register_forward_pre_hook(lambda own, batch: seen[own.training].extend(zip(*batch[0], strict=True)))
            return network

        return train(hooked, *arguments, **options)

    monkeypatch.setattr(training, "train", watched)
    model = GaitNet(epochs=6, patience=6).fit(X, Y, groups=np.arange(len(Y)) // 2)
    known = {view.summary.tobytes(): (n, side) for n, x in enumerate(X) for side, view in enumerate(model.inputs_(x))}
    trained, held = ({known[summary.numpy().tobytes()] for *_, summary in seen[mode]} for mode in (True, False))
    assert {side for _, side in trained} == {0, 1} and {side for _, side in held} == {0}
    assert not {number // 2 for number, _ in trained} & {number // 2 for number, _ in held}
    assert len({series.numpy().tobytes() for series, *_ in seen[True]}) > 2 * len(trained)


def test_the_published_settings(X):
    model = GaitNet(published=True, epochs=1).fit(X, Y)
    assert [(unit.hidden_size, unit.num_layers) for unit in model.network_.units] == [(128, 2), (64, 2), (32, 2)]
    assert model.deep_features(X).shape == (24, 32) and len(model.inputs_.summaries) == 29 + 7
    series = np.concatenate([view.series for features in X for view in model.inputs_(features)])
    assert (series.min(), series.max()) == pytest.approx((0, 1))
    recipe = GaitNet(published=True).recipe(24)
    assert (recipe.epochs, recipe.batch_size, recipe.learning_rate, recipe.weight_decay) == (500, 8, 0.001, 1e-4)
    assert [halving(epoch / 500) for epoch in (249, 250, 374, 375, 438)] == [1, 0.5, 0.5, 0.25, 0.125]


@pytest.mark.slow
def test_the_state_alone_decides_predictions_and_the_seed_the_state(X):
    model, other = GaitNet(epochs=2, depth=2, crop=10).fit(X, Y), GaitNet(mirror=False)
    other.set_state(state := model.get_state())
    np.testing.assert_array_equal(other.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(
        GaitNet(epochs=2, depth=2, crop=10).fit(X, Y).predict_proba(X), other.predict_proba(X)
    )
    # Saved models rely on these names.
    assert set(state) == {"classes", "layout", "crop", "summaries", "counts", "mirror", "series", "summary", "weights"}
    layers = {name.rpartition(".")[0] for name in state["weights"]}
    assert layers == {"units.0", "units.1", "units.2", "head.0", "head.3", "head.6", "head.8", "head.10"}
    with pytest.raises(InputError, match="other features than it was trained on"):
        model.predict_proba([X[0].parts["gait"]])


@pytest.fixture
def study(tmp_path):
    """Makes an engine for a lane on 12 walks and one person who stands."""
    rows, notes = [], []
    for number in range(13):
        skeleton = walk(number) if number < 12 else walkers.walking(np.arange(90) / 30, legs=(0, 0))
        columns = [f"{joint}_{axis}" for joint in skeleton.joints for axis in "xyz"]
        table = pd.DataFrame(skeleton.positions.reshape(90, -1), pd.Index(skeleton.times, name="time"), columns)
        table.to_csv(tmp_path / f"{number}.csv")
        about = {"id": f"r{number}", "subject": f"s{number // 2}", "label": ("calm", "$hurried$")[number % 2]}
        rows.append(about | {"walk": f"{number}.csv", "notes": "notes.csv"})
        notes.append({"id": f"r{number}", "Pockets": number % 3, "bag": ("red", "blue", "none")[number % 3]})
    studies.write_csv(tmp_path / "notes.csv", notes)

    def engine(**lane):
        lane = {"kind": "gait", "input": "walk", "classifier": QUICK} | lane
        return cuefuse.Engine.from_config(
            studies.config(tmp_path, rows, {"walk": lane}, evaluation={"folds": 2}), jobs=0
        )

    return engine


@pytest.mark.slow
def test_gesture_spans_reach_the_series_and_a_saved_models_details(study, tmp_path):
    engine = study()
    extraction = engine.extract(frames=True)
    extraction.write(tmp_path / "out")
    assert [(entry["id"], entry["reason"][:12]) for entry in extraction.absent["walk"]] == [("r12", "nobody walks")]
    assert pd.read_csv(tmp_path / "out/walk/r1.csv")["touching_face"].eq(1).all()
    engine.fit().save(tmp_path / "model.cuefuse")
    prediction = cuefuse.Engine.load(tmp_path / "model.cuefuse").predict({"walk": walk(31)})
    assert prediction.best == "$hurried$"
    [span] = json.loads(json.dumps(prediction.modalities["walk"].details))["gestures"]
    assert span == pytest.approx({"gesture": "touching_face", "start": 0, "stop": 3, "count": 1}, abs=0.07)
    legs = walkers.without(walk(30), "head", "clavicle", "shoulder", "elbow", "hand")
    assert engine.predict({"walk": legs}).modalities["walk"].probabilities


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lane", "row", "panels"),
    [
        ({}, ("Touching face", "6 of 6", "0 of 6"), "Gait (29), Gestures (6), Gait and gestures (35), Deep (32)"),
        ({"features": ["gestures"], "classifier": "lda"}, ("Touching face", "6 of 6", "0 of 7"), "Gestures (6)"),
        (
            {"features": ["poses", {"name": "columns", "input": "notes", "include": "Pockets"}]},
            ("Pockets", "4 of 6", "4 of 6"),
            "Gestures (1), Deep (32)",
        ),
    ],
)
def test_the_report_has_one_section_with_gestures_and_components(study, tmp_path, lane, row, panels):
    evaluation = study(**lane).evaluate()
    [shown] = evaluation.sections
    [table] = (item for item in shown.items if isinstance(item, pd.DataFrame))
    assert row in table.itertuples(name=None)
    figure = [item for item in shown.items if isinstance(item, Figure)][-1]
    assert ", ".join(axes.get_title() for axes in figure.axes) == panels


@pytest.mark.slow
def test_a_class_in_which_one_recording_was_judged_gets_no_bar():
    labels = pd.Series(["lie"] * 10 + ["truth"] * 10)
    summaries = pd.DataFrame({"pockets": [1.0] + [np.nan] * 9 + [1.0] * 3 + [0.0] * 7})
    options = {"features": [{"name": "gait", "report": True}], "classifier": {"name": "lda"}}
    recordings = pd.DataFrame({"present": True, "label": labels})
    view = SimpleNamespace(name="walk", options=options, recordings=recordings, summaries=summaries, seed=0)
    bars, components = (item.axes[0] for item in section(view, "gait").items if isinstance(item, Figure))
    assert [bar.get_height() for bar in bars.patches] == [30]
    assert [text.get_text() for text in bars.texts] == ["only 1 judged"]
    assert sum(len(points.get_offsets()) for points in components.collections) == 11


@pytest.mark.slow
def test_annotations_in_words_are_read_and_the_section_can_be_switched_off(study):
    engine = study(features=[{"name": "gait", "report": False}, "poses", {"name": "columns", "input": "notes"}])
    assert not engine.evaluate().sections
    X = [Features(counts={f"pockets={('no', 'yes')[label]}": 1}) for label in Y]
    assert (GaitNet(epochs=10).fit(X, Y).predict(X) == Y).all()


def test_principal_components_are_scikit_learns():
    values = np.random.default_rng(0).normal(size=(30, 3)) @ np.random.default_rng(1).normal(size=(3, 6))
    scores, shares = principal_components(pd.DataFrame(values).assign(constant=1.0, unmeasured=np.nan))
    reference = PCA(2).fit(scale(values))
    np.testing.assert_allclose(shares, reference.explained_variance_ratio_)
    np.testing.assert_allclose(np.abs(scale(scores)), np.abs(scale(reference.transform(scale(values)))), atol=1e-8)


@pytest.mark.slow
def test_the_example_tells_walking_styles_apart(data):
    manifest = data / "walk-styles/manifest.csv"
    engine = cuefuse.Engine.from_config(ROOT / "examples/walk-styles/study.toml", manifest=manifest, jobs=0)
    metrics = engine.evaluate().metrics
    assert min(figures["accuracy"] for figures in (*metrics["modalities"].values(), metrics["fused"])) > 19.5 / 21
