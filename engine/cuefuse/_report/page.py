"""Filling the templates.

The charts are SVG written by the templates: matplotlib would take longer than the rest of the report together.
"""

from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from cuefuse import _notebook as notebook
from cuefuse._evaluation.speech_left_out import alike
from cuefuse._evaluation.verdict import amount_text, amount_title, digits
from cuefuse._report import curves, formats, listings, methods, plugin_items, templating
from cuefuse._report.chart_values import chart_values
from cuefuse._report.listings import MAX_CUES, SIGNIFICANCE
from cuefuse._storage.outputs import plain

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

# The rows that are shown of a list. The other result files have them all.
MAX_ROWS = 60


def render(evaluation: "Results", charts: dict[str, Any] | None = None) -> str:
    """The report as one HTML page, with its styles and pictures inside it. `charts` are its `chart_values`."""
    metrics, outcome, labels = evaluation.metrics, evaluation.outcome, evaluation.recording_list.labels
    environment = templating.environment()
    environment.filters |= {
        "figure": partial(formats.figure, digits=digits(metrics["fused"]["intervals"]["auc"])),
        "p": formats.p_value,
        "short": formats.short,
        "assignments": methods.assignments,
        "audited": listings.audited,
        "by_auc": listings.by_auc,
        "by_absence": listings.by_absence,
        "by_mean": listings.by_mean,
        "amount_title": amount_title,
        "amount_text": amount_text,
        "histogram": curves.histogram,
    }
    environment.globals |= {"m": metrics, "points": formats.points, "MAX_ROWS": MAX_ROWS}

    return environment.get_template("page.html").render(
        **(charts or chart_values(evaluation)),
        combinations=listings.combinations(metrics["combinations"], evaluation.recording_list.settings.lanes),
        cues={name: _cues(view.cues) for name, view in evaluation.lanes.items()},
        figure_rows=notebook.figure_rows(metrics),
        error_digits=metrics["rating"] and notebook.error_digits(metrics),
        significance=SIGNIFICANCE,
        sections=[(section.title, map(plugin_items.block, section.items)) for section in evaluation.sections],
        subjects=listings.subjects(outcome, labels),
        absences={name: listings.absences(absent) for name, absent in metrics["absent"].items() if absent},
        segments=alike(metrics["segments"]),
        unit=methods.unit(evaluation),
        methods=methods.paragraph(evaluation),
        config=methods.toml(metrics["config"]),
    )


def _cues(table: pd.DataFrame) -> tuple[list[dict[str, Any]], int, int, list[float]]:
    """Of a lane's named cues, the clearest, the number and how many are significant; and the others' corrected p."""
    numbered = listings.is_numbered(table["feature"])
    named = table[~numbered]
    significant = int((named["p_corrected"] <= SIGNIFICANCE).sum())
    rows = plain(named.head(MAX_CUES).to_dict("records"))
    return rows, len(named), significant, table.loc[numbered, "p_corrected"].tolist()
