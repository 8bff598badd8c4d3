"""Where predictions run. In a process of its own, a decoder that crashes, hangs or swells costs only its request."""

import logging
import pickle
import queue
import signal
import threading
import time
import traceback
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle
import psutil
from loky import cpu_count
from loky.backend.process import LokyProcess

from cuefuse._engine import Engine
from cuefuse._execution.process import IMPORT_TIMEOUT
from cuefuse._execution.thread_limits import ONE_THREAD_ENVIRONMENT
from cuefuse._service.answering import answer
from cuefuse._service.refusal import Refusal
from cuefuse._service.settings import MEGABYTE, ServiceSettings
from cuefuse._service.warming import warm
from cuefuse.errors import PluginError
from cuefuse.limits import Limits
from cuefuse.threads import with_cores

# Seconds between two looks at a busy worker's clock and memory.
WATCH = 0.05
# Replacing a worker takes about this many seconds, so it may go on for as long with work that nobody awaits.
RESTART = 3.0
STOPPING = "The service is stopping."

Answer = dict[str, Any] | Refusal
_log = logging.getLogger("cuefuse.serve")


class Workers:
    """Runs `settings.workers` predictions at a time, in order of arrival. With `jobs=0` they run in this process."""

    def __init__(self, engine: Engine, settings: ServiceSettings) -> None:
        self._engine, self._settings = engine, settings
        self._lock = threading.Lock()
        self._threads: ThreadPoolExecutor | None = None
        self._processes: list[_Process] = []
        self._idle: queue.SimpleQueue[_Process] = queue.SimpleQueue()

    def start(self) -> None:
        """Returns once every worker is warm. It does nothing if they run already."""
        with self._lock:
            if self._threads:
                return
            if self._settings.jobs == 0:
                warm(self._engine)
            else:
                self._start_processes()
            self._threads = ThreadPoolExecutor(self._settings.workers, "cuefuse-predict")

    def _start_processes(self) -> None:
        try:
            model = cloudpickle.dumps(self._engine._trained)
        except Exception as error:
            raise PluginError(f"The model cannot be sent to a worker process ({error}). Use jobs = 0.") from error
        self._processes = [_Process(model, self._settings) for _ in range(self._settings.workers)]
        self._idle = queue.SimpleQueue()
        try:
            for process in self._processes:
                process.launch()
            for process in self._processes:
                process.await_ready()
                self._idle.put(process)
        except BaseException:
            for process in self._processes:
                process.stop()
            raise

    @property
    def started(self) -> bool:
        return self._threads is not None

    def submit(self, inputs: Mapping[str, Any], abandoned: threading.Event) -> Future[Answer]:
        """The caller sets `abandoned` when it no longer wants the answer."""
        if not self._threads:
            raise Refusal(503, STOPPING)
        if self._settings.jobs == 0:
            return self._threads.submit(answer, self._engine, inputs, self._settings.limits)
        return self._threads.submit(self._run, inputs, abandoned)

    def _run(self, inputs: Mapping[str, Any], abandoned: threading.Event) -> Answer:
        process = self._idle.get()
        try:
            return process.answer(inputs, abandoned)
        finally:
            if process.fit:
                self._idle.put(process)
            else:
                threading.Thread(target=self._replace, args=(process, self._idle), daemon=True).start()

    @staticmethod
    def _replace(process: "_Process", idle: "queue.SimpleQueue[_Process]") -> None:
        try:
            process.revive()
        finally:
            idle.put(process)

    def stop(self) -> None:
        with self._lock:
            threads, self._threads = self._threads, None
            for process in self._processes:
                process.stop()
        if threads:
            threads.shutdown(wait=self._settings.jobs != 0)


