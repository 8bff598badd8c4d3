"""A manifest held in memory, as columns of values."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from cuefuse.errors import InputError, listing
from cuefuse.sheets.memory import headings, is_scalar

if TYPE_CHECKING:
    import pandas as pd

NAME = "The manifest"


@dataclass(frozen=True, eq=False)
class Rows:
    """`data` is a DataFrame, a list of dicts or a dict of columns. Paths in it are relative to `folder`."""

    data: Any
    folder: Path

    @classmethod
    def of(cls, data: Any) -> Self:
        """Hold rows whose paths are relative to the working folder. An iterator is read to its end."""
        return cls(list(data) if isinstance(data, Iterator) else data, Path.cwd())

    def columns(self) -> dict[str, list[Any]]:
        """Each column's values, as they are now. There is always an `id`."""
        import pandas as pd

        data = self.data
        if isinstance(data, pd.DataFrame):
            return _of_columns(list(data.items()), data.index)
        if isinstance(data, Mapping):
            return _of_columns(list(data.items()), _shared_index(data))
        if isinstance(data, Sequence) and all(isinstance(row, Mapping) for row in data):
            names = dict.fromkeys(name for row in data for name in row)
            return _of_columns([(name, [row.get(name) for row in data]) for name in names], pd.RangeIndex(len(data)))
        raise InputError(
            f"A manifest is a path, a DataFrame, a list of dicts or a dict of columns, not this {type(data).__name__}."
        )


def _of_columns(given: list[tuple[Any, Any]], index: "pd.Index") -> dict[str, list[Any]]:
    import pandas as pd

    columns = dict(zip(headings((name for name, _ in given), NAME), (column for _, column in given), strict=True))
    known = {name.casefold(): name for name in columns}
    for level in filter(None, index.names):
        if str(level).casefold() not in known:
            known[str(level).casefold()] = str(level)
            columns[str(level)] = index.get_level_values(level)
    if "id" not in known:
        known["id"] = "id"
        columns["id"] = _ids(index)

    def cells(column: Any) -> list[Any]:
        if isinstance(column, pd.DataFrame) and not _has_ids(column):
            column = column.assign(id=list(columns[known["id"]]))
        elif isinstance(column, pd.DataFrame) and not _names_id(column):
            column = column.rename_axis("id")
        return list(column) if _has_rows(column) and not isinstance(column, pd.DataFrame) else [column] * len(index)

    return {name: cells(column) for name, column in columns.items()}


def _ids(index: "pd.Index") -> Iterable[Any]:
    """Row numbers are marked, so that they are never matched with the numeric ids of a table."""
    if index.nlevels > 1 or not index.is_unique:
        return [f"#{number}" for number in range(len(index))]
    return [f"#{number}" for number in index] if index.dtype.kind in "iu" and not index.name else index


def _names_id(table: "pd.DataFrame") -> bool:
    return any(str(name).strip().casefold() == "id" for name in (*table.columns, *table.index.names))


def _has_ids(table: "pd.DataFrame") -> bool:
    return _names_id(table) or table.index.inferred_type == "string"


def _has_rows(column: Any) -> bool:
    """Whether a column gives a value for each row, rather than one that all rows share."""
    import pandas as pd

    if isinstance(column, pd.DataFrame):
        return not _has_ids(column)
    if isinstance(column, tuple) and len(column) == 2 and isinstance(column[0], np.ndarray) and is_scalar(column[1]):
        return False  # Samples or frames, and their rate.
    kinds = Sequence | np.ndarray | pd.Series | pd.Index | pd.api.extensions.ExtensionArray
    return isinstance(column, kinds) and not isinstance(column, str)


def _shared_index(columns: Mapping[Any, Any]) -> "pd.Index":
    """Columns are paired by position, so those that have an index must agree on it."""
    import pandas as pd

    own = {name: column for name, column in columns.items() if _has_rows(column)}
    lengths = set(map(len, own.values()))
    if len(lengths) > 1:
        found = listing(f"{name} has {len(column)}" for name, column in own.items())
        raise InputError(f"{NAME}'s columns differ in length: {found}. Give each a value for every recording.")
    indices = {name: column.index for name, column in own.items() if isinstance(column, pd.Series | pd.DataFrame)}
    first = next(iter(indices.values()), pd.RangeIndex(max(lengths, default=0)))
    if others := [name for name, index in indices.items() if not index.equals(first)]:
        raise InputError(
            f"{NAME}'s columns {listing([next(iter(indices)), *others])} have different indices, so their rows "
            "may not belong together. Put them in one order with reindex, or give arrays."
        )
    return first


Listing: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Iterable[Mapping[str, Any]] | Mapping[str, Any]"
"""A manifest: a file, a DataFrame, a list of dicts or a dict of columns."""
