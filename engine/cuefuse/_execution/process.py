"""One worker process, seen from outside. It has one task at a time, so a crash or a hang is known to be that task's.

It is a plain subprocess: it neither forks nor runs the caller's script again, and a daemonic process may start one.
"""

import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psutil

from cuefuse._execution import worker
from cuefuse._execution.task_batch import Reply, TaskBatch
from cuefuse._execution.tasks import Lost
from cuefuse._execution.thread_limits import ONE_THREAD_ENVIRONMENT
from cuefuse.errors import CuefuseError

# A task whose process fails is tried once more, as the fault may have been the machine's.
MAX_ATTEMPTS = 2
# Seconds that a new worker has for its imports, however short the timeout of its task.
IMPORT_TIMEOUT = 120.0
# These libraries report usage unless they are told before they start, whichever plugin imports them.
_NO_REPORTING = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
# Seconds between two looks at whether a busy worker is still wanted.
WATCH = 0.05
# Seconds between two looks at its use of the processor.
SAMPLE = 2.0
# A task hangs if it computes nothing for this many seconds, or this share of its timeout if that is longer.
STALL = 300.0
STALL_SHARE = 1 / 24
# Seconds of processor time that tell work from waiting.
SOME_WORK = 0.05
# A process that has grown by this many bytes since its first batch is replaced, as a plugin may leak.
MAX_GROWTH = 2e9

# Dask sets this for its workers. It has glibc hand freed memory back at once, which slows a fit by a quarter.
_TRIM = "MALLOC_TRIM_THRESHOLD_"
_START = "import sys; sys.path[:] = sys.argv[1:]; from cuefuse._execution.worker import main; main()"


class Stopped(Exception):
    """Nobody awaits the result any longer."""


class WorkerFailure(Exception):
    """A process crashed, hung or ran out of time. It is `final` if another attempt would fare no better."""

    def __init__(self, reason: str, crashed: bool = False, final: bool = False) -> None:
        self.lost = Lost(reason, crashed)
        self.final = final


@contextmanager
def _deaf_to_interrupts() -> Iterator[int]:
    """Gives the creation flags of a process that Ctrl-C does not reach, even while its Python starts."""
    if sys.platform == "win32":
        yield subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield 0
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


