"""Results as DataFrames and as HTML for a notebook. Importing this does not import pandas."""

import math
from collections.abc import Iterable, Mapping
from html import escape
from numbers import Real
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

MAX_ROWS = 20
MARKS = ("synthetic", "leaking")
# Text and background are the notebook's own, and lines are translucent, so that any theme suits.
_CELL = "padding:.25em .7em;border:0;border-bottom:1px solid #8884;white-space:normal;text-align:"
_MARK = "border:1px solid;border-radius:.3em;padding:0 .4em;margin-right:.5em;background:#f903;font-size:.85em"
_TEXT = "margin:.4em 0;max-width:55em"


def figures_frame(metrics: Mapping[str, Any]) -> "pd.DataFrame":
    """Tabulate an evaluation's `metrics`: a row for each lane, the fusion, and the fusion under any other split.

    Returns:
        The columns `n`, `accuracy`, `auc`, its 95% interval `auc_low` to `auc_high`, `synthetic` and `leaking`.
    """
    import pandas as pd

    def row(figures: Mapping[str, Any], leaking: bool) -> list[Any]:
        interval = figures["intervals"]["auc"] or (None, None)
        return [figures["n"], figures["accuracy"], figures["auc"], *interval, metrics["synthetic"], leaking]

    rows = [(name, row(figures, metrics["leaking"])) for name, figures in metrics["modalities"].items()]
    rows.append(("fused", row(metrics["fused"], metrics["leaking"])))
    for other in metrics.get("comparisons", {}).values():
        rows.append((f"fused, {other['title']}", row(other["fused"], other["leaking"])))
    names = pd.Index([name for name, _ in rows], name="lane")
    numbers = ["accuracy", "auc", "auc_low", "auc_high"]
    table = pd.DataFrame([cells for _, cells in rows], names, ["n", *numbers, *MARKS])
    return table.astype(dict.fromkeys(numbers, float))


def error_digits(metrics: Mapping[str, Any]) -> int:
    """The decimals to show of an error in a rating: enough for a hundredth of the ratings' deviation."""
    return max(2 - math.floor(math.log10(metrics["rating"]["deviation"]) + 0.5), 0)


def marks(metrics: Mapping[str, Any]) -> list[str]:
    """Those of "synthetic" and "leaking" that are true of an evaluation."""
    return [mark for mark in MARKS if metrics.get(mark)]


def design(metrics: Mapping[str, Any]) -> str:
    """A line that gives an evaluation's size and its split."""
    return f"{metrics['recordings']} recordings of {metrics['subjects']} subjects, {metrics['design']['description']}"


def warnings(metrics: Mapping[str, Any]) -> list[str]:
    """An evaluation's warnings, each as a line to show."""
    return [f"Warning: {warning}" for warning in metrics.get("warnings", [])]


def cautions(figures: Mapping[str, Any]) -> list[str]:
    """What a model's own figures rest on, and its findings. A model of format 1 or 2 has no `summary`."""
    basis = [f"Figures are from {design(figures)}."] if "fused" in figures else []
    return [*basis, *figures.get("summary", []), *warnings(figures)]


def html(title: str, table: "pd.DataFrame", notes: Iterable[str] = (), marks: Iterable[str] = ()) -> str:
    """Render a result for a notebook. All text is escaped.

    Args:
        title: The heading.
        table: Its first `MAX_ROWS` rows are shown, without the columns `MARKS`.
        notes: A paragraph each, under the table.
        marks: Badges before the heading, such as "synthetic".
    """
    shown = table.head(MAX_ROWS).drop(columns=list(MARKS), errors="ignore")
    shown = shown.reset_index() if shown.index.name else shown
    sides = ["right" if kind.kind in "fiu" else "left" for kind in shown.dtypes]

    def row(tag: str, cells: Iterable[Any]) -> str:
        pairs = zip(sides, map(_text, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} style="{_CELL}{side}">{text}</{tag}>' for side, text in pairs) + "</tr>"

    if len(table) > MAX_ROWS:
        notes = [f"The first {MAX_ROWS} rows are shown; to_frame() gives them all.", *notes]
    badges = "".join(f'<span style="{_MARK}">{mark.upper()}</span>' for mark in marks)
    body = "".join(row("td", cells) for cells in shown.itertuples(index=False))
    # The classes keep Jupyter from reading text between dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p style="{_TEXT}">{badges}<b>{escape(title)}</b></p>'
        '<table style="border-collapse:collapse;margin:.4em 0;color:inherit;font-variant-numeric:tabular-nums">'
        f"<thead>{row('th', shown.columns)}</thead><tbody>{body}</tbody></table>"
        + "".join(f'<p style="{_TEXT}">{escape(note)}</p>' for note in notes)
        + "</div>"
    )


def _text(value: Any) -> str:
    if value is None or value != value:  # Only NaN differs from itself.
        return ""
    return f"{value:.2f}" if isinstance(value, Real) and not isinstance(value, int) else escape(str(value))