class _Process:
    """One worker process. One thread at a time uses it, though any may `stop` it."""

    def __init__(self, model: bytes, settings: ServiceSettings) -> None:
        self.fit = False
        self._model, self._settings = model, settings
        self._process: Any = None
        self._lock = threading.Lock()
        self._stopped = False

    def launch(self) -> None:
        with self._lock:
            if self._stopped:
                raise PluginError(STOPPING)
            self._pipe, theirs = Pipe()
            arguments = theirs, self._settings.limits, max(cpu_count() // self._settings.workers, 1)
            # Unlike the standard library's, it neither forks nor runs the caller's script again.
            process = LokyProcess(target=_work, args=arguments, daemon=True, env=ONE_THREAD_ENVIRONMENT)
            process.start()
            theirs.close()
            self._process, self._usage = process, psutil.Process(process.pid)

    def await_ready(self) -> None:
        try:
            self._pipe.send_bytes(self._model)
            problem = self._pipe.recv() if self._pipe.poll(IMPORT_TIMEOUT) else "it did not start in time"
            self._warm_memory = self._memory()
        except (EOFError, OSError, psutil.Error):
            problem = "it crashed or ran out of memory"
        if problem:
            self._kill()
            raise PluginError(f"A worker process cannot load the model ({problem}). Try jobs = 0.")
        self.fit = True

    def revive(self) -> None:
        self._kill()
        try:
            self.launch()
            self.await_ready()
        except (PluginError, OSError, psutil.Error) as error:
            if not self._stopped:
                _log.error("%s", error)

    def answer(self, inputs: Mapping[str, Any], abandoned: threading.Event) -> Answer:
        # One that died while idle is no fault of this request.
        if not self.fit or self._pipe.poll():
            self.revive()
        if not self.fit:
            return Refusal(503, "No worker is running.")
        try:
            return self._watched(inputs, abandoned)
        except Refusal as refusal:
            self._kill()
            return Refusal(*refusal.args)
        except (EOFError, OSError, psutil.Error):
            process = self._process
            self._kill()
            # A service manager sends its SIGTERM to the workers too.
            if self._stopped or process.exitcode == -signal.SIGTERM:
                return Refusal(503, STOPPING)
            detail = "This input crashed the process that read it. Export it again."
            return Refusal(422, detail, "A worker process died, and is replaced.")

    def _watched(self, inputs: Mapping[str, Any], abandoned: threading.Event) -> Answer:
        settings, began, before = self._settings, time.monotonic(), self._memory()
        self._pipe.send(inputs)
        while not self._pipe.poll(WATCH):
            spent = time.monotonic() - began
            if self._memory() - before > settings.max_memory:
                raise Refusal(413, f"This input needs more than {settings.max_memory:g} MB of memory. Send less.")
            if spent > settings.timeout:
                raise Refusal(413, f"This input takes more than {settings.timeout:g} s to predict. Send less.")
            if spent > RESTART and abandoned.is_set():
                raise Refusal(503, "The request was abandoned.")
        result: Answer = self._pipe.recv()
        # A plugin that leaks gets a fresh process.
        self.fit = self._memory() - self._warm_memory <= settings.max_memory
        return result

    def _memory(self) -> float:
        return float(self._usage.memory_info().rss / MEGABYTE)

    def _kill(self) -> None:
        with self._lock:
            self.fit = False
            if self._process is not None:
                with suppress(psutil.NoSuchProcess):
                    self._usage.kill()
                self._process.join()
                self._process = None

    def stop(self) -> None:
        self._stopped = True
        self._kill()


def _work(pipe: Connection, limits: Limits, cores: int) -> None:
    """A worker's life. It ends when the service kills it, or is gone."""
    # Ctrl-C reaches every process of the terminal, and the service lets running predictions finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, ConnectionError):
        model = pipe.recv_bytes()
        try:
            engine = Engine((trained := pickle.loads(model)).study, trained, cache=False)
            with_cores(cores, lambda: warm(engine))
        except Exception as error:
            pipe.send(traceback.format_exception_only(error)[-1].strip())
            return
        pipe.send(None)
        while True:
            pipe.send(with_cores(cores, lambda: answer(engine, pipe.recv(), limits)))
