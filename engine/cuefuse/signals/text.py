"""What was said or written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cuefuse.errors import InputError
from cuefuse.signals.timed import Spans, between, checked_intervals, checked_times, clipped, hull, merged

# Two people may well give the same short answer, but not this many words in the same order.
DISTINCTIVE_WORDS = 20


@dataclass(frozen=True, eq=False)
class Text:
    """Words, and where known when each was said and by whom. `from_phrases` makes one from a recogniser's output.

    With times, spans, windows and segments cut it. A word belongs to the part in which its middle lies.

    Attributes:
        text: The words, with white space between them.
        starts: The second at which each of `words` begins, or None for a text without times.
        stops: The second at which each ends.
        speakers: Who says each word, or None.
        covers: The `(start, stop)` seconds of the recording that it transcribes, silence included. By default, from
            its first word to its last. The engine sets it for a converter's output.
        language: The language in which most of the recording is spoken, as an ISO 639-1 code such as "de", or None
            where that is not known. A part that is cut from the text keeps it.
        interruptions: The second of each word of other speakers that `spoken_by` took out. A gap between two words
            that holds one is no pause.
    """

    text: str
    _: KW_ONLY
    starts: np.ndarray | None = None
    stops: np.ndarray | None = None
    speakers: tuple[str, ...] | None = None
    covers: Spans | None = None
    language: str | None = None
    interruptions: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if self.speakers is not None:
            object.__setattr__(self, "speakers", tuple(map(str, self.speakers)))
            if len(self.speakers) != len(self.words):
                raise InputError(f"Expected a speaker for each of {len(self.words)} words, got {len(self.speakers)}.")
        if self.starts is None and self.stops is None:
            return
        starts, stops = checked_intervals(self.starts, self.stops, len(self.words), "word")
        checked_times((starts + stops) / 2, len(starts))
        object.__setattr__(self, "starts", starts)
        object.__setattr__(self, "stops", stops)
        object.__setattr__(self, "covers", hull(starts, stops) if self.covers is None else merged(self.covers))

    @classmethod
    def from_phrases(
        cls, phrases: Sequence[str], starts: ArrayLike, stops: ArrayLike, speakers: Sequence[str] | None = None
    ) -> Self:
        """A text with times, from single words or from longer phrases such as subtitles.

        Args:
            phrases: In any order. The words of one phrase share its time equally.
            starts: The second at which each phrase begins.
            stops: The second at which each ends.
            speakers: Who says each phrase, if known.
        """
        begins, ends = checked_intervals(starts, stops, len(phrases), "phrase")
        if speakers is not None and len(speakers) != len(phrases):
            raise InputError(f"Expected a speaker for each of {len(phrases)} phrases, got {len(speakers)}.")
        words: list[str] = []
        names: list[str] = []
        intervals = [np.empty((0, 2))]
        for index in np.argsort(begins, kind="stable"):
            own = phrases[index].split()
            edges = np.linspace(begins[index], ends[index], len(own) + 1)
            words += own
            names += ["" if speakers is None else str(speakers[index])] * len(own)
            intervals.append(np.column_stack([edges[:-1], edges[1:]]))
        return cls(**_in_order(words, np.concatenate(intervals), None if speakers is None else names))

    @cached_property
    def words(self) -> tuple[str, ...]:
        """The text split at white space."""
        return tuple(self.text.split())

    @cached_property
    def times(self) -> np.ndarray | None:
        """The middle of each word, in seconds, or None for a text without times."""
        return None if self.starts is None or self.stops is None else (self.starts + self.stops) / 2

    @property
    def extent(self) -> tuple[float, float] | None:
        """When what it covers begins and ends, or None for a text without times."""
        if self.starts is None:
            return None
        return (self.covers[0][0], self.covers[-1][1]) if self.covers else (0.0, 0.0)

    @property
    def duration(self) -> float | None:
        """The seconds that it covers, pauses included, or None for a text without times."""
        return None if self.starts is None else float(sum(stop - start for start, stop in self.covers or ()))

    def cut(self, start: float, stop: float) -> Self:
        """The words whose middle lies from `start` up to `stop` seconds."""
        if self.times is None:
            raise InputError("A text without times cannot be cut.")
        kept = range(len(self.words))[between(self.times, start, stop)]
        return self.keep_words(kept, clipped(self.covers or (), start, stop))

    def spoken_by(self, speaker: str) -> Self:
        """The words of `speaker`, who is one of its `speakers`."""
        if self.speakers is None:
            raise InputError("This text does not say who speaks.")
        own = self.keep_words([index for index, name in enumerate(self.speakers) if name == speaker], self.covers)
        others = [] if self.times is None else self.times[[name != speaker for name in self.speakers]].tolist()
        return replace(own, interruptions=(*self.interruptions, *others))

    def keep_words(self, kept: Sequence[int], covers: Spans | None) -> Self:
        """The text with only some of its words, which keep their times and speakers.

        Args:
            kept: Their places in `words`, in order.
            covers: The spans, in seconds, that the new text covers.
        """
        kept = list(kept)
        return replace(
            self,
            text=" ".join(self.words[index] for index in kept),
            starts=None if self.starts is None else self.starts[kept],
            stops=None if self.stops is None else self.stops[kept],
            speakers=None if self.speakers is None else tuple(self.speakers[index] for index in kept),
            covers=covers,
        )

    @classmethod
    def join(cls, parts: Sequence["Text"]) -> "Text":
        """The parts' words as one text. It has times, or speakers, if all the parts with words have them.

        Its language is that of most words.
        """
        spoken = [part for part in parts if part.words] or parts
        words = [word for part in spoken for word in part.words]
        languages = Counter(part.language for part in spoken for _ in part.words if part.language)
        first = replace(parts[0], language=languages.most_common(1)[0][0]) if languages else parts[0]
        speakers = None
        if all(part.speakers is not None for part in spoken):
            speakers = tuple(name for part in spoken for name in part.speakers or ())
        intervals = [np.column_stack([p.starts, p.stops]) for p in spoken if not (p.starts is None or p.stops is None)]
        if len(intervals) < len(spoken):
            return replace(first, text=" ".join(words), starts=None, stops=None, speakers=speakers, covers=None)
        covers = merged(span for part in parts for span in part.covers or ())
        first = replace(first, interruptions=tuple(sorted({time for part in parts for time in part.interruptions})))
        return replace(first, **_in_order(words, np.concatenate(intervals), speakers), covers=covers)

    @property
    def distinctive(self) -> bool:
        """Whether finding the same content under two subjects shows a leak rather than a coincidence."""
        return len(self.text.split()) >= DISTINCTIVE_WORDS

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Text) or type(other) is not type(self):
            return NotImplemented
        return self._content() == other._content()

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        timed = f", {self.extent[0]:g} to {self.extent[1]:g} s" if self.extent else ""
        return f"{type(self).__name__}(text={self.text!r}{timed})"

    def _content(self) -> tuple[Any, ...]:
        times = [None if each is None else each.tolist() for each in (self.starts, self.stops)]
        return self.text, times, self.speakers, self.covers, self.language


def _in_order(words: Sequence[str], intervals: np.ndarray, speakers: Sequence[str] | None) -> dict[str, Any]:
    """A text's fields, with the words in order of time. `intervals` is words × (start, stop).

    Each speaker's words keep their order: one that overlaps those before it is moved later.
    """
    names = np.array([""] * len(words) if speakers is None else speakers, dtype=str)
    for name in np.unique(names):
        intervals[names == name] = np.maximum.accumulate(intervals[names == name])
    order = np.argsort(intervals.sum(axis=1), kind="stable")
    return {
        "text": " ".join(words[index] for index in order),
        "starts": intervals[order, 0],
        "stops": intervals[order, 1],
        "speakers": None if speakers is None else tuple(speakers[index] for index in order),
    }
