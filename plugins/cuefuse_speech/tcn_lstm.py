"""The paper's classifier: the TCN-LSTM network, trained on short random crops of each series."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from cuefuse import training
from cuefuse.errors import InputError, ModelError
from cuefuse.evidence import balance, to_probabilities
from cuefuse.features import Features
from cuefuse.training import Example, Recipe, Scratch, Standardiser
from cuefuse_speech.citations import SPEECH_DECEPTION
from cuefuse_speech.network import TcnLstmNetwork

# An epoch takes one crop from each stretch of at most this many. Neighbouring crops of a long recording
# teach little that is new, and the default epochs still pass over every frame about eight times.
CROPS_PER_STRETCH = 8
WEIGHT_DECAY = 0.05  # usual for AdamW
LABEL_SMOOTHING = 0.1  # Szegedy et al. (2016); also keeps gradients clear of slow, denormal numbers
LAYOUT = ("tcn_layers", "lstm_layers", "bidirectional", "width", "lstm_width", "stride")
# The paper has five layers. At this width a layer has 50 million weights, and this stride is 41 s of MFCCs.
MAX_LAYERS = 256
MAX_WIDTH = 4096
MAX_STRIDE = 4096


@dataclass(kw_only=True, eq=False)
class TcnLstm(training.Classifier):
    """Temporal convolutions, a bidirectional LSTM and a linear layer, on a series such as MFCCs.

    It takes any lane that has a series, a table's included. Columns are standardised in the training fold and limited
    to ±8, and NaN becomes the mean. Where a lane's series have different time steps, all are put on those of the first.

    Each TCN layer is a layer norm, a causal convolution of 3 taps, ReLU and dropout, added to its input. Dilations
    double from layer to layer, so four layers span 31 time steps, or about one crop.

    Training cuts each recording into stretches of at most 8 crops, which share its weight. An epoch draws as many
    random crops as there are stretches. The learning rate rises over the first tenth of training, and then falls to
    zero. Prediction averages the logits of equal pieces of at most `crop` frames.

    For the paper's ablations, set `lstm_layers = 0`, `tcn_layers = 0` or `bidirectional = false`.

    Args:
        tcn_layers: Layers of temporal convolution. It may be 0.
        lstm_layers: Layers of LSTM. It may be 0.
        bidirectional: Whether the LSTM also reads backwards.
        width: Channels of the TCN.
        lstm_width: LSTM units in each direction.
        stride: Frames joined into one time step. Use 1 for series of only a few frames.
        crop: The most frames seen at once. Raise it where the order of events further apart matters.
        epochs: Rounds of training, to which its time is proportional.
        batch_size: Crops in each step.
        learning_rate: AdamW's rate at its peak.
        dropout: The share of channels dropped in training.
        patience: Hold out some training subjects, and stop after this many epochs without a better loss on them.
        random_state: Seeds the weights, the crops and the dropout.
    """

    tcn_layers: Annotated[int, Field(ge=0, le=MAX_LAYERS)] = 4
    lstm_layers: Annotated[int, Field(ge=0, le=MAX_LAYERS)] = 1
    bidirectional: bool = True
    width: Annotated[int, Field(ge=2, le=MAX_WIDTH)] = 64
    lstm_width: Annotated[int, Field(ge=1, le=MAX_WIDTH)] = 32
    stride: Annotated[int, Field(ge=1, le=MAX_STRIDE)] = 4
    crop: Annotated[int, Field(ge=1)] = 128
    epochs: Annotated[int, Field(ge=1)] = 90
    batch_size: Annotated[int, Field(ge=1)] = 16
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.003
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    patience: Annotated[int, Field(ge=1)] | None = None
    random_state: int | None = 0
    citations = SPEECH_DECEPTION

    def fit(self, X: Sequence[Features], y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the network.

        Args:
            X: Each recording's features, with `frames` of shape (time steps, columns).
            y: Shape (recordings,). The class of each.
            sample_weight: Shape (recordings,). By default the classes weigh the same.
            groups: Shape (recordings,). The subject of each; it matters only with `patience`.
        """
        self.classes_, labels = np.unique(y, return_inverse=True)
        weights = balance(labels) if sample_weight is None else np.asarray(sample_weight)
        stretch = CROPS_PER_STRETCH * self.crop
        counts = [math.ceil(len(frames) / stretch) for frames in _series(X)]

        def pieces() -> Iterator[np.ndarray]:
            return (piece for frames in _series(X) for piece in _split(frames, stretch))

        self.standardiser_ = Standardiser.fit(pieces)
        self.layout_ = {name: getattr(self, name) for name in LAYOUT}
        self.crop_ = self.crop
        recipe = Recipe(
            # With no column that varies, anything learnt would be the noise of the draws.
            epochs=self.epochs if self.standardiser_.gain.any() else 0,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=WEIGHT_DECAY,
            label_smoothing=LABEL_SMOOTHING,
            patience=self.patience,
        )
        with Scratch() as keep:
            self.network_ = training.train(
                partial(self._network, self.dropout),
                [Example(keep(self.standardiser_(piece))) for piece in pieces()],
                np.repeat(labels, counts),
                recipe,
                seed=self.random_state,
                sample_weight=np.repeat(weights / counts, counts),
                groups=np.repeat(np.arange(len(X)) if groups is None else groups, counts),
                augment=self._random_crop,
            )
        return self

    def predict_proba(self, X: Sequence[Features]) -> np.ndarray:
        """Give probabilities, shape (recordings, classes), from the mean logits of pieces of at most `crop` frames."""
        scores = np.empty((len(X), len(self.classes_)))
        for row, frames in enumerate(_series(X, len(self.standardiser_.mean))):
            pieces = (Example(self.standardiser_(piece)) for piece in _split(frames, self.crop_))
            scores[row] = training.logits(self.network_, pieces).mean(axis=0)
        return to_probabilities(scores)

    def get_state(self) -> dict[str, Any]:
        """All that prediction needs, so that a model does not depend on later defaults."""
        return {
            "classes": self.classes_.tolist(),
            "layout": dict(self.layout_),
            "crop": self.crop_,
            "mean": self.standardiser_.mean,
            "gain": self.standardiser_.gain,
            "weights": training.weights_of(self.network_),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Rebuild the network from what `get_state` gave, or raise `ModelError` if its sizes are out of range."""
        try:
            saved = TypeAdapter(TcnLstm).validate_python({**state["layout"], "crop": state["crop"]})
        except ValidationError as error:
            problem = error.errors()[0]
            raise ModelError(f"Its network's {problem['loc'][0]} is out of range. {problem['msg']}.") from None
        self.classes_ = training.restore_classes(state["classes"])
        self.layout_ = {name: getattr(saved, name) for name in LAYOUT}
        self.crop_ = saved.crop
        self.standardiser_ = Standardiser(state["mean"], state["gain"])
        self.network_ = training.restore(self._network, state["weights"])

    def _network(self, dropout: float = 0.0) -> TcnLstmNetwork:
        columns = len(self.standardiser_.mean)
        return TcnLstmNetwork(columns, len(self.classes_), dropout=dropout, **self.layout_)

    def _random_crop(self, example: Example, random: np.random.Generator) -> Example:
        """Between half and all of `crop` frames, like the pieces that are scored, or of a shorter series."""
        longest = min(self.crop, len(example.series))
        length = longest - random.integers((longest + 1) // 2)
        start = random.integers(len(example.series) - length + 1)
        return Example(example.series[start : start + length])


def _split(frames: np.ndarray, longest: int) -> list[np.ndarray]:
    """The fewest equal pieces of at most `longest` frames, as views."""
    return np.array_split(frames, math.ceil(len(frames) / longest))


def _aligned(features: Features) -> np.ndarray | None:
    """The series of a lane's extractors side by side, on the time steps of the first, if all have times.

    Each of the others gives its nearest step, or NaN where none is within its usual interval.
    """
    steps = None
    columns = []
    for part in features.parts.values():
        times, frames = part.times, part.frames
        if frames is None:
            continue
        if times is None or not len(times):
            return None
        if steps is None:
            steps = times
        nearest = np.interp(steps, times, np.arange(len(times))).round().astype(int)
        reach = np.median(np.diff(times)) if len(times) > 1 else 0
        columns.append(np.where(np.abs(times[nearest] - steps)[:, None] <= reach, frames[nearest], np.nan))
    return np.hstack(columns) if columns else None


def _series(X: Sequence[Features], columns: int | None = None) -> Iterator[np.ndarray]:
    """The frames × columns of each recording, all as wide as `columns`, or else as the first."""
    for features in X:
        frames = features.frames
        if frames is None:
            frames = _aligned(features)
        if frames is None or frames.size == 0:
            raise InputError(
                "tcn-lstm needs a series, and this lane's features have none. Give it features with time "
                "steps, such as 'mfcc' (several must each have times), or choose a classifier of "
                "summaries, such as 'logistic'."
            )
        columns = columns or frames.shape[1]
        if frames.shape[1] != columns:
            raise InputError(
                f"tcn-lstm got a series of {frames.shape[1]} columns where the others have {columns}. "
                "Give every recording the same columns."
            )
        yield frames
