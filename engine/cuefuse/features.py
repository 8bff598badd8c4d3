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
        frames: Time steps × columns, or None. May be given as a matrix, a DataFrame or `{name: values}`.
        columns: The names of the columns of `frames`; a plain matrix has "0", "1", ...
        times: Seconds of each time step on the signal's clock, or None where the signal has no clock.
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
        matrix = matrix if matrix.dtype == np.float32 else matrix.astype(np.float64, copy=False)
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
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
        """One lane's features. Its `frames` joins the parts' series where they share their time steps."""
        refuse_clashes({key: (*part.summary, *part.counts) for key, part in parts.items()})
        whole = cls()
        whole.parts = dict(parts)
        for part in parts.values():
            whole.summary |= part.summary
            whole.counts |= part.counts
        series = [(part, frames) for part in parts.values() if (frames := part.frames) is not None]
        if series:
            first, frames = series[0]
            if all(len(f) == len(frames) and np.all(p.times == first.times) for p, f in series[1:]):
                whole.frames = frames if len(series) == 1 else np.hstack([f for _, f in series])
                whole.columns = tuple(name for part, _ in series for name in part.columns)
                whole.times = first.times
        return whole

    def __repr__(self) -> str:
        shape = None if self.frames is None else self.frames.shape
        return f"Features(summary: {len(self.summary)}, counts: {len(self.counts)}, frames: {shape})"


def refuse_clashes(names: Mapping[str, Sequence[str]]) -> None:
    """Raise if the extractors of a lane, given with the names of their features, share one."""
    counts = Counter(name for own in names.values() for name in own)
    if clashes := [name for name, count in counts.items() if count > 1]:
        raise InputError(
            f"The extractors {listing(names)} give features of the same name ({listing(clashes, 5)}). "
            "Put them in separate lanes."
        )


def _numbers(named: Mapping[str, float] | None) -> dict[str, float]:
    if named is None:
        return {}
    numbers = {str(name): float(value) for name, value in named.items()}
    if any(map(math.isinf, numbers.values())):
        return {name: math.nan if math.isinf(value) else value for name, value in numbers.items()}
    return numbers


def run_means(values: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """Runs × columns: the mean of the rows from each of `firsts` up to the next, ignoring NaN."""
    seen = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return np.add.reduceat(np.where(seen, values, 0), firsts, dtype=float) / np.add.reduceat(
            seen, firsts, dtype=int
        )


def pool(frames: np.ndarray, columns: Sequence[str], parts: int = 1) -> dict[str, float]:
    """Mean and standard deviation of each column of time steps × columns, ignoring NaN.

    The names are `<column>_mean` and `<column>_std`. With several `parts`, each equal share of the time steps
    is pooled by itself, and the names end in `_1`, `_2`, ...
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
