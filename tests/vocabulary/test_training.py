import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import StandardScaler
from torch import nn

from cuefuse import ModelError, devices, training
from cuefuse.training import Example, Recipe, Standardiser

QUICK = Recipe(epochs=20, batch_size=8, learning_rate=0.05)


class Small(nn.Module):
    """A series and a summary, through every kind of layer that draws random numbers."""

    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(1, 3, batch_first=True)
        self.conv = nn.Conv1d(1, 2, 2)
        self.dropout = training.Dropout(0.2)
        self.linear = nn.Linear(6, 2)

    def forward(self, batch):
        deep = training.mean_over_time(self.dropout(self.lstm(batch.series)[0]), batch.lengths)
        both = torch.cat([deep, batch.summary], dim=1)
        return self.linear(self.conv(both[:, None]).flatten(1))


class Linear(nn.Module):
    def __init__(self, columns=1):
        super().__init__()
        self.linear = nn.Linear(columns, 2)
        nn.init.constant_(self.linear.weight, 0.3)
        nn.init.zeros_(self.linear.bias)

    def forward(self, batch):
        return self.linear(batch.series[:, 0])


def study(count=24, series=0.0, summary=0.0, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(count) % 2
    examples = [
        Example(
            random.normal(series * label, 1, (random.integers(5, 12), 1)),
            random.normal(summary * label, 1, 1),
        )
        for label in y
    ]
    return examples, y


def drawn(y, recipe, **arguments):
    """The rows that training drew, in order."""
    rows = []

    def note(example, random):
        rows.append(int(example.series[0, 0]))
        return example

    examples = [Example(np.full((1, 1), row)) for row in range(len(y))]
    training.train(Linear, examples, np.asarray(y), recipe, augment=note, **{"seed": 0} | arguments)
    return np.array(rows)


def flat(network):
    return np.concatenate([values.ravel() for values in training.weights_of(network).values()])


@pytest.mark.parametrize("signal", [{"series": 3}, {"summary": 6}])
def test_it_learns_from_the_series_and_from_the_summary(signal):
    network = training.train(Small, *study(**signal), QUICK, seed=0)
    examples, y = study(100, seed=1, **signal)
    assert np.mean(training.logits(network, examples).argmax(axis=1) == y) > 0.9


@pytest.mark.parametrize(("decoupled", "optimiser"), [(True, torch.optim.AdamW), (False, torch.optim.Adam)])
def test_whole_batches_follow_the_textbook_loop(decoupled, optimiser):
    inputs, y = np.random.default_rng(0).normal(0, 9, (8, 1)).astype(np.float32), np.arange(8) % 2
    recipe = replace(
        QUICK,
        weight_decay=0.1,
        decoupled=decoupled,
        label_smoothing=0.1,
        schedule=lambda progress: 0.5 if progress > 0.5 else 1,
    )
    ours = training.train(Linear, [Example(row[None]) for row in inputs], y, recipe, seed=0)

    theirs = Linear()
    steps = optimiser(theirs.parameters(), lr=0.05, weight_decay=0.1)
    halving = torch.optim.lr_scheduler.MultiStepLR(steps, [10], gamma=0.5)
    for _ in range(20):
        steps.zero_grad()
        nn.CrossEntropyLoss(label_smoothing=0.1)(theirs.linear(torch.tensor(inputs)), torch.tensor(y)).backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 1)
        steps.step()
        halving.step()
    np.testing.assert_allclose(flat(ours), flat(theirs), atol=1e-4)


def test_the_seed_alone_decides_the_weights_even_among_threads():
    def fit(seed):
        return flat(training.train(Small, *study(), replace(QUICK, epochs=3), seed=seed))

    def global_state():
        return torch.get_rng_state().tolist(), pickle.dumps(np.random.get_state())  # noqa: NPY002

    before = global_state()
    alone = fit(1)
    with ThreadPoolExecutor(3) as threads:
        first, other, second = threads.map(fit, [1, 2, 1])
    assert global_state() == before
    np.testing.assert_array_equal(first, alone)
    np.testing.assert_array_equal(second, alone)
    assert not np.allclose(other, alone)


def test_it_trains_on_the_cpu_when_asked_although_there_is_a_gpu(monkeypatch):
    places = set()

    class Placed(torch.nn.Linear):
        def forward(self, batch):
            places.add(batch.series.device.type)
            return super().forward(batch.series[:, 0])

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    examples = [training.Example(np.ones((1, 1)))] * 2
    recipe = training.Recipe(epochs=1, batch_size=2, learning_rate=0.1)
    with devices.on_device("cpu"):
        training.train(lambda: Placed(1, 2), examples, np.arange(2), recipe, seed=0)
    assert places == {"cpu"}


def test_classes_are_drawn_equally_often():
    y = np.array([0] * 18 + [1] * 2)
    assert np.bincount(y[drawn(y, QUICK)]) == pytest.approx([200, 200], abs=20)


