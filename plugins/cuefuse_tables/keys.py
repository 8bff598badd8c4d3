"""The column that says which recording a row belongs to, in a table that has none called `id`."""

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from cuefuse.errors import InputError
from cuefuse.sheets.cells import cell_text
from cuefuse.sheets.roles import bare_heading, names_a_file
from cuefuse.signals.table import stem
from cuefuse_tables.roles import named

if TYPE_CHECKING:
    import pandas as pd

# What programs call the file that they measured. As the first column, so do a few everyday words.
_SOURCE, _FIRST = re.compile(r"input"), re.compile(r"name|video|clip|audio|recording")
# In order of preference. A survey's own number for each response comes last.
_OWNERS = [
    re.compile(r"(recording|clip|video) (name|id)|recording session label"),
    re.compile(r"(participant|subject|subj|respondent|patient|proband|vp|ppt)( (full )?(name|id|code|number|no|nr))?"),
    re.compile(r"pid|prolific pid"),
    re.compile(r"external (data )?reference"),
    re.compile(r"response id|record id"),
]
_ENDING = re.compile(r".+\.[A-Za-z]\w{1,3}")


def looks_like_a_file(cell: str) -> bool:
    """Whether a cell has a file's ending or a folder."""
    return bool(_ENDING.fullmatch(cell)) or "/" in cell or "\\" in cell


def file_column(data: "pd.DataFrame") -> str | None:
    """The column that names the file in which each row was measured, if there is one."""
    for place, (name, kind) in enumerate(zip(data.columns.tolist(), data.dtypes.tolist(), strict=True)):
        if name == "id" or (kind.kind in "fiub" and (place or not (name == "name" or names_a_file(name)))):
            continue
        first = cell_text(data[name].iloc[0])
        if names_a_file(name) or (_SOURCE.fullmatch(bare_heading(name)) and looks_like_a_file(first)):
            return name
        if place == 0 and (_FIRST.fullmatch(bare_heading(name)) or stem(first) != first):
            return name
        # LIWC puts the columns of its source, under whatever headings, before its own.
        if place == 0 and bare_heading(name) == "source" and "WC" in data:
            return name
    return None


def refuse_nameless(data: "pd.DataFrame", files: str, where: object) -> None:
    """Raise `InputError` for the summaries of several files that openSMILE wrote without being told their names."""
    if len(data) < 2 or cell_text(data[files].iloc[0]).strip("'") not in ("unknown", "noname"):
        return
    clock = named("frameTime", data.columns) or named("frameIndex", data.columns)
    if not clock or not has_several(data[clock]):
        raise InputError(
            f"{where}: all {len(data)} rows have the {files} {data[files].iloc[0]}, so it is not known which recording "
            "each is of. Write the ids there (openSMILE's -instname), or give the reader the option id = false."
        )


def owner_column(data: "pd.DataFrame", clock: str | None) -> str | None:
    """The column that names several recordings or participants, if there is one. `clock` is any time column."""
    is_sampled = clock is not None and data[clock].dtype.kind == "f"
    for name in _owner_headings(tuple(data.columns.tolist())):
        # Beside a clock, a new number in each row is a counter.
        if has_several(data[name]) and not (is_sampled and data[name].dtype.kind == "f" and data[name].is_unique):
            return name
    return None


@lru_cache(maxsize=64)
def _owner_headings(names: tuple[str, ...]) -> list[str]:
    return [name for pattern in _OWNERS for name in names if pattern.fullmatch(bare_heading(name))]


def keyed_by(data: "pd.DataFrame", column: str) -> "pd.DataFrame":
    """The table with a column called `id`, as text without quotation marks. Rows that name nobody are left out."""
    cells = data[column]
    ids = cells.map({cell: cell_text(cell).strip("'") for cell in cells.unique()}).astype(object)
    keyed = data.rename(columns={column: "id"}).assign(id=ids)
    return keyed[ids != ""] if (ids == "").any() else keyed


def has_several(cells: "pd.Series") -> bool:
    """Whether most cells are filled, and not all alike."""
    values = cells.to_numpy()
    if (values == values[0]).all():
        return False
    filled = values[(values == values) & (values != "")]
    return 2 * len(filled) > len(values) and bool((filled != filled[0]).any())


def runs_on(data: "pd.DataFrame", clock: str | None) -> bool:
    """Whether frames or times from about 0 go on through all rows, as in one recording made of many pictures."""
    name = named("frame", data.columns) or clock
    if not name or data[name].dtype.kind != "f":
        return False
    return bool(data[name].is_monotonic_increasing and data[name].iloc[0] <= 1 < data[name].nunique())
