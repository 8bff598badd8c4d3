"""An evaluation's figures, tables, methods and references, in the forms that a journal takes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cuefuse._files.atomic import write_text
from cuefuse._report import methods
from cuefuse._report.publishing import charts, drawing, plugin_parts, tables
from cuefuse._report.publishing.items import Table, marks
from cuefuse._report.publishing.latex import Typesetter
from cuefuse._report.publishing.references import Bibliography
from cuefuse._report.publishing.spelling import StandIns
from cuefuse._storage.outputs import write_csv

if TYPE_CHECKING:
    from cuefuse._evaluation.result import Results

OF_BINS = "The classes, and so AUC and accuracy, are those of the rating's bins."


def write_publication(evaluation: "Results", values: Mapping[str, Any], folder: Path) -> None:
    """Write everything into the new `folder`. `values` are the evaluation's `chart_values`."""
    metrics = evaluation.metrics
    typesetter = Typesetter(StandIns())
    _write_methods(evaluation, typesetter, folder)

    figure_names = []
    with drawing.journal_style():
        for chart in charts.charts(evaluation, values):
            own = marks(metrics, chart.split)
            drawing.save(chart.figure, folder / "figures" / chart.name, own, typesetter.stand_ins)
            write_text(folder / "figures" / f"{chart.name}.tex", typesetter.figure(chart.name, chart.caption, own))
            figure_names.append(chart.name)
    for name, caption in plugin_parts.save_figures(evaluation, folder / "figures", typesetter.stand_ins):
        write_text(folder / "figures" / f"{name}.tex", typesetter.figure(name, caption, marks(metrics)))
        figure_names.append(name)

    written = [table for table in (*tables.tables(evaluation, values), *plugin_parts.tables(evaluation)) if table.rows]
    for table in written:
        if metrics["rating"] and any(column.key in ("auc", "accuracy", "log_loss") for column in table.columns):
            table = replace(table, caption=f"{table.caption} {OF_BINS}")
        _write_table(table, metrics, typesetter, folder / "tables")
    title = metrics["title"] or "Evaluation"
    typesetter.text(title)  # Any stand-in in it belongs in the key.
    if typesetter.stand_ins.given:
        written.append(tables.stand_ins(typesetter.stand_ins))
        _write_table(written[-1], metrics, typesetter, folder / "tables")
    table_names = [table.name for table in written]
    write_text(folder / "main.tex", typesetter.document(title, marks(metrics), table_names, figure_names))


def _write_table(table: Table, metrics: Mapping[str, Any], typesetter: Typesetter, folder: Path) -> None:
    """A row that says itself whether it is `leaking` keeps that."""
    flags = {"synthetic": metrics["synthetic"], "leaking": table.split and metrics["leaking"]}
    header = [*dict.fromkeys(key for row in table.rows for key in row if key not in flags), *flags]
    write_csv(folder / f"{table.name}.csv", header, (map({**flags, **row}.get, header) for row in table.rows))
    write_text(folder / f"{table.name}.tex", typesetter.table(table, marks(metrics, table.split)))


def _write_methods(evaluation: "Results", typesetter: Typesetter, folder: Path) -> None:
    bibliography = Bibliography(evaluation.metrics)

    def by_key(topic: str) -> str:
        keys = bibliography.keys(topic)
        return rf"~\cite{{{','.join(keys)}}}" if keys else ""

    def by_number(topic: str) -> str:
        numbers = [str(list(bibliography.references).index(key) + 1) for key in bibliography.keys(topic)]
        return f" [{', '.join(numbers)}]" if numbers else ""

    def typeset(text: str) -> str:
        return typesetter.text(re.sub(r"(?<=\s)'([^']+)'", "\u2018\\1’", text))

    write_text(folder / "methods.tex", methods.paragraph(evaluation, by_key, typeset) + "\n")
    references = bibliography.references
    listed = "".join(f"[{number}] {each.plain()}\n" for number, each in enumerate(references.values(), start=1))
    write_text(folder / "methods.txt", f"{methods.paragraph(evaluation, by_number)}\n\n{listed}")
    entries = [reference.bibtex(key, typesetter.text) for key, reference in references.items()]
    write_text(folder / "references.bib", "\n".join(entries))
