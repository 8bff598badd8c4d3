"""The form of a signal: a table's columns and their types, and its rate. Input is brought to the trained form."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cuefuse._registry.abilities import Abilities, sample_rate
from cuefuse._study.rates import SAME_RATE, Grid, common_rate, differs, too_coarse, usual_rate
from cuefuse.errors import NoSignal, listing
from cuefuse.signals import Table, Waveform

if TYPE_CHECKING:
    import pandas as pd

# Hz. Sound at this rate holds all of speech ("wideband" in telephony), so it serves a lane trained at any higher one.
WIDEBAND = 16_000


class SignalForm(NamedTuple):
    """What an extractor was given, in one recording or throughout training.

    Attributes:
        numbers: The headings of a table's columns of numbers.
        categories: Those of its other columns.
        rate: Samples or rows a second, where the features may depend on that.
        lone_row: The table is a series of one row, as which a file with one row and no id is read.
        untimed: A converter made the signal without times, so that it converts each span and window by itself.
    """

    numbers: tuple[str, ...] = ()
    categories: tuple[str, ...] = ()
    rate: float | None = None
    lone_row: bool = False
    untimed: bool = False

    @classmethod
    def of(cls, signal: Any, extractor: Any) -> Self:
        """The form of a signal as the built `extractor` sees it."""
        rate = _rate(signal, extractor)
        if not isinstance(signal, Table):
            return cls(rate=rate)
        return cls(*_columns(signal), rate, signal.series and len(signal.data) == 1)

    @classmethod
    def common(cls, forms: Sequence["SignalForm"]) -> Self:
        """The form of a study. A column that any recording has as categories is one of categories."""
        layouts = dict.fromkeys((form.numbers, form.categories) for form in forms)
        categories = dict.fromkeys(name for _, names in layouts for name in names)
        numbers = dict.fromkeys(name for names, _ in layouts for name in names if name not in categories)
        lone_row = bool(forms) and all(form.lone_row for form in forms)
        rate = common_rate([form.rate for form in forms])
        return cls(tuple(numbers), tuple(categories), rate, lone_row, any(form.untimed for form in forms))

    def shortfall(self, trained: "SignalForm") -> str | None:
        """Which of the trained columns a table of this form lacks, or has as text where numbers were."""
        present = {*self.numbers, *self.categories}
        lacking = [name for name in (*trained.numbers, *trained.categories) if name not in present]
        as_text = [name for name in self.categories if name in trained.numbers]
        faults = [f"lacks {listing(lacking, 6)}"] if lacking else []
        faults += [f"has text in {listing(as_text, 6)}, where the lane was trained on numbers"] if as_text else []
        return f"the table {' and '.join(faults)}" if faults else None


def _columns(table: Table) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The headings of the columns of numbers, and of the others."""
    names = tuple(map(str, table.data.columns.tolist()))
    kinds = table.data.dtypes.tolist()
    textual = {kind for kind in set(kinds) if kind.kind not in "fiub"}
    if not textual:
        return names, ()
    numbers = tuple(name for name, kind in zip(names, kinds, strict=True) if kind not in textual)
    return numbers, tuple(name for name, kind in zip(names, kinds, strict=True) if kind in textual)


def _rate(signal: Any, extractor: Any) -> float | None:
    if isinstance(signal, Waveform):
        # An extractor that resamples sound to its own `rate` sees no more than that.
        own = sample_rate(extractor)
        return float(signal.rate if own is None else min(signal.rate, own))
    # A table's own columns have the same mean and deviation at any rate. Their series is resampled afterwards.
    if isinstance(signal, Table) and signal.times is not None and not Abilities.of(extractor).verbatim:
        return usual_rate([signal.times])
    return None


def with_trained_columns(table: Table, trained: SignalForm) -> Table:
    """The table with its headings in the trained case, and its columns of the trained types where they can be."""
    series = table.series or trained.lone_row
    if _columns(table) == (trained.numbers, trained.categories) and series == table.series:
        return table
    known, given = {*trained.numbers, *trained.categories}, set(map(str, table.data.columns))
    spellings = {_heading_key(name): name for name in sorted(known - given)}
    names = [
        name if name in known else spellings.pop(_heading_key(name), name) for name in map(str, table.data.columns)
    ]
    headings = [old if str(old) == new else new for old, new in zip(table.data.columns, names, strict=True)]
    data = table.data.set_axis(headings, axis=1).copy()
    categories = set(trained.categories)
    for place, (name, kind) in enumerate(zip(names, data.dtypes.tolist(), strict=True)):
        if name in categories and kind.kind in "fiub":
            data.isetitem(place, _as_categories(data.iloc[:, place]))
        elif name in known and name not in categories and kind.kind not in "fiub":
            data.isetitem(place, _as_numbers(data.iloc[:, place]))
    return type(table)(data, table.times, series=series)


def _heading_key(heading: str) -> str:
    return " ".join(heading.split()).casefold()


def _as_categories(cells: "pd.Series") -> np.ndarray:
    from cuefuse.sheets.memory import cell_text

    return np.array([cell_text(cell) for cell in cells.tolist()], dtype=object)


def _as_numbers(cells: "pd.Series") -> "np.ndarray | pd.Series":
    """The numbers that the cells spell, or the cells themselves if any is no number."""
    from cuefuse.sheets.cells import Marks, values

    texts = _as_categories(cells).tolist()
    marks = Marks.of(set(texts))
    parsed = values(set(texts), [marks if marks.decimal else Marks(frozenset("."))])
    return cells if None in parsed.values() else np.array([parsed[text] for text in texts], dtype=np.float64)


def at_rate(signal: Any, own: float | None, wanted: float | None) -> Any:
    """Sound or a table, which its extractor sees at the rate `own`, at the rate `wanted`.

    Raises:
        NoSignal: It is too coarse for that.
    """
    if wanted and not own and isinstance(signal, Table) and signal.times is not None:
        own = usual_rate([signal.times], of_events=True)
    if not (own and wanted and differs(own, wanted)):
        return signal
    if isinstance(signal, Waveform):
        if own < (1 - SAME_RATE) * min(wanted, WIDEBAND):
            raise NoSignal(f"the sound's sample rate of {own:g} Hz is below the lane's {wanted:g} Hz")
        return signal.resample(wanted)
    if reason := too_coarse(own, wanted):
        raise NoSignal(reason)
    # Rows that share a time are of several things, such as faces, and are no one series.
    if len(signal.times) < 2 or not np.diff(signal.times).all():
        return signal
    grid = Grid.over(signal.times, wanted)
    data = signal.data.iloc[grid.nearest].reset_index(drop=True)
    floats = signal.data.select_dtypes("floating")
    data[floats.columns] = grid.resample(floats.to_numpy())
    return type(signal)(data, grid.times, series=True)
