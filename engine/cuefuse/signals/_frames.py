"""Cutting and joining for the signals that hold arrays with a row for each frame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from cuefuse.signals.timed import between


class Frames:
    """A base for dataclasses. `per_frame` names the fields, `times` among them, whose first axis is the frames."""

    per_frame: ClassVar[tuple[str, ...]]
    times: np.ndarray

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name) for name in self.per_frame if getattr(self, name) is not None}

    def _with(self: Any, arrays: dict[str, np.ndarray]) -> Any:
        return replace(self, **arrays)

    def cut(self, start: float, stop: float) -> Self:
        """Return the frames with `start <= time < stop`, in seconds. They keep their times."""
        kept = between(self.times, start, stop)
        return self._with({name: array[kept] for name, array in self._arrays().items()})

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Return `parts`, which come from one source, as one signal. They keep their times."""
        first = parts[0]
        return first._with({name: np.concatenate([getattr(part, name) for part in parts]) for name in first._arrays()})
