"""What an extractor measures in one recording, or in one window of it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from cuefuse.errors import InputError, listing


class Features:
    """Named numbers, a timed series, or both. NaN is an unmeasured value.

    Attributes:
        summary: Named numbers. An extractor gives the same names for every recording.
        counts: Named numbers from an open set, such as words. A name that is left out is zero, and the
            vocabulary is learnt inside each fold.
        frames: Shape (steps, columns), or None. May be given as a matrix, a DataFrame or `{name: values}`. If there
            is no summary, the engine adds each column's mean and deviation.
        columns: The names of the columns of `frames`; a plain matrix has "0", "1", ...
        times: Shape (steps,). Seconds of each step on the signal's clock, or None where the signal has no clock.
        setup: Where the recording decides how some features are measured: for each glob of their names, the way,
            as in `{"movement_*": "from the neck"}`. A lane compares only those that were measured its usual way.
        parts: In a lane's features, what each of its extractors gave, by the extractor's name.
    """

    setup: Mapping[str, str] = MappingProxyType({})

    def __init__(
        self,
        summary: Mapping[str, float] | None = None,
        frames: Any = None,
        *,
        times: Any = None,
        columns: Sequence[str] | None = None,
        counts: Mapping[str, float] | None = None,
        setup: Mapping[str, str] | None = None,
    ) -> None:
        if setup:
            self.setup = {str(glob): str(way) for glob, way in setup.items()}
        self.summary = _numbers(summary)
        self.counts = _numbers(counts)
        self.frames: np.ndarray | None = None
        self.columns: tuple[str, ...] = ()
        self.times: np.ndarray | None = None
        self.parts: dict[str, Features] = {}
        if frames is not None:
            self._set_series(frames, columns, times)

    def _set_series(self, frames: Any, columns: Sequence[str] | None, times: Any) -> None:
        if hasattr(frames, "keys"):
            columns = list(frames)
            frames = np.column_stack([frames[name] for name in columns])
        matrix = np.asarray(frames)
        if matrix.dtype != np.float32:
            matrix = matrix.astype(np.float64, copy=False)
        if matrix.ndim == 1:
            matrix = matrix[:, None]
        if matrix.ndim != 2:
            raise InputError(f"frames must be time steps × columns, not of shape {matrix.shape}.")
        self.frames = np.where(np.isinf(matrix), np.nan, matrix) if np.isinf(matrix).any() else matrix
        self.columns = tuple(map(str, range(matrix.shape[1]) if columns is None else columns))
        self.times = None if times is None else np.asarray(times, dtype=np.float64)
        if len(self.columns) != matrix.shape[1]:
            raise InputError(f"frames has {matrix.shape[1]} columns but {len(self.columns)} names.")
        if repeated := [name for name, count in Counter(self.columns).items() if count > 1]:
            raise InputError(f"frames has several columns named {listing(repeated)}.")
        if self.times is not None and self.times.shape != (len(matrix),):
            raise InputError(f"frames has {len(matrix)} time steps but times has shape {self.times.shape}.")

    @classmethod
    def combine(cls, parts: Mapping[str, "Features"]) -> Self:
        """Put together what the extractors of one lane gave.

        Args:
            parts: Each extractor's features, by its name. No two may have a summary or count of the same name.

        Returns:
            All their summaries and counts. Its `frames` has their series side by side if those share their time steps.
        """
        refuse_clashes({key: (*part.summary, *part.counts) for key, part in parts.items()})
        whole = cls()
        whole.parts = dict(parts)
        for part in parts.values():
            whole.summary |= part.summary
            whole.counts |= part.counts
        with_series, matrices = [], []
        for part in parts.values():
            frames = part.frames  # Taken once, since in a large study each use reads a file.
            if frames is not None:
                with_series.append(part)
                matrices.append(frames)
        if len({len(matrix) for matrix in matrices}) == 1:
            times = with_series[0].times
            if all(np.all(part.times == times) for part in with_series[1:]):
                whole.frames = matrices[0] if len(matrices) == 1 else np.hstack(matrices)
                whole.columns = tuple(name for part in with_series for name in part.columns)
                whole.times = times
        return whole

    def __repr__(self) -> str:
        shape = None if self.frames is None else self.frames.shape
        return f"Features(summary: {len(self.summary)}, counts: {len(self.counts)}, frames: {shape})"


def refuse_clashes(names: Mapping[str, Sequence[str]]) -> None:
    """Raise `InputError` if two extractors of a lane give features of the same name.

    Args:
        names: By extractor, the names of its features.
    """
    counts = Counter(name for own in names.values() for name in own)
    if clashes := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"The extractors {listing(names)} give features of the same name ({listing(clashes, 5)}). "
            "Put them in separate lanes."
        )


def _numbers(named: Mapping[str, float] | None) -> dict[str, float]:
    """The same as plain floats, with NaN for infinity."""
    if named is None:
        return {}
    numbers = {str(name): float(value) for name, value in named.items()}
    if any(map(math.isinf, numbers.values())):
        return {name: math.nan if math.isinf(value) else value for name, value in numbers.items()}
    return numbers


def run_means(values: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Average each run of consecutive rows, ignoring NaN.

    Args:
        values: Shape (rows, columns).
        firsts: Shape (runs,). The ascending numbers of the rows at which the runs begin. Each lasts until the next.

    Returns:
        Shape (runs, columns), NaN where a run has no value in a column.
    """
    seen = ~np.isnan(values)
    sums = np.add.reduceat(np.where(seen, values, 0), firsts, dtype=float)
    counts = np.add.reduceat(seen, firsts, dtype=int)
    with np.errstate(invalid="ignore"):
        return sums / counts


def pool(frames: np.ndarray, columns: Sequence[str], parts: int = 1) -> dict[str, float]:
    """Summarise a series by the mean and standard deviation of each column, ignoring NaN.

    Args:
        frames: Shape (steps, columns).
        columns: The names of its columns.
        parts: Into how many equal shares of its steps the series is divided. Each is summarised by itself.

    Returns:
        The values of `<column>_mean` and `<column>_std`. With several parts, the names end in `_1`, `_2`, ...
    """
    summary = {}
    for number, share in enumerate(np.array_split(frames, parts), start=1):
        seen = ~np.isnan(share)
        with np.errstate(invalid="ignore"):
            mean = share.sum(axis=0, where=seen, dtype=np.float64) / seen.sum(axis=0)
            squares = np.square(share - mean.astype(share.dtype))
            deviation = np.sqrt(squares.sum(axis=0, where=seen, dtype=np.float64) / seen.sum(axis=0))
        ending = f"_{number}" if parts > 1 else ""
        for name, centre, spread in zip(columns, mean.tolist(), deviation.tolist(), strict=True):
            summary[f"{name}_mean{ending}"] = centre
            summary[f"{name}_std{ending}"] = spread
    return summary
