import json
import tracemalloc

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError, validate_call
from scipy.special import softmax
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from torch import nn

from cuefuse import Features, InputError, training
from cuefuse_speech.tcn_lstm import TcnLstm

SMALL = {"width": 16, "lstm_width": 8, "epochs": 30, "learning_rate": 0.01}


def rhythms(count, classes=2, seed=0, lengths=(30, 90)):
    """Noisy series whose class is the period of one column: means and deviations say nothing."""
    random = np.random.default_rng(seed)
    y = np.arange(count) % classes
    X = []
    for label in y:
        frames = random.normal(0, 0.5, (random.integers(*lengths), 3))
        frames[:, 0] += np.sin(2 * np.pi * (np.arange(len(frames)) / (4 * 2**label) + random.random()))
        X.append(Features(frames=frames))
    return X, y


@pytest.fixture(scope="module")
def fitted():
    return TcnLstm(**SMALL, lstm_layers=2).fit(*rhythms(40))


def accuracy(model, X, y):
    return np.mean(model.predict(X) == y)


@pytest.mark.slow
def test_the_defaults_learn_three_named_classes_from_a_tiny_study():
    names = np.array(["quick", "even", "slow"])
    (X, y), (unseen, truth) = rhythms(24, 3), rhythms(60, 3, seed=1)
    model = TcnLstm().fit(X, names[y])
    assert model.classes_.tolist() == ["even", "quick", "slow"]
    assert accuracy(model, unseen, names[truth]) > 0.9


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"tcn_layers": 0},
        {"lstm_layers": 0},
        {"tcn_layers": 3, "lstm_layers": 2, "bidirectional": False},
        {"patience": 5},
        {"stride": 1},
    ],
)
def test_each_variant_learns(options):
    model = TcnLstm(**SMALL, **options).fit(*rhythms(48), groups=np.arange(48) // 4)
    assert accuracy(model, *rhythms(60, seed=1)) > 0.9


@pytest.mark.slow
def test_it_learns_whatever_the_units_and_with_gaps():
    def spoil(X, y):
        random = np.random.default_rng(0)
        for features in X:
            features.frames = features.frames * [1e-6, 1e6, np.nan] + 100
            features.frames[random.random(features.frames.shape) < 0.1] = np.nan
        return X, y

    model = TcnLstm(**SMALL).fit(*spoil(*rhythms(48)))
    assert accuracy(model, *spoil(*rhythms(60, seed=1))) > 0.9


@pytest.mark.slow
def test_it_tells_emotions_apart_in_unseen_speakers(emotions):
    X, y = emotions.features.to_numpy(), emotions.label.to_numpy(str)
    unseen = emotions.subject.isin(["s03", "s08"]).to_numpy()
    model = TcnLstm(epochs=8).fit(X[~unseen], y[~unseen])
    assert accuracy(model, X[unseen], y[unseen]) > 0.65  # the commonest of the four classes is 0.32


@pytest.mark.slow
@given(lengths=st.lists(st.integers(1, 70), min_size=2, max_size=4))
def test_padding_changes_nothing(fitted, lengths):
    random = np.random.default_rng(0)
    examples = [training.Example(random.normal(size=(length, 3))) for length in lengths]
    alone = [training.logits(fitted.network_, [example])[0] for example in examples]
    np.testing.assert_allclose(training.logits(fitted.network_, examples), alone, atol=1e-5)


def test_one_frame_and_an_unmeasured_series_give_probabilities():
    X = [Features(frames=frames) for frames in ([-1.0], [1.0], [np.nan] * 9, [1.0] * 2000)]
    probabilities = TcnLstm(**SMALL).fit(X, [0, 1, 0, 1]).predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities[0, 0] > 0.5 > probabilities[1, 0]


@pytest.mark.slow
def test_an_hour_is_scored_in_less_memory_than_it_takes_itself(fitted):
    X, _ = rhythms(1, lengths=(360_000, 360_001))
    tracemalloc.start()
    probabilities = fitted.predict_proba(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert probabilities[0, 0] > 0.5
    assert peak < X[0].frames.nbytes / 4


@pytest.mark.slow
@pytest.mark.parametrize(("weights", "expected"), [(None, 0.5), ([1] * 16, 0.25)])
def test_classes_count_by_their_weight_and_not_by_their_length(weights, expected):
    X = [Features(frames=np.tile([-1.0, 1.0], 1 if row < 12 else 10)) for row in range(16)]
    model = TcnLstm(**SMALL | {"epochs": 60}, crop=1).fit(X, [0] * 12 + [1] * 4, sample_weight=weights)
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(expected, abs=0.06)


def test_constant_features_are_no_evidence():
    X = [Features(frames=np.full((10 + row, 2), 0.1)) for row in range(9)]
    assert np.ptp(TcnLstm().fit(X, [0] * 7 + [1] * 2).predict_proba(X)) == 0


@pytest.mark.slow
def test_the_seed_decides_the_probabilities(fitted):
    X, y = rhythms(40)
    np.testing.assert_array_equal(clone(fitted).fit(X, y).predict_proba(X), fitted.predict_proba(X))
    other = clone(fitted).set_params(random_state=1).fit(X, y)
    assert not np.allclose(other.predict_proba(X), fitted.predict_proba(X))


@pytest.mark.slow
def test_the_state_is_plain_and_outlives_a_change_of_defaults(fitted):
    arrays = []

    def put_aside(array):
        assert array.dtype.kind == "f"
        arrays.append(array.copy())
        return {"array": len(arrays) - 1}

    text = json.dumps(fitted.get_state(), default=put_aside)
    loaded = TcnLstm(crop=7, stride=2)
    loaded.set_state(json.loads(text, object_hook=lambda d: arrays[d["array"]] if "array" in d else d))
    X, _ = rhythms(5, lengths=(1, 500))
    np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))


