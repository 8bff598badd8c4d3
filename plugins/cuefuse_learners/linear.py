"""Linear classifiers. They are saved as arrays, and so outlive any version of scikit-learn."""

from contextlib import nullcontext
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.linalg import cholesky, solve, solve_triangular
from scipy.optimize import minimize
from scipy.sparse import issparse
from scipy.special import softmax

from cuefuse_learners.base import ROUNDING, StandardisedClassifier
from cuefuse_learners.citations import SHRINKAGE
from cuefuse_learners.penalty import choose_c
from cuefuse_learners.skew import MIN_VARIANCE, fit_skew, unskewed

# Far more steps than a standardised, penalised problem takes.
MAX_STEPS = 1000
# The largest gradient of the mean loss at which to stop: a tenth of scikit-learn's default.
TOLERANCE = 1e-5
# Working on the rows' products pays from this many columns per row, and up to this many rows. Found by timing.
WIDE = 2
MAX_PRODUCTS = 2000
# With this many rows of each class to a column, the penalty hardly matters, and scikit-learn's default is kept.
AMPLE_ROWS = 100
# Centred rows are dependent. This share of the trace, some thousand roundings, keeps their products positive definite.
JITTER = 1e-13
# The least shrinkage, which keeps the covariance invertible.
MIN_SHRINKAGE = 1e-4


class _Linear(StandardisedClassifier):
    # A gap at the mean adds nothing to any class's score.
    skips_gaps = True
    _alone = nullcontext()

    def _probabilities(self, Z: np.ndarray) -> np.ndarray:
        # NumPy sums along a short last axis slowly, so the classes come first.
        return softmax(self.learnt_["slopes"].T @ Z.T + self.learnt_["intercepts"][:, None], axis=0).T


