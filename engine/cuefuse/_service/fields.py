"""The fields of a request for one model."""

from dataclasses import dataclass, field
from typing import Self

from cuefuse._study.lanes import LaneExtractor
from cuefuse._study.recording import BASELINE
from cuefuse._study.study import Study
from cuefuse.signals import Table, Text


@dataclass(frozen=True)
class Fields:
    """The names that a request may use.

    Attributes:
        inputs: Each takes a file.
        texts: Those inputs that also take plain text.
        tables: Those inputs that are tables, one of which may have the rows of several recordings.
        segments: Each takes a file of segments, or `all`.
        times: Each takes a time, such as `start`.
        speakers: Each takes the subject's name in an input's words or turns.
        persons: Each takes whom to follow in an input's video.
        takes_baseline: Whether each name may also follow `baseline.`.
        unused: The inputs of the study's reference lanes, which are taken and passed over.
        extractors: The lanes', which tell the kind of a file that has no name.
    """

    inputs: tuple[str, ...]
    texts: frozenset[str]
    tables: frozenset[str]
    segments: tuple[str, ...]
    times: tuple[str, ...]
    speakers: tuple[str, ...]
    persons: tuple[str, ...]
    takes_baseline: bool
    unused: tuple[str, ...]
    extractors: tuple[LaneExtractor, ...] = field(repr=False)

    @classmethod
    def of(cls, study: Study) -> Self:
        """List the fields of a study's model."""
        extractors = [extractor for lane in study.lanes for extractor in lane.extractors]
        others = {extractor.input for extractor in extractors if not _takes_text(extractor)}
        columns = study.columns
        return cls(
            columns.inputs,
            frozenset(columns.inputs + columns.unused) - others,
            frozenset(each.input for each in extractors if issubclass(each.spec.cls.reads, Table)),
            columns.segments,
            columns.times,
            columns.speakers,
            tuple(filter(columns.is_followed, columns.persons)),
            bool(columns.baselines),
            columns.unused,
            columns.extractors,
        )

    def own_name(self, name: str) -> str:
        """Give a field's name without `baseline.`, the prefix that marks a baseline recording."""
        return name.removeprefix(f"{BASELINE}.") if self.takes_baseline else name

    @property
    def files(self) -> tuple[str, ...]:
        """The fields that take an upload."""
        return self.inputs + self.segments + self.unused

    @property
    def plain(self) -> tuple[str, ...]:
        """The fields that take only a plain value."""
        return ("id", *self.times, *self.speakers, *self.persons)


def _takes_text(extractor: LaneExtractor) -> bool:
    """Whether it was trained on any text. Where its words came from sound, a plain value is a path without its @."""
    if not issubclass(extractor.spec.cls.reads, Text):
        return False
    trained = extractor.router.provenance
    if not (trained and trained.routes):
        return True
    return any(trained.converters.keys().isdisjoint(steps) for steps in trained.routes.values())
