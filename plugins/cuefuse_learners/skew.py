"""Yeo and Johnson's power transform, chosen per column so that each class looks as Gaussian as it can.

Columns are standardised, with zero for a gap.
"""

import numpy as np

# One leaves a column as it is. Zero and two, whose limits are logarithms, are approached closely enough.
POWERS = np.array([1, -0.5, 1e-6, 0.5, 1.5, 2 - 1e-6, 2.5])
# The log-likelihood that another power must gain over one.
PRICE = 2.0
# The least share of a column's variance taken to lie within classes; with one row in each there is none.
MIN_VARIANCE = 0.01


def _powered(Z: np.ndarray, powers: np.ndarray | float) -> np.ndarray:
    exponents = np.where(Z >= 0, powers, 2 - powers)
    return np.sign(Z) * np.expm1(exponents * np.log1p(np.abs(Z))) / exponents


def fit_skew(Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
    """Choose each column's power by the likelihood of Gaussian classes that share a variance.

    Args:
        Z: Shape (rows, columns).
        y: Shape (rows,). The classes 0, 1, ...
        weights: Shape (rows,).

    Returns:
        The arguments of `unskewed`: `powers`, `centre` and `scale`, each of shape (columns,).
    """
    shares = weights / weights.sum()
    members = np.eye(y.max() + 1)[y].T * shares
    jacobian = shares @ (np.sign(Z) * np.log1p(np.abs(Z)))
    fits = []
    for power in POWERS:
        T = _powered(Z, power)
        means = members @ T
        squares = shares @ np.square(T)
        within = squares - (np.square(means) / members.sum(axis=1, keepdims=True)).sum(axis=0)
        variance = within + MIN_VARIANCE * (squares - np.square(means.sum(axis=0)))
        fits.append(weights.sum() * ((power - 1) * jacobian - np.log(variance) / 2) - PRICE * (power != 1))
    powers = POWERS[np.argmax(fits, axis=0)]
    T = _powered(Z, powers)
    measured = shares @ (Z != 0)
    centre = shares @ T / measured
    return {"powers": powers, "centre": centre, "scale": np.sqrt(shares @ np.square(T) / measured - np.square(centre))}


def unskewed(Z: np.ndarray, powers: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Transform `Z`, shape (rows, columns), as `fit_skew` chose, and standardise it anew. Gaps stay at zero."""
    return np.where(Z == 0, 0, (_powered(Z, powers) - centre) / scale)
