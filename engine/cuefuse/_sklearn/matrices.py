"""From what a scikit-learn user gives as `X` to each lane's data."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.utils import check_array

from cuefuse._extraction.lane_data import Counts, LaneData
from cuefuse.errors import InputError, choices, listing
from cuefuse.features import Features

# What the `table` modality calls its extractor, and so the key of `Features.parts`.
PART = "columns"


def by_lane(X: Any) -> Mapping[Any, Any] | None:
    """The matrices of a dict or list of them, by lane; None where `X` is a single matrix."""
    if isinstance(X, list | tuple) and any(getattr(part, "ndim", None) == 2 for part in X):
        return {str(number): part for number, part in enumerate(X)}
    # One of SciPy's sparse formats is a dict.
    return X if isinstance(X, Mapping) and not issparse(X) else None


def as_table(X: Any) -> pd.DataFrame:
    """Return `X` as a DataFrame. If it is one, it is not checked, since unused columns may hold anything."""
    if isinstance(X, pd.DataFrame):
        return X
    return pd.DataFrame(check_array(X, ensure_all_finite=False, input_name="X"), copy=False)


def columns_at(table: pd.DataFrame, places: np.ndarray) -> pd.DataFrame:
    """Return the columns of `table` at the positions `places`, without a copy where they lie side by side."""
    adjacent = len(places) and (np.diff(places) == 1).all()
    return table.iloc[:, slice(places[0], places[-1] + 1) if adjacent else places]


def positions(table: pd.DataFrame, columns: Any, where: str) -> np.ndarray:
    """Find the positions of some columns.

    Args:
        table: All of `X`.
        columns: Names, positions, a slice of either, a mask, or a function of the table that gives one of these.
        where: The option that `columns` came from, for messages.
    """
    columns = columns(table) if callable(columns) else columns
    places = pd.Series(np.arange(table.shape[1]), table.columns)
    keys = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns).tolist()
    names = [key for key in keys if isinstance(key, str)]
    if unknown := [name for name in names if name not in table.columns]:
        known = [name for name in table.columns if isinstance(name, str)]
        remedy = choices(unknown[0], known) if known else "Names need a DataFrame."
        raise InputError(f"{where}: X has no column {listing(map(repr, unknown))}. {remedy}")
    try:
        found = (places.loc if names else places.iloc)[columns if isinstance(columns, slice) else keys].to_numpy()
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"{where} does not fit the {len(places)} columns of X: {error}.") from None
    if not len(found):
        raise InputError(f"{where} picks none of the {len(places)} columns of X.")
    return found


def _numbers(lane: str, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Rows × columns with each row in one piece, and the numbers of the rows that are not all NaN."""
    matrix = table.to_numpy()
    # scikit-learn's check looks at each column's type in turn, which takes longer than a prediction.
    if matrix.size and matrix.dtype.kind in "fiub" and np.isfinite(matrix).all():
        in_order = matrix.strides[1] == matrix.itemsize
        return np.asarray(matrix, np.float64, order="K" if in_order else "C"), np.arange(len(matrix))
    try:
        given = matrix if matrix.dtype.kind == "f" else table
        matrix = check_array(given, dtype=np.float64, order="C", ensure_all_finite="allow-nan", input_name="X")
    except ValueError as error:
        text = [name for name, kind in table.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
        cause = f"{listing(text)} must be numbers, or be left out of `modalities`." if text else error
        raise InputError(f"In the lane '{lane}': {cause}") from None
    return matrix, np.flatnonzero(~np.isnan(matrix).all(axis=1))


def lane_data(lane: str, table: pd.DataFrame, columns: Sequence[Any], items: bool) -> LaneData:
    """Turn one lane's columns into what its classifier learns from.

    Args:
        lane: The lane's name, for messages.
        table: Shape (rows, columns). A row of NaN is a recording without the lane.
        columns: The names of the features.
        items: Whether each row is also given as `Features`.
    """
    matrix, owner = _numbers(lane, table)
    names = tuple(map(str, columns))
    matrix = matrix[owner] if len(owner) < len(matrix) else matrix
    rows = (Features.combine({PART: Features(dict(zip(names, row, strict=True)))}) for row in matrix)
    return LaneData(len(table), {PART: (names, ())}, owner, matrix, Counts.of([]), list(rows) if items else None, {})
