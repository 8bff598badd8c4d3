"""How plugins' loops are compiled: by numba, once per installation, and free of the interpreter's lock."""

import tempfile
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit

# Bytes that must fit in a folder before machine code is kept there. All the built-in loops take about 1 MB.
MIN_ROOM = 2**22
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function with numba at its first call. Division by zero gives infinity or NaN, as in NumPy.

    The machine code is kept beside the source, or else in the user's cache folder, or else not at all.
    """
    try:
        cached = njit(nogil=True, cache=True, **_OPTIONS)(function)
    except RuntimeError:  # numba has found no folder that it may write to.
        return njit(nogil=True, **_OPTIONS)(function)
    # With NUMBA_DISABLE_JIT, numba gives the function back as it is.
    if cached is function or _has_room(cached.stats.cache_path):
        return cached
    return njit(nogil=True, **_OPTIONS)(function)


def inner(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only compiled ones in its file call. Its machine code is kept as a part of theirs."""
    return njit(**_OPTIONS)(function)


@cache
def _has_room(folder: str) -> bool:
    """numba fails the call if it cannot save the code. Only writing shows a quota as well as a full disk."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(MIN_ROOM))
    except OSError:
        return False
    return True
