"""The `voting-bayes` classifier."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from cuefuse.errors import InputError
from cuefuse.estimator import Classifier
from cuefuse_mocap.body.gaussians import FeatureSelection, FeatureVotes, Gaussians, Moments
from cuefuse_mocap.citations import BODILY_CUES

_STATE = ("classes_", "class_names_", "n_features_in_", "columns_", "mean_", "variance_")


class VotingBayes(Classifier):
    """A Gaussian classifier per feature, and a majority vote of those selected (Poppe et al.).

    It takes any named features and any number of classes. Each selected feature votes for its likeliest class, with
    equal priors. A feature abstains where it is NaN, and always if it is constant or some class never has it.

    A class's probability is its share of the votes, after two more are added. One is spread evenly, and the other
    follows the voters' mean log density. A prediction's details give the votes.

    Args:
        select: "all", the features that differ between classes at p < 0.05 ("stat-95") or p < 0.01 ("stat-99"),
            or how many of the most significant to take.
    """

    skips_gaps = True
    citations = BODILY_CUES

    def __init__(self, select: FeatureSelection = "stat-95") -> None:
        self.select = select

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, recordings: Any = None, class_names: Sequence[str] = ()
    ) -> Self:
        """Fit a Gaussian for each class and feature, and select the features that vote.

        Args:
            X: Shape (rows, features), with NaN where unmeasured. A row is a recording, or a window of one.
            y: Class labels, shape (rows,).
            sample_weight: Shape (rows,). Classes are equally likely and a class's recordings count alike, so a
                weight matters only if it is zero, which leaves the row out.
            recordings: The recording of each row, shape (rows,). By default each row is a recording.
            class_names: What `details` calls the classes, in sorted order of their labels.
        """
        X, y = np.asarray(X, dtype=np.float64), np.asarray(y)
        recordings = np.arange(len(y)) if recordings is None else np.asarray(recordings)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight)
        if X.ndim != 2 or not len(X) == len(y) == len(recordings) == len(weights) or not (weights > 0).any():
            raise InputError(f"Expected a matrix with a label, weight and recording for each row, got {X.shape}.")
        order = np.argsort(recordings, kind="stable")
        order = order[weights[order] > 0]
        if not np.array_equal(order, np.arange(len(X))):
            X, y, recordings = X[order], y[order], recordings[order]
        _, firsts, owner = np.unique(recordings, return_index=True, return_inverse=True)
        if (y != y[firsts][owner]).any():
            raise InputError("All rows of one recording must have the same label.")
        self.classes_ = np.unique(y)
        self.n_features_in_ = X.shape[1]
        self.class_names_ = [str(name) for name in (class_names if len(class_names) else self.classes_)]
        gaussians = Gaussians.fit(Moments.of(X, firsts), self.classes_[:, None] == y[firsts])
        self.columns_ = np.flatnonzero(gaussians.selected(self.select))
        self.mean_, self.variance_ = gaussians.mean[:, self.columns_], gaussians.variance[:, self.columns_]
        return self

    def _votes(self, X: Any) -> Iterator[FeatureVotes]:
        X = np.asarray(X, dtype=np.float64)
        if X.ndim != 2 or X.shape[1] != self.n_features_in_:
            raise InputError(f"Expected rows × {self.n_features_in_} columns, got {X.shape}.")
        return FeatureVotes.in_batches(X[:, self.columns_], self.mean_, self.variance_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's smoothed share of the votes, shape (rows, classes), for `X` of shape (rows, features)."""
        everyone = np.ones((1, len(self.columns_)))
        return np.concatenate([batch.probabilities(everyone)[:, 0] for batch in self._votes(X)])

    def details(self, X: Any) -> list[dict[str, Any]]:
        """For each row, how many features were selected and how many voted for each class."""
        votes = np.concatenate([batch.votes.sum(axis=2).T for batch in self._votes(X)]).astype(int)
        return [
            {"selected": len(self.columns_), "votes": dict(zip(self.class_names_, row, strict=True))}
            for row in votes.tolist()
        ]

    def get_state(self) -> dict[str, Any]:
        """The fitted attributes, as a model file saves them."""
        return {name: getattr(self, name) for name in _STATE}

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore the fitted attributes from what `get_state` gave."""
        for name in _STATE:
            setattr(self, name, state[name])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
