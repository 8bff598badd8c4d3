"""What ELAN files, their exports and sheets of answers have in common."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

# An hour's interview, transcribed word by word on ten tiers, takes a third of this in ELAN's XML.
MAX_BYTES = 2**26


class Annotation(NamedTuple):
    """Seconds on the document's clock, what was written there, and of whom."""

    start: float
    stop: float
    value: str
    participant: str = ""


class Link(NamedTuple):
    """A file that a document names, in one or more ways. It begins at `offset` seconds on the document's clock."""

    urls: tuple[str, ...]
    offset: float


@dataclass(eq=False)
class Document:
    """The tiers of one interview, by name. Of a sheet, each column is a tier.

    Attributes:
        source: The file that it was read from.
        name: What a file of several interviews calls this one.
        tabular: Whether every tier has an annotation, perhaps empty, for each row of a sheet.
        remarks: What the user should know about how it was read.
    """

    source: Path
    tiers: dict[str, list[Annotation]] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    name: str = ""
    tabular: bool = False
    remarks: list[str] = field(default_factory=list)

    def add(self, tier: str, start: float, stop: float, value: str, participant: str = "") -> None:
        """Add an annotation, with its times in seconds, to a tier."""
        self.tiers.setdefault(tier, []).append(Annotation(start, stop, " ".join(value.split()), participant.strip()))
