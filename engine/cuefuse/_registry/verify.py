"""Checking the probabilities that classifiers and fusers return."""

from typing import Any

import numpy as np

from cuefuse._registry.spec import Spec
from cuefuse.errors import PluginError

# Allows for single precision.
SUM_TOLERANCE = 1e-3


def checked_probabilities(spec: Spec, given: Any, shape: tuple[int, int]) -> np.ndarray:
    """Check what a component's `predict_proba` returned, or raise a `PluginError` that names the component.

    Args:
        shape: The (rows, classes) that it should have.

    Returns:
        The probabilities as float64. Each row sums to one, within `SUM_TOLERANCE`.
    """
    probabilities = np.asarray(given, dtype=np.float64)
    if probabilities.shape != shape:
        raise PluginError(f"The {spec.component} gave probabilities of shape {probabilities.shape}, not {shape}.")
    if not ((probabilities >= 0).all() and (np.abs(probabilities.sum(axis=1) - 1) <= SUM_TOLERANCE).all()):
        raise PluginError(f"The {spec.component} gave probabilities that are negative, NaN or do not sum to one.")
    return probabilities
