"""Fusion rules that learn nothing. `P` is recordings × lanes × classes, NaN where a lane is absent."""

import numpy as np


class Mean:
    """The mean of the present lanes' probabilities."""

    def predict_proba(self, P: np.ndarray) -> np.ndarray:
        return np.nanmean(P, axis=1)
