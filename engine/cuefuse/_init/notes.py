"""What a draft tells its user."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from cuefuse.errors import listing


class Notes:
    """What was decided (`guesses`), what was left out or needs a look, and what the user must do first (`remedies`)."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.guesses: list[str] = []
        self.remedies: list[str] = []
        self._doubts: dict[str, list[str]] = defaultdict(list)

    def shown(self, item: Path | str) -> str:
        """Make a path relative to the folder, and any text safe to print."""
        text = item.relative_to(self._folder).as_posix() if isinstance(item, Path) else item
        return text if text.isprintable() else repr(text)

    def doubt(self, heading: str, items: Iterable[Path | str]) -> None:
        """Name files or rows under a heading. A heading without any is never shown."""
        for item in items:
            self._doubts[heading].append(self.shown(item))

    def doubts(self, max_items: int) -> list[str]:
        """Give a line for each heading."""
        return [f"{heading}: {listing(dict.fromkeys(items), max_items)}" for heading, items in self._doubts.items()]
