"""The life of a worker process. It answers requests on its standard input, and never outlives its parent."""

import ctypes
import gc
import os
import pickle
import queue
import signal
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO

from cuefuse._execution.garbage import collect_rarely
from cuefuse._execution.task_batch import Reply, received, unsendable
from cuefuse.threads import with_cores

# Ends whatever Python's start-up may have printed.
READY = b"cuefuse worker\n"
# From linux/prctl.h.
PR_SET_PDEATHSIG = 1

_tasks: list[Any] = []


def load(tasks: bytes, shared: dict[int, bytes | None], prepare: Callable[[], None] | None) -> None:
    """Open a batch, which makes the imports. A shared object is None where this process has it already."""
    _tasks.clear()
    kept = {key for key, content in shared.items() if content is None}
    for key in received.keys() - kept:
        del received[key]
    if prepare:
        prepare()
    try:
        received.update({key: pickle.loads(content) for key, content in shared.items() if content})
        _tasks.extend(pickle.loads(tasks))
    except Exception as error:
        raise unsendable(error) from error


def run(index: int, cores: int) -> Any:
    """Run one task of the batch that was loaded, on so many cores."""
    return with_cores(cores, _tasks[index])


def _listen(pipe: BinaryIO, requests: "queue.SimpleQueue[partial[Any]]") -> None:
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        os._exit(1)  # The pipe closes when the parent ends, however it does.


def main() -> None:
    """Call each pickled function that arrives on standard input, and write its `Reply` to standard output."""
    # Ctrl-C reaches every process of the terminal. The parent answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # `_listen` cannot act while a plugin hangs in code that holds the interpreter's lock.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    collect_rarely()
    # What plugins read and print stays out of the pipes.
    incoming = os.fdopen(os.dup(0), "rb")
    outgoing = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    requests: queue.SimpleQueue[partial[Any]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    try:
        outgoing.write(READY)
        while True:
            outgoing.flush()
            # A decoder leaves a few objects in a cycle that hold much memory. Only the youngest are searched.
            gc.collect(0)
            reply = Reply.to(requests.get())
            sys.stdout.flush()
            pickle.dump(reply, outgoing)
            del reply
    finally:
        os._exit(1)
