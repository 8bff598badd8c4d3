"""What `Engine.evaluate` returns."""

import os
from pathlib import Path

import pandas as pd

from cuefuse import _notebook as notebook
from cuefuse._evaluation.result import Results
from cuefuse._files.atomic import together, write_text
from cuefuse._storage import ledger
from cuefuse._storage.outputs import refuse_overwriting, write_csv, write_json

RESULTS = ("metrics.json", "predictions.csv", "cues.csv", "reliance.csv", "measured.csv", "report.html")
PUBLICATION = "publication"


def is_published(folder: Path) -> bool:
    """Whether this folder of results has a publication that an evaluation wrote."""
    return (folder / PUBLICATION / ledger.NAME).is_file()


class Evaluation(Results):
    """An evaluation's results, which can be written to a folder or shown in a notebook."""

    def write(self, folder: str | os.PathLike[str], publish: bool = False) -> None:
        """Write `metrics.json`, `predictions.csv`, `cues.csv`, `reliance.csv`, `measured.csv` and `report.html`.

        Args:
            folder: Where they go. Earlier results there are replaced, but none of the study's inputs is.
            publish: Also write the folder `publication`: figures as PDF and SVG, tables as CSV and LaTeX, the
                methods paragraph, its references as BibTeX, and `main.tex`, which gathers them. One that an earlier
                evaluation wrote there is renewed in any case, since it would disagree with the new results.
        """
        from cuefuse._report.chart_values import chart_values
        from cuefuse._report.page import render

        folder, sources = Path(folder), self.recording_list.sources
        refuse_overwriting((folder / name for name in RESULTS), sources)
        publish = publish or is_published(folder)
        earlier = ledger.unchanged(folder / PUBLICATION, spared=sources)
        stale = [PUBLICATION / name for name in (*earlier, Path(ledger.NAME))] if earlier else []
        charts = chart_values(self)
        with together(folder, last="metrics.json", stale=stale) as draft:
            write_json(draft / "metrics.json", self.metrics)
            for name in ("predictions", "cues", "reliance", "measured"):
                table = getattr(self, name)
                write_csv(draft / f"{name}.csv", list(table), table.itertuples(index=False))
            write_text(draft / "report.html", render(self, charts))
            if publish:
                from cuefuse._report.publishing import write_publication

                write_publication(self, charts, draft / PUBLICATION)
                ledger.adopt(draft / PUBLICATION, folder / PUBLICATION, sources)
        ledger.remove_emptied(folder, stale)

    def to_frame(self) -> pd.DataFrame:
        """The figures of each lane and of their fusion, a row each.

        Returns:
            The columns `n`, `accuracy`, `auc`, its 95% interval `auc_low` to `auc_high`, `synthetic` and `leaking`.
        """
        return notebook.figures_frame(self.metrics)

    def _repr_html_(self) -> str:
        metrics = self.metrics
        notes = [*metrics["summary"], *notebook.warnings(metrics)]
        return notebook.html(notebook.design(metrics), self.to_frame(), notes, notebook.marks(metrics))

    def __repr__(self) -> str:
        return "\n".join(self.metrics["summary"])
