"""Holding classifiers and fusers to their word."""

from typing import Any

import numpy as np

from cuefuse._registry.spec import Spec
from cuefuse.errors import PluginError

# Allows for single precision.
SUM_TOLERANCE = 1e-3


def checked_probabilities(spec: Spec, given: Any, shape: tuple[int, int]) -> np.ndarray:
    """What a component returned from `predict_proba`, once it is known to be probabilities of this shape."""
    probabilities = np.asarray(given, dtype=np.float64)
    if probabilities.shape != shape:
        raise PluginError(f"The {spec.component} gave probabilities of shape {probabilities.shape}, not {shape}.")
    if not ((probabilities >= 0).all() and (np.abs(probabilities.sum(axis=1) - 1) <= SUM_TOLERANCE).all()):
        raise PluginError(f"The {spec.component} gave probabilities that are negative, NaN or do not sum to one.")
    return probabilities
