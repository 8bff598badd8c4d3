"""Holding the numerical libraries to one thread: in a new process by its environment, and in this one for a while."""

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

ONE_THREAD_ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")} | {
    "OPENCV_FOR_THREADS_NUM": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}


class _SharedLimits:
    """Limits that bind the whole process, held from when their first user needs them until the last is done.

    threadpoolctl lets only the thread that set such a limit lift it, so one thread is kept for both.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limits = ExitStack()
        self._keeper: ThreadPoolExecutor | None = None

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1

    def hold(self, library: Any) -> None:
        with self._lock:
            self._keeper = self._keeper or ThreadPoolExecutor(1)
            self._keeper.submit(_hold, library, self._limits).result()

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._keeper and not self._users:
                keeper, self._keeper = self._keeper, None
                with keeper:
                    keeper.submit(self._limits.close).result()


_shared_limits = _SharedLimits()


def _hold(library: Any, limits: ExitStack) -> None:
    """Limit a library to one thread until `limits` closes, unless another thread has the say."""
    before = library.num_threads
    if before != 1:
        library.set_num_threads(1)
        if library.num_threads == 1:
            limits.callback(library.set_num_threads, before)


@lru_cache(maxsize=1)
def _libraries(modules: int) -> list[Any]:
    """The loaded libraries that have threads. Finding them takes 10 ms, so it is done again only after an import."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().lib_controllers


@contextmanager
def one_thread() -> Iterator[Callable[[], None]]:
    """Gives a function that holds the numerical libraries loaded so far to one thread, until the block ends.

    OpenMP's limit is mostly this thread's own. OpenBLAS has one for the process, which lasts while any such block does.
    """
    modules = 0

    def limit() -> None:
        nonlocal modules
        if modules != len(sys.modules):
            modules = len(sys.modules)
            # torch sets OpenMP's limit when a thread first uses it, which would undo ours. Asking is such a use.
            torch = sys.modules.get("torch")
            if torch and hasattr(torch, "get_num_threads"):  # Another thread may still be importing it.
                torch.get_num_threads()
            for library in _libraries(modules):
                if library.user_api == "blas" and library.num_threads != 1:
                    _shared_limits.hold(library)
                _hold(library, limits)

    with _shared_limits, ExitStack() as limits:
        yield limit
