"""The part of a signal that one recording uses: its rows, its span, its segments and its windows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cuefuse._registry.abilities import can_join
from cuefuse._study.forms import SignalForm
from cuefuse.errors import InputError, NoSignal
from cuefuse.signals.timed import duration, extent

# Seconds by which a span may overhang its file: annotations are rounded, and tracks end a few frames apart.
OVERHANG = 0.5
# A window with less than this share of its length filled is dropped, unless none is fuller.
WINDOW_FILL = 0.5


@dataclass(frozen=True)
class Excerpt:
    """All times are seconds on the file's own clock. Window number 0 begins at `origin`.

    The signal is brought to `form`, where there is one.
    """

    id: str | None = None
    start: float = -math.inf
    stop: float = math.inf
    segments: tuple[tuple[float, float], ...] | None = None
    window: float | None = None
    origin: float = 0.0
    form: SignalForm | None = None

    @property
    def spanned(self) -> bool:
        return math.isfinite(self.start) or math.isfinite(self.stop)

    def overhang(self, length: float | None) -> str | None:
        """Why the span does not fit a file of `length` seconds (None where unknown), if it does not."""
        if self.stop <= 0 or -math.inf < self.start < -OVERHANG:
            return "the span starts before the file does"
        if length is not None and self.start >= length:
            return f"the span starts {self.start:g} s into a file that ends at {length:.2f} s"
        if length is not None and length + OVERHANG < self.stop < math.inf:
            return f"the span stops {self.stop:g} s into a file that ends at {length:.2f} s"
        return None

    def span(self, signal: Any) -> Any:
        """The part of a timed signal that lies within the span."""
        if not self.spanned:
            return signal
        if extent(part := signal.cut(self.start, self.stop)) == (0, 0) and not len(part.times):
            raise NoSignal("there is nothing within the span")
        return part

    def segments_within(self, begins: float, ends: float) -> list[tuple[float, float]]:
        inside = [(start, stop) for start, stop in self.segments or () if start < ends and stop > begins]
        if not inside:
            raise NoSignal("none of the subject's segments lies within the recording")
        return inside

    def windows(self, signal: Any) -> Iterator[tuple[int, Any]]:
        """The numbered windows of a timed span, holding only what lies in the segments."""
        begins, ends = extent(signal) or (0.0, 0.0)
        if self.segments is not None:
            parts = [signal.cut(start, stop) for start, stop in self.segments_within(begins, ends)]
            if len(parts) > 1 and not can_join(signal):
                raise InputError(f"A {type(signal).__name__} cannot be joined, so it cannot take `segments`.")
            signal = type(signal).join(parts) if len(parts) > 1 else parts[0]
        found = False
        if self.window is not None:
            first, last = ((time - self.origin) / self.window for time in (begins, ends))
            for number in range(math.floor(first), math.ceil(last)):
                start = self.origin + number * self.window
                piece = signal.cut(start, start + self.window)
                if duration(piece) >= WINDOW_FILL * self.window:
                    found = True
                    yield number, piece
        if not found:
            yield 0, signal