class Logistic(_Linear):
    """Logistic regression with an L2 penalty. A gap gets no weight.

    Without `C`, each fit chooses its own in five folds that keep the training subjects whole. Ridge regression stands
    in for the logistic fit, and is solved for 22 penalties at once. These are averaged by how well they do and by a
    prior. With too few subjects to hold any out, `C` is 3 × (classes - 1) over the summed variance of the columns.
    With 100 rows of each class to a dense column, it is 1.

    Args:
        C: The inverse strength of the penalty, as in scikit-learn.
    """

    takes_sparse = True

    def __init__(self, C: Annotated[float, Field(gt=0)] | None = None) -> None:
        self.C = C

    @property
    def coef_(self) -> np.ndarray:
        """Shape (classes, columns). What a unit of each column, as it is given, adds to each class's score."""
        slopes = np.zeros((self.n_features_in_, len(self.classes_)))
        if self.learnt_:
            slopes[self.columns_] = self.learnt_["slopes"] / self.deviation_[:, None]
        return slopes.T

    def _learn_by_group(self, Z: Any, y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
        rows, columns = Z.shape
        shares = weights / weights.sum()
        wide = not issparse(Z) and columns >= WIDE * rows and rows <= MAX_PRODUCTS
        products = Z @ Z.T if wide else None
        C = self.C or _chosen_c(Z, products, y, weights, groups)
        penalty = 1 / (C * weights.sum())
        if products is None:
            return _regression(Z, y, shares, penalty) | {"C": C}
        # Penalised slopes lie in the span of the rows, so a square root of the rows' products stands in for them.
        products.flat[:: rows + 1] += JITTER * np.trace(products)
        root = cholesky(products, lower=True)
        learnt = _regression(root, y, shares, penalty)
        return learnt | {"slopes": Z.T @ solve_triangular(root, learnt["slopes"], trans="T", lower=True), "C": C}


def _chosen_c(Z: Any, products: np.ndarray | None, y: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> float:
    """`Z` is standardised unless it is sparse. `products` is `Z @ Z.T`, where that is the quicker to multiply by."""
    if issparse(Z):
        shares = weights / weights.sum()
        mean_square = np.sum(shares @ Z.power(2))
        variance = mean_square - np.sum(np.square(shares @ Z))
        if variance <= ROUNDING * mean_square:  # All rows are alike, so no penalty is better than another.
            return 1.0
        transposed = Z.T
        return choose_c(lambda vectors: (Z @ (transposed @ vectors.T)).T, variance, y, weights, groups)
    columns = Z.shape[1]
    if np.bincount(y, weights).min() >= AMPLE_ROWS * columns * weights.max():
        return 1.0
    if products is None:
        return choose_c(lambda vectors: vectors @ Z @ Z.T, columns, y, weights, groups)
    return choose_c(lambda vectors: vectors @ products, columns, y, weights, groups)


def _regression(Z: Any, y: np.ndarray, shares: np.ndarray, penalty: float) -> dict[str, Any]:
    """Minimise scikit-learn's objective by its solver, L-BFGS.

    `LogisticRegression` gives the same result, but takes twice as long on fits this small, of which an evaluation
    makes up to thousands.

    Args:
        Z: Shape (rows, columns), dense or sparse.
        y: Shape (rows,). The classes 0, 1, ...
        shares: Shape (rows,). The rows' weights, which sum to one.
        penalty: The loss gains half of this times the sum of the squared slopes.

    Returns:
        `slopes`, shape (columns, classes), and `intercepts`, shape (classes,).
    """
    binary = y.max() == 1
    # Two classes share one score, that of the second. Classes × rows keeps each sum over classes contiguous.
    scored = np.array([1]) if binary else np.arange(y.max() + 1)
    size = len(scored)
    targets = (y == scored[:, None]) * shares
    # SciPy would transpose a sparse matrix anew for each product that has it on the right.
    sparse, transposed = issparse(Z), Z.T

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = flat[:-size].reshape(size, -1)
        intercepts = flat[-size:]
        scores = (Z @ slopes.T).T if sparse else slopes @ transposed
        scores += intercepts[:, None]
        # The highest score is taken out, so that nothing overflows. The first of two classes scores zero.
        top = np.maximum(scores[0], 0) if binary else scores.max(axis=0)
        odds = np.exp(scores - top)
        totals = odds[0] + np.exp(-top) if binary else odds.sum(axis=0)
        cross_entropy = shares @ (np.log(totals) + top) - np.vdot(targets, scores)
        errors = odds * (shares / totals) - targets
        pull = (transposed @ errors.T).T if sparse else errors @ Z
        gradient = np.concatenate([(pull + penalty * slopes).ravel(), errors.sum(axis=1)])
        return cross_entropy + penalty / 2 * np.vdot(slopes, slopes), gradient

    options = {"maxiter": MAX_STEPS, "gtol": TOLERANCE, "ftol": 0}
    start = np.zeros((Z.shape[1] + 1) * size)
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    slopes = np.ascontiguousarray(best[:-size].reshape(size, -1).T)
    intercepts = best[-size:]
    if binary:
        halves = np.array([-0.5, 0.5])
        return {"slopes": slopes * halves, "intercepts": intercepts * halves}
    return {"slopes": slopes, "intercepts": intercepts.copy()}


class LDA(_Linear):
    """Linear discriminant analysis, with its covariance shrunk toward the diagonal. A gap gets no weight.

    Args:
        shrinkage: From 0 for the full covariance to 1 for its diagonal. By default, Ledoit and Wolf's estimate.
        unskew: Whether a column that is skewed within classes first gets a Yeo-Johnson transform, since the method
            takes each class to be Gaussian.
    """

    citations = SHRINKAGE

    def __init__(self, shrinkage: Annotated[float, Field(ge=0, le=1)] | None = None, unskew: bool = True) -> None:
        self.shrinkage = shrinkage
        self.unskew = unskew

    def _probabilities(self, Z: np.ndarray) -> np.ndarray:
        return super()._probabilities(unskewed(Z, **self.learnt_["skew"]) if self.unskew else Z)

    def _learn(self, Z: np.ndarray, y: np.ndarray, weights: np.ndarray) -> dict[str, Any]:
        skew = fit_skew(Z, y, weights) if self.unskew else {}
        if skew:
            Z = unskewed(Z, **skew)
        shares = weights / weights.sum()
        means = (np.eye(len(self.classes_))[y] * shares[:, None]).T @ Z / self.shares_[:, None]
        residuals = (Z - means[y]) * np.sqrt(shares)[:, None]
        # In units of each column's spread within classes, the identity is the covariance's own diagonal.
        units = np.sqrt(np.maximum(np.square(residuals).sum(axis=0), MIN_VARIANCE))
        means, residuals = means / units, residuals / units
        # With more columns than rows, the rows' products carry the same spectrum in a smaller matrix.
        wide = Z.shape[1] > len(Z)
        products = residuals @ residuals.T if wide else residuals.T @ residuals
        shrinkage = _ledoit_wolf(residuals, products, shares) if self.shrinkage is None else self.shrinkage
        shrinkage = max(shrinkage, MIN_SHRINKAGE)
        shrunk = (1 - shrinkage) * products + shrinkage * np.eye(len(products))
        if wide:  # Woodbury's identity.
            within = residuals.T @ solve(shrunk, residuals @ means.T, assume_a="pos")
            slopes = (means.T - (1 - shrinkage) * within) / shrinkage
        else:
            slopes = solve(shrunk, means.T, assume_a="pos")
        intercepts = np.log(self.shares_) - np.sum(means.T * slopes, axis=0) / 2
        return {"slopes": slopes / units[:, None], "intercepts": intercepts, "skew": skew}


def _ledoit_wolf(residuals: np.ndarray, products: np.ndarray, shares: np.ndarray) -> float:
    """After Ledoit and Wolf, "A well-conditioned estimator for large-dimensional covariance matrices".

    `residuals` is rows × columns, each row scaled by the root of its share of the weight.
    """
    size = np.vdot(products, products)
    distance = size - np.trace(products) ** 2 / residuals.shape[1]
    noise = np.sum(np.square(residuals).sum(axis=1) ** 2) - size * (shares @ shares)
    # Two rows mirror each other about their mean, and then show no noise although nothing is known.
    return float(noise / distance) if 1e-9 * size < noise < distance else 1.0
