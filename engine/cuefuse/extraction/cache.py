"""Features, converters' outputs and findings of no signal, kept on disk by the fingerprint of all that made them."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from cuefuse.storage import archive
from cuefuse.storage.atomic import atomic


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def default(cls) -> Self:
        from platformdirs import user_cache_path

        moved = os.environ.get("CUEFUSE_CACHE")
        return cls(Path(moved).expanduser().absolute() if moved else user_cache_path("cuefuse"))

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key[2:34]}.zip"

    def get(self, key: str, only: Collection[str] | None = None) -> dict[str, Any] | None:
        """The entry, or None where it is missing or damaged."""
        with suppress(*archive.DAMAGE):
            return archive.read(self._path(key), only=only)
        return None

    def put(self, key: str, entry: Mapping[str, Any]) -> None:
        """Keep an entry if possible. A full or read-only disk, or an entry that is not data, costs only speed."""
        with suppress(OSError, TypeError):
            # Features describe people, so a new cache is closed to the machine's other users.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic(self._path(key), durable=False) as file:
                archive.write(file, entry)
