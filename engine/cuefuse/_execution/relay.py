"""What runs in a Dask worker. It hands parcels to worker processes of the kind that a run on one machine has.

So a task has one thread and a timeout, can be stopped, and by crashing takes down neither the Dask worker nor its
other tasks. No plugin is imported into a process that outlives the run.
"""

import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from distributed import Reschedule, get_worker

from cuefuse._execution.pool import WorkerPool
from cuefuse._execution.process import Stopped

# Seconds that a run's processes wait for its next parcel. A run that was killed cannot say that it has ended.
LINGER = 30.0


@dataclass
class _Run:
    pool: WorkerPool = field(default_factory=WorkerPool)
    busy: int = 0
    used: float = 0.0


_runs: dict[str, _Run] = {}
_lock = threading.Lock()


def relay(name: str, pieces: list[bytes], shared: dict[int, list[bytes]]) -> bytes:
    """The pickled outcomes of a parcel of the run of that name."""
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    joined = {key: partial(b"".join, parts) for key, parts in shared.items()}
    task_batch = replace(pickle.loads(b"".join(pieces)), shared=joined)
    with _pool(name) as pool, suppress(Stopped):
        return pickle.dumps(pool.run(task_batch, lambda: state.state != "cancelled"))
    # Dask drops a cancelled task's result, unless it has come to want it again.
    raise Reschedule


@contextmanager
def _pool(name: str) -> Iterator[WorkerPool]:
    with _lock:
        if name not in _runs:
            _runs[name] = _Run()
            threading.Thread(target=_retire, args=(name,), daemon=True).start()
        run = _runs[name]
        run.busy += 1
    try:
        yield run.pool
    finally:
        with _lock:
            run.busy, run.used = run.busy - 1, time.monotonic()


def _retire(name: str) -> None:
    while True:
        time.sleep(LINGER / 10)
        with _lock:
            if not _runs[name].busy and time.monotonic() - _runs[name].used > LINGER:
                _runs.pop(name).pool.close()
                return
