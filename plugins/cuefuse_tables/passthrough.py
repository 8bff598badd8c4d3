"""Another system's probabilities as a lane's evidence."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field
from sklearn.base import BaseEstimator, ClassifierMixin

from cuefuse.errors import InputError, listing
from cuefuse.features import Features
from cuefuse_tables.roles import named
from cuefuse_tables.scores import PREFIX

# Probabilities rounded to two decimals may each be this far off.
ROUNDING = 0.005


class Passthrough(ClassifierMixin, BaseEstimator):
    """Another system's probabilities as they are.

    Args:
        priors: How common each class was where that system was trained. These are divided out.
    """

    takes_features = True

    def __init__(self, priors: Mapping[str, Annotated[float, Field(gt=0)]] | None = None) -> None:
        self.priors = priors

    def fit(self, X: Sequence[Features], y: Any, class_names: Sequence[str], sample_weight: Any = None) -> Self:
        """Check the columns. Naming `sample_weight` says that no training proportions need dividing out."""
        self.set_state({"classes": list(class_names)})
        self.predict_proba(X)
        return self

    def predict_proba(self, X: Sequence[Features]) -> np.ndarray:
        scores = np.array([self._scores(features.summary) for features in X]).reshape(-1, len(self.names_))
        scores /= self._priors()
        # A fold may lack the one class that a recording's scores allow, which says nothing of the rest.
        scores[scores.sum(axis=1) == 0] = 1
        return scores / scores.sum(axis=1, keepdims=True)

    def _scores(self, summary: dict[str, float]) -> np.ndarray:
        """One recording's probability of each class."""
        columns = [named(PREFIX + name, summary) or named(name, summary) for name in self.names_]
        if columns.count(None) > (len(columns) == 2):
            lacking = [name for name, column in zip(self.names_, columns, strict=True) if column is None]
            raise InputError(
                f"The scores have no column for the class {listing(lacking)}; they have {listing(summary)}. "
                f"Name the columns after the classes, as in p_{lacking[0]}."
            )
        scores = np.array([summary[column] if column else np.nan for column in columns])
        given = listing(f"{column} = {summary[column]:g}" for column in columns if column)
        gaps, total, slack = np.isnan(scores), np.nansum(scores), ROUNDING * len(scores) + 1e-9
        if (scores < 0).any() or (scores > 1).any() or total > 1 + slack:
            raise InputError(
                f"The scores {given} are not probabilities. Convert them to shares from 0 to 1 that sum to "
                'at most 1, or learn from them with kind = "table".'
            )
        if None in columns and sum(name.lower().startswith(PREFIX) for name in summary) > 2:
            raise InputError(
                f"Of the scores {listing(summary)} only one is named after a class ({listing(self.names_)}). "
                "Name a column after each."
            )
        return np.where(gaps, max(1 - total, 0) / max(gaps.sum(), 1), scores)

    def _priors(self) -> np.ndarray:
        if self.priors is None:
            return np.ones(len(self.names_))
        keys = [named(name, self.priors) for name in self.names_]
        if None in keys:
            raise InputError(f"priors must name each of {listing(self.names_)}, not {listing(self.priors)}.")
        return np.array([self.priors[key] for key in keys if key is not None])

    def get_state(self) -> dict[str, Any]:
        return {"classes": self.names_}

    def set_state(self, state: dict[str, Any]) -> None:
        self.names_ = [str(name) for name in state["classes"]]
        self.classes_ = np.arange(len(self.names_))
