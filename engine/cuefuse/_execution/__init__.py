"""Running tasks: in this process where they are light, and else in worker processes, here or on a Dask cluster."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING, Any, Self

from cuefuse._execution.tasks import Lost, Task
from cuefuse._execution.thread_limits import one_thread
from cuefuse.threads import cores, with_cores

if TYPE_CHECKING:
    from cuefuse._execution.dispatch import Dispatcher

__all__ = ["DEFAULT_TIMEOUT", "Executor", "Lost", "Progress", "Task", "one_thread"]

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, and how many of its files or tasks are done, of how many in all."""

# Seconds for one task, where the caller names no other limit.
DEFAULT_TIMEOUT = 7200.0
# Starting workers and importing in them takes about this many seconds, so shorter work stays in this process.
WORKER_START = 2.0
# Light tasks go to workers in batches of about this many seconds.
BATCH_SECONDS = 1.0
# Where their time is unknown, they make this many batches for each worker, so that all finish at about the same time.
BATCHES_EACH = 8


class Executor:
    """Runs tasks on up to `jobs` workers (default: one per core), or with `jobs=0` all in this process.

    With a `scheduler`, the address of Dask's or a client of it, all that can be sent runs on that cluster.

    Every task gets one thread, so that results do not depend on the number of workers or cores. A component whose
    results cannot depend on it may use as many as `cuefuse.threads.cores` gives.
    """

    def __init__(
        self,
        jobs: int | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        progress: Progress | None = None,
        scheduler: Any = None,
    ) -> None:
        self._jobs = jobs
        self._timeout = timeout
        self._scheduler = scheduler
        self.progress = progress or (lambda stage, done, total: None)
        self._dispatcher: Dispatcher | None = None
        self._held = ExitStack()
        self._limit: Callable[[], None] = lambda: None

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._workers()  # A cluster that cannot serve is refused before any slow work.
        # What the caller computes between two stages keeps to one thread too.
        self._limit = self._held.enter_context(one_thread())
        return self

    def __exit__(self, *error: object) -> None:
        self._dispatcher = None
        self._held.close()

    @property
    def cores(self) -> int:
        """How many of this machine's cores the run may keep busy."""
        return self._jobs or cores()

    @property
    def worker_count(self) -> int:
        """How many tasks can run at once."""
        if self._scheduler is not None:
            return self._workers().size
        return 1 if self._jobs == 0 else self.cores

    @property
    def is_local(self) -> bool:
        """Whether all tasks run on this machine."""
        return self._scheduler is None

    @property
    def has_own_workers(self) -> bool:
        """Whether tasks may go to worker processes on this machine."""
        return self._jobs != 0 and self.is_local

    def _workers(self) -> "Dispatcher":
        if self._dispatcher is None:
            from cuefuse._execution.cluster import Cluster
            from cuefuse._execution.dispatch import Dispatcher
            from cuefuse._execution.pool import WorkerPool

            site = WorkerPool(self.cores) if self._scheduler is None else Cluster(self._scheduler)
            self._dispatcher = Dispatcher(site, self._timeout)
            self._held.callback(self._dispatcher.stop)
        return self._dispatcher

    def run(self, stage: str, tasks: Sequence[Task]) -> list[Any]:
        """Run the tasks, and give each one's result in order, or `Lost` if its worker crashed or hung.

        An error that a task raises is raised here. Other tasks are then under way until the executor is closed, and
        it must run no more.

        Args:
            stage: The name under which progress is reported.
            tasks: Those that are `heavy` go to workers at once, and the rest only if they prove slow.
        """
        results: dict[int, Any] = {}
        units = [getattr(task, "units", 1) for task in tasks]
        done, total = 0, sum(units)

        def finish(index: int, result: Any) -> None:
            nonlocal done
            results[index] = result
            done += units[index]
            self.progress(stage, done, total)

        if tasks:
            self.progress(stage, 0, total)
        remote = self._scheduler is not None
        heavy = {i: task for i, task in enumerate(tasks) if task.heavy and (remote or self._jobs != 0)}
        light = {i: task for i, task in enumerate(tasks) if i not in heavy}
        both_work_here = heavy and light and not remote
        with self._workers().sparing_a_core() if both_work_here else nullcontext():
            if heavy:
                self._workers().send(heavy)
            if remote:
                self._move(light, light, math.ceil(len(light) / (BATCHES_EACH * self._workers().size)))
            self._run_here(light, finish, 1 if heavy else self._jobs)
        if len(results) < len(tasks):
            for index, result in self._workers().results():
                finish(index, result)
        self._limit()
        return [results[index] for index in range(len(tasks))]

    def _move(self, light: dict[int, Task], indices: Iterable[int], size: int) -> None:
        """Take those of the tasks that can be sent out of `light`, and send them `size` at a time."""
        moving = [index for index in indices if getattr(light[index], "portable", True)]
        if moving:
            self._workers().send({index: light.pop(index) for index in moving}, size)

    def _run_here(self, light: dict[int, Task], finish: Callable[[int, Any], None], granted: int | None) -> None:
        """Run the tasks, each `granted` so many cores, and once they prove slow, move the rest to workers."""
        waiting = deque(light)
        may_move = self.has_own_workers
        done = 0
        spent = slowest = 0.0
        with one_thread() as limit:
            while waiting:
                # The slowest task is left out of the estimate, as it is mostly the one that paid for imports.
                usual = spent - slowest
                if may_move and usual > WORKER_START and usual / done * len(waiting) > 3 * WORKER_START:
                    if self.cores > 1:
                        self._move(light, waiting, max(int(BATCH_SECONDS * done / usual), 1))
                    waiting = deque(index for index in waiting if index in light)
                    may_move = False
                    continue
                index = waiting.popleft()
                done += 1
                limit()
                began = time.perf_counter()
                finish(index, with_cores(granted, light[index]) if granted else light[index]())
                took = time.perf_counter() - began
                spent += took
                slowest = max(slowest, took)
