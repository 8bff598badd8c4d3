"""What scikit-learn asks of a classifier, without the time that importing scikit-learn takes."""

import inspect
from typing import Any, Self

import numpy as np

from cuefuse.errors import InputError, choices


class Classifier:
    """A base for classifiers that store their options under their own names, and supply `fit` and `predict_proba`.

    It gives them the rest of scikit-learn's interface. `cuefuse.contracts.Classifier` is all that the engine asks for.

    Attributes:
        classes_: Shape (classes,). The labels in the order of the probabilities, which `fit` must set.
    """

    classes_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return probabilities of shape (rows, classes) for `X`, in the order of `classes_`. A subclass gives this."""
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class for each row of `X`, with shape (rows,)."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, from 0 to 1.

        Args:
            X: The rows, as `predict_proba` takes them.
            y: Shape (rows,). The true classes.
            sample_weight: Shape (rows,). How much each row counts. By default all count alike.
        """
        return float(np.average(self.predict(X) == np.asarray(y), weights=sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's options by name. `deep` is ignored, since no option is taken for an estimator."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **options: Any) -> Self:
        """Change some of the constructor's `options`, and return the classifier. An unknown one is an `InputError`."""
        known = self.get_params()
        for name, value in options.items():
            if name not in known:
                raise InputError(f"{type(self).__name__} has no option '{name}'. {choices(name, known)}")
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({options})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())
