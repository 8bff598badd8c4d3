"""What a source holds, as a fingerprint for the cache and for finding one recording under two subjects."""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from cuefuse._files.digests import file_digest
from cuefuse.signals import Skeleton, Table, Text, Turns, Video, Waveform

# A signal of more bytes is not sent to a worker, as sending holds it three times over.
MAX_SENT_BYTES = 2**29


class Content(NamedTuple):
    """A source's fingerprint, which is `complete` if it changes whenever anything that an extractor sees does."""

    fingerprint: str | None
    complete: bool


def source_identity(source: Any) -> Any:
    """A hashable value that is the same for one file, or for one object in memory."""
    return source if isinstance(source, Path) else id(source)


def content(source: Any) -> Content:
    """Fingerprint a file, or a signal in memory."""
    try:
        if isinstance(source, Path):
            return Content(file_digest(source), True)
        # A plugin's signal may stand for data that lies elsewhere, as in a file or on a device.
        return Content(_digest(source), type(source) in (Skeleton, Table, Text, Turns, Video, Waveform))
    except Exception:
        # Reading meets any damage again, and it becomes the reason for the lane's absence.
        return Content(None if isinstance(source, Path) else f"object {id(source)}", False)


def _parts(signal: Any) -> Iterator[Any]:
    if type(signal) is Video:
        yield signal.times
        yield from signal
    elif type(signal) is Text:
        yield signal.text, signal.starts, signal.stops, signal.speakers, signal.covers, signal.language
    elif type(signal) is Table:
        data, kinds = signal.data, signal.data.dtypes.tolist()
        yield data.columns.tolist(), [kind.kind for kind in kinds], signal.times, signal.series
        yield from [data.to_numpy()] if len(set(kinds)) == 1 else (column.to_numpy() for _, column in data.items())
    else:
        yield signal


class _Walker(pickle.Pickler):
    """Writes a value's bytes, those of arrays without copying them."""

    def __init__(self, write: Callable[[Any], None]) -> None:
        super().__init__(_sink(write))
        self._write = write

    def persistent_id(self, value: Any) -> Any:
        if type(value) is not np.ndarray or value.dtype.hasobject:
            return None
        self._write(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        return str(value.dtype), value.shape


def _digest(signal: Any) -> str:
    """Pickle only walks the signal here. Nothing is kept, or ever loaded."""
    found = hashlib.sha256()
    walker = _Walker(found.update)
    walker.fast = True  # Without a memo, equal values give equal bytes whether or not they are one object.
    for part in _parts(signal):
        walker.dump(part)
    return found.hexdigest()


def is_portable(source: Any) -> bool:
    """Whether a source can go to a worker, and is small enough to."""
    import cloudpickle

    sizes: list[int] = []
    try:
        cloudpickle.dump(source, _sink(lambda block: sizes.append(memoryview(block).nbytes)), protocol=5)
    except Exception:  # What pickling raises is up to the signal's class.
        return False
    return sum(sizes) <= MAX_SENT_BYTES


def _sink(write: Callable[[Any], None]) -> Any:
    return SimpleNamespace(write=write)
