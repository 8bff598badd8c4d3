"""Handing the room of frames that are no longer held back to the system."""

import ctypes
import sys

from cuefuse.signals import Video

# Bytes of frames between two trims, which is 5 s of 1080p. The room that is needed again costs page faults.
TRIM_BYTES = 10**9


class HeapTrimmer:
    """glibc keeps freed memory that lies between blocks in use, which comes to over 100 MB for frames of 1080p."""

    def __init__(self) -> None:
        self._bytes = 0
        self._trimmed = False

    def count(self, chunk: Video) -> None:
        """Take note of frames that have been decoded, and trim the heap if it is time to."""
        self._bytes += sum(frame.nbytes for frame in chunk)
        if self._bytes >= TRIM_BYTES:
            self._bytes, self._trimmed = 0, True
            _trim()

    def finish(self) -> None:
        """Make room for joining what was made of a large video."""
        if self._trimmed:
            _trim()


def _trim() -> None:
    # Other C libraries lack the function.
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)
