"""The folder of weights, and what every download into it shares: the lock, the progress and the errors."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from cuefuse.errors import CuefuseError

# A download reports at most this many times, and at least this many bytes apart, so that a log stays short.
MAX_REPORTS, MIN_REPORT_BYTES = 20, 8_000_000

_SCRATCH_PREFIX = ".partial-"
_allowed = ContextVar("downloads_allowed", default=True)


class WeightsError(CuefuseError):
    """Weights are neither on this machine nor to be had. It stops the run."""


def folder() -> Path:
    """Where weights are kept: the folder that `CUEFUSE_WEIGHTS` names, or else one in the user's data folder."""
    from platformdirs import user_data_path

    moved = os.environ.get("CUEFUSE_WEIGHTS")
    return Path(moved).expanduser().absolute() if moved else user_data_path("cuefuse") / "weights"


@contextmanager
def no_downloads() -> Iterator[None]:
    """Within the block, in this thread, weights that are not on this machine are a `WeightsError` at once."""
    token = _allowed.set(False)
    try:
        yield
    finally:
        _allowed.reset(token)


@contextmanager
def downloading() -> Iterator[Path]:
    """Wait until nobody else downloads into the folder of weights, and give a scratch folder within it.

    Whoever waited must look again whether the weights are still missing.
    """
    from filelock import FileLock, Timeout

    if not _allowed.get():
        raise OSError("Nothing is downloaded while a model is being loaded.")
    folder().mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder() / ".lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        say(f"Waiting for another download into {folder()}")
        lock.acquire()
    try:
        for left in folder().glob(f"{_SCRATCH_PREFIX}*"):  # By a process that was killed.
            shutil.rmtree(left, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=folder(), ignore_cleanup_errors=True) as scratch:
            yield Path(scratch)
    finally:
        lock.release()


class DownloadProgress:
    """Names a download with its size in bytes, and then says how far it is.

    It writes whole lines, not a bar: a worker shares the terminal with the run's own bars, or writes to a log.
    """

    def __init__(self, name: str, origin: str, size: int | None) -> None:
        self._size = size
        self._step = max(MIN_REPORT_BYTES, (size or 0) // MAX_REPORTS)
        self._reported = 0
        say(f"Downloading {name} ({'size not stated' if size is None else _size_text(size)}) from {origin}")

    def update(self, done: int) -> None:
        """Note that this many bytes have come so far."""
        if done - self._reported >= self._step:
            self._reported = done
            say(f"  {_size_text(done)}" + (f" of {_size_text(self._size)}" if self._size else ""))


def _size_text(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)


def say(line: str) -> None:
    """Write a line to standard error, if there is one."""
    if sys.stderr:
        sys.stderr.write(_without_passwords(line) + "\n")
        sys.stderr.flush()


def failure(problem: str, errors: list[str], command: str = "cuefuse models fetch") -> WeightsError:
    """The error for weights that cannot be had, with what each source said and the `command` that fetches them."""
    remedy = (
        f"Run `{command}` with a network. For an offline machine, run it on another, "
        "copy the folder that it names, and set CUEFUSE_WEIGHTS to the copy."
    )
    lines = [f"{problem}:", *(f"  {error}" for error in errors), remedy]
    return WeightsError(_without_passwords("\n".join(lines)))


def _without_passwords(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)
