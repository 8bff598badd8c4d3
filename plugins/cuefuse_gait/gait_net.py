"""The paper's classifier: its network, trained on mirrored and phase-shifted walks."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field
from torch import nn

from cuefuse import Features, ModelError, training
from cuefuse.evidence import to_probabilities
from cuefuse.training import Example, Recipe, Scratch, Standardiser
from cuefuse_gait.citations import LIARS_WALK
from cuefuse_gait.inputs import NetworkInputs, parts
from cuefuse_gait.network import DeepFeatures, GaitNetwork
from cuefuse_gait.spans import GESTURES, GestureSpan, find_spans

if TYPE_CHECKING:
    from cuefuse.sections import LaneView, Section


def halving(progress: float) -> float:
    """The factor on the learning rate when the share `progress` of the epochs is done.

    As in the paper, the rate is halved after a half, three quarters and seven eighths of the epochs.
    """
    return 0.5 ** sum(progress >= share for share in (1 / 2, 3 / 4, 7 / 8))


# A patience as long as the training never stops it, and keeps the epoch that did best on held-out subjects.
PUBLISHED = Recipe(
    epochs=500, batch_size=8, learning_rate=0.001, schedule=halving, weight_decay=1e-4, decoupled=False, patience=500
)
# For small studies: a faster rate for fewer steps, and label smoothing (Szegedy et al., 2016) against overconfidence.
SMALL = replace(PUBLISHED, epochs=20, learning_rate=0.003, label_smoothing=0.1, patience=None)
# An epoch of a small study is a step or two, so by default there are epochs enough for this many steps.
MIN_STEPS = 200
DROPOUT = 0.1
# Layers in each LSTM unit. The paper has two.
MAX_DEPTH = 64

Count = Annotated[int, Field(ge=1)]


@dataclass(kw_only=True, eq=False)
class GaitNet(training.Classifier):
    """LSTMs on the poses, then convolutions on their deep features with the gait and gesture features.

    LSTM units of 128, 64 and 32 turn a crop of `poses` into 32 deep features. The lane's other summaries are joined
    to them, with the training mean for NaN. Convolutions of 48 and 16 channels follow, with kernels of 3 and
    max-pooling between them, and then fully connected layers of 32 and 8 units. Adam trains it with a weight decay of
    0.0001. The rate is halved after a half, three quarters and seven eighths of the epochs.

    Mirroring reflects the poses, and exchanges the features whose names differ only in `left` and `right`. With the
    extractor `gestures`, a prediction's details list when each gesture occurs.

    Options left at None follow `published`.

    Args:
        published: Whether to train as the paper does. The default recipe is made for small studies.
        depth: Layers in each LSTM unit: 1, or 2 as published.
        epochs: Passes over the training recordings: 20 or enough for 200 steps, or 500 as published.
        batch_size: Recordings in each step: 8.
        learning_rate: Adam's rate at the start: 0.003, or 0.001 as published.
        patience: Epochs without a better loss on held-out subjects, after which training stops.
        crop: Frames of `poses` that the network sees at once.
        mirror: Whether left and right are exchanged at random in training, and both are averaged in predicting.
        shift: Whether each training crop starts at a random frame, rather than at the first.
        report: Whether the report has the section on gait and gestures.
        random_state: Seeds the weights, the batches and the augmentation.
    """

    published: bool = False
    depth: Annotated[int, Field(ge=1, le=MAX_DEPTH)] | None = None
    epochs: Count | None = None
    batch_size: Count | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] | None = None
    patience: Count | None = None
    crop: Count = 24
    mirror: bool = True
    shift: bool = True
    report: bool = True
    random_state: int | None = 0
    citations = LIARS_WALK

    def fit(self, X: Sequence[Features], y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the network.

        Args:
            X: The features of each recording, from any of `gait`, `gestures`, `poses` and tables of annotations.
            y: Class labels, shape (recordings,).
            sample_weight: Each recording's weight in the loss, shape (recordings,).
            groups: Each recording's subject, shape (recordings,). With `patience`, whole groups are held out.
        """
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.inputs_ = NetworkInputs.fit(X, self.mirror, unit_range=self.published)
        self.layout_ = {"depth": self.depth or (2 if self.published else 1), "last": self.published}
        self.crop_ = self.crop
        # Each recording and its mirror image, found by the identity of the example that training is given.
        sides: dict[int, list[Example]] = {}

        def augment(example: Example, random: np.random.Generator) -> Example:
            views = sides[id(example)]
            series, summary = views[random.integers(len(views))]
            start = random.integers(max(len(series) - self.crop, 0) + 1) if self.shift else 0
            return Example(series[start : start + self.crop], summary)

        with Scratch() as keep:
            for features in X:
                views = [Example(keep(series), summary) for series, summary in self.inputs_(features)]
                sides[id(views[0])] = views
            self.network_ = training.train(
                partial(self._network, 0.0 if self.published else DROPOUT),
                [views[0] for views in sides.values()],
                labels,
                self.recipe(len(X)),
                seed=self.random_state,
                sample_weight=sample_weight,
                groups=groups,
                augment=augment,
            )
        return self

    def predict_proba(self, X: Sequence[Features]) -> np.ndarray:
        """Class probabilities, shape (recordings, classes), from the mean logits of all crops and their mirrors."""
        return to_probabilities(self._outputs(self.network_, X).reshape(len(X), len(self.classes_)))

    def deep_features(self, X: Sequence[Features]) -> np.ndarray:
        """The LSTMs' output, shape (recordings, 32), averaged over crops and mirrors. The lane must have `poses`."""
        return self._outputs(DeepFeatures(self.network_), X)

    def details(self, X: Sequence[Features]) -> list[dict[str, list[GestureSpan]]]:
        """For each recording, its detected gestures under the key "gestures". Empty without that extractor."""
        return [_details(features) for features in X]

    def report_section(self, view: "LaneView") -> "Section | None":
        """Gesture frequencies and principal components. This fits the network, to draw its deep features."""
        from cuefuse_gait.section import section

        return section(view, "gait-net", self)

    def get_state(self) -> dict[str, Any]:
        """All that prediction needs, so that a model does not depend on later defaults."""
        inputs = self.inputs_
        return {
            "classes": self.classes_.tolist(),
            "layout": dict(self.layout_),
            "crop": self.crop_,
            "summaries": inputs.summaries,
            "counts": inputs.counts,
            "mirror": inputs.mirror,
            "series": inputs.series._asdict(),
            "summary": inputs.summary._asdict(),
            "weights": training.weights_of(self.network_),
        }

    def set_state(self, state: Mapping[str, Any]) -> None:
        """Restore a fitted network from what `get_state` gave. Raises `ModelError` if that is out of range."""
        self.classes_ = training.restore_classes(state["classes"])
        self.layout_ = dict(state["layout"])
        if self.layout_["depth"] > MAX_DEPTH:
            raise ModelError(f"Its network is more than {MAX_DEPTH} layers deep, which is the limit.")
        self.crop_ = state["crop"]
        if not (isinstance(self.crop_, int | np.integer) and self.crop_ >= 1):
            raise ModelError("Its network's crop is not a whole number of frames.")
        series, summary = Standardiser(**state["series"]), Standardiser(**state["summary"])
        self.inputs_ = NetworkInputs(list(state["summaries"]), list(state["counts"]), state["mirror"], series, summary)
        self.network_ = training.restore(self._network, state["weights"])

    def _network(self, dropout: float = 0.0) -> GaitNetwork:
        return GaitNetwork(
            columns=len(self.inputs_.series.mean),
            summaries=len(self.inputs_.summary.mean),
            classes=len(self.classes_),
            depth=self.layout_["depth"],
            last=bool(self.layout_["last"]),
            dropout=dropout,
        )

    def recipe(self, recordings: int) -> Recipe:
        """The training settings for this many training recordings: the defaults, overridden by the options."""
        options = ("epochs", "batch_size", "learning_rate", "patience")
        given = {name: getattr(self, name) for name in options if getattr(self, name)}
        recipe = replace(PUBLISHED if self.published else SMALL, **given)
        if self.epochs or self.published:
            return recipe
        steps = math.ceil(recordings / recipe.batch_size)
        return replace(recipe, epochs=max(recipe.epochs, math.ceil(MIN_STEPS / steps)))

    def _outputs(self, network: nn.Module, X: Sequence[Features]) -> np.ndarray:
        return np.array([training.logits(network, self._crops(features)).mean(axis=0) for features in X])

    def _crops(self, features: Features) -> Iterator[Example]:
        """Crops from one end to the other, each overlapping the next by at least half."""
        for series, summary in self.inputs_(features):
            spare = max(len(series) - self.crop_, 0)
            for start in np.linspace(0, spare, math.ceil(2 * spare / self.crop_) + 1).astype(int):
                yield Example(series[start : start + self.crop_], summary)


def _details(features: Features) -> dict[str, list[GestureSpan]]:
    for part in parts(features):
        if part.columns[: len(GESTURES)] == GESTURES and part.frames is not None and part.times is not None:
            return {"gestures": find_spans(part.times, part.frames[:, : len(GESTURES)])}
    return {}
