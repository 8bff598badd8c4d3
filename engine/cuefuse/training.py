"""The one torch training loop, and the parts that a network needs to be seeded and blind to padding."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress, islice
from numbers import Real
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from cuefuse import devices, estimator
from cuefuse._files.array_store import Array
from cuefuse._files.array_store import Scratch as Scratch
from cuefuse._tensor_budget import TensorBudget
from cuefuse.errors import InputError, ModelError
from cuefuse.evidence import balance

Network = TypeVar("Network", bound=nn.Module)

HELD_OUT = 0.2  # share of each class that early stopping watches: one fold in five
WARM_UP = 0.1  # share of the steps over which the one-cycle rate rises
MAX_GRADIENT_NORM = 1.0  # against an LSTM's exploding gradients (Pascanu et al., 2013)
FURTHEST = 8.0  # deviations; beyond this a value is a glitch, and must not outweigh a recording
SCORED_AT_ONCE = 64  # examples; bounds the memory that prediction takes
# The largest network that is trained: 134 million weights, over a thousand times the default `tcn-lstm`'s.
MAX_BYTES = 2**29
MAX_TENSORS = 20_000
# A restored network may take this many times what was saved of it, for copies made while it is built, and besides
# that some room for what is never saved, such as a table of positions.
MAX_GROWTH = 3
SPARE_BYTES = 2**25
SPARE_TENSORS = 256


class Example(NamedTuple):
    """One input of a network.

    Attributes:
        series: Shape (time steps, columns).
        summary: Shape (numbers,). Features that have no time, if the network takes any.
    """

    series: Array
    summary: np.ndarray = np.empty(0)


class Batch(NamedTuple):
    """What a network's `forward` gets. It returns logits of shape (examples, classes).

    Attributes:
        series: Shape (examples, time steps, columns), with zeros after each example's own steps.
        lengths: Shape (examples,). The number of each example's own steps.
        summary: Shape (examples, numbers).
    """

    series: Tensor
    lengths: Tensor
    summary: Tensor


def one_cycle(progress: float) -> float:
    """The share of the peak learning rate as `progress` goes from 0 to 1: a short rise, then a fall to zero."""
    return min(progress / WARM_UP, (1 - progress) / (1 - WARM_UP))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How to train, by Adam on the cross-entropy.

    Attributes:
        epochs: Each draws as many examples as there are.
        batch_size: The most examples in one step.
        learning_rate: Its peak.
        schedule: The share of `learning_rate` as training goes from 0 to 1.
        weight_decay: As in `torch.optim.AdamW`.
        decoupled: Whether weight decay shrinks the weights (AdamW) or joins the gradient (plain Adam).
        label_smoothing: As in `torch.nn.CrossEntropyLoss`.
        patience: Epochs without a better loss on held-out subjects after which training stops and the best
            weights return. None trains on everyone for all epochs.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    schedule: Callable[[float], float] = one_cycle
    weight_decay: float = 0.0
    decoupled: bool = True
    label_smoothing: float = 0.0
    patience: int | None = None


def train(
    make: Callable[[], Network],
    examples: Sequence[Example],
    y: np.ndarray,
    recipe: Recipe,
    *,
    seed: int | None,
    sample_weight: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    augment: Callable[[Example, np.random.Generator], Example] | None = None,
) -> Network:
    """Train the network that `make` builds, on the run's device, and return it on the CPU, ready to score.

    No global random state is used or changed. For that to hold, the network must initialise its weights through
    torch's layers or `torch.nn.init`, and use this module's `Dropout`, never torch's or an LSTM's own.

    Series are padded with zeros at their ends. To be blind to the padding, use causal layers, `mean_over_time`, and
    `reverse_time` to read backwards. Make any new tensors on the batch's device.

    With `recipe.patience`, whole groups that make up about a fifth of each class are held out, and the weights with
    the best loss on them are returned. If some class has no group to spare, all examples train for all epochs.

    Results repeat exactly on one machine's CPU, but not on a GPU. Outside the engine, call
    `torch.set_num_threads(1)` first, as more threads can make a small network much slower.

    Args:
        make: Builds the untrained module, whose `forward` takes a `Batch` and returns logits.
        examples: Their series may differ in length.
        y: Shape (examples,). The class of each: 0, 1, ...
        recipe: The epochs, the batch size and the optimiser's settings.
        seed: Decides the initial weights, the draws, `Dropout` and the generator that `augment` gets.
        sample_weight: How often each example is drawn. By default, so that classes are equally likely.
        groups: The subject of each example, for early stopping. By default each is another subject.
        augment: Gives a varied copy of an example each time it is drawn. Held-out ones never reach it.

    Raises:
        InputError: The network is larger than `MAX_BYTES` or `MAX_TENSORS`.
    """
    random = np.random.default_rng(seed)
    refusal = InputError(
        f"The network would take more than {MAX_BYTES // 2**20} MiB or {MAX_TENSORS:,} tensors, which is the limit. "
        "Choose fewer or narrower layers."
    )
    with TensorBudget(MAX_TENSORS, MAX_BYTES, refusal):
        network = _build(make, random)
    network.to(devices.device())
    weights = balance(y) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    held = np.zeros(len(y), dtype=bool)
    if recipe.patience is not None:
        held = _hold_out(y, weights, np.arange(len(y)) if groups is None else np.asarray(groups), random)
    draw_weights = _within(~held, y, weights)
    held_weights = _within(held, y, weights)[held]

    adam = torch.optim.AdamW if recipe.decoupled else torch.optim.Adam
    optimiser = adam(network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True)
    draws = (~held).sum()
    batches = math.ceil(draws / recipe.batch_size)
    best_loss = math.inf
    best_epoch = 0
    best_weights = None
    for epoch in range(recipe.epochs):
        network.train()
        for number, rows in enumerate(np.array_split(_draw(draw_weights, draws, random), batches)):
            drawn = [augment(examples[row], random) if augment else examples[row] for row in rows]
            scores = network(_collate(drawn, network))
            truth = torch.as_tensor(y[rows], dtype=torch.int64, device=scores.device)
            nn.functional.cross_entropy(scores, truth, label_smoothing=recipe.label_smoothing).backward()
            progress = (epoch + (number + 0.5) / batches) / recipe.epochs
            _step(network, optimiser, recipe.learning_rate * recipe.schedule(progress))
        if recipe.patience is not None and held.any():
            loss = _held_out_loss(network, compress(examples, held), y[held], held_weights)
            if loss < best_loss:
                best_loss, best_epoch, best_weights = loss, epoch, weights_of(network)
            elif epoch - best_epoch >= recipe.patience:
                break
    return restore(make, best_weights or weights_of(network))


def logits(network: nn.Module, examples: Iterable[Example]) -> np.ndarray:
    """Score examples with a trained network, a few at a time, and give its logits, shape (examples, classes)."""
    waiting = iter(examples)
    scores = []
    # torch sets a thread's OpenMP limit at its first use there, which would undo the one below.
    torch.get_num_threads()
    # The limit is this thread's own. On a busy machine a small network's threads mostly wait for each other.
    with torch.no_grad(), _openmp().limit(limits=1):
        while some := list(islice(waiting, SCORED_AT_ONCE)):
            scores.append(network(_collate(some, network)).cpu().numpy().astype(np.float64))
    return np.concatenate(scores)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    """Copy all that a network has learnt into NumPy arrays, by name."""
    return {name: values.cpu().numpy().copy() for name, values in network.state_dict().items()}


def restore(make: Callable[[], Network], weights: Mapping[str, np.ndarray]) -> Network:
    """Rebuild a trained network, on the CPU and ready to score.

    Args:
        make: Builds the untrained module.
        weights: What `weights_of` gave.

    Raises:
        ModelError: The weights are those of another network. One far larger than they are is never allocated.
    """
    misfit = "The saved weights do not fit the network; train it again."
    saved = sum(np.asarray(values).nbytes for values in weights.values())
    refusal = ModelError(f"{misfit} It is far larger than their {saved:,} bytes in {len(weights):,} arrays.")
    with TensorBudget(MAX_GROWTH * len(weights) + SPARE_TENSORS, MAX_GROWTH * saved + SPARE_BYTES, refusal):
        network = _build(make, np.random.default_rng(0))
    try:
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    except RuntimeError as error:
        raise ModelError(f"{misfit} {error}") from error
    return network.eval()


def restore_classes(saved: Sequence[Any]) -> np.ndarray:
    """Rebuild `classes_` from its saved list. Names stay objects, as NumPy would pad them all to the longest."""
    return np.array(saved, dtype=None if all(isinstance(label, Real) for label in saved) else object)


class Standardiser(NamedTuple):
    """Brings each column to mean 0 and deviation 1, within `FURTHEST`. NaN becomes 0.

    Attributes:
        mean: Shape (columns,).
        gain: Shape (columns,). One over the standard deviation, or 0 for a column that never varied.
    """

    mean: np.ndarray
    gain: np.ndarray

    @classmethod
    def fit(cls, matrices: Sequence[np.ndarray] | Callable[[], Iterable[np.ndarray]]) -> Self:
        """Learn the columns' means and deviations from all rows, leaving out NaN.

        Args:
            matrices: Each of shape (rows, columns). A function may give them instead, and is called twice.
        """
        each = matrices if callable(matrices) else lambda: matrices
        count: Any = 0
        total: Any = 0
        lowest: Any = np.nan
        highest: Any = np.nan
        for matrix in each():
            count = count + np.sum(~np.isnan(matrix), axis=0)
            total = total + np.nansum(matrix, 0, np.float64)
            lowest = np.fmin(lowest, np.fmin.reduce(matrix))
            highest = np.fmax(highest, np.fmax.reduce(matrix))
        count = np.maximum(count, 1)
        mean = total / count
        deviation = np.sqrt(sum(np.nansum((matrix - mean) ** 2, axis=0) for matrix in each()) / count)
        # Rounding gives even a constant column a deviation, so compare the values themselves.
        return cls(mean, 1 / np.where(lowest < highest, deviation, np.inf))

    def __call__(self, values: Array) -> np.ndarray:
        """Standardise values of shape (..., columns), as float32."""
        if np.ndim(self.mean) > 1 or np.ndim(self.gain) > 1:  # From a model file, these would broadcast to any size.
            raise ModelError("The saved means and gains are not one for each column; train the network again.")
        standard = np.clip((np.asarray(values) - self.mean) * self.gain, -FURTHEST, FURTHEST).astype(np.float32)
        return np.where(np.isnan(standard), 0, standard)


class Dropout(nn.Module):
    """Dropout of a `share` of the columns that follows the seed. A series loses the same ones at every time step."""

    random: np.random.Generator

    def __init__(self, share: float) -> None:
        super().__init__()
        self.share = share

    def forward(self, values: Tensor) -> Tensor:
        """Drop columns of values of shape (examples, ..., columns), in training only."""
        if not self.training:
            return values
        shape = (len(values), *[1] * (values.ndim - 2), values.shape[-1])
        kept = self.random.random(shape) >= self.share
        return values * torch.from_numpy(kept / (1 - self.share)).to(values)


def mean_over_time(series: Tensor, lengths: Tensor) -> Tensor:
    """Average each series over its own time steps, leaving out the padding.

    Args:
        series: Shape (examples, time steps, columns).
        lengths: Shape (examples,), as in `Batch`.

    Returns:
        Shape (examples, columns).
    """
    real = torch.arange(series.shape[1], device=series.device) < lengths[:, None]
    return (series * real[..., None]).sum(dim=1) / lengths[:, None]


def reverse_time(series: Tensor, lengths: Tensor) -> Tensor:
    """Turn each series backwards, with its padding still at the end.

    An LSTM run on this reads backwards without seeing padding, and is faster on a CPU than a packed one.

    Args:
        series: Shape (examples, time steps, columns), as is the result.
        lengths: Shape (examples,), as in `Batch`.
    """
    steps = (lengths[:, None] - 1 - torch.arange(series.shape[1], device=series.device)) % series.shape[1]
    return series.gather(1, steps[..., None].expand_as(series))


class Classifier(estimator.Classifier):
    """A base for networks, which take `Features` and are fitted in workers."""

    takes_features = True
    heavy = True


class _Seeded(TorchFunctionMode):
    """Within this thread, hands a generator to the `torch.nn.init` calls that would use the global one."""

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.generator = torch.Generator().manual_seed(seed)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if "generator" in kwargs:
            kwargs = kwargs | {"generator": self.generator}
        return func(*args, **kwargs)


def _build(make: Callable[[], Network], random: np.random.Generator) -> Network:
    with _Seeded(int(random.integers(2**63))):
        network = make()
    for module in network.modules():
        if isinstance(module, Dropout):
            module.random = random
    return network


def _step(network: nn.Module, optimiser: torch.optim.Optimizer, learning_rate: float) -> None:
    """Update the weights from their clipped gradients, and clear those."""
    nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM, foreach=True)
    for group in optimiser.param_groups:
        group["lr"] = learning_rate
    optimiser.step()
    optimiser.zero_grad()


def _held_out_loss(network: nn.Module, examples: Iterable[Example], y: np.ndarray, weights: np.ndarray) -> float:
    """The weighted sum of the examples' cross-entropies."""
    scores = logits(network.eval(), examples)
    losses = np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(y)), y]
    return float(losses @ weights)