@given(st.lists(st.integers(0, 9), min_size=2, max_size=20).filter(any), st.integers(0, 99))
def test_an_epoch_draws_each_example_as_often_as_its_weight_says(weights, seed):
    count = len(weights)
    rows = drawn(np.arange(count) % 2, replace(QUICK, epochs=1), sample_weight=weights, seed=seed)
    deserved = count * np.array(weights) / sum(weights)
    assert np.abs(np.bincount(rows, minlength=count) - deserved).max() < 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_early_stopping_holds_out_whole_subjects_of_every_class_before_augmenting(seed):
    groups = np.arange(60) // 3
    y = (groups >= 15).astype(int)
    rows = drawn(y, replace(QUICK, patience=20), groups=groups, seed=seed)
    held = np.setdiff1d(np.arange(60), rows)
    assert not set(groups[held]) & set(groups[rows])
    assert np.bincount(y[held]) / np.bincount(y) == pytest.approx([0.2, 0.2], abs=0.07)
    assert np.mean(y[rows]) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("groups", [[0] * 12, [0, 1, 2, 3, 4, 5] + [6] * 6])
def test_with_no_subject_of_some_class_to_spare_everyone_trains_to_the_end(groups):
    rows = drawn([0] * 6 + [1] * 6, replace(QUICK, patience=1), groups=groups)
    assert np.bincount(rows).tolist() == [20] * 12


def test_early_stopping_returns_the_best_weights():
    # Augmenting turns the examples over, so that each epoch does worse on the held-out ones than the last.
    y = np.arange(20) % 2
    examples = [Example(np.full((1, 1), 2.0 * label - 1)) for label in y]
    calls = []

    def mislead(example, random):
        calls.append(example)
        return Example(-example.series)

    recipe = replace(QUICK, patience=3, schedule=lambda progress: 1)
    stopped = training.train(Linear, examples, y, recipe, seed=0, augment=mislead)
    assert len(calls) == (1 + 3) * 16
    first_epoch = training.train(Linear, examples, y, replace(recipe, epochs=1), seed=0, augment=mislead)
    np.testing.assert_array_equal(flat(stopped), flat(first_epoch))


@given(st.lists(st.integers(1, 9), min_size=1, max_size=5))
def test_the_mean_and_the_reversal_leave_padding_out(lengths):
    series = np.random.default_rng(0).normal(size=(len(lengths), 9, 2))
    means = training.mean_over_time(torch.tensor(series), torch.tensor(lengths))
    turned = training.reverse_time(torch.tensor(series), torch.tensor(lengths))
    for row, length in enumerate(lengths):
        np.testing.assert_allclose(means[row], series[row, :length].mean(axis=0))
        np.testing.assert_array_equal(turned[row, :length], series[row, :length][::-1])


def test_dropout_drops_whole_columns_and_keeps_the_mean_and_only_in_training():
    dropout, ones = training.Dropout(0.25), torch.ones(100, 3, 100)
    dropout.random = np.random.default_rng(0)
    dropped = dropout(ones).numpy()
    assert np.mean(dropped == 0) == pytest.approx(0.25, abs=0.02)
    assert dropped.mean() == pytest.approx(1, abs=0.03)
    assert not np.ptp(dropped, axis=1).any()
    assert torch.equal(dropout.eval()(ones), ones)


@given(st.integers(0, 99), st.sampled_from([1e-9, 1, 1e9]), st.sampled_from([0, 1e4, 1e9]))
def test_standardising_agrees_with_scikit_learn(seed, scale, offset):
    random = np.random.default_rng(seed)
    matrix = random.normal(offset, 1, (40, 3)) * scale
    matrix[random.random(matrix.shape) < 0.2] = np.nan
    expected = np.nan_to_num(StandardScaler().fit_transform(matrix))
    np.testing.assert_allclose(Standardiser.fit(np.split(matrix, [1, 15]))(matrix), expected, atol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_standardising_ignores_columns_that_never_varied_and_bounds_glitches(kind):
    matrix = np.tile(np.array([0.1, 0, np.nan, 1], dtype=kind), (100_000, 1))
    matrix[::2, 3] = -1
    assert Standardiser.fit([matrix])(np.array([5, 5, 5, 1e300])).tolist() == [0, 0, 0, training.FURTHEST]


def test_restored_weights_score_the_same_and_those_of_another_network_are_refused():
    examples, y = study()
    network = training.train(Small, examples, y, replace(QUICK, epochs=2), seed=0)
    restored = training.restore(Small, training.weights_of(network))
    np.testing.assert_array_equal(training.logits(restored, examples), training.logits(network, examples))
    with pytest.raises(ModelError, match="do not fit"):
        training.restore(Linear, training.weights_of(network))
