"""Where predictions run. In a process of its own, a decoder that crashes, hangs or swells costs only its request.

The processes are those of `_execution`. This file adds the service's queue and its limits on time and memory.
"""

import logging
import math
import queue
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import cloudpickle

from cuefuse._engine import Engine
from cuefuse._execution.process import IMPORT_TIMEOUT, Stopped, WorkerFailure, WorkerProcess
from cuefuse._service import answering
from cuefuse._service.answering import Answer, Question
from cuefuse._service.refusal import Refusal
from cuefuse._service.settings import MEGABYTE, ServiceSettings
from cuefuse._service.warming import warm
from cuefuse.errors import PluginError
from cuefuse.threads import cores

# Replacing a worker takes about this many seconds, so it may go on for as long with work that nobody awaits.
RESTART = 3.0
STOPPING = "The service is stopping."

# A question, the event that is set when its client has gone, and where its answer goes.
_Job = tuple[Question, threading.Event, Future[Answer]]
_log = logging.getLogger("cuefuse.serve")


class Workers:
    """Runs `settings.workers` predictions at a time, in order of arrival. With `jobs=0` they run in this process."""

    def __init__(self, engine: Engine, settings: ServiceSettings) -> None:
        self._engine = engine
        self._settings = settings
        self._lock = threading.Lock()
        self._pool: _Threads | _Processes | None = None

    @property
    def started(self) -> bool:
        """Whether requests can be submitted."""
        return self._pool is not None

    def start(self) -> None:
        """Start the workers, unless they run already, and return once every one is warm."""
        with self._lock:
            if self._pool is None:
                pool = _Threads if self._settings.jobs == 0 else _Processes
                self._pool = pool(self._engine, self._settings)

    def submit(self, question: Question, abandoned: threading.Event) -> Future[Answer]:
        """Queue one prediction.

        Args:
            question: What is asked, and of which inputs.
            abandoned: The caller sets it when it no longer wants the answer.
        """
        pool = self._pool
        if pool is None:
            raise Refusal(503, STOPPING)
        return pool.submit(question, abandoned)

    def stop(self) -> None:
        """End the workers. Requests that a process has not yet answered get status 503."""
        with self._lock:
            pool, self._pool = self._pool, None
        if pool is not None:
            pool.stop()


class _Threads:
    """Predicts in threads of this process, which nothing can stop."""

    def __init__(self, engine: Engine, settings: ServiceSettings) -> None:
        warm(engine)
        self._answer = partial(answering.answer, engine, limits=settings.limits)
        self._threads = ThreadPoolExecutor(settings.workers, "cuefuse-predict")

    def submit(self, question: Question, abandoned: threading.Event) -> Future[Answer]:
        return self._threads.submit(self._answer, question)

    def stop(self) -> None:
        self._threads.shutdown(wait=False)


class _Processes:
    """Predicts in worker processes. Each belongs to one thread, as it would end with the thread that started it."""

    def __init__(self, engine: Engine, settings: ServiceSettings) -> None:
        try:
            model = cloudpickle.dumps(engine._trained)
        except Exception as error:
            raise PluginError(f"The model cannot be sent to a worker process ({error}). Use jobs = 0.") from error
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        ready: list[Future[None]] = [Future() for _ in range(settings.workers)]
        try:
            for started in ready:
                worker = _ModelWorker(model, engine._runtime.device, settings, self._stopping)
                thread = threading.Thread(target=self._serve, args=(worker, started), daemon=True)
                thread.start()
                self._threads.append(thread)
            for started in ready:
                started.result()
        except BaseException:
            self.stop()
            raise

    def submit(self, question: Question, abandoned: threading.Event) -> Future[Answer]:
        answer: Future[Answer] = Future()
        self._jobs.put((question, abandoned, answer))
        if self._stopping.is_set() and answer.cancel():  # The threads may have ended already.
            raise Refusal(503, STOPPING)
        return answer

    def stop(self) -> None:
        self._stopping.set()
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self, worker: "_ModelWorker", ready: Future[None]) -> None:
        _settle(ready, worker.start)
        if ready.exception():
            return
        for question, abandoned, answer in iter(self._jobs.get, None):
            _settle(answer, partial(worker.answer, question, abandoned))
            worker.renew()
        worker.kill()


