"""How many cores a component may keep busy. Its results must be the same whatever the answer."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

_granted: ContextVar[int | None] = ContextVar("cores", default=None)


def cores() -> int:
    """Give the number of cores that the caller may keep busy.

    That is one for a task among many, and more where workers would otherwise idle. Outside a run it is all that
    this process may use, within a container's quota.
    """
    from joblib import cpu_count

    return _granted.get() or cpu_count()


def with_cores(count: int, work: Callable[[], Any]) -> Any:
    """Call `work` and give its result. Meanwhile, `cores` gives `count`."""
    token = _granted.set(count)
    try:
        return work()
    finally:
        _granted.reset(token)
