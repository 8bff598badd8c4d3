"""Sending tasks to workers and gathering their results, in the same way wherever the workers are."""

import queue
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from cuefuse._execution.process import WATCH
from cuefuse._execution.task_batch import Reply, TaskBatch, shared_by
from cuefuse._execution.tasks import Lost, Task


class Site(Protocol):
    """Where tasks run. It has `size` workers, and is given up to `width` batches at a time."""

    size: int
    width: int

    def pack(self, tasks: Sequence[Task], timeout: float, others: int) -> TaskBatch:
        """Pickle tasks of `timeout` seconds each. `others` is the number of other batches that are under way."""

    def run(self, task_batch: TaskBatch, wanted: Callable[[], bool]) -> list[Reply | Lost]:
        """Give each task's outcome, up to the first error. Raise `Stopped` once it is no longer `wanted`."""

    def close(self) -> None:
        """Release the workers."""


class Dispatcher:
    """Sends tasks to a `Site`. A thread pickles each batch when its turn comes, so few are in memory at once.

    The threads are daemons. A `ThreadPoolExecutor` would keep a program that is ending until every batch was done.
    """

    def __init__(self, site: Site, timeout: float) -> None:
        self.size = site.size
        self._site = site
        self._timeout = timeout
        self._threads: list[threading.Thread] = []
        self._places = threading.Semaphore(site.width)
        self._waiting: queue.SimpleQueue[tuple[dict[int, Task], int] | None] = queue.SimpleQueue()
        self._finished: queue.SimpleQueue[dict[int, Any] | BaseException] = queue.SimpleQueue()
        self._awaited = 0
        self._stopped = False
        # Workers know a shared object by its id, which no other may come to have.
        self._shared: dict[int, Any] = {}

    def sparing_a_core(self) -> threading.Semaphore:
        """Give a context in which one worker fewer is busy, so that the caller can work too."""
        return self._places

    def send(self, tasks: Mapping[int, Task], size: int = 1) -> None:
        """Send numbered tasks, `size` to a batch."""
        self._shared |= shared_by(list(tasks.values()))
        numbered = list(tasks.items())
        batches = [dict(numbered[first : first + size]) for first in range(0, len(numbered), size)]
        self._awaited += len(batches)
        for batch in batches:
            self._waiting.put((batch, self._awaited - 1))
            if len(self._threads) < self._site.width:
                thread = threading.Thread(target=self._serve, name="cuefuse-dispatch", daemon=True)
                thread.start()
                self._threads.append(thread)

    def _serve(self) -> None:
        for work in iter(self._waiting.get, None):
            if self._stopped:
                break
            try:
                self._finished.put(self._run(*work))
            except BaseException as error:
                self._finished.put(error)
        self._waiting.put(None)  # Each thread that ends wakes the next.

    def _run(self, tasks: dict[int, Task], others: int) -> dict[int, Any]:
        with self._places:
            task_batch = self._site.pack(list(tasks.values()), self._timeout, others)
            outcomes = self._site.run(task_batch, lambda: not self._stopped)
        results = [outcome if isinstance(outcome, Lost) else outcome.open() for outcome in outcomes]
        return dict(zip(tasks, results, strict=True))

    def results(self) -> Iterator[tuple[int, Any]]:
        """The number and result of every task that was sent, as they come. An error is raised once it arrives."""
        while self._awaited:
            finished = None
            with suppress(queue.Empty):  # On Windows, Ctrl-C does not end a wait.
                finished = self._finished.get(timeout=WATCH)
            if isinstance(finished, BaseException):
                raise finished
            if finished:
                self._awaited -= 1
                yield from finished.items()

    def stop(self) -> None:
        """Abandon the tasks that are under way or waiting, and close the site."""
        self._stopped = True
        self._waiting.put(None)
        try:
            for thread in self._threads:
                thread.join()
        finally:
            self._site.close()