def _settle(future: Future[Any], work: Callable[[], Any]) -> None:
    """Give the future the result or the error of `work`, which is not called if the future was cancelled."""
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)


class _ModelWorker:
    """One process that holds the model, and is replaced when it fails."""

    def __init__(self, model: bytes, device: str, settings: ServiceSettings, stopping: threading.Event) -> None:
        self._model = model
        self._device = device
        self._settings = settings
        self._stopping = stopping
        self._cores = max(cores() // settings.workers, 1)
        self._max_growth = settings.max_memory * MEGABYTE
        self._process: WorkerProcess | None = None
        self._warm_memory = 0

    def start(self) -> None:
        """Start the process, and have it load the model and warm up."""
        self._process = WorkerProcess()
        load = partial(answering.load_in_worker, self._model, self._device, self._cores)
        try:
            self._process.ask(load, IMPORT_TIMEOUT, lambda: not self._stopping.is_set()).open()
        except Exception as error:
            self.kill()
            problem = f"{type(error).__name__}: {error}"
            if isinstance(error, WorkerFailure):
                problem = error.lost.reason
            raise PluginError(f"A worker process cannot load the model ({problem}). Try jobs = 0.") from error
        self._warm_memory = self._process.memory()

    def renew(self) -> None:
        """Replace the process if it has died, or if a plugin that leaks has grown it."""
        process = self._process
        if process and process.alive and process.memory() - self._warm_memory <= self._max_growth:
            return
        self.kill()
        try:
            if not self._stopping.is_set():
                self.start()
        except (PluginError, OSError) as error:
            if not self._stopping.is_set():
                _log.error("%s", error)

    def answer(self, question: Question, abandoned: threading.Event) -> Answer:
        """Predict one recording within the limits."""
        self.renew()  # A process that died while idle is no fault of this request.
        if self._process is None:
            return Refusal(503, STOPPING if self._stopping.is_set() else "No worker is running.")
        request = partial(answering.answer_in_worker, question, self._settings.limits, self._cores)
        try:
            reply = self._process.ask(request, math.inf, self._watch(self._process, abandoned))
        except Refusal as refusal:
            self.kill()
            return Refusal(*refusal.args)  # Without the traceback, which holds the request.
        except (Stopped, WorkerFailure):
            # A service manager sends its SIGTERM to the workers too.
            if self.kill() == -signal.SIGTERM or self._stopping.is_set():
                return Refusal(503, STOPPING)
            detail = "This input crashed the process that read it. Export it again."
            return Refusal(422, detail, "A worker process died, and is replaced.")
        return reply.open()

    def _watch(self, process: WorkerProcess, abandoned: threading.Event) -> Callable[[], bool]:
        """A function that says whether a prediction that begins now may go on. Past a limit it raises `Refusal`."""
        settings = self._settings
        began = time.monotonic()
        memory_before = process.memory()

        def wanted() -> bool:
            seconds = time.monotonic() - began
            if process.memory() - memory_before > self._max_growth:
                raise Refusal(413, f"This input needs more than {settings.max_memory:g} MB of memory. Send less.")
            if seconds > settings.timeout:
                raise Refusal(413, f"This input takes more than {settings.timeout:g} s to predict. Send less.")
            if seconds > RESTART and abandoned.is_set():
                raise Refusal(503, "The request was abandoned.")
            return not self._stopping.is_set()

        return wanted

    def kill(self) -> int | None:
        """End the process, if there is one, and give its exit status."""
        process, self._process = self._process, None
        return process.kill() if process else None
