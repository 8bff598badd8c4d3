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


def _table(table: pd.DataFrame) -> dict[str, Any]:
    shown = table.iloc[:MAX_ROWS, :MAX_COLUMNS]
    if any(shown.index.names) or not pd.api.types.is_integer_dtype(shown.index):
        shown = shown.reset_index(names=[name or "" for name in shown.index.names], allow_duplicates=True)
    return {
        "kind": "table",
        "header": [_cell(name) for name in shown.columns],
        "numeric": [pd.api.types.is_numeric_dtype(kind) for kind in shown.dtypes],
        "rows": [[_cell(value) for value in row] for row in shown.itertuples(index=False, name=None)],
        "shown": (min(len(table), MAX_ROWS), min(table.shape[1], MAX_COLUMNS)),
        "shape": table.shape,
    }


def _cell(value: Any) -> str:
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
