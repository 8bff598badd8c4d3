"""Features, converters' outputs and findings of no signal, kept on disk by the fingerprint of all that made them.

Every entry adds a byte per block to a tally file, whose length thus tells any process how full the cache is, without
a lock or a listing. The entries are listed only once that passes the limit.
"""

import math
import os
import re
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from cuefuse._files.atomic import ABANDONED
from cuefuse._storage import archive
from cuefuse.errors import InputError

# Room for the skeletons and features of several hundred hours of video.
DEFAULT_GB = 20
# The least that a file takes on most disks, in bytes.
BLOCK = 4096
# A full cache is cut to this share of its limit, so that many entries are written between two listings.
KEPT_SHARE = 0.8

_TALLY = "cuefuse.tally"
_SUBFOLDER = re.compile("[0-9a-f]{2}")
_ENTRY = re.compile(r"[0-9a-f]{32}\.zip")
_DRAFT = re.compile(r"cuefuse-\w{32}\.tmp")


def _limit() -> float:
    text = os.environ.get("CUEFUSE_CACHE_GB") or DEFAULT_GB
    with suppress(ValueError):
        if (gigabytes := float(text)) >= 0:
            return gigabytes * 1e9
    raise InputError(f"CUEFUSE_CACHE_GB is '{text}'. Set it to a number of gigabytes, such as 50 or 0.5.")


class CacheFile(NamedTuple):
    """A file of the cache. `used` is when it was last written or read, and `size` its bytes in whole blocks."""

    used: float
    size: int
    path: str


@dataclass(frozen=True)
class Cache:
    """A folder of entries, each a dict of plain values and arrays under a hexadecimal key.

    Attributes:
        folder: It may hold other files, which are neither counted nor touched.
        limit: The most bytes that the entries may take.
    """

    folder: Path
    limit: float = field(default_factory=_limit)

    @classmethod
    def default(cls) -> Self:
        """The cache in the folder that `CUEFUSE_CACHE` names, or else in the user's cache folder."""
        from platformdirs import user_cache_path

        moved = os.environ.get("CUEFUSE_CACHE")
        return cls(Path(moved).expanduser().absolute() if moved else user_cache_path("cuefuse"))

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key[2:34]}.zip"

    def has(self, key: str) -> bool:
        """Whether there is such an entry. It is neither read nor marked as used."""
        return os.path.isfile(self._path(key))  # noqa: PTH113 (unlike Path's, it takes a closed folder for an empty one)

    def get(self, key: str, only: Collection[str] | None = None) -> dict[str, Any] | None:
        """The entry, or `only` those of its fields; None where it is missing or damaged."""
        path = self._path(key)
        with suppress(*archive.DAMAGE):
            entry = archive.read(path, only=only)
            with suppress(OSError):
                os.utime(path)
            return entry
        return None

    def put(self, key: str, entry: Mapping[str, Any]) -> None:
        """Keep an entry if possible. A full or read-only disk, or an entry that is not data, costs only speed."""
        draft = self.folder / f"cuefuse-{uuid.uuid4().hex}.tmp"
        path = self._path(key)
        with suppress(OSError, TypeError):
            self.create()
            try:
                with draft.open("xb") as file:
                    archive.write(file, entry)
                size = _rounded(draft.stat().st_size)
                if size <= KEPT_SHARE * self.limit:
                    self._make_room(size)
                    path.parent.mkdir(exist_ok=True)
                    draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def create(self) -> None:
        """Make the folder, if that is possible."""
        with suppress(OSError):
            # Features describe people, so a new cache is closed to the machine's other users.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def tidy(self) -> None:
        """Remove what killed runs left, and what a lowered limit has no room for."""
        _remove([draft for draft in _files(self.folder, _DRAFT) if draft.used < time.time() - ABANDONED])
        with suppress(OSError):
            if self._tallied() > self.limit:
                self._evict()

    def entries(self) -> list[CacheFile]:
        """List the file of every entry."""
        subfolders = (each for each in _named(self.folder, _SUBFOLDER) if each.is_dir(follow_symlinks=False))
        return [entry for subfolder in subfolders for entry in _files(subfolder.path, _ENTRY)]

    def clear(self) -> list[CacheFile]:
        """Remove all that was written here, and give the entries that were removed."""
        _remove(_files(self.folder, _DRAFT))
        removed = _remove(self.entries())
        (self.folder / _TALLY).unlink(missing_ok=True)
        for subfolder in {Path(entry.path).parent for entry in removed}:
            with suppress(OSError):
                subfolder.rmdir()
        return removed

    def _tallied(self) -> int:
        return (self.folder / _TALLY).stat().st_size * BLOCK

    def _make_room(self, size: int) -> None:
        with (self.folder / _TALLY).open("ab") as tally:
            # Without a tally, nothing is known of the entries that are there.
            unknown = not tally.tell()
            tally.write(bytes(size // BLOCK))
        if unknown or self._tallied() > self.limit:
            self._evict()

    def _evict(self) -> None:
        """Remove the entries that were used longest ago if there are too many, and correct the tally."""
        before = self._tallied()
        # Drafts are listed first, so that one that becomes an entry meanwhile is not missed.
        drafts = _files(self.folder, _DRAFT)
        entries = sorted(self.entries(), reverse=True)
        held = sum(file.size for file in drafts + entries)
        while entries and held > KEPT_SHARE * self.limit:
            held -= sum(file.size for file in _remove([entries.pop()]))
        # Other processes may have added to the tally since.
        os.truncate(self.folder / _TALLY, (held + max(self._tallied() - before, 0)) // BLOCK)


def _rounded(size: int) -> int:
    return math.ceil(size / BLOCK) * BLOCK


def _named(folder: Path | str, name: re.Pattern[str]) -> Iterator[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as found:
        yield from (each for each in found if name.fullmatch(each.name))


def _files(folder: Path | str, name: re.Pattern[str]) -> list[CacheFile]:
    files = []
    for each in _named(folder, name):
        with suppress(OSError):  # Another process may have removed it.
            status = each.stat(follow_symlinks=False)
            files.append(CacheFile(status.st_mtime, _rounded(status.st_size), each.path))
    return files


def _remove(files: list[CacheFile]) -> list[CacheFile]:
    """Those that are gone. On Windows, a file that another process is reading stays."""
    removed = []
    for file in files:
        with suppress(OSError):
            Path(file.path).unlink(missing_ok=True)
            removed.append(file)
    return removed
