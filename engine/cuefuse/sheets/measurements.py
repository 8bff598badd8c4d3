"""A sheet's columns as numbers, and as text where they are not."""

import re
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cuefuse.errors import InputError
from cuefuse.sheets.cells import (
    MISSING,
    Marks,
    cell_text,
    is_ambiguous,
    is_date,
    is_missing,
    number,
    quoted,
    shapes,
    values,
)
from cuefuse.sheets.decoding import check_cells
from cuefuse.sheets.totals import without_worded_totals

if TYPE_CHECKING:
    import pandas as pd

_WITH_UNIT = re.compile(r"[+-]?[$€£<>~]?\s?[+-]?\d[\d.,]*\s?[^\d\s]{0,4}")


class Body(NamedTuple):
    """The rows of a table as a library gave them.

    Attributes:
        rows: Their numbers in the sheet.
        numbers: Shape (columns, rows). It means nothing for the columns in `cells`.
        cells: By their places, the columns that hold other things than numbers, or were asked for as text.
    """

    rows: range | np.ndarray
    numbers: np.ndarray
    cells: dict[int, np.ndarray]

    @classmethod
    def of(
        cls, pieces: Iterable["pd.DataFrame"], rows: range | np.ndarray, width: int, texts: Collection[int], path: Path
    ) -> "Body":
        """Join the pieces of a table, keeping the columns at `texts` as cells. Miscounted `rows` are a ValueError."""
        body = cls(rows, np.empty((width, len(rows))), {} if len(rows) else dict.fromkeys(texts, np.empty(0, object)))
        done = 0
        for piece in pieces if len(rows) else []:
            here = slice(done, done + len(piece))
            done = here.stop
            if done > len(rows):
                break
            for place, kind in enumerate(piece.dtypes.tolist()):
                if place not in body.cells and (place in texts or kind.kind not in "fiu"):
                    check_cells(len(rows) * (len(body.cells) + 1), path)
                    body.cells[place] = np.empty(len(rows), object)
                    body.cells[place][: here.start] = body.numbers[place, : here.start]
            for place, cells in body.cells.items():
                cells[here] = piece[place].array
            plain = [place for place in range(width) if place not in body.cells]
            body.numbers[plain, here] = (piece[plain] if body.cells else piece).to_numpy(np.float64).T
        if done != len(rows):
            raise ValueError("it cannot be split into rows of cells")
        return body

    def has_gap_row(self) -> bool:
        """Whether some row holds nothing but gaps."""
        blank = np.ones(len(self.rows), dtype=bool)
        for place in sorted(range(len(self.numbers)), key=self.cells.__contains__):
            if place in self.cells:
                blank[blank] = list(map(is_missing, self.cells[place][blank]))
            elif blank.any():
                blank &= np.isnan(self.numbers[place])
        return bool(blank.any())

    def is_filled(self, place: int) -> bool:
        """Whether the column at `place` holds anything."""
        if place in self.cells:
            return not all(map(is_missing, self.cells[place]))
        return place < len(self.numbers) and not np.isnan(self.numbers[place]).all()


def evidence(cells: Iterable[str], decimal: str | None, delimiter: str | None = None) -> Marks:
    """Find what settles a cell such as 1.234. Semicolons suggest a country where it could mean 1234."""
    if decimal:
        return Marks.stated(decimal)
    shown = Marks.of(cells)
    return shown if shown.decimal or delimiter == ";" else Marks(frozenset("."))


def typed(
    body: Body,
    names: dict[int, str],
    where: object,
    as_text: Callable[[str], bool],
    is_time: Callable[[str], bool],
    marks_of: Callable[[Iterable[str]], Marks],
    totals: bool,
) -> "pd.DataFrame":
    """Make a table of the columns that `names` gives by place. A cell that is a number already stays that number."""
    import pandas as pd

    plain = [place for place in names if place not in body.cells]
    numbers = body.numbers if len(plain) == len(body.numbers) else body.numbers[plain]
    data = pd.DataFrame(numbers.T, body.rows, [names[place] for place in plain], copy=False)
    texts, exact = {}, {}
    for place, name in names.items():
        if place in body.cells:
            texts[name], exact[name] = _as_text(body.cells[place])
    if not texts:
        return data
    data = pd.concat([data, pd.DataFrame(texts, body.rows, dtype=object)], axis=1)[list(names.values())]
    data = data if totals else without_worded_totals(data)
    read, written = {}, {}
    for name in (name for name in texts if not as_text(name)):
        kinds = shapes(data[name].tolist())
        if not _are_words(kinds):
            written[name] = set(data[name].tolist())
        elif gaps := MISSING.intersection(kind.lower().replace("1", "0") for kind in kinds if kind):
            read[name] = data[name].mask(data[name].str.lower().isin(gaps), "")
    marks = marks_of(chain.from_iterable(cells - exact[name].keys() for name, cells in written.items()))
    for name, cells in written.items():
        known = {text: exact[name][text] for text in cells & exact[name].keys()}
        read[name] = _typed_column(data[name], values(cells - known.keys(), [marks]) | known, where, is_time(name))
    if not read:
        return data
    return pd.concat([data.drop(columns=list(read)), pd.DataFrame(read, data.index)], axis=1)[data.columns]


def _are_words(kinds: set[str]) -> bool:
    """Whether cells of these shapes are surely text: none looks like a number, and some are no gap, yes or no."""
    if any(_WITH_UNIT.fullmatch(kind) or number(kind) is not None for kind in kinds):
        return False
    return None in values({kind.replace("1", "0") for kind in kinds}).values()


def _as_text(cells: np.ndarray) -> tuple[np.ndarray, dict[str, float]]:
    """The cells as stripped text; and by that text, the values of those that were numbers."""
    import pandas as pd

    if pd.api.types.infer_dtype(cells, skipna=False) != "string":
        cells = np.where(pd.isna(cells), "", cells)
    with suppress(TypeError):
        return np.fromiter(map(str.strip, cells), object, len(cells)), {}
    texts = np.fromiter(map(cell_text, cells), object, len(cells))
    given = {text for text, cell in zip(texts, cells, strict=True) if not isinstance(cell, str)}
    return texts, {text: value for text in given if (value := number(text, ".")) is not None}


def _typed_column(
    cells: "pd.Series", numbers: dict[str, float | None], path: object, is_time: bool
) -> "np.ndarray | pd.Series":
    """Numbers; or text, where most filled cells do not look like numbers."""
    unread = [cell for cell, value in numbers.items() if value is None]
    if not unread:
        return np.array([numbers[cell] for cell in cells.tolist()], dtype=np.float64)
    where = f"{path}, column '{cells.name}'"
    alike = [cell for cell in numbers if number(cell) is not None or (_WITH_UNIT.fullmatch(cell) and not is_date(cell))]
    gaps = cells.isin([cell for cell in numbers if cell.lower() in MISSING])
    if (is_time and not all(map(is_ambiguous, unread))) or 2 * cells.isin(alike).sum() < (~gaps).sum():
        return cells.mask(gaps, "")
    if doubtful := list(filter(is_ambiguous, unread)):
        raise InputError(
            f"{where}: the mark in {quoted(cells[cells.isin(doubtful)])} may stand before decimals or "
            'between thousands. Say which with the reader\'s option decimal = "," or decimal = ".".'
        )
    raise InputError(
        f"{where}: not a number in {quoted(cells[cells.isin(unread)])}. Correct or empty those cells, "
        f'or, if the column holds categories, give the reader the option categories = ["{cells.name}"].'
    )
