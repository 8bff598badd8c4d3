"""What a check found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cuefuse._check.downloads import Download
from cuefuse._check.tables import TableReading
from cuefuse._check.timing import TimeAhead
from cuefuse.errors import CuefuseError, itemised

# Lines under one warning. More of a kind tell nothing new.
MAX_LINES = 10


@dataclass
class Check:
    """A study's problems and counts. Counts that an error hides are left empty.

    Attributes:
        errors: What would stop `evaluate` or `train`.
        warnings: What a run would survive, at some cost to its figures.
        unchecked: What only a run can tell.
        classes: Per class, its `recordings` and `subjects`.
        ignored: The rows that `labels.ignore` leaves out, counted by label.
        design: The split, in words.
        lanes: Per lane, the `recordings` that are not known to lack it, and the `fits` that `evaluate` makes.
        tables: How the tables were understood, those that are alike once.
        downloads: The weights that are not on this machine, each with its `name`, `size`, `licence` and `command`.
        time: An estimate of the `seconds` that measuring the recordings takes, with its parts.
    """

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    recordings: int | None = None
    subjects: int | None = None
    classes: dict[str, dict[str, int]] = field(default_factory=dict)
    ignored: dict[str, int] = field(default_factory=dict)
    design: str | None = None
    lanes: dict[str, dict[str, int]] = field(default_factory=dict)
    tables: list[TableReading] = field(default_factory=list)
    downloads: list[Download] = field(default_factory=list)
    time: TimeAhead | None = None

    @property
    def ok(self) -> bool:
        """Whether there is no error."""
        return not self.errors


@contextmanager
def noting(found: Check) -> Iterator[None]:
    """Catch an error that would stop a run, and add it to the errors of `found`."""
    try:
        yield
    except CuefuseError as error:
        if str(error) not in found.errors:
            found.errors.append(str(error))


def as_warning(heading: str, lines: list[str]) -> list[str]:
    """Make one warning of a heading and its lines. Without lines the list is empty."""
    return [itemised(heading, dict.fromkeys(lines), MAX_LINES)] if lines else []
