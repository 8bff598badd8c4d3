"""The tables and figures of plugins' sections. One that cannot be published is named and left out."""

import copy
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from cuefuse._registry.registry import describe
from cuefuse._report import formats, plugin_items
from cuefuse._report.publishing import drawing
from cuefuse._report.publishing.items import MAX_ROWS, Column, Table, marks, slug
from cuefuse._report.publishing.spelling import StandIns

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

# A figure that was made wider than this, in inches, gets two columns.
MAX_ONE_COLUMN = 4.5
# From matplotlib's default lettering of 10 points to ours.
LETTERING = drawing.NORMAL / 10
# A caption is shortened to this, so that it leaves its figure room on the page.
MAX_CAPTION = 900
# The report's four significant digits of a number from 0.01 on.
MAX_DECIMALS = 5

_log = logging.getLogger(__name__)


def tables(evaluation: "Results") -> Iterator[Table]:
    """Each DataFrame, with the column names as its keys."""
    for name, caption, frame in _items(evaluation, pd.DataFrame):
        try:
            table = _table(name, caption, frame)
        except Exception as error:
            _log.warning("The table %s is left out of the publication: %s", name, describe(error))
        else:
            yield table


def save_figures(evaluation: "Results", folder: Path, stand_ins: StandIns) -> Iterator[tuple[str, str]]:
    """Write a copy of each figure at a journal's size, and give its name and caption."""
    metrics = evaluation.metrics
    names = [*metrics["classes"], *metrics["modalities"]]
    for name, caption, figure in _items(evaluation, Figure):
        try:
            with drawing.journal_style(mathematics=True):
                drawing.save(_resized(figure, names), folder / name, marks(metrics), stand_ins)
        except Exception as error:
            _log.warning("The figure %s is left out of the publication: %s", name, describe(error))
            for suffix in ("svg", "pdf"):
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)
        else:
            yield name, caption


def _items(evaluation: "Results", kind: type) -> Iterator[tuple[str, str, Any]]:
    """Each item of a kind with a name, and as its caption the section's title and the last paragraph before it."""
    for number, section in enumerate(evaluation.sections, start=1):
        paragraph, found = "", 0
        for item in section.items:
            if isinstance(item, str):
                paragraph = item
            elif isinstance(item, kind):
                found += 1
                caption = formats.short(f"{section.title.rstrip('.')}. {paragraph}".strip(), MAX_CAPTION)
                yield f"section{number}-{slug(section.title)}-{found}", caption, item


def _table(name: str, caption: str, frame: pd.DataFrame) -> Table:
    frame = plugin_items.with_index(frame)
    keys, columns = ["synthetic", "leaking"], []
    for title, values in frame.items():
        key = heading = plugin_items.cell(title).strip()
        while key in keys:
            key += "'"
        keys.append(key)
        columns.append(Column(key, heading, _number_format(values), bounded=False))
    rows = [dict(zip(keys[2:], map(_value, row), strict=True)) for row in frame.itertuples(index=False, name=None)]
    caption += formats.first_of(plugin_items.MAX_COLUMNS, len(columns), "columns")
    return Table(name, caption, rows if columns else [], columns[: plugin_items.MAX_COLUMNS])


def _value(value: Any) -> Any:
    if pd.isna(value) is True:
        return None
    return value if pd.api.types.is_number(value) else plugin_items.cell(value)


def _number_format(values: pd.Series) -> Callable[[Any], str] | None:
    """As in the report, but with the same decimals down the column where a few suffice. None for text."""
    if not pd.api.types.is_numeric_dtype(values):
        return None
    texts = [plugin_items.cell(value) for value in values.head(MAX_ROWS).dropna()]
    decimals = max((len(text.partition(".")[2]) for text in texts), default=0)
    fixed = pd.api.types.is_float_dtype(values) and decimals <= MAX_DECIMALS and not any("e" in text for text in texts)
    return lambda value: (f"{value:.{decimals}f}" if fixed else plugin_items.cell(value)).replace("-", "−")


def _resized(original: Figure, names: Sequence[str]) -> Figure:
    """A copy for one or two columns, with a journal's lettering. The study's `names` in it are never mathematics."""
    figure = copy.deepcopy(original)
    if figure.canvas.manager:
        from matplotlib import pyplot

        pyplot.close(figure)  # The copy of one of pyplot's figures would stay open there.
    width, height = figure.get_size_inches()
    new_width = drawing.TWO_COLUMNS if width > MAX_ONE_COLUMN else drawing.ONE_COLUMN
    figure.set_size_inches(new_width, min(height * new_width / width, drawing.MAX_HEIGHT))
    for axis in figure.findobj(Axis):
        axis.set_tick_params(which="both", labelsize=drawing.SMALL)
        axis.get_ticklabels()  # This makes all of its ticks, so that they are found below.
    dollars = [name for name in names if "$" in name]
    for text in figure.findobj(Text):
        text.set_fontfamily("sans-serif")
        text.set_fontsize(min(max(round(LETTERING * float(text.get_fontsize())), drawing.SMALL), drawing.LARGE))
        if any(name in text.get_text() for name in dollars):
            text.set_parse_math(False)
    return figure
