"""Built readers, converters and extractors, kept so that a pretrained model is loaded once and not per recording."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from cuefuse._files.digests import file_stamps
from cuefuse._registry.spec import Spec

# A component that takes longer to build probably holds a model, so threads take turns with it in place of building
# one each. Imports aside, a constructor that loads nothing takes microseconds.
SLOW_BUILD_SECONDS = 0.1
# Each row of a manifest may give a converter another `person`, and each instance holds its networks. Those for this
# many persons are kept: enough for the people of one table, who are followed side by side.
MAX_PERSONS_KEPT = 6


class Instance:
    """A built component. Only the thread that holds `lock` may call it, so it need not be thread-safe.

    Attributes:
        reserved: It holds the state of one recording, and serves no other until that is finished.
    """

    def __init__(self, spec: Spec) -> None:
        self.spec, self.stamps = spec, file_stamps(spec.files())
        began = time.perf_counter()
        self.component = spec.build()
        self.slow = spec.abilities.preload or time.perf_counter() - began > SLOW_BUILD_SECONDS
        self.lock = threading.RLock()
        self.reserved = False


class InstancePool:
    """The instances of one engine, or of one worker. They are freed with it, and a copy of it is empty."""

    def __init__(self) -> None:
        self._instances: dict[tuple[type, str], list[Instance]] = {}
        self._building = threading.RLock()

    def __reduce__(self) -> Any:
        return type(self), ()

    def acquire(self, spec: Spec) -> Instance:
        """An instance of the component, whose lock the caller now holds."""
        instances = self._instances.setdefault((spec.cls, spec.options_key), [])
        while True:
            known = len(instances)
            for instance in instances:
                if instance.lock.acquire(blocking=instance.slow):
                    if not instance.reserved:
                        return instance
                    instance.lock.release()
            with self._building:
                if len(instances) == known:  # Otherwise another thread has built one meanwhile.
                    instance = Instance(spec)
                    instance.lock.acquire()
                    instances.append(instance)
                    self._drop_earlier_persons(spec)
                    return instance

    def _drop_earlier_persons(self, spec: Spec) -> None:
        own = [(key, built) for key, built in list(self._instances.items()) if key[0] is spec.cls and built]
        keys = [key for key, built in own if built[0].spec.options.get("person") is not None]
        for key in keys[:-MAX_PERSONS_KEPT]:
            self._instances.pop(key, None)

    def classes(self) -> set[type]:
        """The classes of the instances, with their bases."""
        return {base for cls, _ in list(self._instances) for base in cls.__mro__[:-1]}

    def drop_stale(self) -> None:
        """Forget the instances whose options name a file, such as weights, that has changed since they were built."""
        for key, instances in list(self._instances.items()):
            if instances and instances[0].stamps != file_stamps(instances[0].spec.files()):
                self._instances.pop(key, None)


_current: ContextVar[InstancePool | None] = ContextVar("instances", default=None)


def current_pool() -> InstancePool | None:
    """The pool that `pooled` has set in this thread, if any."""
    return _current.get()


@contextmanager
def pooled(pool: InstancePool) -> Iterator[None]:
    """Within the block, and in this thread, `borrowed` takes its instances from `pool`."""
    token = _current.set(pool)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def borrowed(spec: Spec) -> Iterator[Instance]:
    """An instance that no other thread uses during the block. Outside `pooled`, it is a new one."""
    instance = (current_pool() or InstancePool()).acquire(spec)
    try:
        yield instance
    finally:
        instance.lock.release()
