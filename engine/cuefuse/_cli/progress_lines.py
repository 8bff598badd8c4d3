"""Progress as plain lines, for a log file or a pipe, where a bar cannot be redrawn."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Self, TextIO

# Seconds before the first line, so that a short command writes none.
QUIET = 5.0
# Seconds between lines. The gap grows to a tenth of the time spent, so that a day's work writes some 300.
MIN_GAP, GAP_SHARE, MAX_GAP = 10.0, 0.1, 300.0
# Seconds between looks at whether a line is due. One long file reports nothing meanwhile.
TICK = 1.0


class ProgressLines:
    """A progress callback that now and then writes the stage, the tasks done of all, and the time left.

    Args:
        file: Where the lines go.
        clock: Gives the time in seconds.
    """

    def __init__(self, file: TextIO, clock: Callable[[], float] = time.monotonic) -> None:
        self._file, self._clock = file, clock
        self._lock = threading.Lock()
        self._began = self._stage_began = self._paced_from = self._advanced = clock()
        self._due = self._began + QUIET
        self._stage, self._done, self._total, self._done_before = "", 0, 0, 0
        self._announced = False

    def __call__(self, stage: str, done: int, total: int) -> None:
        with self._lock:
            self._advanced = now = self._clock()
            if stage != self._stage or done < self._done:
                self._stage_began, self._announced, self._done = now, False, 0
            if not self._done:
                # The first result also waited for workers and networks to load, so the pace is taken from there on.
                self._paced_from, self._done_before = now, done
            self._stage, self._done, self._total = stage, done, total
            if done >= total and self._announced:
                self._announced = False
                self._write(f"{stage}: {done} of {total}, in {roughly(now - self._stage_began)}")
        self.tick()

    def tick(self) -> None:
        """Write a line if one is due."""
        with self._lock:
            now = self._clock()
            if now < self._due or self._done >= self._total:
                return
            self._due = now + min(max(GAP_SHARE * (now - self._began), MIN_GAP), MAX_GAP)
            self._announced = True
            self._write(f"{self._stage}: {self._done} of {self._total}, {self._estimate(now)}")

    @contextmanager
    def running(self) -> Iterator[Self]:
        """Write lines between two reports too, until the `with` block ends."""
        ended = threading.Event()

        def watch() -> None:
            while not ended.wait(TICK):
                self.tick()

        threading.Thread(target=watch, name="cuefuse-progress", daemon=True).start()
        try:
            yield self
        finally:
            ended.set()

    def _estimate(self, now: float) -> str:
        timed = self._done - self._done_before
        span = self._advanced - self._paced_from
        # The workers' first results come close together, so a shorter span than the wait for them shows no pace.
        pace = span / timed if timed and span >= self._paced_from - self._stage_began else 0.0
        left = pace * (self._total - self._done) - (now - self._advanced)
        return f"about {roughly(left)} left" if left > 0 else f"{roughly(now - self._stage_began)} so far"

    def _write(self, line: str) -> None:
        with suppress(OSError, ValueError):  # A closed pipe must not cost the work.
            print(line, file=self._file, flush=True)


def roughly(seconds: float) -> str:
    """Write a length of time in seconds, minutes or hours."""
    if seconds < 90:
        return f"{math.ceil(seconds)} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
