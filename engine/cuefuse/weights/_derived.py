"""Files that are made once from pretrained weights, such as a model in another runtime's format."""

import atexit
import shutil
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from cuefuse.weights._store import folder

LISTING = ".checksums"
BLOCK_BYTES = 2**20


def make_once(name: str, make: Callable[[Path], object]) -> Path:
    """The folder `name`, which `make` fills unless it has done so before. Others who ask meanwhile wait for it."""
    from filelock import FileLock
    from platformdirs import user_cache_path

    homes = [folder() / "derived", user_cache_path("cuefuse-derived")]
    for home in homes:
        if _is_whole(home / name):
            return home / name
    home = next(filter(_is_writable, homes), None) or _temporary_home()
    with FileLock(home / f".{name}.lock"):
        if not _is_whole(home / name):
            draft = home / f".{name}.partial"
            shutil.rmtree(draft, ignore_errors=True)  # Left by a process that was killed.
            draft.mkdir()
            try:
                make(draft)
                (draft / LISTING).write_text(_listing(draft), encoding="utf-8")
                shutil.rmtree(home / name, ignore_errors=True)
                draft.rename(home / name)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return home / name


def _listing(made: Path) -> str:
    """A line for each file, by which damage or a copy in part is noticed. Hidden files do not count."""
    files = [path for path in made.rglob("[!.]*") if path.is_file()]
    return "".join(sorted(f"{path.relative_to(made).as_posix()} {_checksum(path)}\n" for path in files))


def _checksum(path: Path) -> int:
    """CRC-32, which is several times as fast as SHA-256. Every process that loads the file waits for it."""
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _is_whole(made: Path) -> bool:
    with suppress(OSError, ValueError):
        return (made / LISTING).read_text(encoding="utf-8") == _listing(made)
    return False


def _is_writable(home: Path) -> bool:
    with suppress(OSError):
        home.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=home):
            return True
    return False


@cache
def _temporary_home() -> Path:
    home = tempfile.mkdtemp(prefix="cuefuse-derived-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    return Path(home)
