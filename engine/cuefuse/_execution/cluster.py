"""A Dask cluster as the place where batches run. Dask only carries them: see `relay` for the other end."""

import pickle
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from typing import Any

from cuefuse import weights
from cuefuse._execution.needs import ClusterError, Needs, software
from cuefuse._execution.process import WATCH, Stopped
from cuefuse._execution.task_batch import Reply, TaskBatch
from cuefuse._execution.tasks import Lost, Task

# Seconds to wait for the scheduler, and then for a first worker.
CONNECT = 10.0
# Seconds that a run waits for new workers after it has lost them all.
MAX_WAIT_FOR_WORKERS = 300.0
# Seconds between two counts of the workers.
COUNT_INTERVAL = 5.0
# Batches under way for each worker's thread, and at least, so that workers that join later find work.
AHEAD = 2
MIN_WIDTH = 64
# Bytes in one piece of data. Dask warns of anything above 10 MB.
PIECE = 2**23
RESUME = "What was extracted so far is in the cache."


def _entrance() -> Callable[..., Any]:
    """A function that travels by value, so that it can answer where cuefuse is missing or different."""

    def cuefuse_batch(expected: dict[str, str], *arguments: Any) -> bytes | str:
        from importlib import import_module
        from socket import gethostname

        try:
            found = import_module("cuefuse._execution.needs").software()
        except ImportError as error:
            return f"on {gethostname()} lacks this version of cuefuse ({error})"
        for name, version in expected.items():
            if found.get(name) != version:
                return f"on {gethostname()} has {name} {found.get(name)}, and this process {version}"
        return import_module("cuefuse._execution.relay").relay(*arguments)

    return cuefuse_batch


class Cluster:
    """A `Site` on Dask. `scheduler` is an address, or a client, which is left open."""

    def __init__(self, scheduler: Any) -> None:
        self._own = isinstance(scheduler, str)
        self._client = _connected(scheduler) if self._own else scheduler
        self._run = uuid.uuid4().hex
        self._lock = threading.Lock()
        self._shared: dict[int, list[Any]] = {}
        self._fetched: set[Any] = set()
        try:
            self.size = self._first_count()
        except BaseException:
            self.close()
            raise
        self.width = max(AHEAD * self.size, MIN_WIDTH)
        self._counted_at = self._had_workers_at = time.monotonic()

    def _count(self) -> int:
        try:
            return int(sum(self._client.nthreads().values()))
        except (OSError, RuntimeError, AttributeError) as error:  # A closed client has no scheduler.
            raise ClusterError(f"The Dask scheduler does not answer ({error}).") from error

    def _first_count(self) -> int:
        deadline = time.monotonic() + CONNECT
        while True:
            count = self._count()
            if count:
                return count
            if time.monotonic() > deadline:
                address = self._client.scheduler_info()["address"]
                raise ClusterError(f"The Dask scheduler has no workers. Start some with: dask worker {address}")
            time.sleep(WATCH)

    def pack(self, tasks: Sequence[Task], timeout: float, others: int) -> TaskBatch:
        """Pickle the tasks with what a worker must have for them, and fetch the weights that they declare."""
        task_batch, specs = TaskBatch.pack(tasks, timeout, cores=1)
        with self._lock:
            # A cluster's machines are often offline. A worker that needs the weights and lacks them says so.
            for wanted in set(weights.declared(specs)) - self._fetched:
                self._fetched.add(wanted)
                with suppress(weights.WeightsError):
                    weights.fetch(wanted)
        files = [file for task in tasks for file in getattr(task, "files", ())]
        return replace(task_batch, prepare=Needs.of(specs, files))

    def _stored(self, content: bytes) -> list[Any]:
        """Pieces that the scheduler keeps. Scattered data would be lost with the worker that held it."""
        return [
            self._client.submit(bytes, content[first : first + PIECE], key=f"cuefuse_data-{uuid.uuid4().hex}")
            for first in range(0, len(content), PIECE)
        ]

    def run(self, task_batch: TaskBatch, wanted: Callable[[], bool]) -> list[Reply | Lost]:
        """Run a batch on some worker of the cluster, and give each task's outcome."""
        with self._lock:
            for key in task_batch.shared.keys() - self._shared.keys():
                self._shared[key] = self._stored(task_batch.shared[key]())
        content = pickle.dumps(replace(task_batch, shared={}))
        pieces = self._stored(content) if len(content) > PIECE else [content]
        shared = {key: self._shared[key] for key in task_batch.shared}
        future = self._client.submit(_entrance(), software(), self._run, pieces, shared, pure=False)
        try:
            answer = self._awaited(future, wanted)
        finally:
            future.release()  # Dask cancels a task that no client wants.
        if isinstance(answer, str):
            raise ClusterError(
                f"The cluster's worker {answer}. Install the same on every machine, and restart the workers."
            )
        return list(pickle.loads(answer))

    def _awaited(self, future: Any, wanted: Callable[[], bool]) -> bytes | str:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        patience = CONNECT
        while wanted():
            # A finished task is pending again if its worker dies before the result is fetched.
            if future.done():
                try:
                    return future.result(patience)
                except TimeoutError:
                    patience *= 2
                except (Exception, CancelledError) as error:
                    raise ClusterError(f"The cluster failed: {str(error).rstrip('.')}. {RESUME}") from error
            elif done.wait(WATCH):
                done.clear()
            else:
                self._require_workers()
        raise Stopped

    def _require_workers(self) -> None:
        now = time.monotonic()
        if now - self._counted_at > COUNT_INTERVAL:
            self._counted_at = now
            if self._count():
                self._had_workers_at = now
            elif now - self._had_workers_at > MAX_WAIT_FOR_WORKERS:
                raise ClusterError(f"The cluster has had no workers for {MAX_WAIT_FOR_WORKERS:g} s. {RESUME}")

    def close(self) -> None:
        """Release the shared objects, and close the client if it was made here."""
        self._shared.clear()
        if self._own:
            self._client.close()


def _connected(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ClusterError(f'A scheduler needs Dask ({error}). Run: pip install "cuefuse[dask]"') from None
    try:
        return Client(address, timeout=CONNECT, set_as_default=False, name="cuefuse")
    except (OSError, ValueError) as error:
        raise ClusterError(
            f"No Dask scheduler answers at '{address}' ({error}). Give the address that `dask scheduler` prints, "
            "such as tcp://127.0.0.1:8786."
        ) from None
