"""The items of a plugin's section, as plain values for the page."""

import base64
import io
from typing import Any

import pandas as pd

from cuefuse._registry.registry import describe

MAX_ROWS, MAX_COLUMNS = 100, 30
# Twice the resolution of CSS, so that a picture stays sharp on dense screens and in print.
CSS_DPI, DPI = 96, 192


def block(item: Any) -> dict[str, Any]:
    """Prepare a paragraph, DataFrame or matplotlib Figure for the templates.

    Returns:
        Its content, and its `kind`: "text", "table" or "picture". One that cannot be shown is a "failure" with the
        reason, so that the report survives it.
    """
    try:
        if isinstance(item, str):
            return {"kind": "text", "text": item}
        return _table(item) if isinstance(item, pd.DataFrame) else _picture(item)
    except Exception as error:
        return {"kind": "failure", "text": describe(error)}


def with_index(table: pd.DataFrame) -> pd.DataFrame:
    """The table with its index as its first columns, unless that only counts the rows."""
    if any(table.index.names) or not pd.api.types.is_integer_dtype(table.index):
        return table.reset_index(names=[name or "" for name in table.index.names], allow_duplicates=True)
    return table


def _table(table: pd.DataFrame) -> dict[str, Any]:
    shown = with_index(table.iloc[:MAX_ROWS, :MAX_COLUMNS])
    return {
        "kind": "table",
        "header": [cell(name) for name in shown.columns],
        "numeric": [pd.api.types.is_numeric_dtype(kind) for kind in shown.dtypes],
        "rows": [[cell(value) for value in row] for row in shown.itertuples(index=False, name=None)],
        "shown": (min(len(table), MAX_ROWS), min(table.shape[1], MAX_COLUMNS)),
        "shape": table.shape,
    }


def cell(value: Any) -> str:
    """A table's value or heading as text."""
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    if pd.isna(value) is True:
        return "–"
    return f"{value:.4g}" if pd.api.types.is_float(value) else str(value)


def _picture(figure: Any) -> dict[str, Any]:
    """As PNG: matplotlib's SVG has random ids unless a global setting is changed, and grows with the data."""
    from matplotlib.figure import Figure

    if not isinstance(figure, Figure):
        raise TypeError(f"an item must be text, a DataFrame or a matplotlib Figure, not {type(figure).__name__}")
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI, bbox_inches="tight", metadata={"Software": None})
    data = base64.b64encode(png.getvalue()).decode()
    return {"kind": "picture", "data": data, "width": round(figure.get_figwidth() * CSS_DPI)}