def _collate(examples: Sequence[Example], network: nn.Module) -> Batch:
    lengths = np.array([len(example.series) for example in examples], dtype=np.int64)
    series = np.zeros((len(examples), lengths.max(), examples[0].series.shape[1]), dtype=np.float32)
    for padded, example in zip(series, examples, strict=True):
        padded[: len(example.series)] = example.series
    summary = np.array([example.summary for example in examples], dtype=np.float32)
    device = next(network.parameters()).device
    return Batch(*(torch.from_numpy(values).to(device) for values in (series, lengths, summary)))


def _draw(weights: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    """`count` shuffled rows, each as often as its weight deserves to within one (systematic sampling)."""
    order = random.permutation(np.flatnonzero(weights))
    ends = np.cumsum(weights[order])
    marks = (np.arange(count) + random.random()) / count * ends[-1]
    return random.permutation(order[np.searchsorted(ends, marks)])


def _hold_out(y: np.ndarray, weights: np.ndarray, groups: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Marks the examples of subjects who hold about `HELD_OUT` of each class, and never most of one.

    Marks none where that leaves a class unwatched: the loss would then reward never predicting it.
    """
    subjects = np.unique(groups, return_inverse=True)[1]
    totals = np.bincount(y, weights)
    shares = np.zeros((subjects.max() + 1, len(totals)))
    np.add.at(shares, (subjects, y), weights)
    shares = shares[:, totals > 0] / totals[totals > 0]
    chosen = []
    taken = np.zeros(shares.shape[1])
    for subject in random.permutation(len(shares)):
        share = shares[subject]
        if share[taken < HELD_OUT].any() and (taken + share < 0.5).all():
            chosen.append(subject)
            taken += share
    return np.isin(subjects, chosen) & taken.all()


def _within(side: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weights that are zero outside one `side` of a split, and keep each class's total within it."""
    kept = weights * side
    return np.divide(kept * np.bincount(y, weights)[y], np.bincount(y, kept)[y], out=kept, where=kept > 0)
