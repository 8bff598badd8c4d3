"""A record of the files that were written to a folder, so that a later run removes those and no others."""

import json
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from cuefuse._files.digests import file_digest, folder_digests
from cuefuse._storage.outputs import refuse_overwriting, write_json

NAME = ".cuefuse-written.json"


def write(folder: Path) -> None:
    """Record every file that is in `folder`, with the fingerprint of its content."""
    write_json(folder / NAME, folder_digests(folder))


def adopt(draft: Path, folder: Path, sources: Collection[Path]) -> None:
    """Record the files of `draft`, which are about to replace those in `folder`, and save the user's own from that.

    A file in the way that no run wrote, or that was edited since, gets a copy in `draft` such as `main.yours.tex`.
    One that is among the `sources` raises `InputError`.
    """
    names = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
    refuse_overwriting((folder / name for name in names), sources)
    write(draft)
    ours = set(unchanged(folder))
    for name in names:
        path = folder / name
        if name not in ours and path.is_file() and file_digest(path) != file_digest(draft / name):
            copies = (name.with_stem(f"{name.stem}.yours{number or ''}") for number in count())
            shutil.copyfile(path, draft / next(copy for copy in copies if not (folder / copy).exists()))


def remove_emptied(folder: Path, removed: Iterable[Path]) -> None:
    """Remove the folders inside `folder` that held only these files, which are named relative to it."""
    for parent in sorted({name.parent for name in removed} - {Path()}, reverse=True):
        with suppress(OSError):  # It is not empty.
            (folder / parent).rmdir()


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
