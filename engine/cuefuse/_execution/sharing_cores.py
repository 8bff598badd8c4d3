"""Running a few short pieces of work at once in this process, each on its share of the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from cuefuse.threads import cores, with_cores

T = TypeVar("T")


def side_by_side(works: Sequence[Callable[[], T]]) -> list[T]:
    """The result of each. They see the caller's device and instances, and all have ended before any error is raised."""
    # Counting the cores reads files, so it is done only when there is something to share them between.
    if len(works) < 2 or (available := cores()) < 2:
        return [work() for work in works]
    count = min(len(works), available)
    share = available // count
    with ThreadPoolExecutor(count) as threads:
        futures = [threads.submit(copy_context().run, with_cores, share, work) for work in works]
    return [future.result() for future in futures]