class WorkerProcess:
    """A Python process that answers one request at a time. On Linux it ends with the thread that started it.

    Attributes:
        ready: Whether it has finished starting.
        holds: The keys of the shared objects that it has been sent.
    """

    def __init__(self) -> None:
        with _deaf_to_interrupts() as flags:
            self._process = psutil.Popen(
                [sys.executable, "-P", "-c", _START, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if sys.__stderr__ else subprocess.DEVNULL,
                env={name: value for name, value in os.environ.items() if name != _TRIM}
                | ONE_THREAD_ENVIRONMENT
                | _NO_REPORTING,
                creationflags=flags,
            )
        self.ready = False
        self.holds: set[int] = set()
        self._weighed_at = -math.inf
        self._first_size: float | None = None
        self._growth = 0.0
        self._replies: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        with self._process.stdout as pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            self.ready = any(line.endswith(worker.READY) for line in pipe)
            while True:
                self._replies.put(pickle.load(pipe))
        self._replies.put(None)

    def ask(self, request: "partial[Any]", timeout: float, wanted: Callable[[], bool]) -> Reply:
        """Have the process call `request`, and wait for its result or its error.

        Args:
            request: It is pickled.
            timeout: Seconds; may be infinite.
            wanted: Called every `WATCH` seconds while waiting. What it raises is passed on.

        Raises:
            Stopped: `wanted` gave False.
            WorkerFailure: The process crashed, hung or ran out of time. After any error it must be killed.
        """
        with suppress(OSError):  # It has died, as the wait will show.
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()
        # Time is counted in looks, so that none passes while the run is suspended or the machine sleeps.
        looks = 0
        max_stall = max(STALL, STALL_SHARE * timeout)
        cpu_seconds = 0.0
        busy_seconds = 0.0
        last_busy = 0.0
        while wanted():
            # A process that it has forked may keep the pipe open after its death.
            dead = looks > 0 and not self.alive
            with suppress(queue.Empty):
                reply = self._replies.get(timeout=WATCH)
                if reply is not None:
                    return reply
                dead = True
            if dead:
                raise WorkerFailure("its process crashed or ran out of memory", crashed=True)
            looks += 1
            waited = looks * WATCH
            if looks % round(SAMPLE / WATCH) == 0:
                cpu_now = self._total(_cpu_seconds)
                if abs(cpu_now - cpu_seconds) > SOME_WORK:
                    cpu_seconds = cpu_now
                    busy_seconds += SAMPLE
                    last_busy = waited
            if waited >= timeout:
                # Work that was too long once will be so again. A wait may have been bad luck.
                reason = f"it did not finish within the timeout of {timeout:g} s"
                raise WorkerFailure(reason, final=busy_seconds > max(timeout / 2, SAMPLE))
            if waited - last_busy >= max_stall:
                reason = f"it hung, and computed nothing for {max_stall:g} s (a longer timeout allows more)"
                raise WorkerFailure(reason)
        raise Stopped

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [self._process, *self._process.children(recursive=True)]
        return []

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        with suppress(psutil.Error):
            return sum(map(measure, self._family()))
        return 0.0

    @property
    def alive(self) -> bool:
        """Whether the process still runs."""
        return self._process.poll() is None

    def memory(self) -> int:
        """Give the bytes that the process itself has in memory, or zero once it has ended."""
        with suppress(psutil.Error):
            return int(self._process.memory_info().rss)
        return 0

    def reusable(self) -> bool:
        """Whether it is alive and, with all that it has started, has grown by less than `MAX_GROWTH`."""
        if time.monotonic() - self._weighed_at > SAMPLE:
            self._weighed_at = time.monotonic()
            size = self._total(lambda process: process.memory_info().rss)
            if self._first_size is None:
                self._first_size = size
            self._growth = size - self._first_size
        return self.alive and self._growth < MAX_GROWTH

    def kill(self) -> int | None:
        """End the process and all that it has started, and give its exit status."""
        for process in self._family():
            with suppress(psutil.Error):
                process.kill()
        status = self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()
        return status


def _cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


class Worker:
    """Runs batches in a process, which it replaces when that fails. One thread at a time uses it."""

    def __init__(self) -> None:
        self._process: WorkerProcess | None = None

    def run(self, task_batch: TaskBatch, wanted: Callable[[], bool]) -> list[Reply | Lost]:
        """Run a batch, and give an outcome for each task up to the first that raises an error.

        Raises:
            Stopped: `wanted` gave False.
        """
        outcomes: list[Reply | Lost] = []
        failures = 0
        if self._process and not self._process.reusable():
            self.stop()
        while len(outcomes) < len(task_batch.timeouts):
            try:
                for reply in self._replies(task_batch, len(outcomes), wanted):
                    outcomes.append(reply)
                    failures = 0
                    if reply.trace:
                        return outcomes
            except WorkerFailure as failure:
                started = self._process and self._process.ready
                self.stop()
                failures += 1
                if failure.final or failures == MAX_ATTEMPTS:
                    if not started:
                        raise CuefuseError(f"A worker cannot start: {failure.lost.reason}. Try jobs = 0.") from None
                    outcomes.append(failure.lost)
                    failures = 0
            except BaseException:
                self.stop()
                raise
        return outcomes

    def _replies(self, task_batch: TaskBatch, first: int, wanted: Callable[[], bool]) -> Iterator[Reply]:
        if not wanted():
            raise Stopped
        if self._process is None:
            self._process = WorkerProcess()
        process = self._process
        shared = {key: None if key in process.holds else pickled() for key, pickled in task_batch.shared.items()}
        opening = partial(worker.load, task_batch.tasks, shared, task_batch.prepare)
        opened = process.ask(opening, max(*task_batch.timeouts, IMPORT_TIMEOUT), wanted)
        process.holds = set() if opened.trace else set(shared)
        del shared, opening
        if opened.trace:
            yield opened
        for index in range(first, len(task_batch.timeouts)):
            yield process.ask(partial(worker.run, index, task_batch.cores), task_batch.timeouts[index], wanted)

    def stop(self) -> None:
        """End the process. The next batch starts another."""
        if self._process:
            process, self._process = self._process, None
            process.kill()
