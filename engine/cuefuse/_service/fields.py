"""The fields of a request for one model."""

from dataclasses import dataclass
from typing import Self

from cuefuse._study.recording import BASELINE
from cuefuse._study.study import Study
from cuefuse.signals import Text


@dataclass(frozen=True)
class Fields:
    """`inputs` take a file, and those among them in `texts` also plain text. `segments` take a file or `all`."""

    inputs: tuple[str, ...]
    texts: frozenset[str]
    segments: tuple[str, ...]
    times: tuple[str, ...]
    takes_baseline: bool

    @classmethod
    def of(cls, study: Study) -> Self:
        extractors = [extractor for lane in study.lanes for extractor in lane.extractors]
        others = {extractor.input for extractor in extractors if not issubclass(extractor.spec.cls.reads, Text)}
        columns = study.columns
        return cls(
            columns.inputs, frozenset(columns.inputs) - others, columns.segments, columns.times, bool(columns.baselines)
        )

    def own_name(self, name: str) -> str:
        """A field's name without any `baseline.`, which makes it that of a baseline recording."""
        return name.removeprefix(f"{BASELINE}.") if self.takes_baseline else name

    @property
    def files(self) -> tuple[str, ...]:
        return self.inputs + self.segments

    @property
    def plain(self) -> tuple[str, ...]:
        return ("id", *self.times)
