"""Writing a file, or a set of files, so that readers see all of it or none."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

# Seconds after which something unfinished is taken to be a killed run's.
ABANDONED = 3600

_DRAFTS = re.compile(r"\.cuefuse-[0-9a-f]{32}")


@contextmanager
def atomic(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """A file that replaces `path` once the block ends well. `durable` also waits for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with _naming(path, draft):
            with draft.open("xb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a file as UTF-8, whole or not at all."""
    with atomic(path) as file:
        file.write(text.encode())


@contextmanager
def together(folder: Path, last: str = "", stale: Collection[Path] = ()) -> Iterator[Path]:
    """A hidden folder whose files replace those of their names in `folder`, once the block ends well.

    All the earlier files leave before any new one comes, so the two are never side by side. `last` leaves first and
    comes last, so where it is, its set is whole. A process that is killed in that instant leaves the rest of each
    set in the hidden folder, under `earlier` and `new`. `stale` names earlier files, relative to `folder`, that
    leave although nothing takes their place.
    """
    hidden = folder / f".cuefuse-{uuid.uuid4().hex}"
    new = hidden / "new"
    earlier = hidden / "earlier"
    moved: list[tuple[Path, Path]] = []
    try:
        with _naming(folder, new):
            new.mkdir(parents=True)
            yield new
            files = (path.relative_to(new) for path in new.rglob("*") if path.is_file())
            names = sorted(files, key=lambda name: name == Path(last))
            leaving = dict.fromkeys([*reversed(names), *stale])
            moves = [(folder / name, earlier / name) for name in leaving if (folder / name).is_file()]
            moves += [(new / name, folder / name) for name in names]
            for parent in {target.parent for _, target in moves}:
                parent.mkdir(parents=True, exist_ok=True)
            for source, target in moves:
                moved.append((source, target))
                source.replace(target)
    except BaseException:
        for source, target in reversed(moved):
            if not source.exists():
                target.replace(source)
        shutil.rmtree(hidden, ignore_errors=True)
        raise
    for left in folder.iterdir():
        with suppress(OSError):
            if left == hidden or (_DRAFTS.fullmatch(left.name) and left.stat().st_mtime < time.time() - ABANDONED):
                shutil.rmtree(left)


@contextmanager
def _naming(path: Path, draft: Path) -> Iterator[None]:
    """Make the system's errors, such as a full disk, name `path` where they name its draft or nothing."""
    try:
        yield
    except OSError as error:
        named = Path(error.filename) if isinstance(error.filename, str) else draft
        if error.errno and named.is_relative_to(draft):
            error.filename = str(path / named.relative_to(draft))
        raise
