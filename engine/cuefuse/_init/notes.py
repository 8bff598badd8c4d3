"""What a draft tells its user."""

from pathlib import Path

from cuefuse.errors import listing


class Notes:
    """`guesses` are what was decided. The rest is what was left out or needs a look, with the files concerned."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.guesses: list[str] = []
        self.remedies: list[str] = []
        self._concerned: dict[str, dict[str, None]] = {}

    def shown(self, item: Path | str) -> str:
        text = item.relative_to(self._folder).as_posix() if isinstance(item, Path) else item
        return text if text.isprintable() else repr(text)

    def add(self, heading: str, *items: Path | str) -> None:
        for item in items:
            self._concerned.setdefault(heading, {})[self.shown(item)] = None

    def doubts(self, most: int) -> list[str]:
        return [f"{heading}: {listing(items, most)}" for heading, items in self._concerned.items()]
