"""The series of a large study, kept in files for as long as one run needs them.

The cache cannot serve for that, as it may be off, or evict an entry that a fit has yet to read.
"""

import math
import os
import shutil
import tempfile
import threading
import time
import uuid
import weakref
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple, Self

import numpy as np

from cuefuse.errors import CuefuseError

# Bytes of series that a run holds in memory, as does each of its workers and each fit. Some two hours of speech.
HELD_BYTES = 2**27
# Seconds without a read after which a store is taken to be a killed run's.
FORSAKEN = 24 * 3600

# Tells apart the processes of different machines.
_PROCESS = uuid.uuid4().hex
_known: "weakref.WeakValueDictionary[Path, ArrayStore]" = weakref.WeakValueDictionary()


class ArrayStore:
    """A folder that every worker sees. It is made when first needed, and goes with the last array that is in it.

    A series of up to `allowance` bytes stays in memory.
    """

    def __init__(self, folder: Path, allowance: float = math.inf) -> None:
        self.folder, self.allowance = folder, allowance

    @classmethod
    def within(cls, parent: Path) -> Self:
        """A new store, whose folder will be in `parent`."""
        folder = parent / f"cuefuse-{uuid.uuid4().hex}.series"
        store = cls(folder)
        _known[folder] = store
        weakref.finalize(store, shutil.rmtree, folder, ignore_errors=True)
        return store

    def __reduce__(self) -> Any:
        return _found, (self.folder, self.allowance)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:  # After Ctrl-C the command line runs no finaliser.
            shutil.rmtree(self.folder, ignore_errors=True)

    def expect(self, series: int) -> None:
        """Share out the memory among this many series, and remove what killed runs left."""
        if series:
            self.allowance = HELD_BYTES / series
            with suppress(OSError):
                for left in self.folder.parent.glob(f"cuefuse-{'[0-9a-f]' * 32}.series"):
                    if left.stat().st_mtime < time.time() - FORSAKEN:
                        shutil.rmtree(left, ignore_errors=True)

    def put(self, frames: np.ndarray, times: np.ndarray | None) -> "tuple[Array, Array | None]":
        """Move a series to a file if it is larger than the allowance. A full or read-only disk costs only memory.

        Args:
            frames: Shape (steps, features).
            times: Seconds, shape (steps,).

        Returns:
            The two, each as it was or as a `StoredArray`.
        """
        if frames.nbytes <= self.allowance:
            return frames, times
        # Each thread adds to a file of its own. A few large files are quick to remove, as Ctrl-C demands.
        source = _File(self, f"{_PROCESS}-{os.getpid()}-{threading.get_ident()}")
        try:
            # Series describe people, so the folder is closed to the machine's other users.
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with (self.folder / source.name).open("ab") as file:
                return _append(file, frames, source), None if times is None else _append(file, times, source)
        except OSError:
            return frames, times


def _found(folder: Path, allowance: float) -> ArrayStore:
    """What returns from a worker holds on to the store itself, and not to a copy."""
    return _known.get(folder) or ArrayStore(folder, allowance)


class _File(NamedTuple):
    store: ArrayStore
    name: str

    def read(self, start: int, values: np.ndarray) -> None:
        folder = self.store.folder
        try:
            with (folder / self.name).open("rb") as file:
                _fill(file, start, values)
        except OSError as error:
            raise CuefuseError(
                f"The series that this run keeps in {folder} cannot be read ({error}). The folder must stay until "
                "the run ends, and a cluster's workers must see it."
            ) from None
        with suppress(OSError):
            os.utime(folder)


class Scratch(ExitStack):
    """Holds the arrays that one fit makes. Call it on each: those beyond `HELD_BYTES` go to a temporary file.

    The system removes that even if the process is killed. One thread at a time uses it.
    """

    _held = 0
    _file: BinaryIO | None = None

    def __call__(self, values: "Array") -> "Array":
        values = np.asarray(values)
        if values.size and self._held + values.nbytes > HELD_BYTES:
            with suppress(OSError):  # A full disk costs only memory.
                self._file = self._file or self.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
                return _append(self._file, values, self)
        self._held += values.nbytes
        return values

    def read(self, start: int, values: np.ndarray) -> None:
        """Fill `values` from the temporary file, beginning `start` bytes into it."""
        assert self._file
        _fill(self._file, start, values)


@dataclass(frozen=True, slots=True)
class StoredArray:
    """An array whose rows begin `start` bytes into a file. `np.asarray` reads it, and a slice of rows reads nothing.

    It comes back in its own `order`, on which the rounding of a sum depends.
    """

    source: _File | Scratch
    start: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    order: Literal["C", "F"]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Self:
        first, last, _ = rows.indices(len(self))
        start = self.start + first * math.prod(self.shape[1:]) * self.dtype.itemsize
        return replace(self, start=start, shape=(last - first, *self.shape[1:]))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        values = np.empty(self.shape, self.dtype)
        self.source.read(self.start, values)
        return np.asarray(values, dtype, self.order)


Array = np.ndarray | StoredArray


def _append(file: BinaryIO, values: np.ndarray, source: _File | Scratch) -> StoredArray:
    start = file.seek(0, os.SEEK_END)
    if file.write(np.ascontiguousarray(values).data) < values.nbytes:
        raise OSError("the disk is full")
    by_columns = values.strides[0] < values.strides[-1]
    return StoredArray(source, start, values.shape, values.dtype, "F" if by_columns else "C")


def _fill(file: Any, start: int, values: np.ndarray) -> None:
    file.seek(start)
    if file.readinto(values.data) < values.nbytes:
        raise OSError("a file is cut short")
