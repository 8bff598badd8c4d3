"""Another system's probabilities as a lane's evidence."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from cuefuse.errors import InputError, listing
from cuefuse.estimator import Classifier
from cuefuse.features import Features
from cuefuse_tables.roles import named
from cuefuse_tables.scores import PREFIX

# Probabilities rounded to two decimals may each be this far off.
ROUNDING = 0.005


class Passthrough(Classifier):
    """Another system's probabilities as they are.

    Args:
        priors: How common each class was where that system was trained. These are divided out.
    """

    takes_features = absolute = True

    def __init__(self, priors: Mapping[str, Annotated[float, Field(gt=0)]] | None = None) -> None:
        self.priors = priors

    def fit(self, X: Sequence[Features], y: Any, class_names: Sequence[str], sample_weight: Any = None) -> Self:
        """Check that the scores are probabilities of these classes. Nothing is learnt.

        Args:
            X: Each recording's scores, as its summary.
            y: Unused.
            class_names: The classes, after which the columns are named.
            sample_weight: Unused. Taking it tells the engine that no training proportions need dividing out.
        """
        self.set_state({"classes": list(class_names)})
        self.predict_proba(X)
        return self

    def predict_proba(self, X: Sequence[Features]) -> np.ndarray:
        """Give the scores with the priors divided out, shape (recordings, classes). Each row sums to 1."""
        scores = self._scores([features.summary for features in X]) / self._priors()
        # A fold may lack the one class that a recording's scores allow, which says nothing of the rest.
        scores[scores.sum(axis=1) == 0] = 1
        return scores / scores.sum(axis=1, keepdims=True)

    def _scores(self, summaries: Sequence[dict[str, float]]) -> np.ndarray:
        """Recordings × classes. Every recording of a lane has the same names."""
        columns = self._columns(list(summaries[0]))
        scores = np.array([[summary[column] if column else np.nan for column in columns] for summary in summaries])
        gaps = np.isnan(scores)
        total = np.nansum(scores, axis=1, keepdims=True)
        wrong = ((scores < 0) | (scores > 1) | (total > 1 + ROUNDING * len(columns) + 1e-9)).any(axis=1)
        if wrong.any():
            given = listing(f"{column} = {summaries[wrong.argmax()][column]:g}" for column in columns if column)
            raise InputError(
                f"The scores {given} are not probabilities. Convert them to shares from 0 to 1 that sum to "
                'at most 1, or learn from them with kind = "table".'
            )
        # The classes without a score share what is left.
        share = np.maximum(1 - total, 0) / np.maximum(gaps.sum(axis=1, keepdims=True), 1)
        return np.where(gaps, share, scores)

    def _columns(self, names: list[str]) -> list[str | None]:
        """Each class's column. One of two classes may go without."""
        columns = [named(PREFIX + name, names) or named(name, names) for name in self.names_]
        may_lack = 1 if len(columns) == 2 else 0
        if columns.count(None) > may_lack:
            lacking = [name for name, column in zip(self.names_, columns, strict=True) if column is None]
            raise InputError(
                f"The scores have no column for the class {listing(lacking)}; they have {listing(names)}. "
                f"Name the columns after the classes, as in p_{lacking[0]}."
            )
        if None in columns and sum(name.lower().startswith(PREFIX) for name in names) > 2:
            raise InputError(
                f"Of the scores {listing(names)} only one is named after a class ({listing(self.names_)}). "
                "Name a column after each."
            )
        return columns

    def _priors(self) -> np.ndarray:
        if self.priors is None:
            return np.ones(len(self.names_))
        keys = [named(name, self.priors) for name in self.names_]
        if None in keys:
            raise InputError(f"priors must name each of {listing(self.names_)}, not {listing(self.priors)}.")
        return np.array([self.priors[key] for key in keys if key is not None])

    def get_state(self) -> dict[str, Any]:
        """Give the names of the classes, for the model file."""
        return {"classes": self.names_}

    def set_state(self, state: dict[str, Any]) -> None:
        """Restore what `get_state` gave."""
        self.names_ = [str(name) for name in state["classes"]]
        self.classes_ = np.arange(len(self.names_))