@torch.no_grad()
def test_a_state_means_what_it_always_has():
    """Saved models depend on this layout. It is spelt out with torch's own convolution and two-way LSTM."""
    random = np.random.default_rng(0)
    entry, linear, lstm = nn.Linear(6, 5), nn.Linear(8, 3), nn.LSTM(5, 4, bidirectional=True)
    tcn = [(nn.LayerNorm(5), nn.Conv1d(5, 5, 3, dilation=gap, padding=2 * gap)) for gap in (1, 2, 4, 8)]
    for weight in nn.ModuleList([entry, linear, lstm, *map(nn.ModuleList, tcn)]).parameters():
        weight.copy_(torch.tensor(random.normal(0, 0.5, weight.shape)))
    weights = entry.state_dict(prefix="entry.") | linear.state_dict(prefix="linear.")
    for layer, (norm, conv) in enumerate(tcn):
        weights |= norm.state_dict(prefix=f"tcn.{layer}.norm.")
        weights[f"tcn.{layer}.taps.weight"] = conv.weight.transpose(1, 2).flatten(1)
        weights[f"tcn.{layer}.taps.bias"] = conv.bias
    for name, values in lstm.state_dict().items():
        direction = "backwards" if name.endswith("_reverse") else "forwards"
        weights[f"lstm.0.{direction}.{name.removesuffix('_reverse')}"] = values
    layout = {
        "tcn_layers": 4,
        "lstm_layers": 1,
        "bidirectional": True,
        "width": 5,
        "lstm_width": 4,
        "stride": 2,
    }
    model = TcnLstm()
    model.set_state(
        {
            "classes": [0, 1, 2],
            "layout": layout,
            "crop": 16,
            "mean": np.full(3, 1.0),
            "gain": np.full(3, 0.5),
            "weights": {name: values.detach().numpy() for name, values in weights.items()},
        }
    )

    frames, scores = random.normal(size=(27, 3)), []
    frames[3, 1] = 100
    standard = np.vstack([np.minimum((frames - 1) / 2, 8), np.zeros(3)])
    for piece in torch.tensor(standard, dtype=torch.float32).reshape(2, 7, 6):
        series = entry(piece)
        for norm, conv in tcn:
            series = series + conv(norm(series).T).T[:7].relu()
        scores.append(linear(lstm(series)[0].mean(dim=0)).numpy())
    expected = softmax(np.mean(scores, axis=0))
    np.testing.assert_allclose(model.predict_proba([Features(frames=frames)])[0], expected, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("features", "message"),
    [
        (Features({"level": 1}), "needs a series.*logistic"),
        (Features(frames=np.empty((0, 3))), "needs a series"),
        (Features(frames=np.ones((9, 4))), "4 columns where the others have 3"),
    ],
)
def test_what_is_not_a_like_series_is_refused(fitted, features, message):
    with pytest.raises(InputError, match=message):
        TcnLstm().fit([*rhythms(1)[0], features], [0, 1])
    with pytest.raises(InputError, match=message):
        fitted.predict_proba([features])


def test_wrong_options_are_refused():
    with pytest.raises(ValidationError, match="tcn_layers"):
        validate_call(TcnLstm().__init__)(tcn_layers=-1)
    with pytest.raises(InputError, match="Did you mean 'epochs'"):
        TcnLstm().set_params(epoch=3)


@pytest.mark.slow
def test_scikit_learn_can_cross_validate_it():
    assert cross_val_score(TcnLstm(**SMALL), *rhythms(60), cv=2, scoring="roc_auc").min() > 0.9


@pytest.mark.slow
def test_series_on_other_time_steps_are_put_on_those_of_the_first(fitted):
    frames = rhythms(1, lengths=(40, 41))[0][0].frames
    first = Features(frames={"a": frames[:, 0], "b": frames[:, 1]}, times=np.arange(40) / 100)
    # Half the rate, a quarter of a step late, and over after half the time.
    slow = Features(frames={"c": frames[:10, 2]}, times=np.arange(10) / 50 + 0.005)
    nearest = np.concatenate([np.repeat(frames[:10, 2], 2), frames[9:10, 2], np.full(19, np.nan)])
    expected = Features(frames=np.column_stack([frames[:, :2], nearest]))
    found = fitted.predict_proba([Features.combine({"first": first, "slow": slow}), expected])
    np.testing.assert_allclose(found[0], found[1], atol=1e-6)
    with pytest.raises(InputError, match="must each have times"):
        fitted.predict_proba([Features.combine({"first": first, "untimed": Features(frames={"c": frames[:9, 2]})})])
