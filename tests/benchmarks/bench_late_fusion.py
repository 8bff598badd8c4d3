"""`LateFusionClassifier` beside scikit-learn's `StackingClassifier` on the same grouped folds. Synthetic data."""

from functools import partial

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from cuefuse import LateFusionClassifier
from measuring import fastest, show

# Rows, columns per lane, and rows per person.
SIZES = ((200, 20, 5), (5_000, 100, 10), (50_000, 100, 10), (50_000, 100, 1))
# How far apart the classes are in each lane, in deviations.
SEPARATIONS = (1.5, 1.0, 0.0)


def synthetic(rows, width, each, seed):
    random = np.random.default_rng(seed)
    y, groups = random.integers(2, size=rows), np.arange(rows) // each
    X = random.normal(0, 0.8, (rows, 3 * width)) + random.normal(0, 0.6, (groups[-1] + 1, 3 * width))[groups]
    return X + np.outer(y, np.repeat(SEPARATIONS, width)) / np.sqrt(width), y, groups


def ours(lanes, X, y, groups):
    return LateFusionClassifier(lanes).fit(X, y, groups)


def stacking(lanes, X, y, groups):
    parts = [
        (name, make_pipeline(make_column_transformer((StandardScaler(), columns)), LogisticRegression()))
        for name, columns in lanes.items()
    ]
    return StackingClassifier(parts, cv=list(GroupKFold(5).split(X, y, groups))).fit(X, y)


def main():
    for rows, width, each in SIZES:
        lanes = {name: slice(number * width, (number + 1) * width) for number, name in enumerate("abc")}
        study, (X, y, _) = synthetic(rows, width, each, 0), synthetic(5_000, width, 1, 1)
        for name, fit in (("LateFusionClassifier", ours), ("StackingClassifier", stacking)):
            model, seconds = fit(lanes, *study), fastest(partial(fit, lanes, *study), 2)
            one, many = (1e3 * fastest(partial(model.predict_proba, part), 5) for part in (X[:1], X))
            show(
                f"{name}: {rows:,} rows of {rows // each:,} people, 3 × {width}",
                f"fit {seconds:.3f} s; predict 1 row {one:.2f} ms, 5,000 rows {many:.1f} ms; "
                f"log-loss on new people {log_loss(y, model.predict_proba(X)):.3f}",
            )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
