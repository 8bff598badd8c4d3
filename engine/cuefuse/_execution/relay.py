"""What runs in a Dask worker. It hands batches to worker processes of the kind that a run on one machine has.

So a task has one thread and a timeout, can be stopped, and by crashing takes down neither the Dask worker nor its
other tasks. No plugin is imported into a process that outlives the run.
"""

import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from distributed import Reschedule, get_client, get_worker

from cuefuse._execution.pool import WorkerPool
from cuefuse._execution.process import Stopped

# Seconds that a run's processes wait for its next batch. A run that was killed cannot say that it has ended.
LINGER = 30.0
# Seconds between two questions to the scheduler, whether a task is still wanted. Most tasks end before the first.
POLL = 1.0


@dataclass
class _RunWorkers:
    """One run's processes, the number of its batches under way, and when the last ended, in monotonic seconds."""

    pool: WorkerPool = field(default_factory=WorkerPool)
    busy: int = 0
    used: float = 0.0


_runs: dict[str, _RunWorkers] = {}
_lock = threading.Lock()


def relay(name: str, pieces: list[bytes], shared: dict[int, list[bytes]]) -> bytes:
    """Run a batch of tasks, and give the pickled list of their outcomes.

    Args:
        name: The run's, whose processes are used again.
        pieces: Of the pickled `TaskBatch`.
        shared: The pieces of each shared object's pickle.
    """
    joined = {key: partial(b"".join, parts) for key, parts in shared.items()}
    task_batch = replace(pickle.loads(b"".join(pieces)), shared=joined)
    with _pool(name) as pool, suppress(Stopped):
        return pickle.dumps(pool.run(task_batch, _still_wanted()))
    # Dask drops a cancelled task's result, unless it has come to want it again.
    raise Reschedule


def _still_wanted() -> Callable[[], bool]:
    """A function that says whether the scheduler still has this thread's task on this worker.

    Dask does not interrupt a running task that is cancelled, but it does take it off the worker's list.
    """
    worker = get_worker()
    key = worker.get_current_task()
    asked_at = time.monotonic()

    def wanted() -> bool:
        nonlocal asked_at
        if time.monotonic() - asked_at < POLL:
            return True
        try:
            processing = get_client().processing([worker.address])
        except KeyError:  # The scheduler has given up on this worker.
            return False
        except (OSError, RuntimeError):  # If the scheduler stays away, Dask ends this worker.
            return True
        finally:
            asked_at = time.monotonic()
        return key in processing[worker.address]

    return wanted


@contextmanager
def _pool(name: str) -> Iterator[WorkerPool]:
    with _lock:
        if name not in _runs:
            _runs[name] = _RunWorkers()
            threading.Thread(target=_retire, args=(name,), daemon=True).start()
        run = _runs[name]
        run.busy += 1
    try:
        yield run.pool
    finally:
        with _lock:
            run.busy -= 1
            run.used = time.monotonic()


def _retire(name: str) -> None:
    while True:
        time.sleep(LINGER / 10)
        with _lock:
            if not _runs[name].busy and time.monotonic() - _runs[name].used > LINGER:
                _runs.pop(name).pool.close()
                return
