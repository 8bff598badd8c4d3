"""What an engine's components run with, wherever they run: the device, and the instances that are built already."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from cuefuse._execution import Executor, Progress, Task
from cuefuse._registry.instances import InstancePool, current_pool, pooled
from cuefuse.devices import device, on_device

T = TypeVar("T")


@dataclass(frozen=True)
class Runtime:
    """One engine's device, "auto", "cpu" or "cuda", and the instances that it has built in this process."""

    device: str = "auto"
    pool: InstancePool = field(default_factory=InstancePool)

    @contextmanager
    def active(self, refresh: bool = True) -> Iterator[None]:
        """Work with them in this thread. With `refresh`, an instance whose files have changed is built anew."""
        if refresh:
            self.pool.drop_stale()
        with on_device(self.device), pooled(self.pool):
            yield

    def iterate(self, items: Iterable[T]) -> Iterator[T]:
        """The items, each made with the runtime active. The caller's own code between two of them is left alone."""
        remaining = iter(items)
        while True:
            with self.active(refresh=False):
                try:
                    item = next(remaining)
                except StopIteration:
                    return
            yield item


class RunExecutor(Executor):
    """An executor whose tasks have the run's device in every worker, and share instances within one."""

    def __init__(
        self, jobs: int | None, timeout: float, progress: Progress | None, scheduler: Any, device: str
    ) -> None:
        super().__init__(jobs, timeout, progress, scheduler)
        self._device, self._run_id = device, uuid.uuid4().hex

    def run(self, stage: str, tasks: Sequence[Task]) -> list[Any]:
        """Each task's result, as `Executor.run` gives it."""
        return super().run(stage, [_RunTask(task, self._device, self._run_id) for task in tasks])


class _RunTask:
    def __init__(self, task: Task, device: str, run_id: str) -> None:
        self._task, self._device, self._run_id = task, device, run_id

    def __reduce__(self) -> Any:
        return type(self), (self._task, self._device, self._run_id)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._task, name)

    @property
    def heavy(self) -> bool:
        return self._task.heavy

    def __call__(self) -> Any:
        in_caller = current_pool() is not None
        with on_device(self._device), nullcontext() if in_caller else _worker_state(self._run_id).active():
            if self._device == "cuda":
                device()  # A cluster's worker that has none says so before it works.
            return self._task()


class _WorkerState:
    """The instances that a worker has built, and their classes as its last task left them.

    A class from a script or notebook travels by value, so each task that arrives resets its attributes and its
    methods' globals. An instance that is not built again would miss a model that its constructor had put there.
    """

    def __init__(self) -> None:
        self._pool = InstancePool()
        self._attributes: dict[type, dict[str, Any]] = {}

    @contextmanager
    def active(self) -> Iterator[None]:
        for cls, attributes in self._attributes.items():
            for name, value in attributes.items():
                if vars(cls).get(name, value) is not value:
                    setattr(cls, name, value)
        try:
            with pooled(self._pool):
                yield
        finally:
            self._attributes = {cls: dict(vars(cls)) for cls in self._pool.classes()}


@lru_cache(maxsize=1)
def _worker_state(run_id: str) -> _WorkerState:
    """A worker keeps that of its latest run."""
    return _WorkerState()
