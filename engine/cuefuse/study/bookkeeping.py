"""Running numbers, ids and clocks among a table's columns."""

from collections.abc import Sequence

from cuefuse.extraction.plan import Uses
from cuefuse.storage.shelf import Shelf
from cuefuse.study.lanes import Lane


def without_bookkeeping(
    lanes: Sequence[Lane], uses: Uses, subjects: Sequence[str] | None, shelf: Shelf | None
) -> tuple[Uses, dict[str, dict[str, str]]]:
    return uses, {}
