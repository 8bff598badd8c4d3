"""Telling which sources hold the same, while reading little of those that do not."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from cuefuse._extraction.content import content, source_identity

# Recordings of one length have one size, and may begin and end in silence, so samples are spread through the file.
SAMPLES, SAMPLE_BYTES = 8, 512


def fingerprints(sources: Collection[Any]) -> dict[Any, str]:
    """By `source_identity`, a text that two sources share only if a run would find their content the same."""
    groups = [[source for source in sources if isinstance(source, Path)]]
    for mark in (total_bytes, _sampled):
        groups = [alike for group in groups for alike in _alike(group, mark)]
    suspects = {path for group in groups for path in group}
    found = {}
    for source in sources:
        may_be_copy = not isinstance(source, Path) or source in suspects
        fingerprint = content(source).fingerprint if may_be_copy else None
        found[source_identity(source)] = fingerprint or str(source_identity(source))
    return found


def _alike(paths: list[Path], mark: Callable[[Path], object]) -> list[list[Path]]:
    groups = defaultdict(list)
    for path in paths:
        with suppress(OSError):
            groups[mark(path)].append(path)
    return [group for group in groups.values() if len(group) > 1]


def total_bytes(path: Path) -> int:
    """The bytes of a file, or of a folder's files."""
    return sum(f.stat().st_size for f in path.rglob("*") if f.is_file()) if path.is_dir() else path.stat().st_size


def _sampled(path: Path) -> bytes:
    found = hashlib.sha256()
    if path.is_file():
        length = path.stat().st_size
        with path.open("rb", buffering=0) as file:
            for number in range(SAMPLES):
                file.seek(length * number // SAMPLES)
                found.update(file.read(SAMPLE_BYTES))
    return found.digest()
