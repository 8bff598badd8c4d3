"""The unit of measuring: one extractor on one recording."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.signals import Signals
from cuefuse._extraction.task import Request
from cuefuse._study.lanes import LaneExtractor
from cuefuse._study.recording import Recording
from cuefuse._study.routes import Route


@dataclass
class ExtractionJob:
    """One extractor of one lane on one recording.

    Attributes:
        content: Fingerprints the source, a file or a signal.
        signals: What was read and converted of the source, where that is kept for more work on it.
    """

    recording: Recording
    extractor: LaneExtractor
    source: Any = None
    content: str | None = None
    request: Request | None = None
    result: Measurement | Absent | None = None
    signals: Signals | None = None

    @property
    def quick(self) -> bool:
        """Whether the extractor takes less time than the cache would."""
        return self.extractor.spec.abilities.quick

    @property
    def worth_caching(self) -> bool:
        """With nothing to read or convert, a quick extractor takes less time than the cache would."""
        return not self.quick or bool(self.request and (self.request.route or self.request.turns))

    @property
    def reading(self) -> Route:
        """The start of its route: the step that reads the file, or nothing for a signal in memory."""
        return self.request.route[:1] if self.request and isinstance(self.source, Path) else ()

    def note_turns(self) -> None:
        """Give the request any segments that were found in the source, as if the manifest had listed them."""
        if self.request and isinstance(self.result, Measurement) and self.result.segments:
            selection = replace(self.request.selection, segments=self.result.segments)
            self.request = replace(self.request, selection=selection)

    @property
    def source_name(self) -> str:
        """What messages call the source."""
        return self.source.name if isinstance(self.source, Path) else f"'{self.extractor.input}' in memory"


JobsByLane = dict[str, list[list[ExtractionJob]]]
"""Per lane, per recording, per extractor."""
