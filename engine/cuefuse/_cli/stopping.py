"""Ending a command promptly and quietly on Ctrl-C or SIGTERM, whatever it is doing."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

# Seconds for the command to clear up. It cannot begin while a library computes, and leaving at once loses nothing:
# files are replaced whole, and workers end with this process.
GRACE = 0.7
SHOW_CURSOR = b"\x1b[?25h\n"


@contextmanager
def stoppable() -> Iterator[None]:
    """Either signal raises `KeyboardInterrupt` in the block, and ends the process with 128 plus its number."""
    # A shell has a job in the background ignore Ctrl-C.
    numbers = [each for each in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(each) != signal.SIG_IGN]
    caught: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        if not caught:
            caught.append(number)
            # Python would print the interruption of a finaliser or a callback.
            sys.unraisablehook = lambda unraisable: None
            raise KeyboardInterrupt

    def watch() -> None:
        while arrived := listener.recv(1):
            if arrived[0] in numbers:
                time.sleep(GRACE)
                if os.isatty(2):
                    os.write(2, SHOW_CURSOR)  # A progress bar may have hidden it.
                _leave(arrived[0])

    # Python runs a handler only between two bytecodes, but writes the signal's number to this socket at once.
    listener, bell = socket.socketpair()
    bell.setblocking(False)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    wakeup = signal.set_wakeup_fd(bell.fileno())
    handlers = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    finally:
        # Libraries turn the interruption into errors of their own, so it is not told by what was raised.
        if caught:
            with suppress(OSError, RuntimeError):
                sys.stdout.flush()
            _leave(caught[0])
        for number, handler in handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(wakeup)
        bell.close()
        watcher.join()
        listener.close()


def _leave(number: int) -> NoReturn:
    """Without waiting for threads, such as one that is hashing a large file."""
    os._exit(128 + number)
