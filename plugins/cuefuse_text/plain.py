"""Transcripts in files of plain text."""

from pathlib import Path
from typing import Any, ClassVar

from cuefuse.sheets import read_text
from cuefuse.signals import Text
from cuefuse_text.phrases import MAX_BYTES
from cuefuse_text.subtitles import are_subtitles, subtitle_text


class TextReader:
    """A transcript as plain text.

    Args:
        detect: Whether subtitles that were saved under this ending are read as subtitles.
    """

    gives = Text
    suffixes = (".txt", ".text", ".md")
    former_defaults: ClassVar[dict[str, Any]] = {"detect": False}

    def __init__(self, detect: bool = True) -> None:
        self.detect = detect

    def read(self, path: Path) -> Text:
        """Read a file in UTF-8, UTF-16, UTF-32 or Windows-1252."""
        content = read_text(path, MAX_BYTES)
        return subtitle_text(content, path) if self.detect and are_subtitles(content) else Text(content)
