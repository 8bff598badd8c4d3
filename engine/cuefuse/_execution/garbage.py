"""Garbage collection in the processes that are cuefuse's own: the command line's and the workers'."""

import gc


def collect_rarely() -> None:
    """Searching the numerical libraries for garbage, as they are imported, is a third of a short run."""
    gc.set_threshold(20_000, 10, 1000)
