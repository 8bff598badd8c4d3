"""What the executor runs, and what it gives for a task that could not be finished."""

from dataclasses import dataclass
from typing import Any, Protocol


class Task(Protocol):
    """Picklable work that carries all it needs, its seed included. It may also have:

    - `portable = False`, if it is light and cannot be pickled. It then stays in this process.
    - `shared`: large objects that other tasks hold too, and none changes. They reach each worker once.
    - `files`: the paths that it uses, which a cluster's workers must see.
    - `units`: how much it counts for in the progress, such as its number of files, where that is not one.
    - `timeout`: its seconds, where they are fewer than the run's.
    """

    @property
    def heavy(self) -> bool:
        """Whether it is slow or may crash, and so belongs in a worker."""

    def __call__(self) -> Any: ...


@dataclass(frozen=True)
class Lost:
    """The result of a task whose process `crashed`, or ran out of time, on every attempt."""

    reason: str
    crashed: bool = False
