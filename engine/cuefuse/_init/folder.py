"""The files of a folder, without what systems, editors and cuefuse itself leave there."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from cuefuse.errors import InputError

MANIFEST, CONFIG, SEGMENTS = "manifest.csv", "study.toml", "drafted-segments"
# A hundred times a large study: more likely a whole disk was named by mistake.
MAX_FILES = 1_000_000
_JUNK = re.compile(
    r"""(\.|~\$).* | .*(~|\.(pfsx?|etf|eaf\.\d+|bak|tmp|lnk|cuefuse|toml))
    | thumbs\.db | desktop\.ini | icon\r | __macosx | __pycache__ | \$recycle\.bin | system[ ]volume[ ]information
    | (readme|licen[cs]e)(\.(md|txt))?""",
    re.I | re.X | re.S,
)
_RESULTS = {"metrics.json", "predictions.csv"}


def files_in(folder: Path) -> list[Path]:
    """In order of their paths. Links are followed, and each folder is entered once."""
    found: list[Path] = []
    for path in _walk(folder):
        found.append(path)
        if len(found) > MAX_FILES:
            raise InputError(f"{folder} holds more than {MAX_FILES:,} files. Name the folder of one study.")
    return found


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}. Allow it, or move it away.")

    seen: set[Path] = set()
    for place, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        parent = Path(place)
        is_results = _RESULTS.issubset(names)
        if (real := parent.resolve()) in seen or (is_results and parent != folder):
            folders.clear()
            continue
        seen.add(real)
        own = {MANIFEST} if CONFIG in names else set()
        own |= {*_RESULTS, "cues.csv", "report.html"} if is_results else set()
        folders[:] = sorted(name for name in folders if name != SEGMENTS and not _JUNK.fullmatch(name))
        yield from (parent / name for name in sorted(names) if name not in own and not _JUNK.fullmatch(name))
