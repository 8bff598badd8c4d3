"""The unit of measuring: one extractor on one recording."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuefuse._extraction.measurement import Absent, Measurement
from cuefuse._extraction.task import Request
from cuefuse._study.lanes import LaneExtractor
from cuefuse._study.recording import Recording


@dataclass
class ExtractionJob:
    """One extractor of one lane on one recording. `content` fingerprints the source, a file or a signal."""

    recording: Recording
    extractor: LaneExtractor
    source: Any = None
    content: str | None = None
    request: Request | None = None
    result: Measurement | Absent | None = None

    @property
    def quick(self) -> bool:
        return self.extractor.spec.abilities.quick

    @property
    def worth_caching(self) -> bool:
        """With nothing to read or convert, a quick extractor takes less time than the cache would."""
        return not self.quick or bool(self.request and self.request.route)

    @property
    def source_name(self) -> str:
        return self.source.name if isinstance(self.source, Path) else f"'{self.extractor.input}' in memory"


JobsByLane = dict[str, list[list[ExtractionJob]]]
"""Per lane, per recording, per extractor."""
