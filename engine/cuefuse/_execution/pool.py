"""The worker processes of one run on one machine."""

from collections.abc import Callable, Sequence

from cuefuse._execution.process import Worker
from cuefuse._execution.task_batch import Reply, TaskBatch
from cuefuse._execution.tasks import Lost, Task


class WorkerPool:
    """Gives each thread that calls at the same time a worker of its own. `size` is how many are meant to."""

    def __init__(self, size: int = 1) -> None:
        self.size = self.width = size
        self._idle: list[Worker] = []

    def pack(self, tasks: Sequence[Task], timeout: float, others: int) -> TaskBatch:
        """Pickle the tasks. Where there are fewer batches than workers, they share the idle workers' cores."""
        return TaskBatch.pack(tasks, timeout, max(self.size // (others + 1), 1))[0]

    def run(self, task_batch: TaskBatch, wanted: Callable[[], bool]) -> list[Reply | Lost]:
        """Run a batch in an idle worker, or a new one, and give each task's outcome."""
        try:
            worker = self._idle.pop()
        except IndexError:
            worker = Worker()
        try:
            return worker.run(task_batch, wanted)
        finally:
            self._idle.append(worker)

    def close(self) -> None:
        """End the workers that are idle."""
        while self._idle:
            self._idle.pop().stop()
