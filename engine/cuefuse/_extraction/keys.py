"""The places in the cache of the signals that routes make of one source."""

from collections.abc import Callable

from cuefuse._files.digests import digest
from cuefuse._registry.spec import Spec
from cuefuse._study.routes import Route, route_identity


class RouteKeys:
    """Each key covers the one before it. There is none after content or code that has no fingerprint.

    Args:
        content: The source's fingerprint.
        fingerprint: Gives that of a step.

    Attributes:
        noted: The keys for `Signals.side_keys`: those of the routes given to `note`, and of converters' further routes.
    """

    def __init__(self, content: str | None, fingerprint: Callable[[Spec], str | None] = Spec.fingerprint) -> None:
        self._content, self._fingerprint = content, fingerprint
        self.noted: dict[str, str | None] = {}

    def along(self, route: Route) -> list[str | None]:
        """The key of the content, and then that of each step's output."""
        keys = [self._content]
        for step in route:
            keys.append(combined(keys[-1], self._fingerprint(step), *map(self.note, step.sides)))
        return keys

    def note(self, route: Route) -> str | None:
        """Add the keys along a route to `noted`, and give the last."""
        keys = self.along(route)
        self.noted.update({route_identity(route[:count]): key for count, key in enumerate(keys)})
        return keys[-1]


def combined(*parts: str | None) -> str | None:
    """One key for all the parts, or None if any of them has none."""
    return digest(*parts) if all(parts) else None
