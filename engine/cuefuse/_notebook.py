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


def figure_rows(metrics: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """The names and figures of each lane, the fusion, the fusion under any other split, and a rating's guess."""
    rows = [(name + " (reference)" * ("reference" in own), own) for name, own in metrics["modalities"].items()]
    rows.append(("fused", metrics["fused"]))
    rows += [(f"fused, {other['title']}", other["fused"]) for other in metrics.get("comparisons", {}).values()]
    return [*rows, ("always the mean", metrics["rating"]["guess"])] if metrics.get("rating") else rows


def figure_titles(metrics: Mapping[str, Any]) -> dict[str, str]:
    """The figures that a short table shows, with their titles. The last is the one whose interval is shown."""
    if metrics.get("rating"):
        return {"mae": "MAE", "ccc": "CCC", "correlation": "correlation"}
    return {"accuracy": "accuracy", "auc": "AUC"}


def figures_frame(metrics: Mapping[str, Any]) -> "pd.DataFrame":
    """Tabulate an evaluation's `metrics`, with the rows of `figure_rows`.

    Returns:
        The columns `n`, `accuracy`, `auc`, its 95% interval `auc_low` to `auc_high`, `synthetic` and `leaking`. A
        rating has `mae`, `ccc`, `correlation` and that figure's interval in place of accuracy and AUC.
    """
    import pandas as pd

    shown = list(figure_titles(metrics))

    def cells(figures: Mapping[str, Any]) -> list[Any]:
        interval = figures["intervals"][shown[-1]] or (None, None)
        leaking = figures.get("leaking", metrics["leaking"])
        return [figures["n"], *(figures[name] for name in shown), *interval, metrics["synthetic"], leaking]

    rows = figure_rows(metrics)
    names = pd.Index([name for name, _ in rows], name="lane")
    numbers = [*shown, f"{shown[-1]}_low", f"{shown[-1]}_high"]
    table = pd.DataFrame([cells(figures) for _, figures in rows], names, ["n", *numbers, *MARKS])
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
