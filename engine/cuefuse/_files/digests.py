"""Fingerprints of content."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any


def digest(*parts: Any) -> str:
    """A fingerprint of plain values, the same in every process."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=repr).encode()).hexdigest()


def file_digest(path: Path, pattern: str = "*") -> str:
    """A fingerprint of a file's bytes, or of the names and bytes of a folder's files that match `pattern`."""
    if path.is_dir():
        return digest(list(folder_digests(path, pattern).items()))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_digests(folder: Path, pattern: str = "*") -> dict[str, str]:
    """The fingerprint of each file under `folder` that matches `pattern`, by its relative name, in order."""
    files = sorted(file for file in folder.rglob(pattern) if file.is_file())
    return {file.relative_to(folder).as_posix(): file_digest(file) for file in files}


def file_stamps(paths: Iterable[Path]) -> list[tuple[str, int, int, int]]:
    """The size and times of each of these files, and of each that lies in one of these folders."""
    stamps = []
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            with suppress(OSError):
                status = file.stat()
                stamps.append((str(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return stamps
