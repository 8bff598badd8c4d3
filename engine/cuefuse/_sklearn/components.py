"""A lane's classifier or the rule, given by name as in a config, or as an object as in scikit-learn."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from cuefuse._registry.registry import Component, Registry
from cuefuse._registry.spec import Spec
from cuefuse._study.lanes import choose
from cuefuse.errors import InputError
from cuefuse.evidence import to_probabilities


@dataclass(frozen=True, eq=False)
class Prototype(Spec):
    """Builds by cloning an estimator. Each `random_state` in it that is None gets the fit's seed."""

    estimator: Any

    def build(self, seed: int | None = None) -> Any:
        """Return an unfitted copy of the estimator that gives probabilities, seeded by `seed`."""
        estimator = clone(self.estimator)
        unset = (name for name, value in estimator.get_params().items() if value is None)
        estimator.set_params(**{name: seed for name in unset if name.split("__")[-1] == "random_state"})
        return estimator if hasattr(estimator, "predict_proba") else Margins(estimator)


class Margins:
    """Gives an estimator the softmax of its margins as probabilities. Calibration finds their scale."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        # The estimator's own `fit`, so that it is offered the arguments that it names.
        self.fit = estimator.fit

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return probabilities of shape (rows, classes) for `X`."""
        margins = self.estimator.decision_function(X)
        return to_probabilities(np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins)


def resolve(registry: Registry, kind: str, choice: Any) -> Spec:
    """Turn the user's choice into the component with its options.

    Args:
        registry: Where names are looked up.
        kind: "classifier" or "fuser".
        choice: A name, a dict of `name` and options, or for a classifier a scikit-learn estimator.
    """
    choice = {"name": choice} if isinstance(choice, str) else choice
    if isinstance(choice, Mapping) and isinstance(choice.get("name"), str):
        return choose(registry, kind, choice, Path.cwd())
    if kind != "classifier":
        raise InputError(f"rule must be a name, or a dict with a name and options, not {choice!r}.")
    if not (is_estimator(choice) and (hasattr(choice, "predict_proba") or hasattr(choice, "decision_function"))):
        raise InputError(
            'A classifier is a name, a dict such as {"name": ..., "C": 10}, or an estimator with predict_proba '
            f"or decision_function, not {choice!r}. To give each lane its own, use `classifiers`."
        )
    cls = type(choice)
    component = Component(kind, cls.__name__, cls, cls.__module__.partition(".")[0], "", installed=False)
    return Prototype(component, cls, {}, clone(choice))


def is_estimator(choice: Any) -> bool:
    """Whether `choice` is an instance that scikit-learn can clone."""
    return hasattr(choice, "get_params") and not isinstance(choice, type)


def with_option(choice: Any, option: str, value: Any) -> Any:
    """A copy of a choice with one option changed, as several lanes may share the original."""
    if is_estimator(choice):
        return clone(choice).set_params(**{option: value})
    return {**({"name": choice} if isinstance(choice, str) else choice), option: value}


@dataclass(frozen=True)
class ModuleByName:
    """Stands for a module in a pickle, and unpickles as that module."""

    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return import_module, (self.name,)
