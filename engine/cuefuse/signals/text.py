"""What was said or written."""

from dataclasses import dataclass

# Two people may well give the same short answer, but not this many words in the same order.
DISTINCTIVE_WORDS = 20


@dataclass(frozen=True)
class Text:
    text: str

    @property
    def distinctive(self) -> bool:
        """Whether finding the same content under two subjects shows a leak rather than a coincidence."""
        return len(self.text.split()) >= DISTINCTIVE_WORDS
