"""A record of the files that were written to a folder, so that a later run removes those and no others."""

import json
from collections.abc import Iterable
from pathlib import Path

from cuefuse._files.digests import file_digest
from cuefuse._storage.outputs import write_json

NAME = ".cuefuse-written.json"


def write(folder: Path) -> None:
    """Record every file that is in `folder`, with the fingerprint of its content."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    write_json(folder / NAME, {path.relative_to(folder).as_posix(): file_digest(path) for path in files})


def unchanged(folder: Path, spared: Iterable[Path] = ()) -> list[Path]:
    """The recorded files, relative to `folder`, that still are as they were written and are not among `spared`."""
    try:
        recorded = dict(json.loads((folder / NAME).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        return []
    kept = {path.resolve() for path in spared}
    found = []
    for text, fingerprint in recorded.items():
        name = Path(str(text))
        path = folder / name
        inside = not name.anchor and ".." not in name.parts
        if inside and path.is_file() and path.resolve() not in kept and file_digest(path) == fingerprint:
            found.append(name)
    return found
