"""The signal. `times` and `cut` give it spans and windows; `join` gives it segments and streaming."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cuefuse.contracts import SupportsCut, SupportsJoin
from cuefuse.signals.timed import between, checked_times


@dataclass
class SkinConductance(SupportsCut, SupportsJoin):
    """Conductance in `microsiemens` at each of `times`, in seconds."""

    microsiemens: np.ndarray
    times: np.ndarray

    def __post_init__(self) -> None:
        self.microsiemens = np.asarray(self.microsiemens, dtype=np.float64)
        self.times = checked_times(self.times, len(self.microsiemens))

    def cut(self, start: float, stop: float) -> Self:
        kept = between(self.times, start, stop)
        return type(self)(self.microsiemens[kept], self.times[kept])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([p.microsiemens for p in parts]), np.concatenate([p.times for p in parts]))
