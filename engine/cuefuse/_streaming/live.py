"""Which of a route's converters can follow a signal as it arrives."""

from typing import Any

from cuefuse._registry.abilities import can_cut
from cuefuse._study.routes import Route
from cuefuse.signals import Table, Text
from cuefuse.signals.timed import extent


def live_steps(route: Route, signal: Any, untimed: bool) -> int:
    """How many of a route's converters take `signal` as it arrives. The others convert each window by itself.

    Args:
        untimed: Whether the route is known to give a signal without times.
    """
    count = _steps_that_keep_up(route, signal, untimed)
    # A converter's further signals are made from `signal` itself, so a window must then be of that.
    return 0 if any(step.sides for step in route[count:]) else count


def _steps_that_keep_up(route: Route, signal: Any, untimed: bool) -> int:
    timed = extent(signal) is not None
    for count, step in enumerate(route):
        if step.abilities.converts_whole or any(live_steps(side, signal, False) < len(side) for side in step.sides):
            return count
        # The subject's words must be picked before a text is converted.
        if issubclass(step.abilities.reads, Text) and (timed or getattr(signal, "speakers", None)):
            return count
        may_lose_times = untimed and (count == len(route) - 1 or issubclass(step.cls.gives, Text | Table))
        if timed and (may_lose_times or not can_cut(step.cls.gives)):
            return count
    return len(route)
