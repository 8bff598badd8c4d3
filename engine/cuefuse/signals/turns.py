"""Who speaks when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from cuefuse.errors import InputError
from cuefuse.signals.timed import Spans, checked_intervals, clipped, hull, merged


@dataclass(frozen=True, eq=False)
class Turns:
    """The turns of a conversation. They may be given in any order, and are kept in order of their starts.

    Attributes:
        starts: The second at which each turn begins.
        stops: The second at which each ends. Turns may overlap.
        speakers: Who speaks in each. One called "subject" is taken for the subject, unless the user names another.
        covers: The `(start, stop)` seconds of the recording that it describes, silence included. By default, from
            its first turn to its last. The engine sets it for a converter's output.
    """

    starts: np.ndarray
    stops: np.ndarray
    speakers: tuple[str, ...]
    covers: Spans | None = None

    # Two recordings may well be annotated alike, as when each is one turn of a fixed length.
    distinctive = False

    if TYPE_CHECKING:  # It takes more kinds of value than its fields hold.

        def __init__(
            self, starts: ArrayLike, stops: ArrayLike, speakers: Sequence[str], covers: Spans | None = None
        ) -> None: ...

    def __post_init__(self) -> None:
        if isinstance(self.speakers, str):
            raise InputError("speakers must be a list with a name for each turn.")
        speakers = [str(name) for name in self.speakers]
        starts, stops = checked_intervals(self.starts, self.stops, len(speakers), "turn")
        order = np.argsort(starts, kind="stable")
        object.__setattr__(self, "starts", starts[order])
        object.__setattr__(self, "stops", stops[order])
        object.__setattr__(self, "speakers", tuple(speakers[index] for index in order))
        object.__setattr__(self, "covers", hull(starts, stops) if self.covers is None else merged(self.covers))

    @property
    def times(self) -> np.ndarray:
        """The same as `starts`."""
        return self.starts

    @property
    def extent(self) -> tuple[float, float]:
        """When what it covers begins and ends, in seconds."""
        return (self.covers[0][0], self.covers[-1][1]) if self.covers else (0.0, 0.0)

    @property
    def duration(self) -> float:
        """The seconds that it covers, silence included."""
        return float(sum(stop - start for start, stop in self.covers or ()))

    def spans(self, speaker: str) -> Spans:
        """The `(start, stop)` seconds in which `speaker` speaks, in order and without overlap."""
        own = [name == speaker for name in self.speakers]
        return merged(compress(zip(self.starts, self.stops, strict=True), own))

    def cut(self, start: float, stop: float) -> Self:
        """What lies from `start` up to `stop` seconds. A turn that crosses either is shortened."""
        kept = (self.starts < stop) & ((self.stops > start) | (self.starts >= start))
        return replace(
            self,
            starts=np.maximum(self.starts[kept], start),
            stops=np.minimum(self.stops[kept], stop),
            speakers=tuple(compress(self.speakers, kept)),
            covers=clipped(self.covers or (), start, stop),
        )

    @classmethod
    def join(cls, parts: Sequence["Turns"]) -> "Turns":
        """The parts' turns together. A turn that ends one part and goes on in the next is one again."""
        starts: list[float] = []
        stops: list[float] = []
        speakers: list[str] = []
        unfinished: dict[tuple[str, float], int] = {}
        for part in parts:
            ended = {}
            for start, stop, speaker in zip(part.starts, part.stops, part.speakers, strict=True):
                index = unfinished.pop((speaker, start), len(starts))
                if index == len(starts):
                    starts.append(start)
                    stops.append(stop)
                    speakers.append(speaker)
                stops[index] = stop
                ended[speaker, stop] = index
            unfinished |= ended
        covers = merged(span for part in parts for span in part.covers or ())
        return replace(
            parts[0], starts=np.array(starts), stops=np.array(stops), speakers=tuple(speakers), covers=covers
        )
