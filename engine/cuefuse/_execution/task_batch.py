"""Tasks and their results as bytes, which only the caller and the process that runs them ever open."""

import io
import pickle
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

import cloudpickle

from cuefuse._execution.tasks import Task
from cuefuse.errors import PluginError

received: dict[int, Any] = {}
"""In a worker process, the shared objects of the present batch."""


def _received(key: int) -> Any:
    return received[key]


class _TaskPickler(cloudpickle.Pickler):
    """Leaves out the shared objects, and notes the components that it meets."""

    def __init__(self, file: io.BytesIO, shared: Mapping[int, Any]) -> None:
        from cuefuse._registry.spec import Spec

        super().__init__(file)
        self._shared = shared
        self._spec = Spec
        self.specs: list[Spec] = []

    def reducer_override(self, value: Any) -> Any:
        if type(value) is self._spec:
            self.specs.append(value)
        if id(value) in self._shared:
            return _received, (id(value),)
        return super().reducer_override(value)


def shared_by(tasks: Sequence[Task]) -> dict[int, Any]:
    """Give the objects that the tasks declare as `shared`, by their `id`."""
    return {id(each): each for task in tasks for each in getattr(task, "shared", ())}


def unsendable(error: BaseException) -> PluginError:
    """Explain an error of pickling or unpickling to the user."""
    return PluginError(
        f"A plugin cannot be sent to or from a worker process ({type(error).__name__}: {error}). Keep locks, "
        "open files and the like out of its class and options, or run with jobs = 0."
    )


@dataclass(frozen=True)
class TaskBatch:
    """Tasks for one worker.

    Attributes:
        tasks: The pickle of their list.
        timeouts: Seconds for each task.
        cores: How many each task may keep busy.
        shared: What gives the pickle of each shared object, for a worker that lacks it.
        prepare: Called in the worker before it opens the batch.
    """

    tasks: bytes
    timeouts: list[float]
    cores: int
    shared: Mapping[int, Callable[[], bytes]] = field(default_factory=dict)
    prepare: Callable[[], None] | None = None

    @classmethod
    def pack(cls, tasks: Sequence[Task], timeout: float, cores: int) -> tuple[Self, list[Any]]:
        """Pickle the tasks, and give the batch with the `Spec` of each component in it."""
        file = io.BytesIO()
        shared = shared_by(tasks)
        packer = _TaskPickler(file, shared)
        try:
            packer.dump(tasks)
        except Exception as error:  # What pickling raises is up to the plugin's classes.
            raise unsendable(error) from error
        timeouts = [min(getattr(task, "timeout", timeout), timeout) for task in tasks]
        pickles = {key: partial(cloudpickle.dumps, value) for key, value in shared.items()}
        return cls(file.getvalue(), timeouts, cores, pickles), packer.specs


class WorkerTraceback(Exception):
    """Where in the worker an error arose."""


class Reply(NamedTuple):
    """The pickle of a result, or with a `trace`, of an error."""

    content: bytes
    trace: str = ""

    @classmethod
    def to(cls, work: Callable[[], Any]) -> "Reply":
        """Call `work`, and pickle its result or its error."""
        try:
            value, trace = work(), ""
        except Exception as error:
            value, trace = error, traceback.format_exc()
        try:
            return cls(cloudpickle.dumps(value), trace)
        except Exception as error:
            return cls(pickle.dumps(unsendable(error)), trace or traceback.format_exc())

    def open(self) -> Any:
        """Give the result, or raise the error."""
        try:
            value = pickle.loads(self.content)
        except Exception as error:
            raise unsendable(error) from (WorkerTraceback(self.trace) if self.trace else error)
        if self.trace:
            raise value from WorkerTraceback(self.trace)
        return value
